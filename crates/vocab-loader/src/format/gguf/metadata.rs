//! The tokenizer's entries among a GGUF file's metadata.

use std::collections::HashMap;
use std::fs::File;

use mask_cache::TokenId;

use super::reader::{Reader, Strings};
use crate::LoadErrorKind;
use crate::error::Fault;

pub(super) mod key {
    pub(crate) const MODEL: &str = "tokenizer.ggml.model";
    pub(crate) const PRE_TOKENIZER: &str = "tokenizer.ggml.pre";
    pub(crate) const PIECES: &str = "tokenizer.ggml.tokens";
    pub(crate) const TOKEN_TYPES: &str = "tokenizer.ggml.token_type";
}

/// An entry that the file lacks is empty.
#[derive(Default)]
pub(super) struct Metadata {
    pub(super) model: String,
    pub(super) pre_tokenizer: String,
    pub(super) pieces: Strings,
    pub(super) token_types: Vec<i64>,
    /// The entries `tokenizer.ggml.<role>_token_id`, by role.
    pub(super) role_ids: HashMap<String, TokenId>,
}

impl Metadata {
    pub(super) fn read(file: File) -> Result<Self, Fault> {
        let mut reader = Reader::new(file)?;
        let mut metadata = Self::default();
        for _ in 0..reader.header()? {
            let key = reader.key()?;
            metadata.read_value(&key, &mut reader).map_err(|kind| kind.at_key(&key))?;
        }

        if metadata.pieces.is_empty() {
            let expected = "a list of tokens (of a split model, only the first file has one)";
            return Err(LoadErrorKind::Expected(expected).at_key(key::PIECES));
        }
        if !metadata.token_types.is_empty() && metadata.token_types.len() != metadata.pieces.len() {
            return Err(LoadErrorKind::Expected("one type for each token").at_key(key::TOKEN_TYPES));
        }
        Ok(metadata)
    }

    fn read_value(&mut self, key: &str, reader: &mut Reader) -> Result<(), LoadErrorKind> {
        match key {
            key::MODEL => self.model = reader.string_value()?,
            key::PRE_TOKENIZER => self.pre_tokenizer = reader.string_value()?,
            key::PIECES => self.pieces = reader.string_array_value()?,
            key::TOKEN_TYPES => self.token_types = reader.integer_array_value()?,
            _ => match key.strip_prefix("tokenizer.ggml.").and_then(|name| name.strip_suffix("_token_id")) {
                Some(role) => {
                    // A negative id means "none".
                    let id = TokenId::try_from(reader.integer_value()?).ok();
                    self.role_ids.extend(id.map(|id| (role.to_owned(), id)));
                }
                None => reader.skip_value()?,
            },
        }
        Ok(())
    }
}
