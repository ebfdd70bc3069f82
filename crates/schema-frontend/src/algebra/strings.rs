//! Shapes of strings: a length, and regular languages to be in or out of.
//!
//! Languages are combined by name. Automata are built only when a question needs them.

use std::rc::Rc;
use std::sync::Arc;

use fxhash::FxHashMap;
use gbnf_frontend::regular::{Automaton, Budget, Regex, TooLarge};
use gbnf_frontend::{Count, limits};
use smallvec::SmallVec;

use super::{Algebra, Kinds, Shape, Term, TermId};
use crate::counts::Interval;
use crate::error::{Fault, Result};
use crate::formats::{Bias, Format};
use crate::json::Json;
use crate::{Name, OrderedSet, SchemaErrorKind};

/// The steps that an emptiness check may spend on automata before it gives up.
const PROBE_STEPS: usize = 1_000_000;

gbnf_frontend::id_type! {
    /// A language of one schema.
    pub LanguageId
}

/// A language, and whether a string must be in it or out of it.
type Test = (LanguageId, bool);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StringShape {
    pub tests: SmallVec<Test, 2>,
    /// In code points.
    pub length: Count,
}

impl Default for StringShape {
    fn default() -> Self {
        Self { tests: SmallVec::new(), length: Count::ANY }
    }
}

impl StringShape {
    pub fn within(language: LanguageId) -> Self {
        Self { tests: SmallVec::inline([(language, true)]), length: Count::ANY }
    }

    fn and(&self, other: &Self, algebra: &mut Algebra) -> Result<Option<Self>> {
        algebra.budget.spend(4 + self.tests.len() / 2)?;
        let mut both = Self { tests: self.tests.clone(), length: self.length.intersection(other.length) };
        both.tests.extend(other.tests.iter().copied().filter(|test| !self.tests.contains(test)));
        if both.length.is_empty() || other.tests.iter().any(|&(id, inside)| self.tests.contains(&(id, !inside))) {
            return Ok(None);
        }
        let Some(words) = algebra.languages.listed(&both).cloned() else { return Ok(Some(both)) };
        for word in words.iter() {
            if algebra.languages.admits(&both, word, Bias::Wide, &mut algebra.budget)? {
                return Ok(Some(both));
            }
        }
        Ok(None)
    }
}

impl Shape for StringShape {
    const KIND: Kinds = Kinds::STRING;

    fn into_term(shape: Rc<Self>) -> Term {
        Term::String(shape)
    }

    fn of_term(term: &Term) -> Option<&Rc<Self>> {
        if let Term::String(shape) = term { Some(shape) } else { None }
    }

    fn intersect(&self, atom: &Self, algebra: &mut Algebra) -> Result<Option<Self>> {
        self.and(atom, algebra)
    }

    fn subtract(&self, atom: &Self, algebra: &mut Algebra) -> Result<Vec<Self>> {
        let failing =
            atom.tests.iter().map(|&(id, inside)| Self { tests: SmallVec::inline([(id, !inside)]), ..Self::default() });
        let misfits = Count::ANY.outside(atom.length).map(|length| Self { length, ..Self::default() });
        failing.chain(misfits).filter_map(|outside| self.and(&outside, algebra).transpose()).collect()
    }

    fn is_void(&self, Algebra { languages, budget, .. }: &mut Algebra) -> bool {
        if limits::spend(2 + 2 * self.tests.len()).is_err() {
            return false;
        } else if self.length.intersection(languages.lengths(self, Bias::Wide)).is_empty() {
            return true;
        }
        // Lists have been checked already, and taking lists away leaves infinitely many strings.
        if languages.listed(self).is_some() || self.tests.iter().all(|&(id, _)| languages.words_of(id).is_some()) {
            return false;
        }
        let members = budget.attempt(PROBE_STEPS, |budget| languages.combine(&self.tests, Bias::Wide, budget));
        members.is_some_and(|members| limits::spend(members.state_count() / 4).is_ok() && members.is_empty())
    }
}

