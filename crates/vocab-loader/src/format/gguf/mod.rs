//! GGUF files. The tokenizer is in the metadata at the head of the file, so the tensors are never read.
//!
//! A token's bytes are those that llama.cpp gives it, except that fillers get none.

mod eos;
mod metadata;
mod reader;

use std::fs::File;

use mask_cache::TokenId;

use self::metadata::{Metadata, key};
use super::token_type;
use crate::error::Fault;
use crate::spelling::{METASPACE, Spelling};
use crate::table::TokenTable;
use crate::{LoadErrorKind, Place};

pub(super) const MAGIC: &[u8] = b"GGUF";

/// The pre-tokenizers whose `gpt2` model writes `▁` for a space instead of using GPT-2's table.
const METASPACE_PRE_TOKENIZERS: [&str; 5] =
    ["gemma4", "granite-embed-multi-311m", "mmbert", "sarvam-moe", "domyn-small"];

pub(super) fn read(file: File) -> Result<TokenTable, Fault> {
    let metadata = Metadata::read(file)?;
    let mut table = TokenTable::spelled(spelling(&metadata)?);
    for (id, piece) in (0..).zip(metadata.pieces.iter()) {
        let declared = metadata.token_types.get(id as usize).copied().unwrap_or(token_type::NORMAL);
        let kind = if is_padding(id, piece) { token_type::UNUSED } else { declared };
        token_type::add(&mut table, id, piece, kind).map_err(|kind| kind.at(Place::Token(id)))?;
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
