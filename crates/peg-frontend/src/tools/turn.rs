//! The PEG of one turn: reasoning, text and calls.
//!
//! Invariant: on an output that keeps to the format, no tag outside an `atomic` is ever taken back. So a stream can
//! report each as soon as it opens.

use gbnf_frontend::Count;
use schema_frontend::Style;

use super::formats::{Block, Content, Layout, Piece, Syntax};
use super::{Choice, Reasoning, ToolOptions};
use crate::peg::{Builder, Parser, Peg, PegError};

pub const REASONING: &str = "reasoning";
pub const CONTENT: &str = "content";
pub const NAME: &str = "tool-name";
/// A name that is written as a JSON string.
pub const QUOTED_NAME: &str = "tool-quoted-name";
pub const ARGUMENTS: &str = "tool-args";
/// One argument in XML, with its markers.
pub const MEMBER: &str = "tool-arg";
pub const KEY: &str = "tool-arg-name";
pub const VALUE: &str = "tool-arg-value";
/// What ends a call.
pub const CLOSE: &str = "tool-close";

type Built<'b> = Result<Peg<'b>, PegError>;

/// The parser of a turn that may call the tools `names`. Each one's arguments are supplied under its name.
pub fn parser(syntax: &Syntax, names: &[&str], options: &ToolOptions) -> Result<Parser, PegError> {
    let p = &Builder::new();
    let turn = Turn { p, syntax, names, is_parallel: options.parallel && !matches!(options.choice, Choice::Tool(_)) };
    let layouts = syntax.layouts.iter().enumerate().map(|(number, layout)| turn.calls(number, layout));
    let calls = p.choice(layouts.collect::<Result<Vec<_>, _>>()?);
    let must_call = matches!(options.choice, Choice::Required | Choice::Tool(_));
    let body = match &syntax.content {
        Content::Bare { triggers } => {
            let text = p.tag(CONTENT, p.until_one_of(triggers.iter().copied()));
            // Without a mask, a model may write more after its calls.
            let calls = calls + p.gbnf(p.zero_or_more(calls | text), "");
            if must_call { calls } else { text + p.optional(calls) }
        }
        Content::Messages { .. } if must_call => calls,
        Content::Messages { preamble, answer } => {
            let text = |block: &Block| block.open + p.tag(CONTENT, p.until(block.close));
            let answer = text(answer) + p.optional(answer.close);
            p.optional(text(preamble) + preamble.close + preamble.then) + (answer | calls)
        }
    };
    let open = syntax.reasoning.open;
    let reasoning = match options.reasoning {
        Reasoning::Off => p.eps(),
        Reasoning::Optional => (open + turn.reasoning(must_call)?) | p.negate(open),
        Reasoning::Open => turn.reasoning(must_call)?,
    };
    p.build(reasoning + body + p.end())
}

struct Turn<'b> {
    p: &'b Builder,
    syntax: &'b Syntax,
    names: &'b [&'b str],
    is_parallel: bool,
}

impl<'b> Turn<'b> {
    /// A reasoning block from after its opening marker.
    fn reasoning(&self, must_call: bool) -> Built<'b> {
        let (p, Syntax { reasoning, markers, pads_text, .. }) = (self.p, self.syntax);
        // Free text never matches a special token, so each marker must be a literal to be allowed here.
        let text = p.until_one_of(markers.iter().copied().chain([reasoning.close]));
        let thought = text + p.zero_or_more(p.choice(markers.iter().copied()) + text);
        let padding = p.chars(r"[\n]", Count::between(0, if *pads_text && must_call { 2 } else { 0 }))?;
        Ok(p.tag(REASONING, thought) + reasoning.close + reasoning.then + padding)
    }

    fn calls(&self, number: usize, layout: &Layout) -> Built<'b> {
        let p = self.p;
        let (arguments, opening) = match self.syntax.style {
            Style::Json => (p.json_object(), p.peek("{")),
            _ => (self.members(), p.eps()),
        };
        // As a rule, a long one is shared by all tools and is not copied for each.
        let after_name = p.rule(&format!("after-name-{number}"), self.pieces(layout.after_name)?) + opening;
        let tools = self.names.iter().map(|&name| {
            let written = match layout.quotes_name {
                true => p.tag(QUOTED_NAME, &*serde_json::Value::from(name).to_string()),
                false => p.tag(NAME, name),
            };
            p.atomic(written + after_name) + p.tag(ARGUMENTS, p.supplied(arguments, name))
        });
        let call =
            self.pieces(layout.before_name)? + p.choice(tools) + p.tag(CLOSE, self.pieces(layout.after_arguments)?);
        let others = if self.is_parallel { p.zero_or_more(self.piece(&layout.separator)? + call) } else { p.eps() };
        Ok(self.pieces(layout.open)? + call + others + self.pieces(layout.close)?)
    }

    /// The arguments in Qwen's XML.
    fn members(&self) -> Peg<'b> {
        let p = self.p;
        let key = p.atomic("<parameter=" + p.tag(KEY, p.until(">")) + ">");
        let member =
            p.peek("<parameter=") + p.tag(MEMBER, key + p.tag(VALUE, p.until("</parameter>")) + "</parameter>");
        p.space() + p.zero_or_more(member + p.space())
    }

    fn pieces(&self, pieces: &[Piece]) -> Built<'b> {
        Ok(self.p.sequence(pieces.iter().map(|piece| self.piece(piece)).collect::<Result<Vec<_>, _>>()?))
    }

    fn piece(&self, piece: &Piece) -> Built<'b> {
        let p = self.p;
        Ok(match *piece {
            Piece::Text(text) => p.literal(text),
            Piece::OneOf(texts) => p.choice(texts.iter().copied()),
            Piece::Id(before, after) => p.optional(before + p.chars("[0-9A-Za-z]", Count::between(9, 9))? + after),
            Piece::Stop(stop) => p.gbnf(stop | p.end(), &format!("{stop:?}")),
        })
    }
}
