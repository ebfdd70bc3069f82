//! A queue that takes each item once.

use std::hash::Hash;

use fxhash::FxHashSet;

/// A queue that ignores items it has already held. Most hold a few items, and then it does no hashing.
#[derive(Clone, Debug)]
pub struct Worklist<T> {
    items: Vec<T>,
    taken: usize,
    /// The items after the first `SCANNED`.
    overflow: FxHashSet<T>,
}

const SCANNED: usize = 12;

impl<T> Default for Worklist<T> {
    fn default() -> Self {
        Self { items: Vec::with_capacity(SCANNED), taken: 0, overflow: FxHashSet::default() }
    }
}

impl<T: Copy + Eq + Hash> Worklist<T> {
    /// Forgets every item, and keeps the memory.
    #[inline]
    pub fn clear(&mut self) {
        if self.items.len() > SCANNED {
            self.overflow.clear();
        }
        self.items.clear();
        self.taken = 0;
    }

    /// Queues `item`, unless it was queued before.
    #[inline]
    pub fn add(&mut self, item: T) {
        let scanned = &self.items[..self.items.len().min(SCANNED)];
        if !scanned.contains(&item) && (scanned.len() < SCANNED || self.overflow.insert(item)) {
            self.items.push(item);
        }
    }

    /// The oldest item that was not taken yet.
    #[inline]
    pub fn take(&mut self) -> Option<T> {
        let item = *self.items.get(self.taken)?;
        self.taken += 1;
        Some(item)
    }

    /// Every item since the last `clear`, taken or not.
    #[inline]
    pub fn items(&self) -> &[T] {
        &self.items
    }
}
