//! The byte pushdown automaton, and the reference machine that checks it.
