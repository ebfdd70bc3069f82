//! Names a compiled grammar by what it is compiled from: the IR, the vocabulary and the version of the tables.
//!
//! The IR holds all that the text and the options mean, and nothing of how they were laid out. So reformatting a schema
//! keeps its key, and reordering its `properties` does not. Clients choose the input, so the hash is cryptographic.

use std::fmt;
use std::hash::{Hash, Hasher};

use gbnf_frontend::Rule;
use mask_cache::TABLES_VERSION;

use crate::{Grammar, Result, Vocabulary};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key(blake3::Hash);

impl Key {
    pub fn of_grammar(grammar: &Grammar, vocabulary: &Vocabulary) -> Result<Self> {
        let (ir, mut encoder) = (&grammar.for_vocabulary(vocabulary)?.ir, Encoder::default());
        (TABLES_VERSION, vocabulary.fingerprint(), ir.root(), ir.rules().len()).hash(&mut encoder);
        ir.rules().iter().for_each(|Rule { name, body, place: _ }| (name, body).hash(&mut encoder));
        ir.exprs().for_each(|(_, expr)| expr.hash(&mut encoder));
        Ok(Self(blake3::hash(&encoder.0)))
    }

    /// A name for the exact text of a request, which is found without parsing it.
    pub fn of_text(text: impl Hash) -> Self {
        let mut encoder = Encoder::default();
        text.hash(&mut encoder);
        Self(blake3::hash(&encoder.0))
    }

    pub fn is_spelled_by(text: &str) -> bool {
        blake3::Hash::from_hex(text).is_ok()
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

/// Collects the bytes that `Hash` writes, which are prefix-free. They are the same on all 64-bit little-endian machines.
#[derive(Default)]
struct Encoder(Vec<u8>);

impl Hasher for Encoder {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(&self.0)
    }
}
