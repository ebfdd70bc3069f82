//! A count of work that is cheap enough for the loops of a step.

/// Steps of work against a limit. A step is what it is for `max_work`: about 10 ns, or 4 bytes that are kept.
///
/// A loop that runs out of fuel ends early with a wrong result, which whoever set the limit must throw away.
#[derive(Clone, Copy, Debug)]
pub struct Fuel {
    spent: u64,
    limit: u64,
}

impl Default for Fuel {
    /// Fuel that never runs out.
    fn default() -> Self {
        Self::new(u64::MAX)
    }
}

impl Fuel {
    /// Fuel for `limit` steps.
    #[inline]
    pub fn new(limit: u64) -> Self {
        Self { spent: 0, limit }
    }

    /// Uses up some steps.
    #[inline]
    pub fn spend(&mut self, steps: usize) {
        self.spent += steps as u64;
    }

    /// The steps that were used.
    #[inline]
    pub fn spent(&self) -> u64 {
        self.spent
    }

    /// Whether more steps were used than there were.
    #[inline]
    pub fn has_run_out(&self) -> bool {
        self.spent > self.limit
    }
}
