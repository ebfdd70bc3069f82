//! The inputs that a grammar was built from, in their public form.
//!
//! Blobs store a recipe as JSON, and every later release must be able to read it: add variants and optional fields,
//! and never change or remove one.

use std::collections::BTreeMap;

use gbnf_frontend::{Element, limits, regular};
use peg_frontend::{peg, tags, tools};
use serde::{Deserialize, Serialize};

use crate::{Cause, GrammarError, Result, SchemaOptions, ToolOptions, Triggers};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Recipe {
    Gbnf { text: String, root: String },
    Elements { rules: Vec<Vec<Element>>, root: usize },
    Regex { pattern: String },
    Choices { choices: Vec<String> },
    Schema { text: String, options: SchemaOptions, documents: BTreeMap<String, String> },
    Lark { text: String, root: String },
    StructuralTag { text: String, options: SchemaOptions },
    Peg { text: String, lazy: bool, options: SchemaOptions },
    Tools { text: String, options: ToolOptions, schema: SchemaOptions },
    Lazy { grammar: Box<Recipe>, triggers: Triggers },
}

impl Recipe {
    pub fn from_json(json: &[u8]) -> Result<Self> {
        serde_json::from_slice(json)
            .map_err(|error| GrammarError::locate(Cause::Json { what: "a recipe", error }, None))
    }

    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a recipe is plain data")
    }

    /// Runs the front end. Documents that a schema needs and the recipe lacks come from `find`, and are kept.
    pub fn build(&mut self, find: &mut dyn FnMut(&str) -> Option<String>) -> Result<gbnf_frontend::Grammar> {
        let built =
            limits::check_source(self.text().map_or(0, str::len)).and_then(|()| limits::metered(|| self.run(find)));
        built.unwrap_or_else(|error| Err(GrammarError::locate(error, None)))
    }

    fn run(&mut self, find: &mut dyn FnMut(&str) -> Option<String>) -> Result<gbnf_frontend::Grammar> {
        let built = match self {
            Self::Gbnf { text, root } => gbnf_frontend::parse(text, root).map_err(Cause::from),
            Self::Elements { rules, root } => gbnf_frontend::from_elements(rules, *root).map_err(Cause::from),
            Self::Regex { pattern } => regular::from_regex(pattern).map_err(Cause::from),
            Self::Choices { choices } => regular::from_choices(choices).map_err(Cause::from),
            Self::Schema { text, options, documents } => {
                let mut find_and_keep = |uri: &str| {
                    let document = documents.get(uri).cloned().or_else(|| find(uri))?;
                    documents.insert(uri.into(), document.clone());
                    Some(document)
                };
                schema_frontend::from_json_schema(text, options, &mut find_and_keep).map_err(Cause::from)
            }
            Self::Lark { text, root } => lark_frontend::parse(text, root).map_err(Cause::from),
            Self::StructuralTag { text, options } => tags::from_structural_tag(text, options).map_err(Cause::from),
            Self::Peg { text, lazy, options } => peg::from_saved_parser(text, *lazy, options).map_err(Cause::from),
            Self::Tools { text, options, schema } => tools::from_tools(text, options, schema).map_err(Cause::from),
            Self::Lazy { grammar, triggers } => crate::lazy::build(&grammar.run(find)?, triggers).map_err(Cause::from),
        };
        built.map_err(|cause| GrammarError::locate(cause, self.text()))
    }

    /// The text that lines and columns refer to.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Gbnf { text, .. }
            | Self::Regex { pattern: text }
            | Self::Schema { text, .. }
            | Self::Lark { text, .. }
            | Self::StructuralTag { text, .. }
            | Self::Peg { text, .. }
            | Self::Tools { text, .. } => Some(text),
            Self::Lazy { grammar, .. } => grammar.text(),
            Self::Elements { .. } | Self::Choices { .. } => None,
        }
    }
}
