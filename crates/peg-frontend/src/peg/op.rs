//! What a parser is made of: operations in a flat arena. *Node* is kept for the tree that a parse gives.

use gbnf_frontend::{CharSet, Count, Place, RangeSet};
use schema_frontend::{Json, Value};

use crate::document::{Read, Typed};

gbnf_frontend::id_type! {
    /// An operation of one parser.
    pub OpId
}

impl OpId {
    /// Where the saved form has it.
    pub fn place(self) -> Place {
        Place::Pointer(format!("/parsers/{}", self.index()))
    }
}

#[derive(Clone, Debug)]
pub enum Op {
    Start,
    End,
    Space,
    Literal(Box<str>),
    /// A token, which the parser knows by its spelling.
    Token(Box<str>),
    /// One whole token of the input, by its id.
    TokenIds {
        ids: RangeSet<u32>,
        negated: bool,
    },
    Chars(CharSet, Count),
    /// The body of a string, up to this ASCII quote.
    StringContent(u8),
    Until(Stops),
    Sequence(Vec<OpId>),
    Choice(Vec<OpId>),
    Repeat(OpId, Count),
    Wrap(OpId, Wrapper),
    /// The rule of this name. No operation of a finished parser leads to one.
    Ref(Box<str>),
}

/// What an operation with one child does around it.
#[derive(Clone, Debug)]
pub enum Wrapper {
    Peek,
    Negate,
    Atomic,
    Tag(Box<str>),
    /// A trigger rule with `starts` is found by scanning for them.
    Rule {
        name: Box<str>,
        is_trigger: bool,
        starts: Vec<String>,
    },
    Schema(Box<Schema>),
    Gbnf(Box<str>),
    Ac(Vec<String>),
}

/// A JSON Schema that gives the grammar in place of the child.
#[derive(Clone, Debug)]
pub struct Schema {
    pub name: String,
    /// Its JSON text. llama.cpp does not save it.
    pub text: Option<String>,
    /// Whether a string value is the child's unquoted text.
    pub is_raw: bool,
}

impl Schema {
    pub fn text_of(schema: &Json) -> Read<String> {
        match schema.value() {
            Value::Object | Value::Bool(_) => Ok(schema.source().into()),
            _ => Err(schema.unfit("a JSON Schema")),
        }
    }
}

/// The characters that `space` skips.
pub const BLANKS: &str = " \t\n\u{B}\u{C}\r";
/// What may follow a backslash in a string, beside its quote and `u`.
pub const ESCAPES: &str = "\\/bfnrt";

impl Op {
    pub fn children(&self) -> &[OpId] {
        match self {
            Self::Sequence(children) | Self::Choice(children) => children,
            Self::Repeat(child, _) | Self::Wrap(child, _) => std::slice::from_ref(child),
            _ => &[],
        }
    }

    pub fn children_mut(&mut self) -> &mut [OpId] {
        match self {
            Self::Sequence(children) | Self::Choice(children) => children,
            Self::Repeat(child, _) | Self::Wrap(child, _) => std::slice::from_mut(child),
            _ => &mut [],
        }
    }

    /// The text of a literal, or the spelling of a token.
    pub fn text(&self) -> Option<&str> {
        if let Self::Literal(text) | Self::Token(text) = self { Some(text) } else { None }
    }

    pub fn rule_name(&self) -> Option<&str> {
        if let Self::Wrap(_, Wrapper::Rule { name, .. }) = self { Some(name) } else { None }
    }

    pub fn tag(&self) -> Option<&str> {
        if let Self::Wrap(_, Wrapper::Tag(tag)) = self { Some(tag) } else { None }
    }
}

impl Wrapper {
    pub fn is_lookahead(&self) -> bool {
        matches!(self, Self::Peek | Self::Negate)
    }
}

/// The delimiters of an `until`.
///
/// Invariant: they are sorted, none is empty, and none begins with another, which would stop the text first.
#[derive(Clone, Debug)]
pub struct Stops {
    pub words: Vec<String>,
    pub first: FirstBytes,
}

impl Stops {
    pub fn new(words: impl IntoIterator<Item = String>) -> Self {
        let mut words: Vec<_> = words.into_iter().filter(|word| !word.is_empty()).collect();
        words.sort_unstable();
        words.dedup_by(|longer, shorter| longer.starts_with(shorter.as_str()));
        let first = words.iter().fold(FirstBytes::NONE, |first, word| first.union(FirstBytes::of(word)));
        Self { words, first }
    }
}

/// The bytes that a match may begin with, for ruling it out quickly. All bytes from 127 on count as one.
#[derive(Clone, Copy, Debug, Default)]
pub struct FirstBytes(u128);

impl FirstBytes {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u128::MAX);

    /// The first byte of `text`.
    pub fn of(text: &str) -> Self {
        text.bytes().next().map_or(Self::NONE, |byte| Self(1 << byte.min(127)))
    }

    pub fn of_class(set: &CharSet) -> Self {
        let bits = |first: char, last: char| {
            u128::MAX << u32::from(first).min(127) & u128::MAX >> (127 - u32::from(last).min(127))
        };
        Self(set.ranges().fold(0, |all, range| all | bits(*range.start(), *range.end())))
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub fn contains(self, byte: u8) -> bool {
        self.0 >> byte.min(127) & 1 == 1
    }
}

/// The set of the characters of `members`.
pub fn char_set(members: &str) -> CharSet {
    members.chars().map(|member| member..=member).collect()
}
