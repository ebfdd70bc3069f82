//! What `premask.Tools` reads from an output.

use premask::tools;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};
use serde_json::Value;

#[pyclass(frozen, eq, module = "premask")]
#[derive(PartialEq)]
pub struct ToolMessage(pub tools::Message);

#[pymethods]
impl ToolMessage {
    #[getter]
    fn content(&self) -> &str {
        &self.0.content
    }

    #[getter]
    fn reasoning(&self) -> &str {
        &self.0.reasoning
    }

    #[getter]
    fn calls(&self) -> Vec<ToolCall> {
        self.0.calls.iter().cloned().map(ToolCall).collect()
    }

    #[getter]
    fn is_partial(&self) -> bool {
        self.0.is_partial
    }

    fn __repr__(&self) -> String {
        format!("<{:?}>", self.0)
    }
}

#[pyclass(frozen, eq, module = "premask")]
#[derive(PartialEq)]
pub struct ToolCall(tools::Call);

#[pymethods]
impl ToolCall {
    #[getter]
    fn id(&self) -> &str {
        &self.0.id
    }

    #[getter]
    fn name(&self) -> &str {
        &self.0.name
    }

    #[getter]
    fn arguments<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        // A model without a mask may leave control characters in its strings.
        py.import("json")?.call_method("loads", (&self.0.arguments,), Some(&[("strict", false)].into_py_dict(py)?))
    }

    #[getter]
    fn arguments_json(&self) -> &str {
        &self.0.arguments
    }

    #[getter]
    fn is_partial(&self) -> bool {
        self.0.is_partial
    }

    fn __repr__(&self) -> String {
        format!("<{:?}>", self.0)
    }
}

/// The deltas as OpenAI's dicts.
pub fn deltas<'py>(py: Python<'py>, deltas: &[tools::Delta]) -> PyResult<Vec<Bound<'py, PyAny>>> {
    deltas.iter().map(|delta| plain(py, &delta.to_openai())).collect()
}

/// A delta holds only objects, arrays, strings and indices.
fn plain<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Object(members) => {
            let dict = PyDict::new(py);
            members.iter().try_for_each(|(key, member)| dict.set_item(key, plain(py, member)?))?;
            Ok(dict.into_any())
        }
        Value::Array(items) => {
            items.iter().map(|item| plain(py, item)).collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
        Value::String(text) => text.into_bound_py_any(py),
        index => index.as_u64().into_bound_py_any(py),
    }
}
