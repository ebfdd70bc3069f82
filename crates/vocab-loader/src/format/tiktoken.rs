//! tiktoken files: each line is a token's bytes in base64, a space and its rank, which is its id.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use mask_cache::TokenId;

use crate::error::Fault;
use crate::table::TokenTable;
use crate::{LoadErrorKind, Place};

pub(super) fn read(text: &str) -> Result<TokenTable, Fault> {
    let mut lines = (1..).zip(text.lines().map(str::trim_ascii)).filter(|(_, line)| !line.is_empty()).peekable();
    let starts_with_rank = lines.peek().and_then(|(_, line)| split(line)).is_some_and(|(_, rank)| is_number(rank));
    if !starts_with_rank {
        return Err(LoadErrorKind::UnknownFormat.into());
    }

    let mut table = TokenTable::open_ended();
    let mut buffer = Vec::new();
    for (number, line) in lines {
        let inserted = parse_line(line, &mut buffer).and_then(|id| table.insert(id, &buffer));
        inserted.map_err(|kind| kind.at(Place::Line(number)))?;
    }
    Ok(table)
}

/// Returns the line's rank, and leaves its bytes in `buffer`.
fn parse_line(line: &str, buffer: &mut Vec<u8>) -> Result<TokenId, LoadErrorKind> {
    let (base64, rank) = split(line).ok_or(LoadErrorKind::Expected("a token in base64, a space and a rank"))?;
    decode_base64(base64, buffer)?;
    rank.parse().map_err(|_| LoadErrorKind::Expected("a rank that is an unsigned 32-bit integer"))
}

/// A token's bytes. They are written into `buffer`, which the caller reuses for each token.
pub(super) fn decode_base64<'a>(base64: &str, buffer: &'a mut Vec<u8>) -> Result<&'a [u8], LoadErrorKind> {
    buffer.clear();
    // Dropping the padding admits the lone `=` that Whisper's file has for an empty token.
    let decoded = STANDARD_NO_PAD.decode_vec(base64.trim_end_matches('='), buffer);
    decoded.map_err(|_| LoadErrorKind::Expected("a token in base64"))?;
    Ok(buffer)
}

fn split(line: &str) -> Option<(&str, &str)> {
    let (base64, rank) = line.split_at(line.bytes().position(|byte| byte.is_ascii_whitespace())?);
    Some((base64, rank.trim_ascii_start()))
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}
