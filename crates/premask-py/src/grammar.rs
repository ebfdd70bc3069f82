//! `premask.Grammar`.

use std::path::PathBuf;

use premask::{Element, ReadOptions, TriggerToken, Triggers};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::errors::{GrammarError, natural, raise};
use crate::schema::{SchemaArguments, schema_text};
use crate::vocabulary::Vocabulary;

#[pyclass(frozen, module = "premask")]
pub struct Grammar(pub premask::Grammar);

/// Runs a front end without the GIL.
fn build(py: Python, front_end: impl FnOnce() -> premask::Result<premask::Grammar> + Send) -> PyResult<Grammar> {
    py.detach(front_end).map(Grammar).map_err(raise)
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
    #[pyo3(signature = (text, root = "root"))]
    fn from_gbnf(py: Python, text: &str, root: &str) -> PyResult<Self> {
        build(py, || premask::Grammar::from_gbnf(text, root))
    }

    #[staticmethod]
    fn from_regex(py: Python, pattern: &str) -> PyResult<Self> {
        build(py, || premask::Grammar::from_regex(pattern))
    }

    #[staticmethod]
    fn from_choices(py: Python, strings: &Bound<PyAny>) -> PyResult<Self> {
        let strings = self::strings(Some(strings), "choices")?;
        build(py, || premask::Grammar::from_choices(strings))
    }

    #[staticmethod]
    #[pyo3(signature = (schema, **options))]
    fn from_json_schema(schema: &Bound<PyAny>, options: Option<&Bound<PyDict>>) -> PyResult<Self> {
        SchemaArguments::new(options)?.grammar(schema)
    }

    #[staticmethod]
    #[pyo3(signature = (text, root = "start"))]
    fn from_lark(py: Python, text: &str, root: &str) -> PyResult<Self> {
        build(py, || premask::Grammar::from_lark(text, root))
    }

    #[staticmethod]
    #[pyo3(signature = (tag, **options))]
    fn from_structural_tag(tag: &Bound<PyAny>, options: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let (text, options) = (schema_text(tag)?, SchemaArguments::without_documents(options)?);
        build(tag.py(), || premask::Grammar::from_structural_tag(&text, &options))
    }

    #[staticmethod]
    #[pyo3(signature = (parser, lazy = false, **options))]
    fn from_peg(parser: &Bound<PyAny>, lazy: bool, options: Option<&Bound<PyDict>>) -> PyResult<Self> {
        crate::peg::grammar(parser, lazy, &SchemaArguments::without_documents(options)?)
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
        build(py, || self.0.lazy(&triggers))
    }

    #[staticmethod]
    #[pyo3(signature = (path, root = None, **options))]
    fn from_file(py: Python, path: PathBuf, root: Option<String>, options: Option<&Bound<PyDict>>) -> PyResult<Self> {
        let arguments = SchemaArguments::new(options)?;
        arguments.build(py, |documents| {
            let schema = arguments.options.clone();
            premask::Grammar::from_file(
                path,
                &ReadOptions { root, schema, documents: Some(documents), ..ReadOptions::default() },
            )
        })
    }

    #[staticmethod]
    fn builtin(py: Python, name: &str) -> PyResult<Self> {
        build(py, || premask::Grammar::builtin(name))
    }

    #[staticmethod]
    #[pyo3(signature = (rules, root = 0))]
    fn from_elements(py: Python, rules: &Bound<PyAny>, root: i64) -> PyResult<Self> {
        let malformed = |error| {
            GrammarError::new_err(format!("element arrays are lists of (type, value) pairs of uint32: {error}"))
        };
        let rules: Vec<Vec<[u32; 2]>> = rules.extract().map_err(malformed)?;
        let rules = rules.into_iter().map(|rule| rule.into_iter().map(Element::from).collect()).collect();
        build(py, || premask::Grammar::from_elements(rules, root.try_into().unwrap_or(usize::MAX)))
    }

    #[pyo3(signature = (vocab = None))]
    fn to_elements(&self, vocab: Option<&Vocabulary>) -> PyResult<(Vec<Vec<Element>>, usize)> {
        Ok((self.0.to_elements(vocab.map(|vocab| &vocab.0)).map_err(raise)?, 0))
    }

    #[getter]
    fn warnings(&self) -> Vec<String> {
        self.0.warnings().into()
    }

    fn __str__(&self) -> PyResult<String> {
        self.0.to_gbnf().map_err(raise)
    }

    #[staticmethod]
    fn _from_recipe(py: Python, recipe: &[u8]) -> PyResult<Self> {
        build(py, || premask::Grammar::from_recipe(recipe))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (Vec<u8>,))> {
        Ok((py.get_type::<Self>().getattr("_from_recipe")?, (self.0.to_recipe(),)))
    }
}