impl Algebra {
    /// Whether `term` holds the string `text`.
    pub fn holds_string(&mut self, term: TermId, text: &Name) -> Result<bool> {
        limits::spend(2)?;
        let term = self.terms.resolve(term);
        if self.terms.is_kinds(term) {
            return Ok(self.terms.certain_kinds(term).overlaps(Kinds::STRING));
        }
        let shapes = match self.languages.solved.get(&term) {
            Some(known) => known.clone(),
            None => {
                let shapes: Rc<[_]> = self.solve::<StringShape>(term)?.into();
                self.languages.solved.insert(term, shapes.clone());
                shapes
            }
        };
        let mut is_doubtful = false;
        for shape in shapes.iter() {
            if self.languages.admits(shape, text, Bias::Narrow, &mut self.budget)? {
                return Ok(true);
            }
            is_doubtful |= self.languages.admits(shape, text, Bias::Wide, &mut self.budget)?;
        }
        if is_doubtful {
            let reason = "validators may disagree on whether a declared key has the format that keys must have";
            let keyword = self
                .terms
                .origin(term)
                .and_then(|origin| origin.ancestors().find(|json| json.key() == "propertyNames"));
            return Err(Fault::from(SchemaErrorKind::Unenforceable(reason)).or_at(keyword.as_ref()));
        }
        Ok(false)
    }
}

enum Language {
    Words(Rc<OrderedSet<Name>>),
    Pattern { regex: Arc<Regex>, keyword: Json },
    Format(&'static Format),
}

/// The patterns, formats and lists of strings in one schema.
#[derive(Default)]
pub struct Languages {
    all: Vec<Language>,
    /// The automaton of each list of tests that has been asked for, and of its prefixes.
    automata: FxHashMap<(SmallVec<Test, 2>, Bias), Arc<Automaton>>,
    /// The solutions of the terms that keys are tested against.
    solved: FxHashMap<TermId, Rc<[Rc<StringShape>]>>,
    /// Finds a list by its words, so that equal lists share one rule.
    lists: hashbrown::HashMap<Box<[Name]>, LanguageId>,
}

impl Languages {
    fn add(&mut self, language: Language) -> LanguageId {
        self.all.push(language);
        LanguageId::new(self.all.len() - 1)
    }

    /// The language of exactly these strings, unless there are none.
    pub fn words(&mut self, words: impl IntoIterator<Item = Name>) -> Option<LanguageId> {
        let words: Box<[_]> = words.into_iter().collect();
        _ = limits::spend(words.iter().map(|word| 16 + word.len() / 8).sum());
        (!words.is_empty()).then(|| {
            *self.lists.entry(words).or_insert_with_key(|words| {
                self.all.push(Language::Words(Rc::new(words.iter().cloned().collect())));
                LanguageId::new(self.all.len() - 1)
            })
        })
    }

    pub fn pattern(&mut self, regex: Regex, keyword: &Json) -> LanguageId {
        self.add(Language::Pattern { regex: Arc::new(regex), keyword: keyword.clone() })
    }

    pub fn format(&mut self, format: &'static Format) -> LanguageId {
        self.add(Language::Format(format))
    }

    fn words_of(&self, id: LanguageId) -> Option<&Rc<OrderedSet<Name>>> {
        if let Language::Words(words) = &self.all[id.index()] { Some(words) } else { None }
    }

    fn within(&self, shape: &StringShape) -> impl Iterator<Item = &Language> {
        shape.tests.iter().filter(|(_, inside)| *inside).map(|(id, _)| &self.all[id.index()])
    }

    /// The shortest list that the strings of `shape` must be in.
    pub fn listed(&self, shape: &StringShape) -> Option<&Rc<OrderedSet<Name>>> {
        let lists = shape.tests.iter().filter(|(_, inside)| *inside).filter_map(|&(id, _)| self.words_of(id));
        lists.min_by_key(|words| words.len())
    }

    /// The regex of a shape that has no other test.
    pub fn sole_regex(&self, shape: &StringShape) -> Option<&Arc<Regex>> {
        match self.within(shape).next().filter(|_| shape.tests.len() == 1)? {
            Language::Words(_) => None,
            Language::Pattern { regex, .. } => Some(regex),
            Language::Format(format) => Some(format.regex()),
        }
    }

