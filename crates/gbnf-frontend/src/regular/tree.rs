//! The tree of a parsed pattern: its lengths, and its lowering to the IR.

use std::fmt;
use std::sync::LazyLock;

use regex_syntax::hir::{Class, Dot, Hir, HirKind, Literal, Repetition};

use super::Spelling;
use super::dialect::Group;
use crate::{Builder, CharSet, Count, ExprId, limits};

/// A parsed pattern. It is never cloned or compared, since `Hir` does those by native recursion.
pub(super) struct Tree {
    pub hir: Hir,
    /// What each of its capture groups stands for.
    pub groups: Vec<Group>,
}

impl Tree {
    /// The expression with the same structure, as if every assertion held.
    pub fn lower(&self, builder: &mut Builder, spelling: &mut impl Spelling) -> ExprId {
        self.lower_part(&self.hir, builder, spelling)
    }

    fn lower_part(&self, hir: &Hir, builder: &mut Builder, spelling: &mut impl Spelling) -> ExprId {
        let mut lower = |part| limits::recurse(|| self.lower_part(part, builder, spelling));
        match hir.kind() {
            _ if limits::spend(2).is_err() => ExprId::NOTHING,
            HirKind::Empty | HirKind::Look(_) => ExprId::EMPTY,
            HirKind::Literal(literal) => spelling.literal(builder, literal_text(literal)),
            HirKind::Class(class) => spelling.class(builder, class_members(class)),
            HirKind::Repetition(repeat) => {
                let item = lower(&repeat.sub);
                builder.repeat(item, count_of(repeat))
            }
            HirKind::Concat(parts) => {
                let parts: Vec<_> = parts.iter().map(lower).collect();
                builder.sequence(parts)
            }
            HirKind::Alternation(parts) => {
                let parts: Vec<_> = parts.iter().map(lower).collect();
                builder.choice(parts)
            }
            HirKind::Capture(capture) => match (Group::of(capture, &self.groups), capture.sub.kind()) {
                (Group::LookAround { .. }, _) => ExprId::EMPTY,
                (Group::String, HirKind::Literal(literal)) => builder.spelled(literal_text(literal)),
                _ => lower(&capture.sub),
            },
        }
    }

    /// Bounds on the number of characters in a match. They cross if no text matches.
    pub fn lengths(&self) -> Count {
        self.lengths_of(&self.hir).unwrap_or(Count::between(1, 0))
    }

    /// `None` if no text matches.
    fn lengths_of(&self, hir: &Hir) -> Option<Count> {
        let lengths = |part| limits::recurse(|| self.lengths_of(part));
        let exactly = |count: u64| Count::between(count, count);
        match hir.kind() {
            HirKind::Capture(capture) if !matches!(Group::of(capture, &self.groups), Group::LookAround { .. }) => {
                lengths(&capture.sub)
            }
            HirKind::Empty | HirKind::Look(_) | HirKind::Capture(_) => Some(exactly(0)),
            HirKind::Literal(literal) => Some(exactly(literal_text(literal).chars().count() as u64)),
            HirKind::Class(class) => (!class.is_empty()).then_some(exactly(1)),
            HirKind::Concat(parts) => parts.iter().try_fold(exactly(0), |sum, part| {
                let part = lengths(part)?;
                let max = sum.max.zip(part.max).and_then(|(a, b)| a.checked_add(b));
                Some(Count { min: sum.min.saturating_add(part.min), max })
            }),
            HirKind::Alternation(parts) => {
                let either =
                    |a: Count, b: Count| Count { min: a.min.min(b.min), max: a.max.zip(b.max).map(|(a, b)| a.max(b)) };
                parts.iter().filter_map(lengths).reduce(either)
            }
            HirKind::Repetition(repeat) => {
                let times = count_of(repeat);
                let Some(item) = lengths(&repeat.sub) else { return (times.min == 0).then_some(exactly(0)) };
                let max = item.max.zip(times.max).and_then(|(item, times)| item.checked_mul(times));
                Some(Count { min: item.min.saturating_mul(times.min), max })
            }
        }
    }
}

/// Unlike its `Debug`, the `Display` of a `Hir` is a loop.
impl fmt::Debug for Tree {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "/{}/", self.hir)
    }
}

pub(super) fn count_of(repeat: &Repetition) -> Count {
    Count { min: repeat.min.into(), max: repeat.max.map(u64::from) }
}

pub(super) fn star(item: Hir) -> Hir {
    Hir::repetition(Repetition { min: 0, max: None, greedy: true, sub: Box::new(item) })
}

pub(super) fn any_text() -> &'static Hir {
    static ANY_TEXT: LazyLock<Hir> = LazyLock::new(|| star(Hir::dot(Dot::AnyChar)));
    &ANY_TEXT
}

pub(super) fn literal_text(literal: &Literal) -> &str {
    str::from_utf8(&literal.0).expect("patterns are parsed in UTF-8 mode")
}

pub(super) fn class_members(class: &Class) -> CharSet {
    match class {
        Class::Unicode(class) => class.iter().map(|range| range.start()..=range.end()).collect(),
        Class::Bytes(class) => class.iter().map(|range| char::from(range.start())..=char::from(range.end())).collect(),
    }
}
