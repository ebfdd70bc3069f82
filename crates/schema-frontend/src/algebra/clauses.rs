//! Rewrites a combination of object schemas as clauses.
//!
//! Independent conditions, such as twenty times "if this key is set, that one is required", double the number of shapes
//! each. As clauses they are added to one shape, and cost only while one of their keys is behind and another ahead.

use gbnf_frontend::limits;

use super::{Algebra, Condition, Kinds, Member, ObjectShape, Role, Term, TermId};

/// The most terms that are visited, and the most clauses that they may become.
const MAX_SIZE: usize = 256;

/// Every clause must have a condition that holds.
type Clauses = Vec<Vec<Condition>>;

/// One shape for the objects in `term`, if it is small and speaks only of named keys.
pub fn flatten(term: TermId, algebra: &mut Algebra) -> Option<ObjectShape> {
    let mut flattener = Flattener { algebra, shape: ObjectShape::default(), visits_left: MAX_SIZE };
    let clauses = flattener.clauses(term, true)?;
    Some(ObjectShape { clauses, ..flattener.shape })
}

/// The steps that it costs to make these clauses.
fn weight(clauses: &Clauses) -> usize {
    clauses.iter().map(|clause| 8 * (1 + clause.len())).sum()
}

struct Flattener<'a> {
    algebra: &'a mut Algebra,
    /// Gathers the keys that any branch declares.
    shape: ObjectShape,
    visits_left: usize,
}

impl Flattener<'_> {
    /// Clauses for the objects whose membership in `term` is as `holds` says.
    fn clauses(&mut self, term: TermId, holds: bool) -> Option<Clauses> {
        self.visits_left = self.visits_left.checked_sub(1)?;
        let clauses = limits::recurse(|| self.clauses_of_parts(term, holds))?;
        limits::spend(weight(&clauses)).ok().map(|()| clauses)
    }

    fn clauses_of_parts(&mut self, term: TermId, holds: bool) -> Option<Clauses> {
        if let Some(is_member) = self.algebra.terms.verdict(term, Kinds::OBJECT) {
            return Some(if is_member == holds { Vec::new() } else { vec![Vec::new()] });
        }
        match (self.algebra.terms.term(term).clone(), holds) {
            (Term::Not(inner), _) => self.clauses(inner, !holds),
            (Term::All(parts), true) | (Term::Any(parts), false) => {
                let each: Option<Vec<_>> = parts.iter().map(|&part| self.clauses(part, holds)).collect();
                Some(each?.into_iter().flatten().collect())
            }
            (Term::All(parts), false) | (Term::Any(parts), true) => {
                parts.iter().try_fold(vec![Vec::new()], |some, &part| {
                    let more = self.clauses(part, holds)?;
                    let pairs = some.iter().flat_map(|old| more.iter().map(move |new| [&old[..], new].concat()));
                    let steps = || more.len() * weight(&some) + some.len() * weight(&more);
                    (some.len() * more.len() <= MAX_SIZE && limits::spend(steps()).is_ok()).then(|| pairs.collect())
                })
            }
            (Term::Object(atom), _) if atom.is_about_members_only() => {
                Some(if holds { self.demands(&atom) } else { vec![atom.breaches(self.algebra)] })
            }
            _ => None,
        }
    }

    fn demands(&mut self, atom: &ObjectShape) -> Clauses {
        self.shape.lists_keys |= atom.lists_keys;
        self.shape.speaks_of_others |= atom.speaks_of_others;
        let mut clauses = Vec::new();
        _ = limits::spend(atom.members.keys().map(|key| 8 + key.len() / 32).sum());
        for (key, &Member { value, required, role }) in &atom.members {
            if role == Role::Declared {
                self.shape.members.insert(key.clone(), Member::optional(TermId::ANYTHING, role));
            }
            let absence = (!required).then(|| Condition::Lacks(key.clone()));
            let value = self.algebra.terms.resolve(value);
            if required || value != TermId::ANYTHING {
                clauses.push(absence.into_iter().chain([Condition::Has(key.clone(), value)]).collect());
            }
        }
        clauses
    }
}
