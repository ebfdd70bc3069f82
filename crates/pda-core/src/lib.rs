//! The byte pushdown automaton, and the reference machine that checks it.
//!
//! [`Automaton::new`] studies a grammar and then builds each state when it is first needed. A [`Runner`] moves sets of
//! [`Config`]s through it. [`reference::Machine`] recognises the same language by a plain method of its own.
//!
//! Nothing here knows a vocabulary's contents: a token terminal is only a set of numbers.
#![forbid(unsafe_code)]

mod automaton;
mod build;
mod byte_set;
mod counter;
mod describe;
mod dot;
mod error;
mod floating;
mod fuel;
mod image;
mod keys;
mod members;
mod memory;
mod moves;
pub mod reference;
mod runner;
mod stacks;
mod tally;
mod way_out;
mod worklist;

pub use automaton::{Automaton, Routine, RoutineId, State, StateId};
pub use build::{Piece, Sampler, Tuning, check};
pub use byte_set::ByteSet;
pub use counter::{CountSet, Counter, all_counts};
pub use error::BuildError;
pub use fuel::Fuel;
pub use image::Image;
pub use keys::Standing;
pub use members::Members;
pub use moves::{Edge, Moves, Symbol};
pub use runner::Runner;
pub use stacks::{Config, StackId};
pub use tally::{Guard, Role};
pub use way_out::{Depths, Distances, Move, Prices};
pub use worklist::Worklist;

/// Hashes integers for a `hashbrown` table, which picks buckets by the low bits; fxhash mixes the high ones best.
#[inline]
pub fn fx_hash<T: std::hash::Hash + ?Sized>(value: &T) -> u64 {
    fxhash::hash64(value).rotate_left(26)
}
