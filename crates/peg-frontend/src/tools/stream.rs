//! Turns the events of a turn's parser into the deltas of a message.

use schema_frontend::Style;

use super::turn::{ARGUMENTS, CLOSE, CONTENT, KEY, MEMBER, NAME, QUOTED_NAME, REASONING, VALUE};
use super::xml::XmlArguments;
use super::{Call, Delta, Message, ToolParser, ToolsError, ToolsErrorKind, repair};
use crate::peg::{Event, EventKind, Status, Stream};

/// Reads one output as it arrives. The work for a piece does not grow with the output before it.
#[derive(Clone, Debug)]
pub struct ToolStream {
    stream: Stream,
    /// The end of the output, for as long as it may be a stop token.
    held: Vec<u8>,
    writer: Writer,
    is_finished: bool,
}

impl ToolStream {
    pub(super) fn new(tools: ToolParser) -> Self {
        let stream = tools.0.parser.stream().trusting();
        let writer = Writer {
            tools,
            id_prefix: "call".into(),
            message: Message::default(),
            deltas: Vec::new(),
            line_feeds: 0,
            follows_marker: false,
            xml: XmlArguments::default(),
            fault: None,
        };
        Self { stream, held: Vec::new(), writer, is_finished: false }
    }

    /// Makes the ids of calls begin with `prefix` in place of `call`. A prefix for each turn makes them unique.
    pub fn with_id_prefix(mut self, prefix: impl Into<String>) -> Self {
        self.writer.id_prefix = prefix.into();
        self
    }

    /// Reads `piece`, which may end inside a character, and returns what is newly certain.
    ///
    /// It is an error if the output breaks the format, which the grammar never lets it do.
    pub fn feed(&mut self, piece: impl AsRef<[u8]>) -> Result<Vec<Delta>, ToolsError> {
        self.held.extend_from_slice(piece.as_ref());
        let begun = |stop: &&str| {
            let begins = |length: &usize| self.held.ends_with(&stop.as_bytes()[..*length]);
            (1..=stop.len().min(self.held.len())).rfind(begins)
        };
        let certain = self.held.len() - self.writer.tools.0.syntax.stops.iter().filter_map(begun).max().unwrap_or(0);
        self.pass_on(certain)?;
        Ok(std::mem::take(&mut self.writer.deltas))
    }

    fn pass_on(&mut self, byte_count: usize) -> Result<(), ToolsError> {
        self.stream.feed(self.held.drain(..byte_count))?.for_each(|event| self.writer.take(event));
        self.check()
    }

    fn check(&self) -> Result<(), ToolsError> {
        const SHOWN_BYTES: usize = 40;
        if let Some(fault) = &self.writer.fault {
            return Err(fault.clone());
        } else if self.stream.status() != Some(Status::Fail) {
            return Ok(());
        }
        let offset = self.stream.furthest_failure();
        let rest = &self.stream.input()[offset..];
        let found = String::from_utf8_lossy(&rest[..rest.len().min(SHOWN_BYTES)]).into();
        Err(ToolsErrorKind::Output { offset, found }.into())
    }

    /// Says that the output is over, and returns the last deltas.
    pub fn finish(&mut self) -> Result<Vec<Delta>, ToolsError> {
        if !std::mem::replace(&mut self.is_finished, true) {
            let is_stop = self.writer.tools.0.syntax.stops.iter().any(|stop| stop.as_bytes() == self.held);
            self.pass_on(if is_stop { 0 } else { self.held.len() })?;
            // After a call, the beginning of a trigger is taken for that of the next call.
            let may_be_whole = self.writer.message.calls.is_empty() || self.stream.unreported().trim_ascii().is_empty();
            let is_partial = !(may_be_whole && self.stream.clone().finish()?.status() == Status::Success);
            self.stream.end(is_partial)?.for_each(|event| self.writer.take(event));
            self.writer.end(is_partial);
        }
        self.check()?;
        Ok(std::mem::take(&mut self.writer.deltas))
    }

    /// All that the deltas so far add up to.
    pub fn message(&self) -> Message {
        let mut message = self.writer.message.clone();
        message.is_partial |= !self.is_finished;
        for call in message.calls.iter_mut().filter(|call| call.is_partial) {
            call.arguments = repair::close(&call.arguments);
        }
        message
    }
}

#[derive(Clone, Debug)]
struct Writer {
    tools: ToolParser,
    id_prefix: String,
    message: Message,
    deltas: Vec<Delta>,
    /// The line feeds after the text so far. They belong to a marker if one comes next.
    line_feeds: usize,
    /// Whether there has been no text since the last marker.
    follows_marker: bool,
    xml: XmlArguments,
    /// Why the arguments of a call could not be read.
    fault: Option<ToolsError>,
}

