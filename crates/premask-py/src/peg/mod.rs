//! `premask.peg`.

use pyo3::prelude::*;

pub fn register(_module: &Bound<PyModule>) -> PyResult<()> {
    Ok(())
}

pub fn grammar(
    _parser: &Bound<PyAny>,
    _lazy: bool,
    _options: &premask::SchemaOptions,
) -> PyResult<crate::grammar::Grammar> {
    Err(crate::errors::GrammarError::new_err("a parser cannot be read yet"))
}
