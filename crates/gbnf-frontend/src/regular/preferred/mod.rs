//! The matches that a backtracking regex engine prefers, as automata.
