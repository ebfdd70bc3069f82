//! JSON Schema, drafts 4 to 2020-12, to the grammar IR. Start at [`from_json_schema`].
//!
//! ```text
//! text -> json -> read -> algebra (terms) -> normal (forms) -> lower -> Grammar
//! ```
//!
//! `read` turns keywords into terms of a small Boolean algebra. `algebra` solves a term into a union of shapes, for
//! each kind of value. `normal` chooses the order and the spellings in which a shape's values are generated, and
//! `lower` writes that as JSON, or in another [`Style`]. A [`Converter`] puts many schemas into one grammar.
//!
//! Invariant: terms and shapes mean exactly what the specification says. Only `normal` and `lower` narrow, after every
//! negation has been worked out, so all that the grammar allows is valid.
#![forbid(unsafe_code)]

mod algebra;
mod converter;
mod counts;
mod decimal;
mod envelope;
mod error;
mod formats;
mod json;
mod lower;
mod members;
mod normal;
mod notation;
mod options;
mod read;
mod style;

use gbnf_frontend::{Builder, Grammar};

pub use algebra::Kinds;
pub use converter::Converter;
pub use error::{SchemaError, SchemaErrorKind};
pub use json::{Json, Value};
pub use members::Members;
pub use notation::Notation;
pub use options::{KeyOrder, Options, Whitespace};
pub use style::Style;

/// A key, or a string that the schema lists.
type Name = std::rc::Rc<str>;
type OrderedMap<K, V> = indexmap::IndexMap<K, V, hashbrown::DefaultHashBuilder>;
type OrderedSet<T> = indexmap::IndexSet<T, hashbrown::DefaultHashBuilder>;

/// The grammar of JSON texts that are valid under the schema in `text`.
///
/// `documents` gives the JSON text of another document that a `$ref` names, by its URI. Nothing is ever fetched.
///
/// ```
/// use schema_frontend::{Options, from_json_schema};
///
/// let schema = r#"{"properties": {"tags": {"type": "array", "uniqueItems": true}}}"#;
/// let error = from_json_schema(schema, &Options::default(), &mut |_| None).unwrap_err();
/// assert_eq!(error.place().to_string(), "#/properties/tags/uniqueItems");
///
/// let lenient = Options { lenient: true, ..Options::default() };
/// assert_eq!(from_json_schema(schema, &lenient, &mut |_| None)?.warnings().len(), 1);
/// # Ok::<(), schema_frontend::SchemaError>(())
/// ```
pub fn from_json_schema(
    text: &str,
    options: &Options,
    documents: &mut dyn FnMut(&str) -> Option<String>,
) -> Result<Grammar, SchemaError> {
    let mut builder = Builder::new();
    let root =
        Converter::default().convert(&mut builder, &Json::parse(text)?, options, &Notation::default(), documents)?;
    Ok(builder.finish(root))
}
