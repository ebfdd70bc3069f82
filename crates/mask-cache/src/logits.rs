//! Applies a mask to logits on the CPU.

use std::hint::{black_box, select_unpredictable};

use multiversion::multiversion;
use multiversion::target::target_cfg_f;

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
    // AVX2 has masked stores for 32 and 64 bits, which take several times as long as plain ones on AMD's Zen 3.
    let has_slow_blend =
        size_of::<T>() >= 4 && target_cfg_f!(all(target_feature = "avx2", not(target_feature = "avx512f")));
    for (block, &word) in blocks.iter_mut().zip(mask) {
        match word {
            // Inside free text nearly every word is full, and writing it would only dirty the cache.
            u32::MAX => {}
            _ if !has_slow_blend => blend(block, word, blocked),
            0 => block.fill(blocked),
            _ => rewrite(block, word, blocked),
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

/// Like [`blend`], but stores every logit. The compiler cannot see that the allowed ones are unchanged.
#[inline(always)]
fn rewrite<T: Logit>(logits: &mut [T; 32], word: u32, blocked: T) {
    let before = *black_box(&*logits);
    for (bit, logit) in logits.iter_mut().enumerate() {
        *logit = select_unpredictable(word & 1 << bit != 0, before[bit], blocked);
    }
}
