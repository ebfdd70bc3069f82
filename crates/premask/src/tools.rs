//! Tool calls: a grammar that keeps a model to its family's format, and a parser for what it then writes.

pub use peg_frontend::tools::{
    Call, Choice, Delta, Format, Message, Reasoning, ToolOptions, ToolStream, ToolsError, ToolsErrorKind,
};
use peg_frontend::tools::{ToolParser, read_tools};

use crate::recipe::{Recipe, admit};
use crate::{Error, Grammar, GrammarError, Result, SchemaOptions};

/// The tools of one request. It is immutable and cheap to clone.
///
/// ```
/// use premask::tools::{Format, ToolOptions, Tools};
///
/// let definitions = r#"[{"type": "function", "function": {"name": "now"}}]"#;
/// let options = ToolOptions { format: Format::Mistral, ..ToolOptions::default() };
/// let tools = Tools::new(definitions, &options, &Default::default())?;
/// assert_eq!(tools.parse("One moment.[TOOL_CALLS]now[ARGS]{}")?.calls[0].name, "now");
/// # Ok::<(), premask::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Tools {
    grammar: Grammar,
    parser: ToolParser,
}

impl Tools {
    /// Reads `definitions`, a JSON list of OpenAI-style tools. `schema` applies to their parameters.
    pub fn new(definitions: &str, options: &ToolOptions, schema: &SchemaOptions) -> Result<Self> {
        let (ir, parser) = admit(definitions.len(), || {
            read_tools(definitions, options, schema).map_err(|error| GrammarError::locate(error, Some(definitions)))
        })?;
        let recipe = Recipe::Tools { text: definitions.into(), options: options.clone(), schema: schema.clone() };
        Ok(Self { grammar: Grammar::new(ir, recipe), parser })
    }

    /// The tools whose grammar has this [recipe](Grammar::to_recipe), as a blob does.
    pub fn from_recipe(recipe: &[u8]) -> Result<Self> {
        Recipe::open(recipe, |recipe, limits| match recipe {
            Recipe::Tools { text, options, schema } => {
                let mut tools = Self::new(&text, &options, &schema)?;
                tools.grammar.limits = limits;
                Ok(tools)
            }
            _ => Err(ToolsError::from(ToolsErrorKind::Malformed("the recipe is not that of tools".into())).into()),
        })
    }

    /// The grammar of the model's whole turn. All that it allows parses, with arguments that are valid.
    pub fn grammar(&self) -> &Grammar {
        &self.grammar
    }

    /// Reads a whole output, with or without its stop token. One that was cut off is read as far as it goes.
    ///
    /// It is an error if the output breaks the format, which the grammar never lets it do.
    pub fn parse(&self, output: impl AsRef<[u8]>) -> Result<Message> {
        Ok(self.parser.parse(output)?)
    }

    /// A reader for one output that is fed piece by piece.
    pub fn stream(&self) -> ToolStream {
        self.parser.stream()
    }
}

impl From<ToolsError> for Error {
    fn from(error: ToolsError) -> Self {
        GrammarError::locate(error, None)
    }
}
