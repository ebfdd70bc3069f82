//! The choices that a schema leaves open.

use serde::{Deserialize, Serialize};

/// How a schema becomes a grammar. Unless `lenient` is set, every text of the grammar is valid under the schema.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// The whitespace between tokens, and whether numbers are capped.
    pub whitespace: Whitespace,
    /// Whether an object that lists `properties`, and says nothing of other keys, may have other keys.
    pub additional_properties: bool,
    /// The order of an object's keys.
    pub key_order: KeyOrder,
    /// Whether a keyword that cannot be enforced is dropped with a warning, rather than being an error.
    pub lenient: bool,
    /// Whether `.` in a pattern also matches line ends.
    pub dotall: bool,
}

/// The whitespace allowed between tokens. There is none around the whole value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Whitespace {
    /// Compact, spaced and indented JSON fit, but a run of whitespace and a number's digits are capped.
    #[default]
    Bounded,
    /// JSON's own rules, with no caps.
    Any,
    /// No whitespace. A number's digits are capped.
    Compact,
}

impl Whitespace {
    pub(crate) fn caps_numbers(self) -> bool {
        self != Self::Any
    }
}

/// The order of an object's keys.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KeyOrder {
    /// Declared keys in declared order, then those that are only required, then any others.
    #[default]
    Schema,
    /// Any order, with each declared key at most once.
    Any,
    /// These keys first, in every object that names them, and the rest as in `Schema`.
    First(Vec<String>),
}
