//! From a regex to its automaton: the subset construction, with look-around.
//!
//! A subset carries each assertion's state after the text so far, and each of its threads carries its own debts.

mod alphabet;
mod anchors;
pub(super) mod nfa;

use fxhash::FxBuildHasher;
use indexmap::IndexSet;
use regex_syntax::hir::Hir;
use smallvec::SmallVec;

use super::automaton::ranges_between;
use super::dialect::Group;
use super::{Automaton, Budget, Moves, TooLarge};
use crate::CharSet;
pub use alphabet::Alphabet;
use nfa::{ACCEPT, Assertion, Debts, MARK, Nfa, Node};

/// The minimal automaton of the texts that `hir` matches whole.
pub(super) fn determinize(
    hir: &Hir,
    groups: &[Group],
    alphabet: &Alphabet,
    budget: &mut Budget,
) -> Result<Automaton, TooLarge> {
    let mut nfa = Nfa::new(groups, alphabet, None);
    let start = nfa.compile(hir, ACCEPT, budget)?;
    nfa.determinize(start, budget)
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
    debts: Debts,
}

impl Nfa<'_> {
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
                Node::Act { .. } => unreachable!("only threads in an order act"),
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
                Node::Accept => accepting |= self.holds_at_the_end(debts),
                Node::Fork(_) | Node::Assert { .. } | Node::Act { .. } => {}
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
