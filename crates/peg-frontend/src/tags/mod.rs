//! Structural tags.

use gbnf_frontend::{Grammar, Place};

/// The grammar of the structural tag in `text`. `options` apply to its schemas, where the tag says nothing.
pub fn from_structural_tag(_text: &str, _options: &schema_frontend::Options) -> Result<Grammar, TagError> {
    Err(TagError)
}

/// What is wrong with a structural tag.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a structural tag cannot be read yet")]
pub struct TagError;

impl TagError {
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
