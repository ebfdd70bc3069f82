//! The normal form: for each set of values that the schema reaches, how its members are generated.
//!
//! Here the order of keys and the spelling of numbers are fixed, and the options narrow what is valid to what is
//! wanted. No JSON syntax is involved yet: an array or an object is a walk over its entries.
//!
//! Invariant: every form in a finished [`Normal`] is marked as having values or not, and the root has some.

mod arrays;
mod numbers;
mod objects;
mod satisfiable;
mod strings;
mod walk;

use std::rc::Rc;

use fxhash::FxBuildHasher;
use indexmap::IndexMap;

pub use numbers::Numbers;
pub use strings::Strings;
pub use walk::{Node, Walk};

use crate::algebra::{Algebra, ArrayShape, Kinds, NumberShape, ObjectShape, Shape, StringShape, TermId};
use crate::error::{Fault, Result};
use crate::json::Json;
use crate::{Name, Options, OrderedMap};

/// The most forms in one schema.
const MAX_FORMS: usize = 200_000;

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
}

/// A set of values, as a union.
#[derive(Debug)]
pub struct Form {
    /// Where it is written, unless it is as plain as "any string".
    pub origin: Option<Json>,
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
}

#[derive(Clone, Debug)]
pub enum Key {
    Named(Name),
    /// Any string of this form.
    AnyOf(FormId),
}

/// The normal form of `term`, which is the schema `root`. A lenient conversion gets every refusal at once.
pub fn normalize(root: &Json, term: TermId, options: &Options, algebra: &mut Algebra) -> Result<Normal, Vec<Fault>> {
    let mut normalizer = Normalizer {
        options,
        algebra,
        reached: IndexMap::default(),
        numbers: OrderedMap::default(),
        strings: OrderedMap::default(),
        current: root.clone(),
    };
    normalizer.form_of(term);
    let (mut forms, mut faults) = (Vec::new(), Vec::new());
    while let Some((&term, place)) = normalizer.reached.get_index(forms.len() + faults.len()) {
        normalizer.current = place.clone();
        match normalizer.form(term) {
            Ok(form) => forms.push(form),
            Err(fault) => {
                faults.push(normalizer.locate(fault, term));
                if !options.lenient || normalizer.is_exhausted().is_err() {
                    break;
                }
            }
        }
    }
    if !faults.is_empty() {
        return Err(faults.concat());
    }
    let Normalizer { reached, numbers, strings, .. } = normalizer;
    satisfiable::mark(&mut forms, &mut algebra.budget).map_err(|limit| vec![Fault::from(limit).or_at(Some(root))])?;
    if !forms[0].has_values {
        let has_values = |term| reached.get_index_of(&term).map(|index| forms[index].has_values);
        return Err(vec![satisfiable::blame(root, term, algebra, has_values)]);
    }
    Ok(Normal { forms, numbers: numbers.into_values().collect(), strings: strings.into_values().collect() })
}

struct Normalizer<'a> {
    options: &'a Options,
    algebra: &'a mut Algebra,
    /// The term of each form, with the nearest place in the schema.
    reached: IndexMap<TermId, Json, FxBuildHasher>,
    numbers: OrderedMap<NumberShape, Option<Numbers>>,
    strings: OrderedMap<StringShape, Option<Strings>>,
    /// The place of the form that is being made.
    current: Json,
}

impl Normalizer<'_> {
    /// The form that `term` has, or will have when its turn comes.
    fn form_of(&mut self, term: TermId) -> FormId {
        let terms = &self.algebra.terms;
        let entry = self.reached.entry(terms.resolve(term));
        let index = entry.index();
        entry.or_insert_with_key(|&resolved| terms.schema_of(resolved).unwrap_or_else(|| self.current.clone()));
        FormId::new(index)
    }

    /// Gives a place to a fault in the form of `term`. If combinators have multiplied past a limit, the ones that were
    /// still to come get the same fault.
    fn locate(&self, fault: Fault, term: TermId) -> Vec<Fault> {
        let combinators = || self.algebra.terms.combinators_in(term);
        let fault = fault.or_at(combinators().next()).or_at(Some(&self.current));
        let later = combinators().skip_while(|&keyword| Some(keyword) != fault.json.as_ref()).skip(1);
        let later: Vec<_> = later.map(|keyword| fault.error.kind.clone().at(keyword)).collect();
        [fault].into_iter().chain(later).collect()
    }

    fn is_exhausted(&mut self) -> Result<()> {
        self.algebra.budget.spend(32)?;
        if self.reached.len() > MAX_FORMS { Err(Fault::limit(MAX_FORMS, "distinct subschemas")) } else { Ok(()) }
    }

    fn form(&mut self, term: TermId) -> Result<Form> {
        self.is_exhausted()?;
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
        let origin = (!self.algebra.terms.is_kinds(term)).then(|| self.current.clone());
        let literals = self.algebra.terms.possible_kinds(term) & Kinds::LITERALS;
        Ok(Form { origin, literals, numbers, strings, arrays, objects, has_values: false })
    }

    fn containers<S: Shape>(
        &mut self,
        term: TermId,
        walks: impl FnOnce(&mut Self, &[Rc<S>]) -> Result<Vec<Walk<Entry>>>,
    ) -> Result<Containers> {
        if self.algebra.terms.certain_kinds(term).overlaps(S::KIND) && term != S::KIND.into() {
            return Ok(Containers::SameAs(self.form_of(S::KIND.into())));
        }
        let shapes = self.algebra.solve::<S>(term)?;
        walks(self, &shapes).map(Containers::Walks)
    }
}
