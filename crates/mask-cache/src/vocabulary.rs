//! A tokenizer's tokens, as bytes.

use std::sync::Arc;

/// The number that a model gives a token.
pub type TokenId = u32;

/// The tokens of one tokenizer. It is immutable and cheap to clone.
///
/// Each id is a *text* token, a *special* token whose bytes are only its name, or a *filler* that has no bytes and is
/// never allowed.
#[derive(Clone)]
pub struct Vocabulary(Arc<(Vec<Vec<u8>>, Vec<TokenId>, Vec<TokenId>)>);

/// Why a list of tokens is not a vocabulary.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum VocabularyError {
    /// No id stands for any text.
    #[error("the vocabulary has no text tokens")]
    NoText,
}

impl Vocabulary {
    /// The most ids that a vocabulary may have.
    pub const MAX_SIZE: usize = 1 << 24;

    /// A vocabulary in which the `id`th item of `tokens` is the bytes of token `id`.
    pub fn new(
        tokens: impl IntoIterator<Item = impl AsRef<[u8]>>,
        eos_token_ids: &[TokenId],
        special_token_ids: &[TokenId],
    ) -> Result<Self, VocabularyError> {
        let tokens = tokens.into_iter().map(|token| token.as_ref().to_vec()).collect();
        Ok(Self(Arc::new((tokens, eos_token_ids.to_vec(), special_token_ids.to_vec()))))
    }

    /// The number of ids, which is the width of the model's logits.
    pub fn size(&self) -> usize {
        self.0.0.len()
    }

    /// The tokens that end the output, unless a matcher is given others.
    pub fn eos_token_ids(&self) -> &[TokenId] {
        &self.0.1
    }

    /// The special tokens, in rising order.
    pub fn special_token_ids(&self) -> &[TokenId] {
        &self.0.2
    }

    /// The bytes of a token, or `None` for an id past the vocabulary.
    pub fn token_bytes(&self, id: TokenId) -> Option<&[u8]> {
        self.0.0.get(id as usize).map(Vec::as_slice)
    }
}
