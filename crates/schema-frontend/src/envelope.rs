//! Recognises documents that are often passed as a schema by mistake.
//!
//! Unknown keywords are ignored, so most of these would be read as a schema that allows anything.

use crate::SchemaErrorKind;
use crate::error::Result;
use crate::json::{Json, Value};
use crate::read::is_keyword;

const STRUCTURAL_TAG: &str = "a structural tag; give it as one";
const TOOLS: &str = "a tool or a list of tools; give it as tools, or pass one tool's parameters";
const ELEMENTS: &str = "a grammar as element arrays; give it as elements";

/// Fails if `root` is some other kind of document.
pub fn check(root: &Json) -> Result<()> {
    recognize(root).map_or(Ok(()), |what| Err(SchemaErrorKind::NotASchema(what).at(root)))
}

fn recognize(root: &Json) -> Option<&'static str> {
    if root.value() == Value::Array {
        let first = root.children().next()?;
        return match first.value() {
            Value::Array => Some(ELEMENTS),
            _ => (first.get("function").is_some() || first.get("name").is_some()).then_some(TOOLS),
        };
    }
    let holds = |key, value| root.get(key).is_some_and(|member| member.value() == value);
    let has_type = |name| holds("type", Value::String(name));
    if has_type("structural_tag") {
        return Some(STRUCTURAL_TAG);
    } else if has_type("function") {
        return Some(TOOLS);
    } else if has_type("json_schema") {
        return Some("an OpenAI response format; pass the schema inside it");
    } else if root.children().any(|member| is_keyword(member.key()) && member.key() != "format") {
        return None;
    }
    let is_named = root.get("name").is_some();
    if holds("structures", Value::Array) || holds("format", Value::Object) {
        Some(STRUCTURAL_TAG)
    } else if holds("parsers", Value::Array) {
        Some("a saved PEG parser; give it as a PEG")
    } else if holds("rules", Value::Array) {
        Some(ELEMENTS)
    } else if holds("schema", Value::Object) || holds("json_schema", Value::Object) {
        Some("an OpenAI wrapper around one; pass the value of its \"schema\"")
    } else {
        let is_tool = ["parameters", "input_schema", "inputSchema"].into_iter().any(|key| holds(key, Value::Object));
        (is_named && is_tool || holds("tools", Value::Array) || holds("function", Value::Object)).then_some(TOOLS)
    }
}
