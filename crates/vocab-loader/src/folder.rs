//! Picks the tokenizer file of a model folder.

use std::path::{Path, PathBuf};

use crate::format::{Format, TOKENIZER_FILES};
use crate::source::has_extension;
use crate::{LoadError, LoadErrorKind};

/// `tokenizer.json`, or else the folder's one file in the best format. A usual name settles a tie.
pub(crate) fn tokenizer_file(folder: &Path) -> Result<PathBuf, LoadError> {
    let preferred = folder.join(TOKENIZER_FILES[0]);
    if preferred.exists() {
        return Ok(preferred);
    }

    let mut candidates = Vec::new();
    let unreadable = |error| LoadErrorKind::Io(error).within(folder);
    for entry in folder.read_dir().map_err(unreadable)? {
        let path = entry.map_err(unreadable)?.path();
        if may_hold_tokenizer(&path) {
            let usual = TOKENIZER_FILES.iter().position(|name| path.ends_with(name));
            candidates.push(((Format::of_file(&path)?, usual.unwrap_or(usize::MAX)), path));
        }
    }
    candidates.sort();
    let best = candidates.first().map(|&(merit, _)| merit);
    candidates.retain(|&(merit, _)| Some(merit) == best);

    let kind = match candidates.as_slice() {
        [(_, path)] => return Ok(path.clone()),
        [] => LoadErrorKind::NoTokenizer { wanted: "tokenizer.json, GGUF, tiktoken, SentencePiece or tekken file" },
        several => {
            LoadErrorKind::SeveralTokenizers { names: several.iter().map(|(_, path)| file_name(path)).collect() }
        }
    };
    Err(kind.within(folder))
}

fn may_hold_tokenizer(path: &Path) -> bool {
    let name = file_name(path).to_ascii_lowercase();
    // Image projectors and all shards but the first are GGUF files without a tokenizer.
    let is_later_shard = name.contains("-of-0") && !name.contains("-00001-of-");
    let is_passed_over = name.starts_with('.') || name.contains("mmproj") || is_later_shard;
    // Mistral puts versions into the names: `tokenizer.model.v3`, `tekken_240911.json`.
    let is_mistrals = name.contains(".model.v") || name.contains("tekken") && has_extension(path, &["json"]);
    (has_extension(path, &["tiktoken", "model", "gguf"]) || is_mistrals) && !is_passed_over && path.is_file()
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
