//! The grammar of a parser.
//!
//! Read as a plain grammar, a PEG allows too much: it loses the order of choices, the greed of repeats, and lookahead.
//! All three are conditions on the text that remains. So `guarded` writes the plain grammar with a *guard* wherever such
//! a condition holds, and `eliminate` carries each condition forward through the grammar until the text has decided it.
//!
//! That ends if the conditions are regular, or are decided before they enter a recursion. Otherwise they enter a
//! recursive rule in ever new ways, which is an error. The result is never approximate.

mod eliminate;
mod formula;
mod guarded;
mod lookahead;
mod opening;
mod shapes;

use gbnf_frontend::limits::metered;
use gbnf_frontend::{Builder, ExprId, Grammar};
use hashbrown::HashMap;
use schema_frontend::Options;

use super::{Parser, PegError};
use lookahead::Lookahead;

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
        metered(|| self.grammar_with(lazy, options, Supplied::default()))?
    }

    /// Like [`grammar`](Self::grammar), on the account that is open.
    pub(crate) fn grammar_with(&self, lazy: bool, options: &Options, supplied: Supplied) -> Result<Grammar, PegError> {
        let mut lookahead = Lookahead::new(&self.0);
        let guarded = guarded::lower(&self.0, lazy, options, supplied, &mut lookahead)?;
        eliminate::eliminate(guarded, &mut lookahead)
    }
}
