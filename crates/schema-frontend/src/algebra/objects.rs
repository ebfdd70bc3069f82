//! Shapes of objects.
//!
//! An object can break a schema at any of its keys. Subtracting does not make a shape for each key, which would
//! multiply, but adds one *clause*: a list of conditions of which at least one must hold.
//!
//! Invariant: a member's value is all that the shape says about that key. Key rules speak only of the other keys.

use std::rc::Rc;

use gbnf_frontend::{Count, limits};

use super::{Algebra, Kinds, Shape, Term, TermId, clauses};
use crate::counts::Interval;
use crate::error::Result;
use crate::json::Json;
use crate::{Name, OrderedMap};

#[derive(Clone, Debug, PartialEq)]
pub struct ObjectShape {
    /// Within each role, in the order in which the keys took that role.
    pub members: OrderedMap<Name, Member>,
    pub rules: Vec<KeyRule>,
    pub clauses: Vec<Vec<Condition>>,
    /// The number of keys.
    pub size: Count,
    /// The keyword that set the least size, or else the greatest.
    pub size_origin: Option<Json>,
    /// Whether a schema that holds has `properties`.
    pub lists_keys: bool,
    /// Whether a schema that holds says anything of keys that it does not list.
    pub speaks_of_others: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Member {
    pub value: TermId,
    pub required: bool,
    pub role: Role,
}

/// Why a shape knows a key. Keys are generated in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// It is in `properties`.
    Declared,
    /// It is only in `required`.
    Required,
    /// It is only in a dependency, or in a schema that must not hold.
    Mentioned,
}

/// The value of each key that is neither a member nor a string of `unless`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KeyRule {
    pub unless: TermId,
    pub value: TermId,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    /// The object lacks this key.
    Lacks(Name),
    /// It has this key, with a value in this set.
    Has(Name, TermId),
    /// It has some key in a set of strings, with a value in a set.
    HasSome { keys: TermId, value: TermId },
}

impl Default for ObjectShape {
    fn default() -> Self {
        Self {
            members: OrderedMap::default(),
            rules: Vec::new(),
            clauses: Vec::new(),
            size: Count::ANY,
            size_origin: None,
            lists_keys: false,
            speaks_of_others: false,
        }
    }
}

impl Member {
    pub const REQUIRED: Self = Self { value: TermId::ANYTHING, required: true, role: Role::Required };

    pub const fn optional(value: TermId, role: Role) -> Self {
        Self { value, required: false, role }
    }
}

impl KeyRule {
    pub const NO_OTHER_KEYS: Self = Self { unless: TermId::NOTHING, value: TermId::NOTHING };
}

impl ObjectShape {
    pub fn with_members(members: impl IntoIterator<Item = (Name, Member)>) -> Self {
        Self { members: members.into_iter().collect(), ..Self::default() }
    }

    /// What the shape says of `key`, whether or not that is a member.
    fn about(&self, key: &Name, algebra: &mut Algebra) -> Result<Member> {
        limits::spend(2 + key.len() / 16 + self.rules.len())?;
        if let Some(member) = self.members.get(key) {
            return Ok(*member);
        }
        let mut value = TermId::ANYTHING;
        for rule in &self.rules {
            if !algebra.holds_string(rule.unless, key)? {
                value = algebra.terms.and(value, rule.value);
            }
        }
        Ok(Member::optional(value, Role::Mentioned))
    }

    /// The member for `key`, which is made if there is none.
    pub fn mention(&mut self, key: &Name, algebra: &mut Algebra) -> Result<&mut Member> {
        let member = self.about(key, algebra)?;
        Ok(self.members.entry(key.clone()).or_insert(member))
    }

    pub(super) fn is_about_members_only(&self) -> bool {
        self.rules.is_empty() && self.size == Count::ANY
    }

