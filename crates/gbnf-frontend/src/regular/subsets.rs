//! From a regex to its automaton: Thompson's construction, then the subset construction, with look-around.
//!
//! Every assertion is itself an automaton, over texts with one mark in them: it accepts `u MARK v` when the assertion
//! holds between `u` and `v`. A subset carries each assertion's state after the text so far. A thread that crosses an
//! assertion feeds the mark to a copy of that state, and owes that the copy accepts the rest of the text. The mark is
//! invisible to the assertions inside an assertion, so they nest freely.

use fxhash::FxBuildHasher;
use indexmap::IndexSet;
use regex_syntax::hir::{Hir, HirKind, Look};
use smallvec::SmallVec;

use super::automaton::ranges_between;
use super::dialect::{LINE_ENDS, LookAround};
use super::regex::{any_text, class_members, literal_text};
use super::{Automaton, Budget, Moves, TooLarge};
use crate::{CharSet, RangeSet};

const MARK: u32 = 0x11_0000;
const ACCEPT: u32 = 0;

/// The minimal automaton of the texts that `hir` matches whole. Capture group `n` stands for `look_arounds[n - 1]`.
pub(super) fn determinize(hir: &Hir, look_arounds: &[LookAround], budget: &mut Budget) -> Result<Automaton, TooLarge> {
    let mut nfa = Nfa::new(look_arounds);
    let start = nfa.compile(hir, ACCEPT, budget)?;
    nfa.determinize(start, budget)
}

struct Nfa<'a> {
    nodes: Vec<Node>,
    /// The sets that `Node::Read` refers to.
    sets: IndexSet<RangeSet<u32>, FxBuildHasher>,
    assertions: Vec<Assertion<'a>>,
    look_arounds: &'a [LookAround],
    /// A node from which every text is accepted, which makes all other threads needless.
    sink: Option<u32>,
}

enum Node {
    Accept,
    Read { set: usize, next: u32 },
    Fork(SmallVec<[u32; 2]>),
    Assert { assertion: u32, next: u32 },
}

