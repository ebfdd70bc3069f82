//! Conditions on the text that remains, and how each character changes them.
//!
//! A condition is a formula whose main atom says "this operation matches here, and that condition holds after it".
//! Reading a character turns it into its derivative. So conditions are the states of an automaton that is built only as
//! far as a grammar leads it.

use std::cell::OnceCell;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::rc::Rc;

use fxhash::{FxBuildHasher, FxHashMap, FxHashSet};
use gbnf_frontend::limits::{spend, spent};
use gbnf_frontend::regular::cap;
use gbnf_frontend::{CharSet, Count, RangeSet};
use indexmap::IndexSet;

use super::formula::{Formula, Formulas, Test};
use crate::peg::check::{has_rivals, recursive};
use crate::peg::op::{BLANKS, ESCAPES, Op, OpId, Wrapper, char_set};
use crate::peg::parser::Program;
use crate::peg::{PegError, PegErrorKind};

const ALWAYS: Formula = Formula::ALWAYS;
const NEVER: Formula = Formula::NEVER;

/// In how many ways conditions may enter one recursive rule, beyond one for each operation, before that counts as endless.
const SPARE_ENTRIES: usize = 200;
/// Each new way can cost more than the last. So it is also endless if it takes this many steps, and more for each operation.
const ENDLESS_STEPS: usize = 15_000_000;
const ENDLESS_STEPS_PER_OP: usize = 6000;

pub type Made<T = Formula> = Result<T, PegError>;

/// What can come next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Alphabet {
    Chars,
    TokenIds,
    /// The end of the text, as the one symbol 0. It leads to a constant.
    End,
}

/// The condition after each symbol: each entry holds from its symbol up to the next entry's. The first is for 0.
pub type Moves = Rc<[(u32, Formula)]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Atom {
    Start,
    /// One of these symbols comes next, and this holds after it.
    Read(Alphabet, RangeSet<u32>, Formula),
    Match(Match),
    /// Whether a token id and a text are the same, which only a vocabulary could tell. It stems from this atom.
    Unknown(usize),
}

/// What is left of `op` matches here, without `done` bytes, parts or rounds, or the last `done` alternatives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Match {
    op: OpId,
    done: u64,
    /// What holds after it if it has read nothing, which ends a repeat around it.
    if_empty: Formula,
    /// What holds after it otherwise.
    then: Formula,
}

pub struct Lookahead<'a> {
    program: &'a Program,
    pub formulas: Formulas,
    atoms: IndexSet<Atom, FxBuildHasher>,
    expansions: FxHashMap<usize, Formula>,
    moves: FxHashMap<(Formula, Alphabet, bool), Moves>,
    /// The first formula that was seen to have these moves.
    representatives: FxHashMap<([Moves; 3], bool), Formula>,
    /// In how many ways conditions have entered each recursive rule.
    entries: FxHashMap<OpId, usize>,
    /// The first recursive rule that a condition entered, and the reading of the meter at which that is endless.
    recursion: Option<(OpId, usize)>,
    is_recursive: OnceCell<Vec<bool>>,
    has_rivals: FxHashMap<OpId, Vec<bool>>,
    /// The formulas that have been searched for an unknown atom.
    searched: FxHashSet<Formula>,
}

