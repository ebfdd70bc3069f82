//! Shapes of arrays.

use std::rc::Rc;

use gbnf_frontend::Count;

use super::{Algebra, Kinds, Shape, Term, TermId};
use crate::counts::Interval;
use crate::error::Result;
use crate::json::Json;

#[derive(Clone, Debug, PartialEq)]
pub struct ArrayShape {
    /// The first items, as far as the array has them.
    pub prefix: Vec<TermId>,
    /// Every later item.
    pub rest: TermId,
    pub length: Count,
    pub contains: Vec<Contains>,
    /// The keyword that wants all items to differ.
    pub unique: Option<Json>,
    /// The negated keyword that wants two items to be equal.
    pub repeating: Option<Json>,
}

/// Bounds on how many of the items from some position on are in a set.
#[derive(Clone, Debug, PartialEq)]
pub struct Contains {
    pub from: usize,
    pub item: TermId,
    pub count: Count,
    /// The `contains` that it comes from, if it does.
    pub keyword: Option<Json>,
}

impl Default for ArrayShape {
    fn default() -> Self {
        let (prefix, contains) = (Vec::new(), Vec::new());
        Self { prefix, rest: TermId::ANYTHING, length: Count::ANY, contains, unique: None, repeating: None }
    }
}

impl ArrayShape {
    pub fn item(&self, position: usize) -> TermId {
        self.prefix.get(position).copied().unwrap_or(self.rest)
    }

    fn and(&self, other: &Self, algebra: &mut Algebra) -> Result<Option<Self>> {
        let prefix_length = self.prefix.len().max(other.prefix.len());
        algebra.budget.spend(16 + 4 * (prefix_length + 1) * (1 + self.contains.len() + other.contains.len()))?;
        let mut both = Self {
            prefix: (0..prefix_length).map(|at| algebra.terms.and(self.item(at), other.item(at))).collect(),
            rest: algebra.terms.and(self.rest, other.rest),
            length: self.length.intersection(other.length),
            contains: self.contains.clone(),
            unique: self.unique.clone().or_else(|| other.unique.clone()),
            repeating: self.repeating.clone().or_else(|| other.repeating.clone()),
        };
        both.contains.extend(other.contains.iter().filter(|contains| !self.contains.contains(contains)).cloned());
        if let Some(end) = (0..=prefix_length).find(|&position| algebra.is_empty(both.item(position))) {
            both.length = both.length.intersection(Count::between(0, end as u64));
        }
        let is_empty = both.length.is_empty()
            || both.unique.is_some() && both.repeating.is_some()
            || both.contains.iter().any(|contains| both.cannot_reach(contains, algebra));
        Ok((!is_empty).then_some(both))
    }

    /// Whether too few items can be in the set of `contains`.
    fn cannot_reach(&self, &Contains { from, item, count, .. }: &Contains, algebra: &mut Algebra) -> bool {
        let is_too_short = self.length.max.is_some_and(|max| max.saturating_sub(from as u64) < count.min);
        let never_matches = |position| {
            let matching = algebra.terms.and(self.item(position), item);
            algebra.is_empty(matching)
        };
        is_too_short || count.is_empty() || count.min > 0 && (from..=self.prefix.len().max(from)).all(never_matches)
    }
}

impl Shape for ArrayShape {
    const KIND: Kinds = Kinds::ARRAY;

    fn into_term(shape: Rc<Self>) -> Term {
        Term::Array(shape)
    }

    fn of_term(term: &Term) -> Option<&Rc<Self>> {
        if let Term::Array(shape) = term { Some(shape) } else { None }
    }

    fn intersect(&self, atom: &Self, algebra: &mut Algebra) -> Result<Option<Self>> {
        self.and(atom, algebra)
    }

    fn subtract(&self, atom: &Self, algebra: &mut Algebra) -> Result<Vec<Self>> {
        let mut breaches: Vec<_> =
            Count::ANY.outside(atom.length).map(|length| Self { length, ..Self::default() }).collect();
        for (position, &item) in atom.prefix.iter().enumerate() {
            algebra.budget.spend(position)?;
            let mut prefix = vec![TermId::ANYTHING; position];
            prefix.push(algebra.terms.not(item, None));
            breaches.push(Self { prefix, length: Count::at_least(position as u64 + 1), ..Self::default() });
        }
        let (from, stray) = (atom.prefix.len(), algebra.terms.not(atom.rest, None));
        if algebra.implies(self.rest, stray) && self.prefix.len() <= from {
            breaches.push(Self { length: Count::at_least(from as u64 + 1), ..Self::default() });
        } else {
            let contains = vec![Contains { from, item: stray, count: Count::at_least(1), keyword: None }];
            breaches.push(Self { contains, ..Self::default() });
        }
        for contains in &atom.contains {
            let miscounts =
                Count::ANY.outside(contains.count).map(|count| vec![Contains { count, ..contains.clone() }]);
            breaches.extend(miscounts.map(|contains| Self { contains, ..Self::default() }));
        }
        if atom.unique.is_some() {
            breaches.push(Self { repeating: atom.unique.clone(), length: Count::at_least(2), ..Self::default() });
        }
        breaches.iter().filter_map(|breach| self.and(breach, algebra).transpose()).collect()
    }
}
