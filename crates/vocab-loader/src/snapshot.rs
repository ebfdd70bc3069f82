//! A tokenizer that a program already holds, such as one of transformers.
//!
//! It passes through the readers that its files would, so it gets the same fingerprint.

use std::path::PathBuf;

use mask_cache::{TokenId, Vocabulary};

use crate::error::Fault;
use crate::format::{config, sentencepiece, tokenizer_json};
use crate::source::Source;
use crate::table::TokenTable;
use crate::{AddedToken, LoadError, Place};

/// What a tokenizer in memory says about itself.
#[derive(Clone, Debug)]
pub struct TokenizerSnapshot {
    /// The tokens of the library underneath.
    pub model: TokenizerModel,
    /// Tokens that replace or extend those of `model`.
    pub added_tokens: Vec<AddedToken>,
    /// The end tokens that the tokenizer names.
    pub eos_token_ids: Vec<TokenId>,
    /// The folder or the Hugging Face id that it came from, or an empty string. The model's configuration, if it is
    /// on this machine, gives the width of the logits and further end tokens. Nothing is downloaded.
    pub name_or_path: PathBuf,
}

/// The tokens of a tokenizer library.
#[derive(Clone, Debug)]
pub enum TokenizerModel {
    /// The text of a `tokenizer.json`.
    TokenizerJson(String),
    /// The content of a SentencePiece `.model` file.
    SentencePiece(Vec<u8>),
    /// Each id with its bytes, as tiktoken holds them.
    Ranks(Vec<(TokenId, Vec<u8>)>),
}

impl TokenizerSnapshot {
    /// The vocabulary. `eos_token_ids` replaces the default end tokens. `size` is the width of the model's logits:
    /// ids are dropped, or fillers added, to reach it.
    ///
    /// # Errors
    ///
    /// The tokenizer is of an unsupported kind, its configuration is damaged, or an end token is out of range.
    pub fn to_vocabulary(
        &self,
        eos_token_ids: Option<&[TokenId]>,
        size: Option<usize>,
    ) -> Result<Vocabulary, LoadError> {
        let is_nameless = self.name_or_path.as_os_str().is_empty();
        let blame = |fault: Fault| fault.within(if is_nameless { "tokenizer".as_ref() } else { &*self.name_or_path });
        let mut table = self.table().map_err(blame)?;
        if let Some(folder) = self.model_folder().filter(|_| eos_token_ids.is_none() || size.is_none()) {
            config::apply_model(&folder, &mut table)?;
        }
        if let Some(size) = size {
            table.resize(size).map_err(|kind| blame(kind.into()))?;
        }
        table.into_vocabulary(eos_token_ids).map_err(blame)
    }

    fn table(&self) -> Result<TokenTable, Fault> {
        let mut table = match &self.model {
            TokenizerModel::TokenizerJson(text) => tokenizer_json::read(text)?,
            TokenizerModel::SentencePiece(model) => sentencepiece::read(model)?,
            TokenizerModel::Ranks(ranks) => {
                let mut table = TokenTable::open_ended();
                for (id, bytes) in ranks {
                    table.insert(*id, bytes).map_err(|kind| kind.at(Place::Token(*id)))?;
                }
                table
            }
        };
        for token in &self.added_tokens {
            table.add(token).map_err(|kind| kind.at(Place::Token(token.id)))?;
        }
        table.add_eos(self.eos_token_ids.iter().copied());
        Ok(table)
    }

    fn model_folder(&self) -> Option<PathBuf> {
        match Source::resolve(&self.name_or_path).ok()? {
            Source::Folder => Some(self.name_or_path.clone()),
            #[cfg(feature = "hub")]
            Source::Hub(id) => crate::hub::cached_folder(id),
            _ => None,
        }
    }
}
