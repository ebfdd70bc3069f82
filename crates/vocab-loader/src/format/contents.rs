//! Reads a file whole, up to a limit. It may be a pipe, so it is never rewound.

use std::fs::File;
use std::io::Read;

use super::{MAX_FILE_BYTES, TOO_LARGE};
use crate::LoadErrorKind;

pub(super) const BOM: &str = "\u{FEFF}";

/// The content of a file, of which `bytes` holds what is already read.
pub(super) fn bytes(file: File, mut bytes: Vec<u8>) -> Result<Vec<u8>, LoadErrorKind> {
    let declared_bytes = file.metadata()?.len();
    if declared_bytes > MAX_FILE_BYTES {
        return Err(TOO_LARGE);
    }
    bytes.reserve(declared_bytes as usize);
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES { Err(TOO_LARGE) } else { Ok(bytes) }
}

/// The same as UTF-8, without any byte order mark.
pub(super) fn text(file: File, head: Vec<u8>) -> Result<String, LoadErrorKind> {
    let mut text = String::from_utf8(bytes(file, head)?).map_err(|error| error.utf8_error())?;
    if text.starts_with(BOM) {
        text.drain(..BOM.len());
    }
    Ok(text)
}
