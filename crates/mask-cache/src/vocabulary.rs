//! A tokenizer's tokens, as bytes, and what is derived from them once and shared by every grammar.

use std::fmt;
use std::sync::{Arc, OnceLock};

use aho_corasick::{AhoCorasick, MatchKind};
use gbnf_frontend::RangeSet;
use pda_core::ByteSet;
use xxhash_rust::xxh3::Xxh3;

use crate::VocabularyError;
use crate::trie::Trie;
use crate::walk::SharedWalks;

/// The number that a model gives a token.
pub type TokenId = u32;

/// The tokens of one tokenizer. It is immutable and cheap to clone.
///
/// Each id is a *text* token, a *special* token whose bytes are only its name, or a *filler* that has no bytes and is
/// never allowed.
#[derive(Clone)]
pub struct Vocabulary(Arc<Tokens>);

struct Tokens {
    /// Token `t` is `bytes[starts[t]..starts[t + 1]]`.
    bytes: Vec<u8>,
    starts: Vec<u32>,
    /// A second copy of the short text tokens, which a step reads with one cache miss where `bytes` takes two.
    short_texts: Vec<ShortText>,
    eos_ids: Vec<TokenId>,
    special_ids: Vec<TokenId>,
    text_ids: RangeSet<TokenId>,
    held_bytes: OnceLock<ByteSet>,
    fingerprint: OnceLock<u128>,
    spellings: OnceLock<AhoCorasick>,
    /// The special tokens, by their names and then by id.
    special_by_name: OnceLock<Vec<TokenId>>,
    trie: OnceLock<Trie>,
    shared_walks: SharedWalks,
}

#[derive(Clone, Copy, Default)]
struct ShortText {
    /// Zero if the token is longer, or is not text.
    length: u8,
    bytes: [u8; 15],
}

impl Vocabulary {
    /// The most ids that a vocabulary may have.
    pub const MAX_SIZE: usize = 1 << 22;
    /// The most bytes that one text token may have.
    pub const MAX_TOKEN_BYTES: usize = 1024;
    /// The most bytes that all tokens together may have.
    pub const MAX_TOTAL_BYTES: usize = 1 << 27;

    /// A vocabulary in which the `id`th item of `tokens` is the bytes of token `id`.
    pub fn new(
        tokens: impl IntoIterator<Item = impl AsRef<[u8]>>,
        eos_token_ids: &[TokenId],
        special_token_ids: &[TokenId],
    ) -> Result<Self, VocabularyError> {
        let special: RangeSet<_> = special_token_ids.iter().map(|&id| id..id.saturating_add(1)).collect();
        let (mut bytes, mut starts, mut not_text) = (Vec::new(), vec![0], special.ranges().to_vec());
        for (id, token) in (0..).zip(tokens) {
            let token = token.as_ref();
            if starts.len() > Self::MAX_SIZE || bytes.len() + token.len() > Self::MAX_TOTAL_BYTES {
                return Err(VocabularyError::TooLarge);
            } else if token.len() > Self::MAX_TOKEN_BYTES && !special.contains(id) {
                return Err(VocabularyError::TokenTooLong { id, length: token.len() });
            } else if token.is_empty() {
                not_text.push(id..id + 1);
            }
            bytes.extend_from_slice(token);
            starts.push(bytes.len() as u32);
        }
        let size = starts.len() - 1;
        let text_ids = RangeSet::from(0..size as TokenId).difference(&not_text.into_iter().collect());
        if text_ids.is_empty() {
            return Err(VocabularyError::NoText);
        }
        check_ids("end-of-sequence", eos_token_ids, size)?;
        check_ids("special", special_token_ids, size)?;
        let is_named = |&id: &TokenId| starts[id as usize] < starts[id as usize + 1];
        let special_ids = special.ranges().iter().cloned().flatten().filter(is_named).collect();
        let mut short_texts = vec![ShortText::default(); size];
        for id in text_ids.ranges().iter().cloned().flatten().map(|id| id as usize) {
            let (text, short) = (&bytes[starts[id] as usize..starts[id + 1] as usize], &mut short_texts[id]);
            if let Some(room) = short.bytes.get_mut(..text.len()) {
                room.copy_from_slice(text);
                short.length = text.len() as u8;
            }
        }
        Ok(Self(Arc::new(Tokens {
            bytes,
            starts,
            short_texts,
            eos_ids: eos_token_ids.to_vec(),
            special_ids,
            text_ids,
            held_bytes: OnceLock::new(),
            fingerprint: OnceLock::new(),
            spellings: OnceLock::new(),
            special_by_name: OnceLock::new(),
            trie: OnceLock::new(),
            shared_walks: SharedWalks::default(),
        })))
    }

