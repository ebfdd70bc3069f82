//! Decodes the first character of bytes that may stop inside it.

use std::ops::Range;

pub(super) enum Next<'a> {
    /// A whole character, and the bytes after it.
    Char(char, &'a [u8]),
    /// The bytes stop inside a character, which is one of these code points.
    Partial(Range<u32>),
    Invalid,
}

pub(super) fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

/// Reads from the start of `bytes`, which must not be empty.
pub(super) fn next(bytes: &[u8]) -> Next<'_> {
    let (length, lead_bits, least) = match bytes[0] {
        ascii @ 0..0x80 => return Next::Char(ascii.into(), &bytes[1..]),
        lead @ 0xC0..0xE0 => (2, lead & 0x1F, 0x80),
        lead @ 0xE0..0xF0 => (3, lead & 0x0F, 0x800),
        lead @ 0xF0..0xF8 => (4, lead & 0x07, 0x1_0000),
        _ => return Next::Invalid,
    };
    let (present, rest) = bytes.split_at(length.min(bytes.len()));
    if !present[1..].iter().all(|&byte| is_continuation(byte)) {
        return Next::Invalid;
    }
    let known = present[1..].iter().fold(u32::from(lead_bits), |bits, byte| bits << 6 | u32::from(byte & 0x3F));
    let missing_bits = 6 * (length - present.len());
    if missing_bits > 0 {
        return Next::Partial((known << missing_bits).max(least)..(known + 1) << missing_bits);
    }
    char::from_u32(known).filter(|_| known >= least).map_or(Next::Invalid, |char| Next::Char(char, rest))
}