impl<'a> Lookahead<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self {
            program,
            formulas: Formulas::default(),
            atoms: IndexSet::default(),
            expansions: FxHashMap::default(),
            moves: FxHashMap::default(),
            representatives: FxHashMap::default(),
            entries: FxHashMap::default(),
            recursion: None,
            is_recursive: OnceCell::new(),
            has_rivals: FxHashMap::default(),
            searched: FxHashSet::default(),
        }
    }

    /// Counts one more way into `rule`, and fails once there is no end to them.
    fn enter(&mut self, rule: OpId) -> Made<()> {
        if !self.is_recursive.get_or_init(|| recursive(self.program))[rule.index()] {
            return Ok(());
        }
        let (entries, op_count) = (self.entries.entry(rule).or_default(), self.program.ops.len());
        *entries += 1;
        self.recursion.get_or_insert_with(|| (rule, spent() + cap(ENDLESS_STEPS) + ENDLESS_STEPS_PER_OP * op_count));
        if *entries > SPARE_ENTRIES + op_count { Err(self.endless(rule)) } else { Ok(()) }
    }

    /// Charges `steps`, and fails if a condition on a recursion has been followed for too long.
    pub fn spend(&self, steps: usize) -> Made<()> {
        match self.recursion {
            Some((rule, last_step)) if spent() > last_step => Err(self.endless(rule)),
            _ => Ok(spend(steps)?),
        }
    }

    fn endless(&self, rule: OpId) -> PegError {
        PegErrorKind::Inexact(self.program.op(rule).rule_name().unwrap_or_default().into()).at(rule.place())
    }

    /// The formula of `atom`. An overdraft fails the next step that can fail.
    fn atom(&mut self, atom: Atom) -> Formula {
        _ = spend(20 + if let Atom::Read(_, symbols, _) = &atom { 2 * symbols.ranges().len() } else { 0 });
        self.formulas.atom(self.atoms.insert_full(atom).0)
    }

    /// What `op` tests, which is an operation that never reads.
    pub fn condition(&mut self, op: OpId) -> Made {
        Ok(match self.program.op(op) {
            Op::Start => self.atom(Atom::Start),
            Op::End => self.end(),
            Op::Wrap(child, Wrapper::Peek) => self.matches(*child),
            Op::Wrap(child, Wrapper::Negate) => {
                let ahead = self.matches(*child);
                self.formulas.unless(ALWAYS, ahead)?
            }
            _ => unreachable!("every other operation can read"),
        })
    }

    /// Nothing remains.
    pub fn end(&mut self) -> Formula {
        self.atom(Atom::Read(Alphabet::End, (0..1).into(), ALWAYS))
    }

    /// A character of `set` comes next, and `then` holds after it.
    pub fn read(&mut self, set: &CharSet, then: Formula) -> Formula {
        if then == NEVER { NEVER } else { self.atom(Atom::Read(Alphabet::Chars, set.code_points().clone(), then)) }
    }

    /// `text` comes next, and `then` holds after it.
    pub fn text(&mut self, text: &str, then: Formula) -> Made {
        spend(10 * text.len())?;
        Ok(text.chars().rfold(then, |then, character| self.read(&character.into(), then)))
    }

    /// One of `words` comes next.
    pub fn any_text(&mut self, words: &[String]) -> Made {
        words.iter().try_fold(NEVER, |others, word| {
            let word = self.text(word, ALWAYS)?;
            Ok(self.formulas.or(word, others)?)
        })
    }

    /// `op` matches here.
    fn matches(&mut self, op: OpId) -> Formula {
        self.matching(op, 0, ALWAYS, ALWAYS)
    }

    /// An alternative of `choice` before number `index` matches here. That is asked only where the latter does too.
    pub fn is_shadowed(&mut self, choice: OpId, index: usize) -> Made {
        let has_rivals = match self.has_rivals.entry(choice) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => slot.insert(has_rivals(self.program, choice)?),
        };
        let left_out = if has_rivals[index] { has_rivals.len() - index } else { has_rivals.len() };
        Ok(self.matching(choice, left_out as u64, ALWAYS, ALWAYS))
    }

    /// `op` matches here, and reads something.
    pub fn advances(&mut self, op: OpId) -> Formula {
        self.matching(op, 0, NEVER, ALWAYS)
    }

    fn matching(&mut self, op: OpId, done: u64, if_empty: Formula, then: Formula) -> Formula {
        let traits = |op: OpId| &self.program.traits[op.index()];
        let never_fails = match self.program.op(op) {
            Op::Literal(text) | Op::Token(text) if done as usize == text.len() => return if_empty,
            Op::Choice(alternatives) if done as usize == alternatives.len() => return NEVER,
            Op::Choice(_) if done > 0 => false,
            Op::Sequence(parts) if done as usize == parts.len() => return if_empty,
            Op::Sequence(parts) => {
                let rest = &parts[done as usize..];
                let sure = rest.iter().rev().take_while(|&&part| traits(part).never_fails).count();
                _ = spend(sure / 4);
                sure == rest.len()
            }
            Op::Repeat(_, count) | Op::Chars(_, count) if count.max.is_some_and(|max| max < count.min) => return NEVER,
            Op::Repeat(_, count) | Op::Chars(_, count) if count.max == Some(done) => return if_empty,
            Op::Repeat(_, count) | Op::Chars(_, count) => done >= count.min,
            _ => traits(op).never_fails,
        };
        let if_empty = if done == 0 && !traits(op).is_nullable { then } else { if_empty };
        match (if_empty, then) {
            (NEVER, NEVER) => NEVER,
            (ALWAYS, ALWAYS) if never_fails => ALWAYS,
            _ => self.atom(Atom::Match(Match { op, done, if_empty, then })),
        }
    }

    /// The same condition, in terms of the operation's children.
    fn expand(&mut self, Match { op, done, if_empty, then }: Match) -> Made {
        let again = |lookahead: &mut Self, done| lookahead.matching(op, done, then, then);
        let next_round = |count: &Count| if count.max.is_none() { count.min.min(done + 1) } else { done + 1 };
        let stopped = |lookahead: &mut Self, count: &Count, may_go_on| {
            lookahead.formulas.unless(if done >= count.min { if_empty } else { NEVER }, may_go_on)
        };
        let greedy = |lookahead: &mut Self, set: &CharSet, count: &Count| {
            let (rest, has_next) = (again(lookahead, next_round(count)), lookahead.read(set, ALWAYS));
            let (stop, round) = (stopped(lookahead, count, has_next)?, lookahead.read(set, rest));
            lookahead.formulas.or(round, stop)
        };
        Ok(match self.program.op(op) {
            Op::Start | Op::End | Op::Wrap(_, Wrapper::Peek | Wrapper::Negate) => {
                let condition = self.condition(op)?;
                self.formulas.and(condition, if_empty)?
            }
            Op::Literal(text) | Op::Token(text) => text[done as usize..].chars().next().map_or(if_empty, |next| {
                let rest = again(self, done + next.len_utf8() as u64);
                self.read(&next.into(), rest)
            }),
            Op::TokenIds { ids, negated } => self.atom(Atom::Read(Alphabet::TokenIds, named_ids(ids, *negated), then)),
            Op::Space => greedy(self, &char_set(BLANKS), &Count::ANY)?,
            Op::Chars(set, count) => greedy(self, set, count)?,
            Op::StringContent(quote) => {
                let (rest, at_quote) = (again(self, 0), self.read(&char::from(*quote).into(), ALWAYS));
                let mut body = NEVER;
                for spelling in string_characters(*quote) {
                    let character = spelling.iter().rfold(rest, |then, set| self.read(set, then));
                    body = self.formulas.or(character, body)?;
                }
                self.formulas.select(at_quote, if_empty, body)?
            }
            Op::Until(stops) => {
                let (rest, end, delimiter) = (again(self, 0), self.end(), self.any_text(&stops.words)?);
                let (is_over, character) = (self.formulas.or(delimiter, end)?, self.read(&CharSet::any(), rest));
                self.formulas.select(is_over, if_empty, character)?
            }
            Op::Sequence(parts) => {
                let (idle, rest) = (self.matching(op, done + 1, if_empty, then), again(self, done + 1));
                self.matching(parts[done as usize], 0, idle, rest)
            }
            Op::Choice(alternatives) => {
                let index = alternatives.len() - 1 - done as usize;
                let (earlier, is_shadowed) =
                    (self.matching(op, done + 1, if_empty, then), self.is_shadowed(op, index)?);
                let last = self.matching(alternatives[index], 0, if_empty, then);
                let last = self.formulas.unless(last, is_shadowed)?;
                self.formulas.or(last, earlier)?
            }
            Op::Repeat(item, count) => {
                let (rest, advances) = (again(self, next_round(count)), self.advances(*item));
                let (stop, round) = (stopped(self, count, advances)?, self.matching(*item, 0, NEVER, rest));
                self.formulas.or(round, stop)?
            }
            Op::Wrap(child, wrapper) => {
                if let Wrapper::Rule { .. } = wrapper {
                    self.enter(op)?;
                }
                self.matching(*child, 0, if_empty, then)
            }
            Op::Ref(_) => unreachable!("a finished parser leads to no reference"),
        })
    }

    /// What `formula` becomes after each symbol of `alphabet`.
    pub fn moves(&mut self, formula: Formula, alphabet: Alphabet, is_at_start: bool) -> Made<Moves> {
        let key = |formula| (formula, alphabet, is_at_start);
        let mut todo = Vec::new();
        loop {
            let current = todo.last().copied().unwrap_or(formula);
            if let Some(known) = self.moves.get(&key(current)) {
                if todo.pop().is_none() {
                    return Ok(known.clone());
                }
                continue;
            }
            self.spend(25)?;
            let moves = match self.formulas.test(current) {
                None => Rc::from([(0, current)]),
                Some(Test { atom, yes: ALWAYS, no: NEVER }) if !matches!(self.atoms[atom], Atom::Match(_)) => {
                    self.atom_moves(atom, alphabet, is_at_start)
                }
                Some(Test { atom, yes, no }) => {
                    // The branches go first, so that the atoms which they lead to stay older than this one's.
                    let is_ready = [yes, no].iter().all(|&branch| self.moves.contains_key(&key(branch)));
                    let condition = if is_ready { self.expansion(atom)? } else { yes };
                    let parts = [condition, yes, no];
                    let [Some(condition), Some(yes), Some(no)] = parts.map(|part| self.moves.get(&key(part)).cloned())
                    else {
                        todo.extend(parts);
                        continue;
                    };
                    self.select([&condition, &yes, &no])?
                }
            };
            self.moves.insert(key(current), moves);
        }
    }

    /// A formula for `atom` that is nearer to the next symbol, if there is one.
    fn expansion(&mut self, atom: usize) -> Made {
        let Atom::Match(matching) = self.atoms[atom] else { return Ok(self.formulas.atom(atom)) };
        if let Some(&known) = self.expansions.get(&atom) {
            return Ok(known);
        }
        let expanded = self.expand(matching)?;
        Ok(*self.expansions.entry(atom).or_insert(expanded))
    }

    fn atom_moves(&mut self, atom: usize, alphabet: Alphabet, is_at_start: bool) -> Moves {
        let constant = match &self.atoms[atom] {
            Atom::Read(own, symbols, then) if *own == alphabet => {
                let edges = symbols.ranges().iter().flat_map(|range| [(range.start, *then), (range.end, NEVER)]);
                return (!symbols.contains(0)).then_some((0, NEVER)).into_iter().chain(edges).collect();
            }
            Atom::Read(own, ..) if *own == Alphabet::End || alphabet == Alphabet::End => NEVER,
            Atom::Start => [NEVER, ALWAYS][usize::from(is_at_start)],
            _ => self.atom(Atom::Unknown(atom)),
        };
        Rc::from([(0, constant)])
    }

    /// [`Formulas::select`] for each symbol.
    fn select(&mut self, mut parts: [&[(u32, Formula)]; 3]) -> Made<Moves> {
        spend(parts.iter().map(|moves| 2 * moves.len()).sum())?;
        let (mut selected, mut symbol) = (Vec::<(u32, Formula)>::new(), 0);
        loop {
            let target = self.formulas.select(parts[0][0].1, parts[1][0].1, parts[2][0].1)?;
            if selected.last().is_none_or(|last| last.1 != target) {
                selected.push((symbol, target));
            }
            let Some(next) = parts.iter().filter_map(|moves| Some(moves.get(1)?.0)).min() else {
                return Ok(selected.into());
            };
            parts =
                parts.map(|moves| if moves.get(1).is_some_and(|entry| entry.0 == next) { &moves[1..] } else { moves });
            symbol = next;
        }
    }

    /// One formula for all those that every symbol changes in the same way.
    pub fn representative(&mut self, formula: Formula, is_at_start: bool) -> Made {
        if self.formulas.test(formula).is_none() {
            return Ok(formula);
        }
        let mut moves = |alphabet| self.moves(formula, alphabet, is_at_start);
        let moves = [moves(Alphabet::Chars)?, moves(Alphabet::TokenIds)?, moves(Alphabet::End)?];
        spend(10 + moves.iter().map(|moves| moves.len()).sum::<usize>())?;
        Ok(*self.representatives.entry((moves, is_at_start)).or_insert(formula))
    }

    /// Whether `formula` depends on a vocabulary, given that no earlier one did.
    pub fn is_unknown(&mut self, formula: Formula) -> Made<bool> {
        let mut todo = vec![formula];
        while let Some(next) = todo.pop() {
            if let Some(test) = self.formulas.test(next).filter(|_| self.searched.insert(next)) {
                if matches!(self.atoms[test.atom], Atom::Unknown(_)) {
                    return Ok(true);
                }
                spend(4)?;
                todo.extend([test.yes, test.no]);
            }
        }
        Ok(false)
    }
}

