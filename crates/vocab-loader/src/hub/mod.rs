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
use crate::format::{TOKENIZER_FILES, config};
use crate::source::HubId;

/// The path of the model's tokenizer file in the cache, with its configuration files beside it.
pub(crate) fn tokenizer_file(id: HubId) -> Result<PathBuf, LoadErrorKind> {
    fetch(id, &Settings::from_environment())
}

/// The folder with those of the model's files that the cache has.
pub(crate) fn cached_folder(id: HubId) -> Option<PathBuf> {
    let cache = ModelCache::new(&Settings::from_environment().cache_folder, id);
    Some(cache.snapshot(&cache.commit_of(id.revision)?))
}

fn fetch(id: HubId, settings: &Settings) -> Result<PathBuf, LoadErrorKind> {
    let cache = ModelCache::new(&settings.cache_folder, id);
    let client = Client::new(settings, id);
    let cached_commit = cache.commit_of(id.revision);
    let is_first_use = cached_commit.is_none();
    let commit = cached_commit.map_or_else(|| client.commit(), Ok)?;
    let ensure = |name: &str| {
        if cache.knows(&commit, name) {
            return Ok(());
        }
        cache.store(&commit, name, client.download(&commit, name)?.as_deref())
    };

    let cached = |name: &str| Some(cache.file(&commit, name)).filter(|path| path.exists());
    let download_best = || {
        // The tokenizer comes last, so that an interrupted download never looks usable.
        config::FILES.into_iter().try_for_each(ensure)?;
        let best = TOKENIZER_FILES.into_iter().find_map(|name| ensure(name).map(|()| cached(name)).transpose());
        best.unwrap_or(Err(LoadErrorKind::NoTokenizer { wanted: "tokenizer.json, tekken.json or tokenizer.model" }))
    };

    let path = match download_best() {
        // Other tools cache only the files that they need. Offline, those have to do.
        Err(error @ LoadErrorKind::HubUnavailable(_)) => TOKENIZER_FILES.into_iter().find_map(cached).ok_or(error)?,
        result => result?,
    };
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
