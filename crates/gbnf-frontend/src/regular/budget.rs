//! What operations on automata may cost.
//!
//! All of their work goes on the [meter](crate::limits), and overdrawing that fails the whole grammar. The bounds here
//! are on one piece of work, so that its caller can still do without it: by another method, or by dropping a keyword.

use std::fmt::Debug;

use crate::limits::{self, LimitError, Limits};

/// The steps of the meter that one step of a [`Budget`] weighs, since most of those hash something and keep it.
const WEIGHT: usize = 3;

/// Counts the work of a series of operations. By default only the meter limits it.
#[derive(Clone, Debug)]
pub struct Budget {
    limit: usize,
    spent: usize,
}

impl Budget {
    /// A budget of this many steps.
    pub fn new(steps: usize) -> Self {
        Self { limit: steps, spent: 0 }
    }

    /// Counts `steps` more steps, and fails once there have been too many here or on the meter.
    pub fn spend(&mut self, steps: usize) -> Result<(), TooLarge> {
        limits::spend(steps.min(self.left()).saturating_mul(WEIGHT))?;
        self.spent = self.spent.saturating_add(steps);
        if self.spent > self.limit { Err(TooLarge::Steps(self.limit)) } else { Ok(()) }
    }

    /// The steps counted so far.
    pub fn spent(&self) -> usize {
        self.spent
    }

    fn left(&self) -> usize {
        self.limit.saturating_sub(self.spent)
    }

    /// Runs `attempt` with at most `steps` of this budget, for work that has a fallback.
    pub fn attempt<T>(&mut self, steps: usize, attempt: impl FnOnce(&mut Self) -> Result<T, TooLarge>) -> Option<T> {
        let mut share = Self::new(steps.min(self.left()));
        let result = attempt(&mut share);
        self.spent = self.spent.saturating_add(share.spent.min(share.limit));
        result.ok()
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self::new(usize::MAX)
    }
}

/// A bound on one part of a grammar: `usual`, and more in proportion where `max_work` is above its default.
pub fn cap(usual: usize) -> usize {
    let (max_work, default) = (Limits::in_force().max_work, Limits::DEFAULT.max_work);
    if max_work <= default { usual } else { (usual as f64 * (max_work as f64 / default as f64)) as usize }
}

/// Builds something that no input changes, at no cost to the grammar at hand and whatever its limits are.
///
/// So it cannot fail, and keeping it for the whole process makes no grammar's cost depend on the grammars before it.
pub fn built_in<T, E: Debug>(build: impl FnOnce(&mut Budget) -> Result<T, E>) -> T {
    let built = Limits::DEFAULT.apply(|| limits::metered(|| build(&mut Budget::default())));
    built.expect("a built-in part is small").expect("a built-in part is valid")
}

/// The limit that a construction exceeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TooLarge {
    /// The states of one automaton.
    #[error("it needs more than {0} states (a cap that grows with the limit `max_work`)")]
    States(usize),
    /// The steps of a [`Budget`].
    #[error("it needs more than {0} steps (a cap that grows with the limit `max_work`)")]
    Steps(usize),
    /// One of the caller's limits.
    #[error(transparent)]
    Limit(#[from] LimitError),
}
