//! What one grammar may cost, and the meter that front ends report their work to.
//!
//! A bound on each operation does not bound a grammar, since a source can ask for that operation ten thousand times.
//! So all the work on one grammar is charged to one account. It spans several crates and every automaton operation,
//! and so belongs to the call in progress instead of being a parameter of each: [`Limits::apply`] sets the limits for
//! a closure, and [`metered`] opens the account.
//!
//! Invariant: an overdrawn account stays overdrawn, and `metered` then fails whatever its job returned. So a fallback
//! or a lenient mode can never turn a refusal into a wrong grammar.

use std::cell::Cell;
use std::thread::LocalKey;

use serde::{Deserialize, Serialize};

/// Bounds on what a grammar may cost. They count size and work, never time, so a result is the same everywhere.
///
/// The first three bound the reading of a grammar, under [`apply`](Self::apply). The others bound a compile and its
/// matchers, as a part of the compile's options.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// The most bytes of source text, with the documents that it refers to.
    pub max_source_bytes: usize,
    /// The most levels of nesting: of parentheses, of JSON, of combinators.
    pub max_nesting: usize,
    /// The most steps of work in reading a grammar, and again in building its automaton. One mask may take a quarter.
    pub max_work: u64,
    /// The most states of the automaton.
    pub max_states: usize,
    /// The most bytes of mask tables, with those that matchers add on demand.
    pub max_table_bytes: usize,
    /// Precomputing stops once the tables hold this many bytes, and matchers fill the rest on demand.
    pub precompute_bytes: usize,
    /// Precomputing also stops after about this many visits of trie nodes.
    pub precompute_work: u64,
    /// The most ways in which the output may be read at once. Passing it is an error in the matcher.
    pub max_configs: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl Limits {
    /// The defaults, which are well above what real grammars need.
    pub const DEFAULT: Self = Self {
        max_source_bytes: 16 << 20,
        max_nesting: 1000,
        max_work: 100_000_000,
        max_states: 2_000_000,
        max_table_bytes: 512 << 20,
        precompute_bytes: 256 << 20,
        precompute_work: 1_000_000_000,
        max_configs: 100_000,
    };

    /// Runs `job`, and holds each grammar that it reads to these limits in place of the defaults.
    pub fn apply<T>(self, job: impl FnOnce() -> T) -> T {
        with_value(&LIMITS, self, job)
    }

    /// The limits of the innermost [`apply`](Self::apply) on this thread, or else the defaults.
    pub fn in_force() -> Self {
        LIMITS.get()
    }
}

/// A limit of [`Limits`] that was passed. The message names its field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each message is the variant's description.
pub enum LimitError {
    #[error("the source has more than {0} bytes (the limit `max_source_bytes`)")]
    SourceBytes(usize),
    #[error("this is nested more than {0} deep (the limit `max_nesting`)")]
    Nesting(usize),
    #[error("the grammar takes more than {0} steps of work (the limit `max_work`)")]
    Work(u64),
    #[error("the grammar needs more than {0} automaton states (the limit `max_states`)")]
    States(usize),
    #[error("the grammar needs more than {0} bytes of masks (the limit `max_table_bytes`)")]
    TableBytes(usize),
}

#[derive(Clone, Copy)]
struct Account {
    spent: u64,
    limit: u64,
}

thread_local! {
    static LIMITS: Cell<Limits> = const { Cell::new(Limits::DEFAULT) };
    static ACCOUNT: Cell<Option<Account>> = const { Cell::new(None) };
}

/// Runs `job` with `value` in `slot`, and puts the earlier value back however the job ends.
fn with_value<V: Copy, T>(slot: &'static LocalKey<Cell<V>>, value: V, job: impl FnOnce() -> T) -> T {
    struct Restore<V: Copy + 'static>(&'static LocalKey<Cell<V>>, V);
    impl<V: Copy> Drop for Restore<V> {
        fn drop(&mut self) {
            self.0.set(self.1);
        }
    }
    let _restore = Restore(slot, slot.replace(value));
    job()
}

/// Runs `job` on a new account of `max_work` steps. It fails if the job overdrew that, whatever the job returned.
pub fn metered<T>(job: impl FnOnce() -> T) -> Result<T, LimitError> {
    with_value(&ACCOUNT, Some(Account { spent: 0, limit: Limits::in_force().max_work }), || {
        let result = job();
        spend(0).map(|()| result)
    })
}

/// Charges `steps` to the open account, if there is one. A step is about 10 ns of work, or 4 bytes that are kept.
#[inline]
pub fn spend(steps: usize) -> Result<(), LimitError> {
    let Some(Account { spent, limit }) = ACCOUNT.get() else { return Ok(()) };
    let spent = spent.saturating_add(steps as u64);
    ACCOUNT.set(Some(Account { spent, limit }));
    if spent > limit { Err(LimitError::Work(limit)) } else { Ok(()) }
}

/// The steps that have been charged to the open account.
pub fn spent() -> usize {
    ACCOUNT.get().map_or(0, |account| account.spent as usize)
}

/// Refuses a source of more than `max_source_bytes`.
pub fn check_source(bytes: usize) -> Result<(), LimitError> {
    let limit = Limits::in_force().max_source_bytes;
    if bytes > limit { Err(LimitError::SourceBytes(limit)) } else { Ok(()) }
}

/// Refuses a `depth` of more than `max_nesting`.
pub fn check_nesting(depth: usize) -> Result<(), LimitError> {
    let limit = Limits::in_force().max_nesting;
    if depth > limit { Err(LimitError::Nesting(limit)) } else { Ok(()) }
}

/// Runs one level of a recursion, on a piece of the heap if the native stack is nearly full.
///
/// So neither a raised `max_nesting` nor a thread with a small stack can overflow it.
#[inline]
pub fn recurse<T>(level: impl FnOnce() -> T) -> T {
    const RESERVE_BYTES: usize = 96 << 10;
    const PIECE_BYTES: usize = 1 << 20;
    stacker::maybe_grow(RESERVE_BYTES, PIECE_BYTES, level)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_swallowed_refusal_still_fails_the_job() {
        let limits = Limits { max_work: 10, ..Limits::DEFAULT };
        assert_eq!(limits.apply(|| metered(|| spend(10).is_ok())), Ok(true));
        assert_eq!(limits.apply(|| metered(|| spend(11).is_ok())), Err(LimitError::Work(10)));
    }

    #[test]
    fn limits_end_with_their_job_even_if_it_panics() {
        let limits = Limits { max_nesting: 1, ..Limits::DEFAULT };
        assert_eq!(limits.apply(|| check_nesting(2)), Err(LimitError::Nesting(1)));
        assert!(std::panic::catch_unwind(|| limits.apply(|| panic!("a bug"))).is_err());
        assert_eq!(Limits::in_force(), Limits::DEFAULT);
    }
}
