//! The inputs that a grammar was built from, in their public form.
//!
//! Blobs store a recipe as JSON, and every later release must be able to read it: add variants and optional fields,
//! and never change or remove one.

use gbnf_frontend::Element;
use serde::{Deserialize, Serialize};

use crate::{Cause, GrammarError, Result};

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Recipe {
    Gbnf { text: String, root: String },
    Elements { rules: Vec<Vec<Element>>, root: usize },
}

impl Recipe {
    pub fn from_json(json: &[u8]) -> Result<Self> {
        serde_json::from_slice(json)
            .map_err(|error| GrammarError::locate(Cause::Json { what: "a recipe", error }, None))
    }

    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a recipe is plain data")
    }

    /// Runs the front end.
    pub fn build(&self) -> Result<gbnf_frontend::Grammar> {
        let built = match self {
            Self::Gbnf { text, root } => gbnf_frontend::parse(text, root),
            Self::Elements { rules, root } => gbnf_frontend::from_elements(rules, *root),
        };
        built.map_err(|error| GrammarError::locate(error, self.text()))
    }

    /// The text that lines and columns refer to.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Gbnf { text, .. } => Some(text),
            Self::Elements { .. } => None,
        }
    }
}
