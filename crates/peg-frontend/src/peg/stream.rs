//! A parse that is fed piece by piece, and that reports each part of the tree once it is certain.
//!
//! A part is *certain* when every continuation of the input either keeps it or fails as a whole. That holds for all
//! that came before the lowest frame which could still go back and succeed another way.

use std::borrow::Cow;

use super::machine::{Ending, Frame, Machine, Next};
use super::op::{Op, OpId, Wrapper};
use super::scan::{Input, Token};
use super::{Parse, Parser, PegError, Status};

/// How many frames are searched for what follows a repeat, before it is taken that anything may.
const MAX_FRAMES_SEARCHED: usize = 64;

/// A parse in progress. The work for a piece does not grow with the input before it.
///
/// ```
/// use peg_frontend::peg::{Builder, EventKind};
///
/// let p = Builder::new();
/// let mut stream = p.build(p.tag("answer", p.until("</a>")) + "</a>")?.stream();
/// let texts: Vec<_> = stream.feed("yes</")?.filter(|event| event.kind == EventKind::Text).collect();
/// assert_eq!((texts[0].tag, texts[0].bytes), (Some("answer"), &b"yes"[..]));
/// # Ok::<(), peg_frontend::peg::PegError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Stream {
    parser: Parser,
    input: Input,
    start: usize,
    machine: Machine,
    reported: Reported,
    /// Whether a branch counts as certain once it is entered, unless it is atomic.
    is_trusting: bool,
    is_ended: bool,
}

/// How far the events have got.
#[derive(Clone, Debug)]
struct Reported {
    position: usize,
    entries: usize,
    /// The entries that were opened and not closed.
    open: Vec<usize>,
}

/// A part of the result that has become certain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event<'a> {
    /// What happened.
    pub kind: EventKind,
    /// The rule of the node that it is about. For text, that is the innermost open node.
    pub rule: Option<&'a str>,
    /// The tag of that node.
    pub tag: Option<&'a str>,
    /// The byte offset of `bytes`.
    pub start: usize,
    /// Nothing for a node that opens, the new text, or all the text of a node that closes.
    pub bytes: &'a [u8],
    /// Whether a node closes only because the input was cut off inside it.
    pub is_partial: bool,
}

impl<'a> Event<'a> {
    /// Its bytes, with U+FFFD for what is not UTF-8.
    pub fn text(&self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.bytes)
    }
}

/// The kinds of [`Event`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    /// A node begins.
    Open,
    /// Text was read. Each byte is reported once.
    Text,
    /// A node ends.
    Close,
}

impl Stream {
    pub(super) fn new(parser: &Parser, bytes: Vec<u8>, start: usize) -> Self {
        Self {
            parser: parser.clone(),
            input: Input { bytes, tokens: Vec::new() },
            start,
            machine: Machine::new(&parser.0, start),
            reported: Reported { position: start, entries: 0, open: Vec::new() },
            is_trusting: false,
            is_ended: false,
        }
    }

    /// Makes it report only tags, and those as soon as they are outside every `atomic` and lookahead. It then counts
    /// as failed if it has to take one back.
    pub(crate) fn trusting(mut self) -> Self {
        (self.is_trusting, self.machine.records_rules) = (true, false);
        self
    }

