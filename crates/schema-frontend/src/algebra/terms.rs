//! The arena of terms.
//!
//! Each term knows the kinds of value that it may hold and the kinds that it holds entirely. Where the two agree, the
//! term is just those kinds, which settles most combinations without any solving.
//!
//! Invariant: combinations are flattened and interned, so combining the terms of a recursive schema makes only finitely
//! many new ones.

use std::ops::{BitAnd, BitOr, Not};
use std::rc::Rc;

use fxhash::{FxBuildHasher, FxHashMap};
use gbnf_frontend::limits;
use indexmap::IndexSet;
use smallvec::SmallVec;

use super::{ArrayShape, NumberShape, ObjectShape, Shape, StringShape};
use crate::json::{Json, Value};

/// A set of kinds of JSON value. `false` and `true` are kinds of their own, so they need no shapes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kinds(u8);

#[allow(missing_docs)] // Each name is its description.
impl Kinds {
    pub const NONE: Self = Self(0);
    pub const NULL: Self = Self(1);
    pub const FALSE: Self = Self(2);
    pub const TRUE: Self = Self(4);
    pub const NUMBER: Self = Self(8);
    pub const STRING: Self = Self(16);
    pub const ARRAY: Self = Self(32);
    pub const OBJECT: Self = Self(64);
    pub const ALL: Self = Self(127);
    /// The kinds that have one value each.
    pub const LITERALS: Self = Self(7);

    pub fn overlaps(self, other: Self) -> bool {
        self & other != Self::NONE
    }
}

impl BitOr for Kinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Kinds {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for Kinds {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ Self::ALL.0)
    }
}

gbnf_frontend::id_type! {
    /// A term. The first ids are the sets of kinds.
    pub TermId
}

impl TermId {
    pub const NOTHING: Self = Self(Kinds::NONE.0 as u32);
    pub const ANYTHING: Self = Self(Kinds::ALL.0 as u32);
}

impl From<Kinds> for TermId {
    fn from(kinds: Kinds) -> Self {
        Self(kinds.0.into())
    }
}

/// A set of values. It decides only the kinds that are possible but not certain.
#[derive(Clone, Debug)]
pub enum Term {
    /// Every value of some kinds, and no other.
    Kinds,
    Number(Rc<NumberShape>),
    String(Rc<StringShape>),
    Array(Rc<ArrayShape>),
    Object(Rc<ObjectShape>),
    All(Rc<[TermId]>),
    Any(Rc<[TermId]>),
    /// Exactly one of the parts.
    One(Rc<[TermId]>),
    Not(TermId),
    /// A keyword that is not enforced. Both it and its negation let every value through.
    Dropped,
    /// Another term. Shapes hold these for their children, which are read after them.
    Link(TermId),
}

/// The capacity up to which the set that gathers parts is used again.
const MAX_SCRATCH: usize = 256;

struct Entry {
    term: Term,
    possible: Kinds,
    certain: Kinds,
    origin: Option<Json>,
    negation: Option<TermId>,
}

/// What identifies an `All` or an `Any`.
#[derive(PartialEq, Eq, Hash)]
struct Combination {
    is_all: bool,
    possible: Kinds,
    certain: Kinds,
    parts: SmallVec<TermId, 4>,
}

pub struct Terms {
    entries: Vec<Entry>,
    combinations: FxHashMap<Combination, TermId>,
    scratch: IndexSet<TermId, FxBuildHasher>,
    /// How many terms were made by reading the schema.
    written: usize,
}

impl Terms {
    pub fn new() -> Self {
        let entries = (0..=Kinds::ALL.0).map(Kinds).map(|kinds| Entry {
            term: Term::Kinds,
            possible: kinds,
            certain: kinds,
            origin: None,
            negation: Some((!kinds).into()),
        });
        Self {
            entries: entries.collect(),
            combinations: FxHashMap::default(),
            scratch: IndexSet::default(),
            written: 0,
        }
    }

    fn add(&mut self, term: Term, possible: Kinds, certain: Kinds, origin: Option<&Json>) -> TermId {
        _ = limits::spend(size_of::<Entry>() / 2);
        self.entries.push(Entry { term, possible, certain, origin: origin.cloned(), negation: None });
        TermId::new(self.entries.len() - 1)
    }

