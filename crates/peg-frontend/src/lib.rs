//! The three ways to describe output that mixes free text with structure, and their grammars.
//!
//! - [`peg`]: combinators that both parse output as it streams and become a grammar.
//! - [`tools`]: each model family's tool calls, as one such parser.
//! - [`tags`]: the structural tags that inference servers send.
#![forbid(unsafe_code)]

mod document;
pub mod peg;
pub mod tags;
pub mod tools;
