//! Writes Python's plain data as JSON text, for the values that `json.dumps` takes.
//!
//! `json.dumps` recurses, and writes a shared part again each time that it meets it. This writer keeps its own stack and
//! stops at the limits in force, so data that is deep, cyclic or doubles at each level is a `LimitError`.

use std::fmt::Display;

use premask::Limits;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyIterator, PyList, PyString, PyTuple};

use crate::errors::{GrammarError, LimitError};

pub fn to_json(data: &Bound<PyAny>) -> PyResult<String> {
    let Limits { max_source_bytes, max_nesting, .. } = Limits::in_force();
    let mut writer = Writer { text: Vec::new(), open: Vec::new() };
    let mut next = Some(data.clone());
    while let Some(value) = next {
        writer.begin(&value)?;
        if writer.open.len() > max_nesting {
            return Err(LimitError::new_err(premask::LimitError::Nesting(max_nesting).to_string()));
        }
        next = writer.advance()?;
        if writer.text.len() > max_source_bytes {
            return Err(LimitError::new_err(premask::LimitError::SourceBytes(max_source_bytes).to_string()));
        }
    }
    Ok(String::from_utf8(writer.text).expect("JSON is written as UTF-8"))
}

struct Writer<'py> {
    text: Vec<u8>,
    open: Vec<Container<'py>>,
}

struct Container<'py> {
    /// The items that are not yet written. Those of an object are pairs.
    rest: Bound<'py, PyIterator>,
    is_object: bool,
    has_items: bool,
}

impl<'py> Writer<'py> {
    /// Writes a scalar, or opens a container.
    fn begin(&mut self, value: &Bound<'py, PyAny>) -> PyResult<()> {
        let is_object = value.is_instance_of::<PyDict>();
        if let Ok(string) = value.cast::<PyString>() {
            self.string(string.to_str().map_err(not_json)?);
        } else if is_object || value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
            let items = if is_object { &value.call_method0(pyo3::intern!(value.py(), "items"))? } else { value };
            self.open.push(Container { rest: items.try_iter()?, is_object, has_items: false });
            self.text.push(if is_object { b'{' } else { b'[' });
        } else {
            self.text.extend(literal(value)?.bytes());
        }
        Ok(())
    }

    /// Writes all that comes before the next value, and returns that value.
    fn advance(&mut self) -> PyResult<Option<Bound<'py, PyAny>>> {
        while let Some(Container { rest, is_object, has_items }) = self.open.last_mut() {
            let Some(item) = rest.next().transpose()? else {
                self.text.push(if *is_object { b'}' } else { b']' });
                self.open.pop();
                continue;
            };
            self.text.extend(std::mem::replace(has_items, true).then_some(b','));
            if !*is_object {
                return Ok(Some(item));
            }
            let (key, value): (Bound<PyAny>, _) = item.extract()?;
            match key.cast::<PyString>() {
                Ok(key) => self.string(key.to_str().map_err(not_json)?),
                Err(_) => self.string(&literal(&key)?),
            }
            self.text.push(b':');
            return Ok(Some(value));
        }
        Ok(None)
    }

    fn string(&mut self, string: &str) {
        serde_json::to_writer(&mut self.text, string).expect("a vector takes any write");
    }
}

/// The text of a number, a boolean or null.
fn literal(value: &Bound<PyAny>) -> PyResult<String> {
    // The base type's `repr` gives the number in a member of an enum.
    let repr = |base: Bound<PyAny>| base.call_method1("__repr__", (value,)).map_err(not_json)?.extract();
    if value.is_none() {
        Ok("null".into())
    } else if let Ok(truth) = value.cast::<PyBool>() {
        Ok(truth.is_true().to_string())
    } else if value.is_instance_of::<PyInt>() {
        repr(value.py().get_type::<PyInt>().into_any())
    } else if value.cast::<PyFloat>().is_ok_and(|float| float.value().is_finite()) {
        repr(value.py().get_type::<PyFloat>().into_any())
    } else if value.is_instance_of::<PyFloat>() {
        Err(not_json(format_args!("it has the number {value}")))
    } else {
        Err(not_json(format_args!("it has a value of type `{}`", value.get_type().name()?)))
    }
}

pub fn not_json(cause: impl Display) -> PyErr {
    GrammarError::new_err(format!("this is not JSON: {cause}"))
}
