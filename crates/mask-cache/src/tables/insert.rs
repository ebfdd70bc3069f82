//! Adds to the tables. Equal sets are stored once, and a large one as its difference from a stored mask if that is small.

use std::sync::Arc;

use pda_core::{Guard, fx_hash};
use smallvec::SmallVec;

use super::{Entry, Key, Ledger, Outcome, Parts, PendingId, Steps, Tables, TokenSet, TokenSetId};
use crate::bits;
use crate::walk::{MAX_LISTED, Mask, Pending, Tokens, Walked};

impl Tables {
    /// Stores the result of a walk, unless another thread was first, and returns the entry.
    pub fn insert(&self, key: Key, walked: &Walked) -> Entry {
        let ledger = &mut *self.ledger();
        if let Some(known) = self.get(key) {
            return known;
        }
        let outcomes = walked.outcomes.iter().map(|(tokens, pending)| Outcome {
            tokens: self.intern_tokens(ledger, tokens),
            pending: self.intern_pending(ledger, pending),
        });
        let outcomes: SmallVec<_, 1> = outcomes.collect();
        let mut steps: Vec<_> = walked.steps.iter().map(|&(count, outcome)| (count, outcomes[outcome])).collect();
        steps.dedup_by_key(|step| step.1);
        let mut guarded: Vec<_> =
            walked.guards.iter().map(|(guard, outcome)| (guard.clone(), outcomes[*outcome])).collect();
        let mut entry = match guarded.iter().position(|part| part.0 == Guard::ALWAYS) {
            Some(index) => Entry::Always(guarded.remove(index).1),
            None if !guarded.is_empty() => Entry::Always(Outcome::NOTHING),
            None if steps.len() > 1 => self.add_steps(ledger, steps.into()),
            None => Entry::Always(outcomes[0]),
        };
        if !(guarded.is_empty() && walked.doubts.is_empty()) {
            let (guards, outcomes): (Vec<_>, Vec<_>) = guarded.into_iter().unzip();
            let (guards, outcomes, doubts) = (guards.into(), outcomes.into(), walked.doubts.clone());
            entry = self.add_parts(ledger, Parts { base: entry, guards, outcomes, tokens: [].into(), doubts });
        }
        self.add_entry(ledger, key, entry);
        entry
    }

    fn intern_tokens(&self, ledger: &mut Ledger, tokens: &Tokens) -> TokenSetId {
        match *tokens {
            Tokens::Few(ref list) if list.is_empty() => TokenSetId::EMPTY,
            Tokens::Few(ref list) => {
                let hash = fx_hash(&list[..]);
                ledger.lists.find(hash, |id| *self.sets[id.index()].tokens == **list).copied().unwrap_or_else(|| {
                    let id = self.add_set(ledger, TokenSet { tokens: list[..].into(), ..TokenSet::default() });
                    *ledger.lists.insert_unique(hash, id, |id| fx_hash(&*self.sets[id.index()].tokens)).get()
                })
            }
            Tokens::Many(ref mask) => {
                let known = ledger
                    .masks
                    .get(&mask.digest)
                    .filter(|&&(id, serial)| serial == mask.serial || self.is_mask(id, &mask.words));
                let id = known.map(|known| known.0).unwrap_or_else(|| {
                    let set = self.relate_to_base(ledger, mask);
                    self.add_set(ledger, set)
                });
                ledger.masks.insert(mask.digest, (id, mask.serial));
                id
            }
        }
    }

    /// Whether a stored set has just the tokens of `mask`.
    fn is_mask(&self, id: TokenSetId, mask: &[u32]) -> bool {
        let set = &self.sets[id.index()];
        let ((removed, added), flips) = (set.removed_and_added(), set.tokens.len());
        set.base.is_some_and(|base| bits::distance(mask, &self.bases[base as usize], flips) == Some(flips))
            && removed.iter().all(|&token| !bits::has(mask, token))
            && added.iter().all(|&token| bits::has(mask, token))
    }

