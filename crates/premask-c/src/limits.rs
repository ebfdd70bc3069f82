//! Limits. They go by name, so that a release can add one without changing the size of any struct.

use std::ffi::{c_char, c_void};

use premask::Limits;

use crate::borrowed::{array, required, string};
use crate::error::{PremaskError, guard};

/// A new value for one limit, such as `{"max_nesting", 100}`.
#[repr(C)]
pub struct PremaskLimit {
    name: *const c_char,
    value: u64,
}

/// Calls `job` with `context`, and returns its result. Meanwhile, each grammar that this thread reads, compiles or loads
/// is held to `limits`. Those that are not named stay as they were.
///
/// `job` must return: it cannot leave by an exception or by `longjmp`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn premask_with_limits(
    limits: *const PremaskLimit,
    count: usize,
    job: Option<unsafe extern "C" fn(context: *mut c_void) -> Option<Box<PremaskError>>>,
    context: *mut c_void,
) -> Option<Box<PremaskError>> {
    guard(|| {
        let job = required(job, "job")?;
        let mut fields = serde_json::to_value(Limits::in_force()).expect("limits are a struct of integers");
        for limit in unsafe { array(limits, count, "limits") }? {
            fields[unsafe { string(limit.name, "name") }?] = limit.value.into();
        }
        let limits: Limits = serde_json::from_value(fields)
            .map_err(|error| PremaskError::argument("limits", format!("is wrong: {error}")))?;
        // SAFETY: the callback and its context came together from C.
        limits.apply(|| unsafe { job(context) }).map_or(Ok(()), Err)
    })
}
