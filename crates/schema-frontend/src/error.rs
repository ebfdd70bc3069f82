//! Why a schema gives no grammar.

use std::fmt;

use gbnf_frontend::Place;
use gbnf_frontend::limits::LimitError;
use gbnf_frontend::regular::{RegexError, RegexErrorKind, TooLarge, cap};

use crate::json::Json;

/// A schema that is malformed, unsatisfiable, or cannot be enforced. `Display` gives the cause without the place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SchemaError {
    /// What is wrong.
    pub kind: SchemaErrorKind,
    place: Place,
    /// The key of the offending value, or of the array around it: a keyword, or the name of a property.
    key: Option<Box<str>>,
    /// The URI of the document that holds the fault, unless that is the schema itself.
    document: Option<Box<str>>,
}

/// The cause of a [`SchemaError`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SchemaErrorKind {
    /// The text is not JSON, for this reason.
    #[error("invalid JSON: {0}")]
    Json(String),
    /// The document is this other kind of input.
    #[error("this is not a JSON Schema but {0}")]
    NotASchema(&'static str),
    /// A value is not what the specification asks for.
    #[error("must be {expected}, but is {found}")]
    Malformed {
        /// What it should be.
        expected: &'static str,
        /// What it is.
        found: String,
    },
    /// A regex is malformed, or is not regular.
    #[error("{error}, in the pattern {pattern:.200}")]
    Pattern {
        /// The regex as written.
        pattern: Box<str>,
        /// What is wrong with it.
        error: Box<RegexError>,
    },
    /// This reference leads to nothing.
    #[error("{0:?} is not in the schema")]
    Unresolved(String),
    /// A reference leads to the document with this URI, which was not given.
    #[error("the document {0:?} was not given in `documents`, and nothing is ever fetched")]
    MissingDocument(String),
    /// References lead in a circle without entering an array or an object.
    #[error("the schema refers to itself without ever reaching a value")]
    Cycle,
    /// A keyword cannot be enforced, for this reason.
    #[error("cannot be enforced: {0}")]
    Unenforceable(&'static str),
    /// No value is valid under a schema that has these keywords.
    #[error("no value satisfies this schema{}", list_keywords(.0))]
    Unsatisfiable(Vec<String>),
    /// Every valid value has a string or a key that the [`Notation`](crate::Notation) cannot write.
    #[error("no valid value can be written: a string or a key would hold a marker of the style or an excluded string")]
    Unwritable,
    /// One of the caller's limits is passed.
    #[error(transparent)]
    Limit(LimitError),
    /// One keyword or one value takes more than its share of the work.
    #[error("too complex: it needs more than {limit} {unit} (a cap that grows with the limit `max_work`)")]
    TooComplex {
        /// The most that is allowed.
        limit: usize,
        /// What is counted.
        unit: &'static str,
    },
    /// A number or a document has more than this reader can hold.
    #[error("too long: it has more than the limit of {limit} {unit}")]
    TooLong {
        /// The most that is allowed.
        limit: usize,
        /// What is counted.
        unit: &'static str,
    },
}

fn list_keywords(keywords: &[String]) -> String {
    if keywords.is_empty() { String::new() } else { format!(" (`{}`)", keywords.join("`, `")) }
}

impl SchemaErrorKind {
    fn is_limit(&self) -> bool {
        match self {
            Self::Pattern { error, .. } => error.is_limit(),
            kind => matches!(kind, Self::Limit(_) | Self::TooComplex { .. } | Self::TooLong { .. }),
        }
    }

    /// Whether the schema is sound, and could go on without the keyword.
    pub(crate) fn is_refusal(&self) -> bool {
        match self {
            Self::Pattern { error, .. } => !matches!(error.kind, RegexErrorKind::Syntax(_)),
            Self::Limit(limit) => matches!(limit, LimitError::Nesting(_)),
            kind => matches!(kind, Self::TooComplex { .. } | Self::TooLong { .. } | Self::Unenforceable(_)),
        }
    }

    /// This fault, in the value `json`.
    pub(crate) fn at(self, json: &Json) -> Fault {
        Fault::from(self).or_at(Some(json))
    }
}

impl SchemaError {
    pub(crate) fn in_text(kind: SchemaErrorKind, place: Place, uri: &str) -> Self {
        Self { kind, place, key: None, document: (!uri.is_empty()).then(|| uri.into()) }
    }

    /// The JSON Pointer of the offending value, or the line and column if the text is not JSON.
    pub fn place(&self) -> Place {
        self.place.clone()
    }

    /// Whether the schema is sound but exceeds a limit.
    pub fn is_limit(&self) -> bool {
        self.kind.is_limit()
    }
}

impl fmt::Display for SchemaError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(key) = &self.key {
            write!(out, "`{key:.200}`: ")?;
        }
        write!(out, "{}", self.kind)?;
        self.document.as_ref().map_or(Ok(()), |uri| write!(out, " (in the document {uri:?})"))
    }
}

impl std::error::Error for SchemaError {}

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

/// A bound on one keyword or one value. Past it there is still work left, so a lenient conversion can go on.
pub(crate) struct Cap {
    /// The bound at the default `max_work`.
    pub usual: usize,
    pub unit: &'static str,
}

impl Cap {
    pub fn check(&self, count: usize) -> Result<()> {
        if count <= self.usual || count <= cap(self.usual) {
            return Ok(());
        }
        Err(SchemaErrorKind::TooComplex { limit: cap(self.usual), unit: self.unit }.into())
    }
}

/// An error on its way out. The innermost caller that knows a place supplies it.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub error: Box<SchemaError>,
    pub json: Option<Json>,
}

impl Fault {
    pub fn too_long(limit: usize, unit: &'static str) -> Self {
        SchemaErrorKind::TooLong { limit, unit }.into()
    }

    /// Blames `json`, unless the fault has a place already.
    pub fn or_at(mut self, json: Option<&Json>) -> Self {
        if self.json.is_none() && self.error.place == Place::Unknown {
            self.json = json.cloned();
        }
        self
    }
}

impl From<SchemaError> for Fault {
    fn from(error: SchemaError) -> Self {
        Self { error: Box::new(error), json: None }
    }
}

impl From<SchemaErrorKind> for Fault {
    fn from(kind: SchemaErrorKind) -> Self {
        SchemaError::in_text(kind, Place::Unknown, "").into()
    }
}

impl From<TooLarge> for Fault {
    fn from(limit: TooLarge) -> Self {
        match limit {
            TooLarge::States(limit) => SchemaErrorKind::TooComplex { limit, unit: "states" }.into(),
            TooLarge::Steps(limit) => SchemaErrorKind::TooComplex { limit, unit: "steps" }.into(),
            TooLarge::Limit(limit) => limit.into(),
        }
    }
}

impl From<LimitError> for Fault {
    fn from(limit: LimitError) -> Self {
        SchemaErrorKind::Limit(limit).into()
    }
}

impl From<Fault> for SchemaError {
    fn from(Fault { error, json }: Fault) -> Self {
        let Some(json) = json else { return *error };
        let key = json.ancestors().find(Json::is_member).map(|member| member.key().into());
        Self { key, ..Self::in_text(error.kind, Place::Pointer(json.pointer()), json.document_uri()) }
    }
}
