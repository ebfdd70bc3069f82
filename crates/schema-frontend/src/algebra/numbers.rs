//! Shapes of numbers: an interval, and what a number is or is not a multiple of.

use std::cmp::Ordering;
use std::rc::Rc;

use super::{Algebra, Kinds, Shape, Term};
use crate::decimal::Decimal;
use crate::error::Result;
use crate::json::Json;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NumberShape {
    pub lower: Option<Bound>,
    pub upper: Option<Bound>,
    /// A number is a multiple of each of these. None is a multiple of another.
    pub steps: Vec<Decimal>,
    /// A number is a multiple of none of these.
    pub avoided_steps: Vec<Decimal>,
    /// The latest `multipleOf`, which takes the blame if the automaton is too large.
    pub step_origin: Option<Json>,
    /// Whether it is written without `.0`. This narrows the spelling only, so negation ignores it.
    pub bare: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bound {
    pub value: Decimal,
    pub inclusive: bool,
}

impl Bound {
    /// Whether a number that compares with the value as `order` is on the bound's `inner` side.
    pub fn allows(&self, order: Ordering, inner: Ordering) -> bool {
        order == inner || order.is_eq() && self.inclusive
    }

    fn tighter(left: &Option<Self>, right: &Option<Self>, inner: Ordering) -> Option<Self> {
        match (left, right) {
            (Some(left), Some(right)) if left.allows(right.value.cmp(&left.value), inner) => Some(right.clone()),
            _ => left.as_ref().or(right.as_ref()).cloned(),
        }
    }

    /// The bound on the numbers that this one excludes.
    fn opposite(&self) -> Option<Self> {
        Some(Self { value: self.value.clone(), inclusive: !self.inclusive })
    }
}

impl NumberShape {
    pub fn exactly(value: Decimal) -> Self {
        let bound = Some(Bound { value, inclusive: true });
        Self { lower: bound.clone(), upper: bound, ..Self::default() }
    }

    pub fn multiples_of(step: Decimal) -> Self {
        Self { steps: vec![step], ..Self::default() }
    }

    /// The value of both bounds, if they have the same.
    pub fn sole_value(&self) -> Option<&Decimal> {
        let (lower, upper) = (self.lower.as_ref()?, self.upper.as_ref()?);
        (lower.value == upper.value).then_some(&lower.value)
    }

    pub fn contains(&self, number: &Decimal) -> bool {
        let obeys = |bound: &Option<Bound>, inner| bound.as_ref().is_none_or(|b| b.allows(number.cmp(&b.value), inner));
        obeys(&self.lower, Ordering::Greater)
            && obeys(&self.upper, Ordering::Less)
            && self.steps.iter().all(|step| number.is_multiple_of(step))
            && !self.avoided_steps.iter().any(|step| number.is_multiple_of(step))
    }

    /// The steps that it costs to test a number against it. A division goes through every digit.
    pub fn weight(&self) -> usize {
        let steps = self.steps.iter().chain(&self.avoided_steps);
        let numbers = self.lower.iter().chain(&self.upper).map(|bound| &bound.value).chain(steps.clone());
        let longest = numbers.map(|number| number.whole_length() + number.fraction_length()).max().unwrap_or(0);
        (1 + steps.count()) * (1 + longest / 4)
    }

    fn and(&self, other: &Self, algebra: &mut Algebra) -> Result<Option<Self>> {
        algebra.budget.spend(4 + self.weight() * other.weight() * (1 + self.steps.len()) / 4)?;
        let mut both = Self {
            lower: Bound::tighter(&self.lower, &other.lower, Ordering::Greater),
            upper: Bound::tighter(&self.upper, &other.upper, Ordering::Less),
            steps: self.steps.clone(),
            avoided_steps: [&self.avoided_steps[..], &other.avoided_steps].concat(),
            step_origin: other.step_origin.clone().or_else(|| self.step_origin.clone()),
            bare: self.bare || other.bare,
        };
        for step in &other.steps {
            if !both.steps.iter().any(|known| known.is_multiple_of(step)) {
                both.steps.retain(|known| !step.is_multiple_of(known));
                both.steps.push(step.clone());
            }
        }
        let is_crossed = both.lower.as_ref().zip(both.upper.as_ref()).is_some_and(|(low, high)| low.value > high.value);
        let is_avoided = |step: &Decimal| both.avoided_steps.iter().any(|avoided| step.is_multiple_of(avoided));
        let is_empty = is_crossed
            || both.steps.iter().any(is_avoided)
            || both.sole_value().is_some_and(|value| !both.contains(value));
        Ok((!is_empty).then_some(both))
    }
}

impl Shape for NumberShape {
    const KIND: Kinds = Kinds::NUMBER;
    /// Each number of an `enum` is a shape.
    const MAX_PIECES: usize = 100_000;

    fn into_term(shape: Rc<Self>) -> Term {
        Term::Number(shape)
    }

    fn of_term(term: &Term) -> Option<&Rc<Self>> {
        if let Term::Number(shape) = term { Some(shape) } else { None }
    }

    fn intersect(&self, atom: &Self, algebra: &mut Algebra) -> Result<Option<Self>> {
        self.and(atom, algebra)
    }

    fn subtract(&self, atom: &Self, algebra: &mut Algebra) -> Result<Vec<Self>> {
        let below = atom.lower.iter().map(|bound| Self { upper: bound.opposite(), ..Self::default() });
        let above = atom.upper.iter().map(|bound| Self { lower: bound.opposite(), ..Self::default() });
        let between = atom.steps.iter().map(|step| Self {
            avoided_steps: vec![step.clone()],
            step_origin: atom.step_origin.clone(),
            ..Self::default()
        });
        below.chain(above).chain(between).filter_map(|outside| self.and(&outside, algebra).transpose()).collect()
    }
}
