//! Seeded property tests on random grammars: the fast path against the reference machine, and the reference machine
//! and the exporters against the definition of a grammar's language.

mod budget;
mod compare;
mod language;
mod masks;
mod random;
