//! Operations on masks. Token `t` is bit `t % 32` of word `t / 32`.
//!
//! The loops over whole masks are compiled for several instruction sets, and one is chosen at run time.

use multiversion::multiversion;

use crate::TokenId;

#[inline]
pub(crate) fn has(mask: &[u32], token: TokenId) -> bool {
    mask[token as usize / 32] >> (token % 32) & 1 == 1
}

#[inline]
pub(crate) fn set(mask: &mut [u32], token: TokenId) {
    mask[token as usize / 32] |= 1 << (token % 32);
}

#[inline]
pub(crate) fn clear(mask: &mut [u32], token: TokenId) {
    mask[token as usize / 32] &= !(1 << (token % 32));
}

#[inline]
pub(crate) fn flip(mask: &mut [u32], token: TokenId) {
    mask[token as usize / 32] ^= 1 << (token % 32);
}

#[inline]
pub(crate) fn set_all(mask: &mut [u32], tokens: &[TokenId]) {
    tokens.iter().for_each(|&token| set(mask, token));
}

#[inline]
pub(crate) fn clear_all(mask: &mut [u32], tokens: &[TokenId]) {
    tokens.iter().for_each(|&token| clear(mask, token));
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(crate) fn unite(mask: &mut [u32], other: &[u32]) {
    mask.iter_mut().zip(other).for_each(|(word, other)| *word |= other);
}

/// Clears the tokens that `other` lacks, and says whether there were any.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(crate) fn intersect(mask: &mut [u32], other: &[u32]) -> bool {
    mask.iter_mut().zip(other).fold(0, |lost, (word, other)| lost | std::mem::replace(word, *word & other) & !other)
        != 0
}

#[multiversion(targets("x86_64+avx512f+avx512vpopcntdq", "x86_64+avx2+popcnt"))]
pub(crate) fn count(mask: &[u32]) -> usize {
    mask.iter().map(|word| word.count_ones()).sum::<u32>() as usize
}

/// The number of tokens in a mask, and a quick hash for finding a likely twin.
#[multiversion(targets("x86_64+avx512f+avx512vpopcntdq", "x86_64+avx2+popcnt"))]
pub(crate) fn digest(mask: &[u32]) -> (usize, u32) {
    let (mut count, mut hash, mut factor) = (0, 0u32, 1u32);
    for word in mask {
        count += word.count_ones();
        hash = hash.wrapping_add((word ^ word >> 15).wrapping_mul(factor));
        factor = factor.wrapping_add(0x9E37_79BA);
    }
    (count as usize, hash)
}

/// In how many tokens two masks differ, if that is at most `limit`.
#[multiversion(targets("x86_64+avx512f+avx512vpopcntdq", "x86_64+avx2+popcnt"))]
pub(crate) fn distance(a: &[u32], b: &[u32], limit: usize) -> Option<usize> {
    let mut distance = 0;
    for (a, b) in a.chunks(256).zip(b.chunks(256)) {
        distance += a.iter().zip(b).map(|(a, b)| (a ^ b).count_ones()).sum::<u32>() as usize;
        if distance > limit {
            return None;
        }
    }
    Some(distance)
}

/// The tokens that `mask` allows, in rising order.
pub fn allowed_tokens(mask: &[u32]) -> Vec<TokenId> {
    let mut tokens = Vec::new();
    list_surplus(mask, &vec![0; mask.len()], &mut tokens);
    tokens
}

/// Appends the tokens that `mask` has and `other` lacks, in rising order.
#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
pub(crate) fn list_surplus(mask: &[u32], other: &[u32], tokens: &mut Vec<TokenId>) {
    const BLOCK: usize = 32;
    let mut list = |index: usize| {
        let mut word = mask[index] & !other[index];
        while word != 0 {
            tokens.push(index as u32 * 32 + word.trailing_zeros());
            word &= word - 1;
        }
    };
    let (blocks, other_blocks) = (mask.as_chunks::<BLOCK>().0, other.as_chunks::<BLOCK>().0);
    for (block, (words, others)) in blocks.iter().zip(other_blocks).enumerate() {
        // One bit for each word that has a surplus, which compiles to a few vector comparisons.
        let mut occupied =
            (0..BLOCK).fold(0u32, |occupied, word| occupied | u32::from(words[word] & !others[word] != 0) << word);
        while occupied != 0 {
            list(block * BLOCK + occupied.trailing_zeros() as usize);
            occupied &= occupied - 1;
        }
    }
    (blocks.len() * BLOCK..mask.len()).for_each(list);
}
