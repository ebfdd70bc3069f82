//! Reads a file or standard input no further than is needed, since either may be endless.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result};
use premask::{LimitError, Limits};

/// The path that stands for standard input.
pub const STDIN: &str = "-";

pub struct Stream {
    name: String,
    reader: Box<dyn Read>,
    /// All that has been read.
    pub bytes: Vec<u8>,
}

impl Stream {
    pub fn open(path: &Path) -> Result<Self> {
        let (name, reader): (_, io::Result<Box<dyn Read>>) = if path == Path::new(STDIN) {
            ("standard input".into(), Ok(Box::new(io::stdin())))
        } else {
            (path.display().to_string(), File::open(path).map(|file| Box::new(file) as _))
        };
        Ok(Self { reader: reader.with_context(|| name.clone())?, name, bytes: Vec::new() })
    }

    /// Reads to the end, or until `bytes` has more than `length`. Returns whether that was the end.
    pub fn ends_within(&mut self, length: usize) -> Result<bool> {
        let wanted = length.saturating_add(1).saturating_sub(self.bytes.len());
        self.reader.by_ref().take(wanted as u64).read_to_end(&mut self.bytes).with_context(|| self.name.clone())?;
        Ok(self.bytes.len() <= length)
    }

    /// The whole content, as the source of a grammar or a part of one.
    pub fn into_source(mut self) -> Result<Vec<u8>> {
        let limit = Limits::in_force().max_source_bytes;
        if self.ends_within(limit)? { Ok(self.bytes) } else { Err(LimitError::SourceBytes(limit)).context(self.name) }
    }
}
