//! Writes sets of strings and of numbers. Each set is one rule, and a string's rule ends at its closing quote.

use gbnf_frontend::regular::{Automaton, Spelling, Verbatim};
use gbnf_frontend::{CharSet, Count, ExprId, Graph, GraphNode, Place};

use super::{Lowerer, name_of, place_of, spelling};
use crate::decimal::Decimal;
use crate::normal::{Form, Numbers, Strings};

impl Lowerer<'_> {
    /// The set of strings at `index`, which `form` uses.
    pub(super) fn string_set(&mut self, index: usize, form: &Form) -> ExprId {
        if let Some(known) = self.strings[index] {
            return known;
        }
        let strings = self.normal.strings[index].as_ref().expect("a form's sets are not empty");
        let body = self.quoted(strings);
        let (name, place) = match strings {
            Strings::Free(Count::ANY) => ("string".into(), Place::Unknown),
            Strings::Regex(_, Some(format)) => (String::from(*format), Place::Unknown),
            _ => (name_of(form, "string"), place_of(form)),
        };
        *self.strings[index].insert(self.builder.rule(name, place, body))
    }

    fn quoted(&mut self, strings: &Strings) -> ExprId {
        let Self { builder, escapes, .. } = self;
        let quote = builder.literal("\"");
        let [content, end] = match *strings {
            Strings::Listed(ref words) => {
                let words: Vec<_> = words.iter().map(|word| spelling::quoted(builder, word)).collect();
                return builder.choice(words);
            }
            Strings::Free(length) => {
                let character = escapes.any_character(builder);
                match length.max {
                    Some(_) => [builder.repeat(character, length), quote],
                    None => [builder.repeat(character, Count::between(length.min, length.min)), escapes.rest(builder)],
                }
            }
            Strings::Regex(ref regex, _) => [regex.lower(builder, escapes), quote],
            Strings::Automaton(ref automaton, Count::ANY) => [self.up_to_quote(automaton, quote), ExprId::EMPTY],
            Strings::Automaton(ref automaton, length) => [automaton.lower(builder, escapes, length), quote],
        };
        self.builder.sequence([quote, content, end])
    }

    /// The members of `automaton` and a closing quote. Where anything may follow, the shared rule takes over.
    fn up_to_quote(&mut self, automaton: &Automaton, quote: ExprId) -> ExprId {
        let Self { builder, escapes, .. } = self;
        let end = automaton.state_count() as u32;
        let nodes = automaton.nodes(|set| escapes.class(builder, set)).map(|(accepting, mut edges)| {
            edges.extend(accepting.then_some((quote, end)));
            GraphNode { accepting: false, edges }
        });
        let mut nodes: Vec<_> = nodes.chain([GraphNode { accepting: true, edges: Vec::new() }]).collect();
        for state in (0..end).filter(|&state| automaton.is_universal(state)) {
            nodes[state as usize].edges = vec![(escapes.rest(builder), end)];
        }
        builder.graph(Graph { nodes, count: Count::ANY })
    }

    /// The set of numbers at `index`, which `form` uses.
    pub(super) fn number_set(&mut self, index: usize, form: &Form) -> ExprId {
        if let Some(known) = self.numbers[index] {
            return known;
        }
        let mut lower = |automaton: &Automaton| automaton.lower(&mut self.builder, &mut Verbatim, Count::ANY);
        let (name, place, body) = match self.normal.numbers[index].as_ref().expect("a form's sets are not empty") {
            Numbers::Listed { values, bare } => {
                let values: Vec<_> = values.iter().map(|value| self.constant(value, *bare)).collect();
                return *self.numbers[index].insert(self.builder.choice(values));
            }
            Numbers::Free(automaton) => {
                let parts = [lower(automaton), self.exponent()];
                ("number".into(), Place::Unknown, self.builder.sequence(parts))
            }
            Numbers::Integers(automaton) => ("integer".into(), Place::Unknown, lower(automaton)),
            Numbers::Automaton(automaton) => (name_of(form, "number"), place_of(form), lower(automaton)),
        };
        *self.numbers[index].insert(self.builder.rule(name, place, body))
    }

    fn constant(&mut self, value: &Decimal, bare: bool) -> ExprId {
        let builder = &mut self.builder;
        let digits = builder.literal(&value.to_string());
        if bare {
            return digits;
        }
        let zero = builder.literal("0");
        let mut zeros = builder.repeat(zero, if self.is_capped { Count::OPTIONAL } else { Count::ANY });
        if value.is_integer() {
            let fraction = [builder.literal(".0"), zeros];
            let fraction = builder.sequence(fraction);
            zeros = builder.optional(fraction);
        }
        builder.sequence([digits, zeros])
    }

    /// An optional exponent. Capped at two digits, it keeps a capped number finite as a double.
    fn exponent(&mut self) -> ExprId {
        let builder = &mut self.builder;
        let sets = [['E'..='E', 'e'..='e'], ['+'..='+', '-'..='-'], ['0'..='0', '1'..='9']];
        let [letter, sign, digit] = sets.map(|ranges| builder.class(CharSet::from_iter(ranges)));
        let digits = Count { min: 1, max: self.is_capped.then_some(2) };
        let parts = [letter, builder.optional(sign), builder.repeat(digit, digits)];
        let exponent = builder.sequence(parts);
        builder.optional(exponent)
    }
}
