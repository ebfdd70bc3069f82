//! PEG parsers: one definition that parses a model's output as it streams, and that becomes its grammar.
//!
//! ```
//! use premask::peg::Builder;
//! use premask::{Grammar, SchemaOptions};
//!
//! let p = Builder::new();
//! let arguments = p.schema(p.json(), "point", r#"{"type": "array", "items": {"type": "integer"}}"#, false)?;
//! let parser = p.build(p.tag("content", p.until("<go>")) + "<go>" + p.tag("to", arguments) + "</go>")?;
//!
//! let grammar = Grammar::from_peg(&parser, false, &SchemaOptions::default())?;
//! let parse = parser.parse("Off we go.<go>[3, 4]</go>")?;
//! assert_eq!(parse.find_all("to").next().unwrap().text(), "[3, 4]");
//! # Ok::<(), premask::Error>(())
//! ```

pub use peg_frontend::peg::{
    Branch, Builder, Count, Event, EventKind, Handle, IntoPeg, Node, Parse, Parser, Peg, PegError, PegErrorKind,
    Status, Stream,
};

use crate::recipe::{Recipe, admit};
use crate::{Error, Grammar, GrammarError, Result, SchemaOptions};

impl Grammar {
    /// The texts that `parser` reads from their start to their end. `options` apply to its schemas.
    ///
    /// It is an error if there is no exact grammar. With `lazy`, the trigger rules take the place of the root.
    pub fn from_peg(parser: &Parser, lazy: bool, options: &SchemaOptions) -> Result<Self> {
        let ir = admit(0, || Ok(parser.grammar(lazy, options)?))?;
        Ok(Self::new(ir, Recipe::Peg { text: parser.to_json(), lazy, options: options.clone() }))
    }
}

impl From<PegError> for Error {
    fn from(error: PegError) -> Self {
        GrammarError::locate(error, None)
    }
}
