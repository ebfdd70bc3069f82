//! SentencePiece models: a protobuf `ModelProto`, in which a piece's place in the list is its id.

use mask_cache::TokenId;

use super::protobuf::{Value, fields};
use super::token_type;
use crate::error::Fault;
use crate::spelling::{METASPACE, Spelling};
use crate::table::TokenTable;
use crate::{LoadErrorKind, Place};

/// The numbers of the fields that are read, from `sentencepiece_model.proto`.
mod field {
    pub(super) const PIECES: u64 = 1;
    pub(super) const TRAINER_SPEC: u64 = 2;
    pub(super) const NORMALIZER_SPEC: u64 = 3;
    pub(super) const DENORMALIZER_SPEC: u64 = 5;

    pub(super) const PIECE_TEXT: u64 = 1;
    pub(super) const PIECE_TYPE: u64 = 3;
    pub(super) const TRAINER_EOS_PIECE: u64 = 47;
    pub(super) const NORMALIZER_CHARSMAP: u64 = 2;
}

pub(crate) fn read(model: &[u8]) -> Result<TokenTable, Fault> {
    let mut table = TokenTable::spelled(Spelling::Text { space: METASPACE, byte_fallback: false });
    let (mut next_id, mut eos_piece, mut has_settings) = (0, None, false);
    for entry in fields(model) {
        match entry? {
            (field::PIECES, Value::Bytes(piece)) => {
                add_piece(&mut table, next_id, piece).map_err(|kind| kind.at(Place::Token(next_id)))?;
                next_id += 1;
            }
            (field::TRAINER_SPEC, Value::Bytes(spec)) => {
                (eos_piece, has_settings) = (string(spec, field::TRAINER_EOS_PIECE)?, true);
            }
            (field::NORMALIZER_SPEC, _) => has_settings = true,
            (field::DENORMALIZER_SPEC, Value::Bytes(spec)) if string(spec, field::NORMALIZER_CHARSMAP)?.is_some() => {
                return Err(LoadErrorKind::Unsupported("a model that rewrites its decoded text".to_owned()).into());
            }
            _ => {}
        }
    }
    // The settings follow the pieces, and protobuf has no other sign of a file that was cut between two pieces.
    if !has_settings {
        return Err(LoadErrorKind::Truncated.into());
    }
    table.add_eos(table.special_id_of(eos_piece.unwrap_or(b"</s>")));
    Ok(table)
}

fn add_piece(table: &mut TokenTable, id: TokenId, piece: &[u8]) -> Result<(), LoadErrorKind> {
    let (mut text, mut kind) = ("", token_type::NORMAL);
    for entry in fields(piece) {
        match entry? {
            (field::PIECE_TEXT, Value::Bytes(bytes)) => text = str::from_utf8(bytes)?,
            (field::PIECE_TYPE, Value::Integer(number)) => kind = number.cast_signed(),
            _ => {}
        }
    }
    // SentencePiece decodes a user's own piece like any other, where llama.cpp leaves it as written.
    let kind = if kind == token_type::USER_DEFINED { token_type::NORMAL } else { kind };
    token_type::add(table, id, text.as_bytes(), kind)
}

/// A field of a message, unless it is absent or empty.
fn string(message: &[u8], number: u64) -> Result<Option<&[u8]>, LoadErrorKind> {
    fields(message).try_fold(None, |found, entry| match entry? {
        (field, Value::Bytes(bytes)) if field == number && !bytes.is_empty() => Ok(Some(bytes)),
        _ => Ok(found),
    })
}
