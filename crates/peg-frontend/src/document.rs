//! Typed reading of a JSON document, with errors that point into it.

use std::str::FromStr;

use gbnf_frontend::Place;
use schema_frontend::{Json, Value};

/// A part of a document that is not what it should be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Malformed {
    pub reason: String,
    pub place: Place,
}

pub type Read<T> = Result<T, Malformed>;

pub trait Typed: Sized {
    /// The error that says what this value should be.
    fn unfit(&self, expected: &str) -> Malformed;
    fn text(&self) -> Read<&str>;
    fn flag(&self) -> Read<bool>;
    /// The value as an integer, which `expected` describes.
    fn integer<T: FromStr>(&self, expected: &str) -> Read<T>;
    /// What `read` makes of each item of this array.
    fn list<T>(&self, read: impl FnMut(Self) -> Read<T>) -> Read<Vec<T>>;
    fn object(&self) -> Read<&Self>;
    /// The member `key`, unless it is missing or null.
    fn optional(&self, key: &str) -> Option<Self>;
    fn required(&self, key: &str) -> Read<Self>;
}

impl Typed for Json {
    fn unfit(&self, expected: &str) -> Malformed {
        Malformed {
            reason: format!("expected {expected}, found {}", self.describe()),
            place: Place::Pointer(self.pointer()),
        }
    }

    fn text(&self) -> Read<&str> {
        self.as_str().ok_or_else(|| self.unfit("a string"))
    }

    fn flag(&self) -> Read<bool> {
        if let Value::Bool(flag) = self.value() { Ok(flag) } else { Err(self.unfit("true or false")) }
    }

    fn integer<T: FromStr>(&self, expected: &str) -> Read<T> {
        let number = if let Value::Number(digits) = self.value() { digits.parse().ok() } else { None };
        number.ok_or_else(|| self.unfit(expected))
    }

    fn list<T>(&self, read: impl FnMut(Self) -> Read<T>) -> Read<Vec<T>> {
        if self.value() == Value::Array { self.children().map(read).collect() } else { Err(self.unfit("an array")) }
    }

    fn object(&self) -> Read<&Self> {
        if self.value() == Value::Object { Ok(self) } else { Err(self.unfit("an object")) }
    }

    fn optional(&self, key: &str) -> Option<Self> {
        self.get(key).filter(|member| member.value() != Value::Null)
    }

    fn required(&self, key: &str) -> Read<Self> {
        let missing = || Malformed { reason: format!("`{key}` is missing"), place: Place::Pointer(self.pointer()) };
        self.object()?.optional(key).ok_or_else(missing)
    }
}