impl Writer {
    fn take(&mut self, event: Event) {
        let is_xml = self.tools.0.syntax.style != Style::Json;
        match (event.kind, event.tag.unwrap_or_default()) {
            _ if self.fault.is_some() => {}
            (EventKind::Text, tag @ (CONTENT | REASONING)) => self.text(tag, &event.text()),
            (EventKind::Open | EventKind::Close, REASONING) => self.marker(),
            (EventKind::Close, NAME) => self.call(event.text().into()),
            (EventKind::Close, QUOTED_NAME) => {
                self.call(serde_json::from_slice(event.bytes).expect("the parser has the name as a JSON string"));
            }
            (EventKind::Text, ARGUMENTS) if !is_xml => self.arguments(|_, _, json| json.push_str(&event.text())),
            (_, KEY | VALUE | MEMBER | ARGUMENTS) if is_xml => self.take_xml(event),
            (EventKind::Close, CLOSE) => {
                self.message.calls.last_mut().into_iter().for_each(|call| call.is_partial = event.is_partial);
            }
            _ => {}
        }
    }

    fn take_xml(&mut self, event: Event) {
        let (tools, mut fault) = (self.tools.clone(), None);
        self.arguments(|xml, name, json| match (event.kind, event.tag.unwrap_or_default(), event.is_partial) {
            (EventKind::Close, KEY, _) => xml.key(&event.text(), &tools.0.signatures[name], json),
            (EventKind::Text, VALUE, _) => xml.text(&event.text(), json),
            (EventKind::Close, MEMBER, false) => xml.end_value(json),
            (EventKind::Close, ARGUMENTS, false) => {
                fault = xml.end(&tools.0.signatures[name], json).err().map(|kind| ToolsError::from(kind).of_tool(name));
            }
            (EventKind::Close, ARGUMENTS, true) => xml.cut(json),
            _ => {}
        });
        self.fault = fault;
    }

    fn marker(&mut self) {
        (self.line_feeds, self.follows_marker) = (0, true);
    }

    fn text(&mut self, tag: &str, text: &str) {
        if !self.tools.0.syntax.pads_text {
            return self.write(tag, text);
        }
        let text = if self.follows_marker { text.trim_start_matches('\n') } else { text };
        let body = text.trim_end_matches('\n');
        if !body.is_empty() {
            self.follows_marker = false;
            self.write_line_feeds(tag);
            self.write(tag, body);
        }
        self.line_feeds += text.len() - body.len();
    }

    fn write_line_feeds(&mut self, tag: &str) {
        let line_feeds = "\n".repeat(std::mem::take(&mut self.line_feeds));
        self.write(tag, &line_feeds);
    }

    fn write(&mut self, tag: &str, text: &str) {
        let is_content = tag == CONTENT;
        (if is_content { &mut self.message.content } else { &mut self.message.reasoning }).push_str(text);
        match self.deltas.last_mut() {
            _ if text.is_empty() => {}
            Some(Delta::Content(last)) if is_content => last.push_str(text),
            Some(Delta::Reasoning(last)) if !is_content => last.push_str(text),
            _ => self.deltas.push(if is_content { Delta::Content(text.into()) } else { Delta::Reasoning(text.into()) }),
        }
    }

    fn call(&mut self, name: String) {
        self.marker();
        self.xml = XmlArguments::default();
        let index = self.message.calls.len();
        let id = format!("{}{index:05}", self.id_prefix);
        self.deltas.push(Delta::Call { index, id: id.clone(), name: name.clone() });
        self.message.calls.push(Call { id, name, arguments: String::new(), is_partial: true });
    }

    /// Lets `add` extend the arguments of the last call, whose name it is given.
    fn arguments(&mut self, add: impl FnOnce(&mut XmlArguments, &str, &mut String)) {
        let index = self.message.calls.len() - 1;
        let Call { name, arguments, .. } = &mut self.message.calls[index];
        let known = arguments.len();
        add(&mut self.xml, name, arguments);
        match (self.deltas.last_mut(), &arguments[known..]) {
            (_, "") => {}
            (Some(Delta::Arguments { text, .. }), added) => text.push_str(added),
            (_, added) => self.deltas.push(Delta::Arguments { index, text: added.into() }),
        }
    }

    fn end(&mut self, is_partial: bool) {
        self.write_line_feeds(CONTENT);
        self.message.is_partial = is_partial;
    }
}
