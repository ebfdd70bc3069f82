//! The types of piece, which GGUF and SentencePiece number alike.

use mask_cache::TokenId;

use crate::LoadErrorKind;
use crate::spelling::fallback_byte;
use crate::table::TokenTable;

const UNDEFINED: i64 = 0;
pub(super) const NORMAL: i64 = 1;
const UNKNOWN: i64 = 2;
const CONTROL: i64 = 3;
pub(super) const USER_DEFINED: i64 = 4;
pub(super) const UNUSED: i64 = 5;
const BYTE: i64 = 6;

/// Adds a piece of the type `kind`.
pub(super) fn add(table: &mut TokenTable, id: TokenId, piece: &[u8], kind: i64) -> Result<(), LoadErrorKind> {
    match kind {
        NORMAL => match str::from_utf8(piece) {
            Ok(piece) => table.insert_piece(id, piece),
            Err(_) => table.insert(id, piece),
        },
        UNKNOWN | CONTROL => table.set_special(id, piece),
        USER_DEFINED => table.insert(id, piece),
        UNDEFINED | UNUSED => table.insert(id, b""),
        BYTE => {
            let byte = fallback_byte(piece).ok_or(LoadErrorKind::Expected("a byte token of the form <0xHH>"))?;
            table.insert(id, &[byte])
        }
        _ => Err(LoadErrorKind::Unsupported(format!("token type {kind}"))),
    }
}
