//! The grammar of a parser.
//!
//! Read as a plain grammar, a PEG allows too much: it loses the order of choices, the greed of repeats, and lookahead.
//! All three are conditions on the text that remains. So `guarded` writes the plain grammar with a *guard* wherever such
//! a condition holds, and `eliminate` carries each condition forward through the grammar until the text has decided it.
//!
//! That ends if the conditions are regular, or are decided before they enter a recursion. Otherwise the budget runs out,
//! which is an error. The result is never approximate.

mod eliminate;
mod formula;
mod guarded;
mod lookahead;
mod opening;
mod shapes;

use gbnf_frontend::regular::Budget;
use gbnf_frontend::{Builder, ExprId, Grammar};
use hashbrown::HashMap;
use schema_frontend::Options;

use super::op::OpId;
use super::parser::Program;
use super::{Parser, PegError, PegErrorKind};
use lookahead::Lookahead;

/// The steps that each operation adds to the budget, so that size alone never exhausts it.
const STEPS_PER_OP: usize = 2000;

/// The grammars of schemas that were converted beforehand, by their names.
#[derive(Default)]
pub struct Supplied<'a> {
    pub builder: Builder,
    pub schemas: HashMap<&'a str, ExprId>,
}

impl Parser {
    /// The texts that this parser reads from their start to their end. `options` apply to its schemas.
    ///
    /// The grammar differs from that only where `space`, `schema`, `gbnf` and `ac` say so. A `lazy` grammar has the
    /// trigger rules in place of the root, with free text before them if they have starts.
    pub fn grammar(&self, lazy: bool, options: &Options) -> Result<Grammar, PegError> {
        self.grammar_with(lazy, options, Supplied::default())
    }

    pub(crate) fn grammar_with(&self, lazy: bool, options: &Options, supplied: Supplied) -> Result<Grammar, PegError> {
        let program = &*self.0;
        let steps = Budget::DEFAULT_STEPS + STEPS_PER_OP * program.ops.len();
        let mut lookahead = Lookahead::new(program, Budget::new(steps));
        let guarded = guarded::lower(program, lazy, options, supplied, &mut lookahead)?;
        eliminate::eliminate(guarded, &mut lookahead).map_err(|error| {
            let rule = error.is_limit().then(|| recursive_rule(program, &lookahead)).flatten();
            let name = |rule| program.op(rule).rule_name().unwrap_or_default().into();
            rule.map_or(error, |rule| PegErrorKind::Inexact(name(rule)).at(rule.place()))
        })
    }
}

/// The rule that the conditions have entered most often, among those that lead into a recursion.
fn recursive_rule(program: &Program, lookahead: &Lookahead) -> Option<OpId> {
    let mut parents = vec![Vec::new(); program.ops.len()];
    let mut open_children = vec![0; program.ops.len()];
    for &id in &program.order {
        program.op(id).children().iter().for_each(|child| parents[child.index()].push(id));
        open_children[id.index()] = program.op(id).children().len();
    }
    let mut finite: Vec<_> = program.order.iter().copied().filter(|id| open_children[id.index()] == 0).collect();
    while let Some(id) = finite.pop() {
        for &parent in &parents[id.index()] {
            open_children[parent.index()] -= 1;
            finite.extend((open_children[parent.index()] == 0).then_some(parent));
        }
    }
    let recursive = program.rules.values().copied().filter(|rule| open_children[rule.index()] > 0);
    recursive.max_by_key(|rule| lookahead.entries(*rule)).filter(|rule| lookahead.entries(*rule) > 0)
}
