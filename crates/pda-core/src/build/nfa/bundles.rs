//! Many leaves that act as one.
//!
//! A free text that ends at any of a thousand words can begin each of them at each of its states. With a leaf for each
//! word, the automaton would take quadratic time to build. So a wide choice is a single leaf, whose moves are found
//! once. Where many of those read the same symbols, they lead to a bundle, which is a single leaf again.

use std::sync::Arc;

use fxhash::{FxBuildHasher, FxHashMap};
use gbnf_frontend::ExprId;
use gbnf_frontend::limits::recurse;
use indexmap::IndexSet;

use super::{Leaf, Nfa, NodeId, Task};
use crate::Symbol;

/// The first and last symbol of a range, and the node after it.
type Move = (Symbol, Symbol, NodeId);

#[derive(Debug, Default)]
pub(super) struct Bundles {
    /// More alternatives or leaves than this are bundled.
    width: usize,
    /// Whether the search at hand looks inside wide choices.
    opens_choices: bool,
    leaves: IndexSet<Vec<Leaf>, FxBuildHasher>,
    moves: FxHashMap<NodeId, Arc<[Move]>>,
}

impl Bundles {
    pub fn new(width: usize) -> Self {
        Self { width, ..Self::default() }
    }
}

impl Nfa {
    /// Whether a `choice` of `width` alternatives, before `next`, is a leaf. In a routine with a frame, each leaf has a
    /// place of its own in the count or the tally.
    pub(super) fn is_bundled(&self, choice: ExprId, width: usize, next: NodeId) -> bool {
        let routine = || self.plan.traits[self.plan.routines[self.routine(next).index()].index()];
        width > self.bundles.width
            && !(self.bundles.opens_choices || self.facts.nullable[choice.index()] || routine().needs_frame)
    }

    /// The moves of a wide choice or a bundle.
    pub(super) fn bundled_moves(&mut self, node: NodeId) -> Arc<[Move]> {
        if let Some(known) = self.bundles.moves.get(&node) {
            return Arc::clone(known);
        }
        let mut moves = Vec::new();
        for (leaf, _) in self.inner_leaves(node) {
            recurse(|| self.for_each_move(leaf, |first, last, target| moves.push((first, last, target))));
        }
        self.fuel.spend(super::STEPS_PER_MOVE * moves.len());
        moves.sort_unstable();
        moves.dedup();
        let mut merged = Vec::new();
        for alike in moves.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let targets = self.bundle(alike.iter().map(|&(.., target)| target).collect());
            merged.extend(targets.into_iter().map(|target| (alike[0].0, alike[0].1, target)));
        }
        Arc::clone(self.bundles.moves.entry(node).or_insert(merged.into()))
    }

    fn inner_leaves(&mut self, node: NodeId) -> Vec<Leaf> {
        if let Task::Bundle(index) = self.nodes[node.index()].task {
            return self.bundles.leaves[index as usize].clone();
        }
        let mut leaves = Vec::new();
        self.bundles.opens_choices = true;
        self.close(&[node], &mut leaves);
        self.bundles.opens_choices = false;
        leaves
    }

    /// Nodes that together read what `nodes` do. This is a subset construction, so it stops at half of all nodes.
    fn bundle(&mut self, nodes: Vec<NodeId>) -> Vec<NodeId> {
        if nodes.len() <= self.bundles.width || 2 * self.bundles.leaves.len() >= self.nodes.len() {
            return nodes;
        }
        let (end, mut leaves) = (NodeId::new(self.routine(nodes[0]).index()), Vec::new());
        self.close(&nodes, &mut leaves);
        // A state accepts if the end is among its own leaves.
        let mut bundled: Vec<_> = leaves.extract_if(.., |(leaf, _)| *leaf == end).map(|(leaf, _)| leaf).collect();
        if !leaves.is_empty() {
            let index = self.bundles.leaves.insert_full(leaves).0;
            bundled.push(self.node(Task::Bundle(index as u32), end));
        }
        bundled
    }
}
