//! Turns a grammar and a vocabulary into token masks, and serves them. Start at [`CompiledGrammar`] and [`Matcher`].
//!
//! A stack can be any depth, but a token sees only the frames that it pops. So the vocabulary is walked once from each
//! state, over an unknown stack. That gives the tokens allowed without returning, and a *pending set* of tokens that
//! reach a return part-way. Each pending set is walked on from each state that it can return to, and so on. A step
//! then looks up one entry for each frame that matters, and never touches the vocabulary.

mod bind;
mod bits;
mod blob;
mod budget;
mod compiled;
mod crew;
mod error;
mod logits;
mod matcher;
mod precompute;
mod reference;
mod summary;
mod tables;
mod trie;
mod vocabulary;
mod walk;

pub use bind::{Bound, bind};
pub use bits::allowed_tokens;
pub use blob::{Blob, TABLES_VERSION};
pub use compiled::{CompileOptions, CompiledGrammar, RoutineCost, Stats};
pub use error::{BindError, BlobError, CompileError, MatchError, VocabularyError};
pub use gbnf_frontend::limits::Limits;
pub use logits::{Logit, apply_bitmask};
pub use matcher::{Input, Matcher};
pub use precompute::Progress;
pub use reference::ReferenceMatcher;
pub use vocabulary::{TokenId, Vocabulary};
