//! Rising lists of tokens as the gaps between them: one byte for a gap below 128, two below 32,768, and else four.

use crate::TokenId;

/// The first of two bytes has its top bit set. This pair stands for "four more bytes".
const ESCAPE: u16 = u16::MAX;

pub(super) fn write(tokens: &[TokenId], out: &mut Vec<u8>) {
    let mut previous = 0;
    for &token in tokens {
        match token - std::mem::replace(&mut previous, token) {
            gap @ ..0x80 => out.push(gap as u8),
            gap @ ..0x7FFF => out.extend((gap as u16 | 0x8000).to_be_bytes()),
            gap => out.extend(ESCAPE.to_be_bytes().into_iter().chain(gap.to_be_bytes())),
        }
    }
}

/// Reads `count` tokens off the front of `bytes`. `None` if they run out, or if a token is not below `limit`.
#[inline]
pub(super) fn read(bytes: &mut &[u8], count: u32, limit: usize, mut visit: impl FnMut(TokenId)) -> Option<()> {
    let mut token = 0;
    for _ in 0..count {
        let (gap, rest) = match *bytes {
            [low @ ..0x80, rest @ ..] => (usize::from(*low), rest),
            [0xFF, 0xFF, rest @ ..] => {
                rest.split_first_chunk().map(|(gap, rest)| (u32::from_be_bytes(*gap) as usize, rest))?
            }
            [high, low, rest @ ..] => (usize::from(u16::from_be_bytes([high & 0x7F, *low])), rest),
            _ => return None,
        };
        (token, *bytes) = (Some(gap.saturating_add(token)).filter(|&token| token < limit)?, rest);
        visit(token as TokenId);
    }
    Some(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_size_of_gap_reads_back() {
        let tokens: Vec<_> = [0, 1, 127, 128, 32_766, 32_767, 32_768, 1 << 21]
            .iter()
            .scan(0, |sum, gap| Some(std::mem::replace(sum, *sum + gap) + gap))
            .collect();
        let (mut bytes, mut read) = (Vec::new(), Vec::new());
        super::write(&tokens, &mut bytes);
        assert_eq!(super::read(&mut &bytes[..], 8, 1 << 22, |token| read.push(token)), Some(()));
        assert_eq!(read, tokens);
        assert_eq!(super::read(&mut &bytes[..], 8, 1 << 21, drop), None);
    }
}
