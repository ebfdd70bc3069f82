//! How tokenizers write bytes as strings.
//!
//! A *piece* is a token as its file spells it. Each piece is decoded alone, so `▁yes` keeps its space even though a
//! tokenizer may drop that space at the start of a text.

/// What SentencePiece writes for a space.
pub(crate) const METASPACE: char = '▁';

/// The rule that turns a piece into the token's bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Spelling {
    /// Each character stands for one byte, by GPT-2's table.
    ByteLevel,
    /// UTF-8, except that `space` stands for a space and, with `byte_fallback`, the piece `<0xHH>` is that byte.
    Text { space: char, byte_fallback: bool },
}

impl Default for Spelling {
    /// Each piece is its own UTF-8.
    fn default() -> Self {
        Self::Text { space: ' ', byte_fallback: false }
    }
}

impl Spelling {
    /// The bytes of `piece`. They are written into `buffer`, which the caller reuses for each token.
    pub(crate) fn decode<'a>(self, piece: &'a str, buffer: &'a mut Vec<u8>) -> &'a [u8] {
        buffer.clear();
        match self {
            Self::ByteLevel => {
                for c in piece.chars() {
                    match BYTE_OF_CHAR.get(c as usize) {
                        Some(&Some(byte)) => buffer.push(byte),
                        // As in Hugging Face's decoder, one character outside the table leaves the piece as written.
                        _ => return piece.as_bytes(),
                    }
                }
            }
            Self::Text { space, byte_fallback } => match fallback_byte(piece.as_bytes()) {
                Some(byte) if byte_fallback => buffer.push(byte),
                _ => {
                    for c in piece.chars().map(|c| if c == space { ' ' } else { c }) {
                        buffer.extend(c.encode_utf8(&mut [0; 4]).bytes());
                    }
                }
            },
        }
        buffer
    }
}

/// The byte that a piece of the form `<0xHH>` names.
pub(crate) fn fallback_byte(piece: &[u8]) -> Option<u8> {
    let &[b'<', b'0', b'x', high, low, b'>'] = piece else { return None };
    let digit = |byte: u8| char::from(byte).to_digit(16);
    u8::try_from(digit(high)? * 16 + digit(low)?).ok()
}

/// GPT-2's table, indexed by code point. A printable byte is the character with its own number, and the other 68 take
/// the characters from U+0100 up.
const BYTE_OF_CHAR: [Option<u8>; 256 + 68] = {
    let mut table = [None; 256 + 68];
    let mut next_stand_in = 256;
    let mut byte = 0;
    while byte < 256 {
        if matches!(byte, 33..=126 | 161..=172 | 174..=255) {
            table[byte] = Some(byte as u8);
        } else {
            table[next_stand_in] = Some(byte as u8);
            next_stand_in += 1;
        }
        byte += 1;
    }
    table
};
