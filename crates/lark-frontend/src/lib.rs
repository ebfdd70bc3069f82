//! Lark to the grammar IR. Start at [`parse`].
//!
//! The language of a grammar is what Lark's Earley parser accepts with `lexer="dynamic_complete"`. That parser turns
//! each terminal into one Python regex, and asks `re` for its preferred match and for those of that match's prefixes.
//! An ignored terminal gets only the preferred match. All of this is regular, so it is worked out here as automata.
#![forbid(unsafe_code)]

mod definitions;
mod error;
mod lexemes;
mod library;
mod literals;
mod matches;
mod parser;
mod rules;
mod surroundings;
mod syntax;
mod terminals;

pub use error::{LarkError, LarkErrorKind};
use gbnf_frontend::Grammar;
use schema_frontend::Options;

/// The grammar of `text`, which starts at the rule named `root`.
///
/// ```
/// let text = "start: INT (\",\" INT)*\n%import common.INT\n%ignore \" \"";
/// assert!(lark_frontend::parse(text, "start").is_ok());
/// let error = lark_frontend::parse("start: IMT\n%import common.INT", "start").unwrap_err();
/// assert_eq!(error.hint().as_deref(), Some("did you mean `INT`?"));
/// ```
pub fn parse(text: &str, root: &str) -> Result<Grammar, LarkError> {
    parse_with(text, root, &Options::default())
}

/// Like [`parse`], with the `options` for each schema after `%json`.
pub fn parse_with(text: &str, root: &str, options: &Options) -> Result<Grammar, LarkError> {
    rules::lower(&definitions::Definitions::read(text)?, root, options)
}
