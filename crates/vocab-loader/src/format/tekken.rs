//! Mistral's `tekken.json`. The special tokens take the first ids, and the ranks follow.
//!
//! The file lists more ranks than the model has, so `config.default_vocab_size` says where to stop.

use std::borrow::Cow;

use mask_cache::TokenId;
use serde::Deserialize;

use super::tiktoken::decode_base64;
use crate::error::Fault;
use crate::table::TokenTable;
use crate::{LoadErrorKind, Place};

/// The special tokens of the files that do not list theirs, which those up to version 7 need not.
#[rustfmt::skip]
const IMPLIED_NAMES: [&str; 20] = [
    "<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]", "[TOOL_RESULTS]",
    "[/TOOL_RESULTS]", "[TOOL_CALLS]", "[IMG]", "<pad>", "[IMG_BREAK]", "[IMG_END]", "[PREFIX]", "[MIDDLE]", "[SUFFIX]",
    "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]", "[TOOL_CONTENT]",
];

#[derive(Deserialize)]
struct Tekken<'a> {
    config: Config,
    #[serde(borrow)]
    vocab: Vec<Rank<'a>>,
    special_tokens: Option<Vec<SpecialToken>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a tekken `config` object")]
struct Config {
    default_vocab_size: TokenId,
    default_num_special_tokens: TokenId,
}

#[derive(Deserialize)]
#[serde(expecting = "a token with `rank` and `token_bytes`")]
struct Rank<'a> {
    rank: TokenId,
    #[serde(borrow)]
    token_bytes: Cow<'a, str>,
}

#[derive(Deserialize)]
#[serde(expecting = "a special token with `rank` and `token_str`")]
struct SpecialToken {
    rank: TokenId,
    token_str: String,
}

pub(super) fn read(text: &str) -> Result<TokenTable, Fault> {
    let tekken: Tekken = serde_json::from_str(text)?;
    let mut table = TokenTable::default();
    table.widen(tekken.config.default_vocab_size.into()).map_err(|kind| kind.at_key("config.default_vocab_size"))?;
    tekken.add_ranks(&mut table)?;
    tekken.add_special_tokens(&mut table).map_err(|kind| kind.at_key("special_tokens"))?;
    table.add_eos(table.special_id_of(b"</s>"));
    Ok(table)
}

impl Tekken<'_> {
    fn add_ranks(&self, table: &mut TokenTable) -> Result<(), Fault> {
        let Config { default_vocab_size: size, default_num_special_tokens: first_id } = self.config;
        let used = size.checked_sub(first_id).and_then(|count| self.vocab.get(..count as usize));
        let expected = LoadErrorKind::Expected("a token for each id between the special ones and `default_vocab_size`");
        let mut buffer = Vec::new();
        for (id, Rank { rank, token_bytes }) in (first_id..).zip(used.ok_or_else(|| expected.at_key("vocab"))?) {
            let added = if *rank == id - first_id {
                decode_base64(token_bytes, &mut buffer).and_then(|bytes| table.insert(id, bytes))
            } else {
                Err(LoadErrorKind::Expected("ranks that count up from 0"))
            };
            added.map_err(|kind| kind.at(Place::Token(id)))?;
        }
        Ok(())
    }

    fn add_special_tokens(&self, table: &mut TokenTable) -> Result<(), LoadErrorKind> {
        let count = self.config.default_num_special_tokens;
        for id in 0..count {
            match IMPLIED_NAMES.get(id as usize).filter(|_| self.special_tokens.is_none()) {
                Some(name) => table.set_special(id, name.as_bytes())?,
                None => table.set_special(id, format!("<SPECIAL_{id}>").as_bytes())?,
            }
        }
        for SpecialToken { rank, token_str } in self.special_tokens.iter().flatten() {
            if *rank >= count {
                return Err(LoadErrorKind::Expected("ranks below `default_num_special_tokens`"));
            }
            table.set_special(*rank, token_str.as_bytes())?;
        }
        Ok(())
    }
}
