//! The arrays that C is given to keep. Each is a boxed slice in pieces, which its `_free` puts together again.

use std::ffi::c_char;
use std::ptr::{null_mut, slice_from_raw_parts_mut};

use crate::grammar::PremaskElement;

/// Bytes that are yours to free. A NUL byte follows them, which `length` does not count.
#[repr(C)]
pub struct PremaskBuffer {
    data: *mut c_char,
    length: usize,
}

/// Token ids that are yours to free.
#[repr(C)]
pub struct PremaskTokens {
    data: *mut u32,
    length: usize,
}

/// Grammar elements that are yours to free.
#[repr(C)]
pub struct PremaskElements {
    data: *mut PremaskElement,
    length: usize,
}

/// Frees a buffer, and leaves it empty.
#[unsafe(no_mangle)]
pub extern "C" fn premask_buffer_free(buffer: Option<&mut PremaskBuffer>) {
    if let Some(PremaskBuffer { data, length }) = buffer.map(std::mem::take) {
        // SAFETY: these are the pieces that `from` made, which also boxed the NUL byte.
        unsafe { reclaim(data.cast::<u8>(), length.wrapping_add(1)) }
    }
}

/// Frees token ids, and leaves the list empty.
#[unsafe(no_mangle)]
pub extern "C" fn premask_tokens_free(tokens: Option<&mut PremaskTokens>) {
    if let Some(PremaskTokens { data, length }) = tokens.map(std::mem::take) {
        // SAFETY: these are the pieces that `from` made.
        unsafe { reclaim(data, length) }
    }
}

/// Frees elements, and leaves the list empty.
#[unsafe(no_mangle)]
pub extern "C" fn premask_elements_free(elements: Option<&mut PremaskElements>) {
    if let Some(PremaskElements { data, length }) = elements.map(std::mem::take) {
        // SAFETY: these are the pieces that `from` made.
        unsafe { reclaim(data, length) }
    }
}

impl<Bytes: Into<Vec<u8>>> From<Bytes> for PremaskBuffer {
    fn from(bytes: Bytes) -> Self {
        let mut bytes = bytes.into();
        let length = bytes.len();
        bytes.reserve_exact(1);
        bytes.push(0);
        Self { data: release(bytes).cast(), length }
    }
}

impl From<Vec<u32>> for PremaskTokens {
    fn from(tokens: Vec<u32>) -> Self {
        Self { length: tokens.len(), data: release(tokens) }
    }
}

impl From<Vec<PremaskElement>> for PremaskElements {
    fn from(elements: Vec<PremaskElement>) -> Self {
        Self { length: elements.len(), data: release(elements) }
    }
}

macro_rules! empty_by_default {
    ($($array:ty),*) => {$(
        impl Default for $array {
            fn default() -> Self {
                Self { data: null_mut(), length: 0 }
            }
        }
    )*};
}

empty_by_default!(PremaskBuffer, PremaskTokens, PremaskElements);

fn release<T>(items: Vec<T>) -> *mut T {
    Box::into_raw(items.into_boxed_slice()).cast()
}

/// # Safety
///
/// `data` is NULL, or [`release`] made it from `length` items and it is not yet freed.
unsafe fn reclaim<T>(data: *mut T, length: usize) {
    if !data.is_null() {
        // SAFETY: this is the box that `release` took apart.
        drop(unsafe { Box::from_raw(slice_from_raw_parts_mut(data, length)) });
    }
}
