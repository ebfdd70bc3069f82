//! Chooses the cheapest exact description of a set of strings.

use std::sync::Arc;

use gbnf_frontend::Count;
use gbnf_frontend::regular::{Automaton, Budget, Regex};

use super::Normalizer;
use super::walk::{Node, Walk};
use crate::Name;
use crate::algebra::{Algebra, StringShape};
use crate::counts::Interval;
use crate::error::{Fault, Result};
use crate::formats::Bias;
use crate::notation::{Filter, Position};

/// The steps worth spending on the automaton of a search. It makes a better grammar than the regex, which has any text
/// on both sides of the match, but the regex will do.
const SEARCH_STEPS: usize = 200_000;

/// A set of strings that is not empty. Characters and lengths are those of the decoded string.
#[derive(Debug)]
pub enum Strings {
    /// Every string of this length that can be written.
    Free(Count),
    Listed(Vec<Name>),
    /// The members of a plain regex, with the name of its format if it is one.
    Regex(Arc<Regex>, Option<&'static str>),
    Automaton(Arc<Automaton>, Count),
}

impl Normalizer<'_> {
    /// The index of the set of strings with this shape, unless it is empty.
    pub(super) fn string_set(&mut self, shape: &StringShape) -> Result<Option<usize>> {
        self.algebra.budget.spend(4 + shape.tests.len())?;
        let key = (shape.clone(), self.position);
        if !self.strings.contains_key(&key) {
            let strings = self.writable_strings(shape, self.position);
            let strings = strings.map_err(|fault| fault.or_at(self.algebra.languages.last_pattern(shape)))?;
            self.strings.insert(key.clone(), strings);
        }
        Ok(self.strings.get_full(&key).and_then(|(index, _, strings)| strings.as_ref().map(|_| index)))
    }

    /// The strings with this shape that can be written at `position`, if there are any.
    pub(super) fn writable_strings(&mut self, shape: &StringShape, position: Position) -> Result<Option<Strings>> {
        let strings = describe(shape, self.algebra)?;
        let Some(mut filter) = self.syntax.filter_at(position) else { return Ok(strings) };
        let Some(strings) = strings else { return Ok(None) };
        if filter == Filter::Key && shape.tests.iter().all(|(_, inside)| !inside) {
            filter = Filter::FreeKey;
        }
        let Algebra { languages, budget, .. } = &mut *self.algebra;
        let writable = self.syntax.automaton(filter, budget)?;
        // A closing marker that repeats the key has to know it.
        let repeats_keys = self.syntax.style.markup().is_some_and(|markup| markup.closing_name.is_some());
        let strings = match strings {
            _ if repeats_keys && position == Position::Key => None,
            Strings::Listed(mut words) => {
                words.retain(|word| writable.accepts(word));
                (!words.is_empty()).then_some(Strings::Listed(words))
            }
            Strings::Free(length) if position == Position::Key => members(writable, length, budget)?,
            Strings::Free(length) => members(writable, length, budget)?.map(|_| Strings::Free(length)),
            Strings::Regex(..) => {
                let automaton = languages.combine(&shape.tests, Bias::Narrow, budget)?;
                members(self.syntax.filtered(automaton, filter, budget)?, Count::ANY, budget)?
            }
            Strings::Automaton(automaton, length) => {
                members(self.syntax.filtered(automaton, filter, budget)?, length, budget)?
            }
        };
        self.has_lost_strings |= strings.is_none();
        Ok(strings)
    }

    /// Whether the objects at the current position can have this key. If not, there is a warning.
    pub(super) fn can_write_key(&mut self, key: &str) -> Result<bool> {
        let Some(filter) = self.syntax.filter_at(self.syntax.keys(self.position)) else { return Ok(true) };
        self.algebra.budget.spend(key.len() / 4)?;
        let is_writable = self.syntax.automaton(filter, &mut self.algebra.budget)?.accepts(key);
        if !is_writable {
            let reason = "it holds a marker of the style or an excluded string";
            self.warnings.insert(format!("#{}: left out the key {key:?}, since {reason}", self.current.pointer()));
            self.has_lost_strings = true;
        }
        Ok(is_writable)
    }
}

fn describe(shape: &StringShape, Algebra { languages, budget, .. }: &mut Algebra) -> Result<Option<Strings>, Fault> {
    if let Some(listed) = languages.listed(shape).cloned() {
        let mut words = Vec::with_capacity(listed.len());
        for word in listed.iter() {
            if languages.admits(shape, word, Bias::Narrow, budget)? {
                words.push(word.clone());
            }
        }
        return Ok((!words.is_empty()).then_some(Strings::Listed(words)));
    }
    let implied = languages.lengths(shape, Bias::Narrow);
    let length = languages.formats(shape).fold(shape.length, |length, format| length.intersection(format.length));
    if length.intersection(implied).is_empty() {
        return Ok(None);
    }
    let length = length.given(implied);
    if shape.tests.is_empty() {
        return Ok(Some(Strings::Free(length)));
    }
    let plain = languages.sole_regex(shape).filter(|regex| regex.is_plain() && length == Count::ANY).cloned();
    let automaton = match plain {
        None => languages.combine(&shape.tests, Bias::Narrow, budget)?,
        Some(regex) => {
            let search = |budget: &mut _| languages.combine(&shape.tests, Bias::Narrow, budget);
            match regex.is_unanchored().then(|| budget.attempt(SEARCH_STEPS, search)).flatten() {
                Some(automaton) => automaton,
                None => {
                    return Ok(Some(Strings::Regex(regex, languages.formats(shape).next().map(|format| format.name))));
                }
            }
        }
    };
    members(automaton, length, budget)
}

/// The members of `automaton` with this length, if there are any.
fn members(automaton: Arc<Automaton>, length: Count, budget: &mut Budget) -> Result<Option<Strings>> {
    budget.spend(8 * automaton.state_count())?;
    let is_possible = if length == Count::ANY {
        !automaton.is_empty()
    } else {
        let nodes = automaton.nodes(drop).map(|(accepting, steps)| Node { accepting, skip: None, steps: steps.into() });
        Walk::new(nodes.collect(), length).is_possible(|()| true, budget)?
    };
    Ok(is_possible.then_some(Strings::Automaton(automaton, length)))
}
