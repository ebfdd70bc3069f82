//! `premask.Limits`. The fields are named only by `premask::Limits`, and reach Python through its serde form.

use pyo3::exceptions::{PyAttributeError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyTuple};
use serde_json::{Map, Value};

use crate::errors::Error;

#[pyclass(frozen, eq, hash, module = "premask")]
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Limits(pub premask::Limits);

impl Limits {
    /// The value of a `limits=` keyword.
    pub fn or_default(limits: Option<&Self>) -> premask::Limits {
        limits.copied().unwrap_or_default().0
    }

    /// Runs `job` within the limits of a `limits=` keyword, and without the GIL.
    pub fn detach<T: Send>(py: Python, limits: Option<&Self>, job: impl FnOnce() -> T + Send) -> T {
        py.detach(|| Self::or_default(limits).apply(job))
    }

    fn fields(&self) -> Map<String, Value> {
        serde_json::to_value(self.0).and_then(serde_json::from_value).expect("limits are a struct of integers")
    }
}

#[pymethods]
impl Limits {
    #[new]
    #[pyo3(signature = (**changes))]
    fn new(changes: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let mut fields = Self::default().fields();
        for (name, value) in changes.into_iter().flatten() {
            let unknown = || PyTypeError::new_err(format!("there is no limit {name:?}"));
            let unfit = |_| Error::new_err(format!("{name} must be an integer from 0 to 2**64 - 1, not {value:?}"));
            *fields.get_mut(name.extract::<&str>()?).ok_or_else(unknown)? =
                value.extract::<u64>().map_err(unfit)?.into();
        }
        serde_json::from_value(fields.into()).map(Self).map_err(|error| Error::new_err(error.to_string()))
    }

    fn __getattr__(&self, name: &str) -> PyResult<u64> {
        let value = self.fields().get(name).and_then(Value::as_u64);
        value.ok_or_else(|| PyAttributeError::new_err(format!("there is no limit '{name}'")))
    }

    fn __repr__(&self) -> String {
        let fields = self.fields().into_iter().map(|(name, value)| format!("{name}={value}"));
        format!("premask.Limits({})", Vec::from_iter(fields).join(", "))
    }

    fn __getnewargs_ex__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyTuple>, Bound<'py, PyDict>)> {
        let fields = self.fields().into_iter().map(|(name, value)| (name, value.as_u64()));
        Ok((PyTuple::empty(py), fields.into_py_dict(py)?))
    }
}
