//! Counts as intervals.

use gbnf_frontend::Count;

/// Generators write this and larger maxima to mean "no bound", and no output is two gigabytes long.
const OUT_OF_REACH: u64 = i32::MAX as u64;

/// Set operations on [`Count`].
pub trait Interval: Copy {
    fn is_empty(self) -> bool;

    fn intersection(self, other: Self) -> Self;

    /// The parts that lie below and above `other`, if they are not empty.
    fn outside(self, other: Self) -> impl Iterator<Item = Self>;

    /// Without the bounds that a count in `known` cannot break.
    fn given(self, known: Self) -> Self;
}

impl Interval for Count {
    fn is_empty(self) -> bool {
        !self.contains(self.min)
    }

    fn intersection(self, other: Self) -> Self {
        Self { min: self.min.max(other.min), max: self.max.into_iter().chain(other.max).min() }
    }

    fn outside(self, other: Self) -> impl Iterator<Item = Self> {
        let below = other.min.checked_sub(1).map(|max| Self::between(0, max));
        let above = other.max.filter(|&max| max < OUT_OF_REACH).map(|max| Self::at_least(max + 1));
        below.into_iter().chain(above).map(move |side| side.intersection(self)).filter(|part| !part.is_empty())
    }

    fn given(self, known: Self) -> Self {
        let min = if self.min <= known.min { 0 } else { self.min };
        let can_bind = |&max: &u64| max < OUT_OF_REACH && known.max.is_none_or(|most| max < most);
        Self { min, max: self.max.filter(can_bind) }
    }
}
