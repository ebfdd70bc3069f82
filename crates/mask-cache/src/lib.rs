//! Turns an automaton and a vocabulary into token masks, and serves them.

mod vocabulary;

pub use vocabulary::{TokenId, Vocabulary, VocabularyError};
