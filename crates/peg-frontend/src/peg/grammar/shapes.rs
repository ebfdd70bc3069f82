//! Puts the pieces that a product splits an expression into together again, in the shapes that the engine runs fastest.

use fxhash::FxBuildHasher;
use gbnf_frontend::{Builder, Count, Expr, ExprId, GraphNode};
use indexmap::{IndexMap, IndexSet};

/// Any one of `parts`. Two repeats of one item whose counts touch become one.
pub fn either(builder: &mut Builder, parts: &[ExprId]) -> ExprId {
    let as_repeat = |id: ExprId| match *builder.expr(id) {
        Expr::Repeat(item, count) => (item, count),
        _ => (id, Count::between(1, 1)),
    };
    match *parts {
        [ExprId::EMPTY, other] | [other, ExprId::EMPTY] => builder.optional(other),
        [left, right] => match (as_repeat(left), as_repeat(right)) {
            ((item, short), (same, long)) if item == same && long.min > 0 && short.max == Some(long.min - 1) => {
                builder.repeat(item, Count { min: short.min, max: long.max })
            }
            _ => builder.choice([left, right]),
        },
        _ => builder.choice(parts.iter().copied()),
    }
}

/// A list of expressions in [`Tails`]. `None` is the empty one.
pub type Tail = Option<usize>;

/// Lists that share their ends. Equal lists have one id.
#[derive(Default)]
pub struct Tails(IndexSet<(ExprId, Tail), FxBuildHasher>);

impl Tails {
    /// The list for any one of `ways`, each an expression and the list after it, unless there is no way.
    pub fn join(&mut self, builder: &mut Builder, ways: impl Iterator<Item = (ExprId, Tail)>) -> Option<Tail> {
        let mut heads = IndexMap::<_, Vec<_>, FxBuildHasher>::default();
        ways.for_each(|(head, tail)| heads.entry(tail).or_default().push(head));
        let lists: Vec<_> = heads.into_iter().map(|(tail, heads)| self.push(either(builder, &heads), tail)).collect();
        if lists.len() <= 1 {
            return lists.first().copied();
        }
        let alternatives: Vec<_> = lists.into_iter().map(|list| self.write(builder, list)).collect();
        Some(self.push(either(builder, &alternatives), None))
    }

    fn push(&mut self, head: ExprId, tail: Tail) -> Tail {
        if head == ExprId::EMPTY { tail } else { Some(self.0.insert_full((head, tail)).0) }
    }

    /// The sequence of the expressions in `list`.
    pub fn write(&self, builder: &mut Builder, list: Tail) -> ExprId {
        builder.sequence(std::iter::successors(list, |&cell| self.0[cell].1).map(|cell| self.0[cell].0))
    }
}

/// The graph with these `edges` that accepts at `ends`, without the edges that cannot lead there.
pub fn trimmed(edges: &[Vec<(ExprId, u32)>], ends: &[usize], count: Count) -> Vec<GraphNode> {
    let mut sources = vec![Vec::new(); edges.len()];
    for (source, own) in edges.iter().enumerate() {
        own.iter().for_each(|edge| sources[edge.1 as usize].push(source));
    }
    let (mut is_live, mut todo) = (vec![false; edges.len()], ends.to_vec());
    while let Some(node) = todo.pop() {
        if !std::mem::replace(&mut is_live[node], true) {
            todo.append(&mut sources[node]);
        }
    }
    let node = |(index, own): (usize, &Vec<(ExprId, u32)>)| {
        let mut node = GraphNode { accepting: ends.binary_search(&index).is_ok(), edges: Vec::new() };
        for &(label, target) in own.iter().filter(|edge| is_live[edge.1 as usize]) {
            // What is left of a guard before the end.
            if label == ExprId::EMPTY && edges[target as usize].is_empty() && count == Count::ANY {
                node.accepting = true;
            } else {
                node.edges.push((label, target));
            }
        }
        node
    };
    edges.iter().enumerate().map(node).collect()
}
