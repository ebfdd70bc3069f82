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
use gbnf_frontend::regular::Budget;

/// The steps that any grammar may take. Python's classes know all of Unicode, which makes their automata costly.
const BASE_STEPS: usize = 4 * Budget::DEFAULT_STEPS;
/// The steps that each byte of a grammar adds, so that size alone never exhausts the budget.
const STEPS_PER_BYTE: usize = 200;

/// The grammar of `text`, which starts at the rule named `root`.
///
/// ```
/// let text = "start: INT (\",\" INT)*\n%import common.INT\n%ignore \" \"";
/// assert!(lark_frontend::parse(text, "start").is_ok());
/// let error = lark_frontend::parse("start: IMT\n%import common.INT", "start").unwrap_err();
/// assert_eq!(error.hint().as_deref(), Some("did you mean `INT`?"));
/// ```
pub fn parse(text: &str, root: &str) -> Result<Grammar, LarkError> {
    let definitions = definitions::Definitions::read(text)?;
    rules::lower(&definitions, root, Budget::new(BASE_STEPS + STEPS_PER_BYTE * text.len()))
}
