//! Errors as values, and the guard that turns a panic into one.

use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use premask::ErrorKind;

use crate::borrowed::{required, string};

/// Why a call failed.
#[derive(Clone)]
pub struct PremaskError {
    kind: PremaskErrorKind,
    message: CString,
}

/// The classes of error.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum PremaskErrorKind {
    /// There is no error.
    None,
    /// The grammar is wrong, or cannot be enforced.
    Grammar,
    /// The blob is damaged, too new or for another vocabulary.
    Blob,
    /// A limit of size, nesting or ambiguity was passed.
    Limit,
    /// A file could not be read or written.
    Io,
    /// A pointer is NULL, a length is impossible, text is not UTF-8, or an option has no such value.
    Argument,
    /// The progress callback stopped the work.
    Cancelled,
    /// Any other bad input or bad call.
    Other,
    /// A fault in premask itself. Free the objects that the call was given.
    Internal,
}

pub(crate) type Result<T, E = Box<PremaskError>> = std::result::Result<T, E>;

/// Its class.
#[unsafe(no_mangle)]
pub extern "C" fn premask_error_kind(error: Option<&PremaskError>) -> PremaskErrorKind {
    error.map_or(PremaskErrorKind::None, |error| error.kind)
}

/// The whole message, which lives as long as the error. It is empty for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn premask_error_message(error: Option<&PremaskError>) -> *const c_char {
    error.map_or(c"", |error| &error.message).as_ptr()
}

/// An error of the class `PREMASK_ERROR_KIND_OTHER`, for adapters that report as the library does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn premask_error_new(message: *const c_char) -> Box<PremaskError> {
    let message = unsafe { string(message, "message") };
    message.map_or_else(|error| error, |message| PremaskError::new(PremaskErrorKind::Other, message))
}

/// A copy of an error, or NULL for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn premask_error_clone(error: Option<&PremaskError>) -> Option<Box<PremaskError>> {
    error.cloned().map(Box::new)
}

/// Frees an error.
#[unsafe(no_mangle)]
pub extern "C" fn premask_error_free(error: Option<Box<PremaskError>>) {
    drop(error);
}

impl PremaskError {
    #[cold]
    fn new(kind: PremaskErrorKind, message: impl Display) -> Box<Self> {
        let message = CString::new(message.to_string().replace('\0', "\\0")).unwrap_or_default();
        Box::new(Self { kind, message })
    }

    /// The error for the parameter or the option `name`.
    #[cold]
    pub(crate) fn argument(name: &str, fault: impl Display) -> Box<Self> {
        Self::new(PremaskErrorKind::Argument, format_args!("`{name}` {fault}"))
    }
}

impl From<premask::Error> for Box<PremaskError> {
    #[cold]
    fn from(error: premask::Error) -> Self {
        let kind = match error.kind() {
            _ if matches!(error, premask::Error::Cancelled) => PremaskErrorKind::Cancelled,
            ErrorKind::Grammar => PremaskErrorKind::Grammar,
            ErrorKind::Blob => PremaskErrorKind::Blob,
            ErrorKind::Limit => PremaskErrorKind::Limit,
            ErrorKind::Io(_) => PremaskErrorKind::Io,
            ErrorKind::Other => PremaskErrorKind::Other,
        };
        PremaskError::new(kind, error)
    }
}

impl From<premask::MatchError> for Box<PremaskError> {
    fn from(error: premask::MatchError) -> Self {
        premask::Error::from(error).into()
    }
}

/// Runs the body of a call, and gives its error or its panic.
#[inline]
pub(crate) fn guard(body: impl FnOnce() -> Result<()>) -> Option<Box<PremaskError>> {
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
        let message = format!("internal error: {}", cause.unwrap_or("no message"));
        Err(PremaskError::new(PremaskErrorKind::Internal, message))
    });
    outcome.err()
}

/// Like [`guard`], for a call with a result. `out` gets it, or the zero of its type.
#[inline]
pub(crate) fn produce<T: Default>(
    out: Option<&mut MaybeUninit<T>>,
    body: impl FnOnce() -> Result<T>,
) -> Option<Box<PremaskError>> {
    guard(|| {
        let out = required(out, "out")?.write(T::default());
        *out = body()?;
        Ok(())
    })
}

/// Like [`produce`], for a result that C holds by a pointer.
pub(crate) fn create<T>(
    out: Option<&mut MaybeUninit<Option<Box<T>>>>,
    body: impl FnOnce() -> Result<T>,
) -> Option<Box<PremaskError>> {
    produce(out, || Ok(Some(Box::new(body()?))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error() {
        for (error, message) in [
            (guard(|| panic!("plain")), c"internal error: plain"),
            (guard(|| std::panic::panic_any(String::from("with \0"))), c"internal error: with \\0"),
        ] {
            let error = error.unwrap();
            assert!(matches!(error.kind, PremaskErrorKind::Internal));
            assert_eq!(&*error.message, message);
        }
    }
}
