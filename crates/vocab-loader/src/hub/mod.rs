//! Brings a model's tokenizer files from the Hugging Face Hub into the cache that all Hugging Face tools share.
//!
//! The cache comes first: a model whose files are all there costs no request. Files that it lacks are taken from the
//! commit that it already names, so they always belong together, and to the weights that the user has.

mod cache;
mod client;
mod settings;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use self::cache::ModelCache;
use self::client::Client;
use self::settings::Settings;
use crate::LoadErrorKind;
use crate::format::{CONFIG_FILES, TOKENIZER_JSON};
use crate::source::HubId;

/// The path of the model's `tokenizer.json` in the cache, with its configuration files beside it.
pub(crate) fn tokenizer_file(id: HubId) -> Result<PathBuf, LoadErrorKind> {
    fetch(id, &Settings::from_environment())
}

fn fetch(id: HubId, settings: &Settings) -> Result<PathBuf, LoadErrorKind> {
    let cache = ModelCache::new(&settings.cache_folder, id);
    let client = Client::new(settings, id);
    let cached_commit = Commit::parse(id.revision).or_else(|| cache.commit_of(id.revision));
    let is_first_use = cached_commit.is_none();
    let commit = cached_commit.map_or_else(|| client.commit(), Ok)?;
    let ensure = |name: &str| {
        if cache.knows(&commit, name) {
            return Ok(());
        }
        cache.store(&commit, name, client.download(&commit, name)?.as_deref())
    };

    let path = cache.file(&commit, TOKENIZER_JSON);
    match CONFIG_FILES.into_iter().try_for_each(ensure) {
        // Other tools cache only the files that they need. Offline, those have to do.
        Err(LoadErrorKind::HubUnavailable(_)) if path.exists() => {}
        result => result?,
    }
    // This file comes last, so that an interrupted download never looks usable.
    ensure(TOKENIZER_JSON)?;
    if !path.exists() {
        return Err(LoadErrorKind::NoTokenizer { wanted: "tokenizer.json in this model" });
    }
    if is_first_use {
        cache.set_commit(id.revision, &commit)?;
    }
    Ok(path)
}

/// The hash of a commit, which is safe to put in a URL and in a path.
struct Commit(String);

impl Commit {
    fn parse(text: &str) -> Option<Self> {
        (text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| Self(text.to_owned()))
    }
}
