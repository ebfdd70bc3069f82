//! `premask.peg`. `python/premask/peg.pyi` has the signatures and the documentation.

mod builder;
mod parser;
mod tree;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::limits::Limits;
use parser::Parser;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    let peg = PyModule::new(module.py(), "peg")?;
    peg.add_class::<builder::Builder>()?;
    peg.add_class::<builder::Peg>()?;
    peg.add_class::<Parser>()?;
    peg.add_class::<parser::Stream>()?;
    peg.add_class::<parser::Event>()?;
    peg.add_class::<tree::Parse>()?;
    peg.add_class::<tree::Node>()?;
    module.add_submodule(&peg)
}

/// A parser that is built, or given in its saved form.
pub fn finished(parser: &Bound<PyAny>, limits: Option<&Limits>) -> PyResult<premask::peg::Parser> {
    match parser.cast::<Parser>() {
        Ok(built) => Ok(built.get().inner.clone()),
        Err(_) if parser.is_instance_of::<builder::Peg>() => {
            Err(PyTypeError::new_err("this parser is not finished: pass what `Builder.build` makes of it"))
        }
        Err(_) => Ok(Parser::from_json(parser, limits)?.inner),
    }
}

/// The bytes of a model's output, which is `str` or `bytes`.
pub fn output_bytes<'a>(output: &'a Bound<PyAny>) -> PyResult<&'a [u8]> {
    match (output.cast::<PyString>(), output.cast::<PyBytes>()) {
        (Ok(text), _) => Ok(text.to_str()?.as_bytes()),
        (_, Ok(bytes)) => Ok(bytes.as_bytes()),
        _ => Err(PyTypeError::new_err(format!("the text must be str or bytes, not {}", output.get_type().name()?))),
    }
}
