//! From a grammar to the states of its automaton.
//!
//! [`facts`] finds what can finish and what can come next, and [`plan`] decides what is called and what is counted.
//! Those two read the whole grammar once. [`nfa`] and [`determinize`] then work one state at a time, on demand.

mod determinize;
mod facts;
mod lengths;
mod nfa;
mod outline;
mod plan;
mod rosters;
mod sampler;
mod utf8;

pub(crate) use determinize::Determinizer;
use gbnf_frontend::Grammar;
pub use plan::Tuning;
pub use sampler::{Piece, Sampler};

use crate::BuildError;

/// Fails if [`Automaton::new`](crate::Automaton::new) would.
pub fn check(grammar: &Grammar) -> Result<(), BuildError> {
    facts::Facts::new(grammar, &outline::Outline::new(grammar)).map(drop)
}