    /// Reads `piece`, which may end inside a character, and returns what is newly certain. Events that the caller does
    /// not take come with the next piece.
    pub fn feed(&mut self, piece: impl AsRef<[u8]>) -> Result<impl Iterator<Item = Event<'_>>, PegError> {
        self.append(piece.as_ref(), None)
    }

    /// Like [`feed`](Self::feed) for the bytes of one token, which `token_ids` can then match.
    pub fn feed_token(&mut self, id: u32, bytes: &[u8]) -> Result<impl Iterator<Item = Event<'_>>, PegError> {
        self.append(bytes, Some(id))
    }

    fn append(&mut self, bytes: &[u8], id: Option<u32>) -> Result<impl Iterator<Item = Event<'_>> + use<'_>, PegError> {
        if self.is_ended {
            return Err(PegError::malformed("the stream has ended, and takes no more input"));
        }
        let (start, end) = (self.input.bytes.len(), self.input.bytes.len() + bytes.len());
        self.input.tokens.extend(id.filter(|_| start < end).map(|id| Token { start, end, id }));
        self.input.bytes.extend_from_slice(bytes);
        self.run(Ending::Wait)?;
        Ok(self.events())
    }

    /// Says that the input is over, and returns the last events. It `is_partial` if it was cut off.
    pub fn end(&mut self, is_partial: bool) -> Result<impl Iterator<Item = Event<'_>>, PegError> {
        self.is_ended = true;
        self.run(if is_partial { Ending::Partial } else { Ending::Complete })?;
        Ok(self.events())
    }

    /// How the parse ended, once no further input can change that.
    pub fn status(&self) -> Option<Status> {
        let took_back = self.machine.steady_entries < self.reported.entries;
        if took_back { Some(Status::Fail) } else { self.machine.status() }
    }

    /// All the input so far.
    pub fn input(&self) -> &[u8] {
        &self.input.bytes
    }

    /// The input that no event has covered.
    pub(crate) fn unreported(&self) -> &[u8] {
        &self.input.bytes[self.reported.position..]
    }

    /// The furthest byte offset at which something did not match.
    pub(crate) fn furthest_failure(&self) -> usize {
        self.machine.furthest
    }

    /// The result for the input so far: that of a partial parse, unless the stream has ended. This copies the input.
    pub fn result(&self) -> Result<Parse, PegError> {
        self.clone().finish_partial()
    }

    /// The result for a complete input.
    pub fn finish(self) -> Result<Parse, PegError> {
        self.into_parse(Ending::Complete)
    }

    /// The result for an input that was cut off.
    pub fn finish_partial(self) -> Result<Parse, PegError> {
        self.into_parse(Ending::Partial)
    }

    fn into_parse(mut self, ending: Ending) -> Result<Parse, PegError> {
        self.run(ending)?;
        let status = self.machine.status().expect("only a machine that may wait stops early");
        let Self { parser, input, start, machine, .. } = self;
        Ok(Parse { parser, input: input.bytes, entries: machine.entries, status, span: start..machine.position })
    }

    fn run(&mut self, ending: Ending) -> Result<(), PegError> {
        self.machine.run(&self.parser.0, &self.input, ending, None)
    }

    fn events(&mut self) -> impl Iterator<Item = Event<'_>> {
        let certain = (self.status() != Some(Status::Fail)).then(|| self.certain());
        let Self { parser, input, reported, machine: Machine { entries, steady_entries, .. }, .. } = self;
        let (program, input, entries) = (&*parser.0, &input.bytes[..], &entries[..]);
        std::iter::from_fn(move || {
            let (entry_count, position) = certain?;
            let innermost = reported.open.last().map(|&index| entries[index]);
            let (next, until) = match innermost {
                Some(entry) if entry.after <= reported.entries => (Some((EventKind::Close, entry)), entry.end),
                _ if reported.entries < entry_count => {
                    (Some((EventKind::Open, entries[reported.entries])), entries[reported.entries].start)
                }
                _ => (None, position),
            };
            let (kind, entry, span) = match next {
                _ if reported.position < until => {
                    (EventKind::Text, innermost, std::mem::replace(&mut reported.position, until)..until)
                }
                Some((EventKind::Open, entry)) => {
                    reported.open.push(reported.entries);
                    reported.entries += 1;
                    *steady_entries = reported.entries;
                    (EventKind::Open, Some(entry), until..until)
                }
                Some((kind, entry)) => {
                    reported.open.pop();
                    (kind, Some(entry), entry.start..until)
                }
                None => return None,
            };
            let op = entry.map(|entry| program.op(entry.op));
            let (rule, tag) = (op.and_then(Op::rule_name), op.and_then(Op::tag));
            let is_partial = kind == EventKind::Close && entry.is_some_and(|entry| entry.is_partial);
            Some(Event { kind, rule, tag, start: span.start, bytes: &input[span], is_partial })
        })
    }

    /// How many entries are certain, and up to where the text is.
    fn certain(&mut self) -> (usize, usize) {
        while let Some(frame) = self.machine.stack.get(self.machine.steady_frames) {
            if self.may_go_back(frame, &self.machine.stack[..self.machine.steady_frames]) {
                return (frame.mark, frame.start);
            }
            self.machine.steady_frames += 1;
        }
        let Machine { entries, position, next, progress, .. } = &self.machine;
        let is_in_literal = matches!(*next, Next::Enter(id) if self.parser.0.op(id).text().is_some());
        (entries.len(), position + if is_in_literal { 0 } else { progress.bytes })
    }

    /// Whether the parse could return to the start of `frame`, which lies on `below`, and succeed another way.
    fn may_go_back(&self, frame: &Frame, below: &[Frame]) -> bool {
        let rest = &self.input.bytes[frame.start..];
        match self.parser.0.op(frame.op) {
            Op::Wrap(_, wrapper) => matches!(wrapper, Wrapper::Atomic | Wrapper::Peek | Wrapper::Negate),
            // A round that has read nothing may still turn out empty, and then leaves no nodes.
            Op::Repeat(..) if self.is_trusting => self.machine.position + self.machine.progress.bytes == frame.start,
            _ if self.is_trusting => false,
            Op::Repeat(_, count) => frame.turn as u64 >= count.min && self.may_follow(below, rest),
            Op::Choice(alternatives) => {
                let later = || alternatives[frame.turn + 1..].iter();
                later().any(|&other| self.may_read(other, rest))
                    || (later().any(|other| self.parser.0.traits[other.index()].passes) && self.may_follow(below, rest))
            }
            _ => false,
        }
    }

    /// Whether `op` may match a beginning of `rest`, or of what it grows to, that is not empty.
    fn may_read(&self, op: OpId, rest: &[u8]) -> bool {
        match self.parser.0.lead(op) {
            Some(lead) => lead.bytes().zip(rest).all(|(a, b)| a == *b),
            None => rest.first().is_none_or(|&byte| self.parser.0.traits[op.index()].first.contains(byte)),
        }
    }

    /// Whether `rest` may follow the child that `frames` are waiting for.
    fn may_follow(&self, frames: &[Frame], rest: &[u8]) -> bool {
        for frame in frames.iter().rev().take(MAX_FRAMES_SEARCHED) {
            let (later, are_needed) = match self.parser.0.op(frame.op) {
                Op::Sequence(parts) => (&parts[frame.turn + 1..], true),
                repeat @ Op::Repeat(..) => (repeat.children(), false),
                _ => continue,
            };
            for &op in later {
                if self.may_read(op, rest) {
                    return true;
                } else if are_needed && !self.parser.0.traits[op.index()].passes {
                    return false;
                }
            }
        }
        true
    }
}