    fn entry(&self, id: TermId) -> &Entry {
        &self.entries[self.resolve(id).index()]
    }

    /// What a link leads to, or else `id` itself.
    pub fn resolve(&self, id: TermId) -> TermId {
        if let Term::Link(target) = self.entries[id.index()].term { target } else { id }
    }

    pub fn term(&self, id: TermId) -> &Term {
        &self.entry(id).term
    }

    pub fn possible_kinds(&self, id: TermId) -> Kinds {
        self.entry(id).possible
    }

    pub fn certain_kinds(&self, id: TermId) -> Kinds {
        self.entry(id).certain
    }

    /// Whether it holds all values of `kind`, or none. `None` if it holds some.
    pub fn verdict(&self, id: TermId, kind: Kinds) -> Option<bool> {
        let &Entry { possible, certain, .. } = self.entry(id);
        (possible.overlaps(kind) == certain.overlaps(kind)).then_some(possible.overlaps(kind))
    }

    /// Where it is written. For a link, that is the link's own place.
    pub fn origin(&self, id: TermId) -> Option<&Json> {
        self.entries[id.index()].origin.as_ref()
    }

    /// The schema that it was read from, or else the one that holds its keyword.
    pub fn schema_of(&self, id: TermId) -> Option<Json> {
        let origin = self.origin(id)?;
        match self.term(id) {
            Term::All(_) | Term::Object(_) if origin.value() == Value::Object => Some(origin.clone()),
            _ => origin.parent().or_else(|| Some(origin.clone())),
        }
    }

    /// Whether it is every value of some kinds, and no other.
    pub fn is_kinds(&self, id: TermId) -> bool {
        matches!(self.term(id), Term::Kinds)
    }

    /// The parts of an `All`, or else the term itself.
    pub fn conjuncts(&self, id: TermId) -> impl Iterator<Item = TermId> {
        let parts = if let Term::All(parts) = self.term(id) { &parts[..] } else { &[] };
        parts.iter().copied().chain(parts.is_empty().then(|| self.resolve(id)))
    }

    /// The keywords of the conjuncts that split shapes, which are the likely cause when there are too many.
    pub fn combinators_in(&self, id: TermId) -> impl Iterator<Item = &Json> {
        let splits = |&part: &TermId| matches!(self.term(part), Term::Any(_) | Term::One(_) | Term::Not(_));
        self.conjuncts(id).filter(splits).filter_map(|part| self.origin(part))
    }

    /// A link for the schema at `origin`. It must not be combined until [`link`](Self::link) has given it a target.
    pub fn reserve(&mut self, origin: &Json) -> TermId {
        self.add(Term::Link(TermId::NOTHING), Kinds::NONE, Kinds::NONE, Some(origin))
    }

    pub fn link(&mut self, link: TermId, target: TermId) {
        self.entries[link.index()].term = Term::Link(target);
    }

    /// Marks all terms so far as written in the schema.
    pub fn finish_reading(&mut self) {
        self.written = self.entries.len();
    }

    /// Whether the term is in the schema, rather than combined from terms that are.
    pub fn is_written(&self, id: TermId) -> bool {
        id.index() < self.written
    }

    pub fn dropped(&mut self) -> TermId {
        self.add(Term::Dropped, Kinds::ALL, Kinds::NONE, None)
    }

    /// The values of `shape`, and all values of other kinds.
    pub fn atom<S: Shape>(&mut self, shape: S, origin: Option<&Json>) -> TermId {
        _ = limits::spend(size_of::<S>() / 4);
        self.add(S::into_term(Rc::new(shape)), Kinds::ALL, !S::KIND, origin)
    }

    /// The values of `shape` alone.
    pub fn only<S: Shape>(&mut self, shape: S, origin: Option<&Json>) -> TermId {
        let atom = self.atom(shape, origin);
        self.all([S::KIND.into(), atom], origin)
    }

    pub fn not(&mut self, id: TermId, origin: Option<&Json>) -> TermId {
        let id = self.resolve(id);
        let &Entry { possible, certain, negation, .. } = self.entry(id);
        negation.unwrap_or_else(|| {
            let negation = self.add(Term::Not(id), !certain, !possible, origin);
            self.entries[id.index()].negation = Some(negation);
            self.entries[negation.index()].negation = Some(id);
            negation
        })
    }

