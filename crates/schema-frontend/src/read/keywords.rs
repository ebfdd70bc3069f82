//! Which members of a schema are keywords in which draft, and the plain kinds of value that keywords take.

use gbnf_frontend::{Count, limits};
use smallvec::SmallVec;

use super::Scope;
use crate::SchemaErrorKind;
use crate::decimal::Decimal;
use crate::error::{Fault, Result};
use crate::json::{Json, Value};

/// A version of the specification.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Draft {
    V3,
    V4,
    V6,
    V7,
    V2019,
    V2020,
    /// No known `$schema`: read as 2020-12, and the spellings of earlier drafts are understood too.
    Unstated,
}

impl Draft {
    /// The draft that a value of `$schema` names.
    pub fn named(uri: &str) -> Option<Self> {
        let names = ["draft-03", "draft-04", "draft-06", "draft-07", "2019-09", "2020-12"];
        let drafts = [Self::V3, Self::V4, Self::V6, Self::V7, Self::V2019, Self::V2020];
        let path = uri.split_once("json-schema.org/")?.1;
        names.into_iter().zip(drafts).find_map(|(name, draft)| path.contains(name).then_some(draft))
    }

    /// Whether `$ref` stands for its whole schema, so that the keywords beside it do not count.
    pub fn ignores_siblings_of_ref(self) -> bool {
        self <= Self::V7
    }

    /// Whether the items that match `contains` are safe from `unevaluatedItems`.
    pub fn contains_evaluates_items(self) -> bool {
        self >= Self::V2020
    }
}

/// The draft that introduced a keyword that constrains values.
fn first_draft(name: &str) -> Option<Draft> {
    Some(match name {
        "$ref"
        | "type"
        | "enum"
        | "format"
        | "allOf"
        | "anyOf"
        | "oneOf"
        | "not"
        | "minimum"
        | "maximum"
        | "exclusiveMinimum"
        | "exclusiveMaximum"
        | "multipleOf"
        | "minLength"
        | "maxLength"
        | "pattern"
        | "items"
        | "additionalItems"
        | "minItems"
        | "maxItems"
        | "uniqueItems"
        | "properties"
        | "patternProperties"
        | "additionalProperties"
        | "required"
        | "minProperties"
        | "maxProperties"
        | "dependencies" => Draft::V3,
        "const" | "contains" | "propertyNames" => Draft::V6,
        "if" | "then" | "else" => Draft::V7,
        "$recursiveRef"
        | "dependentRequired"
        | "dependentSchemas"
        | "minContains"
        | "maxContains"
        | "unevaluatedItems"
        | "unevaluatedProperties" => Draft::V2019,
        "$dynamicRef" | "prefixItems" => Draft::V2020,
        _ => return None,
    })
}

/// Whether `name` constrains values in some supported draft.
pub fn is_keyword(name: &str) -> bool {
    first_draft(name).is_some()
}

/// The keywords that count in one schema, in the order of its text.
pub struct Keywords {
    pub scope: Scope,
    pub draft: Draft,
    /// Whether the schema has `properties` that do not count.
    pub has_ignored_properties: bool,
    members: SmallVec<Json, 8>,
}

impl Keywords {
    /// Reports to `warn` each keyword that the schema's draft ignores, since its author may not expect that.
    pub fn of(schema: &Json, scope: Scope, draft: Draft, mut warn: impl FnMut(String)) -> Self {
        let mut ignore = |keyword: &Json, why| {
            if limits::spend(64).is_ok() {
                warn(format!("#{}: ignored `{}`: {why}", keyword.pointer(), keyword.key()));
            }
        };
        let mut members = SmallVec::<Json, 8>::new();
        for member in schema.children() {
            let is_obsolete = draft == Draft::V3 && matches!(member.key(), "divisibleBy" | "disallow" | "extends");
            match first_draft(member.key()) {
                Some(first) if first > draft => ignore(&member, "it is newer than the draft that `$schema` names"),
                None if !is_obsolete => {}
                _ => {
                    members.retain(|earlier| earlier.key() != member.key());
                    members.push(member);
                }
            }
        }
        let has = |name| members.iter().any(|member| member.key() == name);
        let is_reference = draft.ignores_siblings_of_ref() && has("$ref");
        let has_ignored_properties = is_reference && has("properties");
        if is_reference {
            let siblings = members.iter().filter(|member| member.key() != "$ref");
            siblings.for_each(|sibling| ignore(sibling, "up to draft 7, nothing beside `$ref` counts"));
            members.retain(|member| member.key() == "$ref");
        }
        Self { scope, draft, has_ignored_properties, members }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Json> {
        self.members.iter()
    }

    pub fn get(&self, name: &str) -> Option<&Json> {
        self.iter().find(|member| member.key() == name)
    }

    /// The keywords for the first items of an array and for the rest, in either spelling.
    pub fn tuple_and_rest(&self) -> (Option<&Json>, Option<&Json>) {
        match self.get("items") {
            Some(tuple) if tuple.value() == Value::Array => (Some(tuple), self.get("additionalItems")),
            rest => (self.get("prefixItems"), rest),
        }
    }
}

pub fn malformed(json: &Json, expected: &'static str) -> Fault {
    SchemaErrorKind::Malformed { expected, found: json.describe() }.at(json)
}

pub fn items_of<'a>(json: &'a Json, expected: &'static str) -> Result<impl Iterator<Item = Json> + use<'a>> {
    if json.value() == Value::Array { Ok(json.children()) } else { Err(malformed(json, expected)) }
}

pub fn members_of(json: &Json) -> Result<impl Iterator<Item = Json>> {
    if json.value() == Value::Object { Ok(json.children()) } else { Err(malformed(json, "an object")) }
}

pub fn text_of(json: &Json) -> Result<&str> {
    match json.value() {
        Value::String(text) => Ok(text),
        Value::BrokenString => Err(malformed(json, "valid Unicode")),
        _ => Err(malformed(json, "a string")),
    }
}

pub fn number_of(json: &Json) -> Result<Decimal> {
    let Value::Number(text) = json.value() else { return Err(malformed(json, "a number")) };
    Decimal::parse(text).ok_or_else(|| Fault::too_long(Decimal::MAX_DIGITS, "digits on one side of the point"))
}

/// The counts allowed by a keyword whose name starts with `min` or `max`.
pub fn bound_on_count(keyword: &Json) -> Result<Count> {
    let number = number_of(keyword).ok().filter(|number| number.is_integer() && !number.is_negative());
    let number = number.ok_or_else(|| malformed(keyword, "an integer that is not negative"))?;
    let count = number.units(0).and_then(|count| u64::try_from(count).ok()).unwrap_or(u64::MAX);
    Ok(if keyword.key().starts_with("min") { Count::at_least(count) } else { Count::between(0, count) })
}
