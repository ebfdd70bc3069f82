//! Tells tokenizer files apart by their first bytes, and hands each to its reader.
//!
//! Names mislead: a `tokenizer.model` is SentencePiece for Llama 2 and tiktoken for Llama 3.

mod gguf;
mod text;
mod tiktoken;
mod tokenizer_json;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::Fault;
use crate::table::TokenTable;
use crate::{LoadError, LoadErrorKind};

/// The file that holds a Hugging Face model's tokens.
pub(crate) const TOKENIZER_JSON: &str = "tokenizer.json";

/// The files beside it that give the end tokens and the width of the logits. Each is optional.
pub(crate) const CONFIG_FILES: [&str; 3] = ["config.json", "generation_config.json", "tokenizer_config.json"];

/// The most that is read from one file. The largest tokenizers take about 35 MiB.
pub(crate) const MAX_FILE_BYTES: u64 = 256 << 20;

const TOO_LARGE: LoadErrorKind = LoadErrorKind::TooLarge { limit_bytes: MAX_FILE_BYTES };

/// How much of a file tells its format.
const HEAD_BYTES: u64 = 4096;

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

pub(crate) fn read(path: &Path) -> Result<TokenTable, LoadError> {
    let (file, head) = open(path).map_err(|fault| fault.within(path))?;
    let unsupported = |format: &str| Err(LoadErrorKind::Unsupported(format.to_owned()).within(path));
    match Format::of_head(&head) {
        Format::TokenizerJson => tokenizer_json::read(&text::read_rest(path, file, head)?, path),
        Format::Tiktoken => tiktoken::read(&text::read_rest(path, file, head)?).map_err(|fault| fault.within(path)),
        Format::Gguf => gguf::read(file).map_err(|fault| fault.within(path)),
        Format::Tekken => unsupported("Mistral's tekken format"),
        Format::SentencePiece => unsupported("the SentencePiece format"),
        Format::LfsPointer => Err(LoadErrorKind::LfsPointer.within(path)),
    }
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
        let text = head.strip_prefix(text::BOM.as_bytes()).unwrap_or(head).trim_ascii_start();
        match (head, text) {
            _ if head.starts_with(gguf::MAGIC) => Self::Gguf,
            _ if head.starts_with(b"version https://git-lfs") => Self::LfsPointer,
            (_, [b'{', ..]) if contains(b"\"default_num_special_tokens\"") => Self::Tekken,
            (_, [b'{', ..]) => Self::TokenizerJson,
            // Protobuf's field 1, the first piece, opens with its own field 1, the string.
            ([0x0A, piece_length, 0x0A, string_length, ..], _) if piece_length > string_length => Self::SentencePiece,
            // tiktoken has no signature, so its reader is the one that turns away files in no format.
            _ => Self::Tiktoken,
        }
    }
}
