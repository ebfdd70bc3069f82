//! The errors of this crate.

use gbnf_frontend::Place;
use gbnf_frontend::limits::LimitError;
use pda_core::BuildError;

use crate::{TABLES_VERSION, TokenId, Vocabulary};

/// Why a list of tokens is not a vocabulary.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each message is the variant's description.
pub enum VocabularyError {
    #[error("the vocabulary has no text tokens")]
    NoText,
    #[error("a vocabulary may have at most {} ids and {} bytes", Vocabulary::MAX_SIZE, Vocabulary::MAX_TOTAL_BYTES)]
    TooLarge,
    #[error("token {id} has {length} bytes, and a text token may have at most {}", Vocabulary::MAX_TOKEN_BYTES)]
    TokenTooLong { id: TokenId, length: usize },
    #[error("{role} token {id} is not in the vocabulary, which has {size} ids")]
    NoSuchId { role: &'static str, id: TokenId, size: usize },
}

/// Why a token terminal does not fit a vocabulary.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the vocabulary has no token `{token}`")]
pub struct BindError {
    /// The terminal, as GBNF.
    pub token: String,
    /// The special token that is spelled most like it.
    pub nearest: Option<String>,
    /// Where the terminal is written.
    pub place: Place,
}

/// Why a grammar could not be compiled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)] // Each message is the variant's description.
pub enum CompileError {
    #[error(transparent)]
    Bind(#[from] BindError),
    #[error(transparent)]
    Build(#[from] BuildError),
    #[error("the compile was cancelled")]
    Cancelled,
}

impl From<LimitError> for CompileError {
    fn from(error: LimitError) -> Self {
        Self::Build(error.into())
    }
}

/// Why a blob could not be loaded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each message is the variant's description.
pub enum BlobError {
    #[error("this is not a premask blob")]
    NotABlob,
    #[error("the blob is cut short: it is truncated after {found} bytes")]
    Truncated { found: usize },
    #[error("the blob is damaged: {0}")]
    Damaged(&'static str),
    #[error("the blob has a newer format (version {version}) than this premask reads (up to {TABLES_VERSION})")]
    Newer { version: u32 },
    #[error("the blob was compiled for another vocabulary")]
    OtherVocabulary,
    #[error("the blob was compiled for another vocabulary, in which token {id} is the special token `{spelling}`")]
    OtherSpecialToken { id: TokenId, spelling: String },
}

/// Why a matcher could not do what it was asked. A token that does not fit is not an error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each message is the variant's description.
pub enum MatchError {
    #[error("a mask for this vocabulary needs {needed} words, and the row has {found}")]
    MaskTooNarrow { needed: usize, found: usize },
    #[error("no token of the vocabulary can continue the output, and no stop token can end it")]
    EmptyMask,
    #[error("cannot roll back {wanted} steps: only {taken} were taken")]
    RollbackTooFar { wanted: usize, taken: usize },
    #[error("the output can be read in too many ways at once (the limit `max_configs`, which is {limit})")]
    TooAmbiguous { limit: usize },
    #[error("`max_tokens` is {max_tokens}, and this output needs at least {needed} tokens")]
    BudgetTooSmall { max_tokens: usize, needed: usize },
    #[error("no way to finish the output in this vocabulary's tokens was found within {limit} bytes")]
    NoEnding { limit: usize },
    #[error(transparent)]
    Limit(#[from] LimitError),
}
