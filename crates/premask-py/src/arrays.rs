//! Borrows the rows of NumPy arrays and CPU tensors as slices, after checking that this is safe.
//!
//! A step takes a few hundred nanoseconds, and the borrow tracking of the `numpy` crate would add a third to that. So
//! this module reads the array's header itself, and holds all the `unsafe` code of the package.
#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ops::Range;

use numpy::npyffi::{NPY_ARRAY_ALIGNED, NPY_ARRAY_WRITEABLE};
use numpy::{Element, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use premask::Logit;
use pyo3::prelude::*;

use crate::errors::Error;

/// A writable matrix whose rows are contiguous and do not overlap. A vector counts as one row.
pub struct Matrix<'py, T> {
    /// Keeps the memory alive.
    array: Bound<'py, PyUntypedArray>,
    rows: usize,
    columns: usize,
    row_stride: isize,
    element: PhantomData<T>,
}

pub type Bitmask<'py> = Matrix<'py, u32>;

impl<'py> Bitmask<'py> {
    #[inline]
    pub fn new(object: &Bound<'py, PyAny>) -> PyResult<Self> {
        let array = match object.cast::<PyUntypedArray>() {
            Ok(array) => array.clone(),
            Err(_) => tensor_as_array(object)?,
        };
        let dtype = array.dtype();
        if !matches!(dtype.kind(), b'i' | b'u') || dtype.itemsize() != 4 || dtype.is_native_byteorder() == Some(false) {
            return Err(Error::new_err(format!("the bitmask must be int32, not {dtype}")));
        }
        Self::of_elements(array, "bitmask")
    }
}

#[cold]
fn tensor_as_array<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyUntypedArray>> {
    let array = object.call_method0(pyo3::intern!(object.py(), "numpy")).and_then(|array| Ok(array.cast_into()?));
    array.map_err(|cause| Error::new_err(format!("the bitmask must be a NumPy array or a tensor on the CPU ({cause})")))
}

impl<'py, T> Matrix<'py, T> {
    /// The caller has checked that the elements of `array` have the size of `T`, for which any bits are a value.
    #[inline]
    fn of_elements(array: Bound<'py, PyUntypedArray>, name: &str) -> PyResult<Self> {
        let (rows, columns, row_stride, column_stride) = match (array.shape(), array.strides()) {
            (&[columns], &[stride]) => (1, columns, 0, stride),
            (&[rows, columns], &[row_stride, stride]) => (rows, columns, row_stride, stride),
            (shape, _) => {
                return Err(Error::new_err(format!("the {name} must have one or two dimensions, not {}", shape.len())));
            }
        };
        const NEEDED: i32 = NPY_ARRAY_ALIGNED | NPY_ARRAY_WRITEABLE;
        // SAFETY: `array` is a live NumPy array, so its header can be read.
        let is_writable = unsafe { (*array.as_array_ptr()).fields.flags } & NEEDED == NEEDED;
        let is_packed = columns <= 1 || column_stride == size_of::<T>() as isize;
        if !is_writable || !is_packed || (rows > 1 && row_stride.unsigned_abs() < columns * size_of::<T>()) {
            return Err(Error::new_err(format!("the {name} must be writable, with each row contiguous")));
        }
        Ok(Self { array, rows, columns, row_stride, element: PhantomData })
    }

    #[inline]
    pub fn row(&mut self, row: i64) -> PyResult<&mut [T]> {
        match usize::try_from(row) {
            // SAFETY: the row exists, and `&mut self` keeps it the only slice of this matrix.
            Ok(index) if index < self.rows => Ok(unsafe { self.slice(index) }),
            _ => Err(Error::new_err(format!("there is no row {row} in a bitmask of {} rows", self.rows))),
        }
    }

    /// The addresses from the lowest row's start to the highest row's end.
    fn span(&self) -> Range<usize> {
        let [first, last] = [0, self.rows.saturating_sub(1)].map(|row| self.row_start(row).addr());
        first.min(last)..first.max(last) + self.columns * size_of::<T>()
    }