    /// The ways in which an object of any size can break this atom.
    pub(super) fn breaches(&self, algebra: &mut Algebra) -> Vec<Condition> {
        let mut breaches = Vec::new();
        _ = limits::spend(16 * self.members.len());
        for (key, member) in &self.members {
            breaches.extend(member.required.then(|| Condition::Lacks(key.clone())));
            breaches.push(Condition::Has(key.clone(), algebra.terms.not(member.value, None)));
        }
        let mut unlisted = None;
        for rule in &self.rules {
            let unlisted = *unlisted.get_or_insert_with(|| {
                let members = algebra.words(self.members.keys().cloned());
                algebra.terms.and_not(Kinds::STRING.into(), members)
            });
            let (keys, value) = (algebra.terms.and_not(unlisted, rule.unless), algebra.terms.not(rule.value, None));
            breaches.push(Condition::HasSome { keys, value });
        }
        breaches
    }

    /// The `size_origin` once `atom` has limited the size to `size`.
    fn size_origin_for(&self, size: Count, atom: &Self) -> Option<Json> {
        self.size_origin.as_ref().filter(|_| self.size.min >= size.min).or(atom.size_origin.as_ref()).cloned()
    }

    fn weight(&self) -> usize {
        16 + 2 * self.members.len() + self.rules.len() + 4 * self.clauses.iter().map(Vec::len).sum::<usize>()
    }

    /// Removes the conditions that are decided, and applies the clauses that are left with one key. Returns `None` if
    /// the shape turns out to be empty.
    pub fn settle(mut self, algebra: &mut Algebra) -> Result<Option<Self>> {
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            algebra.budget.spend(self.weight())?;
            'clauses: for clause in std::mem::take(&mut self.clauses) {
                let mut open = Vec::new();
                for condition in clause {
                    match self.decide(&condition, algebra)? {
                        Some(true) => continue 'clauses,
                        Some(false) => {}
                        None => open.push(condition),
                    }
                }
                let (key, required, value) = match &open[..] {
                    [] => return Ok(None),
                    [Condition::Lacks(key)] => (key, false, TermId::NOTHING),
                    [Condition::Has(key, value)] => (key, true, *value),
                    [Condition::Lacks(key), Condition::Has(same, value)] if key == same => (key, false, *value),
                    _ => {
                        self.clauses.push(open);
                        continue;
                    }
                };
                let member = self.mention(key, algebra)?;
                member.required |= required;
                member.value = algebra.meet(member.value, value);
                has_changed = true;
            }
        }
        let required = self.members.values().filter(|member| member.required).count();
        let is_empty = self.size.intersection(Count::at_least(required as u64)).is_empty();
        Ok((!is_empty).then_some(self))
    }

    /// Whether every object of the shape meets `condition`, or none does. `None` if that is not clear.
    fn decide(&self, condition: &Condition, algebra: &mut Algebra) -> Result<Option<bool>> {
        let meets = |known, wanted, algebra: &mut Algebra| {
            let both = algebra.terms.and(known, wanted);
            !algebra.is_empty(both)
        };
        Ok(match *condition {
            Condition::Lacks(ref key) => match self.about(key, algebra)? {
                Member { required: true, .. } => Some(false),
                Member { value, .. } => algebra.is_empty(value).then_some(true),
            },
            Condition::Has(ref key, wanted) => match self.about(key, algebra)? {
                Member { value, .. } if !meets(value, wanted, algebra) => Some(false),
                Member { value, required, .. } => (required && algebra.implies(value, wanted)).then_some(true),
            },
            Condition::HasSome { value, .. } if algebra.is_empty(value) => Some(false),
            Condition::HasSome { keys, value: wanted } => {
                let mut is_possible = false;
                for (key, member) in &self.members {
                    if algebra.holds_string(keys, key)? && meets(member.value, wanted, algebra) {
                        if member.required && algebra.implies(member.value, wanted) {
                            return Ok(Some(true));
                        }
                        is_possible = true;
                    }
                }
                let mut free_keys = keys;
                for rule in &self.rules {
                    limits::spend(1)?;
                    if !meets(rule.value, wanted, algebra) {
                        free_keys = algebra.terms.and(free_keys, rule.unless);
                    }
                }
                (!is_possible && algebra.is_empty(free_keys)).then_some(false)
            }
        })
    }
}

