//! The C API of premask.
