//! Structural tags: the JSON documents in which inference servers describe a whole output, in XGrammar's format.
//!
//! `formats` turns each format into an expression as it is read. `text` has those that scan free text, and
//! `tokens` those that work on whole tokens. `docs/structural-tags.md` describes them all.

mod error;
mod fields;
mod formats;
mod text;
mod tokens;

use gbnf_frontend::limits::spend;
use gbnf_frontend::{Builder, ExprId, Grammar, Place};
use hashbrown::HashMap;
use schema_frontend::{Converter, Json, Notation, Options, Value};

pub use error::{TagError, TagErrorKind};

use error::Result;
use tokens::Token;

use crate::document::Typed;

/// The grammar of the structural tag in `text`. `options` apply to its schemas, where the tag says nothing.
///
/// ```
/// use peg_frontend::tags::from_structural_tag;
///
/// let tag = r#"{"format": {"type": "tag", "begin": "<n>", "content": {"type": "regex", "pattern": "[0-9"}, "end": "</n>"}}"#;
/// let error = from_structural_tag(tag, &Default::default()).unwrap_err();
/// assert_eq!(error.place().to_string(), "#/format/content/pattern");
/// assert!(from_structural_tag(&tag.replace("[0-9", "[0-9]+"), &Default::default()).is_ok());
/// ```
pub fn from_structural_tag(text: &str, options: &Options) -> Result<Grammar, TagError> {
    let root = Json::parse(text)?;
    let mut lowerer = Lowerer {
        options,
        builder: Builder::new(),
        converter: Converter::default(),
        schemas: HashMap::new(),
        texts: HashMap::new(),
        text_rules: HashMap::new(),
    };
    let body = lowerer.document(root.object("a structural tag, which is an object")?)?;
    let root = lowerer.builder.rule("root", Place::Pointer(String::new()), body);
    Ok(lowerer.builder.finish(root))
}

struct Lowerer<'a> {
    options: &'a Options,
    builder: Builder,
    converter: Converter,
    /// The expression of each schema by its text, its notation and whether its keys come in any order. Some families
    /// list each tool several times.
    schemas: HashMap<(String, Notation, bool), ExprId>,
    texts: HashMap<text::Stretch, ExprId>,
    /// The rule for each free text together with the end of its tag.
    text_rules: HashMap<ExprId, ExprId>,
}

/// The end of the nearest tag around a format, which free text or free tokens inside it must not contain.
#[derive(Default)]
struct End {
    texts: Vec<String>,
    token: Option<Token>,
}

/// A format as an expression.
#[derive(Clone, Copy)]
struct Lowered {
    expr: ExprId,
    /// Whether it can go on without bound, and has no exclusions of its own that would stop it.
    is_endless: bool,
}

impl From<ExprId> for Lowered {
    fn from(expr: ExprId) -> Self {
        Self { expr, is_endless: false }
    }
}

impl Lowerer<'_> {
    fn document(&mut self, document: &Json) -> Result<ExprId> {
        if let Some(kind) = document.optional("type").filter(|kind| kind.value() != Value::String("structural_tag")) {
            return Err(kind.unfit(r#""structural_tag", with the format under "format""#).into());
        }
        if document.optional("format").is_none() && document.optional("structures").is_some() {
            return self.legacy(document);
        }
        Ok(self.format(&document.required("format")?, &End::default())?.expr)
    }
}

/// Charges `steps` of work on the value `json`.
fn charge(steps: usize, json: &Json) -> Result<()> {
    spend(steps).map_err(|limit| TagErrorKind::Limit(limit.into()).at(json))
}
