//! Which expressions match some text, and which match the empty text.

use crate::{Expr, ExprId, Grammar, limits};

/// For each expression, whether it matches some text. Sets, and the counts of graphs, are taken to fit.
pub(super) fn finishing(grammar: &Grammar) -> Vec<bool> {
    solve(grammar, false)
}

/// For each expression, whether it matches the empty text.
pub(super) fn nullable(grammar: &Grammar) -> Vec<bool> {
    solve(grammar, true)
}

/// The least solution of clauses "this holds if all of those do", over expressions and the nodes of graphs.
fn solve(grammar: &Grammar, must_be_empty: bool) -> Vec<bool> {
    let mut clauses = Clauses::default();
    let mut size = grammar.exprs().len();
    let index = |part: &ExprId| part.index();
    for (id, expr) in grammar.exprs() {
        let head = id.index();
        match expr {
            Expr::Rule(rule) => clauses.add(head, [grammar.rule(*rule).body.index()]),
            Expr::Sequence(parts) => clauses.add(head, parts.iter().map(index)),
            Expr::Choice(parts) => parts.iter().for_each(|part| clauses.add(head, [part.index()])),
            Expr::Repeat(item, count) => clauses.add(head, (count.min > 0).then_some(item.index())),
            Expr::Graph(graph) if must_be_empty && graph.count.min > 0 => {}
            Expr::Graph(graph) => {
                clauses.add(head, [size]);
                for (own, node) in (size..).zip(&graph.nodes) {
                    if node.accepting {
                        clauses.add(own, []);
                    }
                    node.edges.iter().for_each(|&(label, to)| clauses.add(own, [label.index(), size + to as usize]));
                }
                size += graph.nodes.len();
            }
            Expr::Set(set) if set.count.min == 0 && !set.members.iter().any(|member| member.is_required) => {
                clauses.add(head, [])
            }
            Expr::Limited(_) => clauses.add(head, []),
            _ if must_be_empty => {}
            _ => clauses.add(head, []),
        }
    }
    clauses.solve(size)
}

#[derive(Default)]
struct Clauses {
    /// The head of each clause, and how many of its conditions are not yet known to hold.
    heads: Vec<(usize, usize)>,
    /// Each condition, with its clause.
    conditions: Vec<(usize, usize)>,
}

impl Clauses {
    fn add(&mut self, head: usize, conditions: impl IntoIterator<Item = usize>) {
        let (clause, known) = (self.heads.len(), self.conditions.len());
        self.conditions.extend(conditions.into_iter().map(|condition| (condition, clause)));
        self.heads.push((head, self.conditions.len() - known));
    }

    fn solve(mut self, size: usize) -> Vec<bool> {
        _ = limits::spend(8 * (self.heads.len() + self.conditions.len()));
        self.conditions.sort_unstable();
        let mut holds = vec![false; size];
        let mut todo: Vec<_> = self.heads.iter().filter(|(_, open)| *open == 0).map(|(head, _)| *head).collect();
        while let Some(proved) = todo.pop() {
            if std::mem::replace(&mut holds[proved], true) {
                continue;
            }
            let from = self.conditions.partition_point(|&(condition, _)| condition < proved);
            for &(_, clause) in self.conditions[from..].iter().take_while(|(condition, _)| *condition == proved) {
                let (head, open) = &mut self.heads[clause];
                *open -= 1;
                todo.extend((*open == 0).then_some(*head));
            }
        }
        holds
    }
}
