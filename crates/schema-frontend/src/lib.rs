//! JSON Schema, drafts 4 to 2020-12, to the grammar IR. Start at [`from_json_schema`].
//!
//! ```text
//! text -> json -> read -> algebra (terms) -> normal (forms) -> lower -> Grammar
//! ```
//!
//! `read` turns keywords into terms of a small Boolean algebra. `algebra` solves a term into a union of shapes, for
//! each kind of value. `normal` chooses the order and the spellings in which a shape's values are generated, and
//! `lower` writes that as JSON syntax.
//!
//! Invariant: terms and shapes mean exactly what the specification says. Only `normal` and `lower` narrow, after every
//! negation has been worked out, so all that the grammar allows is valid.
#![forbid(unsafe_code)]

mod algebra;
mod counts;
mod decimal;
mod envelope;
mod error;
mod formats;
mod json;
mod lower;
mod normal;
mod options;
mod read;

use gbnf_frontend::Grammar;
use gbnf_frontend::regular::Budget;

pub use error::{SchemaError, SchemaErrorKind};
pub use options::{KeyOrder, Options, Whitespace};

use algebra::Algebra;
use json::Json;
use read::{Drops, Resolver};

/// A key, or a string that the schema lists.
type Name = std::rc::Rc<str>;
type OrderedMap<K, V> = indexmap::IndexMap<K, V, hashbrown::DefaultHashBuilder>;
type OrderedSet<T> = indexmap::IndexSet<T, hashbrown::DefaultHashBuilder>;

/// The steps that each byte of a schema adds to the budget, so that size alone never exhausts it.
const STEPS_PER_BYTE: usize = 16;
/// How often a lenient conversion starts again without the keywords that stopped it.
const MAX_ATTEMPTS: usize = 8;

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
    let root = Json::parse(text, "", 0)?;
    envelope::check(&root)?;
    let mut resolver = Resolver::new(&root, documents);
    let steps = Budget::DEFAULT_STEPS + STEPS_PER_BYTE * text.len();
    let result = convert(&root, options, &mut resolver, steps, None);
    let is_unsatisfiable = |error: &SchemaError| matches!(error.kind, SchemaErrorKind::Unsatisfiable(_));
    if options.additional_properties || !result.as_ref().is_err_and(is_unsatisfiable) {
        return result;
    }
    // A default must not be what leaves a schema with no value.
    let open = Options { additional_properties: true, ..options.clone() };
    let warning = "#: allowed undeclared keys, since no value is valid without them";
    convert(&root, &open, &mut resolver, steps, Some(warning))
}

/// Runs the stages, again and again while a lenient conversion finds keywords to drop.
fn convert(
    root: &Json,
    options: &Options,
    resolver: &mut Resolver,
    steps: usize,
    warning: Option<&str>,
) -> Result<Grammar, SchemaError> {
    let mut drops = Drops::new(options.lenient);
    let mut attempts = 1;
    loop {
        let mut algebra = Algebra::new(Budget::new(steps));
        let (term, mut warnings) = read::read(root, options, resolver, &mut drops, &mut algebra)?;
        warnings.extend(warning.map(String::from));
        let faults = match normal::normalize(root, term, options, &mut algebra) {
            Ok(normal) => return Ok(lower::lower(&normal, options.whitespace, warnings)),
            Err(faults) => faults,
        };
        let (first, known_drops) = (faults[0].clone(), drops.len());
        faults.into_iter().try_for_each(|fault| drops.excuse(fault))?;
        if drops.len() == known_drops || attempts == MAX_ATTEMPTS {
            return Err(first.into());
        }
        attempts += 1;
    }
}
