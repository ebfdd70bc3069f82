//! The normal form: for each set of values that the schema reaches, how its members are generated.
//!
//! Here the order of keys and the spelling of numbers are fixed, and the options narrow what is valid to what is
//! wanted. No syntax is involved yet, except that strings and keys are narrowed to those that can be written: an array
//! or an object is a walk over its entries.
//!
//! Invariant: every form in a finished [`Normal`] is marked as having values or not, and the root has some.

mod arrays;
mod distinct;
mod free_order;
mod numbers;
mod objects;
mod satisfiable;
mod strings;
mod walk;

use std::rc::Rc;

use fxhash::FxBuildHasher;
use gbnf_frontend::limits;
use indexmap::IndexMap;

pub use distinct::Distinct;
pub use numbers::Numbers;
pub use strings::Strings;
pub use walk::{Node, Occurrence, Walk};

use crate::algebra::{Algebra, ArrayShape, Kinds, NumberShape, ObjectShape, Shape, StringShape, TermId};
use crate::error::{Fault, Result};
use crate::json::Json;
use crate::notation::{Position, Syntax};
use crate::{KeyOrder, Name, Options, OrderedMap, OrderedSet, SchemaErrorKind};

/// The steps that it costs to make a form and to keep it.
const FORM_STEPS: usize = 32;

gbnf_frontend::id_type! {
    /// A form of one schema.
    pub FormId
}

/// A schema in normal form. Its root is the first form.
#[derive(Debug)]
pub struct Normal {
    pub forms: Vec<Form>,
    /// The sets of numbers that the forms refer to. `None` is empty.
    pub numbers: Vec<Option<Numbers>>,
    /// The sets of strings that the forms refer to. `None` is empty.
    pub strings: Vec<Option<Strings>>,
    pub warnings: Vec<String>,
}

/// A set of values, as a union.
#[derive(Debug)]
pub struct Form {
    /// Where it is written, unless it is as plain as "any string".
    pub origin: Option<Json>,
    /// Its kinds, if it is as plain as that.
    pub kinds: Option<Kinds>,
    pub position: Position,
    pub literals: Kinds,
    /// Indexes into [`Normal::numbers`], of sets that are not empty.
    pub numbers: Vec<usize>,
    /// Indexes into [`Normal::strings`], of sets that are not empty.
    pub strings: Vec<usize>,
    pub arrays: Containers,
    pub objects: Containers,
    pub has_values: bool,
}

/// A set of arrays, or a set of objects.
#[derive(Debug)]
pub enum Containers {
    /// Those of another form, which has all of this kind.
    SameAs(FormId),
    Walks(Vec<Walk<Entry>>),
}

/// An item of an array, or a member of an object.
#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Option<Key>,
    pub value: FormId,
    /// If it has this, its key or else its value is one of these that no earlier entry had.
    pub distinct: Option<Rc<Distinct>>,
}

impl Entry {
    fn new(key: Option<Key>, value: FormId) -> Self {
        Self { key, value, distinct: None }
    }
}

#[derive(Clone, Debug)]
pub enum Key {
    Named(Name),
    /// Any string of this form.
    AnyOf(FormId),
}

/// The normal form of `term`, which is the schema `root`. A lenient conversion gets every refusal at once.
pub fn normalize(
    root: &Json,
    term: TermId,
    options: &Options,
    syntax: &mut Syntax,
    algebra: &mut Algebra,
) -> Result<Normal, Vec<Fault>> {
    let position = syntax.root();
    let mut first = term;
    if position == Position::Root {
        // Markup around nothing else could not be told from a bare value.
        let objects = algebra.terms.and(term, Kinds::OBJECT.into());
        first = if algebra.is_empty(objects) { term } else { objects };
    }
    let mut normalizer = Normalizer {
        options,
        syntax,
        algebra,
        first_keys: if let KeyOrder::First(keys) = &options.key_order {
            keys.iter().map(String::as_str).collect()
        } else {
            OrderedSet::default()
        },
        reached: IndexMap::default(),
        numbers: OrderedMap::default(),
        strings: OrderedMap::default(),
        current: root.clone(),
        position,
        inside: position,
        warnings: OrderedSet::default(),
        has_lost_strings: false,
    };
    _ = limits::spend(normalizer.first_keys.iter().map(|key| 8 + key.len() / 16).sum());
    normalizer.form_at(first, position);
    let (mut forms, mut faults) = (Vec::new(), Vec::new());
    while let Some((&(term, position), place)) = normalizer.reached.get_index(forms.len() + faults.len()) {
        (normalizer.current, normalizer.position) = (place.clone(), position);
        match normalizer.form(term) {
            Ok(form) => forms.push(form),
            Err(fault) => {
                faults.push(normalizer.locate(fault, term));
                if !options.lenient || normalizer.algebra.budget.spend(FORM_STEPS).is_err() {
                    break;
                }
            }
        }
    }
    if !faults.is_empty() {
        return Err(faults.concat());
    }
    let Normalizer { reached, numbers, strings, warnings, has_lost_strings, .. } = normalizer;
    satisfiable::mark(&mut forms, &mut algebra.budget).map_err(|limit| vec![Fault::from(limit).or_at(Some(root))])?;
    if !forms[0].has_values {
        let index_of =
            |term| [Position::Element, Position::Json].into_iter().find_map(|at| reached.get_index_of(&(term, at)));
        let mut fault =
            satisfiable::blame(root, term, algebra, |term| index_of(term).map(|index| forms[index].has_values));
        if has_lost_strings {
            fault.error.kind = SchemaErrorKind::Unwritable;
        }
        return Err(vec![fault]);
    }
    let (numbers, strings) = (numbers.into_values().collect(), strings.into_values().collect());
    Ok(Normal { forms, numbers, strings, warnings: warnings.into_iter().collect() })
}

