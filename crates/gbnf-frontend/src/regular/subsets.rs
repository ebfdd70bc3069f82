//! From a regex to its automaton: the subset construction, with look-around.
//!
//! A subset carries each assertion's state after the text so far, and each of its threads carries its own debts.

mod alphabet;
mod anchors;
pub(super) mod nfa;

use fxhash::FxBuildHasher;
use indexmap::IndexSet;
use smallvec::SmallVec;

use super::automaton::ranges_between;
use super::tree::Tree;
use super::{Automaton, Budget, Moves, TooLarge};
use crate::CharSet;
pub use alphabet::Alphabet;
use nfa::{ACCEPT, Assertion, Debts, MARK, Nfa, Node};

/// The minimal automaton of the texts that `tree` matches whole.
pub(super) fn determinize(tree: &Tree, alphabet: &Alphabet, budget: &mut Budget) -> Result<Automaton, TooLarge> {
    let mut nfa = Nfa::new(&tree.groups, alphabet, None);
    let start = nfa.compile(&tree.hir, ACCEPT, budget)?;
    nfa.determinize(start, budget)
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Subset {
    /// The state of each assertion, with no mark read.
    contexts: Vec<Option<u32>>,
    threads: SmallVec<Thread, 2>,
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
        let subsets = Automaton::explore(start, budget, |subset, moves| {
            self.close(subset, &mut reached, moves);
            !moves.is_over() && self.expand(subset, &reached, &mut cuts, moves)
        })?;
        subsets.minimized(budget)
    }

    /// Finds the threads that `subset` reaches without reading.
    fn close(&self, subset: &Subset, reached: &mut Reached, moves: &mut Moves<Subset>) {
        reached.clear();
        reached.extend(subset.threads.iter().cloned());
        let mut done = 0;
        while let Some(Thread { node, mut debts }) = reached.get_index(done).filter(|_| !moves.is_over()).cloned() {
            moves.charge(2 + debts.len());
            match &self.nodes[node as usize] {
                Node::Accept | Node::Read { .. } => {}
                Node::Act { .. } => unreachable!("only threads in an order act"),
                Node::Fork(nodes) => {
                    moves.charge(nodes.len() / 4 + nodes.len() * debts.len());
                    if !moves.is_over() {
                        reached.extend(nodes.iter().map(|&node| Thread { node, debts: debts.clone() }));
                    }
                }
                &Node::Assert { assertion, next } => {
                    let context = subset.contexts[assertion as usize];
                    if self.owe(assertion, context, MARK, &mut debts) {
                        reached.insert(Thread { node: next, debts });
                    }
                }
            }
            done += 1;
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
        let mut readers = SmallVec::<(usize, u32, _), 8>::new();
        let mut accepting = false;
        cuts.clear();
        for Thread { node, debts } in reached {
            let known_cuts = cuts.len();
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
            moves.charge((cuts.len() - known_cuts) / 2);
            if moves.is_over() {
                return false;
            }
        }
        let known_cuts = cuts.len();
        let contexts = || self.assertions.iter().zip(&subset.contexts);
        cuts.extend(contexts().flat_map(|(assertion, &state)| assertion.marked.cuts(state)));
        moves.charge((cuts.len() - known_cuts) / 2);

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
            if moves.is_over() {
                break;
            } else if !threads.is_empty() {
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