impl Shape for ObjectShape {
    const KIND: Kinds = Kinds::OBJECT;

    fn into_term(shape: Rc<Self>) -> Term {
        Term::Object(shape)
    }

    fn of_term(term: &Term) -> Option<&Rc<Self>> {
        if let Term::Object(shape) = term { Some(shape) } else { None }
    }

    fn intersect(&self, atom: &Self, algebra: &mut Algebra) -> Result<Option<Self>> {
        if self.is_disjoint(atom, algebra)? {
            return Ok(None);
        }
        algebra.budget.spend(self.weight() + atom.weight() + self.rules.len() * atom.rules.len() / 16)?;
        let mut both = Self {
            members: OrderedMap::with_capacity_and_hasher(self.members.len() + atom.members.len(), Default::default()),
            rules: self.rules.clone(),
            clauses: [&self.clauses[..], &atom.clauses].concat(),
            size: self.size.intersection(atom.size),
            size_origin: self.size_origin_for(atom.size, atom),
            lists_keys: self.lists_keys || atom.lists_keys,
            speaks_of_others: self.speaks_of_others || atom.speaks_of_others,
        };
        both.rules.extend(atom.rules.iter().filter(|rule| !self.rules.contains(rule)));
        for (key, ours) in &self.members {
            // A key that takes a better role in the atom takes its place in the atom's order.
            let theirs = atom.about(key, algebra)?;
            if theirs.role >= ours.role {
                both.members.insert(key.clone(), merge(*ours, theirs, algebra));
            }
        }
        for (key, theirs) in &atom.members {
            if !both.members.contains_key(key) {
                both.members.insert(key.clone(), merge(self.about(key, algebra)?, *theirs, algebra));
            }
        }
        both.settle(algebra)
    }

    fn subtract(&self, atom: &Self, algebra: &mut Algebra) -> Result<Vec<Self>> {
        limits::spend(4 * self.weight())?;
        let mut breaking = self.clone();
        breaking.clauses.push(atom.breaches(algebra));
        let misfits = self.size.outside(atom.size).map(|size| Self {
            size,
            size_origin: self.size_origin_for(size, atom),
            ..self.clone()
        });
        [breaking].into_iter().chain(misfits).filter_map(|piece| piece.settle(algebra).transpose()).collect()
    }

    fn flatten(term: TermId, algebra: &mut Algebra) -> Option<Self> {
        clauses::flatten(term, algebra)
    }

    /// Looks for a required key that no value fits. Scalars come first, since one is usually a discriminator.
    fn is_disjoint(&self, atom: &Self, algebra: &mut Algebra) -> Result<bool> {
        let mut containers = Vec::new();
        for (one, other) in [(atom, self), (self, atom)] {
            algebra.budget.spend(1 + one.members.len() / 8)?;
            for (key, member) in one.members.iter().filter(|(_, member)| member.required) {
                algebra.budget.spend(2)?;
                let value = merge(*member, other.about(key, algebra)?, algebra).value;
                if algebra.terms.possible_kinds(value).overlaps(Kinds::ARRAY | Kinds::OBJECT) {
                    containers.push(value);
                } else if algebra.is_empty(value) {
                    return Ok(true);
                }
            }
        }
        Ok(self.size.intersection(atom.size).is_empty() || containers.into_iter().any(|value| algebra.is_empty(value)))
    }
}

fn merge(first: Member, second: Member, algebra: &mut Algebra) -> Member {
    let value = algebra.meet(first.value, second.value);
    Member { value, required: first.required || second.required, role: first.role.min(second.role) }
}
