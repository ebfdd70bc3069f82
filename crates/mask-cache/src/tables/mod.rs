//! The mask tables: for a pending set and a state, the tokens that this allows and what is still pending.
//!
//! Invariant: tables are append-only. A read takes no lock, so matchers run on while others add entries.

mod assemble;
mod gaps;
mod image;
mod insert;
mod map;

use std::sync::{Arc, Mutex, MutexGuard};

use fxhash::FxHashMap;
use gbnf_frontend::{RangeSet, id_type};
use hashbrown::HashTable;
pub(crate) use image::TablesImage;
use map::Map;
use pda_core::{Guard, StateId};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::TokenId;
use crate::walk::Pending;

id_type! {
    /// A stored set of tokens.
    #[derive(Serialize, Deserialize)]
    pub(crate) TokenSetId
}

id_type! {
    /// A stored pending set.
    #[derive(Serialize, Deserialize)]
    pub(crate) PendingId
}

impl TokenSetId {
    pub const EMPTY: Self = Self(0);
}

impl PendingId {
    pub const NONE: Self = Self(0);
    /// Every token, with no byte read yet. Its entries are the *root entries*.
    pub const VOCABULARY: Self = Self(1);
}

/// What one walk found, for one value of the count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub tokens: TokenSetId,
    pub pending: PendingId,
}

impl Outcome {
    pub const NOTHING: Self = Self { tokens: TokenSetId::EMPTY, pending: PendingId::NONE };
}

/// What one walk found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Entry {
    Always(Outcome),
    /// The outcome depends on the count, as this list of [`Tables::steps`] says.
    ByCount(u32),
    /// It is this one of [`Tables::parts`].
    InParts(u32),
}

/// An entry that needs the matcher's memory: the tally of a set, or the texts of its keys.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Parts {
    /// What applies whatever the tally.
    pub base: Entry,
    pub guards: Box<[Guard]>,
    /// What applies under each guard.
    pub outcomes: Box<[Outcome]>,
    /// A copy of those outcomes' tokens where they are few, which spares a step a cache miss for each.
    #[serde(skip)]
    pub tokens: Box<[Option<SmallVec<TokenId, 4>>]>,
    /// See [`Walked::doubts`](crate::walk::Walked::doubts).
    pub doubts: RangeSet<u32>,
}

impl Entry {
    const BY_COUNT: u64 = 2 << 62;
    const IN_PARTS: u64 = 3 << 62;

    fn pack(self) -> u64 {
        match self {
            Self::Always(Outcome { tokens, pending }) => u64::from(tokens.0) << 32 | u64::from(pending.0),
            Self::ByCount(steps) => Self::BY_COUNT | u64::from(steps),
            Self::InParts(parts) => Self::IN_PARTS | u64::from(parts),
        }
    }

    #[inline]
    fn unpack(bits: u64) -> Self {
        match bits & Self::IN_PARTS {
            Self::BY_COUNT => Self::ByCount(bits as u32),
            Self::IN_PARTS => Self::InParts(bits as u32),
            _ => Self::Always(Outcome { tokens: TokenSetId((bits >> 32) as u32), pending: PendingId(bits as u32) }),
        }
    }
}

/// The walk of a pending set from a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Key {
    pub pending: PendingId,
    pub state: StateId,
}

impl Key {
    #[inline]
    fn pack(self) -> u64 {
        u64::from(self.pending.0) << 32 | self.state.index() as u64
    }
}

/// A dense mask, or none, with a few tokens taken out and a few put in.
#[derive(Debug, Default)]
struct TokenSet {
    base: Option<u32>,
    removed_count: u32,
    /// The removed tokens and then the added ones, each sorted.
    tokens: Box<[TokenId]>,
}

impl TokenSet {
    #[inline]
    fn removed_and_added(&self) -> (&[TokenId], &[TokenId]) {
        self.tokens.split_at(self.removed_count as usize)
    }
}

/// From which count on each outcome holds. The first also holds below its count.
type Steps = Box<[(u64, Outcome)]>;

#[derive(Debug)]
pub(crate) struct Tables {
    entries: Map,
    steps: boxcar::Vec<Steps>,
    parts: boxcar::Vec<Parts>,
    sets: boxcar::Vec<TokenSet>,
    bases: boxcar::Vec<Arc<[u32]>>,
    pendings: boxcar::Vec<Pending>,
    ledger: Mutex<Ledger>,
}

