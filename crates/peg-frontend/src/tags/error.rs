//! Why a structural tag gives no grammar.

use gbnf_frontend::regular::{RegexError, TooLarge};
use gbnf_frontend::{GbnfError, Place};
use lark_frontend::LarkError;
use schema_frontend::{Json, SchemaError, SchemaErrorKind};

use crate::document::Malformed;

pub(super) type Result<T, E = TagError> = std::result::Result<T, E>;

/// What is wrong with a structural tag. `Display` gives the cause without the place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind}")]
pub struct TagError {
    /// What is wrong.
    pub kind: Box<TagErrorKind>,
    place: Place,
}

/// The cause of a [`TagError`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TagErrorKind {
    /// The text is not JSON, or a schema in it gives no grammar.
    #[error(transparent)]
    Schema(SchemaError),
    /// A regex gives no grammar.
    #[error("{0}{at}", at = inside(.0.place(), "pattern"))]
    Regex(RegexError),
    /// A grammar is not GBNF.
    #[error("{0}{at}", at = inside(.0.place.clone(), "grammar"))]
    Gbnf(GbnfError),
    /// A grammar is not Lark.
    #[error("{0}{at}", at = inside(.0.place(), "grammar"))]
    Lark(LarkError),
    /// A field is missing, or a value is not what the format asks for.
    #[error("{0}")]
    Malformed(String),
    /// A name is none of those that its field takes.
    #[error("there is no {what} {name:?}")]
    Unknown {
        /// What it should name.
        what: &'static str,
        /// The name as written.
        name: String,
        /// The names that there are.
        known: Vec<&'static str>,
    },
    /// A tag begins with this many of the triggers.
    #[error("a tag must begin with exactly one of the triggers, but this one begins with {0}")]
    Triggers(usize),
    /// No tag begins with a trigger.
    #[error("no tag begins with this trigger")]
    UnusedTrigger,
    /// Nothing ends a tag.
    #[error("the content has no bound, so the tag needs an end that is not empty")]
    Endless,
    /// A limit is exceeded.
    #[error("too complex: {0}")]
    Limit(TooLarge),
}

fn inside(place: Place, what: &str) -> String {
    if place == Place::Unknown { String::new() } else { format!(" (at {place} of the {what})") }
}

impl TagErrorKind {
    /// This fault, in the value `json`.
    pub(super) fn at(self, json: &Json) -> TagError {
        TagError { kind: Box::new(self), place: Place::Pointer(json.pointer()) }
    }
}

impl From<Malformed> for TagError {
    fn from(Malformed { reason, place }: Malformed) -> Self {
        Self { kind: Box::new(TagErrorKind::Malformed(reason)), place }
    }
}

impl From<SchemaError> for TagError {
    fn from(error: SchemaError) -> Self {
        Self { place: error.place(), kind: Box::new(TagErrorKind::Schema(error)) }
    }
}

impl TagError {
    /// The JSON Pointer of the offending value in the tag, or the line and column if the text is not JSON.
    pub fn place(&self) -> Place {
        self.place.clone()
    }

    /// Whether a limit of size or nesting was passed.
    pub fn is_limit(&self) -> bool {
        match &*self.kind {
            TagErrorKind::Schema(error) => error.is_limit(),
            TagErrorKind::Regex(error) => error.is_limit(),
            TagErrorKind::Gbnf(error) => error.is_limit(),
            TagErrorKind::Lark(error) => error.is_limit(),
            kind => matches!(kind, TagErrorKind::Limit(_)),
        }
    }

    /// What the author can try.
    pub fn hint(&self) -> Option<String> {
        match &*self.kind {
            TagErrorKind::Gbnf(error) => error.hint(),
            TagErrorKind::Lark(error) => error.hint(),
            TagErrorKind::Schema(SchemaError { kind: SchemaErrorKind::Unenforceable(_), .. }) => {
                Some("the `lenient` option drops it, and then the output must be validated".into())
            }
            TagErrorKind::Unknown { name, known, .. } => {
                Some(match gbnf_frontend::nearest(name, known.iter().copied()) {
                    Some(nearest) => format!("did you mean `{nearest}`?"),
                    None => format!("there are {}", known.join(", ")),
                })
            }
            _ => None,
        }
    }
}