    #[inline]
    fn row_start(&self, index: usize) -> *mut T {
        // SAFETY: `array` is a live NumPy array, so its header can be read.
        let data = unsafe { (*self.array.as_array_ptr()).fields.data };
        data.wrapping_offset(index as isize * self.row_stride).cast()
    }

    /// Each row with the same row of `bitmask`.
    pub fn with_masks<'a>(&'a mut self, bitmask: &'a mut Bitmask) -> PyResult<Vec<(&'a mut [T], &'a mut [u32])>> {
        let ([ours, theirs], count) = ([self.span(), bitmask.span()], self.rows);
        if count != bitmask.rows {
            return Err(Error::new_err(format!("the logits have {count} rows, and the bitmask has {}", bitmask.rows)));
        } else if ours.start < theirs.end && theirs.start < ours.end {
            return Err(Error::new_err("the logits and the bitmask must not share memory"));
        }
        Ok(self.rows(count)?.zip(bitmask.rows(count)?).collect())
    }

    /// The first `count` rows.
    pub fn rows(&mut self, count: usize) -> PyResult<impl Iterator<Item = &mut [T]>> {
        if count > self.rows {
            return Err(Error::new_err(format!("{count} rows are needed, and the bitmask has {}", self.rows)));
        }
        let matrix = &*self;
        // SAFETY: each row exists and is taken once, and `&mut self` keeps out other slices.
        Ok((0..count).map(move |index| unsafe { matrix.slice(index) }))
    }

    /// # Safety
    ///
    /// `index` is below `rows`, and no other slice of that row is in use.
    #[inline]
    unsafe fn slice<'a>(&self, index: usize) -> &'a mut [T] {
        // SAFETY: `of_elements` found the row aligned, writable, contiguous and apart from the others. As with any
        // NumPy operation, Python code must not use the row from another thread meanwhile.
        unsafe { std::slice::from_raw_parts_mut(self.row_start(index), self.columns) }
    }
}

impl<'py, T: Element> Matrix<'py, T> {
    /// `name` is for errors.
    pub fn of_type(array: &Bound<'py, PyUntypedArray>, name: &str) -> PyResult<Self> {
        let (found, wanted) = (array.dtype(), T::get_dtype(array.py()));
        if !found.is_equiv_to(&wanted) {
            return Err(Error::new_err(format!("the {name} must be {wanted}, not {found}")));
        }
        Self::of_elements(array.clone(), name)
    }
}

/// The native half of `apply_bitmask`. 16-bit logits come as `uint16`, with the bits of their negative infinity.
#[pyfunction]
#[pyo3(signature = (logits, bitmask, blocked_bits = 0))]
pub fn mask_logits(logits: Bound<PyUntypedArray>, bitmask: &Bound<PyAny>, blocked_bits: u16) -> PyResult<()> {
    let bitmask = &mut Bitmask::new(bitmask)?;
    let applied = mask_as(&logits, bitmask, f32::NEG_INFINITY).or_else(|| mask_as(&logits, bitmask, blocked_bits));
    let applied = applied.or_else(|| mask_as(&logits, bitmask, f64::NEG_INFINITY));
    applied.unwrap_or_else(|| Err(Error::new_err(format!("logits of type {} cannot be masked", logits.dtype()))))
}

/// `None` if the logits are not of type `T`.
fn mask_as<T: Logit + Element>(
    logits: &Bound<PyUntypedArray>,
    bitmask: &mut Bitmask,
    blocked: T,
) -> Option<PyResult<()>> {
    let py = logits.py();
    logits.dtype().is_equiv_to(&T::get_dtype(py)).then(|| {
        let mut logits = Matrix::<T>::of_elements(logits.clone(), "logits")?;
        let (count, rows) = (logits.rows, logits.with_masks(bitmask)?);
        let apply = || rows.into_iter().for_each(|(row, mask)| premask::apply_bitmask(row, mask, blocked));
        // One row takes less time than handing the GIL over and back can.
        if count > 1 {
            py.detach(apply)
        } else {
            apply()
        }
        Ok(())
    })
}