struct Assertion<'a> {
    written: &'a Hir,
    marked: Automaton,
    negated: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Subset {
    /// The state of each assertion, with no mark read.
    contexts: Vec<Option<u32>>,
    threads: SmallVec<[Thread; 2]>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Thread {
    node: u32,
    /// Sorted pairs of an undecided assertion and its state.
    debts: Vec<(u32, u32)>,
}

impl<'a> Nfa<'a> {
    fn new(look_arounds: &'a [LookAround]) -> Self {
        Self { nodes: vec![Node::Accept], sets: Default::default(), assertions: Vec::new(), look_arounds, sink: None }
    }

    fn add(&mut self, node: Node) -> u32 {
        self.nodes.push(node);
        self.nodes.len() as u32 - 1
    }

    fn read(&mut self, codes: RangeSet<u32>, next: u32) -> u32 {
        let set = self.sets.insert_full(codes).0;
        self.add(Node::Read { set, next })
    }

    /// A node that matches `hir` and goes on to `next`.
    fn compile(&mut self, hir: &'a Hir, next: u32, budget: &mut Budget) -> Result<u32, TooLarge> {
        budget.spend(8)?;
        Ok(match hir.kind() {
            HirKind::Empty => next,
            HirKind::Literal(literal) => {
                budget.spend(4 * literal.0.len())?;
                let codes = literal_text(literal).chars().rev().map(u32::from);
                codes.fold(next, |next, code| self.read((code..code + 1).into(), next))
            }
            HirKind::Class(class) => {
                let members = class_members(class);
                budget.spend(members.code_points().ranges().len())?;
                self.read(members.code_points().clone(), next)
            }
            HirKind::Concat(parts) => parts.iter().try_rfold(next, |next, part| self.compile(part, next, budget))?,
            HirKind::Alternation(parts) => {
                let starts = parts.iter().map(|part| self.compile(part, next, budget)).collect::<Result<_, _>>()?;
                self.add(Node::Fork(starts))
            }
            HirKind::Repetition(repeat) => {
                let mut start = next;
                if let Some(max) = repeat.max {
                    for _ in repeat.min..max {
                        let item = self.compile(&repeat.sub, start, budget)?;
                        start = self.add(Node::Fork([item, next].into()));
                    }
                } else {
                    start = self.add(Node::Accept);
                    let item = self.compile(&repeat.sub, start, budget)?;
                    self.nodes[start as usize] = Node::Fork([item, next].into());
                    if next == ACCEPT && hir == any_text() {
                        start = *self.sink.get_or_insert(start);
                    }
                }
                (0..repeat.min).try_fold(start, |next, _| self.compile(&repeat.sub, next, budget))?
            }
            HirKind::Look(_) | HirKind::Capture(_) => {
                let assertion = self.assertion(hir, budget)? as u32;
                self.add(Node::Assert { assertion, next })
            }
        })
    }

    fn assertion(&mut self, written: &'a Hir, budget: &mut Budget) -> Result<usize, TooLarge> {
        budget.spend(self.assertions.len())?;
        if let Some(known) = self.assertions.iter().position(|known| known.written == written) {
            return Ok(known);
        }
        let (marked, negated) = match written.kind() {
            HirKind::Look(look) => (marked_anchor(*look, budget)?, false),
            HirKind::Capture(group) => {
                let LookAround { behind, negated } = self.look_arounds[group.index as usize - 1];
                let mut inner = Nfa::new(self.look_arounds);
                let mut start = inner.compile(any_text(), ACCEPT, budget)?;
                if !behind {
                    start = inner.compile(&group.sub, start, budget)?;
                }
                start = inner.read((MARK..MARK + 1).into(), start);
                if behind {
                    start = inner.compile(&group.sub, start, budget)?;
                }
                start = inner.compile(any_text(), start, budget)?;
                (inner.determinize(start, budget)?, negated)
            }
            _ => unreachable!("only anchors and look-around are assertions"),
        };
        self.assertions.push(Assertion { written, marked, negated });
        Ok(self.assertions.len() - 1)
    }

    fn determinize(&self, start: u32, budget: &mut Budget) -> Result<Automaton, TooLarge> {
        let threads = [Thread { node: start, debts: Vec::new() }].into_iter().collect();
        let start = Subset { contexts: vec![Some(0); self.assertions.len()], threads };
        let (mut reached, mut cuts) = (Reached::default(), Vec::new());
        let mut overflowed = false;
        let subsets = Automaton::explore(start, budget, |subset, moves| {
            overflowed = overflowed || !self.close(subset, &mut reached);
            moves.charge(2 * reached.len());
            !overflowed && self.expand(subset, &reached, &mut cuts, moves)
        })?;
        if overflowed { Err(TooLarge::States(Automaton::MAX_STATES)) } else { subsets.minimized(budget) }
    }

    /// Finds the threads that `subset` reaches without reading. Returns `false` if there are too many.
    fn close(&self, subset: &Subset, reached: &mut Reached) -> bool {
        reached.clear();
        reached.extend(subset.threads.iter().cloned());
        let mut done = 0;
        while let Some(Thread { node, mut debts }) = reached.get_index(done).cloned() {
            match &self.nodes[node as usize] {
                Node::Accept | Node::Read { .. } => {}
                Node::Fork(nodes) => reached.extend(nodes.iter().map(|&node| Thread { node, debts: debts.clone() })),
                &Node::Assert { assertion, next } => {
                    let context = subset.contexts[assertion as usize];
                    if self.owe(assertion, context, MARK, &mut debts) {
                        reached.insert(Thread { node: next, debts });
                    }
                }
            }
            done += 1;
            if done > Automaton::MAX_STATES {
                return false;
            }
        }
        true
    }

    /// Moves an assertion from `state` by `code`, and adds it to `debts` unless that decides it. Returns whether it
    /// can still hold.
    fn owe(&self, assertion: u32, state: Option<u32>, code: u32, debts: &mut Vec<(u32, u32)>) -> bool {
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

    /// Reports the moves of a subset whose closure is `reached`, and returns whether it accepts.
    fn expand(&self, subset: &Subset, reached: &Reached, cuts: &mut Vec<u32>, moves: &mut Moves<Subset>) -> bool {
        let is_sunk = |thread: &Thread| Some(thread.node) == self.sink && thread.debts.is_empty();
        if let Some(sunk) = reached.iter().find(|thread| is_sunk(thread)) {
            let only = Subset { contexts: Vec::new(), threads: [sunk.clone()].into_iter().collect() };
            CharSet::any().code_points().ranges().iter().for_each(|codes| moves.on_codes(codes.clone(), only.clone()));
            return true;
        }
        let marked = |assertion: u32| &self.assertions[assertion as usize].marked;
        let mut readers = SmallVec::<[(usize, u32, _); 8]>::new();
        let mut accepting = false;
        cuts.clear();
        for Thread { node, debts } in reached {
            match self.nodes[*node as usize] {
                Node::Read { set, next } => {
                    if readers.iter().rev().take(8).all(|(known, ..)| *known != set) {
                        cuts.extend(self.sets[set].ranges().iter().flat_map(|codes| [codes.start, codes.end]));
                    }
                    cuts.extend(debts.iter().flat_map(|&(assertion, state)| marked(assertion).cuts(Some(state))));
                    readers.push((set, next, debts));
                }
                Node::Accept => {
                    accepting |= debts.iter().all(|&(assertion, state)| {
                        marked(assertion).is_accepting(Some(state)) != self.assertions[assertion as usize].negated
                    });
                }
                Node::Fork(_) | Node::Assert { .. } => {}
            }
        }
        let contexts = || self.assertions.iter().zip(&subset.contexts);
        cuts.extend(contexts().flat_map(|(assertion, &state)| assertion.marked.cuts(state)));
        moves.charge(cuts.len() / 2);

        for codes in ranges_between(cuts) {
            let code = codes.start;
            let mut threads = SmallVec::new();
            for &(_, node, owed) in readers.iter().filter(|(set, ..)| self.sets[*set].contains(code)) {
                let mut debts = if code == MARK { owed.clone() } else { Vec::new() };
                moves.charge(1 + 2 * owed.len());
                if code == MARK || owed.iter().all(|&(which, state)| self.owe(which, Some(state), code, &mut debts)) {
                    threads.push(Thread { node, debts });
                }
            }
            moves.charge(readers.len() / 4 + subset.contexts.len());
            if !threads.is_empty() {
                threads.sort_unstable();
                threads.dedup();
                let advance = |(assertion, &state): (&Assertion, &Option<u32>)| {
                    if code == MARK { state } else { assertion.marked.step(state?, code) }
                };
                moves.on_codes(codes, Subset { contexts: contexts().map(advance).collect(), threads });
            }
        }
        accepting
    }
}

type Reached = IndexSet<Thread, FxBuildHasher>;

/// All that an anchor can tell about the character on one side of it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Neighbour {
    None,
    Word,
    LineEnd,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum AnchorState {
    Before(Neighbour),
    Marked(Neighbour),
    Held,
}

/// The marked automaton of `^`, `$`, `\b` or `\B`.
fn marked_anchor(look: Look, budget: &mut Budget) -> Result<Automaton, TooLarge> {
    let holds = |before, after| match look {
        Look::Start => before == Neighbour::None,
        Look::End => after == Neighbour::None,
        Look::StartLF => matches!(before, Neighbour::None | Neighbour::LineEnd),
        Look::EndLF => matches!(after, Neighbour::None | Neighbour::LineEnd),
        Look::WordAscii => (before == Neighbour::Word) != (after == Neighbour::Word),
        Look::WordAsciiNegate => (before == Neighbour::Word) == (after == Neighbour::Word),
        _ => unreachable!("the dialect writes no other anchor"),
    };
    let word = CharSet::from_iter(['0'..='9', 'A'..='Z', '_'..='_', 'a'..='z']);
    let line_end = CharSet::from_iter(LINE_ENDS.map(|end| end..=end));
    let other = word.union(&line_end).complement();
    let mut spans = Vec::new();
    for (set, neighbour) in [(word, Neighbour::Word), (line_end, Neighbour::LineEnd), (other, Neighbour::Other)] {
        spans.extend(set.code_points().ranges().iter().map(|codes| (codes.clone(), neighbour)));
    }
    spans.sort_by_key(|(codes, _)| codes.start);

    let marked = Automaton::explore(AnchorState::Before(Neighbour::None), budget, |&state, moves| {
        for (codes, neighbour) in spans.iter().cloned() {
            match state {
                AnchorState::Before(_) => moves.on_codes(codes, AnchorState::Before(neighbour)),
                AnchorState::Marked(before) if !holds(before, neighbour) => {}
                AnchorState::Marked(_) | AnchorState::Held => moves.on_codes(codes, AnchorState::Held),
            }
        }
        match state {
            AnchorState::Before(before) => {
                moves.on_codes(MARK..MARK + 1, AnchorState::Marked(before));
                false
            }
            AnchorState::Marked(before) => holds(before, Neighbour::None),
            AnchorState::Held => true,
        }
    })?;
    marked.minimized(budget)
}
