//! A test, on the tree alone, of whether the next character decides every choice of a pattern.
//!
//! If so, each text has one path at most, and an engine that prefers reading to stopping follows it to the end. The
//! pattern can then be lowered as it is written, and its counts are never unrolled.

use regex_syntax::hir::{Hir, HirKind};

use crate::regular::dialect::Group;
use crate::regular::tree::{class_members, literal_text};
use crate::{CharSet, limits};

/// What a part of a pattern shows to the parts around it.
#[derive(Default)]
pub(super) struct Shape {
    pub first: CharSet,
    /// The characters with which it can go on where it can also end.
    onward: CharSet,
    is_nullable: bool,
    pub is_decided: bool,
}

impl Shape {
    fn reading(first: CharSet) -> Self {
        Self { first, is_decided: true, ..Self::default() }
    }

    fn empty() -> Self {
        Self { is_nullable: true, is_decided: true, ..Self::default() }
    }

    /// The shape of `hir`, unless the meter is overdrawn.
    pub fn of(hir: &Hir, groups: &[Group]) -> Self {
        limits::recurse(|| Self::of_parts(hir, groups)).paid()
    }

    /// Charges the meter for the sets, which each level around them copies.
    fn paid(self) -> Self {
        let ranges = self.first.code_points().ranges().len() + self.onward.code_points().ranges().len();
        limits::spend(8 + 4 * ranges).map_or_else(|_| Self::default(), |()| self)
    }

    fn of_parts(hir: &Hir, groups: &[Group]) -> Self {
        match hir.kind() {
            HirKind::Empty | HirKind::Look(_) => Self::empty(),
            HirKind::Literal(literal) => {
                Self::reading(literal_text(literal).chars().take(1).map(|first| first..=first).collect())
            }
            HirKind::Class(class) => Self::reading(class_members(class)),
            HirKind::Capture(capture) => match Group::of(capture, groups) {
                Group::LookAround { .. } => Self::empty(),
                _ => Self::of(&capture.sub, groups),
            },
            HirKind::Concat(parts) => {
                parts.iter().fold(Self::empty(), |sum, part| sum.then(Self::of(part, groups)).paid())
            }
            HirKind::Alternation(parts) => Self::either(parts.iter().map(|part| Self::of(part, groups)).collect()),
            HirKind::Repetition(repeat) => {
                let item = Self::of(&repeat.sub, groups);
                let is_fixed = repeat.max == Some(repeat.min);
                let are_rounds_clear = repeat.max == Some(1) || are_apart(&item.onward, &item.first);
                Self {
                    is_decided: item.is_decided && !item.is_nullable && are_rounds_clear && (repeat.greedy || is_fixed),
                    is_nullable: item.is_nullable || repeat.min == 0,
                    onward: if is_fixed { item.onward } else { item.onward.union(&item.first) },
                    first: item.first,
                }
            }
        }
    }

    fn then(self, next: Self) -> Self {
        Self {
            is_decided: self.is_decided && next.is_decided && are_apart(&self.onward, &next.first),
            first: if self.is_nullable { self.first.union(&next.first) } else { self.first },
            onward: if next.is_nullable { self.onward.union(&next.onward) } else { next.onward },
            is_nullable: self.is_nullable && next.is_nullable,
        }
    }

    fn either(parts: Vec<Self>) -> Self {
        let size = |set: &CharSet| set.code_points().ranges().iter().map(|codes| codes.len()).sum::<usize>();
        let first: CharSet = parts.iter().flat_map(|part| part.first.ranges()).collect();
        let onward: CharSet = parts.iter().flat_map(|part| part.onward.ranges()).collect();
        let is_nullable = parts.iter().any(|part| part.is_nullable);
        Self {
            is_decided: parts.iter().all(|part| part.is_decided)
                && parts.iter().rev().skip(1).all(|part| !part.is_nullable)
                && parts.iter().map(|part| size(&part.first)).sum::<usize>() == size(&first),
            onward: if is_nullable { onward.union(&first) } else { onward },
            first,
            is_nullable,
        }
    }
}

fn are_apart(left: &CharSet, right: &CharSet) -> bool {
    !right.code_points().ranges().iter().any(|codes| left.code_points().overlaps(codes.clone()))
}
