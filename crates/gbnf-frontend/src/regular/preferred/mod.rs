//! The matches that a backtracking regex engine prefers, as automata.
//!
//! A [`Regex`](super::Regex) is a set of texts. An engine such as Python's returns just one match, the first that it
//! tries, so that `a|ab` never matches `ab`. Which one that is still depends only on a finite state. Where it depends
//! on the text around the match, the automaton reads that text too, with the marks [`BEGIN`] and [`END`] put into it.

mod forks;
mod marks;
mod threads;

use std::convert::identity;
use std::ops::Range;

use regex_syntax::hir::{Hir, HirKind};

use super::dialect::{self, Group, Syntax, unicode_word};
pub use super::subsets::Alphabet;
use super::tree::{Tree, class_members, literal_text};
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
#[derive(Debug)]
pub struct Pattern {
    tree: Tree,
}

impl Pattern {
    /// Reads the dialect of Python's `re`. `strings` are rising byte ranges of literal text, in which
    /// [`lower`](Self::lower) lets special tokens be spelled.
    pub fn python(pattern: &str, strings: &[Range<usize>], budget: &mut Budget) -> Result<Self, RegexError> {
        let syntax = Syntax { python: true, ordered: true, strings, dotall: false };
        Ok(Self { tree: dialect::parse(pattern, syntax, budget, identity)? })
    }

    /// Reads the dialect of ECMA-262, with its capture groups.
    pub(crate) fn ecma(pattern: &str, budget: &mut Budget) -> Result<Self, RegexError> {
        let syntax = Syntax { ordered: true, ..Syntax::default() };
        let pattern = Self { tree: dialect::parse(pattern, syntax, budget, identity)? };
        let is_positive = |hir: &&Hir| matches!(pattern.group(hir), Some(Group::LookAround { negated: false, .. }));
        let captures = |hir| parts(hir).any(|part| pattern.group(part) == Some(Group::Capture));
        if parts(&pattern.tree.hir).filter(is_positive).any(captures) {
            return Err(RegexErrorKind::Unsupported("a capture group inside a look-around").into());
        }
        Ok(pattern)
    }

    /// The pattern that matches just `text`.
    pub(crate) fn literal(text: &str) -> Self {
        Self { tree: Tree { hir: Hir::literal(text.as_bytes()), groups: Vec::new() } }
    }

    fn group(&self, hir: &Hir) -> Option<Group> {
        if let HirKind::Capture(capture) = hir.kind() { Some(Group::of(capture, &self.tree.groups)) } else { None }
    }

    /// Each run of literal characters.
    pub(crate) fn literals(&self) -> impl Iterator<Item = &str> {
        parts(&self.tree.hir).filter_map(|hir| match hir.kind() {
            HirKind::Literal(literal) => Some(literal_text(literal)),
            _ => None,
        })
    }

    /// Bounds on the number of characters in a match. They cross if a class with no member leaves none.
    pub fn lengths(&self) -> Count {
        self.tree.lengths()
    }

    /// Whether it has an anchor, a word boundary or look-around.
    pub fn has_assertions(&self) -> bool {
        !self.tree.hir.properties().look_set().is_empty()
            || self.tree.groups.iter().any(|group| matches!(group, Group::LookAround { .. }))
    }

    /// At least the characters with which a match can begin.
    pub fn first_chars(&self) -> CharSet {
        forks::Shape::of(&self.tree.hir, &self.tree.groups).first
    }

    /// Whether the next character decides every choice, so that no match is passed over for a shorter one. This is a
    /// quick test: other patterns may have that property too.
    pub fn is_deterministic(&self) -> bool {
        !self.has_assertions() && forks::Shape::of(&self.tree.hir, &self.tree.groups).is_decided
    }

    /// The expression with the pattern's own structure. It ignores preference, and takes every assertion to hold.
    pub fn lower(&self, builder: &mut Builder) -> ExprId {
        self.tree.lower(builder, &mut Verbatim)
    }

    /// An alphabet over which the automata of this pattern are small.
    pub fn alphabet(&self) -> Alphabet {
        let classes = parts(&self.tree.hir).filter_map(|hir| match hir.kind() {
            HirKind::Class(class) => Some(class_members(class)),
            _ => None,
        });
        let letters = self.literals().flat_map(str::chars).filter(|char| !char.is_ascii()).map(CharSet::from);
        let word = self.tree.hir.properties().look_set().contains_word_unicode().then(|| unicode_word().clone());
        Alphabet::new(classes.chain(letters).chain(word))
    }

    /// The texts that the pattern can match from their start to their end, whatever it prefers.
    pub fn members(&self, alphabet: &Alphabet, budget: &mut Budget) -> Result<Automaton, TooLarge> {
        subsets::determinize(&self.tree, alphabet, budget)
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
