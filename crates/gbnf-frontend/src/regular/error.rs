//! Why a regex gives no grammar.

use super::TooLarge;
use crate::Place;
use crate::limits::LimitError;

/// A regex that is malformed, not regular, too large or empty. `Display` gives the cause without the place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind}")]
pub struct RegexError {
    /// What is wrong.
    pub kind: RegexErrorKind,
    place: Place,
}

/// The cause of a [`RegexError`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RegexErrorKind {
    /// The pattern is not a regex, for this reason.
    #[error("invalid regex: {0}")]
    Syntax(String),
    /// The pattern has `\1`, `\k<name>` or `(?P=name)`.
    #[error("a backreference is not regular, so it cannot be enforced")]
    Backreference,
    /// The pattern has this construct, whose meaning depends on backtracking.
    #[error("{0} is not supported")]
    Unsupported(&'static str),
    /// One of the caller's limits is passed.
    #[error(transparent)]
    Limit(LimitError),
    /// Its classes, or the automaton that look-around needs, are too large.
    #[error("the regex is too complex: {0}")]
    TooLarge(TooLarge),
    /// No text matches.
    #[error("the regex matches no text")]
    MatchesNothing,
    /// The list of choices is empty.
    #[error("there are no choices")]
    NoChoices,
}

impl RegexErrorKind {
    /// Whether the regex is sound but exceeds a limit.
    pub fn is_limit(&self) -> bool {
        matches!(self, Self::Limit(_) | Self::TooLarge(_))
    }
}

impl RegexError {
    pub(super) fn at(kind: RegexErrorKind, pattern: &str, byte_offset: usize) -> Self {
        let before = &pattern[..byte_offset];
        let last_line = before.rsplit('\n').next().unwrap_or_default();
        let from_one = |count: usize| u32::try_from(count + 1).unwrap_or(u32::MAX);
        let (line, column) = (from_one(before.matches('\n').count()), from_one(last_line.chars().count()));
        Self { kind, place: Place::Text { line, column } }
    }

    /// Where in the pattern the fault is, if it is in one place.
    pub fn place(&self) -> Place {
        self.place.clone()
    }

    /// Whether the regex is sound but exceeds a limit.
    pub fn is_limit(&self) -> bool {
        self.kind.is_limit()
    }
}

impl From<RegexErrorKind> for RegexError {
    fn from(kind: RegexErrorKind) -> Self {
        Self { kind, place: Place::Unknown }
    }
}

impl From<TooLarge> for RegexError {
    fn from(limit: TooLarge) -> Self {
        RegexErrorKind::TooLarge(limit).into()
    }
}

impl From<LimitError> for RegexErrorKind {
    fn from(limit: LimitError) -> Self {
        Self::Limit(limit)
    }
}

impl From<LimitError> for RegexError {
    fn from(limit: LimitError) -> Self {
        RegexErrorKind::from(limit).into()
    }
}
