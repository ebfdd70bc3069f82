//! Hugging Face `tokenizer.json` files, in formats 1.0 and 2.0.
//!
//! `model.vocab` lists the pieces, `added_tokens` overrides and extends them, and `decoder` says how they spell bytes.
//! The rest of the file serves encoding, and is skipped.

mod config;
mod decoder;
mod pieces;

use std::path::Path;

use mask_cache::TokenId;
use serde::Deserialize;

use self::config::ModelConfig;
use self::decoder::Step;
use self::pieces::Pieces;
use crate::error::Fault;
use crate::spelling::Spelling;
use crate::table::TokenTable;
use crate::{LoadError, LoadErrorKind};

/// Reads `text`, which came from `path`, with the configuration files beside it.
pub(super) fn read(text: &str, path: &Path) -> Result<TokenTable, LoadError> {
    let tokenizer: Tokenizer = serde_json::from_str(text).map_err(|error| LoadErrorKind::Json(error).within(path))?;
    let mut table = tokenizer.table().map_err(|fault| fault.within(path))?;

    let config = ModelConfig::beside(path)?;
    table.widen(config.vocab_size).map_err(|kind| kind.at_key("vocab_size").within(&config.path))?;
    table.add_eos(config.eos_token_ids);
    let eos_names = config.eos_token.iter().chain(tokenizer.role_to_token.iter().flat_map(|roles| &roles.eos_token));
    table.add_eos(eos_names.filter_map(|name| tokenizer.id_of(name)));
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
#[serde(expecting = "an added token with `id` and `content`")]
struct AddedToken {
    id: TokenId,
    content: String,
    #[serde(default)]
    special: bool,
}

#[derive(Deserialize)]
#[serde(expecting = "an object from roles to tokens")]
struct Roles {
    eos_token: Option<String>,
}

impl Tokenizer<'_> {
    fn table(&self) -> Result<TokenTable, Fault> {
        let spelling = self.spelling().map_err(|kind| kind.at_key("decoder"))?;
        let mut table = TokenTable::default();
        let mut buffer = Vec::new();
        for (id, piece) in self.model.vocab.iter() {
            table.insert(id, spelling.decode(piece, &mut buffer)).map_err(|kind| kind.at_key("model.vocab"))?;
        }
        for AddedToken { id, content, special } in self.added_tokens.iter().flatten() {
            let added = if *special {
                table.set_special(*id, content.as_bytes())
            } else {
                table.replace(*id, spelling.decode(content, &mut buffer))
            };
            added.map_err(|kind| kind.at_key("added_tokens"))?;
        }
        Ok(table)
    }

    fn spelling(&self) -> Result<Spelling, LoadErrorKind> {
        match &self.decoder {
            Some(decoder) => decoder.spelling(),
            None if self.model.byte_level => Ok(Spelling::ByteLevel),
            // Such a tokenizer puts spaces between tokens, so a token has no bytes of its own.
            None => Err(LoadErrorKind::Unsupported("a tokenizer without a decoder".to_owned())),
        }
    }

    fn id_of(&self, name: &str) -> Option<TokenId> {
        let added = self.added_tokens.iter().flatten().map(|token| (token.id, token.content.as_str()));
        added.chain(self.model.vocab.iter()).find(|&(_, piece)| piece == name).map(|(id, _)| id)
    }
}
