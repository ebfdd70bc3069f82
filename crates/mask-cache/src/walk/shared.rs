//! Root entries that grammars share through their vocabulary: string bodies, numbers, formats, common patterns.
//!
//! A *part* is all of an automaton that one state can reach. Its key describes it without ids, so a hit is exactly what
//! walking would give, once it is moved to the upper bound of the count. The cache has two generations, and drops the
//! older when the newer is full.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};

use hashbrown::HashMap;
use pda_core::{Counter, StateId};

use super::{Result, Walked};
use crate::compiled::Context;

/// The most memory that the two generations take together.
const MAX_BYTES: usize = 96 << 20;
/// A larger part is unlikely to come again, and describing it would cost more than a walk.
const MAX_STATES: usize = 300;

#[derive(Debug, Default)]
pub(crate) struct SharedWalks(Mutex<Generations>);

#[derive(Debug, Default)]
struct Generations {
    newer: HashMap<Box<[u64]>, Arc<Part>>,
    older: HashMap<Box<[u64]>, Arc<Part>>,
    newer_bytes: usize,
}

/// The root entry of each state of a part once it is known, with the upper bound of the count that it was walked for.
type Part = [OnceLock<(Arc<Walked>, Option<u64>)>];

/// The place in the cache for the root entry of one state. It keeps nothing alive that the cache has dropped.
#[derive(Clone, Debug)]
pub(super) struct Slot(Weak<Part>, usize);

impl Slot {
    pub fn is_cached(&self) -> bool {
        self.0.strong_count() > 0
    }
}

impl SharedWalks {
    /// The slots of `state` and of the states of its routine that it reaches. There are none if the part is too large.
    pub(super) fn slots(&self, context: &Context, state: StateId) -> Vec<(StateId, Slot)> {
        let automaton = &context.automaton;
        let routine = automaton.state(state).routine;
        let horizon = u64::from(context.vocabulary.trie().chars[0].1) + 1;
        let mut key = Vec::with_capacity(512);
        key.extend([context.mask_words as u64, automaton.reads_tokens().into()]);
        key.extend(automaton.routine(routine).follow.words());
        let Some(states) =
            automaton.describe(state, MAX_STATES, horizon, &mut key).filter(|_| automaton.check().is_ok())
        else {
            return Vec::new();
        };

        let mut generations = self.lock();
        let part = generations.newer.get(&key[..]).cloned().unwrap_or_else(|| {
            let part =
                generations.older.remove(&key[..]).unwrap_or_else(|| states.iter().map(|_| OnceLock::new()).collect());
            let walks = part.iter().filter_map(OnceLock::get).map(|known| known.0.bytes());
            generations.grow(size_of_val(&key[..]) + size_of_val(&*part) + walks.sum::<usize>());
            generations.newer.insert(key.into(), Arc::clone(&part));
            part
        });
        let own = states.into_iter().enumerate().filter(|&(_, state)| automaton.state(state).routine == routine);
        own.map(|(index, state)| (state, Slot(Arc::downgrade(&part), index))).collect()
    }

    /// The root entry of the state that has this slot and this `counter`.
    pub(super) fn get_or_walk(
        &self,
        Slot(part, index): &Slot,
        counter: Option<&Counter>,
        walk: impl FnOnce() -> Result<Arc<Walked>>,
    ) -> Result<Arc<Walked>> {
        let Some(part) = part.upgrade() else { return walk() };
        Ok(match (part[*index].get(), counter) {
            (Some((walked, Some(walked_max))), Some(&Counter { min, max: Some(max), .. })) if max != *walked_max => {
                let mut moved = Walked::clone(walked);
                moved.steps.iter_mut().filter(|step| step.0 > min).for_each(|step| step.0 = step.0 + max - walked_max);
                Arc::new(moved)
            }
            (Some((walked, _)), _) => Arc::clone(walked),
            (None, _) => {
                let walked = walk()?;
                if part[*index].set((Arc::clone(&walked), counter.and_then(|counter| counter.max))).is_ok() {
                    self.lock().grow(walked.bytes());
                }
                walked
            }
        })
    }

    pub fn clear(&self) {
        *self.lock() = Generations::default();
    }

    fn lock(&self) -> MutexGuard<'_, Generations> {
        self.0.lock().expect("no walk runs under this lock")
    }
}

impl Generations {
    fn grow(&mut self, bytes: usize) {
        self.newer_bytes += bytes;
        if self.newer_bytes > MAX_BYTES / 2 {
            (self.older, self.newer_bytes) = (std::mem::take(&mut self.newer), 0);
        }
    }
}
