//! An append-only hash map of integers that is read without a lock.
//!
//! Growing publishes a larger copy and keeps the old ones, so a reader is never left with freed memory. A reader of an
//! old copy may miss a new key, which only sends it to the slow path.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

#[derive(Debug)]
pub(super) struct Map {
    /// Generation `g` has `2^g` slots.
    generations: [OnceLock<Box<[Slot]>>; 40],
    current: AtomicUsize,
}

/// A key plus one, or zero if the slot is free; then its value.
type Slot = (AtomicU64, AtomicU64);

impl Map {
    pub fn with_capacity(capacity: usize) -> Self {
        let map = Self { generations: [const { OnceLock::new() }; 40], current: AtomicUsize::new(0) };
        map.reserve(capacity);
        map
    }

    #[inline]
    fn slots(&self) -> &[Slot] {
        self.generations[self.current.load(Acquire)].get().map_or(&[], |slots| slots)
    }

    #[inline]
    pub fn get(&self, key: u64) -> Option<u64> {
        let (slot, is_taken) = probe(self.slots(), key);
        is_taken.then(|| slot.1.load(Relaxed))
    }

    /// Adds a key. `len` is the number of keys afterwards. Only one thread may write at a time.
    pub fn insert(&self, key: u64, value: u64, len: usize) {
        self.reserve(len);
        fill(self.slots(), key, value);
    }

    fn reserve(&self, len: usize) {
        let old = self.slots();
        if old.len() > 2 * len {
            return;
        }
        let generation = (2 * len + 1).next_power_of_two().max(4 * old.len()).ilog2() as usize;
        let slots =
            self.generations[generation].get_or_init(|| (0..1usize << generation).map(|_| Slot::default()).collect());
        for (key, value) in old {
            if let Some(key) = key.load(Relaxed).checked_sub(1) {
                fill(slots, key, value.load(Relaxed));
            }
        }
        self.current.store(generation, Release);
    }
}

/// The slot of `key` and true, or the free slot where it belongs and false.
#[inline]
fn probe(slots: &[Slot], key: u64) -> (&Slot, bool) {
    let mut index = pda_core::fx_hash(&key) as usize;
    loop {
        let slot = &slots[index & (slots.len() - 1)];
        match slot.0.load(Acquire) {
            0 => return (slot, false),
            found if found - 1 == key => return (slot, true),
            _ => index = index.wrapping_add(1),
        }
    }
}

fn fill(slots: &[Slot], key: u64, value: u64) {
    let (slot, _) = probe(slots, key);
    slot.1.store(value, Relaxed);
    slot.0.store(key + 1, Release);
}
