//! Writes the entries of an array or an object in the orders that its walk allows, whatever the style.

use fxhash::FxHashMap;
use gbnf_frontend::{Count, ExprId, Graph, GraphNode, Member, Set, limits};

use super::Lowerer;
use crate::normal::{Entry, Node, Occurrence, Walk};

/// What stands before each entry.
#[derive(Clone, Copy)]
pub(super) struct Punctuation {
    pub before_first: ExprId,
    pub between: ExprId,
}

impl Lowerer<'_> {
    /// The entries along any of `walks`. `write` gives the expression of one, which never matches the empty text.
    pub(super) fn contents(
        &mut self,
        walks: &[Walk<Entry>],
        punctuation: Punctuation,
        mut write: impl FnMut(&mut Self, &Entry) -> ExprId,
    ) -> ExprId {
        let (forms, mut alternatives) = (&self.normal.forms, Vec::new());
        let is_written = |entry: &Entry| entry.has_values(forms) && limits::spend(16).is_ok();
        for walk in walks {
            if let Some(rules) = &walk.rules {
                let members = walk.nodes[0].steps.iter().zip(&rules.steps).map(
                    |((entry, _), &Occurrence { is_required, repeats })| {
                        let expr = if is_written(entry) { write(self, entry) } else { ExprId::NOTHING };
                        Member { expr, is_required, repeats }
                    },
                );
                let set = Set {
                    members: members.collect(),
                    separator: punctuation.between,
                    count: walk.count,
                    is_ordered: rules.is_ordered,
                };
                alternatives.push(self.set(set, punctuation.before_first));
                continue;
            }
            let nodes = walk.nodes.iter().map(|node| {
                let steps = node.steps.iter().filter(|(entry, _)| is_written(entry));
                let steps = steps.map(|(entry, target)| (write(self, entry), *target));
                Node { accepting: node.accepting, skip: node.skip, steps: steps.collect() }
            });
            let walk = Walk::new(nodes.collect(), walk.count);
            alternatives.push(self.walk(&walk, punctuation));
        }
        self.builder.choice(alternatives)
    }

    fn set(&mut self, mut set: Set, before_first: ExprId) -> ExprId {
        let may_be_empty = set.count.min == 0 && set.members.iter().all(|member| !member.is_required);
        set.count.min = set.count.min.max(1);
        let parts = [before_first, self.builder.set(set)];
        let entries = self.builder.sequence(parts);
        if may_be_empty { self.builder.optional(entries) } else { entries }
    }

    fn walk(&mut self, walk: &Walk<ExprId>, punctuation: Punctuation) -> ExprId {
        let mut can_end = vec![false; walk.nodes.len()];
        for (index, node) in walk.nodes.iter().enumerate().rev() {
            can_end[index] = node.accepting || node.skip.is_some_and(|later| can_end[later as usize]);
        }
        if walk.count.max.is_some() || walk.count.min > 1 {
            return self.counted(walk, &can_end, punctuation);
        }
        let parts = [punctuation.before_first, self.uncounted(walk, &can_end, punctuation.between)];
        let entries = self.builder.sequence(parts);
        if can_end[0] && walk.count.min == 0 { self.builder.optional(entries) } else { entries }
    }

    /// One or more entries. Each node becomes two, before an entry and after one, so every entry appears only once.
    fn uncounted(&mut self, walk: &Walk<ExprId>, can_end: &[bool], between: ExprId) -> ExprId {
        let (before, after) = (|node: u32| 2 * node, |node: u32| 2 * node + 1);
        let mut has_more = vec![false; walk.nodes.len()];
        let mut nodes = vec![GraphNode::default(); 2 * walk.nodes.len()];
        for (index, node) in walk.nodes.iter().enumerate().rev() {
            let skip = node.skip.filter(|&later| has_more[later as usize]).map(|later| (ExprId::EMPTY, before(later)));
            let edges: Vec<_> = node.steps.iter().map(|&(entry, target)| (entry, after(target))).chain(skip).collect();
            has_more[index] = !edges.is_empty();
            let onward = has_more[index].then_some((between, before(index as u32)));
            nodes[2 * index].edges = edges;
            nodes[2 * index + 1] = GraphNode { accepting: can_end[index], edges: onward.into_iter().collect() };
        }
        if has_more[0] { self.builder.graph(Graph { nodes, count: Count::ANY }) } else { ExprId::NOTHING }
    }

    /// A graph with one edge for each entry. The punctuation is in the labels, so the first entry leaves a node of its own.
    fn counted(&mut self, walk: &Walk<ExprId>, can_end: &[bool], punctuation: Punctuation) -> ExprId {
        let mut labels = FxHashMap::default();
        let mut graph_node = |node: usize, before: ExprId| {
            let edges = walk.skips_from(node as u32).flat_map(|node| &node.steps).map(|&(entry, target)| {
                (*labels.entry([before, entry]).or_insert_with(|| self.builder.sequence([before, entry])), target + 1)
            });
            GraphNode { accepting: can_end[node], edges: edges.collect() }
        };
        let mut nodes = vec![graph_node(0, punctuation.before_first)];
        nodes.extend((0..can_end.len()).map(|node| graph_node(node, punctuation.between)));
        self.builder.graph(Graph { nodes, count: walk.count })
    }
}
