//! The wire format of GGUF metadata: a header, then pairs of a key and a typed value, all little-endian.
//!
//! Invariant: every read and skip is first charged against the length of the file and against [`MAX_FILE_BYTES`], so a
//! damaged length can cost neither much memory nor much time, even in a file with gigabytes of tensors.

use std::fs::File;
use std::io::{BufReader, Read, Seek};

use mask_cache::Vocabulary;

use super::MAGIC;
use crate::LoadErrorKind::{self, Expected};
use crate::format::{MAX_FILE_BYTES, TOO_LARGE};

type Result<T> = std::result::Result<T, LoadErrorKind>;

const BUFFER_BYTES: usize = 64 << 10;

/// The specification's bound on the length of a key.
const MAX_KEY_BYTES: u64 = 65_535;

pub(super) struct Reader {
    input: BufReader<File>,
    offset: u64,
    file_bytes: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Type {
    Integer {
        bytes: u8,
        is_signed: bool,
    },
    /// A float or a boolean, which no tokenizer entry needs.
    Other {
        bytes: u8,
    },
    String,
    Array,
}

/// An array of strings in one buffer. They need not be UTF-8.
#[derive(Default)]
pub(super) struct Strings {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Reader {
    pub(super) fn new(mut file: File) -> Result<Self> {
        file.rewind()?;
        let file_bytes = file.metadata()?.len();
        Ok(Self { input: BufReader::with_capacity(BUFFER_BYTES, file), offset: 0, file_bytes })
    }

    /// Reads the header, and returns the number of entries that follow.
    pub(super) fn header(&mut self) -> Result<u64> {
        self.skip(MAGIC.len() as u64)?;
        match self.u32()? {
            2 | 3 => {}
            version if version.swap_bytes() <= 3 => return Err(LoadErrorKind::Unsupported("big-endian GGUF".into())),
            version => return Err(LoadErrorKind::Unsupported(format!("GGUF version {version}"))),
        }
        let _tensor_count = self.u64()?;
        self.u64()
    }

    pub(super) fn key(&mut self) -> Result<String> {
        match self.u64()? {
            length @ 1..=MAX_KEY_BYTES => self.text(length),
            _ => Err(Expected("a metadata key of 1 to 65535 bytes")),
        }
    }

    pub(super) fn string_value(&mut self) -> Result<String> {
        let Type::String = self.value_type()? else { return Err(Expected("a string")) };
        let length = self.u64()?;
        self.text(length)
    }

    pub(super) fn integer_value(&mut self) -> Result<i64> {
        let value_type = self.value_type()?;
        self.integer(value_type)
    }

    pub(super) fn string_array_value(&mut self) -> Result<Strings> {
        let (Type::String, count) = self.token_array_header()? else { return Err(Expected("an array of strings")) };
        let mut strings = Strings::default();
        for _ in 0..count {
            let length = self.u64()?;
            self.append(length, &mut strings.bytes)?;
            strings.ends.push(strings.bytes.len());
        }
        Ok(strings)
    }

    pub(super) fn integer_array_value(&mut self) -> Result<Vec<i64>> {
        let (item_type, count) = self.token_array_header()?;
        (0..count).map(|_| self.integer(item_type)).collect()
    }

    pub(super) fn skip_value(&mut self) -> Result<()> {
        let (item_type, count) = match self.value_type()? {
            Type::Array => (self.value_type()?, self.u64()?),
            single => (single, 1),
        };
        match item_type {
            Type::Integer { bytes, .. } | Type::Other { bytes } => self.skip(count.saturating_mul(bytes.into())),
            Type::String => (0..count).try_for_each(|_| self.u64().and_then(|length| self.skip(length))),
            // llama.cpp refuses these too.
            Type::Array => Err(LoadErrorKind::Unsupported("an array of arrays".into())),
        }
    }

    /// The item type and the length of an array that has one item for each token.
    fn token_array_header(&mut self) -> Result<(Type, u64)> {
        let Type::Array = self.value_type()? else { return Err(Expected("an array")) };
        match (self.value_type()?, self.u64()?) {
            (_, size) if size > Vocabulary::MAX_SIZE as u64 => Err(LoadErrorKind::TooManyIds { size }),
            header => Ok(header),
        }
    }

    fn value_type(&mut self) -> Result<Type> {
        Ok(match self.u32()? {
            code @ (0 | 1) => Type::Integer { bytes: 1, is_signed: code == 1 },
            code @ (2 | 3) => Type::Integer { bytes: 2, is_signed: code == 3 },
            code @ (4 | 5) => Type::Integer { bytes: 4, is_signed: code == 5 },
            6 => Type::Other { bytes: 4 },
            7 => Type::Other { bytes: 1 },
            8 => Type::String,
            9 => Type::Array,
            code @ (10 | 11) => Type::Integer { bytes: 8, is_signed: code == 11 },
            12 => Type::Other { bytes: 8 },
            code => return Err(LoadErrorKind::Unsupported(format!("value type {code}"))),
        })
    }

    fn integer(&mut self, value_type: Type) -> Result<i64> {
        let Type::Integer { bytes, is_signed } = value_type else { return Err(Expected("an integer")) };
        let mut raw = [0; 8];
        self.fill(&mut raw[..usize::from(bytes)])?;
        let (value, spare_bits) = (i64::from_le_bytes(raw), 64 - 8 * bytes);
        Ok(if is_signed { (value << spare_bits) >> spare_bits } else { value })
    }

    fn u32(&mut self) -> Result<u32> {
        let mut raw = [0; 4];
        self.fill(&mut raw).map(|()| u32::from_le_bytes(raw))
    }

    fn u64(&mut self) -> Result<u64> {
        let mut raw = [0; 8];
        self.fill(&mut raw).map(|()| u64::from_le_bytes(raw))
    }

    fn text(&mut self, length: u64) -> Result<String> {
        let mut bytes = Vec::new();
        self.append(length, &mut bytes)?;
        Ok(String::from_utf8(bytes).map_err(|error| error.utf8_error())?)
    }

    fn fill(&mut self, out: &mut [u8]) -> Result<()> {
        self.charge(out.len() as u64)?;
        Ok(self.input.read_exact(out)?)
    }

    fn append(&mut self, length: u64, out: &mut Vec<u8>) -> Result<()> {
        self.charge(length)?;
        let start = out.len();
        out.resize(start + length as usize, 0);
        Ok(self.input.read_exact(&mut out[start..])?)
    }

    fn skip(&mut self, length: u64) -> Result<()> {
        self.charge(length)?;
        Ok(self.input.seek_relative(length as i64)?)
    }

    fn charge(&mut self, length: u64) -> Result<()> {
        self.offset = self.offset.saturating_add(length);
        if self.offset > self.file_bytes {
            Err(LoadErrorKind::Truncated)
        } else if self.offset > MAX_FILE_BYTES {
            Err(TOO_LARGE)
        } else {
            Ok(())
        }
    }
}

impl Strings {
    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        let mut start = 0;
        self.ends.iter().map(move |&end| &self.bytes[std::mem::replace(&mut start, end)..end])
    }
}
