//! Sets of JSON values as terms of a Boolean algebra, and their solution into unions of shapes.
//!
//! A *shape* is a conjunction of simple constraints on one kind of value. An *atom* is a term made of one shape, and
//! lets the other kinds through. A shape refers to the values inside an array or an object by their terms, which are
//! combined but not solved, so recursive schemas need no special care and a `$ref` is never copied.

mod arrays;
mod clauses;
mod numbers;
mod objects;
mod solve;
mod strings;
mod terms;

use fxhash::FxHashMap;
use gbnf_frontend::limits;
use gbnf_frontend::regular::Budget;

pub use arrays::{ArrayShape, Contains};
pub use numbers::{Bound, NumberShape};
pub use objects::{Condition, KeyRule, Member, ObjectShape, Role};
pub use solve::Shape;
pub use strings::{Languages, StringShape};
pub use terms::{Kinds, Term, TermId, Terms};

use crate::Name;
use crate::decimal::Decimal;

/// The terms of one schema, with what has been worked out about them.
pub struct Algebra {
    pub terms: Terms,
    pub languages: Languages,
    pub budget: Budget,
    /// How many terms the solver is inside.
    depth: usize,
    /// How many more emptiness checks may open inside the current one.
    probes_left: u8,
    /// For each term checked for emptiness, the answer and the `probes_left` that it had.
    probed: FxHashMap<TermId, (bool, u8)>,
    lists: FxHashMap<strings::LanguageId, TermId>,
    scalars: hashbrown::HashMap<Scalar, TermId>,
}

/// A value that is neither an array nor an object.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    /// `null`, `false` or `true`.
    Literal(Kinds),
    Number(Decimal),
    String(Name),
}

impl Algebra {
    pub fn new(budget: Budget) -> Self {
        let (terms, languages, probed) = (Terms::new(), Languages::default(), FxHashMap::default());
        Self {
            terms,
            languages,
            budget,
            depth: 0,
            probes_left: solve::PROBE_DEPTH,
            probed,
            lists: FxHashMap::default(),
            scalars: Default::default(),
        }
    }

    /// The term for exactly these strings.
    pub fn words(&mut self, words: impl IntoIterator<Item = Name>) -> TermId {
        let Some(language) = self.languages.words(words) else { return TermId::NOTHING };
        *self.lists.entry(language).or_insert_with(|| self.terms.only(StringShape::within(language), None))
    }

    /// The term for exactly this value. Equal values get the same term.
    pub fn scalar(&mut self, value: Scalar) -> TermId {
        _ = limits::spend(if let Scalar::String(text) = &value { 8 + text.len() / 16 } else { 8 });
        if let Some(&known) = self.scalars.get(&value) {
            return known;
        }
        let term = match value.clone() {
            Scalar::Literal(kind) => kind.into(),
            Scalar::Number(number) => self.terms.only(NumberShape::exactly(number), None),
            Scalar::String(text) => self.words([text]),
        };
        *self.scalars.entry(value).or_insert(term)
    }

    /// The values in both terms. A discriminator meets many other constants in turn, so a string that passes them is
    /// freed of them.
    pub fn meet(&mut self, left: TermId, right: TermId) -> TermId {
        let both = self.terms.and(left, right);
        if !self.terms.is_written(both)
            && let Some(Scalar::String(text)) = self.sole_value(both)
            && let Ok(is_member) = self.holds_string(both, &text)
        {
            return if is_member { self.words([text]) } else { TermId::NOTHING };
        }
        both
    }

    /// The one number or string that `term` can hold, if its atoms show that at a glance.
    pub fn sole_value(&self, term: TermId) -> Option<Scalar> {
        let kinds = self.terms.possible_kinds(term);
        self.terms.conjuncts(term).take_while(|_| limits::spend(1).is_ok()).find_map(|part| {
            match self.terms.term(part) {
                Term::Number(shape) if kinds == Kinds::NUMBER => shape.sole_value().cloned().map(Scalar::Number),
                Term::String(shape) if kinds == Kinds::STRING => {
                    let words = self.languages.listed(shape).filter(|words| words.len() == 1)?;
                    Some(Scalar::String(words[0].clone()))
                }
                _ => None,
            }
        })
    }
}
