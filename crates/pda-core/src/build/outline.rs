//! The shape of a grammar as a graph of expressions: an order to visit them in, and a way to solve equations on them.

use std::collections::VecDeque;

use gbnf_frontend::limits::{LimitError, spend};
use gbnf_frontend::{Expr, ExprId, Grammar, RuleId};

const STEPS_PER_UPDATE: usize = 2;

/// The expressions that the root reaches, from one depth-first search.
#[derive(Debug)]
pub(super) struct Outline {
    /// Parts come before the whole, except that a head comes after the parts that lead back to it.
    pub order: Vec<ExprId>,
    /// Every cycle passes through a head, which is a rule reference.
    pub is_head: Vec<bool>,
    /// A rule that the expression is, or is written in.
    pub owner: Vec<RuleId>,
    /// Expression `e` is a part of `users[user_starts[e]..user_starts[e + 1]]`.
    user_starts: Vec<usize>,
    users: Vec<ExprId>,
    /// How many parts each expression has.
    sizes: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Unseen,
    Open,
    Done,
}

impl Outline {
    pub fn new(grammar: &Grammar) -> Self {
        let size = grammar.exprs().len();
        let (mut order, mut is_head, mut owner) =
            (Vec::with_capacity(size), vec![false; size], vec![RuleId::new(0); size]);
        let (mut visits, mut uses) = (vec![Visit::Unseen; size], Vec::with_capacity(2 * size));
        let mut todo = vec![(grammar.root(), RuleId::new(0), false)];
        while let Some((id, rule, is_leaving)) = todo.pop() {
            match visits[id.index()] {
                Visit::Open if is_leaving => {
                    visits[id.index()] = Visit::Done;
                    order.push(id);
                }
                Visit::Open if matches!(grammar.expr(id), Expr::Rule(_)) => is_head[id.index()] = true,
                Visit::Done => {}
                // An open expression that is not a rule is searched again, so that the cycle closes at a rule.
                Visit::Unseen | Visit::Open => {
                    let rule = if let Expr::Rule(own) = grammar.expr(id) { *own } else { rule };
                    (visits[id.index()], owner[id.index()]) = (Visit::Open, rule);
                    todo.push((id, rule, true));
                    let first_part = todo.len();
                    grammar.for_each_part(id, |part| {
                        uses.push((part, id));
                        todo.push((part, rule, false));
                    });
                    todo[first_part..].reverse();
                }
            }
        }

        let mut user_starts = vec![0; size + 1];
        uses.iter().for_each(|(part, _)| user_starts[part.index()] += 1);
        (0..size).for_each(|index| user_starts[index + 1] += user_starts[index]);
        let (mut users, mut sizes) = (vec![ExprId::EMPTY; uses.len()], vec![0; size]);
        for (part, user) in uses {
            sizes[user.index()] += 1;
            user_starts[part.index()] -= 1;
            users[user_starts[part.index()]] = user;
        }
        Self { order, is_head, owner, user_starts, users, sizes }
    }

    /// Calls `update` on parts before wholes, and again on the users of each expression for which it returns true.
    pub fn settle_upward(&self, mut update: impl FnMut(ExprId) -> bool) -> Result<(), LimitError> {
        self.settle(self.order.iter().copied().collect(), |id, revisit| {
            if update(id) {
                self.users[self.user_starts[id.index()]..self.user_starts[id.index() + 1]]
                    .iter()
                    .copied()
                    .for_each(revisit);
            }
        })
    }

    /// Calls `update` on wholes before parts, and again on each expression that it passes to its second argument.
    pub fn settle_downward(&self, update: impl FnMut(ExprId, &mut dyn FnMut(ExprId))) -> Result<(), LimitError> {
        self.settle(self.order.iter().rev().copied().collect(), update)
    }

    fn settle(
        &self,
        mut queue: VecDeque<ExprId>,
        mut update: impl FnMut(ExprId, &mut dyn FnMut(ExprId)),
    ) -> Result<(), LimitError> {
        let mut is_queued = vec![true; self.owner.len()];
        while let Some(id) = queue.pop_front() {
            spend(STEPS_PER_UPDATE + self.sizes[id.index()])?;
            is_queued[id.index()] = false;
            update(id, &mut |other| {
                if !std::mem::replace(&mut is_queued[other.index()], true) {
                    queue.push_back(other);
                }
            });
        }
        Ok(())
    }
}
