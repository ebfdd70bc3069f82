//! `premask.Tools`. `python/premask/_tools.pyi` has the signatures and the documentation.

mod message;

use premask::tools::{self, Choice, Reasoning, ToolOptions};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::errors::{Error, raise};
use crate::gil::detach_if_long;
use crate::grammar::Grammar;
use crate::limits::Limits;
use crate::peg::output_bytes;
use crate::schema::{SchemaArguments, schema_text};
use message::{ToolCall, ToolMessage, deltas};

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Tools>()?;
    module.add_class::<ToolStream>()?;
    module.add_class::<ToolMessage>()?;
    module.add_class::<ToolCall>()
}

#[pyclass(frozen, module = "premask")]
pub struct Tools(tools::Tools);

/// A `tool_choice` as a string, or as the object with which OpenAI names a function.
fn choice_of(choice: &Bound<PyAny>) -> PyResult<Choice> {
    if let Ok(choice) = choice.cast::<PyString>() {
        return Ok(choice.to_str()?.into());
    }
    let name = choice.get_item("function").unwrap_or_else(|_| choice.clone()).get_item("name");
    let unfit = |_| Error::new_err(format!("choice must be 'auto', 'required', 'none' or a tool, not {choice:?}"));
    name.and_then(|name| name.extract()).map(Choice::Tool).map_err(unfit)
}

fn reasoning_of(reasoning: &Bound<PyAny>) -> PyResult<Reasoning> {
    match reasoning.extract() {
        Ok(false) => Ok(Reasoning::Off),
        Ok(true) => Ok(Reasoning::Optional),
        Err(_) if reasoning.eq("open")? => Ok(Reasoning::Open),
        Err(_) => Err(Error::new_err(format!("reasoning must be False, True or 'open', not {reasoning:?}"))),
    }
}

#[pymethods]
impl Tools {
    #[new]
    #[pyo3(signature = (
        tools, format = "hermes", choice = None, parallel = true, reasoning = None, *, limits = None, **options
    ))]
    fn new(
        tools: &Bound<PyAny>,
        format: &str,
        choice: Option<&Bound<PyAny>>,
        parallel: bool,
        reasoning: Option<&Bound<PyAny>>,
        limits: Option<&Limits>,
        options: Option<&Bound<PyDict>>,
    ) -> PyResult<Self> {
        let limits = Limits::or_default(limits);
        let (text, schema) = (limits.apply(|| schema_text(tools))?, SchemaArguments::without_documents(options)?);
        let options = ToolOptions {
            format: format.parse().map_err(raise)?,
            choice: choice.map_or(Ok(Choice::Auto), choice_of)?,
            parallel,
            reasoning: reasoning.map_or(Ok(Reasoning::Off), reasoning_of)?,
        };
        tools.py().detach(|| limits.apply(|| tools::Tools::new(&text, &options, &schema))).map(Self).map_err(raise)
    }

    #[getter]
    fn grammar(&self) -> Grammar {
        Grammar(self.0.grammar().clone())
    }

    fn parse(&self, text: &Bound<PyAny>) -> PyResult<ToolMessage> {
        let output = output_bytes(text)?;
        text.py().detach(|| self.0.parse(output)).map(ToolMessage).map_err(raise)
    }

    #[pyo3(signature = (id_prefix = None))]
    fn stream(&self, id_prefix: Option<String>) -> ToolStream {
        ToolStream(id_prefix.into_iter().fold(self.0.stream(), tools::ToolStream::with_id_prefix))
    }

    #[staticmethod]
    fn _from_recipe(py: Python, recipe: &[u8]) -> PyResult<Self> {
        py.detach(|| tools::Tools::from_recipe(recipe)).map(Self).map_err(raise)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (Vec<u8>,))> {
        Ok((py.get_type::<Self>().getattr("_from_recipe")?, (self.0.grammar().to_recipe(),)))
    }
}

#[pyclass(module = "premask")]
pub struct ToolStream(tools::ToolStream);

#[pymethods]
impl ToolStream {
    fn feed<'py>(&mut self, text: &Bound<'py, PyAny>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let piece = output_bytes(text)?;
        deltas(text.py(), &detach_if_long(text.py(), piece.len(), || self.0.feed(piece)).map_err(raise)?)
    }

    fn finish<'py>(&mut self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        deltas(py, &self.0.finish().map_err(raise)?)
    }

    fn message(&self) -> ToolMessage {
        ToolMessage(self.0.message())
    }
}
