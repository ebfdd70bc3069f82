//! JSON documents as flat trees that keep what a schema needs and `serde_json::Value` drops: the exact text of each
//! number, and the way from a value back to the root.
//!
//! `serde_json` checks the syntax first, so the scanner here may trust its input.
//!
//! References let a schema come back to one value any number of times, so each move through a tree goes on the meter.
//! The moves cannot fail: a caller that loops must look at the meter.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::rc::Rc;

use gbnf_frontend::{Place, limits};
use serde::de::IgnoredAny;

use crate::error::{Fault, Result};
use crate::{SchemaError, SchemaErrorKind};

/// Offsets have 32 bits, and a document's text can be twice as long as its source.
const MAX_BYTES: usize = 1 << 30;
/// The steps that it costs to keep a value.
const NODE_STEPS: usize = size_of::<Node>() / 4;

/// One value of a document. Two are equal when they are the same place in the same document.
#[derive(Clone)]
pub struct Json {
    document: Rc<Document>,
    index: u32,
    /// The value that counts as the root, which hides those around it.
    root: u32,
}

/// What a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A number, as it is written.
    Number(&'a str),
    /// A string, decoded.
    String(&'a str),
    /// A string with half a surrogate pair, which is harmless in an annotation and an error anywhere else.
    BrokenString,
    /// An array; see [`Json::children`].
    Array,
    /// An object; see [`Json::children`].
    Object,
}

struct Document {
    uri: Box<str>,
    /// Tells the documents of one schema apart.
    serial: u32,
    /// The source, followed by the decoded form of each string that has escapes.
    text: String,
    /// The values in the order of the text, so that a value's descendants follow it.
    nodes: Vec<Node>,
}

struct Node {
    /// The first byte of the value's text, or 0 for a broken string.
    tag: u8,
    text: Range<u32>,
    key: Range<u32>,
    /// How many siblings come before it.
    position: u32,
    parent: u32,
    /// The index after its last descendant.
    end: u32,
}

impl Json {
    /// The root of the document in `text`.
    pub fn parse(text: &str) -> Result<Self, SchemaError> {
        Ok(Self::parse_document(text, "", 0)?)
    }

    pub(crate) fn parse_document(text: &str, uri: &str, serial: u32) -> Result<Self> {
        let source = text.strip_prefix('\u{FEFF}').unwrap_or(text);
        if source.len() > MAX_BYTES {
            return Err(Fault::too_long(MAX_BYTES, "bytes"));
        }
        limits::spend(source.len() / 2)?;
        if let Err(error) = serde_json::from_str::<IgnoredAny>(source) {
            let line_start: usize = source.split_inclusive('\n').take(error.line().max(1) - 1).map(str::len).sum();
            let message = error.to_string();
            let reason = message.split(" at line ").next().unwrap_or_default();
            let place = place_of(source, line_start + error.column().saturating_sub(1));
            return Err(SchemaError::in_text(SchemaErrorKind::Json(reason.into()), place, uri).into());
        }
        let mut document = Document { uri: uri.into(), serial, text: source.into(), nodes: Vec::new() };
        document.scan(source).map_err(|(kind, offset)| SchemaError::in_text(kind, place_of(source, offset), uri))?;
        limits::spend(NODE_STEPS * document.nodes.len())?;
        Ok(Self { document: Rc::new(document), index: 0, root: 0 })
    }

    fn node(&self) -> &Node {
        &self.document.nodes[self.index as usize]
    }

    fn at(&self, index: u32) -> Self {
        Self { document: self.document.clone(), index, root: self.root }
    }

    /// The same value as the root of a document of its own. Only its pointer still shows where it lies.
    pub(crate) fn as_root(&self) -> Self {
        Self { root: self.index, ..self.clone() }
    }

    /// The text of an array or an object, as it is written. For any other value, that of [`value`](Self::value).
    pub fn source(&self) -> &str {
        self.document.slice(&self.node().text)
    }

    /// What kind of value it is, with the content of a scalar.
    pub fn value(&self) -> Value<'_> {
        let node = self.node();
        match node.tag {
            b'{' => Value::Object,
            b'[' => Value::Array,
            b'"' => Value::String(self.document.slice(&node.text)),
            b'n' => Value::Null,
            b't' | b'f' => Value::Bool(node.tag == b't'),
            0 => Value::BrokenString,
            _ => Value::Number(self.document.slice(&node.text)),
        }
    }

    /// The content, if it is a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Value::String(text) = self.value() { Some(text) } else { None }
    }

    /// Its key in the object around it, or else the empty text.
    pub fn key(&self) -> &str {
        if self.index == self.root { "" } else { self.document.slice(&self.node().key) }
    }

    /// Whether an object holds it.
    pub fn is_member(&self) -> bool {
        self.parent().is_some_and(|parent| parent.value() == Value::Object)
    }

    /// The array or the object that holds it.
    pub fn parent(&self) -> Option<Self> {
        (self.index != self.root).then(|| self.at(self.node().parent))
    }

    /// The value itself, then each value around it, up to the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent).inspect(|_| _ = limits::spend(1))
    }

    /// The items of an array, or the members of an object.
    pub fn children(&self) -> impl Iterator<Item = Self> {
        let within = |index: u32| (index < self.node().end).then(|| self.at(index));
        std::iter::successors(within(self.index + 1), move |child| within(child.node().end))
            .inspect(Self::charge_for_a_look)
    }

    /// Charges for reading its key, and its text if it is a scalar.
    fn charge_for_a_look(&self) {
        let Node { tag, text, key, .. } = self.node();
        _ = limits::spend(1 + (key.len() + if matches!(tag, b'{' | b'[') { 0 } else { text.len() }) / 4);
    }

    /// The member with this key. Of several, the last counts.
    pub fn get(&self, key: &str) -> Option<Self> {
        self.children().filter(|child| child.key() == key).last()
    }

    /// The members at any depth whose key passes `filter`.
    pub(crate) fn find_members(&self, filter: impl Fn(&str) -> bool) -> impl Iterator<Item = Self> {
        let key_of = |index: u32| self.document.slice(&self.document.nodes[index as usize].key);
        (self.index + 1..self.node().end).filter(move |&index| filter(key_of(index))).map(|index| self.at(index))
    }

    pub(crate) fn document_uri(&self) -> &str {
        &self.document.uri
    }

    /// The value for a message: a short scalar itself, or else its kind.
    pub fn describe(&self) -> String {
        match self.value() {
            Value::Null => "null".into(),
            Value::Bool(truth) => truth.to_string(),
            Value::Number(text) => format!("{text:.80}"),
            Value::String(text) => format!("\"{text:.80}\""),
            Value::BrokenString => "a string with half a surrogate pair".into(),
            Value::Array => if self.children().next().is_none() { "[]" } else { "an array" }.into(),
            Value::Object => "an object".into(),
        }
    }

    /// Its JSON Pointer within its document.
    pub fn pointer(&self) -> String {
        let mut pointer = String::new();
        let path: Vec<_> = Self { root: 0, ..self.clone() }.ancestors().collect();
        for step in path.iter().rev().skip(1) {
            pointer.push('/');
            match step.key() {
                _ if !step.is_member() => pointer.push_str(&step.node().position.to_string()),
                key if key.contains(['~', '/']) => pointer.push_str(&key.replace('~', "~0").replace('/', "~1")),
                key => pointer.push_str(key),
            }
        }
        _ = limits::spend(pointer.len() / 2);
        pointer
    }
}

