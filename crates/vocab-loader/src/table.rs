//! The tokens that a reader has found so far.
//!
//! Files list tokens in any order and with gaps, so the table keeps their bytes in one buffer, in the order of arrival,
//! and a span of that buffer for each id. An id with an empty span is a filler.

use std::collections::BTreeSet;
use std::ops::Range;

use mask_cache::{TokenId, Vocabulary};
use serde::Deserialize;

use crate::LoadErrorKind;
use crate::error::Fault;
use crate::spelling::Spelling;

/// A token that was added to a tokenizer after its training.
#[derive(Clone, Debug, Deserialize)]
#[serde(expecting = "an added token with `id` and `content`")]
pub struct AddedToken {
    /// It may be an id that the tokenizer already has.
    pub id: TokenId,
    /// A special token's name, or a text token as the tokenizer spells it.
    pub content: String,
    /// Whether it is a special token.
    #[serde(default)]
    pub special: bool,
}

#[derive(Debug, Default)]
pub(crate) struct TokenTable {
    bytes: Vec<u8>,
    spans: Vec<Range<u32>>,
    special_ids: BTreeSet<TokenId>,
    eos_ids: BTreeSet<TokenId>,
    /// Whether the model may have more ids than the source lists.
    is_open_ended: bool,
    spelling: Spelling,
    /// Room in which to decode a piece.
    buffer: Vec<u8>,
}

impl TokenTable {
    /// A table for a source that does not say how many ids the model has.
    pub(crate) fn open_ended() -> Self {
        Self { is_open_ended: true, ..Self::default() }
    }

    /// A table for a source that writes its tokens as pieces.
    pub(crate) fn spelled(spelling: Spelling) -> Self {
        Self { spelling, ..Self::default() }
    }

    /// Drops ids or adds fillers until there are exactly `size`.
    pub(crate) fn resize(&mut self, size: usize) -> Result<(), LoadErrorKind> {
        self.widen(size as u64)?;
        self.spans.truncate(size);
        self.special_ids.retain(|&id| (id as usize) < size);
        self.eos_ids.retain(|&id| (id as usize) < size);
        self.is_open_ended = false;
        Ok(())
    }

    /// Adds fillers until there are at least `size` ids.
    pub(crate) fn widen(&mut self, size: u64) -> Result<(), LoadErrorKind> {
        if size > Vocabulary::MAX_SIZE as u64 {
            return Err(LoadErrorKind::TooManyIds { size });
        }
        self.spans.resize(self.spans.len().max(size as usize), 0..0);
        Ok(())
    }

    /// Gives an id its bytes, unless it has some already.
    pub(crate) fn insert(&mut self, id: TokenId, bytes: &[u8]) -> Result<(), LoadErrorKind> {
        if self.has_bytes(id) {
            return Err(LoadErrorKind::DuplicateId(id));
        }
        self.replace(id, bytes)
    }

    /// Like [`insert`](Self::insert), with the bytes that `piece` spells.
    pub(crate) fn insert_piece(&mut self, id: TokenId, piece: &str) -> Result<(), LoadErrorKind> {
        let mut buffer = std::mem::take(&mut self.buffer);
        let result = self.insert(id, self.spelling.decode(piece, &mut buffer));
        self.buffer = buffer;
        result
    }

    /// Puts an added token in place of whatever has its id.
    pub(crate) fn add(&mut self, AddedToken { id, content, special }: &AddedToken) -> Result<(), LoadErrorKind> {
        if *special {
            return self.set_special(*id, content.as_bytes());
        }
        self.special_ids.remove(id);
        self.replace(*id, self.spelling.decode(content, &mut Vec::new()))
    }

    /// Gives an id its bytes, in place of any that it has.
    fn replace(&mut self, id: TokenId, bytes: &[u8]) -> Result<(), LoadErrorKind> {
        self.widen(u64::from(id) + 1)?;
        let start = self.end_offset();
        self.bytes.extend_from_slice(bytes);
        self.spans[id as usize] = start..self.end_offset();
        Ok(())
    }

    /// Makes an id a special token.
    pub(crate) fn set_special(&mut self, id: TokenId, name: &[u8]) -> Result<(), LoadErrorKind> {
        self.special_ids.insert(id);
        self.replace(id, name)
    }

    /// The special token with this name.
    pub(crate) fn special_id_of(&self, name: &[u8]) -> Option<TokenId> {
        self.special_ids.iter().copied().find(|&id| self.bytes_of(&self.spans[id as usize]) == name)
    }

    /// The special token with this name, or else the last token that is spelled so.
    pub(crate) fn id_of(&self, piece: &str) -> Option<TokenId> {
        self.special_id_of(piece.as_bytes()).or_else(|| {
            let mut buffer = Vec::new();
            let bytes = Some(self.spelling.decode(piece, &mut buffer)).filter(|bytes| !bytes.is_empty())?;
            self.spans.iter().rposition(|span| self.bytes_of(span) == bytes)?.try_into().ok()
        })
    }

    /// Adds default end tokens. Ids past the table are left out: the model cannot produce them.
    pub(crate) fn add_eos(&mut self, ids: impl IntoIterator<Item = TokenId>) {
        self.eos_ids.extend(ids.into_iter().filter(|&id| (id as usize) < self.spans.len()));
    }

    /// `eos_ids`, when given, replaces the default end tokens.
    pub(crate) fn into_vocabulary(mut self, eos_ids: Option<&[TokenId]>) -> Result<Vocabulary, Fault> {
        let eos_ids = eos_ids.map_or_else(|| Vec::from_iter(self.eos_ids.iter().copied()), <[TokenId]>::to_vec);
        for &id in &eos_ids {
            // A filler is never allowed, so an end token that the source does not list needs a name.
            let exists = self.is_open_ended || (id as usize) < self.spans.len();
            if exists && !self.has_bytes(id) {
                self.set_special(id, format!("<|token_{id}|>").as_bytes())?;
            }
        }
        let tokens = self.spans.iter().map(|span| self.bytes_of(span));
        Ok(Vocabulary::new(tokens, &eos_ids, &Vec::from_iter(self.special_ids.iter().copied()))?)
    }

    fn bytes_of(&self, span: &Range<u32>) -> &[u8] {
        &self.bytes[span.start as usize..span.end as usize]
    }

    fn has_bytes(&self, id: TokenId) -> bool {
        self.spans.get(id as usize).is_some_and(|span| !span.is_empty())
    }

    fn end_offset(&self) -> u32 {
        u32::try_from(self.bytes.len()).expect("the limit on a file's size keeps the buffer small")
    }
}
