//! Writes the union of stored token sets into a mask: usually one copy, and a few bits.

use smallvec::SmallVec;

use super::{Tables, TokenSet, TokenSetId};
use crate::{TokenId, bits};

impl Tables {
    /// Overwrites all of `mask`, which is at least as wide as the stored masks.
    #[inline]
    pub fn write_union(&self, ids: &[TokenSetId], mask: &mut [u32]) {
        let sets = ids.iter().map(|id| &self.sets[id.index()]);
        let mut based = sets.clone().filter_map(|set| Some((set.base?, set)));
        match (based.next(), based.next()) {
            (None, _) => mask.fill(0),
            (Some((base, set)), None) => self.copy_base(base, set.removed_and_added().0, mask),
            _ => self.unite_bases(sets.clone(), mask),
        }
        for set in sets {
            bits::set_all(mask, set.removed_and_added().1);
        }
    }

    /// Whether a set is too large to be listed.
    pub fn is_dense(&self, id: TokenSetId) -> bool {
        self.sets[id.index()].base.is_some()
    }

    #[inline]
    fn copy_base(&self, base: u32, removed: &[TokenId], mask: &mut [u32]) {
        let base = &self.bases[base as usize];
        let (stored, beyond) = mask.split_at_mut(base.len());
        stored.copy_from_slice(base);
        beyond.fill(0);
        bits::clear_all(stored, removed);
    }

    fn unite_bases<'a>(&self, sets: impl Iterator<Item = &'a TokenSet>, mask: &mut [u32]) {
        let mut based: SmallVec<_, 32> = sets.filter_map(|set| Some((set.base?, set.removed_and_added().0))).collect();
        based.sort_unstable_by_key(|(base, removed)| (*base, removed.len()));
        for (index, twins) in based.chunk_by(|a, b| a.0 == b.0).enumerate() {
            // A token stays out only if every set on this base removes it, and no earlier base has it.
            let (base, fewest) = twins[0];
            let is_out = |token: &TokenId| {
                (index == 0 || !bits::has(mask, *token))
                    && twins[1..].iter().all(|twin| twin.1.binary_search(token).is_ok())
            };
            let removed: SmallVec<_, { crate::walk::MAX_LISTED }> = fewest.iter().copied().filter(is_out).collect();
            if index == 0 {
                self.copy_base(base, &removed, mask);
            } else {
                bits::unite(mask, &self.bases[base as usize]);
                bits::clear_all(mask, &removed);
            }
        }
    }
}
