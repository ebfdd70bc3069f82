//! Writes sets of numbers. Each set is one rule.

use gbnf_frontend::regular::Verbatim;
use gbnf_frontend::{CharSet, Count, ExprId, Place, limits};

use super::shared::Set;
use super::{Lowerer, name_of, place_of};
use crate::decimal::Decimal;
use crate::normal::{Form, Numbers};

impl Lowerer<'_> {
    /// The set of numbers at `index`, which `form` uses.
    pub(super) fn number_set(&mut self, index: usize, form: &Form) -> ExprId {
        if let Some(known) = self.numbers[index] {
            return known;
        } else if limits::spend(16).is_err() {
            return ExprId::NOTHING;
        }
        let numbers = self.normal.numbers[index].as_ref().expect("a form's sets are not empty");
        let mut body = match numbers {
            Numbers::Listed { values, bare } => {
                let values: Vec<_> = values.iter().map(|value| self.constant(value, *bare)).collect();
                return *self.numbers[index].insert(self.builder.choice(values));
            }
            Numbers::Free(automaton) | Numbers::Integers(automaton) | Numbers::Automaton(automaton) => {
                let set = Set::Numbers(automaton.clone());
                self.remembered(set, |it| automaton.lower(it.builder, &mut Verbatim, Count::ANY))
            }
        };
        if matches!(numbers, Numbers::Free(_)) {
            let parts = [body, self.exponent()];
            body = self.builder.sequence(parts);
        }
        let rule = self.rule(body, || match numbers {
            Numbers::Free(_) => ("number".into(), Place::Unknown),
            Numbers::Integers(_) => ("integer".into(), Place::Unknown),
            _ => (name_of(form, "number"), place_of(form)),
        });
        *self.numbers[index].insert(rule)
    }

    fn constant(&mut self, value: &Decimal, bare: bool) -> ExprId {
        let builder = &mut *self.builder;
        _ = limits::spend(4 * (value.whole_length() + value.fraction_length()));
        let digits = builder.literal(&value.to_string());
        if bare {
            return digits;
        }
        let zero = builder.literal("0");
        let mut zeros = builder.repeat(zero, if self.shared.is_capped { Count::OPTIONAL } else { Count::ANY });
        if value.is_integer() {
            let fraction = [builder.literal(".0"), zeros];
            let fraction = builder.sequence(fraction);
            zeros = builder.optional(fraction);
        }
        builder.sequence([digits, zeros])
    }

    /// An optional exponent. Capped at two digits, it keeps a capped number finite as a double.
    fn exponent(&mut self) -> ExprId {
        let builder = &mut *self.builder;
        let sets = [['E'..='E', 'e'..='e'], ['+'..='+', '-'..='-'], ['0'..='0', '1'..='9']];
        let [letter, sign, digit] = sets.map(|ranges| builder.class(CharSet::from_iter(ranges)));
        let digits = Count { min: 1, max: self.shared.is_capped.then_some(2) };
        let parts = [letter, builder.optional(sign), builder.repeat(digit, digits)];
        let exponent = builder.sequence(parts);
        builder.optional(exponent)
    }
}
