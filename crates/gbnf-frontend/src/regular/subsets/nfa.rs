//! Thompson's construction, with look-around.
//!
//! Every assertion is itself an automaton, over texts with one mark in them: it accepts `u MARK v` when the assertion
//! holds between `u` and `v`. A thread that crosses an assertion feeds the mark to a copy of its state after the text
//! so far, and owes that the copy accepts the rest of the text. The mark is invisible to the assertions inside an
//! assertion, so they nest freely.

use fxhash::{FxBuildHasher, FxHashMap};
use indexmap::{IndexMap, IndexSet};
use regex_syntax::hir::{Hir, HirKind, Look, Repetition};
use smallvec::SmallVec;

use super::Alphabet;
use super::anchors::marked_anchor;
use crate::regular::dialect::Group;
use crate::regular::tree::{any_text, class_members, literal_text};
use crate::regular::{Automaton, Budget, TooLarge};
use crate::{CharSet, RangeSet, limits};

pub const MARK: u32 = 0x11_0000;
pub const ACCEPT: u32 = 0;

/// Sorted pairs of an undecided assertion and its state.
pub type Debts = Vec<(u32, u32)>;

pub struct Nfa<'a> {
    pub nodes: Vec<Node>,
    /// The sets that `Node::Read` refers to.
    pub sets: IndexSet<RangeSet<u32>, FxBuildHasher>,
    pub assertions: Vec<Assertion>,
    /// The index of each assertion, by the way it is written.
    written: FxHashMap<Written, u32>,
    groups: &'a [Group],
    alphabet: &'a Alphabet,
    order: Option<Order>,
    /// A node from which every text is accepted, which makes all other threads needless.
    pub sink: Option<u32>,
}

/// The engine whose order of trying matches an automaton keeps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// Python's `re.match`. An optional round that matches nothing ends its loop.
    Python,
    /// ECMA-262's search in a buffer that is still growing. Such a round fails, and `$` is the end of the buffer.
    Ecma,
}

pub enum Node {
    Accept,
    Read {
        set: usize,
        next: u32,
    },
    /// The branches, the preferred one first.
    Fork(SmallVec<u32, 2>),
    Assert {
        assertion: u32,
        next: u32,
    },
    Act {
        action: Action,
        next: u32,
    },
}

/// What a thread does without reading. Only an automaton with an [`Order`] has any.
#[derive(Clone, Copy)]
pub enum Action {
    /// Begins an optional round of a loop whose item can be empty.
    BeginRound,
    /// Ends it. If it was empty, the thread goes on at `exit` instead.
    EndRound { exit: Option<u32> },
    /// Begins a capture group.
    Open(u32),
    /// Ends one.
    Close(u32),
    /// Clears the capture groups from `first` to `last`.
    Forget { first: u32, last: u32 },
    /// Demands that nothing follows yet.
    EndOfBuffer,
}

/// What tells assertions apart.
#[derive(PartialEq, Eq, Hash)]
enum Written {
    Anchor(u32),
    Group(u32),
}

pub struct Assertion {
    pub marked: Automaton,
    negated: bool,
}

impl<'a> Nfa<'a> {
    pub fn new(groups: &'a [Group], alphabet: &'a Alphabet, order: Option<Order>) -> Self {
        Self {
            nodes: vec![Node::Accept],
            sets: Default::default(),
            assertions: Vec::new(),
            written: FxHashMap::default(),
            groups,
            alphabet,
            order,
            sink: None,
        }
    }

    fn add(&mut self, node: Node) -> u32 {
        self.nodes.push(node);
        self.nodes.len() as u32 - 1
    }

    pub fn act(&mut self, action: Action, next: u32) -> u32 {
        self.add(Node::Act { action, next })
    }

    fn read(&mut self, codes: RangeSet<u32>, next: u32) -> u32 {
        let set = self.sets.insert_full(codes).0;
        self.add(Node::Read { set, next })
    }

    fn steps_per_char(&self) -> usize {
        4 + self.alphabet.kind_count() / 4
    }

    fn read_char(&mut self, set: CharSet, next: u32) -> u32 {
        self.read(self.alphabet.narrow(set).code_points().clone(), next)
    }

    /// A node that matches `hir` and goes on to `next`.
    pub fn compile(&mut self, hir: &'a Hir, next: u32, budget: &mut Budget) -> Result<u32, TooLarge> {
        budget.spend(8)?;
        limits::recurse(|| self.compile_parts(hir, next, budget))
    }

