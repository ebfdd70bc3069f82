//! The spellings of a set of numbers, as an automaton over digits.
//!
//! A bound is enforced by comparing digits from the left, and a step by carrying a remainder, so both are exact. Only
//! an unconstrained number may have an exponent.

use std::cmp::Ordering;
use std::sync::{Arc, OnceLock};

use gbnf_frontend::limits;
use gbnf_frontend::regular::{Automaton, Budget, TooLarge, built_in};

use super::Normalizer;
use crate::algebra::{Bound, NumberShape};
use crate::decimal::Decimal;
use crate::error::{Fault, Result};

/// Decimals with this many significant digits are told apart by their nearest doubles.
const DOUBLE_DIGITS: usize = 15;
/// The usual cap on the digits before the point, which `u64::MAX` has, and on the zeros right after it.
const USUAL_DIGITS: usize = 20;
/// With no more digits before the point, or zeros after it, a number is a finite and normal double.
const MOST_WHOLE_DIGITS: usize = 308;
const MOST_LEADING_ZEROS: usize = 290;
/// The most multiples that are listed rather than found by their remainders.
const MAX_LISTED: i128 = 4096;

/// A set of numbers that is not empty.
#[derive(Debug)]
pub enum Numbers {
    /// Every number: a text of this automaton, and an optional exponent.
    Free(Arc<Automaton>),
    /// Every integer: the texts of this automaton.
    Integers(Arc<Automaton>),
    Automaton(Arc<Automaton>),
    /// These numbers. Unless they are bare, zeros may follow the point.
    Listed {
        values: Vec<Decimal>,
        bare: bool,
    },
}

impl Normalizer<'_> {
    /// The index of the set of numbers with this shape, unless it is empty.
    pub(super) fn number_set(&mut self, shape: &NumberShape) -> Result<Option<usize>> {
        limits::spend(16 + shape.weight())?;
        if !self.numbers.contains_key(shape) {
            limits::spend(size_of::<(NumberShape, Numbers)>() / 2)?;
            let numbers = describe(shape, self.options.whitespace.caps_numbers(), &mut self.algebra.budget);
            let numbers = numbers.map_err(|limit| Fault::from(limit).or_at(shape.step_origin.as_ref()))?;
            self.numbers.insert(shape.clone(), numbers);
        }
        Ok(self.numbers.get_full(shape).and_then(|(index, _, numbers)| numbers.as_ref().map(|_| index)))
    }
}

pub(super) fn describe(shape: &NumberShape, capped: bool, budget: &mut Budget) -> Result<Option<Numbers>, TooLarge> {
    // Remainders take a state each, so a large step with few multiples is better listed.
    let remainders = shape.steps.iter().filter_map(Decimal::significand).max().unwrap_or(1);
    if let Some(values) = members(shape, MAX_LISTED.min((remainders / 4).into())) {
        return Ok((!values.is_empty()).then_some(Numbers::Listed { values, bare: shape.bare }));
    }
    let steps: Vec<_> = shape.steps.iter().filter(|&step| *step != Decimal::one()).collect();
    if shape.lower.is_none() && shape.upper.is_none() && steps.is_empty() && shape.avoided_steps.is_empty() {
        static UNBOUNDED: [[OnceLock<Arc<Automaton>>; 3]; 2] = [const { [const { OnceLock::new() }; 3] }; 2];
        let build = || Arc::new(built_in(|budget| Syntax::new(shape, capped).automaton(budget)));
        let automaton = UNBOUNDED[usize::from(capped)][Fraction::of(shape) as usize].get_or_init(build).clone();
        return Ok(Some(if shape.steps.is_empty() { Numbers::Free(automaton) } else { Numbers::Integers(automaton) }));
    }
    let mut automaton = Syntax::new(shape, capped).automaton(budget)?;
    for step in steps {
        automaton = automaton.intersection(&multiples(step, budget)?, budget)?;
    }
    for step in &shape.avoided_steps {
        automaton = automaton.difference(&multiples(step, budget)?, budget)?;
    }
    Ok((!automaton.is_empty()).then(|| Numbers::Automaton(Arc::new(automaton))))
}

/// All the numbers of `shape`, if it has one value or its bounds span at most `most_steps` steps.
pub(super) fn members(shape: &NumberShape, most_steps: i128) -> Option<Vec<Decimal>> {
    if let Some(value) = shape.sole_value() {
        return Some(vec![value.clone()]);
    }
    let step = shape.steps.iter().max()?;
    let size = i128::from(step.significand()?);
    let steps_to = |bound: &Option<Bound>| Some(bound.as_ref()?.value.units(step.exponent())? / size);
    let (first, last) = (steps_to(&shape.lower)?, steps_to(&shape.upper)?);
    let span = last.checked_sub(first).filter(|&span| span <= most_steps)?;
    limits::spend(span.max(0) as usize * (32 + 4 * shape.weight())).ok()?;
    let multiples = (first..=last).filter_map(|times| Decimal::from_units(times * size, step.exponent()));
    Some(multiples.filter(|multiple| shape.contains(multiple)).collect())
}

