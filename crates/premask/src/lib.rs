//! Makes a language model's output follow a grammar, with every token mask precomputed.
//!
//! Compile a [`Grammar`] for a [`Vocabulary`] once. Then give each output a [`Matcher`], which writes the mask before
//! each token and follows the token that was chosen.
//!
//! ```
//! use premask::{CompileOptions, CompiledGrammar, Grammar, Vocabulary};
//!
//! let vocabulary = Vocabulary::new(["yes", "no", "maybe", "</s>"], &[3], &[3])?;
//! let grammar = Grammar::from_gbnf(r#"root ::= "yes" | "no""#, "root")?;
//! let blob = premask::compile(&grammar, &vocabulary, &CompileOptions::default())?.to_bytes()?;
//!
//! let mut matcher = CompiledGrammar::from_bytes(&blob, &vocabulary)?.matcher();
//! let mut mask = premask::allocate_bitmask(1, vocabulary.size());
//! matcher.fill_bitmask(&mut mask)?;
//! assert_eq!(premask::allowed_tokens(&mask), [0, 1]);
//!
//! let mut logits = [0.5, 0.25, 2.0, 1.0];
//! premask::apply_bitmask(&mut logits, &mask, f32::NEG_INFINITY);
//! assert_eq!(logits[2], f32::NEG_INFINITY);
//!
//! assert!(matcher.accept_token(0)? && matcher.is_accepting());
//! # Ok::<(), premask::Error>(())
//! ```
#![forbid(unsafe_code)]

mod builtin;
mod compiled;
pub mod diagnostics;
mod error;
mod expected;
mod file;
mod grammar;
mod lazy;
mod matcher;
pub mod peg;
mod recipe;
pub mod serving;
pub mod tools;
mod vocabulary;

pub use compiled::{BlobInfo, CompiledGrammar, Stats, compile, compile_with_progress};
pub use error::{Cause, Error, ErrorKind, GrammarError, Result};
pub use expected::{Expected, OpenRule};
pub use file::write_atomically;
pub use gbnf_frontend::lazy::{TriggerToken, Triggers};
pub use gbnf_frontend::limits::LimitError;
pub use gbnf_frontend::{Element, Place};
pub use grammar::{Documents, Grammar, Kind, ReadOptions};
pub use mask_cache::{
    BlobError, CompileOptions, Limits, Logit, MatchError, Progress, RoutineCost, TokenId, VocabularyError,
    allowed_tokens, apply_bitmask,
};
pub use matcher::{Matcher, ReferenceMatcher, allocate_bitmask, fill_bitmasks};
pub use schema_frontend::{KeyOrder, Options as SchemaOptions, Whitespace};
pub use tools::{ToolOptions, Tools};
pub use vocabulary::{AddedToken, TokenizerModel, TokenizerSnapshot, Vocabulary};