    /// Writes a large set as its difference from the nearest stored mask, or stores it as a new one.
    fn relate_to_base(
        &self,
        ledger: &mut Ledger,
        &Mask { words: ref mask, digest: (count, _), .. }: &Mask,
    ) -> TokenSet {
        let Some((base, distance)) = self.nearest_base(&ledger.base_sizes, mask, count, MAX_LISTED) else {
            return TokenSet { base: Some(self.add_base(ledger, Arc::clone(mask), count)), ..TokenSet::default() };
        };
        let mut tokens = Vec::with_capacity(distance);
        bits::list_surplus(&self.bases[base], mask, &mut tokens);
        let removed_count = tokens.len() as u32;
        bits::list_surplus(mask, &self.bases[base], &mut tokens);
        TokenSet { base: Some(base as u32), removed_count, tokens: tokens.into() }
    }

    /// Among the bases that have these `sizes`, the one nearest to a mask of `count` tokens, if it is within `limit`.
    pub(super) fn nearest_base(
        &self,
        sizes: &[usize],
        mask: &[u32],
        count: usize,
        limit: usize,
    ) -> Option<(usize, usize)> {
        sizes.iter().enumerate().rev().fold(None, |nearest, (base, size)| {
            let limit = nearest.map_or(limit, |(_, distance)| distance);
            let distance =
                (size.abs_diff(count) <= limit).then(|| bits::distance(mask, &self.bases[base], limit)).flatten();
            distance.map(|distance| (base, distance)).or(nearest)
        })
    }

    fn intern_pending(&self, ledger: &mut Ledger, pending: &Pending) -> PendingId {
        if pending.items.is_empty() {
            return PendingId::NONE;
        }
        let known = ledger.pendings.find(pending.hash, |id| self.pendings[id.index()] == *pending).copied();
        known.unwrap_or_else(|| self.add_pending(ledger, pending.clone()))
    }

    pub(super) fn add_pending(&self, ledger: &mut Ledger, pending: Pending) -> PendingId {
        ledger.bytes += size_of::<Pending>() + size_of_val(&*pending.items);
        let (hash, id) = (pending.hash, PendingId::new(self.pendings.push(pending)));
        *ledger.pendings.insert_unique(hash, id, |id| self.pendings[id.index()].hash).get()
    }

    pub(super) fn add_set(&self, ledger: &mut Ledger, set: TokenSet) -> TokenSetId {
        ledger.bytes += size_of::<TokenSet>() + size_of_val(&*set.tokens);
        TokenSetId::new(self.sets.push(set))
    }

    pub(super) fn add_base(&self, ledger: &mut Ledger, mask: Arc<[u32]>, count: usize) -> u32 {
        ledger.bytes += size_of_val(&*mask);
        ledger.base_sizes.push(count);
        self.bases.push(mask) as u32
    }

    pub(super) fn add_steps(&self, ledger: &mut Ledger, steps: Steps) -> Entry {
        ledger.bytes += size_of::<Steps>() + size_of_val(&*steps);
        Entry::ByCount(self.steps.push(steps) as u32)
    }

    pub(super) fn add_parts(&self, ledger: &mut Ledger, mut parts: Parts) -> Entry {
        let sets = parts.outcomes.iter().map(|outcome| &self.sets[outcome.tokens.index()]);
        parts.tokens =
            sets.map(|set| (set.base.is_none() && set.tokens.len() <= 4).then(|| set.tokens[..].into())).collect();
        let Parts { guards, outcomes, tokens, doubts, .. } = &parts;
        ledger.bytes += size_of::<Parts>()
            + size_of_val(&**guards)
            + size_of_val(&**outcomes)
            + size_of_val(&**tokens)
            + size_of_val(doubts.ranges());
        Entry::InParts(self.parts.push(parts) as u32)
    }

    pub(super) fn add_entry(&self, ledger: &mut Ledger, key: Key, entry: Entry) {
        // The log, and the map with its free slots and older copies.
        ledger.bytes += 4 * size_of::<(Key, Entry)>();
        ledger.log.push((key, entry));
        self.entries.insert(key.pack(), entry.pack(), ledger.log.len());
    }
}
