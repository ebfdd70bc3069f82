//! A parser, and the steps of a parse, written for people.

use std::fmt::{self, Write};

use gbnf_frontend::Count;

use super::machine::{Ending, Machine};
use super::op::{Op, OpId, Wrapper};
use super::scan::Input;
use super::{Parser, PegError, Status};

/// A shared combinator that takes more bytes than this to write gets a line of its own.
const MAX_REPEATED_BYTES: usize = 60;
/// Any other does so past this many, which keeps the work linear however deep they nest.
const MAX_INLINE_BYTES: usize = 2000;
const MAX_NAME_CHARS: usize = 200;
const MAX_TRACE_BYTES: usize = 8 << 20;

impl fmt::Display for Parser {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let program = &*self.0;
        let mut uses = vec![0; program.ops.len()];
        program.order.iter().flat_map(|&id| program.op(id).children()).for_each(|child| uses[child.index()] += 1);
        let name = |op: &Op| format!("{:.MAX_NAME_CHARS$}", op.rule_name().unwrap_or_default());
        let mut texts: Vec<_> = program.ops.iter().map(name).collect();
        let mut lines = Vec::new();
        for &id in &program.order {
            let op = program.op(id);
            let child = |child: &OpId| {
                let needs_brackets = match program.op(*child) {
                    Op::Choice(_) => !matches!(op, Op::Wrap(..)),
                    Op::Sequence(_) | Op::Chars(..) | Op::Repeat(..) => matches!(op, Op::Repeat(..)),
                    _ => false,
                };
                let is_last_use = uses[child.index()] == 1 && *child != program.root;
                let text = &mut texts[child.index()];
                let text = if is_last_use { std::mem::take(text) } else { text.clone() };
                if needs_brackets { format!("({text})") } else { text }
            };
            let children: Vec<_> = op.children().iter().map(child).collect();
            let text = match op {
                Op::Wrap(_, Wrapper::Rule { name, is_trigger, .. }) => {
                    lines.push(format!("{}{name} <- {}", if *is_trigger { "trigger " } else { "" }, children[0]));
                    continue;
                }
                Op::Sequence(_) if !children.is_empty() => children.join(" "),
                Op::Choice(_) if !children.is_empty() => children.join(" / "),
                Op::Repeat(_, count) => format!("{}{count}", children[0]),
                Op::Wrap(..) => format!("{}({})", label(op), children[0]),
                _ => label(op),
            };
            let max_bytes = if uses[id.index()] > 1 { MAX_REPEATED_BYTES } else { MAX_INLINE_BYTES };
            texts[id.index()] = if text.len() > max_bytes {
                lines.push(format!("@{} <- {text}", id.index()));
                format!("@{}", id.index())
            } else {
                text
            };
        }
        lines.sort();
        write!(out, "@root <- {}", texts[program.root.index()])?;
        lines.iter().try_for_each(|line| write!(out, "\n{line}"))
    }
}

impl Parser {
    /// Each step of a parse, one to a line: where a combinator began, and how it ended. A long trace is cut short.
    pub fn trace(&self, input: impl AsRef<[u8]>, is_partial: bool) -> Result<String, PegError> {
        let input = Input { bytes: input.as_ref().into(), tokens: Vec::new() };
        let (mut trace, mut start) = (String::new(), 0);
        let mut observer = |id: OpId, status: Option<Status>, depth: usize, position: usize| {
            let op = self.0.op(id);
            let is_leaf = op.children().is_empty();
            if status.is_none() {
                start = position;
            }
            if trace.len() >= MAX_TRACE_BYTES || (is_leaf && status.is_none()) {
                return;
            }
            let (indent, label, rest) = (indent(depth), label(op), excerpt(&input.bytes[start..]));
            let written = match status.map(Status::name) {
                None => writeln!(trace, "{indent}{label} at {start} {rest}"),
                Some(status) if is_leaf => writeln!(trace, "{indent}{label} at {start} {rest}: {status} {position}"),
                Some(status) => writeln!(trace, "{indent}{label}: {status} {position}"),
            };
            written.expect("a string takes any text");
        };
        let ending = if is_partial { Ending::Partial } else { Ending::Complete };
        Machine::new(&self.0, 0).run(&self.0, &input, ending, Some(&mut observer))?;
        Ok(if trace.len() >= MAX_TRACE_BYTES { trace + "...\n" } else { trace })
    }
}

/// `op` without its children.
fn label(op: &Op) -> String {
    match op {
        Op::Start => "start".into(),
        Op::End => "end".into(),
        Op::Space => "space".into(),
        Op::Literal(text) => format!("{text:?}"),
        Op::Token(text) => format!("token({text:?})"),
        Op::TokenIds { ids, negated } => format!("token({}{:?})", if *negated { "not " } else { "" }, ids.ranges()),
        Op::Chars(set, count) => {
            let class = if set.complement().is_empty() { ".".into() } else { set.to_string() };
            if *count == Count::between(1, 1) { class } else { format!("{class}{count}") }
        }
        Op::StringContent(quote) => format!("string_content({:?})", char::from(*quote)),
        Op::Until(stops) if stops.words.is_empty() => "rest".into(),
        Op::Until(stops) => format!("until{:?}", stops.words),
        Op::Sequence(_) => "sequence".into(),
        Op::Choice(_) => "choice".into(),
        Op::Repeat(_, count) => format!("repeat{count}"),
        Op::Ref(name) | Op::Wrap(_, Wrapper::Rule { name, .. }) => format!("rule {}", name.escape_debug()),
        Op::Wrap(_, Wrapper::Peek) => "&".into(),
        Op::Wrap(_, Wrapper::Negate) => "!".into(),
        Op::Wrap(_, Wrapper::Atomic) => "atomic".into(),
        Op::Wrap(_, Wrapper::Tag(tag)) => format!("tag[{tag:?}]"),
        Op::Wrap(_, Wrapper::Schema(schema)) => format!("schema[{:?}]", schema.name),
        Op::Wrap(_, Wrapper::Gbnf(text)) => format!("gbnf[{text:?}]"),
        Op::Wrap(_, Wrapper::Ac(delimiters)) => format!("ac{delimiters:?}"),
    }
}

/// The blanks before a line at this depth. They stop growing, so that the text stays linear in size.
pub fn indent(depth: usize) -> String {
    "  ".repeat(depth.min(60))
}

/// The beginning of `bytes`, in quotes.
pub fn excerpt(bytes: &[u8]) -> String {
    const MAX_CHARS: usize = 32;
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(4 * (MAX_CHARS + 1))]);
    let shown: String = text.chars().take(MAX_CHARS).collect();
    format!("{shown:?}{}", if shown.len() < text.len() { "..." } else { "" })
}
