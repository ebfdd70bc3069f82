//! Finite automata over the entries of an array or an object.

use fxhash::FxHashMap;
use gbnf_frontend::Count;
use gbnf_frontend::regular::{Budget, TooLarge};
use smallvec::SmallVec;

use crate::counts::Interval;

/// The sequences of labels along a path from node 0 to an accepting node, with a number of steps within `count`.
#[derive(Clone, Debug)]
pub struct Walk<L> {
    pub nodes: Vec<Node<L>>,
    pub count: Count,
    /// If it has these, it has one node, whose steps lead back to it and are limited by them.
    pub rules: Option<Rules>,
}

/// Which steps of a walk must occur, and which may recur.
#[derive(Clone, Debug)]
pub struct Rules {
    /// One for each step.
    pub steps: Vec<Occurrence>,
    /// Whether the steps keep their order.
    pub is_ordered: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Occurrence {
    pub is_required: bool,
    pub repeats: bool,
}

#[derive(Clone, Debug)]
pub struct Node<L> {
    pub accepting: bool,
    /// A later node that is reached without a step, which keeps a list of optional keys linear in size.
    pub skip: Option<u32>,
    pub steps: SmallVec<(L, u32), 1>,
}

impl<L> Default for Node<L> {
    fn default() -> Self {
        Self { accepting: false, skip: None, steps: SmallVec::new() }
    }
}

impl<L> Walk<L> {
    pub fn new(nodes: Vec<Node<L>>, count: Count) -> Self {
        Self { nodes, count, rules: None }
    }

    /// A free choice among `steps`, within the rules for each.
    pub fn among(steps: Vec<(L, Occurrence)>, count: Count, is_ordered: bool) -> Self {
        let (steps, occurrences) = steps.into_iter().map(|(label, occurrence)| ((label, 0), occurrence)).unzip();
        let rules = Some(Rules { steps: occurrences, is_ordered });
        Self { nodes: vec![Node { accepting: true, skip: None, steps }], count, rules }
    }

    /// `node`, then each node that it skips to.
    pub fn skips_from(&self, node: u32) -> impl Iterator<Item = &Node<L>> {
        std::iter::successors(Some(&self.nodes[node as usize]), |node| Some(&self.nodes[node.skip? as usize]))
    }

    /// Whether some sequence has only labels that are `usable`.
    pub fn is_possible(&self, usable: impl Fn(&L) -> bool, budget: &mut Budget) -> Result<bool, TooLarge> {
        budget.spend(self.nodes.len() / 64)?;
        if self.count.is_empty() {
            return Ok(false);
        } else if let Some(rules) = &self.rules {
            budget.spend(rules.steps.len())?;
            let (mut known, mut has_required) = (Count::between(0, 0), true);
            for ((label, _), &Occurrence { is_required, repeats }) in self.nodes[0].steps.iter().zip(&rules.steps) {
                known.min += u64::from(is_required);
                match usable(label) {
                    true => known.max = known.max.filter(|_| !repeats).map(|max| max + 1),
                    false => has_required &= !is_required,
                }
            }
            return Ok(has_required && !self.count.intersection(known).is_empty());
        }
        // The nodes after each number of steps repeat sooner or later, which saves counting up to a huge minimum.
        let mut seen = vec![false; self.nodes.len()];
        let mut layer = self.advance(&[], Some(0), &usable, &mut seen);
        budget.spend(layer.len() / 4)?;
        let mut first_met = FxHashMap::default();
        let mut left = self.count.min;
        while left > 0 && !layer.is_empty() {
            budget.spend(8 + self.weight_of(&layer))?;
            layer.iter().for_each(|&node| seen[node as usize] = false);
            layer = self.advance(&layer, None, &usable, &mut seen);
            layer.sort_unstable();
            left -= 1;
            if let Some(earlier) = first_met.insert(layer.clone(), left) {
                left %= earlier - left;
                first_met.clear();
            }
        }
        // From here on only the shortest way to the end matters, so no node is visited twice.
        let mut spare = self.count.max.map_or(u64::MAX, |max| max - self.count.min);
        while !layer.iter().any(|&node| self.nodes[node as usize].accepting) {
            if layer.is_empty() || spare == 0 {
                return Ok(false);
            }
            budget.spend(self.weight_of(&layer))?;
            layer = self.advance(&layer, None, &usable, &mut seen);
            spare -= 1;
        }
        Ok(true)
    }

    /// The steps of a budget that it costs to [`advance`](Self::advance) from `layer`.
    fn weight_of(&self, layer: &[u32]) -> usize {
        layer.iter().map(|&node| 1 + self.nodes[node as usize].steps.len() / 4).sum()
    }

    /// The nodes not yet `seen` among `start`, those one step from `layer`, and those that they skip to.
    fn advance(&self, layer: &[u32], start: Option<u32>, usable: impl Fn(&L) -> bool, seen: &mut [bool]) -> Vec<u32> {
        let steps = layer.iter().flat_map(|&node| &self.nodes[node as usize].steps);
        let mut reached = Vec::new();
        for target in steps.filter(|(label, _)| usable(label)).map(|(_, target)| *target).chain(start) {
            let skipped = std::iter::successors(Some(target), |&node| self.nodes[node as usize].skip);
            reached.extend(skipped.take_while(|&node| !std::mem::replace(&mut seen[node as usize], true)));
        }
        reached
    }
}
