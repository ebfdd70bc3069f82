//! The matches that a backtracking regex engine prefers, as automata.
//!
//! A [`Regex`](super::Regex) is a set of texts. An engine such as Python's returns just one match, the first that it
//! tries, so that `a|ab` never matches `ab`. Which one that is still depends only on a finite state. Where it depends
//! on the text around the match, the automaton reads that text too, with the marks [`BEGIN`] and [`END`] put into it.

mod forks;
mod marks;
mod threads;

use std::ops::Range;

use regex_syntax::hir::{Hir, HirKind};

use super::dialect::{self, Group, Syntax, unicode_word};
use super::regex::{class_members, lengths, literal_text, lower};
pub use super::subsets::Alphabet;
use super::{Automaton, Budget, RegexError, RegexErrorKind, TooLarge, Verbatim, subsets};
use crate::{Builder, CharSet, Count, ExprId};
pub use marks::{BEGIN, END};

/// A regex whose alternatives and repeats keep their order of preference.
///
/// ```
/// use gbnf_frontend::regular::Budget;
/// use gbnf_frontend::regular::preferred::{Alphabet, Pattern};
///
/// let budget = &mut Budget::default();
/// let comments = Pattern::python(r"<.*?>", &[], budget)?.whole_matches(&Alphabet::default(), budget)?;
/// assert!(comments.accepts("<a>") && !comments.accepts("<a>b>"));
/// # Ok::<(), gbnf_frontend::regular::RegexError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pattern {
    hir: Hir,
    groups: Vec<Group>,
}

impl Pattern {
    /// Reads the dialect of Python's `re`. `strings` are rising byte ranges of literal text, in which
    /// [`lower`](Self::lower) lets special tokens be spelled.
    pub fn python(pattern: &str, strings: &[Range<usize>], budget: &mut Budget) -> Result<Self, RegexError> {
        let (hir, groups) =
            dialect::parse(pattern, Syntax { python: true, ordered: true, strings, dotall: false }, budget)?;
        Ok(Self { hir, groups })
    }

    /// Reads the dialect of ECMA-262, with its capture groups.
    pub(crate) fn ecma(pattern: &str, budget: &mut Budget) -> Result<Self, RegexError> {
        let (hir, groups) = dialect::parse(pattern, Syntax { ordered: true, ..Syntax::default() }, budget)?;
        let pattern = Self { hir, groups };
        let is_positive = |hir: &&Hir| matches!(pattern.group(hir), Some(Group::LookAround { negated: false, .. }));
        let captures = |hir| parts(hir).any(|part| pattern.group(part) == Some(Group::Capture));
        if parts(&pattern.hir).filter(is_positive).any(captures) {
            return Err(RegexErrorKind::Unsupported("a capture group inside a look-around").into());
        }
        Ok(pattern)
    }

    /// The pattern that matches just `text`.
    pub(crate) fn literal(text: &str) -> Self {
        Self { hir: Hir::literal(text.as_bytes()), groups: Vec::new() }
    }

    fn group(&self, hir: &Hir) -> Option<Group> {
        if let HirKind::Capture(capture) = hir.kind() { Some(Group::of(capture, &self.groups)) } else { None }
    }

    /// Each run of literal characters.
    pub(crate) fn literals(&self) -> impl Iterator<Item = &str> {
        parts(&self.hir).filter_map(|hir| match hir.kind() {
            HirKind::Literal(literal) => Some(literal_text(literal)),
            _ => None,
        })
    }

    /// Bounds on the number of characters in a match. They cross if a class with no member leaves none.
    pub fn lengths(&self) -> Count {
        lengths(&self.hir, &self.groups).unwrap_or(Count::between(1, 0))
    }

    /// Whether it has an anchor, a word boundary or look-around.
    pub fn has_assertions(&self) -> bool {
        !self.hir.properties().look_set().is_empty()
            || self.groups.iter().any(|group| matches!(group, Group::LookAround { .. }))
    }

    /// At least the characters with which a match can begin.
    pub fn first_chars(&self) -> CharSet {
        forks::Shape::of(&self.hir, &self.groups).first
    }

    /// Whether the next character decides every choice, so that no match is passed over for a shorter one. This is a
    /// quick test: other patterns may have that property too.
    pub fn is_deterministic(&self) -> bool {
        !self.has_assertions() && forks::Shape::of(&self.hir, &self.groups).is_decided
    }

    /// The expression with the pattern's own structure. It ignores preference, and takes every assertion to hold.
    pub fn lower(&self, builder: &mut Builder) -> ExprId {
        lower(&self.hir, &self.groups, builder, &mut Verbatim)
    }

    /// An alphabet over which the automata of this pattern are small.
    pub fn alphabet(&self) -> Alphabet {
        let classes = parts(&self.hir).filter_map(|hir| match hir.kind() {
            HirKind::Class(class) => Some(class_members(class)),
            _ => None,
        });
        let letters = self.literals().flat_map(str::chars).filter(|char| !char.is_ascii()).map(CharSet::from);
        let word = self.hir.properties().look_set().contains_word_unicode().then(|| unicode_word().clone());
        Alphabet::new(classes.chain(letters).chain(word))
    }

    /// The texts that the pattern can match from their start to their end, whatever it prefers.
    pub fn members(&self, alphabet: &Alphabet, budget: &mut Budget) -> Result<Automaton, TooLarge> {
        subsets::determinize(&self.hir, &self.groups, alphabet, budget)
    }

    /// The texts of which Python's `match` takes all.
    pub fn whole_matches(&self, alphabet: &Alphabet, budget: &mut Budget) -> Result<Automaton, TooLarge> {
        threads::whole_matches(self, alphabet, budget)
    }

    /// The texts `u BEGIN w END v` in which Python's `match`, started after `u`, takes exactly `w`.
    pub fn matches(&self, alphabet: &Alphabet, budget: &mut Budget) -> Result<Automaton, TooLarge> {
        threads::matches(self, alphabet, budget)
    }

    /// A search in a growing buffer, which *fires* as soon as some match is complete and its assertions are settled.
    ///
    /// The automaton accepts the texts in which it has not fired. It also accepts those in which it has, with [`BEGIN`]
    /// before the first capture that is not empty, or else before the match. After firing it is in a universal state.
    pub(crate) fn search(&self, budget: &mut Budget) -> Result<Automaton, TooLarge> {
        threads::search(self, budget)
    }
}

/// `hir` and all that it is made of.
fn parts(hir: &Hir) -> impl Iterator<Item = &Hir> {
    let mut todo = vec![hir];
    std::iter::from_fn(move || todo.pop().inspect(|hir| todo.extend(hir.kind().subs())))
}
