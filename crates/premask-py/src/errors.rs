//! Turns `premask`'s errors into exceptions.

use premask::ErrorKind;
use pyo3::create_exception;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

create_exception!(premask, Error, PyValueError, "Bad input, or a call that cannot be done.");
create_exception!(premask, GrammarError, Error, "The grammar is wrong, or cannot be enforced.");
create_exception!(premask, BlobError, Error, "The blob is damaged, too new or for another vocabulary.");
create_exception!(premask, LimitError, Error, "A limit of size, nesting or ambiguity was passed.");
create_exception!(premask, CancelledError, Error, "The event that was given as `cancel` was set.");

#[cold]
pub fn raise(error: impl Into<premask::Error>) -> PyErr {
    let error = error.into();
    let message = error.to_string();
    match error.kind() {
        _ if matches!(error, premask::Error::Cancelled) => CancelledError::new_err(message),
        ErrorKind::Grammar => GrammarError::new_err(message),
        ErrorKind::Blob => BlobError::new_err(message),
        ErrorKind::Limit => LimitError::new_err(message),
        ErrorKind::Io(kind) => std::io::Error::new(kind, message).into(),
        ErrorKind::Other => Error::new_err(message),
    }
}

/// An integer that must not be negative, or too large for `T`.
pub fn natural<T: TryFrom<i64>>(value: i64, what: &str) -> PyResult<T> {
    value.try_into().map_err(|_| Error::new_err(format!("{value} is not a valid {what}")))
}
