//! Typed reading of a JSON document, with errors that point into it. A member that is `null` counts as left out.

use std::str::FromStr;

use gbnf_frontend::Place;
use gbnf_frontend::limits::spend;
use schema_frontend::{Json, Value};

/// What it costs to read and to keep one item of an array.
const STEPS_PER_ITEM: usize = 30;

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
    /// What `read` makes of each item of this array. Items are left out once the account is overdrawn.
    fn list<T>(&self, read: impl FnMut(Self) -> Read<T>) -> Read<Vec<T>>;
    /// The value itself if it is an object, which `expected` describes.
    fn object(&self, expected: &str) -> Read<&Self>;
    fn optional(&self, key: &str) -> Option<Self>;
    fn required(&self, key: &str) -> Read<Self>;
}

impl Typed for Json {
    fn unfit(&self, expected: &str) -> Malformed {
        Malformed {
            reason: format!("must be {expected}, but is {}", self.describe()),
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
        let Value::Number(digits) = self.value() else { return Err(self.unfit(expected)) };
        digits.strip_suffix(".0").unwrap_or(digits).parse().map_err(|_| self.unfit(expected))
    }

    fn list<T>(&self, read: impl FnMut(Self) -> Read<T>) -> Read<Vec<T>> {
        if self.value() != Value::Array {
            return Err(self.unfit("an array"));
        }
        self.children().take_while(|_| spend(STEPS_PER_ITEM).is_ok()).map(read).collect()
    }

    fn object(&self, expected: &str) -> Read<&Self> {
        if self.value() == Value::Object { Ok(self) } else { Err(self.unfit(expected)) }
    }

    fn optional(&self, key: &str) -> Option<Self> {
        self.get(key).filter(|member| member.value() != Value::Null)
    }

    fn required(&self, key: &str) -> Read<Self> {
        let missing =
            || Malformed { reason: format!("the field `{key}` is missing"), place: Place::Pointer(self.pointer()) };
        self.object("an object")?.optional(key).ok_or_else(missing)
    }
}
