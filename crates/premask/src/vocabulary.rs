//! A vocabulary, with the ways to get one.

use std::ops::Deref;
use std::path::Path;

pub use vocab_loader::{AddedToken, TokenizerModel, TokenizerSnapshot};

use crate::{Result, TokenId};

/// The tokens of one tokenizer. It is immutable and cheap to clone; load it once and use it for every grammar.
#[derive(Clone, Debug)]
pub struct Vocabulary(pub(crate) mask_cache::Vocabulary);

impl Vocabulary {
    /// The source to [`load`](Self::load) when the user names none.
    pub const DEFAULT_SOURCE: &str = vocab_loader::DEFAULT_SOURCE;

    /// A vocabulary in which the `id`th item of `tokens` is the bytes of token `id`.
    ///
    /// A special token's bytes are only its name. A token with no bytes is never allowed.
    pub fn new(
        tokens: impl IntoIterator<Item = impl AsRef<[u8]>>,
        eos_token_ids: &[TokenId],
        special_token_ids: &[TokenId],
    ) -> Result<Self> {
        Ok(Self(mask_cache::Vocabulary::new(tokens, eos_token_ids, special_token_ids)?))
    }

    /// Loads a built-in name, a model folder, a Hugging Face id, or a `tokenizer.json`, GGUF, tiktoken, SentencePiece
    /// or tekken file.
    ///
    /// `eos_token_ids`, if given, replaces the end tokens that the source names.
    pub fn load(source: impl AsRef<Path>, eos_token_ids: Option<&[TokenId]>) -> Result<Self> {
        Ok(Self(vocab_loader::load(source, eos_token_ids).map_err(Box::new)?))
    }

    /// The vocabulary of a tokenizer that is already in memory. It has the same fingerprint as the tokenizer's files.
    ///
    /// `size`, if given, is the width of the model's logits.
    pub fn from_huggingface(
        tokenizer: &TokenizerSnapshot,
        eos_token_ids: Option<&[TokenId]>,
        size: Option<usize>,
    ) -> Result<Self> {
        Ok(Self(tokenizer.to_vocabulary(eos_token_ids, size).map_err(Box::new)?))
    }
}

impl Deref for Vocabulary {
    type Target = mask_cache::Vocabulary;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
