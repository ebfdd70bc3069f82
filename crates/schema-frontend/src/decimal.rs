//! Exact decimal numbers.

use std::cmp::Ordering;
use std::fmt;

use smallvec::SmallVec;

/// The number `digits × 10^exponent`. The digits neither start nor end with 0, so equal numbers compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Decimal {
    negative: bool,
    digits: SmallVec<u8, 16>,
    exponent: i32,
}

impl Decimal {
    /// The most digits on each side of the point. Every double fits.
    pub const MAX_DIGITS: usize = 400;

    /// The value of a JSON number, unless it has too many digits.
    pub fn parse(text: &str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let fraction_length = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len());
        let all_digits = mantissa.bytes().filter(u8::is_ascii_digit).map(|digit| digit - b'0');
        let mut digits: SmallVec<_, _> = all_digits.skip_while(|&digit| digit == 0).collect();
        let Some(last) = digits.iter().rposition(|&digit| digit != 0) else { return Some(Self::default()) };
        let shift = (digits.len() - 1 - last) as i64 - fraction_length as i64;
        digits.truncate(last + 1);
        let exponent = i32::try_from(exponent.parse::<i64>().ok()?.checked_add(shift)?).ok()?;
        let number = Self { negative: text.starts_with('-'), digits, exponent };
        let fits = exponent.unsigned_abs() as usize <= Self::MAX_DIGITS && number.whole_length() <= Self::MAX_DIGITS;
        fits.then_some(number)
    }

    pub fn one() -> Self {
        Self { negative: false, digits: SmallVec::inline([1]), exponent: 0 }
    }

    /// The number `units × 10^exponent`.
    pub fn from_units(units: i128, exponent: i32) -> Option<Self> {
        Self::parse(&format!("{units}e{exponent}"))
    }

    pub fn is_zero(&self) -> bool {
        self.digits.is_empty()
    }

    pub fn is_negative(&self) -> bool {
        self.negative
    }

    pub fn is_integer(&self) -> bool {
        self.exponent >= 0
    }

    pub fn negated(&self) -> Self {
        Self { negative: !self.negative && !self.is_zero(), ..self.clone() }
    }

    /// The power of ten of the last digit that is not 0.
    pub fn exponent(&self) -> i32 {
        self.exponent
    }

    /// The power of ten just above the first digit.
    pub fn magnitude(&self) -> i32 {
        self.digits.len() as i32 + self.exponent
    }

    /// How many digits come before the point, which is none for a number below 1.
    pub fn whole_length(&self) -> usize {
        self.magnitude().max(0) as usize
    }

    pub fn fraction_length(&self) -> usize {
        (-self.exponent).max(0) as usize
    }

    /// The digit that counts `10^power`.
    pub fn digit(&self, power: i32) -> u8 {
        usize::try_from(self.magnitude() - 1 - power)
            .ok()
            .and_then(|index| self.digits.get(index).copied())
            .unwrap_or(0)
    }

    /// The digits as an integer, if that fits.
    pub fn significand(&self) -> Option<u64> {
        self.digits.iter().try_fold(0u64, |sum, &digit| sum.checked_mul(10)?.checked_add(digit.into()))
    }

    /// How many whole times `10^exponent` goes into it, rounded toward zero, if that fits.
    pub fn units(&self, exponent: i32) -> Option<i128> {
        let append = |sum: i128, power| sum.checked_mul(10)?.checked_add(self.digit(power).into());
        let size = (exponent..self.magnitude()).rev().try_fold(0, append)?;
        Some(if self.negative { -size } else { size })
    }

    /// Whether it is a whole multiple of `step`, which is positive and has a [significand](Self::significand).
    pub fn is_multiple_of(&self, step: &Self) -> bool {
        let modulus = u128::from(step.significand().expect("a step is checked when it is read"));
        let append = |remainder: u128, power| (remainder * 10 + u128::from(self.digit(power))) % modulus;
        self.is_zero() || self.exponent >= step.exponent && (step.exponent..self.magnitude()).rev().fold(0, append) == 0
    }

    /// The nearest double.
    pub fn to_f64(&self) -> f64 {
        self.to_string().parse().expect("a decimal is printed as a valid float")
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        let size = |number: &Self| (!number.is_zero(), number.magnitude());
        let by_size = size(self).cmp(&size(other)).then_with(|| self.digits.cmp(&other.digits));
        other.negative.cmp(&self.negative).then(if self.negative { by_size.reverse() } else { by_size })
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Plain notation, with no needless zero.
impl fmt::Display for Decimal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(if self.negative { "-" } else { "" })?;
        (self.exponent.min(0)..self.magnitude().max(1))
            .rev()
            .try_for_each(|power| write!(out, "{}{}", if power == -1 { "." } else { "" }, self.digit(power)))
    }
}
