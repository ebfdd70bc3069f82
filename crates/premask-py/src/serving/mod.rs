//! `premask._serving`, whose signatures are in `python/premask/_serving.pyi`.

mod cache;
mod drafts;
mod outputs;
mod process;

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;

pub fn register(parent: &Bound<PyModule>) -> PyResult<()> {
    const NAME: &str = "premask._serving";
    let module = PyModule::new(parent.py(), NAME)?;
    module.add_class::<cache::Cache>()?;
    module.add_class::<cache::Reader>()?;
    module.add_class::<outputs::Batch>()?;
    module.add_class::<outputs::Sequence>()?;
    module.add_function(wrap_pyfunction!(outputs::mask_over_bans, &module)?)?;
    module.add_function(wrap_pyfunction!(drafts::fill_along_chains, &module)?)?;
    module.add_function(wrap_pyfunction!(drafts::fill_along_trees, &module)?)?;
    process::register_hooks(parent.py())?;
    parent.py().import("sys")?.getattr("modules")?.set_item(NAME, module)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