struct Normalizer<'a> {
    options: &'a Options,
    syntax: &'a mut Syntax,
    algebra: &'a mut Algebra,
    /// The keys that the options put before all others.
    first_keys: OrderedSet<&'a str>,
    /// The term and the position of each form, with the nearest place in the schema.
    reached: IndexMap<(TermId, Position), Json, FxBuildHasher>,
    numbers: OrderedMap<NumberShape, Option<Numbers>>,
    strings: OrderedMap<(StringShape, Position), Option<Strings>>,
    /// The place of the form that is being made.
    current: Json,
    /// Its position, and that of the values in the containers that are being made.
    position: Position,
    inside: Position,
    warnings: OrderedSet<String>,
    /// Whether some key, or all of some set of strings, cannot be written.
    has_lost_strings: bool,
}

impl Normalizer<'_> {
    /// The form that `term` has as an item or a member's value, or will have when its turn comes.
    fn form_of(&mut self, term: TermId) -> FormId {
        self.form_at(term, self.inside)
    }

    fn form_at(&mut self, term: TermId, position: Position) -> FormId {
        let terms = &self.algebra.terms;
        let entry = self.reached.entry((terms.resolve(term), position));
        let index = entry.index();
        _ = limits::spend(8);
        entry.or_insert_with_key(|&(resolved, _)| terms.schema_of(resolved).unwrap_or_else(|| self.current.clone()));
        FormId::new(index)
    }

    /// Gives a place to a fault in the form of `term`. If combinators have multiplied past a limit, the ones that were
    /// still to come get the same fault.
    fn locate(&self, fault: Fault, term: TermId) -> Vec<Fault> {
        let combinators = || self.algebra.terms.combinators_in(term);
        let fault = fault.or_at(combinators().next()).or_at(Some(&self.current));
        let later = combinators().skip_while(|&keyword| Some(keyword) != fault.json.as_ref()).skip(1);
        let later: Vec<_> =
            later.filter(|_| self.options.lenient).map(|keyword| fault.error.kind.clone().at(keyword)).collect();
        _ = limits::spend(self.algebra.terms.conjuncts(term).count() + 64 * later.len());
        [fault].into_iter().chain(later).collect()
    }

    fn form(&mut self, term: TermId) -> Result<Form> {
        self.algebra.budget.spend(FORM_STEPS)?;
        let mut numbers = Vec::new();
        for shape in self.algebra.solve::<NumberShape>(term)? {
            numbers.extend(self.number_set(&shape)?);
        }
        let mut strings = Vec::new();
        for shape in self.algebra.solve::<StringShape>(term)? {
            strings.extend(self.string_set(&shape)?);
        }
        let arrays = self.containers::<ArrayShape>(term, |normalizer, shapes| {
            shapes.iter().map(|shape| normalizer.array_walk(shape)).collect()
        })?;
        let objects = self.containers::<ObjectShape>(term, Self::object_walks)?;
        let possible = self.algebra.terms.possible_kinds(term);
        let kinds = self.algebra.terms.is_kinds(term).then_some(possible);
        let origin = kinds.is_none().then(|| self.current.clone());
        let (position, literals) = (self.position, possible & Kinds::LITERALS);
        Ok(Form { origin, kinds, position, literals, numbers, strings, arrays, objects, has_values: false })
    }

    fn containers<S: Shape>(
        &mut self,
        term: TermId,
        walks: impl FnOnce(&mut Self, &[Rc<S>]) -> Result<Vec<Walk<Entry>>>,
    ) -> Result<Containers> {
        if self.algebra.terms.certain_kinds(term).overlaps(S::KIND) && term != S::KIND.into() {
            return Ok(Containers::SameAs(self.form_at(S::KIND.into(), self.position)));
        }
        self.inside = self.syntax.inside(self.position, S::KIND);
        let shapes = self.algebra.solve::<S>(term)?;
        walks(self, &shapes).map(Containers::Walks)
    }
}
