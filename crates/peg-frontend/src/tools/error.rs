//! What can be wrong with a list of tools, or with the output that calls them.

use gbnf_frontend::Place;
use gbnf_frontend::limits::LimitError;
use schema_frontend::{SchemaError, SchemaErrorKind};

use super::Format;
use crate::document::Malformed;
use crate::peg::PegError;

/// A fault in tools or in their calls. `Display` gives the cause; the place and the hint are for the caller to show.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{kind}", .tool.as_ref().map_or_else(String::new, |name| format!("tool `{name}`: ")))]
pub struct ToolsError {
    /// What is wrong.
    pub kind: ToolsErrorKind,
    /// The name of the tool that it is about.
    pub tool: Option<Box<str>>,
    place: Place,
}

/// The kinds of [`ToolsError`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each message is the variant's description.
pub enum ToolsErrorKind {
    #[error("{0}")]
    Malformed(String),
    #[error("{0}")]
    Schema(Box<SchemaError>),
    #[error("an earlier tool has the same name")]
    Duplicate,
    #[error(transparent)]
    Limit(LimitError),
    #[error("there is no tool format `{0}`")]
    UnknownFormat(String),
    #[error("the choice `{name}` is not `auto`, `required`, `none` or one of the tools")]
    UnknownChoice { name: String, nearest: Option<String> },
    #[error("a call is required, but there are no tools")]
    NoTools,
    #[error("{0}")]
    Parser(Box<PegError>),
    #[error("the output breaks the tool format at byte {offset}, before {found:?}")]
    Output { offset: usize, found: String },
    #[error("the types of the arguments cannot be worked out: {0}")]
    Untyped(String),
}

impl ToolsErrorKind {
    pub(super) fn at(self, place: Place) -> ToolsError {
        ToolsError { kind: self, tool: None, place }
    }
}

impl ToolsError {
    pub(super) fn of_tool(self, name: &str) -> Self {
        Self { tool: Some(name.into()), ..self }
    }

    /// Where in the list of tools it is.
    pub fn place(&self) -> Place {
        self.place.clone()
    }

    /// Whether a limit of size or nesting was passed.
    pub fn is_limit(&self) -> bool {
        match &self.kind {
            ToolsErrorKind::Schema(error) => error.is_limit(),
            ToolsErrorKind::Parser(error) => error.is_limit(),
            kind => matches!(kind, ToolsErrorKind::Limit(_) | ToolsErrorKind::Untyped(_)),
        }
    }

    /// What the author can try.
    pub fn hint(&self) -> Option<String> {
        use ToolsErrorKind::*;
        Some(match &self.kind {
            UnknownFormat(_) => format!("there are {}", Format::ALL.map(|format| format.1).join(", ")),
            UnknownChoice { nearest: Some(nearest), .. } => format!("did you mean `{nearest}`?"),
            Schema(error) => match error.kind {
                SchemaErrorKind::Unenforceable(_) => {
                    "the `lenient` option drops it, and then the arguments must be validated".into()
                }
                SchemaErrorKind::Unsatisfiable(_) => "a tool's parameters must allow some object".into(),
                _ => return None,
            },
            Output { .. } => "decode with special tokens kept, and parse with the options of the grammar".into(),
            _ => return None,
        })
    }
}

impl From<ToolsErrorKind> for ToolsError {
    fn from(kind: ToolsErrorKind) -> Self {
        kind.at(Place::Unknown)
    }
}

impl From<Malformed> for ToolsError {
    fn from(Malformed { reason, place }: Malformed) -> Self {
        ToolsErrorKind::Malformed(reason).at(place)
    }
}

impl From<SchemaError> for ToolsError {
    fn from(error: SchemaError) -> Self {
        Self { place: error.place(), tool: None, kind: ToolsErrorKind::Schema(Box::new(error)) }
    }
}

impl From<PegError> for ToolsError {
    fn from(error: PegError) -> Self {
        ToolsErrorKind::Parser(Box::new(error)).into()
    }
}

impl From<LimitError> for ToolsError {
    fn from(limit: LimitError) -> Self {
        ToolsErrorKind::Limit(limit).into()
    }
}