    /// The number of ids, which is the width of the model's logits.
    #[inline]
    pub fn size(&self) -> usize {
        self.0.starts.len() - 1
    }

    /// The number of 32-bit words in one mask.
    #[inline]
    pub fn mask_words(&self) -> usize {
        self.size().div_ceil(32)
    }

    /// The tokens that end the output, unless a matcher is given others.
    pub fn eos_token_ids(&self) -> &[TokenId] {
        &self.0.eos_ids
    }

    /// The special tokens, in rising order.
    pub fn special_token_ids(&self) -> &[TokenId] {
        &self.0.special_ids
    }

    /// The bytes of a token, or `None` for an id past the vocabulary.
    #[inline]
    pub fn token_bytes(&self, id: TokenId) -> Option<&[u8]> {
        let &[start, end] = self.0.starts.get(id as usize..)?.first_chunk()?;
        Some(&self.0.bytes[start as usize..end as usize])
    }

    /// The bytes of a text token, or `None` for any other id.
    #[inline]
    pub fn text(&self, id: TokenId) -> Option<&[u8]> {
        match self.0.short_texts.get(id as usize)? {
            ShortText { length: 0, .. } => self.token_bytes(id).filter(|_| self.0.text_ids.contains(id)),
            ShortText { length, bytes } => bytes.get(..usize::from(*length)),
        }
    }

    /// The text tokens, in rising order of id.
    pub fn text_tokens(&self) -> impl Iterator<Item = (TokenId, &[u8])> {
        self.with_bytes(self.0.text_ids.ranges().iter().cloned().flatten())
    }

    /// The special tokens, in rising order of id.
    pub fn special_tokens(&self) -> impl Iterator<Item = (TokenId, &[u8])> {
        self.with_bytes(self.0.special_ids.iter().copied())
    }

    fn with_bytes(&self, ids: impl Iterator<Item = TokenId>) -> impl Iterator<Item = (TokenId, &[u8])> {
        ids.filter_map(|id| Some((id, self.token_bytes(id)?)))
    }

    /// The token with exactly these bytes: a special one if there is one, and else the lowest id.
    pub fn token_id(&self, bytes: &[u8]) -> Option<TokenId> {
        let as_text = || self.trie().tokens_of(&self.trie().nodes[self.trie().find(bytes)?].own()).first().copied();
        self.special_tokens_named(bytes).next().or_else(as_text)
    }

    /// The special tokens that have this name, in rising order.
    pub(crate) fn special_tokens_named(&self, name: &[u8]) -> impl Iterator<Item = TokenId> {
        let ids = self.0.special_by_name.get_or_init(|| {
            let mut ids = self.0.special_ids.clone();
            ids.sort_by_key(|&id| self.token_bytes(id));
            ids
        });
        let first = ids.partition_point(|&id| self.token_bytes(id) < Some(name));
        ids[first..].iter().copied().take_while(move |&id| self.token_bytes(id) == Some(name))
    }

    /// Splits `text` into text tokens, each the longest that fits. `None` if no token fits at some place.
    ///
    /// This is a valid tokenization, but not always the tokenizer's own.
    pub fn split_greedily(&self, text: &[u8]) -> Option<Vec<TokenId>> {
        self.split_avoiding(text, &RangeSet::default())
    }

