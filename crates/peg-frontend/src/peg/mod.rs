//! PEG combinators: one definition that parses a model's output as it streams, and that becomes its grammar.
//!
//! ```text
//! Builder, saved form -> Parser -> machine -> Parse, Stream
//!                           `----> grammar -> IR
//! ```
//!
//! ```
//! use peg_frontend::peg::{Builder, Status};
//!
//! let p = Builder::new();
//! let call = p.rule("call", "<call>" + p.tag("args", p.json()) + "</call>");
//! let parser = p.build(p.tag("content", p.until("<call>")) + p.zero_or_more(call))?;
//!
//! let parse = parser.parse_partial("Sure.<call>[1, 2")?;
//! assert_eq!(parse.status(), Status::NeedMore);
//! assert_eq!(parse.find_all("args").next().unwrap().text(), "[1, 2");
//! # Ok::<(), peg_frontend::peg::PegError>(())
//! ```

mod builder;
mod check;
mod class;
mod dump;
mod error;
mod grammar;
mod machine;
mod op;
mod operators;
mod parser;
mod saved;
mod scan;
mod stream;
mod tree;
mod values;

use gbnf_frontend::Grammar;

pub use builder::{Branch, Builder};
pub use error::{PegError, PegErrorKind};
pub use gbnf_frontend::Count;
pub(crate) use grammar::Supplied;
pub use operators::{Handle, IntoPeg, Peg};
pub use parser::Parser;
pub use stream::{Event, EventKind, Stream};
pub use tree::{Node, Parse, Status};

/// The grammar of the parser that is saved in `text`. `options` apply to its schemas.
pub fn from_saved_parser(text: &str, lazy: bool, options: &schema_frontend::Options) -> Result<Grammar, PegError> {
    Parser::read(text)?.grammar_with(lazy, options, Supplied::default())
}
