//! Lazy grammars.

use serde::{Deserialize, Serialize};

use crate::{Grammar, Place};

/// What ends the free text of a lazy grammar.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Triggers {
    /// Texts.
    pub words: Vec<String>,
    /// Regexes.
    pub patterns: Vec<String>,
    /// Whole tokens.
    pub tokens: Vec<TriggerToken>,
}

/// A token that is a trigger.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum TriggerToken {
    /// By id.
    Id(u32),
    /// By spelling.
    Spelling(String),
}

/// Free text up to the first of `triggers`, and from there `grammar`.
pub fn lazy(_grammar: &Grammar, _triggers: &Triggers) -> Result<Grammar, LazyError> {
    Err(LazyError)
}

/// What is wrong with a lazy grammar.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a lazy grammar cannot be read yet")]
pub struct LazyError;

impl LazyError {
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
