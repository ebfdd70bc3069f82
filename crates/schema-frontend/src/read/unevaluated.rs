//! Reads `unevaluatedProperties` and `unevaluatedItems`.
//!
//! What the other keywords evaluate depends on which branches hold. So the keyword becomes a union of cases, each of
//! which says "these branches hold, and all that they do not evaluate obeys the keyword". A case need not say that the
//! other branches fail: if more of them hold, more is evaluated, and the value is still valid.

use super::keywords::Keywords;
use super::{Reader, Scope, Scoped};
use crate::Name;
use crate::algebra::{ArrayShape, KeyRule, Kinds, Member, ObjectShape, Role, TermId};
use crate::error::{Cap, Result};
use crate::json::{Json, Value};

const CASES: Cap = Cap { usual: 1024, unit: "combinations of branches" };

/// What a schema evaluates whenever both it and `condition` hold.
#[derive(Clone)]
struct Case {
    condition: TermId,
    evaluated: Evaluated,
}

#[derive(Clone, Default, PartialEq)]
struct Evaluated {
    everything: bool,
    keys: Vec<Name>,
    key_patterns: Vec<TermId>,
    prefix_length: usize,
    contained: Vec<Scoped>,
}

/// The keyword that is being read, and the kind of value that it is about.
#[derive(Clone, Copy)]
struct Subject<'a> {
    keyword: &'a Json,
    kind: Kinds,
}

impl Case {
    fn always(evaluated: Evaluated) -> Self {
        Self { condition: TermId::ANYTHING, evaluated }
    }
}

impl Reader<'_, '_> {
    pub(super) fn unevaluated(&mut self, keyword: &Json, siblings: &Keywords, kind: Kinds) -> Result<TermId> {
        let own = (keyword.clone(), siblings.scope);
        let mut alternatives = vec![(!kind).into()];
        for Case { condition, evaluated } in self.cases(siblings, Subject { keyword, kind })? {
            self.algebra.budget.spend(4 * evaluated.weight() + evaluated.prefix_length)?;
            let atom = if evaluated.everything {
                TermId::ANYTHING
            } else if kind == Kinds::ARRAY {
                let rest = self.child_union(keyword, evaluated.contained.into_iter().chain([own.clone()]));
                let prefix = vec![TermId::ANYTHING; evaluated.prefix_length];
                self.algebra.terms.atom(ArrayShape { prefix, rest, ..ArrayShape::default() }, Some(keyword))
            } else {
                let unless = self.algebra.terms.any(evaluated.key_patterns, None);
                let rules = vec![KeyRule { unless, value: self.child(keyword, siblings.scope) }];
                let free =
                    evaluated.keys.into_iter().map(|key| (key, Member::optional(TermId::ANYTHING, Role::Mentioned)));
                let shape = ObjectShape { rules, speaks_of_others: true, ..ObjectShape::with_members(free) };
                self.algebra.terms.atom(shape, Some(keyword))
            };
            alternatives.push(self.algebra.terms.all([condition, atom], Some(keyword)));
        }
        Ok(self.algebra.terms.any(alternatives, Some(keyword)))
    }

    /// The cases of one schema. Whenever it holds, the case of all that it then evaluates is among them.
    fn cases(&mut self, keywords: &Keywords, subject: Subject) -> Result<Vec<Case>> {
        let scope = keywords.scope;
        let mut cases = vec![Case::always(self.evaluated_in_place(keywords, subject)?)];
        for keyword in keywords.iter() {
            let factors = match keyword.key() {
                "$ref" | "$dynamicRef" | "$recursiveRef" => {
                    let target = self.resolver.resolve(keyword, scope)?;
                    vec![self.cases_when(TermId::ANYTHING, Some(&target), scope, subject)?]
                }
                "allOf" | "anyOf" | "oneOf" | "dependentSchemas" | "dependencies" => {
                    self.factors(keyword, scope, subject)?
                }
                "if" => {
                    let test = self.schema(keyword, scope)?;
                    let failed = self.algebra.terms.not(test, Some(keyword));
                    let by_test = self.cases_when(test, Some(keyword), scope, subject)?;
                    let by_then = self.cases_when(test, keywords.get("then"), scope, subject)?;
                    let mut outcomes = self.product(&by_test, &by_then)?;
                    outcomes.extend(self.cases_when(failed, keywords.get("else"), scope, subject)?);
                    vec![outcomes]
                }
                _ => continue,
            };
            for factor in factors {
                cases = self.product(&cases, &factor)?;
            }
        }
        Ok(cases)
    }

