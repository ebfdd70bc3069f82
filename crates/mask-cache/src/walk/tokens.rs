//! The set of tokens that a walk allows, and the drawing board on which large ones are made.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use fxhash::FxHashMap;

use crate::{TokenId, bits};

/// Setting this many bits takes about as long as copying a mask.
pub(crate) const MAX_LISTED: usize = 160;
/// Past this many masks, a board forgets those it has made.
const MAX_KNOWN_MASKS: usize = 512;

/// A set of tokens, in the one form that its size calls for.
#[derive(Clone, Debug)]
pub(crate) enum Tokens {
    /// At most [`MAX_LISTED`], sorted.
    Few(Vec<TokenId>),
    Many(Mask),
}

#[derive(Clone, Debug)]
pub(crate) struct Mask {
    pub words: Arc<[u32]>,
    /// The number of tokens and a hash, which equal masks share.
    pub digest: (usize, u32),
    /// A number that only clones of this mask share, so that they can be recognised without being read.
    pub serial: u64,
}

impl Tokens {
    pub fn from_list(mut list: Vec<TokenId>) -> Self {
        list.sort_unstable();
        list.dedup();
        Self::Few(list)
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Few(list) => list.len(),
            Self::Many(mask) => mask.digest.0,
        }
    }

    /// Sets its tokens in `mask`.
    pub fn add_to(&self, mask: &mut [u32]) {
        match self {
            Self::Few(list) => bits::set_all(mask, list),
            Self::Many(own) => bits::unite(mask, &own.words),
        }
    }

    /// The memory that it takes, if it shares none.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Few(list) => size_of_val(&list[..]),
            Self::Many(mask) => size_of_val(&*mask.words),
        }
    }
}

/// One mask under construction. Most come out like an earlier one, and then nothing is allocated.
#[derive(Debug, Default)]
pub(super) struct Board {
    words: Vec<u32>,
    is_in_use: bool,
    known: FxHashMap<(usize, u32), Mask>,
}

impl Board {
    /// The mask so far, which is empty after each [`take`](Self::take).
    pub fn mask(&mut self, mask_words: usize) -> &mut [u32] {
        if !std::mem::replace(&mut self.is_in_use, true) {
            self.words.clear();
            self.words.resize(mask_words, 0);
        }
        &mut self.words
    }

    pub fn add(&mut self, tokens: &Tokens, mask_words: usize) {
        match tokens {
            Tokens::Many(mask) if !self.is_in_use => {
                mask.words[..].clone_into(&mut self.words);
                self.is_in_use = true;
            }
            _ => tokens.add_to(self.mask(mask_words)),
        }
    }

    pub fn take(&mut self) -> Tokens {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        self.is_in_use = false;
        let digest = bits::digest(&self.words);
        if digest.0 <= MAX_LISTED {
            return Tokens::Few(bits::allowed_tokens(&self.words));
        } else if let Some(known) = self.known.get(&digest).filter(|known| *known.words == self.words) {
            return Tokens::Many(known.clone());
        } else if self.known.len() == MAX_KNOWN_MASKS {
            self.known.clear();
        }
        let mask = Mask { words: self.words[..].into(), digest, serial: SERIALS.fetch_add(1, Ordering::Relaxed) };
        self.known.insert(digest, mask.clone());
        Tokens::Many(mask)
    }

    pub fn union<'a>(&mut self, sets: impl Iterator<Item = &'a Tokens> + Clone, mask_words: usize) -> Tokens {
        if sets.clone().map(Tokens::len).sum::<usize>() <= MAX_LISTED {
            return Tokens::from_list(
                sets.flat_map(|set| if let Tokens::Few(list) = set { &list[..] } else { &[] }).copied().collect(),
            );
        }
        sets.for_each(|set| self.add(set, mask_words));
        self.take()
    }
}
