//! Sorts characters into at most 64 kinds, so that one word says which kinds occur below a trie node.
//!
//! If a state comes back to itself on every character of those kinds, it allows the whole subtree unseen.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use pda_core::ByteSet;

/// A set of kinds of character.
pub(crate) type Kinds = u64;

/// Bytes that are not UTF-8, or are the rest of a character. No state loops on this kind.
pub(crate) const BROKEN: Kinds = 1;

/// A token that stops inside a character. Any state that loops allows those too, unless it matters where tokens end.
pub(crate) const UNFINISHED: Kinds = 1 << 63;

/// The kind of the characters that begin with `lead`.
#[inline]
pub(crate) fn kind_of(lead: u8) -> Kinds {
    KIND_OF[usize::from(lead)]
}

/// The kinds whose characters all begin with one of `leads`.
pub(crate) fn kinds_within(leads: &ByteSet) -> Kinds {
    static LEADS: LazyLock<[ByteSet; 64]> = LazyLock::new(|| {
        std::array::from_fn(|kind| (0..=u8::MAX).filter(|&lead| kind_of(lead) == 1 << kind).collect())
    });
    if leads.is_empty() {
        return 0;
    }
    (0..).zip(&*LEADS).fold(0, |kinds, (kind, needed)| kinds | Kinds::from(leads.includes(needed)) << kind) & !BROKEN
}

/// Each punctuation mark is a kind of its own, since grammars single them out. Letters go together, as do scripts.
static KIND_OF: [Kinds; 256] = {
    let (mut kinds, mut byte, mut unused) = ([BROKEN; 256], 0, 20);
    while byte <= 0xF4 {
        kinds[byte] = 1
            << match byte as u8 {
                0x80..=0xC1 => 0,
                b'a'..=b'z' => 1,
                b'A'..=b'Z' => 2,
                b'0'..=b'9' => 3,
                0xC2 => 4,
                0xC3 => 5,
                0xC4..=0xCD => 6,
                0xCE..=0xCF => 7,
                0xD0..=0xD3 => 8,
                0xD4..=0xDF => 9,
                0xE0 => 10,
                0xE1 => 11,
                0xE2 => 12,
                0xE3 => 13,
                0xE4 => 14,
                0xE5..=0xE9 => 15,
                0xEA..=0xED => 16,
                0xEE..=0xEF => 17,
                0xF0.. => 18,
                b'\t' | b'\n' | b'\r' | b' '..=b'~' => {
                    unused += 1;
                    unused
                }
                _ => 19,
            };
        byte += 1;
    }
    kinds
};

/// What UTF-8 demands of the bytes that are still to come in a character.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Rest {
    missing: u8,
    next: (u8, u8),
}

impl Rest {
    /// The demand after the first byte of a character.
    pub fn after_lead(lead: u8) -> Self {
        let (missing, next) = match lead {
            0xC2..=0xDF => (1, (0x80, 0xBF)),
            0xE0 => (2, (0xA0, 0xBF)),
            0xED => (2, (0x80, 0x9F)),
            0xE1..=0xEF => (2, (0x80, 0xBF)),
            0xF0 => (3, (0x90, 0xBF)),
            0xF4 => (3, (0x80, 0x8F)),
            0xF1..=0xF3 => (3, (0x80, 0xBF)),
            _ => return Self::default(),
        };
        Self { missing, next }
    }

    /// The last of the bytes from `lead` on that all make the same demand.
    pub fn last_lead_like(lead: u8) -> u8 {
        match lead {
            ..=0xC1 => 0xC1,
            0xC2..=0xDF => 0xDF,
            0xE1..=0xEC => 0xEC,
            0xEE..=0xEF => 0xEF,
            0xF1..=0xF3 => 0xF3,
            0xF5.. => 0xFF,
            _ => lead,
        }
    }

    /// The bytes that may come next, and the demand after one of them. `None` if the character is whole.
    pub fn next(self) -> Option<(RangeInclusive<u8>, Self)> {
        Some((self.next.0..=self.next.1, Self { missing: self.missing.checked_sub(1)?, next: (0x80, 0xBF) }))
    }
}