    /// Lists of cases for a keyword with branches, such that one case of each list applies.
    fn factors(&mut self, keyword: &Json, scope: Scope, subject: Subject) -> Result<Vec<Vec<Case>>> {
        let mut factors = Vec::new();
        for branch in keyword.children().filter(|branch| branch.value() != Value::Array) {
            let holds = self.schema(&branch, scope)?;
            let (condition, is_optional) = match keyword.key() {
                "allOf" => (TermId::ANYTHING, false),
                "oneOf" => (holds, false),
                "anyOf" => (holds, true),
                _ => (self.objects_with(&branch), true),
            };
            let mut cases = self.cases_when(condition, Some(&branch), scope, subject)?;
            cases.extend(is_optional.then(|| Case::always(Evaluated::default())));
            factors.push(cases);
        }
        Ok(if keyword.key() == "oneOf" { vec![factors.concat()] } else { factors })
    }

    /// The cases of `schema`, each with `condition` added.
    fn cases_when(
        &mut self,
        condition: TermId,
        schema: Option<&Json>,
        scope: Scope,
        subject: Subject,
    ) -> Result<Vec<Case>> {
        let when = vec![Case { condition, evaluated: Evaluated::default() }];
        let Some(schema) = schema else { return Ok(when) };
        // Reading it reports a circle of references, which the search for cases would only see as depth.
        self.schema(schema, scope)?;
        let scope = self.resolver.enter(schema, scope);
        let keywords = self.keywords_of(schema, scope);
        let cases = self.nested(|reader| reader.cases(&keywords, subject))?;
        self.product(&when, &cases)
    }

    /// What a schema's own keywords evaluate.
    fn evaluated_in_place(&mut self, keywords: &Keywords, subject: Subject) -> Result<Evaluated> {
        let has_own_rest = keywords.get(subject.keyword.key()).is_some_and(|other| other != subject.keyword);
        let mut evaluated = Evaluated::default();
        if subject.kind == Kinds::ARRAY {
            let (tuple, rest) = keywords.tuple_and_rest();
            evaluated.everything = has_own_rest || rest.is_some();
            evaluated.prefix_length = tuple.map_or(0, |tuple| tuple.children().count());
            let contains = keywords.get("contains").filter(|_| keywords.draft.contains_evaluates_items());
            evaluated.contained.extend(contains.map(|contains| (contains.clone(), keywords.scope)));
        } else {
            let patterns = self.keys_of_patterns(keywords, subject.keyword)?;
            evaluated.everything = has_own_rest || patterns.is_none() || keywords.get("additionalProperties").is_some();
            evaluated.key_patterns.extend(patterns.filter(|&patterns| patterns != TermId::NOTHING));
            let properties = keywords.get("properties").into_iter().flat_map(Json::children);
            evaluated.keys = properties.map(|property| property.key().into()).collect();
        }
        Ok(evaluated)
    }

    /// Each case of `left` together with each of `right`. Cases that evaluate the same are joined.
    fn product(&mut self, left: &[Case], right: &[Case]) -> Result<Vec<Case>> {
        let mut cases: Vec<Case> = Vec::new();
        for (a, b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
            self.algebra.budget.spend(
                (16 + cases.len() / 2) + (2 + cases.len() / 16) * (a.evaluated.weight() + b.evaluated.weight()),
            )?;
            let terms = &mut self.algebra.terms;
            let (condition, evaluated) = (terms.and(a.condition, b.condition), a.evaluated.union(&b.evaluated));
            match cases.iter_mut().find(|case| case.evaluated == evaluated) {
                Some(case) => case.condition = terms.any([case.condition, condition], None),
                None => cases.push(Case { condition, evaluated }),
            }
            CASES.check(cases.len())?;
        }
        Ok(cases)
    }
}

impl Evaluated {
    /// The steps that it costs to compare it.
    fn weight(&self) -> usize {
        self.keys.iter().map(|key| 1 + key.len() / 64).sum::<usize>() + self.key_patterns.len() + self.contained.len()
    }

    fn union(&self, other: &Self) -> Self {
        if self.everything || other.everything {
            return Self { everything: true, ..Self::default() };
        }
        Self {
            everything: false,
            keys: sorted_union(&self.keys, &other.keys),
            key_patterns: sorted_union(&self.key_patterns, &other.key_patterns),
            prefix_length: self.prefix_length.max(other.prefix_length),
            contained: [&self.contained[..], &other.contained].concat(),
        }
    }
}

fn sorted_union<T: Clone + Ord>(left: &[T], right: &[T]) -> Vec<T> {
    let mut both = [left, right].concat();
    both.sort_unstable();
    both.dedup();
    both
}
