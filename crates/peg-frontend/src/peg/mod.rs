//! PEG combinators.

use gbnf_frontend::{Grammar, Place};

/// The grammar of the parser that is saved in `text`. `options` apply to its schemas.
pub fn from_saved_parser(_text: &str, _lazy: bool, _options: &schema_frontend::Options) -> Result<Grammar, PegError> {
    Err(PegError)
}

/// What is wrong with a parser.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a parser cannot be read yet")]
pub struct PegError;

impl PegError {
    /// Where in the input it is.
    pub fn place(&self) -> Place {
        Place::Unknown
    }

    /// Whether a limit of size or nesting was passed.
    pub fn is_limit(&self) -> bool {
        false
    }

    /// What the author can try.
    pub fn hint(&self) -> Option<String> {
        None
    }
}
