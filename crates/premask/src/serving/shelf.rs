//! Compiled grammars in memory, under a byte cap. The one that has gone unused for longest is dropped first.
//!
//! A lazy grammar grows while it is used, and may never be asked for again. So the shelf notes which grammars
//! it has lent, and looks at them again whenever it takes in another.

use std::collections::HashSet;
use std::sync::{Arc, Weak};

use lru::LruCache;

use super::key::Key;
use crate::{CompiledGrammar, Grammar};

/// What the parts that do not count their own bytes take on average. A test holds these to the allocator's count.
const BYTES_PER_GRAMMAR: usize = 40 << 10;
const BYTES_PER_EXPR: usize = 150;
const BYTES_PER_STATE: usize = 300;

pub(super) struct Shelf {
    entries: LruCache<Key, Entry>,
    /// The entries that may have grown since they were weighed.
    lent: HashSet<Key>,
    max_bytes: usize,
    pub bytes: usize,
    pub evictions: u64,
}

pub(super) struct Entry {
    pub compiled: CompiledGrammar,
    /// Whether no background thread has taken it yet.
    pub awaits_precompute: bool,
    /// It lives as long as the entry, so that work on the entry can tell without a lock whether it is still wanted.
    presence: Arc<()>,
    source_bytes: usize,
    bytes: usize,
}

impl Entry {
    pub fn new(grammar: &Grammar, compiled: CompiledGrammar, awaits_precompute: bool) -> Self {
        let text_bytes = grammar.recipe.text().map_or(0, str::len);
        let source_bytes = BYTES_PER_GRAMMAR + text_bytes + BYTES_PER_EXPR * grammar.ir.exprs().len();
        Self { compiled, awaits_precompute, presence: Arc::default(), source_bytes, bytes: 0 }
    }

    /// Gives the precompute to the caller, unless it is taken or done.
    pub fn claim(&mut self) -> Option<Claim> {
        let claim = || Claim { compiled: self.compiled.clone(), presence: Arc::downgrade(&self.presence) };
        std::mem::take(&mut self.awaits_precompute).then(claim)
    }
}

/// The right to precompute one entry.
pub(super) struct Claim {
    pub compiled: CompiledGrammar,
    presence: Weak<()>,
}

impl Claim {
    /// Whether its entry has left the shelf.
    pub fn has_lapsed(&self) -> bool {
        self.presence.strong_count() == 0
    }
}

impl Shelf {
    pub fn new(max_bytes: usize) -> Self {
        Self { entries: LruCache::unbounded(), lent: HashSet::new(), max_bytes, bytes: 0, evictions: 0 }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// The entry, which now counts as just used.
    pub fn get(&mut self, key: Key) -> Option<&mut Entry> {
        let entry = self.entries.get_mut(&key)?;
        self.lent.insert(key);
        Some(entry)
    }

    pub fn peek(&mut self, key: Key) -> Option<&mut Entry> {
        self.entries.peek_mut(&key)
    }

    pub fn insert(&mut self, key: Key, entry: Entry) {
        self.bytes -= self.entries.put(key, entry).map_or(0, |earlier| earlier.bytes);
        self.lent.insert(key);
        for key in std::mem::take(&mut self.lent) {
            let is_in_use = self.peek(key).is_some_and(|entry| !entry.compiled.engine.rest());
            self.weigh(key);
            self.lent.extend(is_in_use.then_some(key));
        }
    }

    /// Counts an entry's bytes again, since matchers and precomputing add to it, and drops what no longer fits.
    pub fn weigh(&mut self, key: Key) {
        let Some(entry) = self.entries.peek_mut(&key) else { return };
        let stats = entry.compiled.stats();
        let bytes = entry.source_bytes + stats.table_bytes + BYTES_PER_STATE * stats.states;
        self.bytes = self.bytes - std::mem::replace(&mut entry.bytes, bytes) + bytes;
        if bytes > self.max_bytes {
            // It would not fit even if it pushed all the others out.
            self.entries.demote(&key);
        }
        while self.bytes > self.max_bytes {
            let (_, oldest) = self.entries.pop_lru().expect("the bytes are those of the entries");
            (self.bytes, self.evictions) = (self.bytes - oldest.bytes, self.evictions + 1);
        }
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.lent.clear();
        self.bytes = 0;
    }
}
