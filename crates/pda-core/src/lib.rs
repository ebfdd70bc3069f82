//! The byte pushdown automaton, and the reference machine that checks it.
#![forbid(unsafe_code)]

pub mod reference;
