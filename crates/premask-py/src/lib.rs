//! The native module of the `premask` Python package. It converts arguments and results, and decides nothing.
//!
//! `python/premask/_premask.pyi` has the signatures and the documentation.

mod arrays;
mod compiled;
mod errors;
mod gil;
mod grammar;
mod json;
mod limits;
mod matcher;
mod peg;
mod schema;
mod serving;
mod tools;
mod vocabulary;

#[pyo3::pymodule]
mod _premask {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        arrays::mask_logits,
        compiled::{CompiledGrammar, compile},
        errors::{BlobError, CancelledError, Error, GrammarError, LimitError},
        grammar::Grammar,
        limits::Limits,
        matcher::{Matcher, ReferenceMatcher, fill_bitmasks},
        vocabulary::Vocabulary,
    };

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn register(module: &Bound<PyModule>) -> PyResult<()> {
        [crate::peg::register, crate::serving::register, crate::tools::register].iter().try_for_each(|add| add(module))
    }

    #[pyfunction]
    fn run_command(py: Python, args: Vec<std::ffi::OsString>) -> u8 {
        py.detach(|| premask_cli::run(args))
    }
}
