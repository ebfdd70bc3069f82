//! The constraints that clients send, and the front end that reads each.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::Mutex;

use gbnf_frontend::limits::check_source;
use lru::LruCache;

use super::key::Key;
use super::lock;
use crate::{Cause, Grammar, GrammarError, Result, SchemaOptions};

/// How many distinct texts are recognised without parsing them again.
const KNOWN_TEXTS: NonZeroUsize = NonZeroUsize::new(1 << 16).expect("it is not zero");

/// A constraint, as a client sends it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Request<'a> {
    /// A JSON Schema.
    Json(&'a str),
    /// Any JSON object.
    JsonObject,
    /// A regex for the whole output.
    Regex(&'a str),
    /// A JSON list of the allowed texts.
    Choice(&'a str),
    /// GBNF if a line begins `name ::=`, and otherwise Lark.
    Grammar(&'a str),
    /// A structural tag.
    StructuralTag(&'a str),
}

impl<'a> Request<'a> {
    /// The request whose variant has this name in snake case, which is how hosts name them.
    pub fn named(kind: &str, text: &'a str) -> Option<Self> {
        Some(match kind {
            "json" => Self::Json(text),
            "json_object" => Self::JsonObject,
            "regex" => Self::Regex(text),
            "choice" => Self::Choice(text),
            "grammar" => Self::Grammar(text),
            "structural_tag" => Self::StructuralTag(text),
            _ => return None,
        })
    }

    /// A name for its exact text. One that is too long is refused before it is hashed.
    pub(super) fn key(self) -> Result<Key> {
        self.check_length().map(|()| Key::of_text(self))
    }

    fn check_length(self) -> Result<()> {
        let text = match self {
            Self::JsonObject => "",
            Self::Json(text) | Self::Regex(text) | Self::Choice(text) => text,
            Self::Grammar(text) | Self::StructuralTag(text) => text,
        };
        check_source(text.len()).map_err(|error| GrammarError::locate(error, None))
    }
}

/// Turns requests into grammars, with one server's options. Like all reading, it obeys the
/// [limits in force](crate::Limits::apply).
#[derive(Debug)]
pub struct Reader {
    options: SchemaOptions,
    documents: BTreeMap<String, String>,
    valid: Memo<()>,
}

impl Default for Reader {
    fn default() -> Self {
        Self::new(SchemaOptions::default(), BTreeMap::new())
    }
}

impl Reader {
    /// `documents` holds the JSON text of each document that a `$ref` may name, by its URI.
    pub fn new(options: SchemaOptions, documents: BTreeMap<String, String>) -> Self {
        Self { options, documents, valid: Memo::default() }
    }

    /// The grammar that `request` asks for.
    pub fn read(&self, request: Request) -> Result<Grammar> {
        request.check_length()?;
        let document = |uri: &str| self.documents.get(uri).cloned();
        match request {
            Request::Json(text) => Grammar::from_json_schema_with_documents(text, &self.options, document),
            Request::JsonObject => Grammar::from_json_schema(r#"{"type": "object"}"#, &self.options),
            Request::Regex(pattern) => Grammar::from_regex(pattern),
            Request::Choice(list) => match serde_json::from_str::<Vec<String>>(list) {
                Ok(choices) => Grammar::from_choices(choices),
                Err(error) => Err(GrammarError::locate(Cause::Json { what: "a list of strings", error }, None)),
            },
            Request::Grammar(text) if is_gbnf(text) => Grammar::from_gbnf(text, "root"),
            Request::Grammar(text) => Grammar::from_lark(text, "start"),
            Request::StructuralTag(text) => Grammar::from_structural_tag(text, &self.options),
        }
    }

    /// Fails if [`read`](Self::read) would. This is for a process that only admits requests, and a text that has
    /// passed once is not parsed again.
    pub fn check(&self, request: Request) -> Result<()> {
        let text = request.key()?;
        if self.valid.get(text).is_none() {
            self.read(request)?;
            self.valid.put(text, ());
        }
        Ok(())
    }
}

/// In Lark, `::=` can only be inside a literal, a regex or a comment.
fn is_gbnf(text: &str) -> bool {
    let is_name = |head: &str| !head.contains([':', '"', '/', '#']);
    text.split(['\n', '\r']).any(|line| line.split_once("::=").is_some_and(|(head, _)| is_name(head)))
}

/// What is known of the most recent texts.
#[derive(Debug)]
pub(super) struct Memo<T>(Mutex<LruCache<Key, T>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::new(LruCache::sparse(KNOWN_TEXTS)))
    }
}

impl<T: Copy> Memo<T> {
    pub fn get(&self, text: Key) -> Option<T> {
        lock(&self.0).get(&text).copied()
    }

    pub fn put(&self, text: Key, value: T) {
        lock(&self.0).put(text, value);
    }
}
