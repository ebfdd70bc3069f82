//! The environment variables that Hugging Face's own clients read.

use std::env;
use std::fs;
use std::path::PathBuf;

pub(super) struct Settings {
    /// The Hub's address, without a final slash.
    pub(super) endpoint: String,
    pub(super) cache_folder: PathBuf,
    pub(super) access_token: Option<String>,
    pub(super) is_offline: bool,
}

impl Settings {
    pub(super) fn from_environment() -> Self {
        let user_cache = path("XDG_CACHE_HOME").unwrap_or_else(|| user_home().join(".cache"));
        let home = path("HF_HOME").unwrap_or_else(|| user_cache.join("huggingface"));
        let token_file = path("HF_TOKEN_PATH").unwrap_or_else(|| home.join("token"));
        let access_token = text("HF_TOKEN").or_else(|| fs::read_to_string(token_file).ok());
        Self {
            endpoint: text("HF_ENDPOINT").as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/').into(),
            cache_folder: path("HF_HUB_CACHE").unwrap_or_else(|| home.join("hub")),
            access_token: access_token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty()),
            is_offline: text("HF_HUB_OFFLINE")
                .is_some_and(|value| ["1", "on", "yes", "true"].contains(&value.to_ascii_lowercase().as_str())),
        }
    }
}

fn text(variable: &str) -> Option<String> {
    env::var(variable).ok().filter(|value| !value.is_empty())
}

/// Expands a leading `~`, as the Python client does, so that both find the same cache.
fn path(variable: &str) -> Option<PathBuf> {
    let path = PathBuf::from(env::var_os(variable).filter(|value| !value.is_empty())?);
    Some(path.strip_prefix("~").map_or_else(|_| path.clone(), |rest| user_home().join(rest)))
}

fn user_home() -> PathBuf {
    env::home_dir().unwrap_or_default()
}