/// What may follow the point.
#[derive(Clone, Copy, PartialEq)]
enum Fraction {
    Nothing,
    Zeros,
    Digits,
}

impl Fraction {
    fn of(shape: &NumberShape) -> Self {
        match shape.steps.iter().any(Decimal::is_integer) {
            _ if shape.bare => Self::Nothing,
            true => Self::Zeros,
            false => Self::Digits,
        }
    }
}

/// Plain notation, between two bounds.
struct Syntax {
    /// For numbers without and with a minus sign, if there are any: the lower and the upper bound on their size.
    sides: [Option<[Option<Bound>; 2]>; 2],
    fraction: Fraction,
    caps: Option<Caps>,
}

#[derive(Clone, Copy)]
struct Caps {
    whole_digits: usize,
    leading_zeros: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Start,
    Sign,
    /// After a 0 that is the whole part.
    Zero,
    Whole,
    Point,
    Fraction,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Reading {
    part: Part,
    negative: bool,
    /// The digits so far in this part, as far as they matter.
    position: usize,
    /// The digits from the first that is not 0. Only a capped number counts them.
    significant: usize,
    /// How the digits so far compare with those of each bound.
    orders: [Ordering; 2],
}

impl Syntax {
    fn new(shape: &NumberShape, capped: bool) -> Self {
        let adjust = |bound: &Option<Bound>, inward: fn(f64) -> f64| {
            bound.clone().map(|bound| if capped { safe_as_double(bound, inward) } else { bound })
        };
        let (lower, upper) = (adjust(&shape.lower, f64::next_up), adjust(&shape.upper, f64::next_down));
        let mirror = |bound: &Option<Bound>| bound.as_ref().map(|it| Bound { value: it.value.negated(), ..*it });
        let side = |least: Option<Bound>, most: Option<Bound>| {
            let exists = most.as_ref().is_none_or(|most| !most.value.is_negative());
            exists.then(|| [least.filter(|least| !least.value.is_negative()), most])
        };
        let has_negatives = lower.as_ref().is_none_or(|lower| lower.value.is_negative());
        let negative = side(mirror(&upper), mirror(&lower)).filter(|_| has_negatives);
        let sides = [side(lower, upper), negative];

        // The caps give way where the usual ones would leave few numbers or none.
        let sizes = |which: usize| sides.iter().flatten().filter_map(move |side| Some(&side[which].as_ref()?.value));
        let whole_digits = sizes(0).chain(&shape.steps).map(|least| least.whole_length() + 1).max().unwrap_or(0);
        let zeros = sizes(1).map(|most| (-most.magnitude()).max(0) as usize + DOUBLE_DIGITS).max().unwrap_or(0);
        let caps = capped.then(|| Caps {
            whole_digits: whole_digits.clamp(USUAL_DIGITS, MOST_WHOLE_DIGITS),
            leading_zeros: zeros.clamp(USUAL_DIGITS, MOST_LEADING_ZEROS),
        });
        Self { sides, fraction: Fraction::of(shape), caps }
    }

    fn automaton(&self, budget: &mut Budget) -> Result<Automaton, TooLarge> {
        let start =
            Reading { part: Part::Start, negative: false, position: 0, significant: 0, orders: [Ordering::Equal; 2] };
        let readings = Automaton::explore(start, budget, |&reading, moves| {
            if reading.part == Part::Start {
                moves.on('-', Reading { part: Part::Sign, negative: true, ..reading });
            }
            let Some(bounds) = &self.sides[usize::from(reading.negative)] else { return false };
            let has_room = self.caps.is_none() || reading.significant < DOUBLE_DIGITS;
            if matches!(reading.part, Part::Zero | Part::Whole) && self.fraction != Fraction::Nothing && has_room {
                moves.on('.', after_whole_part(reading, bounds));
            }
            for digit in 0..10 {
                let next = match reading.part {
                    Part::Start | Part::Sign if digit == 0 => Some(Reading { part: Part::Zero, ..reading }),
                    Part::Start | Part::Sign | Part::Whole => self.after_whole_digit(reading, digit, bounds),
                    Part::Point | Part::Fraction if has_room => self.after_fraction_digit(reading, digit, bounds),
                    _ => None,
                };
                next.into_iter().for_each(|next| moves.on(char::from(b'0' + digit), next));
            }
            match reading.part {
                Part::Zero | Part::Whole => is_within(after_whole_part(reading, bounds), bounds),
                Part::Fraction => is_within(reading, bounds),
                _ => false,
            }
        })?;
        readings.minimized(budget)
    }

    fn after_whole_digit(&self, reading: Reading, digit: u8, bounds: &[Option<Bound>; 2]) -> Option<Reading> {
        let position = reading.position + 1;
        let [least, most] = [0, 1].map(|which| bounds[which].as_ref().map(|bound| bound.value.whole_length()));
        if most.into_iter().chain(self.caps.map(|caps| caps.whole_digits)).any(|most| position > most) {
            return None;
        }
        let orders = compare(reading, bounds, |order, bound| match bound.whole_length().checked_sub(position) {
            Some(power) => order.then(digit.cmp(&bound.digit(power as i32))),
            None => Ordering::Greater,
        });
        let is_counted = most.is_some() || self.caps.is_some();
        let position = if is_counted { position } else { position.min(least.unwrap_or(0) + 1) };
        Some(Reading { part: Part::Whole, position, significant: self.caps.map_or(0, |_| position), orders, ..reading })
    }

