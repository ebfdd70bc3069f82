//! Decides what a source string names.
//!
//! A mistyped path should not become a network request, so a string is a Hugging Face id only if nothing about it
//! suggests a path.

use std::fmt;
use std::io::ErrorKind;
use std::path::Path;

use crate::{LoadError, LoadErrorKind};

const BUILTIN_NAMES: [&str; 2] = ["o200k_base", "cl100k_base"];

/// Endings that mark a name as that of a file rather than a model.
const FILE_EXTENSIONS: [&str; 8] = ["bin", "gguf", "gz", "json", "model", "safetensors", "tiktoken", "txt"];

pub(crate) enum Source<'a> {
    Builtin(&'static str),
    File,
    Folder,
    Hub(HubId<'a>),
}

impl<'a> Source<'a> {
    pub(crate) fn resolve(source: &'a Path) -> Result<Self, LoadError> {
        if let Some(name) = BUILTIN_NAMES.into_iter().find(|&name| source.as_os_str() == name) {
            return Ok(Self::Builtin(name));
        }
        match source.metadata() {
            Ok(metadata) if metadata.is_dir() => Ok(Self::Folder),
            Ok(_) => Ok(Self::File),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                let id = source.to_str().and_then(HubId::parse);
                id.map(Self::Hub).ok_or_else(|| LoadErrorKind::NotFound.within(source))
            }
            Err(error) => Err(LoadErrorKind::Io(error).within(source)),
        }
    }
}

/// A model on the Hub. Each part is safe to put in a URL and in a path.
#[derive(Clone, Copy)]
pub(crate) struct HubId<'a> {
    pub(crate) owner: &'a str,
    pub(crate) name: &'a str,
    pub(crate) revision: &'a str,
}

impl<'a> HubId<'a> {
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        let (model, revision) = text.split_once('@').map_or((text, None), |(model, revision)| (model, Some(revision)));
        let (owner, name) = model.split_once('/')?;
        // A revision settles the doubt, so `@main` reaches a model whose owner shares its name with a local folder.
        let suggests_path =
            revision.is_none() && (has_extension(Path::new(name), &FILE_EXTENSIONS) || Path::new(owner).is_dir());
        let revision = revision.unwrap_or("main");
        let is_valid = is_hub_name(owner) && is_hub_name(name) && revision.split('/').all(is_hub_name);
        (is_valid && !suggests_path).then_some(Self { owner, name, revision })
    }
}

impl fmt::Display for HubId<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}@{}", self.owner, self.name, self.revision)
    }
}

fn is_hub_name(name: &str) -> bool {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    name.starts_with(is_word) && name.ends_with(is_word) && name.chars().all(|c| is_word(c) || c == '-' || c == '.')
}

/// Whether the path has one of these extensions, in either case.
pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|actual| extensions.iter().any(|extension| actual.eq_ignore_ascii_case(extension)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_strings_that_suggest_no_path_are_hub_ids() {
        // Cargo runs tests in the crate's folder, so `src` is a local folder.
        for (text, expected) in [
            ("Qwen/Qwen2.5-0.5B", Some("Qwen/Qwen2.5-0.5B@main")),
            ("owner/name@v1.0", Some("owner/name@v1.0")),
            ("owner/name@refs/pr/1", Some("owner/name@refs/pr/1")),
            ("src/name@main", Some("src/name@main")),
            ("src/name", None),
            ("gpt2", None),
            ("./name", None),
            ("../name", None),
            ("~/name", None),
            ("/name", None),
            ("owner/", None),
            ("a/b/c", None),
            ("my models/name", None),
            ("models/tokenizer.json", None),
            ("models/llama.GGUF", None),
            ("owner/name@", None),
            ("owner/name@../x", None),
        ] {
            assert_eq!(HubId::parse(text).map(|id| id.to_string()).as_deref(), expected, "{text}");
        }
    }
}
