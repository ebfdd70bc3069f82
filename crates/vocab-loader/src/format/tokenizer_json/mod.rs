//! Hugging Face `tokenizer.json` files, in formats 1.0 and 2.0.
//!
//! `model.vocab` lists the pieces, `added_tokens` overrides and extends them, and `decoder` says how they spell bytes.
//! The rest of the file serves encoding, and is skipped.

mod decoder;
mod pieces;

use serde::Deserialize;

use self::decoder::Step;
use self::pieces::Pieces;
use crate::error::Fault;
use crate::spelling::Spelling;
use crate::table::TokenTable;
use crate::{AddedToken, LoadErrorKind};

pub(crate) fn read(text: &str) -> Result<TokenTable, Fault> {
    let tokenizer: Tokenizer = serde_json::from_str(text)?;
    let mut table = TokenTable::spelled(tokenizer.spelling().map_err(|kind| kind.at_key("decoder"))?);
    for (id, piece) in tokenizer.model.vocab.iter() {
        table.insert_piece(id, piece).map_err(|kind| kind.at_key("model.vocab"))?;
    }
    for token in tokenizer.added_tokens.iter().flatten() {
        table.add(token).map_err(|kind| kind.at_key("added_tokens"))?;
    }
    table.add_eos(tokenizer.role_to_token.and_then(|roles| table.id_of(&roles.eos_token?)));
    Ok(table)
}

#[derive(Deserialize)]
struct Tokenizer<'a> {
    #[serde(borrow)]
    model: Model<'a>,
    added_tokens: Option<Vec<AddedToken>>,
    decoder: Option<Step>,
    role_to_token: Option<Roles>,
}

#[derive(Deserialize)]
#[serde(expecting = "a tokenizer's `model` object")]
struct Model<'a> {
    #[serde(borrow)]
    vocab: Pieces<'a>,
    #[serde(default)]
    byte_level: bool,
}

#[derive(Deserialize)]
#[serde(expecting = "an object from roles to tokens")]
struct Roles {
    eos_token: Option<String>,
}

impl Tokenizer<'_> {
    fn spelling(&self) -> Result<Spelling, LoadErrorKind> {
        match &self.decoder {
            Some(decoder) => decoder.spelling(),
            None if self.model.byte_level => Ok(Spelling::ByteLevel),
            // Such a tokenizer puts spaces between tokens, so a token has no bytes of its own.
            None => Err(LoadErrorKind::Unsupported("a tokenizer without a decoder".to_owned())),
        }
    }
}
