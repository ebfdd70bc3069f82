//! Sets of characters, token ids and counts, held as ranges.

use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// A set held as sorted half-open ranges that neither overlap nor touch, so equal sets compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RangeSet<T>(SmallVec<Range<T>, 2>);

impl<T: Copy + Ord> RangeSet<T> {
    /// The ranges, in rising order.
    pub fn ranges(&self) -> &[Range<T>] {
        &self.0
    }

    /// Whether the set has no member.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `value` is a member.
    #[inline]
    pub fn contains(&self, value: T) -> bool {
        self.first_ending_after(value).is_some_and(|range| range.start <= value)
    }

    /// Whether any value of `other` is a member.
    pub fn overlaps(&self, other: Range<T>) -> bool {
        !other.is_empty() && self.first_ending_after(other.start).is_some_and(|range| range.start < other.end)
    }

    #[inline]
    fn first_ending_after(&self, value: T) -> Option<&Range<T>> {
        self.0.get(self.0.partition_point(|range| range.end <= value))
    }

    /// The members of either set.
    pub fn union(&self, other: &Self) -> Self {
        self.0.iter().chain(&other.0).cloned().collect()
    }

    /// The members of both sets.
    pub fn intersection(&self, other: &Self) -> Self {
        self.difference(&self.difference(other))
    }

    /// The members that `other` lacks.
    pub fn difference(&self, other: &Self) -> Self {
        let mut kept = SmallVec::new();
        for range in &self.0 {
            let mut start = range.start;
            let holes = &other.0[other.0.partition_point(|hole| hole.end <= start)..];
            for hole in holes.iter().take_while(|hole| hole.start < range.end) {
                if start < hole.start {
                    kept.push(start..hole.start);
                }
                start = hole.end;
            }
            if start < range.end {
                kept.push(start..range.end);
            }
        }
        Self(kept)
    }
}

impl<T: Copy + Ord> From<Range<T>> for RangeSet<T> {
    fn from(range: Range<T>) -> Self {
        Self::from_iter([range])
    }
}

impl<T: Copy + Ord> FromIterator<Range<T>> for RangeSet<T> {
    fn from_iter<I: IntoIterator<Item = Range<T>>>(ranges: I) -> Self {
        // Ranges mostly come in order, and joining them as they come keeps small sets off the heap.
        let mut joined = SmallVec::<Range<T>, 2>::new();
        for range in ranges.into_iter().filter(|range| !range.is_empty()) {
            match joined.last_mut() {
                Some(last) if last.end == range.start => last.end = range.end,
                _ => joined.push(range),
            }
        }
        joined.sort_by_key(|range| range.start);
        joined.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        Self(joined)
    }
}

/// A set of Unicode scalar values. It never holds a surrogate.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CharSet(RangeSet<u32>);

impl CharSet {
    /// Every character.
    pub fn any() -> Self {
        Self(RangeSet::from_iter([0..0xD800, 0xE000..0x11_0000]))
    }

    /// The characters among some code points. Surrogates and numbers past U+10FFFF are left out.
    pub fn from_code_points(ranges: impl IntoIterator<Item = RangeInclusive<u32>>) -> Self {
        let set: RangeSet<u32> =
            ranges.into_iter().map(|range| *range.start()..range.end().saturating_add(1)).collect();
        let below_surrogates = set.ranges().last().is_none_or(|last| last.end <= 0xD800);
        Self(if below_surrogates { set } else { set.intersection(&Self::any().0) })
    }

    /// The members as code points.
    pub fn code_points(&self) -> &RangeSet<u32> {
        &self.0
    }

    /// The members as rising, inclusive ranges.
    pub fn ranges(&self) -> impl Iterator<Item = RangeInclusive<char>> + '_ {
        let scalar = |code| char::from_u32(code).expect("a CharSet holds only scalar values");
        self.0.ranges().iter().map(move |range| scalar(range.start)..=scalar(range.end - 1))
    }

    /// Whether the set has no member.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `member` is in the set.
    pub fn contains(&self, member: char) -> bool {
        self.0.contains(member.into())
    }

    /// The members of either set.
    pub fn union(&self, other: &Self) -> Self {
        Self(self.0.union(&other.0))
    }

    /// The members of both sets.
    pub fn intersection(&self, other: &Self) -> Self {
        Self(self.0.intersection(&other.0))
    }

    /// The members that `other` lacks.
    pub fn difference(&self, other: &Self) -> Self {
        Self(self.0.difference(&other.0))
    }

    /// Every other character.
    pub fn complement(&self) -> Self {
        Self::any().difference(self)
    }
}

impl From<char> for CharSet {
    fn from(member: char) -> Self {
        (member..=member).into()
    }
}

impl From<RangeInclusive<char>> for CharSet {
    fn from(range: RangeInclusive<char>) -> Self {
        std::iter::once(range).collect()
    }
}

impl FromIterator<RangeInclusive<char>> for CharSet {
    fn from_iter<I: IntoIterator<Item = RangeInclusive<char>>>(ranges: I) -> Self {
        Self::from_code_points(ranges.into_iter().map(|range| u32::from(*range.start())..=u32::from(*range.end())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn from_bits(bits: u32) -> RangeSet<u32> {
        (0..6).rev().filter(|bit| bits >> bit & 1 == 1).map(|bit| bit..bit + 1).collect()
    }

    #[test]
    fn set_operations_agree_with_bit_operations() {
        for (a, b) in (0..64).flat_map(|a| (0..64).map(move |b| (a, b))) {
            assert_eq!(from_bits(a).union(&from_bits(b)), from_bits(a | b));
            assert_eq!(from_bits(a).intersection(&from_bits(b)), from_bits(a & b));
            assert_eq!(from_bits(a).difference(&from_bits(b)), from_bits(a & !b));
            assert_eq!(from_bits(a).contains(b % 6), a >> (b % 6) & 1 == 1);
            assert_eq!(from_bits(a).overlaps(2..4), a & 0b1100 != 0);
        }
    }

    #[test]
    fn character_sets_leave_out_surrogates() {
        let ranges: Vec<_> = CharSet::from_code_points(Some(0xD000..=u32::MAX)).ranges().collect();
        assert_eq!(ranges, ['\u{D000}'..='\u{D7FF}', '\u{E000}'..=char::MAX]);
    }
}
