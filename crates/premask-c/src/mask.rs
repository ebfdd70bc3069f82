//! Masks for a batch, and applying a mask to logits.

use std::ptr::NonNull;

use crate::borrowed::{array, array_mut};
use crate::error::{PremaskError, Result, guard};
use crate::matcher::PremaskMatcher;

/// Fills `count` rows of `words` words each, one for each matcher. The row of a NULL matcher allows everything.
///
/// If some rows fail, the others are still filled, the failed ones allow nothing, and the error names them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn premask_fill_bitmasks(
    matchers: *const Option<NonNull<PremaskMatcher>>,
    count: usize,
    masks: *mut u32,
    words: usize,
) -> Option<Box<PremaskError>> {
    let mut failed_rows = None;
    let fill_rows = |masks: &mut [u32]| {
        let matchers = unsafe { array(matchers, count, "matchers") }?;
        if words == 0 && count > 0 {
            return Err(PremaskError::argument("words", "is 0"));
        }
        let mut distinct = Vec::from_iter(matchers.iter().flatten());
        distinct.sort_unstable();
        if distinct.windows(2).any(|pair| pair[0] == pair[1]) {
            return Err(PremaskError::argument("matchers", "has one matcher twice"));
        }
        // SAFETY: the caller lends each matcher, and no two are the same.
        let matchers = matchers.iter().map(|matcher| matcher.map(|mut matcher| &mut unsafe { matcher.as_mut() }.inner));
        failed_rows = premask::fill_bitmasks(matchers.zip(masks.chunks_mut(words.max(1)))).err().map(Into::into);
        Ok(())
    };
    unsafe { fill(masks, count.saturating_mul(words), fill_rows) }.or(failed_rows)
}

/// Sets to -INFINITY the logit of each token that `mask` does not allow, or does not cover.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn premask_apply_bitmask(
    logits: *mut f32,
    count: usize,
    mask: *const u32,
    words: usize,
) -> Option<Box<PremaskError>> {
    unsafe { apply(logits, count, mask, words, f32::NEG_INFINITY) }
}

/// The same for 16-bit logits. `blocked` is the bits of their -infinity: 0xFC00 in float16 and 0xFF80 in bfloat16.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn premask_apply_bitmask_16(
    logits: *mut u16,
    count: usize,
    mask: *const u32,
    words: usize,
    blocked: u16,
) -> Option<Box<PremaskError>> {
    unsafe { apply(logits, count, mask, words, blocked) }
}

/// # Safety
///
/// As for [`array_mut`] and [`array`].
unsafe fn apply<T: premask::Logit>(
    logits: *mut T,
    count: usize,
    mask: *const u32,
    words: usize,
    blocked: T,
) -> Option<Box<PremaskError>> {
    guard(|| {
        let logits = unsafe { array_mut(logits, count, "logits") }?;
        let mask = unsafe { array(mask, words, "mask") };
        // A mask that cannot be read allows nothing.
        premask::apply_bitmask(logits, mask.as_deref().unwrap_or_default(), blocked);
        mask.map(drop)
    })
}

/// Has `write` fill a mask. If it fails in any way, the mask allows nothing.
///
/// # Safety
///
/// As for [`array_mut`].
#[inline]
pub(crate) unsafe fn fill(
    mask: *mut u32,
    words: usize,
    write: impl FnOnce(&mut [u32]) -> Result<()>,
) -> Option<Box<PremaskError>> {
    match unsafe { array_mut(mask, words, "mask") } {
        Ok(mask) => guard(|| write(mask)).inspect(|_| mask.fill(0)),
        Err(error) => Some(error),
    }
}