    /// The formats that the strings of `shape` must have.
    pub fn formats(&self, shape: &StringShape) -> impl Iterator<Item = &'static Format> {
        self.within(shape)
            .filter_map(|language| if let Language::Format(format) = language { Some(*format) } else { None })
    }

    /// The keyword of the last pattern that `shape` tests.
    pub fn last_pattern(&self, shape: &StringShape) -> Option<&Json> {
        shape.tests.iter().rev().find_map(|(id, _)| match &self.all[id.index()] {
            Language::Pattern { keyword, .. } => Some(keyword),
            _ => None,
        })
    }

    /// The bounds on the length that follow from the regexes of `shape`.
    pub fn lengths(&self, shape: &StringShape, bias: Bias) -> Count {
        let lengths = self.within(shape).map(|language| match language {
            Language::Pattern { regex, .. } => regex.lengths(),
            Language::Format(format) if bias == Bias::Narrow => format.regex().lengths(),
            _ => Count::ANY,
        });
        lengths.fold(Count::ANY, Count::intersection)
    }

    /// Whether `text` has this shape.
    pub fn admits(&mut self, shape: &StringShape, text: &str, bias: Bias, budget: &mut Budget) -> Result<bool> {
        budget.spend(1 + text.len() / 64 + shape.tests.len() * (1 + text.len() / 8))?;
        let has_length = |length: Count| length == Count::ANY || length.contains(text.chars().count() as u64);
        for &(id, inside) in &shape.tests {
            let bias = if inside { bias } else { bias.opposite() };
            let is_member = match &self.all[id.index()] {
                Language::Words(words) => words.contains(text),
                Language::Format(format) => {
                    format.automaton(bias).accepts(text) && (bias == Bias::Wide || has_length(format.length))
                }
                Language::Pattern { .. } => self
                    .automaton(id, bias, budget)
                    .map_err(|limit| Fault::from(limit).or_at(self.last_pattern(&StringShape::within(id))))?
                    .accepts(text),
            };
            if is_member != inside {
                return Ok(false);
            }
        }
        Ok(has_length(shape.length))
    }

    fn automaton(&mut self, id: LanguageId, bias: Bias, budget: &mut Budget) -> Result<Arc<Automaton>, TooLarge> {
        let key = (SmallVec::inline([(id, true)]), Bias::Narrow);
        let automaton = match (&self.all[id.index()], self.automata.get(&key)) {
            (Language::Format(format), _) => return Ok(format.automaton(bias).clone()),
            (_, Some(known)) => return Ok(known.clone()),
            (Language::Words(words), None) => Automaton::from_words(words.iter().map(|word| &**word)),
            (Language::Pattern { regex, .. }, None) => regex.automaton(budget)?,
        };
        Ok(self.automata.entry(key).or_insert(Arc::new(automaton)).clone())
    }

    /// The automaton of the strings that pass `tests`, which are at least one.
    pub fn combine(&mut self, tests: &[Test], bias: Bias, budget: &mut Budget) -> Result<Arc<Automaton>, TooLarge> {
        // Finding the longest known prefix hashes each of them.
        limits::spend(8 + tests.len() * tests.len() / 4)?;
        let has_format = tests.iter().any(|(id, _)| matches!(self.all[id.index()], Language::Format(_)));
        let bias = if has_format { bias } else { Bias::Narrow };
        let key = |length: usize| (SmallVec::from(&tests[..length]), bias);
        let known = (1..=tests.len()).rev().find_map(|length| Some((length, self.automata.get(&key(length))?.clone())));
        let (done, mut so_far) = known.map_or((0, None), |(length, automaton)| (length, Some(automaton)));
        for (index, &(id, inside)) in tests.iter().enumerate().skip(done) {
            let next = self.automaton(id, if inside { bias } else { bias.opposite() }, budget)?;
            let combined = match (so_far, inside) {
                (None, true) => next,
                (None, false) => Arc::new(next.complement()),
                (Some(so_far), true) => Arc::new(so_far.intersection(&next, budget)?),
                (Some(so_far), false) => Arc::new(so_far.difference(&next, budget)?),
            };
            self.automata.insert(key(index + 1), combined.clone());
            so_far = Some(combined);
        }
        Ok(so_far.expect("there is a test"))
    }
}
