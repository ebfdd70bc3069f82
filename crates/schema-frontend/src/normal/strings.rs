//! Chooses the cheapest exact description of a set of strings.

use std::sync::Arc;

use gbnf_frontend::Count;
use gbnf_frontend::regular::{Automaton, Regex};

use super::Normalizer;
use super::walk::{Node, Walk};
use crate::Name;
use crate::algebra::{Algebra, StringShape};
use crate::counts::Interval;
use crate::error::{Fault, Result};
use crate::formats::Bias;

/// The steps worth spending on the automaton of a search. It makes a better grammar than the regex, which has any text
/// on both sides of the match, but the regex will do.
const SEARCH_STEPS: usize = 200_000;

/// A set of strings that is not empty. Characters and lengths are those of the decoded string.
#[derive(Debug)]
pub enum Strings {
    Free(Count),
    Listed(Vec<Name>),
    /// The members of a plain regex, with the name of its format if it is one.
    Regex(Arc<Regex>, Option<&'static str>),
    Automaton(Arc<Automaton>, Count),
}

impl Normalizer<'_> {
    /// The index of the set of strings with this shape, unless it is empty.
    pub(super) fn string_set(&mut self, shape: &StringShape) -> Result<Option<usize>> {
        if !self.strings.contains_key(shape) {
            let strings = describe(shape, self.algebra)
                .map_err(|fault| fault.or_at(self.algebra.languages.last_pattern(shape)))?;
            self.strings.insert(shape.clone(), strings);
        }
        Ok(self.strings.get_full(shape).and_then(|(index, _, strings)| strings.as_ref().map(|_| index)))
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
    budget.spend(8 * automaton.state_count())?;
    let is_possible = if length == Count::ANY {
        !automaton.is_empty()
    } else {
        let nodes = automaton.nodes(drop).map(|(accepting, steps)| Node { accepting, skip: None, steps: steps.into() });
        Walk { nodes: nodes.collect(), count: length }.is_possible(|()| true, budget)?
    };
    Ok(is_possible.then_some(Strings::Automaton(automaton, length)))
}
