//! The tables as plain data, for blobs. Reading them back checks every index.

use serde::{Deserialize, Serialize};

use super::{Entry, Extent, Key, Outcome, PendingId, Steps, Tables, TokenSet};
use crate::compiled::Context;
use crate::walk::{Item, Pending};
use crate::{TokenId, bits};

/// Long runs of numbers are raw little-endian bytes, which load in one copy.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct TablesImage<'a> {
    entries: Vec<(Key, Entry)>,
    steps: Vec<Steps>,
    /// The base, and how many tokens are removed and listed in all, of each set but the empty one.
    sets: Vec<(Option<u32>, u32, u32)>,
    #[serde(borrow, with = "serde_bytes")]
    set_tokens: Raw<'a>,
    #[serde(borrow)]
    bases: Vec<BaseImage<'a>>,
    pending_count: u32,
    /// Only tables that are not complete will be walked further, so only they keep the items of their pending sets.
    pendings: Option<Vec<Vec<u64>>>,
}

type Raw<'a> = std::borrow::Cow<'a, [u8]>;

#[derive(Debug, Serialize, Deserialize)]
enum BaseImage<'a> {
    Words(#[serde(borrow, with = "serde_bytes")] Raw<'a>),
    /// Shorter, for a mask with few tokens.
    Tokens(#[serde(borrow, with = "serde_bytes")] Raw<'a>),
}

fn to_raw<'a>(words: impl Iterator<Item = &'a u32>) -> Raw<'static> {
    Raw::Owned(words.map(|word| word.to_le_bytes()).collect::<Vec<_>>().into_flattened())
}

fn from_raw(raw: &[u8]) -> impl ExactSizeIterator<Item = u32> {
    raw.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes))
}

impl Tables {
    /// The tables as they were when they had this `extent`.
    pub fn to_image(&self, extent: Extent, is_complete: bool) -> TablesImage<'static> {
        let ledger = self.ledger();
        // In complete tables, a missing entry means that nothing is allowed.
        let is_needed = |(_, entry): &&(Key, Entry)| !is_complete || *entry != Entry::Always(Outcome::NOTHING);
        let sets = (1..extent.sets).map(|set| &self.sets[set]);
        let bases = (0..extent.bases).map(|base| match (&self.bases[base], ledger.base_sizes[base]) {
            (mask, size) if size < mask.len() => BaseImage::Tokens(to_raw(bits::allowed_tokens(mask).iter())),
            (mask, _) => BaseImage::Words(to_raw(mask.iter())),
        });
        let items = |pending: usize| self.pendings[pending].items.iter().map(|item| item.0).collect();
        TablesImage {
            entries: ledger.log[..extent.entries].iter().filter(is_needed).copied().collect(),
            steps: (0..extent.steps).map(|steps| self.steps[steps].clone()).collect(),
            sets: sets.clone().map(|set| (set.base, set.removed_count, set.tokens.len() as u32)).collect(),
            set_tokens: to_raw(sets.flat_map(|set| &set.tokens)),
            bases: bases.collect(),
            pending_count: extent.pendings as u32,
            pendings: (!is_complete).then(|| (PendingId::VOCABULARY.index() + 1..extent.pendings).map(items).collect()),
        }
    }

    /// The tables that `image` holds and their extent, or `None` if they do not fit together or do not fit `context`.
    pub fn from_image(image: TablesImage, context: &Context) -> Option<(Self, Extent)> {
        let tables = Self::with_capacity(image.entries.len());
        let mut ledger = tables.ledger();
        let is_token = |token: &TokenId| (*token as usize) < context.token_limit;
        for base in &image.bases {
            let mask = base.to_mask(context.mask_words, is_token)?;
            let count = bits::count(&mask);
            tables.add_base(&mut ledger, mask, count);
        }
        let mut set_tokens = &image.set_tokens[..];
        for &(base, removed_count, length) in &image.sets {
            let tokens: Box<_> = from_raw(set_tokens.split_off(..4 * length as usize)?).collect();
            let is_sound = removed_count <= length && base.is_none_or(|base| (base as usize) < image.bases.len());
            (is_sound && tokens.iter().all(is_token)).then_some(())?;
            tables.add_set(&mut ledger, TokenSet { base, removed_count, tokens });
        }
        for items in image.pendings.iter().flatten() {
            let items: Vec<_> = items.iter().copied().map(Item).collect();
            items.iter().all(|item| item.path(&context.vocabulary).is_some()).then_some(())?;
            tables.add_pending(&mut ledger, Pending::new(items));
        }

        let pending_count = image.pending_count as usize;
        (image.is_complete() || pending_count == tables.pendings.count()).then_some(())?;
        let is_outcome =
            |outcome: &Outcome| outcome.tokens.index() <= image.sets.len() && outcome.pending.index() < pending_count;
        for steps in image.steps {
            (!steps.is_empty() && steps.iter().all(|step| is_outcome(&step.1))).then_some(())?;
            tables.add_steps(&mut ledger, steps);
        }
        ledger.log.reserve(image.entries.len());
        for (key, entry) in image.entries {
            let is_sound = match &entry {
                Entry::Always(outcome) => is_outcome(outcome),
                Entry::ByCount(steps) => (*steps as usize) < tables.steps.count(),
            };
            (is_sound && key.pending.index() < pending_count && key.state.index() < context.automaton.state_count())
                .then_some(())?;
            tables.add_entry(&mut ledger, key, entry);
        }
        drop(ledger);
        let extent = Extent { pendings: pending_count, ..tables.extent() };
        Some((tables, extent))
    }
}

impl TablesImage<'_> {
    pub fn is_complete(&self) -> bool {
        self.pendings.is_none()
    }
}

impl BaseImage<'_> {
    fn to_mask(&self, mask_words: usize, is_token: impl Fn(&TokenId) -> bool) -> Option<Box<[u32]>> {
        match self {
            Self::Words(raw) => {
                let mask: Box<_> = Some(from_raw(raw)).filter(|words| words.len() == mask_words)?.collect();
                let end = mask_words as TokenId * 32;
                (end - 32..end).all(|token| is_token(&token) || !bits::has(&mask, token)).then_some(mask)
            }
            Self::Tokens(raw) => {
                let mut mask = vec![0; mask_words];
                from_raw(raw).try_for_each(|token| is_token(&token).then(|| bits::set(&mut mask, token)))?;
                Some(mask.into())
            }
        }
    }
}
