//! Walks the vocabulary, or a pending set, from one state. This is the only code that reads the trie to make a mask.
//!
//! Since no state is a dead end, a token is allowed exactly when the walk reaches its node alive. The rejected tokens
//! are therefore whole subtrees, and one becomes pending once for each place above it where the routine could end.
//!
//! Invariant: a result depends only on the state and the pending set, never on what the walker has seen before.

mod dfa;
mod findings;
mod pending;

use dfa::{Condition, Dfa, SetId};
use findings::Findings;
pub(crate) use findings::{MAX_LISTED, Tokens, Walked};
use pda_core::{Automaton, ByteSet, StateId};
pub(crate) use pending::{Item, Pending};

use crate::compiled::Context;
use crate::trie::Trie;

/// Past this size the DFA is dropped and begun again.
const MAX_DFA_SIZE: usize = 60_000;

/// The caches and scratch space of one thread that walks.
#[derive(Debug)]
pub(crate) struct Walker {
    dfa: Dfa,
    findings: Findings,
    exits: Vec<Exit>,
}

/// A place on the current path where the routine could have ended.
#[derive(Clone, Copy, Debug)]
struct Exit {
    offset: usize,
    next_byte: u8,
    condition: Condition,
}

impl Walker {
    pub fn new(automaton: &Automaton) -> Self {
        Self { dfa: Dfa::new(automaton), findings: Findings::default(), exits: Vec::new() }
    }

    /// Walks `pending` from `state`, or the whole vocabulary if there is none.
    pub fn walk(&mut self, context: &Context, pending: Option<&Pending>, state: StateId) -> Walked {
        let automaton = &context.automaton;
        if self.dfa.size() > MAX_DFA_SIZE {
            *self = Self::new(automaton);
        }
        let start = self.dfa.start(automaton, state);
        let follow = automaton.routine(automaton.state(state).routine).follow;
        let mut walk = Walk { automaton, trie: context.vocabulary.trie(), follow, walker: self, visited: 0 };
        match pending {
            None => {
                walk.visit_children(0, 0, start, Condition::NEVER);
                for (ids, condition) in walk.walker.dfa.token_moves(automaton, start) {
                    walk.walker.findings.allow_ids(condition, ids);
                }
            }
            Some(pending) => {
                let live = walk.walker.dfa.set(start).live;
                for byte in pending.first.iter().filter(|&byte| live.contains(byte)) {
                    for item in pending.starting_with(byte) {
                        let is_one_byte = item.offset() + 1 == item.depth();
                        let path = if is_one_byte {
                            &[byte]
                        } else {
                            item.path(&context.vocabulary).expect("items are checked on load")
                        };
                        walk.resume(item, path, start);
                    }
                }
            }
        }
        let visited = walk.visited;
        self.findings.finish(context, &self.dfa, self.dfa.set(start).alive, visited)
    }
}

struct Walk<'a> {
    automaton: &'a Automaton,
    trie: &'a Trie,
    follow: ByteSet,
    walker: &'a mut Walker,
    visited: u64,
}

impl Walk<'_> {
    /// Reads the `path` that leads to the root of an item's subtree, and then the subtree.
    fn resume(&mut self, item: Item, path: &[u8], mut set: SetId) {
        // Ending before the first byte passes the whole pending set on, which the matcher does by itself.
        let mut ends = Condition::NEVER;
        for (offset, &byte) in (item.offset()..).zip(path) {
            self.note_exit(offset, byte, ends);
            set = self.step(set, byte, item.node(), item.depth());
            if set == SetId::DEAD {
                break;
            }
            ends = self.walker.dfa.set(set).ends;
        }
        self.visited += path.len() as u64;
        if set != SetId::DEAD {
            self.visit(item.node(), item.depth(), set);
        }
        self.walker.exits.clear();
    }

    /// Takes the tokens at and below `node`, which the walk has reached in `set`.
    #[inline]
    fn visit(&mut self, node: usize, depth: usize, set: SetId) {
        let (Walker { dfa, findings, .. }, here) = (&mut *self.walker, &self.trie.nodes[node]);
        let (alive, ends) = (dfa.set(set).alive, dfa.set(set).ends);
        if here.below == 0 || here.below & !dfa.loops(self.automaton, set) == 0 {
            return findings.allow_ranks(alive, here.subtree());
        }
        findings.allow_ranks(alive, here.own());
        self.visit_children(node, depth, set, ends);
    }

    fn visit_children(&mut self, node: usize, depth: usize, set: SetId, ends: Condition) {
        let (trie, exit_count) = (self.trie, self.walker.exits.len());
        let mut children = trie.nodes[node].children();
        if children.len() > 4 && exit_count == 0 && ends == Condition::NEVER {
            // No child can become pending, so only those that may live need a look.
            let (labels, live) = (&trie.labels[children.clone()], &self.walker.dfa.set(set).live_span);
            let (from, to) = (
                labels.partition_point(|label| label < live.start()),
                labels.partition_point(|label| label <= live.end()),
            );
            children = children.start + from.min(to)..children.start + to;
        }
        self.visited += children.len() as u64;
        for (child, &byte) in children.clone().zip(&trie.labels[children]) {
            self.note_exit(depth, byte, ends);
            let next = self.step(set, byte, child, depth + 1);
            if next != SetId::DEAD {
                self.visit(child, depth + 1, next);
            }
            self.walker.exits.truncate(exit_count);
        }
    }

    #[inline]
    fn note_exit(&mut self, offset: usize, next_byte: u8, condition: Condition) {
        if condition != Condition::NEVER && self.follow.contains(next_byte) {
            self.walker.exits.push(Exit { offset, next_byte, condition });
        }
    }

    /// Reads a byte that all tokens of the subtree at `node` have next. Where that rejects them, they become pending.
    #[inline]
    fn step(&mut self, set: SetId, byte: u8, node: usize, depth: usize) -> SetId {
        let Walker { dfa, findings, exits } = &mut *self.walker;
        let next = dfa.next(self.automaton, set, byte);
        if !exits.is_empty() && next != set {
            let (before, after) = (dfa.set(set).alive, dfa.set(next).alive);
            for exit in exits.iter().filter(|_| before != after) {
                findings.defer(
                    dfa.loss(before, after, exit.condition),
                    Item::new(exit.next_byte, node, depth, exit.offset),
                );
            }
        }
        next
    }
}