    fn after_fraction_digit(&self, reading: Reading, digit: u8, bounds: &[Option<Bound>; 2]) -> Option<Reading> {
        let position = reading.position + 1;
        let is_leading_zero = digit == 0 && reading.significant == 0;
        let zeros_left = self.caps.filter(|_| is_leading_zero).map(|caps| position <= caps.leading_zeros);
        if digit != 0 && self.fraction == Fraction::Zeros || zeros_left == Some(false) {
            return None;
        }
        let orders = compare(reading, bounds, |order, bound| order.then(digit.cmp(&bound.digit(-(position as i32)))));
        let tied = bounds.iter().zip(orders).filter(|(_, order)| order.is_eq()).filter_map(|(bound, _)| bound.as_ref());
        let telling = tied.map(|bound| bound.value.fraction_length()).max().unwrap_or(0);
        let position = if zeros_left.is_some() { position } else { position.min(telling) };
        let significant = reading.significant + usize::from(self.caps.is_some() && !is_leading_zero);
        Some(Reading { part: Part::Fraction, position, significant, orders, ..reading })
    }
}

/// The orders of `reading`, each updated by its bound.
fn compare(
    reading: Reading,
    bounds: &[Option<Bound>; 2],
    update: impl Fn(Ordering, &Decimal) -> Ordering,
) -> [Ordering; 2] {
    [0, 1].map(|which| {
        bounds[which].as_ref().map_or(Ordering::Equal, |bound| update(reading.orders[which], &bound.value))
    })
}

/// The number of whole digits is known now, and counts for more than the digits do.
fn after_whole_part(reading: Reading, bounds: &[Option<Bound>; 2]) -> Reading {
    let orders = compare(reading, bounds, |order, bound| reading.position.cmp(&bound.whole_length()).then(order));
    Reading { part: Part::Point, position: 0, orders, ..reading }
}

fn is_within(reading: Reading, bounds: &[Option<Bound>; 2]) -> bool {
    let unread =
        |bound: &Decimal| if reading.position < bound.fraction_length() { Ordering::Less } else { Ordering::Equal };
    let orders = compare(reading, bounds, |order, bound| order.then(unread(bound)));
    let obeys = |which: usize, inner| bounds[which].as_ref().is_none_or(|bound| bound.allows(orders[which], inner));
    obeys(0, Ordering::Greater) && obeys(1, Ordering::Less)
}

/// Rounding keeps order, so an inclusive bound holds for doubles too. But a number just inside an exclusive bound may
/// round to it, if either has many digits; then the next double inward becomes the bound.
fn safe_as_double(bound: Bound, inward: fn(f64) -> f64) -> Bound {
    let digits = (bound.value.magnitude() - bound.value.exponent()) as usize;
    if bound.inclusive || digits.max(bound.value.whole_length()) <= DOUBLE_DIGITS {
        return bound;
    }
    let next = Some(inward(bound.value.to_f64())).filter(|next| next.is_finite());
    next.and_then(|next| Decimal::parse(&next.to_string())).map_or(bound, |value| Bound { value, inclusive: true })
}

/// Accepts the multiples of `step` in plain notation, and much that is no number.
fn multiples(step: &Decimal, budget: &mut Budget) -> Result<Automaton, TooLarge> {
    let modulus = u128::from(step.significand().expect("a step is checked when it is read"));
    let shift = |remainder: u128, places: usize| (0..places).fold(remainder, |remainder, _| remainder * 10 % modulus);
    let (needed_zeros, places) = (step.exponent().max(0) as usize, step.fraction_length());
    // The last zeros of the whole part stay out of the remainder, so that a step of a million takes 7 states.
    let start = (0, needed_zeros, None::<usize>);
    let remainders = Automaton::explore(start, budget, |&state, moves| {
        let (remainder, zeros, decimals) = state;
        moves.charge((10 * zeros + places) / 4);
        if decimals.is_none() {
            moves.on('-', start);
            moves.on('.', (remainder, zeros, Some(0)));
        }
        for digit in 0..10 {
            let append = |places| (shift(remainder, places) + u128::from(digit)) % modulus;
            let next = match (decimals, digit) {
                (None, 0) if zeros < needed_zeros => (remainder, zeros + 1, None),
                (None, 0) => (append(1), zeros, None),
                (None, _) => (append(zeros + 1), 0, None),
                (Some(decimals), _) if decimals < places => (append(1), zeros, Some(decimals + 1)),
                (Some(_), 0) => state,
                (Some(_), _) => break,
            };
            moves.on(char::from(b'0' + digit), next);
        }
        zeros == needed_zeros && shift(remainder, places - decimals.unwrap_or(0)) == 0
    })?;
    remainders.minimized(budget)
}
