//! Applies a mask to logits on the CPU.

use multiversion::multiversion;

/// A type that holds one logit.
pub trait Logit: Copy {}

impl Logit for f32 {}
impl Logit for f64 {}
/// The bits of a 16-bit float.
impl Logit for u16 {}

/// Sets to `blocked` the logit of each token that `mask` does not allow, and of each token past the end of `mask`.
#[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
pub fn apply_bitmask<T: Logit>(logits: &mut [T], mask: &[u32], blocked: T) {
    let (covered, beyond) = logits.split_at_mut(logits.len().min(mask.len() * 32));
    beyond.fill(blocked);
    let (blocks, last) = covered.as_chunks_mut::<32>();
    for (block, &word) in blocks.iter_mut().zip(mask) {
        // Inside free text nearly every word is full, and writing it would only dirty the cache.
        if word != u32::MAX {
            blend(block, word, blocked);
        }
    }
    if let Some(&word) = mask.get(blocks.len()) {
        blend(last, word, blocked);
    }
}

#[inline(always)]
fn blend<T: Logit>(logits: &mut [T], word: u32, blocked: T) {
    for (bit, logit) in logits.iter_mut().enumerate() {
        *logit = if word & 1 << bit != 0 { *logit } else { blocked };
    }
}
