//! The result of a parse. Its tree is one flat list in pre-order, so no depth of nesting can overflow the stack.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use super::Parser;
use super::op::OpId;

/// How a parse ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// The parser matched, up to [`Parse::end`].
    Success,
    /// It did not.
    Fail,
    /// A partial input ran out.
    NeedMore,
}

impl Status {
    /// `success`, `fail` or `need_more`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Fail => "fail",
            Self::NeedMore => "need_more",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub op: OpId,
    pub is_partial: bool,
    pub start: usize,
    pub end: usize,
    /// The index after its last descendant, or `usize::MAX` while it is open.
    pub after: usize,
}

impl Entry {
    pub fn open(op: OpId, start: usize) -> Self {
        Self { op, is_partial: true, start, end: start, after: usize::MAX }
    }

    pub fn close(entries: &mut [Self], index: usize, end: usize, is_partial: bool) {
        entries[index] = Self { is_partial, end, after: entries.len(), ..entries[index] };
    }
}

/// The result of a parse, with its input. `Display` writes the tree, one node to a line.
#[derive(Clone, Debug)]
pub struct Parse {
    pub(super) parser: Parser,
    pub(super) input: Vec<u8>,
    pub(super) entries: Vec<Entry>,
    pub(super) status: Status,
    pub(super) span: Range<usize>,
}

impl Parse {
    /// How it ended.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The byte offset at which it began.
    pub fn start(&self) -> usize {
        self.span.start
    }

    /// The byte offset at which it ended. For a failure, that is the furthest place at which something did not match.
    pub fn end(&self) -> usize {
        self.span.end
    }

    /// The outermost nodes.
    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.siblings(0..self.entries.len())
    }

    /// Every node, parents before their children.
    pub fn descendants(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.entries.len()).map(|id| Node { parse: self, id })
    }

    /// Every node with this tag, in the order of the text.
    pub fn find_all(&self, tag: &str) -> impl Iterator<Item = Node<'_>> {
        self.descendants().filter(move |node| node.tag() == Some(tag))
    }

    /// The node with this [`id`](Node::id).
    pub fn node(&self, id: usize) -> Option<Node<'_>> {
        (id < self.entries.len()).then_some(Node { parse: self, id })
    }

    fn siblings(&self, ids: Range<usize>) -> impl Iterator<Item = Node<'_>> {
        let within = move |id: usize| (id < ids.end).then_some(Node { parse: self, id });
        std::iter::successors(within(ids.start), move |node| within(node.entry().after))
    }

    /// The nodes in `ids` down to `max_depth`, each with its depth from 1.
    fn walk(&self, ids: Range<usize>, max_depth: usize) -> impl Iterator<Item = (usize, Node<'_>)> {
        let (mut id, mut open) = (ids.start, Vec::new());
        std::iter::from_fn(move || {
            let node = self.node(id).filter(|_| id < ids.end && max_depth > 0)?;
            while open.pop_if(|after| *after <= id).is_some() {}
            open.push(node.entry().after);
            id = if open.len() < max_depth { id + 1 } else { node.entry().after };
            Some((open.len(), node))
        })
    }
}

impl fmt::Display for Parse {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {:?}", self.status.name(), self.span)?;
        let mut nodes = self.walk(0..self.entries.len(), usize::MAX);
        nodes.try_for_each(|(depth, node)| write!(out, "\n{}{node:?}", super::dump::indent(depth)))
    }
}

/// What a rule or a tag matched.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    parse: &'a Parse,
    id: usize,
}

impl<'a> Node<'a> {
    fn entry(self) -> &'a Entry {
        &self.parse.entries[self.id]
    }

    fn descendant_ids(self) -> Range<usize> {
        self.id + 1..self.entry().after
    }

    /// Its number among the nodes of the parse, in pre-order.
    pub fn id(self) -> usize {
        self.id
    }

    /// The name of its rule, if a rule made it.
    pub fn rule(self) -> Option<&'a str> {
        self.parse.parser.0.op(self.entry().op).rule_name()
    }

    /// Its tag, if a tag made it.
    pub fn tag(self) -> Option<&'a str> {
        self.parse.parser.0.op(self.entry().op).tag()
    }

    /// The byte offset of its start.
    pub fn start(self) -> usize {
        self.entry().start
    }

    /// The byte offset of its end.
    pub fn end(self) -> usize {
        self.entry().end
    }

    /// Whether the input ran out inside it. In a partial parse, other nodes can still grow too.
    pub fn is_partial(self) -> bool {
        self.entry().is_partial
    }

    /// The input that it spans.
    pub fn bytes(self) -> &'a [u8] {
        &self.parse.input[self.start()..self.end()]
    }

    /// The input that it spans, with U+FFFD for each of its [`invalid_runs`](Self::invalid_runs).
    pub fn text(self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.bytes())
    }

    /// The byte offsets of each piece of it that is not UTF-8.
    pub fn invalid_runs(self) -> impl Iterator<Item = Range<usize>> {
        let runs = self.bytes().utf8_chunks().scan(self.start(), |end, chunk| {
            *end += chunk.valid().len() + chunk.invalid().len();
            Some(*end - chunk.invalid().len()..*end)
        });
        runs.filter(|run| !run.is_empty())
    }

    /// The nodes directly inside it.
    pub fn children(self) -> impl Iterator<Item = Self> {
        self.parse.siblings(self.descendant_ids())
    }

    /// Every node inside it, parents before their children.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        self.descendant_ids().map(move |id| Self { id, ..self })
    }

    /// Every node inside it with this tag, in the order of the text.
    pub fn find_all(self, tag: &str) -> impl Iterator<Item = Self> {
        self.descendants().filter(move |node| node.tag() == Some(tag))
    }

    /// The first node inside it with this tag. A `max_depth` of 1 looks only at its children.
    pub fn find_by_tag(self, tag: &str, max_depth: usize) -> Option<Self> {
        self.parse.walk(self.descendant_ids(), max_depth).map(|found| found.1).find(|node| node.tag() == Some(tag))
    }

    /// The first node inside it that this rule made. A `max_depth` of 1 looks only at its children.
    pub fn find_by_rule(self, rule: &str, max_depth: usize) -> Option<Self> {
        self.parse.walk(self.descendant_ids(), max_depth).map(|found| found.1).find(|node| node.rule() == Some(rule))
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (kind, name) = self.tag().map_or(("rule", self.rule().unwrap_or_default()), |tag| ("tag", tag));
        let (text, partial) = (super::dump::excerpt(self.bytes()), if self.is_partial() { " partial" } else { "" });
        write!(out, "{kind} {} {}..{} {text}{partial}", name.escape_debug(), self.start(), self.end())
    }
}
