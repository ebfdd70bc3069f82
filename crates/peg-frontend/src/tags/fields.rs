//! The kinds of field that formats have. Unknown fields are ignored.

use schema_frontend::{Json, Value};

use super::TagErrorKind;
use super::error::Result;
use crate::document::{Read, Typed};

pub trait Fields: Sized {
    fn flag_or(&self, name: &str, default: bool) -> Read<bool>;
    fn count(&self, name: &str) -> Read<Option<u32>>;
    /// The items of a list that may be empty or left out.
    fn any_items(&self, name: &str) -> Read<Vec<Self>>;
    /// The items of a list that must have some.
    fn items(&self, name: &str) -> Read<Vec<Self>>;
    /// The strings of a list that may be empty or left out.
    fn texts(&self, name: &str) -> Read<Vec<String>>;
    /// The two items of each entry of a list that must have some.
    fn pairs(&self, name: &str) -> Read<Vec<[Self; 2]>>;
}

impl Fields for Json {
    fn flag_or(&self, name: &str, default: bool) -> Read<bool> {
        self.optional(name).map_or(Ok(default), |field| field.flag())
    }

    fn count(&self, name: &str) -> Read<Option<u32>> {
        self.optional(name).map(|field| count_of(&field)).transpose()
    }

    fn any_items(&self, name: &str) -> Read<Vec<Self>> {
        self.optional(name).map_or(Ok(Vec::new()), |field| field.list(Ok))
    }

    fn items(&self, name: &str) -> Read<Vec<Self>> {
        let field = self.required(name)?;
        let items = field.list(Ok)?;
        if items.is_empty() { Err(field.unfit("an array that is not empty")) } else { Ok(items) }
    }

    fn texts(&self, name: &str) -> Read<Vec<String>> {
        self.any_items(name)?.iter().map(|item| item.text().map(String::from)).collect()
    }

    fn pairs(&self, name: &str) -> Read<Vec<[Self; 2]>> {
        let pair = |entry: &Json| {
            let items = Vec::from_iter(entry.children().filter(|_| entry.value() == Value::Array));
            items.try_into().map_err(|_| entry.unfit("an array of a trigger and a format"))
        };
        self.items(name)?.iter().map(pair).collect()
    }
}

pub fn count_of(json: &Json) -> Read<u32> {
    json.integer("an integer from 0 to 4294967295")
}

/// What `table` has for the name in `json`, which names a `what`.
pub fn look_up<T: Copy>(json: &Json, what: &'static str, table: &[(&'static str, T)]) -> Result<T> {
    let name = json.text()?;
    table.iter().find(|(known, _)| *known == name).map(|(_, found)| *found).ok_or_else(|| {
        let known = table.iter().map(|(known, _)| *known).collect();
        TagErrorKind::Unknown { what, name: format!("{name:.80}"), known }.at(json)
    })
}
