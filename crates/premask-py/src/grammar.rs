//! `premask.Grammar`.

use std::path::PathBuf;

use premask::{Documents, Element, ReadOptions, TriggerToken, Triggers};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::errors::{GrammarError, natural, raise};
use crate::limits::Limits;
use crate::schema::{SchemaArguments, schema_text};
use crate::vocabulary::Vocabulary;

#[pyclass(frozen, module = "premask")]
pub struct Grammar(pub premask::Grammar);

/// Runs a front end within `limits`, and without the GIL.
fn build(
    py: Python,
    limits: Option<&Limits>,
    front_end: impl FnOnce() -> premask::Result<premask::Grammar> + Send,
) -> PyResult<Grammar> {
    Limits::detach(py, limits, front_end).map(Grammar).map_err(raise)
}

/// The items of an iterable that is not one string.
fn list<'py>(items: Option<&Bound<'py, PyAny>>, what: &str) -> PyResult<Vec<Bound<'py, PyAny>>> {
    match items {
        None => Ok(Vec::new()),
        Some(items) if items.is_instance_of::<PyString>() => {
            Err(GrammarError::new_err(format!("the {what} must be a list of strings, not one string")))
        }
        Some(items) => items.try_iter()?.collect(),
    }
}

fn strings(items: Option<&Bound<PyAny>>, what: &str) -> PyResult<Vec<String>> {
    list(items, what)?.iter().map(|item| item.extract()).collect()
}

#[pymethods]
impl Grammar {
    #[staticmethod]
    #[pyo3(signature = (text, root = "root", *, limits = None))]
    fn from_gbnf(py: Python, text: &str, root: &str, limits: Option<&Limits>) -> PyResult<Self> {
        build(py, limits, || premask::Grammar::from_gbnf(text, root))
    }

    #[staticmethod]
    #[pyo3(signature = (pattern, *, limits = None))]
    fn from_regex(py: Python, pattern: &str, limits: Option<&Limits>) -> PyResult<Self> {
        build(py, limits, || premask::Grammar::from_regex(pattern))
    }

    #[staticmethod]
    #[pyo3(signature = (strings, *, limits = None))]
    fn from_choices(py: Python, strings: &Bound<PyAny>, limits: Option<&Limits>) -> PyResult<Self> {
        let strings = self::strings(Some(strings), "choices")?;
        build(py, limits, || premask::Grammar::from_choices(strings))
    }

    #[staticmethod]
    #[pyo3(signature = (schema, *, limits = None, **options))]
    fn from_json_schema(
        schema: &Bound<PyAny>,
        limits: Option<&Limits>,
        options: Option<&Bound<PyDict>>,
    ) -> PyResult<Self> {
        Limits::or_default(limits).apply(|| SchemaArguments::new(options)?.grammar(schema))
    }

    #[staticmethod]
    #[pyo3(signature = (text, root = "start", *, limits = None))]
    fn from_lark(py: Python, text: &str, root: &str, limits: Option<&Limits>) -> PyResult<Self> {
        build(py, limits, || premask::Grammar::from_lark(text, root))
    }

    #[staticmethod]
    #[pyo3(signature = (tag, *, limits = None, **options))]
    fn from_structural_tag(
        tag: &Bound<PyAny>,
        limits: Option<&Limits>,
        options: Option<&Bound<PyDict>>,
    ) -> PyResult<Self> {
        let text = Limits::or_default(limits).apply(|| schema_text(tag))?;
        let options = SchemaArguments::without_documents(options)?;
        build(tag.py(), limits, || premask::Grammar::from_structural_tag(&text, &options))
    }

    #[staticmethod]
    #[pyo3(signature = (parser, lazy = false, *, limits = None, **options))]
    fn from_peg(
        py: Python,
        parser: &Bound<PyAny>,
        lazy: bool,
        limits: Option<&Limits>,
        options: Option<&Bound<PyDict>>,
    ) -> PyResult<Self> {
        let options = SchemaArguments::without_documents(options)?;
        let parser = crate::peg::finished(parser, limits)?;
        build(py, limits, || premask::Grammar::from_peg(&parser, lazy, &options))
    }

    #[pyo3(signature = (words = None, patterns = None, tokens = None))]
    fn lazy(
        &self,
        py: Python,
        words: Option<&Bound<PyAny>>,
        patterns: Option<&Bound<PyAny>>,
        tokens: Option<&Bound<PyAny>>,
    ) -> PyResult<Self> {
        let token = |token: &Bound<PyAny>| match token.extract() {
            Ok(spelling) => Ok(TriggerToken::Spelling(spelling)),
            Err(_) => natural(token.extract()?, "token id").map(TriggerToken::Id),
        };
        let triggers = Triggers {
            words: strings(words, "words")?,
            patterns: strings(patterns, "patterns")?,
            tokens: list(tokens, "tokens")?.iter().map(token).collect::<PyResult<_>>()?,
        };
        py.detach(|| self.0.lazy(&triggers)).map(Self).map_err(raise)
    }

    #[staticmethod]
    #[pyo3(signature = (path, root = None, *, limits = None, **options))]
    fn from_file(
        py: Python,
        path: PathBuf,
        root: Option<String>,
        limits: Option<&Limits>,
        options: Option<&Bound<PyDict>>,
    ) -> PyResult<Self> {
        let arguments = SchemaArguments::new(options)?;
        let read = |documents: Documents| {
            let schema = arguments.options.clone();
            let options = ReadOptions { root, schema, documents: Some(documents), ..ReadOptions::default() };
            premask::Grammar::from_file(path, &options)
        };
        Limits::or_default(limits).apply(|| arguments.build(py, read))
    }

    #[staticmethod]
    fn builtin(py: Python, name: &str) -> PyResult<Self> {
        build(py, None, || premask::Grammar::builtin(name))
    }

    #[staticmethod]
    #[pyo3(signature = (rules, root = 0, *, limits = None))]
    fn from_elements(py: Python, rules: &Bound<PyAny>, root: i64, limits: Option<&Limits>) -> PyResult<Self> {
        let malformed = |error| {
            GrammarError::new_err(format!("element arrays are lists of (type, value) pairs of uint32: {error}"))
        };
        let rules: Vec<Vec<[u32; 2]>> = rules.extract().map_err(malformed)?;
        let rules = rules.into_iter().map(|rule| rule.into_iter().map(Element::from).collect()).collect();
        build(py, limits, || premask::Grammar::from_elements(rules, root.try_into().unwrap_or(usize::MAX)))
    }

    #[pyo3(signature = (vocab = None))]
    fn to_elements(&self, py: Python, vocab: Option<&Vocabulary>) -> PyResult<(Vec<Vec<Element>>, usize)> {
        Ok((py.detach(|| self.0.to_elements(vocab.map(|vocab| &vocab.0))).map_err(raise)?, 0))
    }

    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.0.warnings().into()
    }

    fn __str__(&self, py: Python) -> PyResult<String> {
        py.detach(|| self.0.to_gbnf()).map_err(raise)
    }

    #[staticmethod]
    fn _from_recipe(py: Python, recipe: &[u8]) -> PyResult<Self> {
        build(py, None, || premask::Grammar::from_recipe(recipe))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (Vec<u8>,))> {
        Ok((py.get_type::<Self>().getattr("_from_recipe")?, (py.detach(|| self.0.to_recipe()),)))
    }
}
