//! Tells tokenizer files apart by their first bytes, and hands each to its reader.
//!
//! Names mislead: a `tokenizer.model` is SentencePiece for Llama 2 and tiktoken for Llama 3.

pub(crate) mod config;
mod contents;
mod gguf;
mod protobuf;
pub(crate) mod sentencepiece;
mod tekken;
mod tiktoken;
mod token_type;
pub(crate) mod tokenizer_json;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::Fault;
use crate::table::TokenTable;
use crate::{LoadError, LoadErrorKind};

/// The usual names of the file that holds a model's tokens, from the best.
#[rustfmt::skip]
pub(crate) const TOKENIZER_FILES: [&str; 9] = [
    "tokenizer.json", "tekken.json", "tokenizer.model", "spiece.model", "sentencepiece.bpe.model", "tiktoken.model",
    "tokenizer.model.v7", "tokenizer.model.v3", "tokenizer.model.v1",
];

/// The most that is read from one file. The largest tokenizers take about 35 MiB.
pub(crate) const MAX_FILE_BYTES: u64 = 256 << 20;

const TOO_LARGE: LoadErrorKind = LoadErrorKind::TooLarge { limit_bytes: MAX_FILE_BYTES };

/// How much of a file tells its format.
const HEAD_BYTES: u64 = 4096;

/// Whichever part of a tekken file comes first, it has one of these keys.
const TEKKEN_KEYS: [&[u8]; 3] = [b"\"default_num_special_tokens\"", b"\"token_bytes\"", b"\"token_str\""];

/// The formats, from the one that a folder prefers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Format {
    TokenizerJson,
    Tiktoken,
    Gguf,
    Tekken,
    SentencePiece,
    LfsPointer,
}

/// Reads a tokenizer file, with the configuration files beside it.
pub(crate) fn read(path: &Path) -> Result<TokenTable, LoadError> {
    let (format, mut table) = read_alone(path).map_err(|fault| fault.within(path))?;
    // A GGUF file describes its whole model, and often shares a folder with other models.
    if let Some(folder) = path.parent().filter(|_| format != Format::Gguf) {
        config::apply_tokenizer(folder, &mut table)?;
        config::apply_model(folder, &mut table)?;
    }
    Ok(table)
}

fn read_alone(path: &Path) -> Result<(Format, TokenTable), Fault> {
    let (file, head) = open(path)?;
    let format = Format::of_head(&head);
    let table = match format {
        _ if head.is_empty() => return Err(LoadErrorKind::Truncated.into()),
        Format::TokenizerJson => tokenizer_json::read(&contents::text(file, head)?)?,
        Format::Tiktoken => tiktoken::read(&contents::text(file, head)?)?,
        Format::Gguf => gguf::read(file)?,
        Format::Tekken => tekken::read(&contents::text(file, head)?)?,
        Format::SentencePiece => sentencepiece::read(&contents::bytes(file, head)?)?,
        Format::LfsPointer => return Err(LoadErrorKind::LfsPointer.into()),
    };
    Ok((format, table))
}

/// Opens a file and reads its head.
fn open(path: &Path) -> Result<(File, Vec<u8>), Fault> {
    let file = File::open(path)?;
    let mut head = Vec::new();
    (&file).take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok((file, head))
}

impl Format {
    pub(crate) fn of_file(path: &Path) -> Result<Self, LoadError> {
        let (_, head) = open(path).map_err(|fault| fault.within(path))?;
        Ok(Self::of_head(&head))
    }

    fn of_head(head: &[u8]) -> Self {
        let contains = |needle: &[u8]| head.windows(needle.len()).any(|window| window == needle);
        let text = head.strip_prefix(contents::BOM.as_bytes()).unwrap_or(head).trim_ascii_start();
        match (head, text) {
            _ if head.starts_with(gguf::MAGIC) => Self::Gguf,
            _ if head.starts_with(b"version https://git-lfs") => Self::LfsPointer,
            (_, [b'{', ..]) if TEKKEN_KEYS.into_iter().any(contains) => Self::Tekken,
            (_, [b'{', ..]) => Self::TokenizerJson,
            // Protobuf's field 1, the first piece, opens with its own field 1, the string.
            ([0x0A, piece_length, 0x0A, string_length, ..], _) if piece_length > string_length => Self::SentencePiece,
            // tiktoken has no signature, so its reader is the one that turns away files in no format.
            _ => Self::Tiktoken,
        }
    }
}
