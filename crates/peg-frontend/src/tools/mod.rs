//! Tool calls: OpenAI-style definitions in, and a grammar and a streaming parser out, both from one PEG.
//!
//! ```
//! use peg_frontend::tools::{ToolOptions, read_tools};
//!
//! let tools = r#"[{"name": "ping", "parameters": {"properties": {"host": {"type": "string"}}}}]"#;
//! let (_grammar, parser) = read_tools(tools, &ToolOptions::default(), &Default::default())?;
//! let message = parser.parse("<tool_call>\n{\"name\": \"ping\", \"arguments\": {\"host\": \"loc")?;
//! assert_eq!(message.calls[0].arguments, r#"{"host": "loc"}"#);
//! assert!(message.is_partial);
//! # Ok::<(), peg_frontend::tools::ToolsError>(())
//! ```

mod definitions;
mod error;
mod formats;
mod message;
mod options;
mod repair;
mod signature;
mod stream;
mod turn;
mod xml;

use std::sync::Arc;

use gbnf_frontend::Grammar;
use hashbrown::HashMap;
use schema_frontend::{Converter, Notation, Options, Style};

pub use error::{ToolsError, ToolsErrorKind};
pub use message::{Call, Delta, Message};
pub use options::{Choice, Format, Reasoning, ToolOptions};
pub use stream::ToolStream;

use crate::peg::{Parser, Supplied};
use formats::Syntax;
use signature::Signature;

/// Reads the output of a model that was given some tools. It is immutable and cheap to clone.
#[derive(Clone, Debug)]
pub struct ToolParser(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    parser: Parser,
    syntax: &'static Syntax,
    /// The tools by name, where arguments are not written as JSON.
    signatures: HashMap<String, Signature>,
}

/// The grammar of a turn in which the tools in `text` may be called, and the parser for it.
pub fn read_tools(text: &str, options: &ToolOptions, schema: &Options) -> Result<(Grammar, ToolParser), ToolsError> {
    let tools = definitions::offered(definitions::read(text)?, &options.choice)?;
    let syntax = options.format.syntax();
    let notation = Notation { style: syntax.style, ..Notation::default() };
    let (mut supplied, mut converter, mut signatures) = (Supplied::default(), Converter::default(), HashMap::new());
    for tool in &tools {
        let converted = converter.convert_objects(&mut supplied.builder, &tool.parameters, schema, &notation);
        let (arguments, members) = converted.map_err(|error| ToolsError::from(error).of_tool(&tool.name))?;
        supplied.schemas.insert(&tool.name, arguments);
        if syntax.style != Style::Json {
            signatures.insert(tool.name.clone(), Signature::new(members, &tool.parameters, schema));
        }
    }
    let mut names: Vec<_> = tools.iter().map(|tool| tool.name.as_str()).collect();
    // A name may be another one and the marker after it, and would then never get its turn.
    names.sort_by_key(|name| std::cmp::Reverse(name.len()));
    let parser = turn::parser(syntax, &names, options)?;
    let grammar = parser.grammar_with(false, schema, supplied)?;
    Ok((grammar, ToolParser(Arc::new(Shared { parser, syntax, signatures }))))
}

/// The grammar of [`read_tools`].
pub fn from_tools(text: &str, options: &ToolOptions, schema: &Options) -> Result<Grammar, ToolsError> {
    Ok(read_tools(text, options, schema)?.0)
}

impl ToolParser {
    /// Reads a whole output, with or without its stop token. One that was cut off is read as far as it goes.
    ///
    /// It is an error if the output breaks the format, which the grammar never lets it do.
    pub fn parse(&self, output: impl AsRef<[u8]>) -> Result<Message, ToolsError> {
        let mut stream = self.stream();
        stream.feed(output)?;
        stream.finish()?;
        Ok(stream.message())
    }

    /// A reader for one output that is fed piece by piece.
    pub fn stream(&self) -> ToolStream {
        ToolStream::new(self.clone())
    }
}
