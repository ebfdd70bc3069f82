//! Reads the fields of a format. One that is `null` counts as left out, and unknown ones are ignored.

use schema_frontend::{Json, Value};

use super::error::Result;
use super::{TagError, TagErrorKind};

/// An object of the tag.
pub struct Fields {
    pub json: Json,
}

impl Fields {
    pub fn of(json: &Json, expected: &'static str) -> Result<Self> {
        if json.value() == Value::Object { Ok(Self { json: json.clone() }) } else { Err(malformed(json, expected)) }
    }

    pub fn optional(&self, name: &str) -> Option<Json> {
        self.json.get(name).filter(|field| field.value() != Value::Null)
    }

    pub fn required(&self, name: &'static str) -> Result<Json> {
        self.optional(name).ok_or_else(|| TagErrorKind::Missing(name).at(&self.json))
    }

    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        self.optional(name).map_or(Ok(default), |field| match field.value() {
            Value::Bool(flag) => Ok(flag),
            _ => Err(malformed(&field, "true or false")),
        })
    }

    pub fn count(&self, name: &str) -> Result<Option<u32>> {
        self.optional(name).map(|field| count_of(&field)).transpose()
    }

    /// The items of a list that may be empty or left out.
    pub fn list(&self, name: &str) -> Result<Vec<Json>> {
        self.optional(name).map_or(Ok(Vec::new()), |field| match field.value() {
            Value::Array => Ok(field.children().collect()),
            _ => Err(malformed(&field, "an array")),
        })
    }

    /// The items of a list that must have some.
    pub fn items(&self, name: &'static str) -> Result<Vec<Json>> {
        let (field, items) = (self.required(name)?, self.list(name)?);
        if items.is_empty() { Err(malformed(&field, "an array that is not empty")) } else { Ok(items) }
    }

    /// The strings of a list that may be empty or left out.
    pub fn texts(&self, name: &str) -> Result<Vec<String>> {
        self.list(name)?.iter().map(|item| text_of(item).map(String::from)).collect()
    }

    /// The two items of each entry of a list that must have some.
    pub fn pairs(&self, name: &'static str) -> Result<Vec<[Json; 2]>> {
        let pair = |entry: &Json| {
            let items = Vec::from_iter(entry.children().filter(|_| entry.value() == Value::Array));
            items.try_into().map_err(|_| malformed(entry, "an array of a trigger and a format"))
        };
        self.items(name)?.iter().map(pair).collect()
    }
}

pub fn malformed(json: &Json, expected: &'static str) -> TagError {
    TagErrorKind::Malformed { expected, found: json.describe() }.at(json)
}

pub fn text_of(json: &Json) -> Result<&str> {
    json.as_str().ok_or_else(|| malformed(json, "a string"))
}

pub fn count_of(json: &Json) -> Result<u32> {
    let digits = if let Value::Number(text) = json.value() { text.strip_suffix(".0").unwrap_or(text) } else { "" };
    digits.parse().map_err(|_| malformed(json, "an integer from 0 to 4294967295"))
}

/// What `table` has for the name in `json`, which names a `what`.
pub fn look_up<T: Copy>(json: &Json, what: &'static str, table: &[(&'static str, T)]) -> Result<T> {
    let name = text_of(json)?;
    table.iter().find(|(known, _)| *known == name).map(|(_, found)| *found).ok_or_else(|| {
        let known = table.iter().map(|(known, _)| *known).collect();
        TagErrorKind::Unknown { what, name: format!("{name:.80}"), known }.at(json)
    })
}
