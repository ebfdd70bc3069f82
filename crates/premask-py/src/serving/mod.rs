//! `premask._serving`, whose signatures are in `python/premask/_serving.pyi`.

mod cache;
mod outputs;

use pyo3::prelude::*;

pub fn register(parent: &Bound<PyModule>) -> PyResult<()> {
    const NAME: &str = "premask._serving";
    let module = PyModule::new(parent.py(), NAME)?;
    module.add_class::<cache::Cache>()?;
    module.add_class::<cache::Reader>()?;
    module.add_class::<outputs::Batch>()?;
    module.add_class::<outputs::Sequence>()?;
    module.add_function(wrap_pyfunction!(outputs::mask_over_bans, &module)?)?;
    cache::pause_around_forks(&module)?;
    parent.py().import("sys")?.getattr("modules")?.set_item(NAME, module)
}
