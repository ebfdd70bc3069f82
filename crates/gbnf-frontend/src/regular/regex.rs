//! A parsed regex, and its lowering to the IR.
//!
//! Invariant: the tree describes whole texts. A search is padded with "any text" on each side that has no anchor, and
//! anchors at the edges are removed, so that an ordinary pattern has no assertion left.

use std::sync::LazyLock;

use regex_syntax::hir::{Class, Dot, Hir, HirKind, Literal, Look, Repetition};

use super::dialect::{self, Group, Syntax};
use super::subsets::{self, Alphabet};
use super::{Automaton, Budget, RegexError, TooLarge};
use crate::{Builder, CharSet, Count, ExprId};

/// The set of texts that a pattern matches. `docs/regex.md` describes the syntax.
#[derive(Clone, Debug)]
pub struct Regex {
    hir: Hir,
    groups: Vec<Group>,
    padded: bool,
}

/// How characters are written in the output: as they are, or with the escapes of some format.
pub trait Spelling {
    /// The ways to write one character of `set`.
    fn class(&mut self, builder: &mut Builder, set: CharSet) -> ExprId;

    /// The ways to write `text`.
    fn literal(&mut self, builder: &mut Builder, text: &str) -> ExprId;
}

/// Writes every character as itself.
#[derive(Clone, Copy, Debug)]
pub struct Verbatim;

impl Spelling for Verbatim {
    fn class(&mut self, builder: &mut Builder, set: CharSet) -> ExprId {
        builder.class(set)
    }

    fn literal(&mut self, builder: &mut Builder, text: &str) -> ExprId {
        builder.literal(text)
    }
}

impl Regex {
    /// The texts that `pattern` matches from their start to their end.
    pub fn whole(pattern: &str) -> Result<Self, RegexError> {
        Self::new(pattern, false, &Hir::empty())
    }

    /// The texts in which `pattern` matches somewhere. With `dotall`, `.` also matches line ends.
    pub fn search(pattern: &str, dotall: bool) -> Result<Self, RegexError> {
        Self::new(pattern, dotall, any_text())
    }

    fn new(pattern: &str, dotall: bool, padding: &Hir) -> Result<Self, RegexError> {
        let (hir, groups) = dialect::parse(pattern, Syntax { dotall, ..Syntax::default() }, &mut Budget::default())?;
        let mut padded = false;
        let hir = pad(hir, Look::Start, padding, &mut padded);
        let hir = pad(hir, Look::End, padding, &mut padded);
        Ok(Self { hir, groups, padded: padded && padding == any_text() })
    }

    /// Whether it has no assertion, so that [`lower`](Self::lower) applies.
    pub fn is_plain(&self) -> bool {
        self.hir.properties().look_set().is_empty() && self.hir.properties().explicit_captures_len() == 0
    }

    /// Whether it is a search that may skip text before or after its match.
    pub fn is_unanchored(&self) -> bool {
        self.padded
    }

    /// Bounds on the number of characters in a member. For a plain regex they are tight, and cross if it has none.
    pub fn lengths(&self) -> Count {
        lengths(&self.hir, &self.groups).unwrap_or(Count::between(1, 0))
    }

    /// Takes the bounds off a regex that repeats one class: `[a-z]{2,900}` becomes `[a-z]*` and gives 2 to 900.
    /// Any other regex stays as it is, and gives [`Count::ANY`].
    pub fn take_length(&mut self) -> Count {
        match self.hir.kind() {
            HirKind::Repetition(repeat) if matches!(repeat.sub.kind(), HirKind::Class(_)) && repeat.max.is_some() => {
                let count = count_of(repeat);
                self.hir = star((*repeat.sub).clone());
                count
            }
            _ => Count::ANY,
        }
    }

    /// The minimal automaton of the members.
    pub fn automaton(&self, budget: &mut Budget) -> Result<Automaton, TooLarge> {
        subsets::determinize(&self.hir, &self.groups, &Alphabet::default(), budget)
    }

    /// The expression for the members, with the regex's own structure.
    ///
    /// # Panics
    ///
    /// Unless the regex [is plain](Self::is_plain).
    pub fn lower(&self, builder: &mut Builder, spelling: &mut impl Spelling) -> ExprId {
        assert!(self.is_plain(), "only a plain regex can be lowered");
        lower(&self.hir, &self.groups, builder, spelling)
    }
}

/// Removes `anchor` from its own edge of `hir`, and puts `padding` on each alternative that lacks it.
fn pad(hir: Hir, anchor: Look, padding: &Hir, padded: &mut bool) -> Hir {
    let is_anchored = hir.properties().look_set().contains(anchor);
    match hir.kind() {
        HirKind::Look(look) if *look == anchor => Hir::empty(),
        HirKind::Alternation(_) | HirKind::Concat(_) if is_anchored => match hir.into_kind() {
            HirKind::Alternation(parts) => {
                Hir::alternation(parts.into_iter().map(|part| pad(part, anchor, padding, padded)).collect())
            }
            HirKind::Concat(mut parts) => {
                let edge = if anchor == Look::Start { 0 } else { parts.len() - 1 };
                let part = parts.remove(edge);
                parts.insert(edge, pad(part, anchor, padding, padded));
                Hir::concat(parts)
            }
            _ => unreachable!("the kind was just matched"),
        },
        _ => {
            *padded = true;
            Hir::concat(if anchor == Look::Start { vec![padding.clone(), hir] } else { vec![hir, padding.clone()] })
        }
    }
}

/// The expression with the structure of `hir`, as if every assertion held.
pub(super) fn lower(hir: &Hir, groups: &[Group], builder: &mut Builder, spelling: &mut impl Spelling) -> ExprId {
    let mut lower_all =
        |parts: &[Hir]| parts.iter().map(|part| lower(part, groups, builder, spelling)).collect::<Vec<_>>();
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => ExprId::EMPTY,
        HirKind::Literal(literal) => spelling.literal(builder, literal_text(literal)),
        HirKind::Class(class) => spelling.class(builder, class_members(class)),
        HirKind::Repetition(repeat) => {
            let item = lower(&repeat.sub, groups, builder, spelling);
            builder.repeat(item, count_of(repeat))
        }
        HirKind::Concat(parts) => {
            let parts = lower_all(parts);
            builder.sequence(parts)
        }
        HirKind::Alternation(parts) => {
            let parts = lower_all(parts);
            builder.choice(parts)
        }
        HirKind::Capture(capture) => match (Group::of(capture, groups), capture.sub.kind()) {
            (Group::LookAround { .. }, _) => ExprId::EMPTY,
            (Group::String, HirKind::Literal(literal)) => builder.spelled(literal_text(literal)),
            _ => lower(&capture.sub, groups, builder, spelling),
        },
    }
}

/// `None` if no text matches.
pub(super) fn lengths(hir: &Hir, groups: &[Group]) -> Option<Count> {
    let lengths = |part| lengths(part, groups);
    let exactly = |count: u64| Count::between(count, count);
    match hir.kind() {
        HirKind::Capture(capture) if !matches!(Group::of(capture, groups), Group::LookAround { .. }) => {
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

fn count_of(repeat: &Repetition) -> Count {
    Count { min: repeat.min.into(), max: repeat.max.map(u64::from) }
}

fn star(item: Hir) -> Hir {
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
