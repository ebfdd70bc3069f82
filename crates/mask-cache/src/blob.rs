//! The saved form of a compiled grammar. `docs/blob-format.md` gives the layout.
//!
//! The preamble and the header never change, so any release can read any older blob's recipe and compile it again.
//! Loading trusts nothing: damage is an error, never a panic.

use std::ops::ControlFlow;

use bincode::config::{Config, standard};
use gbnf_frontend::RangeSet;
use pda_core::{Automaton, Image};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::compiled::{Compiled, Context, Origin, token_limit};
use crate::tables::{Tables, TablesImage};
use crate::{BlobError, CompileError, CompileOptions, CompiledGrammar, Limits, TokenId, Vocabulary};

/// The version of the tables in blobs that this release writes. It rises when their layout or their masks change.
pub const TABLES_VERSION: u32 = 1;

const MAGIC: &[u8; 8] = b"PREMASK\0";
/// After the magic number come the checksum of all that follows it, and the length of the whole blob.
const CHECKSUM_AT: usize = 8;
const LENGTH_AT: usize = 16;
const HEADER_AT: usize = 24;
const MAX_BYTES: usize = u32::MAX as usize;

fn header_encoding() -> impl Config {
    standard().with_fixed_int_encoding().with_limit::<MAX_BYTES>()
}

fn tables_encoding() -> impl Config {
    standard().with_limit::<MAX_BYTES>()
}

#[derive(Debug, Serialize, Deserialize)]
struct Header<'a> {
    version: u32,
    fingerprint: u128,
    #[serde(borrow)]
    special_tokens: Vec<(TokenId, &'a serde_bytes::Bytes)>,
    #[serde(with = "serde_bytes")]
    recipe: &'a [u8],
}

#[derive(Debug, Serialize, Deserialize)]
struct Body<'a> {
    limits: StoredLimits,
    reserved: Vec<(TokenId, TokenId)>,
    #[serde(borrow)]
    automaton: Image<'a>,
    #[serde(borrow)]
    tables: TablesImage<'a>,
}

/// The limits that still matter once the automaton is built.
#[derive(Debug, Serialize, Deserialize)]
struct StoredLimits {
    max_states: usize,
    precompute_bytes: usize,
    precompute_work: u64,
    max_configs: usize,
}

/// A blob whose checksum is right and whose header is read.
#[derive(Debug)]
pub struct Blob<'a> {
    header: Header<'a>,
    body: &'a [u8],
}

impl<'a> Blob<'a> {
    /// Whether `bytes` begin as a blob does.
    pub fn is_blob(bytes: &[u8]) -> bool {
        bytes.starts_with(MAGIC)
    }

    /// Checks `bytes` and reads their header.
    pub fn open(bytes: &'a [u8]) -> Result<Self, BlobError> {
        let number_at = |offset| Some(u64::from_le_bytes(*bytes.get(offset..)?.first_chunk()?));
        if !Self::is_blob(bytes) && !MAGIC.starts_with(bytes) {
            return Err(BlobError::NotABlob);
        } else if number_at(LENGTH_AT).is_none_or(|length| length > bytes.len() as u64) {
            return Err(BlobError::Truncated { found: bytes.len() });
        } else if number_at(CHECKSUM_AT) != Some(xxh3_64(&bytes[LENGTH_AT..])) {
            return Err(BlobError::Damaged("its checksum does not match"));
        }
        let (header, length): (Header, _) =
            bincode::serde::borrow_decode_from_slice(&bytes[HEADER_AT..], header_encoding())
                .map_err(|_| BlobError::Damaged("its header cannot be read"))?;
        if header.version > TABLES_VERSION {
            return Err(BlobError::Newer { version: header.version });
        }
        Ok(Self { header, body: &bytes[HEADER_AT + length..] })
    }

    /// The version of its tables.
    pub fn version(&self) -> u32 {
        self.header.version
    }

    /// The [fingerprint](Vocabulary::fingerprint) of the vocabulary that it was compiled for.
    pub fn fingerprint(&self) -> u128 {
        self.header.fingerprint
    }

