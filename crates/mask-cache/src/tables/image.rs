//! The tables as plain data, for blobs. Reading them back checks every index.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Entry, Extent, Key, Outcome, Parts, PendingId, Steps, Tables, TokenSet, gaps};
use crate::compiled::Context;
use crate::walk::{Item, MAX_LISTED, Pending};
use crate::{TokenId, bits};

/// A few bytes can stand for a whole base, so a small blob could otherwise ask for any amount of memory.
const MAX_BASE_BYTES: usize = 1 << 31;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct TablesImage<'a> {
    entries: Vec<(Key, Entry)>,
    steps: Vec<Steps>,
    parts: Vec<Parts>,
    bases: Vec<BaseImage>,
    /// The base, and how many tokens are removed and added, of each set but the empty one.
    sets: Vec<(Option<u32>, u32, u32)>,
    /// The words and the lists of tokens of the bases, and then the lists of the sets.
    #[serde(borrow, with = "serde_bytes")]
    data: Cow<'a, [u8]>,
    pending_count: u32,
    /// Only tables that are not complete will be walked further, so only they keep the items of their pending sets.
    pendings: Option<Vec<Vec<u64>>>,
}

#[derive(Debug, Serialize, Deserialize)]
enum BaseImage {
    /// Little-endian words.
    Words,
    /// An earlier base, or the empty mask, with this many tokens flipped: at most one for each word.
    Flips { from: Option<u32>, count: u32 },
}

impl Tables {
    /// The tables as they were when they had this `extent`.
    pub fn to_image(&self, extent: Extent, is_complete: bool) -> TablesImage<'static> {
        let (ledger, mut data) = (self.ledger(), Vec::with_capacity(extent.bytes.min(1 << 20)));
        let bases = (0..extent.bases).map(|base| self.write_base(&ledger.base_sizes[..=base], &mut data)).collect();
        let sets = (1..extent.sets).map(|set| {
            let set = &self.sets[set];
            let (removed, added) = set.removed_and_added();
            [removed, added].into_iter().for_each(|tokens| gaps::write(tokens, &mut data));
            (set.base, removed.len() as u32, added.len() as u32)
        });
        let sets = sets.collect();
        // In complete tables, a missing entry means that nothing is allowed.
        let is_needed = |(_, entry): &&(Key, Entry)| !is_complete || *entry != Entry::Always(Outcome::NOTHING);
        let items = |pending: usize| self.pendings[pending].items.iter().map(|item| item.0).collect();
        TablesImage {
            entries: ledger.log[..extent.entries].iter().filter(is_needed).copied().collect(),
            steps: (0..extent.steps).map(|steps| self.steps[steps].clone()).collect(),
            parts: (0..extent.parts).map(|parts| self.parts[parts].clone()).collect(),
            bases,
            sets,
            data: data.into(),
            pending_count: extent.pendings as u32,
            pendings: (!is_complete).then(|| (PendingId::VOCABULARY.index() + 1..extent.pendings).map(items).collect()),
        }
    }

    /// Writes the last of the bases that have these `sizes`.
    fn write_base(&self, sizes: &[usize], data: &mut Vec<u8>) -> BaseImage {
        let (mask, (&size, earlier)) = (&self.bases[sizes.len() - 1], sizes.split_last().expect("the base has a size"));
        let from = self.nearest_base(earlier, mask, size, size.min(mask.len())).map(|nearest| nearest.0);
        let flips = match from {
            Some(from) => {
                bits::allowed_tokens(&mask.iter().zip(&*self.bases[from]).map(|(a, b)| a ^ b).collect::<Vec<_>>())
            }
            None if size <= mask.len() => bits::allowed_tokens(mask),
            None => {
                data.extend_from_slice(mask.iter().map(|word| word.to_le_bytes()).collect::<Vec<_>>().as_flattened());
                return BaseImage::Words;
            }
        };
        gaps::write(&flips, data);
        BaseImage::Flips { from: from.map(|from| from as u32), count: flips.len() as u32 }
    }

    fn read_base(&self, image: &BaseImage, data: &mut &[u8], context: &Context) -> Option<Arc<[u32]>> {
        let BaseImage::Flips { from, count } = *image else {
            let mask: Arc<[_]> = data
                .split_off(..4 * context.mask_words)?
                .as_chunks()
                .0
                .iter()
                .map(|&word| u32::from_le_bytes(word))
                .collect();
            let mut unused = context.token_limit as TokenId..32 * context.mask_words as TokenId;
            return unused.all(|token| !bits::has(&mask, token)).then_some(mask);
        };
        let mut mask: Arc<[_]> = match from {
            Some(from) => self.bases.get(from as usize)?[..].into(),
            None => std::iter::repeat_n(0, context.mask_words).collect(),
        };
        let words = Arc::get_mut(&mut mask).expect("the mask is new");
        gaps::read(data, count, context.token_limit, |token| bits::flip(words, token))?;
        Some(mask)
    }

    /// The tables that `image` holds and their extent, or `None` if they do not fit together or do not fit `context`.
    pub fn from_image(image: TablesImage, context: &Context) -> Option<(Self, Extent)> {
        let (tables, mut data) = (Self::with_capacity(image.entries.len()), &image.data[..]);
        let mut ledger = tables.ledger();
        (image.bases.len().checked_mul(4 * context.mask_words)? <= MAX_BASE_BYTES).then_some(())?;
        for base in &image.bases {
            let mask = tables.read_base(base, &mut data, context)?;
            let count = bits::count(&mask);
            tables.add_base(&mut ledger, mask, count);
        }
        for &(base, removed_count, added_count) in &image.sets {
            let length = removed_count.checked_add(added_count)? as usize;
            (length <= MAX_LISTED && base.is_none_or(|base| (base as usize) < image.bases.len())).then_some(())?;
            let mut tokens = Vec::with_capacity(length);
            for count in [removed_count, added_count] {
                gaps::read(&mut data, count, context.token_limit, |token| tokens.push(token))?;
            }
            tables.add_set(&mut ledger, TokenSet { base, removed_count, tokens: tokens.into() });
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
        let is_entry = |entry: &Entry| match entry {
            Entry::Always(outcome) => is_outcome(outcome),
            Entry::ByCount(steps) => (*steps as usize) < tables.steps.count(),
            Entry::InParts(parts) => (*parts as usize) < tables.parts.count(),
        };
        let rank_count = context.vocabulary.text_ids().ranges().iter().map(|ids| ids.len() as u32).sum();
        for parts in image.parts {
            let are_ranks =
                parts.doubts.ranges().iter().all(|ranks| ranks.start < ranks.end && ranks.end <= rank_count);
            (are_ranks
                && is_entry(&parts.base)
                && parts.guards.len() == parts.outcomes.len()
                && parts.outcomes.iter().all(is_outcome))
            .then_some(())?;
            tables.add_parts(&mut ledger, parts);
        }
        for (key, entry) in image.entries {
            (is_entry(&entry)
                && key.pending.index() < pending_count
                && key.state.index() < context.automaton.state_count())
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
