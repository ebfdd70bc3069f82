//! What C lends for the length of a call, and the checks that it passes on the way in.
//!
//! Each function takes the `name` of its parameter for its error.

use std::ffi::{CStr, c_char};
use std::path::Path;

use crate::error::{PremaskError, Result};

/// Borrowed bytes, which need not end in a NUL byte.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PremaskText {
    data: *const c_char,
    length: usize,
}

/// The text of a string that ends in a NUL byte. For NULL, it is a text that every call refuses.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn premask_text(string: *const c_char) -> PremaskText {
    // SAFETY: by the header's contract, a string that is not NULL ends in a NUL byte.
    let length = if string.is_null() { usize::MAX } else { unsafe { CStr::from_ptr(string) }.count_bytes() };
    PremaskText { data: string, length }
}

impl PremaskText {
    /// A text for C to read, as long as the owner of `bytes` lives.
    pub(crate) fn lend(bytes: Option<&[u8]>) -> Self {
        let bytes = bytes.filter(|bytes| !bytes.is_empty());
        Self { data: bytes.map_or(c"".as_ptr(), |bytes| bytes.as_ptr().cast()), length: bytes.map_or(0, <[u8]>::len) }
    }

    pub(crate) fn bytes(&self, name: &str) -> Result<&[u8]> {
        // SAFETY: a text that is read came from C, under the header's contract.
        unsafe { array(self.data.cast(), self.length, name) }
    }

    pub(crate) fn text(&self, name: &str) -> Result<&str> {
        utf8(self.bytes(name)?, name)
    }
}

#[inline]
pub(crate) fn required<T>(pointer: Option<T>, name: &str) -> Result<T> {
    pointer.ok_or_else(|| PremaskError::argument(name, "is NULL"))
}

/// # Safety
///
/// Unless it is NULL, `data` points to `length` values that nothing changes during `'a`.
#[inline]
pub(crate) unsafe fn array<'a, T>(data: *const T, length: usize, name: &str) -> Result<&'a [T]> {
    // SAFETY: `has_items` checks all that the caller does not promise.
    Ok(if has_items(data, length, name)? { unsafe { std::slice::from_raw_parts(data, length) } } else { &[] })
}

/// # Safety
///
/// Unless it is NULL, `data` points to `length` values that nothing else uses during `'a`.
#[inline]
pub(crate) unsafe fn array_mut<'a, T>(data: *mut T, length: usize, name: &str) -> Result<&'a mut [T]> {
    // SAFETY: `has_items` checks all that the caller does not promise.
    Ok(if has_items(data, length, name)? { unsafe { std::slice::from_raw_parts_mut(data, length) } } else { &mut [] })
}

/// Like [`array`], where NULL with a length of 0 asks for a default.
///
/// # Safety
///
/// As for [`array`].
pub(crate) unsafe fn optional_array<'a, T>(data: *const T, length: usize, name: &str) -> Result<Option<&'a [T]>> {
    // SAFETY: the caller makes the same promise.
    (!data.is_null() || length > 0).then(|| unsafe { array(data, length, name) }).transpose()
}

/// # Safety
///
/// As for [`array`].
pub(crate) unsafe fn texts(data: *const PremaskText, length: usize, name: &str) -> Result<Vec<String>> {
    // SAFETY: the caller makes the same promise.
    unsafe { array(data, length, name) }?.iter().map(|item| item.text(name).map(String::from)).collect()
}

#[inline]
fn has_items<T>(data: *const T, length: usize, name: &str) -> Result<bool> {
    match length {
        0 => Ok(false),
        _ if data.is_null() => Err(PremaskError::argument(name, "is NULL")),
        _ if !data.is_aligned() => Err(PremaskError::argument(name, "is not aligned")),
        _ if length > isize::MAX as usize / size_of::<T>() => {
            Err(PremaskError::argument(name, format!("cannot have a length of {length}")))
        }
        _ => Ok(true),
    }
}

/// # Safety
///
/// Unless it is NULL, `pointer` is a string that ends in a NUL byte, and that nothing changes during `'a`.
pub(crate) unsafe fn optional_string<'a>(pointer: *const c_char, name: &str) -> Result<Option<&'a str>> {
    // SAFETY: the pointer is not NULL, and the caller promises the rest.
    (!pointer.is_null()).then(|| utf8(unsafe { CStr::from_ptr(pointer) }.to_bytes(), name)).transpose()
}

/// # Safety
///
/// As for [`optional_string`].
pub(crate) unsafe fn string<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    // SAFETY: the caller makes the same promise.
    required(unsafe { optional_string(pointer, name) }?, name)
}

/// A path, which on Unix may be any bytes.
///
/// # Safety
///
/// As for [`optional_string`].
pub(crate) unsafe fn file_path<'a>(pointer: *const c_char, name: &str) -> Result<&'a Path> {
    // SAFETY: the pointer is not NULL, and the caller promises the rest.
    let bytes = required((!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }), name)?.to_bytes();
    #[cfg(unix)]
    let path = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes);
    #[cfg(not(unix))]
    let path = utf8(bytes, name)?;
    Ok(Path::new(path))
}

fn utf8<'a>(bytes: &'a [u8], name: &str) -> Result<&'a str> {
    str::from_utf8(bytes).map_err(|error| PremaskError::argument(name, format!("is not UTF-8: {error}")))
}
