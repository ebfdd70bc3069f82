//! Why a grammar has no automaton.

use gbnf_frontend::Place;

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
    /// The grammar needs more of something than is allowed.
    #[error("the grammar needs more than {limit} {what}")]
    Limit {
        /// What is limited, as a plural.
        what: &'static str,
        /// The most that is allowed.
        limit: usize,
    },
}