impl Document {
    fn slice(&self, range: &Range<u32>) -> &str {
        &self.text[range.start as usize..range.end as usize]
    }

    /// Fills in the nodes of `source`, which is valid JSON. An error comes with its byte offset.
    fn scan(&mut self, source: &str) -> Result<(), (SchemaErrorKind, usize)> {
        let bytes = source.as_bytes();
        // The index of each open container, and how many children it has so far.
        let mut open: Vec<(u32, u32)> = Vec::new();
        let mut key = None;
        let mut offset = 0;
        while let Some(&first) = bytes.get(offset) {
            let start = offset;
            offset += 1;
            let (tag, text) = match first {
                b'{' | b'[' => (first, start as u32..0),
                b'}' | b']' => {
                    let (index, _) = open.pop().expect("brackets are balanced");
                    self.nodes[index as usize].end = self.nodes.len() as u32;
                    self.nodes[index as usize].text.end = offset as u32;
                    continue;
                }
                b'"' => {
                    let text = self.scan_string(source, &mut offset);
                    if key.is_none() && open.last().is_some_and(|&(index, _)| self.nodes[index as usize].tag == b'{') {
                        let broken = || (SchemaErrorKind::Json("a key holds half a surrogate pair".into()), start);
                        key = Some(text.ok_or_else(broken)?);
                        continue;
                    }
                    text.map_or((0, 0..0), |text| (first, text))
                }
                b',' | b':' | ..=b' ' => continue,
                _ => {
                    offset +=
                        bytes[offset..].iter().take_while(|byte| !matches!(byte, b',' | b'}' | b']' | ..=b' ')).count();
                    (first, start as u32..offset as u32)
                }
            };
            let index = self.nodes.len() as u32;
            let (parent, position) = open.last().copied().unwrap_or_default();
            open.last_mut().into_iter().for_each(|(_, children)| *children += 1);
            self.nodes.push(Node { tag, text, key: key.take().unwrap_or_default(), position, parent, end: index + 1 });
            if matches!(tag, b'{' | b'[') {
                open.push((index, 0));
                limits::check_nesting(open.len()).map_err(|limit| (SchemaErrorKind::Limit(limit), start))?;
            }
        }
        Ok(())
    }

    /// Moves `offset` from after a string's opening quote to after its closing one, and says where its content is.
    fn scan_string(&mut self, source: &str, offset: &mut usize) -> Option<Range<u32>> {
        let (start, bytes) = (*offset, source.as_bytes());
        let mut has_escapes = false;
        loop {
            *offset += memchr::memchr2(b'"', b'\\', &bytes[*offset..]).expect("the string is closed") + 1;
            if bytes[*offset - 1] == b'"' {
                break;
            }
            has_escapes = true;
            *offset += 1;
        }
        if !has_escapes {
            return Some(start as u32..*offset as u32 - 1);
        }
        let decoded_start = self.text.len() as u32;
        self.text.push_str(&serde_json::from_str::<String>(&source[start - 1..*offset]).ok()?);
        Some(decoded_start..self.text.len() as u32)
    }
}

fn place_of(source: &str, byte_offset: usize) -> Place {
    let before = source.char_indices().take_while(|(offset, _)| *offset < byte_offset);
    let advance = |(line, column), (_, next)| if next == '\n' { (line + 1, 1) } else { (line, column + 1) };
    let (line, column) = before.fold((1, 1), advance);
    Place::Text { line, column }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index && self.document.serial == other.document.serial
    }
}

impl Eq for Json {}

impl Hash for Json {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.document.serial, self.index).hash(hasher);
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}#{}", self.document_uri(), self.pointer())
    }
}