/// What only writers need.
#[derive(Debug, Default)]
struct Ledger {
    /// Every entry, oldest first.
    log: Vec<(Key, Entry)>,
    lists: HashTable<TokenSetId>,
    /// The sets that have a base, by their digest; each with the serial of the last mask that was found to be it.
    masks: FxHashMap<(usize, u32), (TokenSetId, u64)>,
    pendings: HashTable<PendingId>,
    base_sizes: Vec<usize>,
    bytes: usize,
}

/// How much of each table there is. As tables only grow, this also names their contents at one moment.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Extent {
    pub entries: usize,
    pub steps: usize,
    pub parts: usize,
    pub sets: usize,
    pub bases: usize,
    pub pendings: usize,
    pub bytes: usize,
}

impl Tables {
    pub fn with_capacity(entries: usize) -> Self {
        Self {
            entries: Map::with_capacity(entries),
            steps: boxcar::Vec::new(),
            parts: boxcar::Vec::new(),
            sets: boxcar::vec![TokenSet::default()],
            bases: boxcar::Vec::new(),
            pendings: boxcar::vec![Pending::default(), Pending::default()],
            ledger: Mutex::new(Ledger { log: Vec::with_capacity(entries), ..Ledger::default() }),
        }
    }

    #[inline]
    pub fn get(&self, key: Key) -> Option<Entry> {
        self.entries.get(key.pack()).map(Entry::unpack)
    }

    /// The parts of `entry`, if it is in parts.
    #[inline]
    pub fn parts(&self, entry: Entry) -> Option<&Parts> {
        if let Entry::InParts(parts) = entry { Some(&self.parts[parts as usize]) } else { None }
    }

    /// What `entry` gives at `count`, without what is guarded.
    #[inline]
    pub fn outcome(&self, entry: Entry, count: u64) -> Outcome {
        match self.parts(entry).map_or(entry, |parts| parts.base) {
            Entry::Always(outcome) => outcome,
            Entry::ByCount(steps) => {
                let steps = &self.steps[steps as usize];
                steps[steps.partition_point(|step| step.0 <= count).saturating_sub(1)].1
            }
            Entry::InParts(_) => Outcome::NOTHING,
        }
    }

    /// The outcomes of an entry under all counts and tallies.
    pub fn outcomes(&self, entry: Entry) -> impl Iterator<Item = Outcome> {
        let (base, guarded) = self.parts(entry).map_or((entry, &[][..]), |parts| (parts.base, &parts.outcomes));
        let (always, steps) = match base {
            Entry::ByCount(steps) => (None, &self.steps[steps as usize][..]),
            _ => (Some(self.outcome(base, 0)), &[][..]),
        };
        always.into_iter().chain(steps.iter().map(|step| step.1)).chain(guarded.iter().copied())
    }

    /// The items of a pending set, or `None` for the whole vocabulary.
    pub fn pending(&self, id: PendingId) -> Option<&Pending> {
        (id != PendingId::VOCABULARY).then(|| &self.pendings[id.index()])
    }

    pub fn bytes(&self) -> usize {
        self.ledger().bytes
    }

    pub fn extent(&self) -> Extent {
        let ledger = self.ledger();
        let (steps, sets, bases, pendings) =
            (self.steps.count(), self.sets.count(), self.bases.count(), self.pendings.count());
        Extent {
            entries: ledger.log.len(),
            steps,
            parts: self.parts.count(),
            sets,
            bases,
            pendings,
            bytes: ledger.bytes,
        }
    }

    /// Calls `visit` with each entry's key, and the bytes of the token sets that it is the first to use.
    pub fn for_each_cost(&self, mut visit: impl FnMut(Key, usize)) {
        let ledger = self.ledger();
        let (mut seen_sets, mut seen_bases) = (vec![false; self.sets.count()], vec![false; self.bases.count()]);
        for &(key, entry) in &ledger.log {
            let fresh =
                self.outcomes(entry).filter(|outcome| !std::mem::replace(&mut seen_sets[outcome.tokens.index()], true));
            let words = fresh.map(|outcome| {
                let set = &self.sets[outcome.tokens.index()];
                let base = set.base.filter(|&base| !std::mem::replace(&mut seen_bases[base as usize], true));
                set.tokens.len() + base.map_or(0, |base| self.bases[base as usize].len())
            });
            visit(key, size_of::<(Key, Entry)>() + 4 * words.sum::<usize>());
        }
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().expect("adding an entry does not panic")
    }
}
