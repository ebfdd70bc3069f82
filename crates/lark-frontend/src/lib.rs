//! Lark to the grammar IR. Start at [`parse`].
#![forbid(unsafe_code)]

use gbnf_frontend::{Grammar, Place};

/// The grammar of `text`, which starts at the rule named `root`.
pub fn parse(_text: &str, _root: &str) -> Result<Grammar, LarkError> {
    Err(LarkError)
}

/// What is wrong with a Lark grammar.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a Lark grammar cannot be read yet")]
pub struct LarkError;

impl LarkError {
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
