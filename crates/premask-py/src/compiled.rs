//! `premask.compile` and `premask.CompiledGrammar`.

use std::borrow::Cow;
use std::path::PathBuf;

use premask::CompileOptions;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::errors::{natural, raise};
use crate::gil::interruptibly;
use crate::grammar::Grammar;
use crate::limits::Limits;
use crate::matcher::Matcher;
use crate::vocabulary::{Vocabulary, token_ids};

#[pyclass(frozen, module = "premask")]
pub struct CompiledGrammar(pub premask::CompiledGrammar);

#[pyfunction]
#[pyo3(signature = (grammar, vocab, *, precompute = true, threads = None, limits = None, cancel = None))]
pub fn compile(
    py: Python,
    grammar: &Grammar,
    vocab: &Vocabulary,
    precompute: bool,
    threads: Option<i64>,
    limits: Option<&Limits>,
    cancel: Option<Py<PyAny>>,
) -> PyResult<CompiledGrammar> {
    let threads = threads.map(|threads| natural(threads, "number of threads")).transpose()?;
    let options =
        CompileOptions { precompute, threads, limits: Limits::or_default(limits), ..CompileOptions::default() };
    interruptibly(py, cancel, |progress| premask::compile_with_progress(&grammar.0, &vocab.0, &options, progress))
        .map(CompiledGrammar)
}

#[pymethods]
impl CompiledGrammar {
    #[staticmethod]
    #[pyo3(signature = (path, vocab, *, limits = None))]
    fn load(py: Python, path: PathBuf, vocab: &Vocabulary, limits: Option<&Limits>) -> PyResult<Self> {
        Limits::detach(py, limits, || premask::CompiledGrammar::load(path, &vocab.0)).map(Self).map_err(raise)
    }

    #[staticmethod]
    #[pyo3(signature = (blob, vocab, *, limits = None))]
    fn from_bytes(py: Python, blob: Cow<[u8]>, vocab: &Vocabulary, limits: Option<&Limits>) -> PyResult<Self> {
        Limits::detach(py, limits, || premask::CompiledGrammar::from_bytes(&blob, &vocab.0)).map(Self).map_err(raise)
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(path)).map_err(raise)
    }

    fn to_bytes(&self, py: Python) -> PyResult<Vec<u8>> {
        py.detach(|| self.0.to_bytes()).map_err(raise)
    }

    #[pyo3(signature = (*, cancel = None))]
    fn precompute(&self, py: Python, cancel: Option<Py<PyAny>>) -> PyResult<()> {
        interruptibly(py, cancel, |progress| self.0.precompute_with_progress(progress))
    }

    #[pyo3(signature = (*, stop_token_ids = None, max_tokens = None))]
    fn matcher(&self, py: Python, stop_token_ids: Option<&Bound<PyAny>>, max_tokens: Option<i64>) -> PyResult<Matcher> {
        let mut matcher = Matcher(match stop_token_ids {
            None => self.0.matcher(),
            Some(ids) => self.0.matcher_with_stop_tokens(&token_ids(ids)?).map_err(raise)?,
        });
        if max_tokens.is_some() {
            matcher.set_max_tokens(py, max_tokens)?;
        }
        Ok(matcher)
    }

    #[getter]
    fn min_tokens(&self, py: Python) -> PyResult<usize> {
        py.detach(|| self.0.min_tokens()).map_err(raise)
    }

    #[getter]
    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let json = serde_json::to_string(&self.0.stats()).expect("statistics are plain data");
        py.import("json")?.call_method1("loads", (json,))
    }

    #[getter]
    fn vocab(&self) -> Vocabulary {
        Vocabulary(self.0.vocabulary())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        (py.get_type::<Self>().getattr("from_bytes")?, (self.to_bytes(py)?, self.vocab())).into_pyobject(py)
    }
}