/// The pieces of `symbols`, each with the condition that it leads to.
pub fn targets<'m>(moves: &'m Moves, symbols: &'m RangeSet<u32>) -> impl Iterator<Item = (Range<u32>, Formula)> + 'm {
    symbols.ranges().iter().flat_map(move |range| {
        let first = moves.partition_point(|entry| entry.0 <= range.start) - 1;
        (first..moves.len()).take_while(move |&index| moves[index].0 < range.end).map(move |index| {
            let end = moves.get(index + 1).map_or(range.end, |next| next.0.min(range.end));
            (moves[index].0.max(range.start)..end, moves[index].1)
        })
    })
}

/// The ids that a token terminal matches.
pub fn named_ids(ids: &RangeSet<u32>, negated: bool) -> RangeSet<u32> {
    if negated { RangeSet::from(0..u32::MAX).difference(ids) } else { ids.clone() }
}

/// The ways to write one character in a string with this quote, each as a sequence of classes.
pub fn string_characters(quote: u8) -> [Vec<CharSet>; 3] {
    let (quote, hex) = (CharSet::from(char::from(quote)), char_set("0123456789abcdefABCDEF"));
    let backslash = CharSet::from('\\').difference(&quote);
    [
        vec![quote.union(&backslash).complement()],
        vec![backslash.clone(), char_set(ESCAPES).union(&quote)],
        [backslash, CharSet::from('u').difference(&quote)].into_iter().chain(std::iter::repeat_n(hex, 4)).collect(),
    ]
}
