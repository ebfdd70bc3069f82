//! Reads `type`, `enum` and `const`, and the keywords of numbers and strings.

use gbnf_frontend::regular::Regex;
use gbnf_frontend::{Count, limits};

use super::keywords::{Draft, Keywords, malformed, number_of, text_of};
use super::{Reader, Shared};
use crate::SchemaErrorKind;
use crate::algebra::{ArrayShape, Bound, KeyRule, Kinds, Member, NumberShape, ObjectShape, Role, StringShape, TermId};
use crate::decimal::Decimal;
use crate::error::{Fault, Result};
use crate::formats::Format;
use crate::json::{Json, Value};

impl Reader<'_, '_> {
    pub(super) fn types(&mut self, keyword: &Json, draft: Draft) -> Result<TermId> {
        const EXPECTED: &str = "null, boolean, integer, number, string, array or object, or an array of these";
        let (mut kinds, mut has_integers) = (Kinds::NONE, false);
        let alone = (keyword.value() != Value::Array).then(|| keyword.clone());
        for name in alone.into_iter().chain(keyword.children()) {
            has_integers |= name.as_str() == Some("integer");
            kinds = kinds
                | match name.as_str().unwrap_or_default() {
                    "null" => Kinds::NULL,
                    "boolean" => Kinds::FALSE | Kinds::TRUE,
                    "integer" => Kinds::NONE,
                    "number" => Kinds::NUMBER,
                    "string" => Kinds::STRING,
                    "array" => Kinds::ARRAY,
                    "object" => Kinds::OBJECT,
                    _ => return Err(malformed(&name, EXPECTED)),
                };
        }
        if !has_integers || kinds.overlaps(Kinds::NUMBER) {
            return Ok(kinds.into());
        }
        // `1.0` is an integer from draft 6 on, but few programs that asked for one can read it.
        let bare = draft <= Draft::V4 || self.options.whitespace.caps_numbers();
        let shape = || NumberShape { bare, ..NumberShape::multiples_of(Decimal::one()) };
        let integers = self.shared(Shared::Integer { bare }, |algebra| Ok(algebra.terms.atom(shape(), None)))?;
        Ok(self.algebra.terms.all([(kinds | Kinds::NUMBER).into(), integers], None))
    }

    /// The term for exactly these values.
    pub(super) fn constants(&mut self, values: impl Iterator<Item = Json>, keyword: &Json) -> Result<TermId> {
        let (mut words, mut terms) = (Vec::new(), Vec::new());
        for value in values {
            limits::spend(24)?;
            match value.value() {
                Value::Null => terms.push(Kinds::NULL.into()),
                Value::Bool(truth) => terms.push(if truth { Kinds::TRUE } else { Kinds::FALSE }.into()),
                Value::String(_) | Value::BrokenString => words.push(text_of(&value)?.into()),
                Value::Number(_) => terms.push(self.algebra.terms.only(NumberShape::exactly(number_of(&value)?), None)),
                Value::Array | Value::Object => terms.push(self.nested(|reader| reader.container(&value, keyword))?),
            }
        }
        if let Some(language) = self.algebra.languages.words(words) {
            terms.push(self.algebra.terms.only(StringShape::within(language), keyword.parent().as_ref()));
        }
        Ok(self.algebra.terms.any(terms, Some(keyword)))
    }

    /// The term for exactly this array or object.
    fn container(&mut self, value: &Json, keyword: &Json) -> Result<TermId> {
        let children = value.children().map(|child| self.constants(Some(child).into_iter(), keyword));
        let children = children.collect::<Result<Vec<_>>>()?;
        if value.value() == Value::Array {
            let length = Count::between(children.len() as u64, children.len() as u64);
            let shape = ArrayShape { prefix: children, rest: TermId::NOTHING, length, ..ArrayShape::default() };
            return Ok(self.algebra.terms.only(shape, Some(value)));
        }
        let member = |value| Member { value, required: true, role: Role::Declared };
        let members = value.children().zip(children).map(|(child, value)| (child.key().into(), member(value)));
        let shape = ObjectShape { rules: vec![KeyRule::NO_OTHER_KEYS], ..ObjectShape::with_members(members) };
        Ok(self.algebra.terms.only(shape, Some(value)))
    }

    pub(super) fn bound(&mut self, keyword: &Json, siblings: &Keywords) -> Result<TermId> {
        // In draft 4, `exclusiveMinimum` is a flag that changes `minimum`.
        let is_flagged = |name| siblings.get(name).is_some_and(|flag| flag.value() == Value::Bool(true));
        let (is_lower, inclusive) = match (keyword.key(), keyword.value()) {
            ("minimum", _) => (true, !is_flagged("exclusiveMinimum")),
            ("maximum", _) => (false, !is_flagged("exclusiveMaximum")),
            (_, Value::Bool(_)) => return Ok(TermId::ANYTHING),
            (name, _) => (name == "exclusiveMinimum", false),
        };
        let mut shape = NumberShape::default();
        *if is_lower { &mut shape.lower } else { &mut shape.upper } =
            Some(Bound { value: number_of(keyword)?, inclusive });
        Ok(self.algebra.terms.atom(shape, Some(keyword)))
    }

    pub(super) fn multiple_of(&mut self, keyword: &Json) -> Result<TermId> {
        let step = number_of(keyword)?;
        if step.is_negative() || step.is_zero() {
            return Err(malformed(keyword, "a number above 0"));
        }
        step.significand().ok_or_else(|| Fault::too_long(u64::MAX.ilog10() as usize, "significant digits"))?;
        let shape = NumberShape { step_origin: Some(keyword.clone()), ..NumberShape::multiples_of(step) };
        Ok(self.algebra.terms.atom(shape, Some(keyword)))
    }

    /// The atom for the strings in which `pattern` finds a match.
    pub(super) fn pattern(&mut self, pattern: &str, keyword: &Json) -> Result<TermId> {
        let dotall = self.options.dotall;
        limits::spend(8)?;
        self.shared(Shared::Pattern(pattern.into()), |algebra| {
            let invalid = |error| SchemaErrorKind::Pattern { pattern: pattern.into(), error: Box::new(error) };
            let mut regex = Regex::search(pattern, dotall).map_err(invalid)?;
            let length = regex.take_length();
            let shape = StringShape { length, ..StringShape::within(algebra.languages.pattern(regex, keyword)) };
            Ok(algebra.terms.atom(shape, Some(keyword)))
        })
    }

    pub(super) fn format(&mut self, keyword: &Json) -> Result<TermId> {
        let Some(format) = Format::named(text_of(keyword)?) else { return Ok(TermId::ANYTHING) };
        self.shared(Shared::Format(format.name), |algebra| {
            Ok(algebra.terms.atom(StringShape::within(algebra.languages.format(format)), Some(keyword)))
        })
    }
}
