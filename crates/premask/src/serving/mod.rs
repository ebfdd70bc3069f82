//! What inference servers need.
