//! From the calls of a product to expressions.

use fxhash::FxBuildHasher;
use indexmap::{IndexMap, IndexSet};

use super::{Label, Machine, Outcome, Position, Product, STEPS, Spot};
use crate::{Builder, Count, Expr, ExprId, Graph, GraphNode};

/// The nodes of a call that lead to one end, the start first, with their edges.
type Paths = Vec<(bool, Vec<(Label, u32)>)>;

impl<M: Machine> Product<'_, M> {
    /// The expression for the members that lead from `start` to `end`, which is one of its [`ends`](Self::ends).
    pub fn between(&mut self, start: u32, end: u32) -> Result<ExprId, M::Error> {
        let whole = Outcome { call: self.root(start), end: Spot { state: end, is_hungry: false } };
        let (mut needed, mut todo) = (IndexMap::<_, _, FxBuildHasher>::default(), vec![whole]);
        while let Some(outcome) = todo.pop() {
            if !self.built.contains_key(&outcome) && !needed.contains_key(&outcome) {
                let paths = self.paths(outcome);
                self.budget.spend(paths.iter().map(|(_, edges)| STEPS * (1 + edges.len())).sum())?;
                for (label, _) in paths.iter().flat_map(|(_, edges)| edges) {
                    todo.extend(if let Label::Outcome(inner) = label { Some(*inner) } else { None });
                }
                needed.insert(outcome, paths);
            }
        }

        // Rules are declared first and defined last. Any other expression comes after its parts, whose ids are smaller.
        let grammar = self.source.grammar;
        let mut needed: Vec<_> = (needed.into_iter())
            .map(|(outcome, paths)| {
                let id = self.calls.get_index(outcome.call).expect("outcomes name known calls").0.0;
                let Expr::Rule(rule) = grammar.expr(id) else { return (None, id, outcome, paths) };
                let copy = self.builder.declare(&grammar.rule(*rule).name, grammar.rule(*rule).place.clone());
                self.built.insert(outcome, self.builder.reference(copy));
                (Some(copy), id, outcome, paths)
            })
            .collect();
        needed.sort_by_key(|&(rule, id, ..)| (rule, id));
        for (rule, id, outcome, paths) in needed {
            let expr_of = |label| match label {
                Label::Ready(expr) => expr,
                Label::Outcome(inner) => self.built[&inner],
            };
            let node = |(accepting, edges): (bool, Vec<_>)| GraphNode {
                accepting,
                edges: edges.into_iter().map(|(label, target)| (expr_of(label), target)).collect(),
            };
            let count = if self.calls[outcome.call].is_counted { self.source.count(id) } else { Count::ANY };
            let expr = simplified(self.builder, Graph { nodes: paths.into_iter().map(node).collect(), count });
            match rule {
                Some(rule) => self.builder.define(rule, expr),
                None => _ = self.built.insert(outcome, expr),
            }
        }
        Ok(self.built[&whole])
    }

    fn paths(&self, Outcome { call, end }: Outcome) -> Paths {
        let call = &self.calls[call];
        let mut nodes = IndexSet::<usize, FxBuildHasher>::from_iter([0]);
        let ends: Vec<_> = call.ends[&end].iter().map(|&node| nodes.insert_full(node).0).collect();
        let (mut edges, mut target) = (Vec::new(), 0);
        while let Some(&node) = nodes.get_index(target) {
            edges.extend(call.nodes[node].iter().map(|&(from, label)| (nodes.insert_full(from).0, label, target)));
            target += 1;
        }
        let mut paths = vec![(false, Vec::new()); nodes.len()];
        ends.into_iter().for_each(|node| paths[node].0 = true);
        edges.into_iter().for_each(|(from, label, target)| paths[from].1.push((label, target as u32)));
        paths
    }

    /// What is left of `id` at a position, made of the grammar's own parts.
    pub(super) fn rest(&mut self, id: ExprId, at: Position) -> Result<ExprId, M::Error> {
        let source = self.source;
        let Count { min, max } = source.count(id);
        let count = Count { min: min.saturating_sub(at.rounds), max: max.map(|max| max - at.rounds) };
        Ok(match source.grammar.expr(id) {
            _ if at == Position::START => source.copy(id),
            Expr::Sequence(parts) => {
                self.budget.spend(parts.len() - at.node as usize)?;
                self.builder.sequence(parts[at.node as usize..].iter().map(|&part| source.copy(part)))
            }
            Expr::Repeat(item, _) => self.builder.repeat(source.copy(*item), count),
            Expr::Graph(graph) => {
                let (mut reached, mut nodes) = (IndexSet::<_, FxBuildHasher>::from_iter([at.node]), Vec::new());
                while let Some(&node) = reached.get_index(nodes.len()) {
                    let GraphNode { accepting, edges } = &graph.nodes[node as usize];
                    self.budget.spend(STEPS + edges.len())?;
                    let edges = edges.iter().map(|&(label, to)| (source.copy(label), reached.insert_full(to).0 as u32));
                    nodes.push(GraphNode { accepting: *accepting, edges: edges.collect() });
                }
                self.builder.graph(Graph { nodes, count })
            }
            _ => unreachable!("nothing else has a position between its start and its end"),
        })
    }
}

/// `graph` as a repeat if it is one loop, and as sequences and choices if it has none.
fn simplified(builder: &mut Builder, graph: Graph) -> ExprId {
    if let [only] = &graph.nodes[..] {
        let item = builder.choice(only.edges.iter().map(|edge| edge.0));
        return builder.repeat(item, graph.count);
    }
    let mut sources = vec![Vec::new(); graph.nodes.len()];
    for (source, node) in graph.nodes.iter().enumerate() {
        node.edges.iter().for_each(|&(_, target)| sources[target as usize].push(source));
    }
    let mut open: Vec<_> = graph.nodes.iter().map(|node| node.edges.len()).collect();
    let (mut order, mut done) = (Vec::from_iter((0..open.len()).filter(|&node| open[node] == 0)), 0);
    while let Some(&node) = order.get(done) {
        for &source in &sources[node] {
            open[source] -= 1;
            order.extend((open[source] == 0).then_some(source));
        }
        done += 1;
    }
    if order.len() < graph.nodes.len() || graph.count != Count::ANY {
        return builder.graph(graph);
    }
    let mut rests = vec![ExprId::NOTHING; order.len()];
    for node in order {
        let GraphNode { accepting, edges } = &graph.nodes[node];
        let ways: Vec<_> = edges.iter().map(|&(label, to)| builder.sequence([label, rests[to as usize]])).collect();
        rests[node] = builder.choice(ways.into_iter().chain(accepting.then_some(ExprId::EMPTY)));
    }
    rests[0]
}
