//! The inputs that a grammar was built from, in their public form.
//!
//! Blobs store a recipe as JSON, and every later release must be able to read it: add variants and optional fields,
//! and never change or remove one.

use std::collections::BTreeMap;

use gbnf_frontend::{Element, limits, regular};
use peg_frontend::{peg, tags, tools};
use serde::{Deserialize, Serialize};

use crate::{Cause, ErrorKind, GrammarError, Limits, Result, SchemaOptions, ToolOptions, Triggers};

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

/// A recipe as it is stored.
#[derive(Serialize, Deserialize)]
struct Stored<R> {
    #[serde(flatten)]
    recipe: R,
    /// Present if the grammar was allowed more than the defaults.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    limits: Option<Limits>,
}

/// A stored grammar was admitted once, and a later release may count its work differently.
const WORK_HEADROOM: u64 = 16;

/// Runs a front end on a source of this size, under the limits in force.
pub(crate) fn admit<T>(source_bytes: usize, front_end: impl FnOnce() -> Result<T>) -> Result<T> {
    check_size(source_bytes)?;
    let mut refusal = None;
    match (limits::metered(|| front_end().map_err(|error| refusal = Some(error))), refusal) {
        (Ok(Ok(built)), _) => Ok(built),
        // The front end's own error has a place, but after an overdraft it may blame the wrong thing.
        (metered, Some(error)) if metered.is_ok() || error.kind() == ErrorKind::Limit => Err(error),
        (metered, _) => Err(GrammarError::locate(metered.err().expect("only an overdraft is left"), None)),
    }
}

pub(crate) fn check_size(source_bytes: usize) -> Result<()> {
    limits::check_source(source_bytes).map_err(|error| GrammarError::locate(error, None))
}

/// `limits`, with those that refuse a grammar raised so that they admit whatever `other` does.
pub(crate) fn widened(limits: Limits, other: Limits) -> Limits {
    Limits {
        max_source_bytes: limits.max_source_bytes.max(other.max_source_bytes),
        max_nesting: limits.max_nesting.max(other.max_nesting),
        max_work: limits.max_work.max(other.max_work),
        max_states: limits.max_states.max(other.max_states),
        max_table_bytes: limits.max_table_bytes.max(other.max_table_bytes),
        ..limits
    }
}

impl Recipe {
    /// Reads a stored recipe, and has `build` make something of it under limits that admit it.
    pub fn open<T>(json: &[u8], build: impl FnOnce(Self, Limits) -> Result<T>) -> Result<T> {
        let Stored { recipe, limits } = serde_json::from_slice(json)
            .map_err(|error| GrammarError::locate(Cause::Json { what: "a recipe", error }, None))?;
        let limits = limits.unwrap_or_default();
        let max_work = limits.max_work.saturating_mul(WORK_HEADROOM);
        let roomy = widened(Limits::in_force(), Limits { max_source_bytes: usize::MAX, max_work, ..limits });
        roomy.apply(|| build(recipe, limits))
    }

    /// The stored form of a recipe that was built under `limits`.
    pub fn to_json(&self, limits: Limits) -> Vec<u8> {
        let limits = Some(widened(Limits::DEFAULT, limits)).filter(|limits| *limits != Limits::DEFAULT);
        serde_json::to_vec(&Stored { recipe: self, limits }).expect("a recipe is plain data")
    }

    /// Runs the front end. Documents that a schema needs and the recipe lacks come from `find`, and are kept.
    pub fn build(&mut self, find: &mut dyn FnMut(&str) -> Option<String>) -> Result<gbnf_frontend::Grammar> {
        admit(self.text().map_or(0, str::len), || self.run(find))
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
