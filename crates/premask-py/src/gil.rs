//! When and how a call lets other Python threads run.
//!
//! Getting the GIL back can mean waiting 5 ms for another thread. So a call that takes microseconds keeps it.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use premask::Progress;
use pyo3::marker::Ungil;
use pyo3::prelude::*;

use crate::errors::raise;

/// Runs `work` on an input of `length` bytes or tokens, and without the GIL if that is long.
#[inline]
pub fn detach_if_long<T: Ungil>(py: Python, length: usize, work: impl FnOnce() -> T + Ungil) -> T {
    const LONG: usize = 4096;
    if length < LONG { work() } else { py.detach(work) }
}

/// Runs `work` without the GIL. Through its progress callback, Ctrl-C or setting the event `cancel` stops it.
pub fn interruptibly<T: Send>(
    py: Python,
    cancel: Option<Py<PyAny>>,
    work: impl FnOnce(&mut dyn FnMut(Progress) -> ControlFlow<()>) -> premask::Result<T> + Send,
) -> PyResult<T> {
    const PERIOD: Duration = Duration::from_millis(50);
    let check = |py: Python| match &cancel {
        Some(event) if event.call_method0(py, "is_set")?.is_truthy(py)? => Err(raise(premask::Error::Cancelled)),
        _ => py.check_signals(),
    };
    check(py)?;
    let (mut interruption, mut checked) = (Ok(()), Instant::now());
    let result = py.detach(|| {
        work(&mut |_| {
            if interruption.is_ok() && checked.elapsed() > PERIOD {
                (interruption, checked) = (Python::attach(check), Instant::now());
            }
            if interruption.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })
    });
    interruption.and_then(|()| result.map_err(raise))
}
