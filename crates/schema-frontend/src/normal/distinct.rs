//! Strings and numbers that must not repeat. The matcher compares texts, so here each value has just one.

use std::rc::Rc;
use std::sync::Arc;

use gbnf_frontend::Count;
use gbnf_frontend::regular::{Automaton, Regex, TooLarge, built_in};

use super::walk::{Occurrence, Walk};
use super::{Entry, Normalizer, Numbers, Strings, numbers};
use crate::algebra::{ArrayShape, Kinds, NumberShape, ObjectShape, StringShape, TermId};
use crate::error::{Fault, Result};
use crate::formats::Bias;
use crate::notation::Position;
use crate::{SchemaErrorKind, Style};

/// Plain notation with no needless zero, and no sign on zero itself.
const SHORTEST_NUMBER: &str = r"(?!-0$)-?\d+(\.\d*[1-9])?";

/// A set of values with one text each.
#[derive(Debug)]
pub enum Distinct {
    /// The members with this length, between quotes and with only the escapes that JSON demands.
    Strings(Arc<Automaton>, Count),
    /// These texts.
    Numbers(Automaton),
}

impl Normalizer<'_> {
    /// The arrays of this `length` whose items are distinct values of `item`.
    pub(super) fn distinct_items(&mut self, item: TermId, length: Count) -> Result<Walk<Entry>> {
        let refusal = |reason| Fault::from(SchemaErrorKind::Unenforceable(reason));
        if !self.algebra.solve::<ArrayShape>(item)?.is_empty() || !self.algebra.solve::<ObjectShape>(item)?.is_empty() {
            return Err(refusal("the items must be strings, numbers, booleans or null"));
        }
        let mut steps = Vec::new();
        for kind in [Kinds::STRING, Kinds::NUMBER, Kinds::TRUE, Kinds::FALSE, Kinds::NULL] {
            let part = self.algebra.terms.and(item, kind.into());
            let distinct = match kind {
                _ if self.algebra.is_empty(part) => continue,
                Kinds::STRING if !self.is_plain_json(self.inside) => {
                    return Err(refusal("this style's strings cannot be kept distinct"));
                }
                Kinds::STRING => Some(self.distinct_strings(part)?),
                Kinds::NUMBER if self.inside != Position::Json => {
                    return Err(refusal("this style's numbers cannot be kept distinct"));
                }
                Kinds::NUMBER => Some(self.distinct_numbers(part)?),
                _ => None,
            };
            let occurrence = Occurrence { is_required: false, repeats: distinct.is_some() };
            steps.push((Entry { key: None, value: self.form_of(part), distinct: distinct.map(Rc::new) }, occurrence));
        }
        Ok(Walk::among(steps, length, false))
    }

    /// The strings of `keys` as distinct keys of the current objects, if the style allows that.
    pub(super) fn distinct_keys(&mut self, keys: TermId) -> Result<Option<Rc<Distinct>>> {
        self.is_plain_json(self.syntax.keys(self.position))
            .then(|| self.distinct_strings(keys).map(Rc::new))
            .transpose()
    }

    fn is_plain_json(&self, position: Position) -> bool {
        position == Position::Json && self.syntax.style != Style::Gemma
    }

    fn distinct_strings(&mut self, term: TermId) -> Result<Distinct> {
        let mut sets = Vec::new();
        for shape in self.algebra.solve::<StringShape>(term)? {
            let strings = self.writable_strings(&shape, Position::Json)?;
            let (languages, budget) = (&mut self.algebra.languages, &mut self.algebra.budget);
            sets.extend(match (strings, self.syntax.filter_at(Position::Json)) {
                (None, _) => None,
                (Some(Strings::Free(length)), Some(filter)) => Some((self.syntax.automaton(filter, budget)?, length)),
                (Some(Strings::Free(length)), None) => Some((Arc::new(Automaton::from_words([]).complement()), length)),
                (Some(Strings::Listed(words)), _) => {
                    Some((Arc::new(Automaton::from_words(words.iter().map(|word| &**word))), Count::ANY))
                }
                (Some(Strings::Regex(..)), _) => {
                    Some((languages.combine(&shape.tests, Bias::Narrow, budget)?, Count::ANY))
                }
                (Some(Strings::Automaton(automaton, length)), _) => Some((automaton, length)),
            });
        }
        if let [(automaton, length)] = &sets[..] {
            return Ok(Distinct::Strings(automaton.clone(), *length));
        }
        // One length cannot serve several sets, so each gets its own as states.
        let (mut all, budget) = (Automaton::from_words([]), &mut self.algebra.budget);
        for (automaton, length) in sets {
            let lengths =
                Regex::whole(&format!("[^]{length}")).map_err(|_| TooLarge::States(Automaton::max_states()))?;
            all = all.union(&automaton.intersection(&lengths.automaton(budget)?, budget)?, budget)?;
        }
        Ok(Distinct::Strings(Arc::new(all), Count::ANY))
    }

    fn distinct_numbers(&mut self, term: TermId) -> Result<Distinct> {
        let mut all = Automaton::from_words([]);
        for shape in self.algebra.solve::<NumberShape>(term)? {
            let budget = &mut self.algebra.budget;
            // Capped numbers that differ still do so as doubles.
            all = match numbers::describe(&shape, true, budget)? {
                None => all,
                Some(Numbers::Listed { values, .. }) => {
                    let texts: Vec<_> = values.iter().map(ToString::to_string).collect();
                    all.union(&Automaton::from_words(texts.iter().map(String::as_str)), budget)?
                }
                Some(Numbers::Free(texts) | Numbers::Integers(texts) | Numbers::Automaton(texts)) => {
                    all.union(&texts, budget)?
                }
            };
        }
        let shortest = built_in(|_| Regex::whole(SHORTEST_NUMBER)).automaton(&mut self.algebra.budget)?;
        Ok(Distinct::Numbers(all.intersection(&shortest, &mut self.algebra.budget)?))
    }
}
