//! Reads a tokenizer into a [`Vocabulary`]: the bytes of each id, the special tokens, the end tokens and the width of
//! the model's logits.
//!
//! `source` decides what the caller's string names, `folder` and `hub` narrow a model down to one file, and a module
//! of `format` reads that file into a `TokenTable`, which becomes the vocabulary. `snapshot` gives the same readers
//! a tokenizer that is already in memory.
//!
//! Invariant: files are untrusted. Whatever they declare is checked against a limit before memory is spent on it.

#![forbid(unsafe_code)]

#[cfg(feature = "builtin")]
mod builtin;
mod error;
mod folder;
mod format;
#[cfg(feature = "hub")]
mod hub;
mod snapshot;
mod source;
mod spelling;
mod table;

use std::path::Path;

use mask_cache::{TokenId, Vocabulary};

pub use error::{LoadError, LoadErrorKind, Place};
pub use snapshot::{TokenizerModel, TokenizerSnapshot};
use source::Source;
pub use table::AddedToken;
use table::TokenTable;

/// The source to use when the user names none.
pub const DEFAULT_SOURCE: &str = "o200k_base";

/// Loads a built-in vocabulary, a tokenizer file (`tokenizer.json`, GGUF, tiktoken, SentencePiece or tekken), a model
/// folder, or a model on the Hugging Face Hub (`owner/name` or `owner/name@revision`).
///
/// `eos_token_ids`, when given, replaces the source's own end tokens. tiktoken does not record how many ids a model
/// has, so there, and in the built-in vocabularies, an end token past the last id extends the vocabulary.
///
/// ```
/// # #[cfg(feature = "builtin")] {
/// let vocabulary = vocab_loader::load("cl100k_base", None)?;
/// assert_eq!(vocabulary.token_bytes(15339), Some(&b"hello"[..]));
/// assert_eq!(vocabulary.eos_token_ids(), [100257]);
/// # }
/// # Ok::<(), vocab_loader::LoadError>(())
/// ```
///
/// # Errors
///
/// The source is missing, unreadable, damaged or of an unsupported kind, or an end token is out of range.
pub fn load(source: impl AsRef<Path>, eos_token_ids: Option<&[TokenId]>) -> Result<Vocabulary, LoadError> {
    let source = source.as_ref();
    read(source)?.into_vocabulary(eos_token_ids).map_err(|fault| fault.within(source))
}

fn read(source: &Path) -> Result<TokenTable, LoadError> {
    match Source::resolve(source)? {
        Source::File => format::read(source),
        Source::Folder => format::read(&folder::tokenizer_file(source)?),

        #[cfg(feature = "builtin")]
        Source::Builtin(name) => Ok(builtin::read(name)),
        #[cfg(not(feature = "builtin"))]
        Source::Builtin(name) => Err(LoadErrorKind::FeatureDisabled { feature: "builtin" }.within(name)),

        #[cfg(feature = "hub")]
        Source::Hub(id) => format::read(&hub::tokenizer_file(id).map_err(|kind| kind.within(source))?),
        #[cfg(not(feature = "hub"))]
        Source::Hub(id) => Err(LoadErrorKind::FeatureDisabled { feature: "hub" }.within(id.to_string())),
    }
}
