//! Why a grammar has no automaton.

use gbnf_frontend::Place;
use gbnf_frontend::limits::LimitError;

/// Why a grammar has no automaton.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// The language is empty.
    #[error("no text can finish rule `{rule}`")]
    NeverFinishes {
        /// The innermost rule that is to blame.
        rule: String,
        /// Where that rule is written.
        place: Place,
    },
    /// The grammar passes one of the caller's limits.
    #[error(transparent)]
    Passed(#[from] LimitError),
    /// The grammar needs more of something than any caller can allow.
    #[error("the grammar needs more than {limit} {what}")]
    Limit {
        /// What is limited, as a plural.
        what: &'static str,
        /// The most that is allowed.
        limit: usize,
    },
}