    fn compile_parts(&mut self, hir: &'a Hir, next: u32, budget: &mut Budget) -> Result<u32, TooLarge> {
        Ok(match hir.kind() {
            HirKind::Empty => next,
            HirKind::Literal(literal) => {
                budget.spend(self.steps_per_char() * literal.0.len())?;
                literal_text(literal).chars().rfold(next, |next, char| self.read_char(char.into(), next))
            }
            HirKind::Class(class) => {
                let members = class_members(class);
                budget.spend(self.alphabet.kind_count() + members.code_points().ranges().len())?;
                self.read_char(members, next)
            }
            HirKind::Concat(parts) => parts.iter().try_rfold(next, |next, part| self.compile(part, next, budget))?,
            HirKind::Alternation(parts) => match parts.iter().map(|part| self.word(part)).collect() {
                Some(words) => self.trie(words, next, budget)?,
                None => {
                    let starts = parts.iter().map(|part| self.compile(part, next, budget)).collect::<Result<_, _>>()?;
                    self.add(Node::Fork(starts))
                }
            },
            HirKind::Repetition(repeat) => self.repeat(repeat, next == ACCEPT && hir == any_text(), next, budget)?,
            HirKind::Look(Look::End) if self.order == Some(Order::Ecma) => self.act(Action::EndOfBuffer, next),
            HirKind::Look(_) => self.assert(hir, next, budget)?,
            HirKind::Capture(capture) => match Group::of(capture, self.groups) {
                Group::LookAround { .. } => self.assert(hir, next, budget)?,
                Group::Capture if self.order.is_some() => {
                    let close = self.act(Action::Close(capture.index), next);
                    let inside = self.compile(&capture.sub, close, budget)?;
                    self.act(Action::Open(capture.index), inside)
                }
                _ => self.compile(&capture.sub, next, budget)?,
            },
        })
    }

