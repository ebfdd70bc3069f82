//! Tool calls.

use gbnf_frontend::{Grammar, Place};
use serde::{Deserialize, Serialize};

/// How a model writes its calls.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolOptions {}

/// The grammar of calls to the tools in `text`.
pub fn from_tools(
    _text: &str,
    _options: &ToolOptions,
    _schema: &schema_frontend::Options,
) -> Result<Grammar, ToolsError> {
    Err(ToolsError)
}

/// What is wrong with a list of tools.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a list of tools cannot be read yet")]
pub struct ToolsError;

impl ToolsError {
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
