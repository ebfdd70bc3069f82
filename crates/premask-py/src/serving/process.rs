//! Stops every cache's background threads around a `fork`, and for good when the interpreter exits.

use std::sync::{Arc, Mutex, Weak};

use premask::serving::Cache;
use pyo3::prelude::*;
use pyo3::types::IntoPyDict;

use super::lock;

static CACHES: Mutex<Vec<Weak<Cache>>> = Mutex::new(Vec::new());

pub fn watch(cache: &Arc<Cache>) {
    let mut caches = lock(&CACHES);
    caches.retain(|cache| cache.strong_count() > 0);
    caches.push(Arc::downgrade(cache));
}

pub fn register_hooks(py: Python) -> PyResult<()> {
    let (pause, resume) = (wrap_pyfunction!(pause, py)?, wrap_pyfunction!(resume, py)?);
    py.import("atexit")?.call_method1("register", (&pause,))?;
    // Windows has no `fork`.
    let Some(register) = py.import("os")?.getattr_opt("register_at_fork")? else { return Ok(()) };
    let hooks = [("before", &pause), ("after_in_parent", &resume), ("after_in_child", &resume)];
    register.call((), Some(&hooks.into_py_dict(py)?)).map(drop)
}

#[pyfunction]
fn pause() {
    lock(&CACHES).iter().filter_map(Weak::upgrade).for_each(|cache| cache.pause());
}

#[pyfunction]
fn resume() {
    lock(&CACHES).iter().filter_map(Weak::upgrade).for_each(|cache| cache.resume());
}
