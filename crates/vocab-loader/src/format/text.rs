//! Reads a text file whole: UTF-8, with or without a byte order mark, up to a limit.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::{MAX_FILE_BYTES, TOO_LARGE};
use crate::{LoadError, LoadErrorKind};

pub(super) const BOM: &str = "\u{FEFF}";

/// The text of a file from which `head` is already read. The file may be a pipe, so it is never rewound.
pub(super) fn read_rest(path: &Path, file: File, head: Vec<u8>) -> Result<String, LoadError> {
    read_limited(file, head).and_then(decode).map_err(|kind| kind.within(path))
}

fn read_limited(file: File, mut bytes: Vec<u8>) -> Result<Vec<u8>, LoadErrorKind> {
    let declared_bytes = file.metadata()?.len();
    if declared_bytes > MAX_FILE_BYTES {
        return Err(TOO_LARGE);
    }
    bytes.reserve(declared_bytes as usize);
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES { Err(TOO_LARGE) } else { Ok(bytes) }
}

fn decode(bytes: Vec<u8>) -> Result<String, LoadErrorKind> {
    let mut text = String::from_utf8(bytes).map_err(|error| error.utf8_error())?;
    if text.starts_with(BOM) {
        text.drain(..BOM.len());
    }
    Ok(text)
}
