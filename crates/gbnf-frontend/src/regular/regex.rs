//! A regex as a set of texts.
//!
//! Invariant: the tree describes whole texts. A search is padded with "any text" on each side that has no anchor, and
//! anchors at the edges are removed, so that an ordinary pattern has no assertion left.

use std::sync::OnceLock;

use regex_syntax::hir::{Hir, HirKind, Look};

use super::dialect::{self, Syntax};
use super::subsets::{self, Alphabet};
use super::tree::{Tree, any_text, count_of, star};
use super::{Automaton, Budget, RegexError, TooLarge};
use crate::{Builder, CharSet, Count, ExprId};

/// The set of texts that a pattern matches. `docs/regex.md` describes the syntax.
#[derive(Debug)]
pub struct Regex {
    tree: Tree,
    padded: bool,
    lengths: OnceLock<Count>,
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
        let mut padded = false;
        let pad_edges =
            |hir| [Look::Start, Look::End].into_iter().fold(hir, |hir, at| pad(hir, at, padding, &mut padded));
        let tree = dialect::parse(pattern, Syntax { dotall, ..Syntax::default() }, &mut Budget::default(), pad_edges)?;
        Ok(Self { tree, padded: padded && padding == any_text(), lengths: OnceLock::new() })
    }

    /// Whether it has no assertion, so that [`lower`](Self::lower) applies.
    pub fn is_plain(&self) -> bool {
        let properties = self.tree.hir.properties();
        properties.look_set().is_empty() && properties.explicit_captures_len() == 0
    }

    /// Whether it is a search that may skip text before or after its match.
    pub fn is_unanchored(&self) -> bool {
        self.padded
    }

    /// Bounds on the number of characters in a member. For a plain regex they are tight, and cross if it has none.
    pub fn lengths(&self) -> Count {
        *self.lengths.get_or_init(|| self.tree.lengths())
    }

    /// Takes the bounds off a regex that repeats one class: `[a-z]{2,900}` becomes `[a-z]*` and gives 2 to 900.
    /// Any other regex stays as it is, and gives [`Count::ANY`].
    pub fn take_length(&mut self) -> Count {
        match self.tree.hir.kind() {
            HirKind::Repetition(repeat) if matches!(repeat.sub.kind(), HirKind::Class(_)) && repeat.max.is_some() => {
                let count = count_of(repeat);
                (self.tree.hir, self.lengths) = (star((*repeat.sub).clone()), OnceLock::new());
                count
            }
            _ => Count::ANY,
        }
    }

    /// The minimal automaton of the members.
    pub fn automaton(&self, budget: &mut Budget) -> Result<Automaton, TooLarge> {
        subsets::determinize(&self.tree, &Alphabet::default(), budget)
    }

    /// The expression for the members, with the regex's own structure.
    ///
    /// # Panics
    ///
    /// Unless the regex [is plain](Self::is_plain).
    pub fn lower(&self, builder: &mut Builder, spelling: &mut impl Spelling) -> ExprId {
        assert!(self.is_plain(), "only a plain regex can be lowered");
        self.tree.lower(builder, spelling)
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