    /// The text of an alternative that is nothing but a literal.
    fn word(&self, hir: &'a Hir) -> Option<&'a str> {
        let is = |part: &Hir, group| matches!(part.kind(), HirKind::Capture(it) if Group::of(it, self.groups) == group);
        match (hir.kind(), hir.kind().subs()) {
            (HirKind::Literal(literal), _) => Some(literal_text(literal)),
            (HirKind::Capture(_), [inside]) if is(hir, Group::String) => self.word(inside),
            (HirKind::Concat(_), [first, second]) if is(first, Group::Separator) => self.word(second),
            _ => None,
        }
    }

    /// Alternatives that are all words, with one thread for those that begin alike. Two words that differ in a character
    /// never match the same text, so the only order to keep is that between a word and its extensions.
    fn trie(&mut self, words: Vec<&str>, next: u32, budget: &mut Budget) -> Result<u32, TooLarge> {
        budget.spend(self.steps_per_char() * words.iter().map(|word| 1 + word.len()).sum::<usize>())?;
        let start = self.add(Node::Accept);
        let mut todo = vec![(start, words)];
        while let Some((fork, words)) = todo.pop() {
            let mut branches = IndexMap::<_, Vec<_>, FxBuildHasher>::default();
            let mut has_ended = false;
            for mut word in words.into_iter().map(str::chars) {
                let first = word.next();
                has_ended |= first.is_none();
                branches.entry((first, has_ended)).or_default().push(word.as_str());
            }
            let branches = branches.into_iter().map(|((first, _), rests)| {
                let Some(first) = first else { return next };
                let fork = self.add(Node::Accept);
                todo.push((fork, rests));
                self.read_char(first.into(), fork)
            });
            self.nodes[fork as usize] = Node::Fork(branches.collect());
        }
        Ok(start)
    }

    fn repeat(
        &mut self,
        repeat: &'a Repetition,
        is_sink: bool,
        next: u32,
        budget: &mut Budget,
    ) -> Result<u32, TooLarge> {
        let fork = |round| Node::Fork(if repeat.greedy { [round, next] } else { [next, round] }.into());
        let mut start = next;
        if let Some(max) = repeat.max {
            for _ in repeat.min..max {
                let round = self.optional_round(&repeat.sub, start, next, budget)?;
                start = self.add(fork(round));
            }
        } else {
            start = self.add(Node::Accept);
            self.nodes[start as usize] = fork(self.optional_round(&repeat.sub, start, next, budget)?);
            if is_sink {
                start = *self.sink.get_or_insert(start);
            }
        }
        (0..repeat.min).try_fold(start, |next, _| self.round(&repeat.sub, next, budget))
    }

    fn optional_round(&mut self, item: &'a Hir, next: u32, exit: u32, budget: &mut Budget) -> Result<u32, TooLarge> {
        let is_never_empty = matches!(item.kind(), HirKind::Class(_) | HirKind::Literal(_));
        let Some(order) = self.order.filter(|_| !is_never_empty) else { return self.round(item, next, budget) };
        let end = self.act(Action::EndRound { exit: (order == Order::Python).then_some(exit) }, next);
        let inside = self.round(item, end, budget)?;
        Ok(self.act(Action::BeginRound, inside))
    }

    /// One round of a loop, which clears what the round before it captured.
    fn round(&mut self, item: &'a Hir, next: u32, budget: &mut Budget) -> Result<u32, TooLarge> {
        let known = self.nodes.len();
        let start = self.compile(item, next, budget)?;
        if self.order != Some(Order::Ecma) {
            return Ok(start);
        }
        budget.spend((self.nodes.len() - known) / 8)?;
        let opened = self.nodes[known..].iter().filter_map(|node| match node {
            Node::Act { action: Action::Open(group), .. } => Some(*group),
            _ => None,
        });
        let groups = opened.clone().min().zip(opened.max());
        Ok(groups.map_or(start, |(first, last)| self.act(Action::Forget { first, last }, start)))
    }

    fn assert(&mut self, hir: &'a Hir, next: u32, budget: &mut Budget) -> Result<u32, TooLarge> {
        let written = match hir.kind() {
            HirKind::Look(look) => Written::Anchor(look.as_repr()),
            HirKind::Capture(capture) => Written::Group(capture.index),
            _ => unreachable!("only anchors and look-around are assertions"),
        };
        if !self.written.contains_key(&written) {
            let assertion = self.assertion(hir, budget)?;
            self.assertions.push(assertion);
        }
        let assertion = *self.written.entry(written).or_insert(self.assertions.len() as u32 - 1);
        Ok(self.add(Node::Assert { assertion, next }))
    }

    fn assertion(&self, hir: &'a Hir, budget: &mut Budget) -> Result<Assertion, TooLarge> {
        match hir.kind() {
            HirKind::Look(look) => {
                Ok(Assertion { marked: marked_anchor(*look, self.alphabet, budget)?, negated: false })
            }
            HirKind::Capture(capture) => match Group::of(capture, self.groups) {
                Group::LookAround { behind, negated } => {
                    Ok(Assertion { marked: self.marked_look_around(&capture.sub, behind, budget)?, negated })
                }
                _ => unreachable!("no other group is an assertion"),
            },
            _ => unreachable!("only anchors and look-around are assertions"),
        }
    }

    fn marked_look_around(&self, item: &'a Hir, behind: bool, budget: &mut Budget) -> Result<Automaton, TooLarge> {
        let mut inner = Nfa::new(self.groups, self.alphabet, None);
        let mut start = inner.compile(any_text(), ACCEPT, budget)?;
        if !behind {
            start = inner.compile(item, start, budget)?;
        }
        start = inner.read((MARK..MARK + 1).into(), start);
        if behind {
            start = inner.compile(item, start, budget)?;
        }
        start = inner.compile(any_text(), start, budget)?;
        inner.determinize(start, budget)
    }

    /// Moves an assertion from `state` by `code`, and adds it to `debts` unless that decides it. Returns whether it
    /// can still hold.
    pub fn owe(&self, assertion: u32, state: Option<u32>, code: u32, debts: &mut Debts) -> bool {
        let Assertion { marked, negated, .. } = &self.assertions[assertion as usize];
        match state.and_then(|state| marked.step(state, code)) {
            None => *negated,
            Some(state) if marked.is_universal(state) => !negated,
            Some(state) => {
                if let Err(position) = debts.binary_search(&(assertion, state)) {
                    debts.insert(position, (assertion, state));
                }
                true
            }
        }
    }

    /// Whether all `debts` are paid if the text ends here.
    pub fn holds_at_the_end(&self, debts: &Debts) -> bool {
        debts.iter().all(|&(assertion, state)| {
            let Assertion { marked, negated, .. } = &self.assertions[assertion as usize];
            marked.is_accepting(Some(state)) != *negated
        })
    }
}
