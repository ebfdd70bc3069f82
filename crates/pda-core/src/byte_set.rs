//! A set of bytes in four machine words.

use std::ops::{BitAnd, BitOrAssign, Not, RangeInclusive};

use serde::{Deserialize, Serialize};

/// A set of bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ByteSet([u64; 4]);

impl ByteSet {
    /// Whether `byte` is a member.
    #[inline]
    pub fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 == 1
    }

    /// Adds `byte`.
    #[inline]
    pub fn insert(&mut self, byte: u8) {
        self.0[usize::from(byte / 64)] |= 1 << (byte % 64);
    }

    /// Adds every byte of `range`.
    #[inline]
    pub fn insert_range(&mut self, range: RangeInclusive<u8>) {
        let (first, last) = (usize::from(*range.start()), usize::from(*range.end()));
        for (word, bits) in self.0.iter_mut().enumerate().take(last / 64 + 1).skip(first / 64) {
            let (low, high) = (first.max(word * 64) % 64, last.min(word * 64 + 63) % 64);
            *bits |= u64::MAX << low & u64::MAX >> (63 - high);
        }
    }

    /// Whether the two sets have a byte in common.
    #[inline]
    pub fn intersects(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).any(|(a, b)| a & b != 0)
    }

    /// Whether every byte of `other` is a member.
    pub fn includes(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(a, b)| b & !a == 0)
    }

    /// The number of members.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        self.0 == [0; 4]
    }

    /// The number of bytes that are in only one of the two sets.
    pub fn distance(&self, other: &Self) -> usize {
        Self(std::array::from_fn(|word| self.0[word] ^ other.0[word])).len()
    }

    /// The set as bits, from byte 0 up.
    pub fn words(&self) -> [u64; 4] {
        self.0
    }

    /// The members, in rising order.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = u8> + use<> {
        let (mut words, mut index) = (self.0, 0);
        std::iter::from_fn(move || {
            while *words.get(index)? == 0 {
                index += 1;
            }
            let bit = words[index].trailing_zeros() as usize;
            words[index] &= words[index] - 1;
            Some((index * 64 + bit) as u8)
        })
    }
}

impl BitAnd for ByteSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl Not for ByteSet {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(self.0.map(|word| !word))
    }
}

impl BitOrAssign for ByteSet {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(a, b)| *a |= b);
    }
}

impl FromIterator<u8> for ByteSet {
    fn from_iter<I: IntoIterator<Item = u8>>(bytes: I) -> Self {
        let mut set = Self::default();
        bytes.into_iter().for_each(|byte| set.insert(byte));
        set
    }
}
