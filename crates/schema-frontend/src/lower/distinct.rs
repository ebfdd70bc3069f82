//! Writes a set of values that must not repeat, as a key of the set that they are in.

use gbnf_frontend::{CharSet, Count, ExprId, Graph, GraphNode};

use super::Lowerer;
use crate::normal::Distinct;
use crate::notation::JSON_ESCAPES;

impl Lowerer<'_> {
    pub(super) fn distinct(&mut self, values: &Distinct) -> ExprId {
        let builder = &mut *self.builder;
        let (automaton, length) = match values {
            Distinct::Strings(automaton, length) => (automaton, length),
            Distinct::Numbers(automaton) => {
                let nodes =
                    automaton.nodes(|set| builder.class(set)).map(|(accepting, edges)| GraphNode { accepting, edges });
                let nodes = nodes.collect();
                return builder.key(Graph { nodes, count: Count::ANY });
            }
        };
        // The automaton's states lie between a node for each quote.
        let (quote, end) = (builder.literal("\""), automaton.state_count() as u32 + 1);
        let escaped: CharSet = JSON_ESCAPES.iter().map(|&(character, _)| character..=character).collect();
        let mut nodes = vec![GraphNode { accepting: false, edges: vec![(quote, 1)] }];
        for (accepting, moves) in automaton.nodes(|set| set) {
            let mut edges = Vec::from_iter(accepting.then_some((quote, end)));
            for (set, target) in moves {
                edges.push((builder.class(set.difference(&escaped)), target + 1));
                let escapes = JSON_ESCAPES.iter().filter(|(character, _)| set.contains(*character));
                edges.extend(escapes.map(|(_, escape)| (builder.literal(escape), target + 1)));
            }
            nodes.push(GraphNode { accepting: false, edges });
        }
        nodes.push(GraphNode { accepting: true, edges: Vec::new() });
        let min = if length.min == 0 { 0 } else { length.min.saturating_add(2) };
        builder.key(Graph { nodes, count: Count { min, max: length.max.map(|max| max.saturating_add(2)) } })
    }
}
