//! GGUF files. The tokenizer is in the metadata at the head of the file, so the tensors are never read.
//!
//! A token's bytes are those that llama.cpp gives it, except that fillers get none.

mod eos;
mod metadata;
mod reader;

use std::fs::File;

use mask_cache::TokenId;

use self::metadata::{Metadata, key};
use crate::error::Fault;
use crate::spelling::{METASPACE, Spelling, fallback_byte};
use crate::table::TokenTable;
use crate::{LoadErrorKind, Place};

pub(super) const MAGIC: &[u8] = b"GGUF";

/// The pre-tokenizers whose `gpt2` model writes `▁` for a space instead of using GPT-2's table.
const METASPACE_PRE_TOKENIZERS: [&str; 5] =
    ["gemma4", "granite-embed-multi-311m", "mmbert", "sarvam-moe", "domyn-small"];

/// The values in `tokenizer.ggml.token_type`.
mod token_type {
    pub(super) const UNDEFINED: i64 = 0;
    pub(super) const NORMAL: i64 = 1;
    pub(super) const UNKNOWN: i64 = 2;
    pub(super) const CONTROL: i64 = 3;
    pub(super) const USER_DEFINED: i64 = 4;
    pub(super) const UNUSED: i64 = 5;
    pub(super) const BYTE: i64 = 6;
}

pub(super) fn read(file: File) -> Result<TokenTable, Fault> {
    let metadata = Metadata::read(file)?;
    let spelling = spelling(&metadata)?;
    let mut table = TokenTable::default();
    let mut buffer = Vec::new();
    for (id, piece) in (0..).zip(metadata.pieces.iter()) {
        let kind = metadata.token_types.get(id as usize).copied().unwrap_or(token_type::NORMAL);
        let added = match kind {
            _ if is_padding(id, piece) => table.insert(id, b""),
            token_type::NORMAL => {
                table.insert(id, str::from_utf8(piece).map_or(piece, |piece| spelling.decode(piece, &mut buffer)))
            }
            token_type::UNKNOWN | token_type::CONTROL => table.set_special(id, piece),
            token_type::USER_DEFINED => table.insert(id, piece),
            token_type::UNDEFINED | token_type::UNUSED => table.insert(id, b""),
            token_type::BYTE => match fallback_byte(piece) {
                Some(byte) => table.insert(id, &[byte]),
                None => Err(LoadErrorKind::Expected("a byte token of the form <0xHH>")),
            },
            _ => Err(LoadErrorKind::Unsupported(format!("token type {kind}"))),
        };
        added.map_err(|kind| kind.at(Place::Token(id)))?;
    }
    table.add_eos(eos::token_ids(&metadata));
    Ok(table)
}

/// How the normal tokens are spelled.
fn spelling(metadata: &Metadata) -> Result<Spelling, Fault> {
    let metaspace = Spelling::Text { space: METASPACE, byte_fallback: false };
    match metadata.model.as_str() {
        "llama" | "t5" | "gemma4" => Ok(metaspace),
        "gpt2" if METASPACE_PRE_TOKENIZERS.contains(&metadata.pre_tokenizer.as_str()) => Ok(metaspace),
        "gpt2" => Ok(Spelling::ByteLevel),
        "" => Err(LoadErrorKind::Expected("the name of a tokenizer model").at_key(key::MODEL)),
        other => Err(LoadErrorKind::Unsupported(format!("the tokenizer model {other:?}")).at_key(key::MODEL)),
    }
}

/// Whether llama.cpp's converter made the token up to reach the width of the logits. Older files type these as text.
fn is_padding(id: TokenId, piece: &[u8]) -> bool {
    piece.starts_with(b"[PAD") && piece == format!("[PAD{id}]").as_bytes()
}
