//! The options of grammars. In each struct, zero is every field's default.
//!
//! These structs come only from C, so their pointers are under the header's contract.

use std::ffi::{CString, c_char, c_void};

use premask::{KeyOrder, Kind, ReadOptions, SchemaOptions, TriggerToken, Triggers};
use serde::de::DeserializeOwned;

use crate::borrowed::{PremaskText, array, optional_string, texts};
use crate::error::{PremaskError, Result};
use crate::tools::PremaskToolOptions;

/// The options of a JSON Schema. Zero, or NULL for the whole struct, is the default.
#[repr(C)]
pub struct PremaskSchemaOptions {
    /// "bounded" (the default), "any" or "compact".
    whitespace: *const c_char,
    /// Whether an object that lists `properties`, and says nothing of other keys, may have other keys.
    additional_properties: bool,
    /// "schema" (the default) or "any".
    key_order: *const c_char,
    /// Keys to put first, in place of `key_order`.
    first_keys: *const PremaskText,
    first_key_count: usize,
    /// Whether a keyword that cannot be enforced is dropped with a warning, rather than being an error.
    lenient: bool,
    /// Whether `.` in a pattern also matches line ends.
    dotall: bool,
    /// Gives the JSON of the document that a `$ref` names, or NULL. The string is copied at once. Only a schema of its
    /// own takes documents, and not one inside a tag, a tool or a parser.
    documents: Option<unsafe extern "C" fn(context: *mut c_void, uri: *const c_char) -> *const c_char>,
    documents_context: *mut c_void,
}

/// How to read a grammar of any kind. Zero, or NULL for the whole struct, is the default.
#[repr(C)]
pub struct PremaskReadOptions<'a> {
    /// "gbnf", "schema", "regex", "lark", "tag", "tools", "peg" or "elements". By default a file's extension decides,
    /// and anything else is GBNF.
    kind: *const c_char,
    /// The start rule. The default is `root` in GBNF and `start` in Lark.
    root: *const c_char,
    schema: Option<&'a PremaskSchemaOptions>,
    tools: Option<&'a PremaskToolOptions>,
}

/// What ends the free text of a lazy grammar.
#[repr(C)]
pub struct PremaskTriggers {
    words: *const PremaskText,
    word_count: usize,
    /// Regexes.
    patterns: *const PremaskText,
    pattern_count: usize,
    /// Whole tokens, by id.
    token_ids: *const u32,
    token_id_count: usize,
    /// Whole tokens, by spelling.
    token_spellings: *const PremaskText,
    token_spelling_count: usize,
}

impl PremaskSchemaOptions {
    pub(crate) fn read(options: Option<&Self>) -> Result<SchemaOptions> {
        let Some(options) = options else { return Ok(SchemaOptions::default()) };
        let &Self { additional_properties, lenient, dotall, .. } = options;
        let first_keys = unsafe { texts(options.first_keys, options.first_key_count, "first_keys") }?;
        let key_order = match unsafe { named(options.key_order, "key_order") }?.unwrap_or_default() {
            key_order if first_keys.is_empty() => key_order,
            KeyOrder::Schema => KeyOrder::First(first_keys),
            _ => return Err(PremaskError::argument("first_keys", "cannot go with another `key_order`")),
        };
        let whitespace = unsafe { named(options.whitespace, "whitespace") }?.unwrap_or_default();
        Ok(SchemaOptions { whitespace, additional_properties, key_order, lenient, dotall })
    }

    /// What the callback has for `uri`. A document that is not UTF-8 counts as missing.
    pub(crate) fn document(options: Option<&Self>, uri: &str) -> Option<String> {
        let (options, uri) = (options?, CString::new(uri).ok()?);
        let document = unsafe { options.documents?(options.documents_context, uri.as_ptr()) };
        unsafe { optional_string(document, "documents") }.ok()?.map(String::from)
    }
}

impl PremaskReadOptions<'_> {
    /// Calls `read` with the options.
    pub(crate) fn with<T>(options: Option<&Self>, read: impl FnOnce(&ReadOptions) -> premask::Result<T>) -> Result<T> {
        let Some(options) = options else { return Ok(read(&ReadOptions::default())?) };
        Ok(read(&ReadOptions {
            kind: unsafe { optional_string(options.kind, "kind") }?.map(kind_named).transpose()?,
            root: unsafe { optional_string(options.root, "root") }?.map(String::from),
            schema: PremaskSchemaOptions::read(options.schema)?,
            tools: PremaskToolOptions::read(options.tools)?,
            documents: Some(&|uri| PremaskSchemaOptions::document(options.schema, uri)),
        })?)
    }
}

impl PremaskTriggers {
    pub(crate) fn read(&self) -> Result<Triggers> {
        let ids = unsafe { array(self.token_ids, self.token_id_count, "token_ids") }?.iter().copied();
        let spellings = unsafe { texts(self.token_spellings, self.token_spelling_count, "token_spellings") }?;
        Ok(Triggers {
            words: unsafe { texts(self.words, self.word_count, "words") }?,
            patterns: unsafe { texts(self.patterns, self.pattern_count, "patterns") }?,
            tokens: ids.map(TriggerToken::Id).chain(spellings.into_iter().map(TriggerToken::Spelling)).collect(),
        })
    }
}

fn kind_named(name: &str) -> Result<Kind> {
    let found = Kind::ALL.iter().find(|kind| kind.1 == name).map(|kind| kind.0);
    found.ok_or_else(|| {
        let names = Vec::from_iter(Kind::ALL.iter().map(|kind| kind.1)).join(", ");
        PremaskError::argument("kind", format!("must be one of {names}, not {name:?}"))
    })
}

/// The value of an option by its name, unless that is NULL.
///
/// # Safety
///
/// As for [`optional_string`].
pub(crate) unsafe fn named<T: DeserializeOwned>(value: *const c_char, option: &str) -> Result<Option<T>> {
    let name = unsafe { optional_string(value, option) }?;
    serde_json::from_value(name.into()).map_err(|error| PremaskError::argument(option, format!("is wrong: {error}")))
}
