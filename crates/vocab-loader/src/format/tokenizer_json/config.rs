//! What the files beside a `tokenizer.json` add to it: the end tokens and the width of the logits.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use mask_cache::TokenId;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::format::{CONFIG_FILES, text};
use crate::{LoadError, LoadErrorKind};

pub(super) struct ModelConfig {
    /// The file that gives `vocab_size`.
    pub(super) path: PathBuf,
    /// Zero if no file gives it.
    pub(super) vocab_size: u64,
    pub(super) eos_token_ids: Vec<TokenId>,
    pub(super) eos_token: Option<String>,
}

impl ModelConfig {
    pub(super) fn beside(tokenizer_json: &Path) -> Result<Self, LoadError> {
        let [model_path, generation_path, tokenizer_path] =
            CONFIG_FILES.map(|name| tokenizer_json.with_file_name(name));
        let model: Config = read_if_present(&model_path)?;
        let generation: Config = read_if_present(&generation_path)?;
        let tokenizer: TokenizerConfig = read_if_present(&tokenizer_path)?;

        let text_model = model.text_config.unwrap_or_default();
        let eos_ids = generation.eos_token_id.or(model.eos_token_id).or(text_model.eos_token_id);
        Ok(Self {
            path: model_path,
            vocab_size: text_model.vocab_size.or(model.vocab_size).unwrap_or(0),
            eos_token_ids: eos_ids.map(Ids::into_token_ids).unwrap_or_default(),
            eos_token: tokenizer.eos_token.map(|(Name::Plain(content) | Name::Object { content })| content),
        })
    }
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
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`eos_token` must be a string or an object with `content`")]
enum Name {
    Plain(String),
    Object { content: String },
}

fn read_if_present<T: DeserializeOwned + Default>(path: &Path) -> Result<T, LoadError> {
    let text = match File::open(path) {
        Ok(file) => text::read_rest(path, file, Vec::new())?,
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
