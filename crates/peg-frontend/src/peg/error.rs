//! What can be wrong with a parser, its grammar or a parse.

use gbnf_frontend::limits::LimitError;
use gbnf_frontend::regular::TooLarge;
use gbnf_frontend::{GbnfError, Place};
use schema_frontend::SchemaError;

use crate::document::Malformed;

/// A fault in a parser. `Display` gives the cause; the place and the hint are for the caller to show.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind}")]
pub struct PegError {
    /// What is wrong.
    pub kind: PegErrorKind,
    place: Place,
}

/// The kinds of [`PegError`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each message is the variant's description.
pub enum PegErrorKind {
    #[error("{0}")]
    Malformed(String),
    #[error("{0}")]
    Json(Box<SchemaError>),
    #[error("the parser is saved in version {0} of the format, which is newer than this release")]
    TooNew(u64),
    #[error("rule `{name}` is not defined")]
    UndefinedRule { name: String, nearest: Option<String> },
    #[error("this parser contains itself, and not through a rule")]
    Cycle,
    #[error("left recursion: {}", .0.join(" -> "))]
    LeftRecursion(Vec<String>),
    #[error("there is no exact grammar: a choice, repeat or lookahead depends on all of the recursive rule `{0}`")]
    Inexact(String),
    #[error("there is no exact grammar: a choice, repeat or lookahead compares a token id with text")]
    TokenOrText,
    #[error("there is no exact grammar: a choice, repeat or lookahead looks into members that come in any order")]
    Unordered,
    #[error("the parser matches no text from its start to its end")]
    MatchesNothing,
    #[error("a lazy grammar needs a trigger rule, and this parser has none")]
    NoTrigger,
    #[error("trigger rule `{0}` has no start to scan for, while others have one")]
    MixedTriggers(String),
    #[error("schema `{name}`: {error}")]
    Schema { name: String, error: Box<SchemaError> },
    #[error("in the text of a `gbnf` parser, {}: {}", .0.place, .0.kind)]
    Gbnf(Box<GbnfError>),
    #[error("the parser is too complex: {0}")]
    Limit(TooLarge),
    #[error("the parser takes too many steps for an input of {0} bytes (the limit `max_work`)")]
    Backtracking(usize),
}

impl PegErrorKind {
    pub(crate) fn at(self, place: Place) -> PegError {
        PegError { kind: self, place }
    }
}

impl PegError {
    pub(crate) fn malformed(reason: impl Into<String>) -> Self {
        PegErrorKind::Malformed(reason.into()).into()
    }

    /// The same error, at `place`.
    pub(crate) fn at(self, place: Place) -> Self {
        Self { place, ..self }
    }

    /// Where in the saved form it is.
    pub fn place(&self) -> Place {
        self.place.clone()
    }

    /// Whether a limit of size or nesting was passed.
    pub fn is_limit(&self) -> bool {
        match &self.kind {
            PegErrorKind::Json(error) | PegErrorKind::Schema { error, .. } => error.is_limit(),
            PegErrorKind::Gbnf(error) => error.is_limit(),
            kind => matches!(kind, PegErrorKind::Limit(_) | PegErrorKind::Backtracking(_)),
        }
    }

    /// What the author can try.
    pub fn hint(&self) -> Option<String> {
        use PegErrorKind::*;
        Some(match &self.kind {
            UndefinedRule { nearest: Some(nearest), .. } => format!("did you mean `{nearest}`?"),
            LeftRecursion(_) => "write `a = a x | b` as `b + zero_or_more(x)`".into(),
            Inexact(_) => {
                "let a fixed text decide before the rule begins, or supply the grammar with `schema`, `gbnf` or `ac`"
                    .into()
            }
            TokenOrText => "name the token by its spelling, or supply the grammar with `gbnf`".into(),
            MatchesNothing => "a repeat never gives back what it took, and a choice is never revised".into(),
            Backtracking(_) => "move what alternatives begin with in common before their choice".into(),
            Gbnf(error) => error.hint()?,
            _ => return None,
        })
    }
}

impl From<PegErrorKind> for PegError {
    fn from(kind: PegErrorKind) -> Self {
        kind.at(Place::Unknown)
    }
}

impl From<Malformed> for PegError {
    fn from(Malformed { reason, place }: Malformed) -> Self {
        PegErrorKind::Malformed(reason).at(place)
    }
}

impl From<SchemaError> for PegError {
    fn from(error: SchemaError) -> Self {
        Self { place: error.place(), kind: PegErrorKind::Json(Box::new(error)) }
    }
}

impl From<TooLarge> for PegError {
    fn from(limit: TooLarge) -> Self {
        PegErrorKind::Limit(limit).into()
    }
}

impl From<LimitError> for PegError {
    fn from(limit: LimitError) -> Self {
        TooLarge::from(limit).into()
    }
}