    /// Like [`split_greedily`](Self::split_greedily), with none of the tokens that are `avoided`.
    pub fn split_avoiding(&self, mut text: &[u8], avoided: &RangeSet<TokenId>) -> Option<Vec<TokenId>> {
        let mut tokens = Vec::new();
        while !text.is_empty() {
            let (mut token, mut length) = self.trie().longest_prefix(text)?;
            while avoided.contains(token) {
                (token, length) = self.trie().longest_prefix(&text[..length - 1])?;
            }
            tokens.push(token);
            text = &text[length..];
        }
        Some(tokens)
    }

    /// Like [`split_greedily`](Self::split_greedily), but the spelling of a special token becomes that token.
    pub fn split_with_special_tokens(&self, text: &[u8]) -> Option<Vec<TokenId>> {
        let (mut tokens, mut done) = (Vec::new(), 0);
        for found in self.spellings().find_iter(text) {
            tokens.extend(self.split_greedily(&text[done..found.start()])?);
            tokens.push(self.token_id(&text[found.range()])?);
            done = found.end();
        }
        tokens.extend(self.split_greedily(&text[done..])?);
        Some(tokens)
    }

    /// A hash of the text tokens and their ids. It ignores special tokens, fillers and end-of-sequence ids.
    pub fn fingerprint(&self) -> u128 {
        *self.0.fingerprint.get_or_init(|| {
            let (Tokens { bytes, starts, text_ids, .. }, mut hasher) = (&*self.0, Xxh3::new());
            for ids in text_ids.ranges() {
                let starts = &starts[ids.start as usize..=ids.end as usize];
                let lengths = starts.windows(2).map(|pair| pair[1] - pair[0]);
                let numbers: Vec<_> = [ids.start, ids.end].into_iter().chain(lengths).map(u32::to_le_bytes).collect();
                hasher.update(numbers.as_flattened());
                hasher.update(&bytes[starts[0] as usize..starts[starts.len() - 1] as usize]);
            }
            hasher.digest128()
        })
    }

    /// Forgets the masks of common parts, such as string bodies, that grammars have left for later ones to use.
    pub fn clear_cache(&self) {
        self.0.shared_walks.clear();
    }

    pub(crate) fn text_ids(&self) -> &RangeSet<TokenId> {
        &self.0.text_ids
    }

    /// The bytes that occur in some text token outside `excluded`.
    pub(crate) fn held_bytes(&self, excluded: &RangeSet<TokenId>) -> ByteSet {
        let collect = || {
            let mut is_held = [false; 256];
            for ids in self.0.text_ids.difference(excluded).ranges() {
                let (start, end) = (self.0.starts[ids.start as usize], self.0.starts[ids.end as usize]);
                self.0.bytes[start as usize..end as usize].iter().for_each(|&byte| is_held[usize::from(byte)] = true);
            }
            (0..=u8::MAX).filter(|&byte| is_held[usize::from(byte)]).collect()
        };
        if excluded.is_empty() { *self.0.held_bytes.get_or_init(collect) } else { collect() }
    }

    /// Finds the spellings of special tokens in text.
    pub(crate) fn spellings(&self) -> &AhoCorasick {
        self.0.spellings.get_or_init(|| {
            // A name that is not UTF-8 could match inside a character.
            let names = self.special_tokens().filter_map(|(_, name)| str::from_utf8(name).ok());
            let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(names);
            finder.expect("the limits on a vocabulary are far below those of aho-corasick")
        })
    }

    pub(crate) fn shared_walks(&self) -> &SharedWalks {
        &self.0.shared_walks
    }

    #[inline]
    pub(crate) fn trie(&self) -> &Trie {
        self.0.trie.get_or_init(|| Trie::new(self.text_tokens()))
    }
}

pub(crate) fn check_ids(role: &'static str, ids: &[TokenId], size: usize) -> Result<(), VocabularyError> {
    ids.iter().find(|&&id| id as usize >= size).map_or(Ok(()), |&id| Err(VocabularyError::NoSuchId { role, id, size }))
}

impl fmt::Debug for Vocabulary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Vocabulary").field("size", &self.size()).field("eos_token_ids", &self.0.eos_ids).finish()
    }
}
