//! What the files beside a tokenizer add to it: further tokens, the end tokens and the width of the logits.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use mask_cache::TokenId;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::contents;
use crate::table::TokenTable;
use crate::{AddedToken, LoadError, LoadErrorKind};

const MODEL: &str = "config.json";
const GENERATION: &str = "generation_config.json";
const TOKENIZER: &str = "tokenizer_config.json";

/// The files that are read. Each is optional.
#[cfg(feature = "hub")]
pub(crate) const FILES: [&str; 3] = [MODEL, GENERATION, TOKENIZER];

/// Adds the tokens, and the end token, that transformers adds when it loads the tokenizer in `folder`.
pub(super) fn apply_tokenizer(folder: &Path, table: &mut TokenTable) -> Result<(), LoadError> {
    let path = folder.join(TOKENIZER);
    let config: TokenizerConfig = read_if_present(&path)?;
    for (id, Addition { content, special }) in config.added_tokens_decoder.into_iter().flatten() {
        let added = table.add(&AddedToken { id, content, special });
        added.map_err(|kind| kind.at_key("added_tokens_decoder").within(&path))?;
    }
    table.add_eos(config.eos_token.and_then(|(Name::Plain(content) | Name::Object { content })| table.id_of(&content)));
    Ok(())
}

/// Widens the table to the logits of the model in `folder`, and adds that model's end tokens.
pub(crate) fn apply_model(folder: &Path, table: &mut TokenTable) -> Result<(), LoadError> {
    let path = folder.join(MODEL);
    let model: Config = read_if_present(&path)?;
    let generation: Config = read_if_present(&folder.join(GENERATION))?;

    let text_model = model.text_config.unwrap_or_default();
    let size = text_model.vocab_size.or(model.vocab_size).unwrap_or(0);
    table.widen(size).map_err(|kind| kind.at_key("vocab_size").within(path))?;
    let eos_ids = generation.eos_token_id.or(model.eos_token_id).or(text_model.eos_token_id);
    table.add_eos(eos_ids.map(Ids::into_token_ids).unwrap_or_default());
    Ok(())
}

/// `config.json` or `generation_config.json`.
#[derive(Default, Deserialize)]
#[serde(expecting = "a model's configuration object")]
struct Config {
    vocab_size: Option<u64>,
    eos_token_id: Option<Ids>,
    /// Where a multimodal model describes its language model.
    text_config: Option<Box<Config>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`eos_token_id` must be an integer or a list of integers")]
enum Ids {
    One(i64),
    Many(Vec<i64>),
}

impl Ids {
    fn into_token_ids(self) -> Vec<TokenId> {
        let ids = match self {
            Self::One(id) => vec![id],
            Self::Many(ids) => ids,
        };
        // Some models write -1 for "none".
        ids.into_iter().filter_map(|id| TokenId::try_from(id).ok()).collect()
    }
}

#[derive(Default, Deserialize)]
#[serde(expecting = "a tokenizer's configuration object")]
struct TokenizerConfig {
    eos_token: Option<Name>,
    added_tokens_decoder: Option<BTreeMap<TokenId, Addition>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an added token with `content`")]
struct Addition {
    content: String,
    #[serde(default)]
    special: bool,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`eos_token` must be a string or an object with `content`")]
enum Name {
    Plain(String),
    Object { content: String },
}

fn read_if_present<T: DeserializeOwned + Default>(path: &Path) -> Result<T, LoadError> {
    let text = match File::open(path) {
        Ok(file) => contents::text(file, Vec::new()).map_err(|kind| kind.within(path))?,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(T::default()),
        Err(error) => return Err(LoadErrorKind::Io(error).within(path)),
    };
    serde_json::from_str(&without_non_finite_numbers(&text)).map_err(|error| LoadErrorKind::Json(error).within(path))
}

/// Python writes `Infinity` and `NaN` into JSON, as in the `time_step_limit` of Mamba models. This turns those that
/// follow a space into zeros of the same length, which keeps the columns in error messages right.
fn without_non_finite_numbers(json: &str) -> String {
    json.replace(" Infinity", " 0.000000").replace(" -Infinity", " -0.000000").replace(" NaN", " 0.0")
}
