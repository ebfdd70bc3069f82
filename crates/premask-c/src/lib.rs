//! The C API of premask. `include/premask.h` is generated from this crate, and opens with the rules of every call.
//!
//! A C pointer to one value arrives as an `Option` of a reference or a box, so only arrays and strings need `unsafe`.
//! Outside `borrowed` and `owned`, an `unsafe` block only hands the caller's promise about one of those to `borrowed`.
//!
//! Invariant: no panic reaches C. Every call that does more than read a field runs inside `error::guard`.
#![allow(unsafe_code)]
#![allow(clippy::missing_safety_doc)] // The header states the one contract that all calls share.

mod borrowed;
mod compiled;
mod error;
mod grammar;
mod limits;
mod mask;
mod matcher;
mod options;
mod owned;
mod reference;
mod tools;
mod vocabulary;

use std::ffi::c_char;

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn premask_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