    /// The values in both terms.
    pub fn and(&mut self, left: TermId, right: TermId) -> TermId {
        match (self.resolve(left), self.resolve(right)) {
            (TermId::ANYTHING, _) => right,
            (_, TermId::ANYTHING) => left,
            (a, b) if a == b => left,
            (a, b) => {
                let origin = [a, b, left, right].into_iter().find_map(|id| self.origin(id)).cloned();
                self.all([a, b], origin.as_ref())
            }
        }
    }

    /// The values of `left` that `right` lacks.
    pub fn and_not(&mut self, left: TermId, right: TermId) -> TermId {
        let others = self.not(right, None);
        self.and(left, others)
    }

    pub fn all(&mut self, parts: impl IntoIterator<Item = TermId>, origin: Option<&Json>) -> TermId {
        self.combine(true, parts, origin)
    }

    pub fn any(&mut self, parts: impl IntoIterator<Item = TermId>, origin: Option<&Json>) -> TermId {
        self.combine(false, parts, origin)
    }

    fn combine(&mut self, is_all: bool, given: impl IntoIterator<Item = TermId>, origin: Option<&Json>) -> TermId {
        let (neutral, merge): (_, fn(_, _) -> _) =
            if is_all { (Kinds::ALL, Kinds::bitand) } else { (Kinds::NONE, Kinds::bitor) };
        let (mut possible, mut certain) = (neutral, neutral);
        let mut parts = std::mem::take(&mut self.scratch);
        for id in given.into_iter().map(|id| self.resolve(id)) {
            let entry = self.entry(id);
            (possible, certain) = (merge(possible, entry.possible), merge(certain, entry.certain));
            match (&entry.term, is_all) {
                (Term::Kinds, _) => {}
                (Term::All(inner), true) | (Term::Any(inner), false) => {
                    // Many parts can share one long list, so this alone can take quadratic time.
                    if limits::spend(inner.len()).is_ok() {
                        parts.extend(inner.iter());
                    }
                }
                _ => parts.extend([id]),
            }
        }
        _ = limits::spend(4 + 4 * parts.len());
        let has_opposites = parts.iter().any(|&id| self.entry(id).negation.is_some_and(|not| parts.contains(&not)));
        let undecided = possible & !certain;
        let matters = |&id: &TermId| undecided.overlaps(self.possible_kinds(id) & !self.certain_kinds(id));
        let kept: SmallVec<_, _> = parts.drain(..).filter(matters).collect();
        // Clearing a set costs its capacity, which one long list would make every later combination pay.
        if parts.capacity() <= MAX_SCRATCH {
            self.scratch = parts;
        }
        match kept[..] {
            _ if has_opposites => (!neutral).into(),
            [] => possible.into(),
            [only] if (self.possible_kinds(only), self.certain_kinds(only)) == (possible, certain) => only,
            _ => {
                let key = Combination { is_all, possible, certain, parts: kept };
                self.combinations.get(&key).copied().unwrap_or_else(|| {
                    let term = if is_all { Term::All } else { Term::Any }(key.parts[..].into());
                    let id = self.add(term, possible, certain, origin);
                    self.combinations.insert(key, id);
                    id
                })
            }
        }
    }

    /// The values in exactly one of `parts`.
    pub fn one(&mut self, parts: Vec<TermId>, origin: Option<&Json>) -> TermId {
        let [mut possible, mut possible_twice, mut certain, mut certain_twice] = [Kinds::NONE; 4];
        for entry in parts.iter().map(|&id| self.entry(id)) {
            (possible_twice, possible) = (possible_twice | possible & entry.possible, possible | entry.possible);
            (certain_twice, certain) = (certain_twice | certain & entry.certain, certain | entry.certain);
        }
        if possible_twice == Kinds::NONE {
            return self.any(parts, origin);
        }
        let (possible, certain) = (possible & !certain_twice, certain & !possible_twice);
        if possible == certain { possible.into() } else { self.add(Term::One(parts.into()), possible, certain, origin) }
    }
}
