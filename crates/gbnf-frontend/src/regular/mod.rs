//! Regular languages: regexes, and the automata that intersect and complement them.
//!
//! A [`Regex`] with no look-around goes to the IR as it is written, since the engine determinises on demand. An
//! [`Automaton`] is for what the IR cannot say, and reaches it as a [`Graph`](crate::Graph).

mod automaton;
mod budget;
mod delimiters;
mod dialect;
mod error;
mod minimize;
pub mod preferred;
mod regex;
mod subsets;
mod tree;

pub use automaton::{Automaton, Moves};
pub use budget::{Budget, TooLarge, built_in, cap};
pub use delimiters::{Delimiters, Found, Reach};
pub use error::{RegexError, RegexErrorKind};
pub use regex::{Regex, Spelling, Verbatim};

use crate::{Builder, Count, ExprId, Grammar, Place, limits};

/// The grammar of the texts that `pattern` matches from their start to their end.
///
/// ```
/// use gbnf_frontend::regular::{RegexErrorKind, from_regex};
///
/// assert!(from_regex(r"(?!0)\d{1,3}(,\d{3})*").is_ok());
/// assert_eq!(from_regex(r"(a+)\1").unwrap_err().kind, RegexErrorKind::Backreference);
/// ```
pub fn from_regex(pattern: &str) -> Result<Grammar, RegexError> {
    let regex = Regex::whole(pattern)?;
    let mut builder = Builder::new();
    let body = if regex.is_plain() {
        regex.lower(&mut builder, &mut Verbatim)
    } else {
        regex.automaton(&mut Budget::default())?.lower(&mut builder, &mut Verbatim, Count::ANY)
    };
    limits::spend(0)?;
    if body == ExprId::NOTHING {
        return Err(RegexErrorKind::MatchesNothing.into());
    }
    let root = builder.rule("root", Place::Text { line: 1, column: 1 }, body);
    Ok(builder.finish(root))
}

/// The grammar of exactly these texts. It is an error if there are none.
pub fn from_choices(choices: &[impl AsRef<str>]) -> Result<Grammar, RegexError> {
    if choices.is_empty() {
        return Err(RegexErrorKind::NoChoices.into());
    }
    limits::check_source(choices.iter().map(|choice| choice.as_ref().len()).sum())?;
    let (mut builder, mut literals) = (Builder::new(), Vec::new());
    for choice in choices {
        limits::spend(2)?;
        literals.push(builder.literal(choice.as_ref()));
    }
    let body = builder.choice(literals);
    Ok(builder.finish(body))
}
