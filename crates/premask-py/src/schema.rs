//! A JSON Schema and its options, from Python's objects.

use std::borrow::Cow;
use std::sync::OnceLock;

use premask::{Documents, KeyOrder, SchemaOptions};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyByteArray, PyBytes, PyDict, PyString};

use crate::errors::{Error, raise};
use crate::grammar::Grammar;
use crate::json::{not_json, to_json};

/// The JSON text of a schema, or of another JSON document, in any form that users have.
pub fn schema_text(schema: &Bound<PyAny>) -> PyResult<String> {
    if schema.is_instance_of::<PyString>() {
        return schema.extract();
    } else if schema.is_instance_of::<PyBytes>() || schema.is_instance_of::<PyByteArray>() {
        return String::from_utf8(schema.extract::<Cow<[u8]>>()?.into()).map_err(not_json);
    }
    // These are the methods of pydantic's models and of its type adapters.
    for name in ["model_json_schema", "json_schema"] {
        if let Some(describe) = schema.getattr_opt(name)? {
            let generator = schema.py().import("premask._pydantic")?.getattr("StrictSchemas")?;
            return to_json(&describe.call((), Some(&[("schema_generator", generator)].into_py_dict(schema.py())?))?);
        }
    }
    to_json(schema)
}

/// The keyword arguments of a call that takes a schema.
#[derive(Default)]
pub struct SchemaArguments {
    pub options: SchemaOptions,
    documents: Option<Py<PyAny>>,
}

impl SchemaArguments {
    pub fn new(keywords: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let mut arguments = Self::default();
        for (name, value) in keywords.into_iter().flatten() {
            let options = &mut arguments.options;
            let unfit = |choices| Error::new_err(format!("{name} must be {choices}, not {value:?}"));
            match name.extract()? {
                "whitespace" => {
                    let named = value.extract::<&str>().ok().and_then(|name| serde_json::from_value(name.into()).ok());
                    options.whitespace = named.ok_or_else(|| unfit("'bounded', 'any' or 'compact'"))?;
                }
                "key_order" if value.eq("schema")? => options.key_order = KeyOrder::Schema,
                "key_order" if value.eq("any")? => options.key_order = KeyOrder::Any,
                "key_order" => {
                    options.key_order =
                        KeyOrder::First(value.extract().map_err(|_| unfit("'schema', 'any' or a list of keys"))?)
                }
                "additional_properties" => options.additional_properties = value.extract()?,
                "lenient" => options.lenient = value.extract()?,
                "dotall" => options.dotall = value.extract()?,
                "documents" => arguments.documents = (!value.is_none()).then(|| value.unbind()),
                _ => return Err(PyTypeError::new_err(format!("there is no schema option {name:?}"))),
            }
        }
        Ok(arguments)
    }

    /// The options of schemas inside another document, which must hold all that they refer to.
    pub fn without_documents(keywords: Option<&Bound<PyDict>>) -> PyResult<SchemaOptions> {
        match Self::new(keywords)? {
            Self { options, documents: None } => Ok(options),
            _ => Err(Error::new_err("`documents` applies only to a schema of its own; put them under its `$defs`")),
        }
    }

    /// Runs `front_end` without the GIL, and gives it the documents. An exception from their callback is passed on.
    pub fn build(
        &self,
        py: Python,
        front_end: impl FnOnce(Documents) -> premask::Result<premask::Grammar> + Send,
    ) -> PyResult<Grammar> {
        let failure = OnceLock::new();
        let built = py.detach(|| front_end(&|uri| self.document(uri).map_err(|error| failure.set(error)).ok()?));
        failure.into_inner().map_or_else(|| built.map(Grammar).map_err(raise), Err)
    }

    pub fn grammar(&self, schema: &Bound<PyAny>) -> PyResult<Grammar> {
        let text = schema_text(schema)?;
        self.build(schema.py(), |documents| {
            premask::Grammar::from_json_schema_with_documents(&text, &self.options, documents)
        })
    }

    fn document(&self, uri: &str) -> PyResult<Option<String>> {
        let Some(documents) = &self.documents else { return Ok(None) };
        Python::attach(|py| {
            let documents = documents.bind(py);
            let found = if documents.is_callable() {
                documents.call1((uri,))?
            } else {
                documents.call_method1("get", (uri,))?
            };
            (!found.is_none()).then(|| schema_text(&found)).transpose()
        })
    }
}