    /// What the writer gave as the grammar's inputs.
    pub fn recipe(&self) -> &'a [u8] {
        self.header.recipe
    }

    /// The compiled grammar, or `None` if the tables are of an older version and the recipe must be compiled again.
    pub fn load(&self, vocabulary: &Vocabulary) -> Result<Option<CompiledGrammar>, BlobError> {
        if self.header.fingerprint != vocabulary.fingerprint() {
            return Err(BlobError::OtherVocabulary);
        }
        for &(id, spelling) in &self.header.special_tokens {
            if vocabulary.token_bytes(id) != Some(spelling) {
                return Err(BlobError::OtherSpecialToken { id, spelling: String::from_utf8_lossy(spelling).into() });
            }
        }
        if self.header.version < TABLES_VERSION {
            return Ok(None);
        }
        self.read_tables(vocabulary).map(Some).ok_or(BlobError::Damaged("its tables do not fit together"))
    }

    fn read_tables(&self, vocabulary: &Vocabulary) -> Option<CompiledGrammar> {
        let (body, _): (Body, _) = bincode::serde::borrow_decode_from_slice(self.body, tables_encoding()).ok()?;
        let reserved = RangeSet::from_iter(body.reserved.into_iter().map(|(start, end)| start..end))
            .intersection(vocabulary.text_ids());
        let special_ids: Vec<_> = self.header.special_tokens.iter().map(|token| token.0).collect();
        let StoredLimits { max_states, precompute_bytes, precompute_work, max_configs } = body.limits;
        let limits = Limits { max_states, precompute_bytes, precompute_work, max_configs, ..Limits::in_force() };
        let automaton = Automaton::from_image(body.automaton, token_limit(vocabulary, &special_ids), limits)?;
        // A forged blob must not be able to put wrong masks where other grammars would find them.
        let context = Context { shares_walks: false, ..Context::new(automaton, vocabulary, reserved, special_ids) };
        let is_complete = body.tables.is_complete();
        let (tables, extent) = Tables::from_image(body.tables, &context)?;

        let options = CompileOptions { limits, ..CompileOptions::default() };
        Some(CompiledGrammar::from_parts(context, tables, options, Origin::Precomputed { extent, is_complete }))
    }
}

impl CompiledGrammar {
    /// The grammar as a blob, with `recipe` in its header. A lazy grammar is precomputed for this.
    ///
    /// The bytes depend only on the grammar, the vocabulary, the limits and the recipe.
    pub fn to_bytes(&self, recipe: &[u8]) -> Result<Vec<u8>, CompileError> {
        let Compiled { context, tables, options, origin, .. } = &*self.0;
        let tables = match origin {
            Origin::Precomputed { extent, is_complete } => tables.to_image(*extent, *is_complete),
            Origin::Lazy(bound) => {
                let options = CompileOptions { precompute: true, ..*options };
                let eager =
                    Self::from_bound(bound.clone(), self.vocabulary(), &options, &mut |_| ControlFlow::Continue(()))?;
                return eager.to_bytes(recipe);
            }
        };
        let spelled = |&id: &TokenId| Some((id, serde_bytes::Bytes::new(context.vocabulary.token_bytes(id)?)));
        let special_tokens = context.special_ids.iter().filter_map(spelled).collect();
        let header =
            Header { version: TABLES_VERSION, fingerprint: context.vocabulary.fingerprint(), special_tokens, recipe };
        let reserved = context.reserved.ranges().iter().map(|ids| (ids.start, ids.end)).collect();
        let Limits { max_states, precompute_bytes, precompute_work, max_configs, .. } = options.limits;
        let limits = StoredLimits { max_states, precompute_bytes, precompute_work, max_configs };
        let body = Body { limits, reserved, automaton: context.automaton.to_image(), tables };

        let mut bytes = MAGIC.to_vec();
        bytes.resize(HEADER_AT, 0);
        bincode::serde::encode_into_std_write(header, &mut bytes, header_encoding())
            .and_then(|_| bincode::serde::encode_into_std_write(body, &mut bytes, tables_encoding()))
            .expect("plain data always encodes into a vector");
        let length = bytes.len() as u64;
        bytes[LENGTH_AT..HEADER_AT].copy_from_slice(&length.to_le_bytes());
        let checksum = xxh3_64(&bytes[LENGTH_AT..]);
        bytes[CHECKSUM_AT..LENGTH_AT].copy_from_slice(&checksum.to_le_bytes());
        Ok(bytes)
    }
}
