//! Counters, which hold a repeat's count in the configuration so that no bound is ever unrolled.

use gbnf_frontend::{Count, RangeSet};
use serde::{Deserialize, Serialize};

/// A set of values of a counter.
pub type CountSet = RangeSet<u64>;

/// No output is this long, so a bound at or past it is never met.
pub(crate) const NEVER: u64 = 1 << 62;

/// Marks a count as an offset from a value that is not known. See [`Config::floating`](crate::Config::floating).
pub(crate) const RELATIVE: u64 = 1 << 63;

/// Every value that a counter can have.
pub fn all_counts() -> CountSet {
    CountSet::from(0..NEVER)
}

/// What a state of a counted routine demands of the count. The count is the number of items begun.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counter {
    /// The counts with which the routine can still finish from this state.
    pub viable: CountSet,
    /// The fewest items with which the routine may end.
    pub min: u64,
    /// The most items, if there is a bound.
    pub max: Option<u64>,
    /// Whether it counts the earlier tokens that reached into the routine. Then `viable` holds only where a token ends.
    pub counts_tokens: bool,
}

impl Counter {
    pub(crate) fn new(viable: CountSet, bounds: Count) -> Self {
        Self { viable, min: bounds.min, max: bounds.max, counts_tokens: false }
    }

    /// Whether a counter that was read from a blob is one that `new` could have made.
    pub(crate) fn is_sound(&self) -> bool {
        let viable: CountSet = self.viable.ranges().iter().cloned().collect();
        (!viable.is_empty() || self.counts_tokens)
            && viable.intersection(&all_counts()) == self.viable
            && self.max.unwrap_or(0).max(self.min) < NEVER
    }

    /// The count on entering this state, if the routine can still finish with it.
    #[inline]
    pub(crate) fn enter(&self, count: u64, begins_item: bool) -> Option<u64> {
        let count = count + u64::from(begins_item);
        if self.counts_tokens {
            return (count & RELATIVE != 0 || Some(count) < self.max).then_some(count);
        } else if count & RELATIVE != 0 {
            return self.viable.overlaps(count - RELATIVE..NEVER).then_some(count);
        }
        // With no upper bound, all counts from the minimum on are alike.
        let count = if self.max.is_none() { count.min(self.min) } else { count };
        self.viable.contains(count).then_some(count)
    }

    /// See [`Automaton::describe`](crate::Automaton::describe).
    pub(crate) fn describe(&self, horizon: u64, out: &mut Vec<u64>) {
        match (self.viable.ranges(), self.max) {
            ([only], Some(max)) if only.end > self.min + horizon + 1 => {
                out.extend([0, self.min, only.start, (max + 1).wrapping_sub(only.end)])
            }
            (ranges, max) => {
                out.extend([ranges.len() as u64, self.min, max.unwrap_or(NEVER)]);
                out.extend(ranges.iter().flat_map(|range| [range.start, range.end]));
            }
        }
    }

    /// The counts with which the routine may end.
    pub(crate) fn endings(&self) -> CountSet {
        CountSet::from(self.min..self.max.map_or(NEVER, |max| max.saturating_add(1)))
    }

    /// Whether the middle one of three rising counts allows nothing that the outer ones do not.
    pub(crate) fn outer_counts_cover(&self, low: u64, high: u64) -> bool {
        self.max.is_none_or(|max| high - low <= max.saturating_sub(self.min).saturating_add(1))
    }
}

/// The start values for which a relative `count` lies in `set`.
pub(crate) fn start_values(set: &CountSet, count: u64) -> CountSet {
    let back = |bound: u64| if bound >= NEVER { NEVER } else { bound.saturating_sub(count - RELATIVE) };
    set.ranges().iter().map(|range| back(range.start)..back(range.end)).collect()
}
