//! Finds the forms that have values, and the place to blame when the root has none.

use std::collections::VecDeque;

use fxhash::FxHashSet;
use gbnf_frontend::limits;
use gbnf_frontend::regular::{Budget, TooLarge};

use super::{Containers, Entry, Form, FormId, Key, Walk};
use crate::SchemaErrorKind;
use crate::algebra::{Algebra, Kinds, Term, TermId};
use crate::error::Fault;
use crate::json::Json;
use crate::read::is_keyword;

impl Entry {
    /// The forms that must have values for the entry to have any.
    pub fn forms(&self) -> impl Iterator<Item = FormId> {
        let keys = if let Some(Key::AnyOf(keys)) = self.key { Some(keys) } else { None };
        keys.into_iter().chain([self.value])
    }

    pub fn has_values(&self, forms: &[Form]) -> bool {
        self.forms().all(|form| forms[form.index()].has_values)
    }
}

impl Form {
    fn walks(&self) -> impl Iterator<Item = &Walk<Entry>> {
        [&self.arrays, &self.objects].into_iter().flat_map(|containers| match containers {
            Containers::SameAs(_) => &[][..],
            Containers::Walks(walks) => walks,
        })
    }

    fn has_plain_values(&self) -> bool {
        let has_all = [&self.arrays, &self.objects].into_iter().any(|kind| matches!(kind, Containers::SameAs(_)));
        has_all || self.literals != Kinds::NONE || !self.numbers.is_empty() || !self.strings.is_empty()
    }
}

/// Sets `has_values`. It is a least fixed point, so a schema that can only recurse has none.
pub fn mark(forms: &mut [Form], budget: &mut Budget) -> Result<(), TooLarge> {
    forms.iter_mut().for_each(|form| form.has_values = form.has_plain_values());
    let mut waiting_for = vec![Vec::new(); forms.len()];
    // Children tend to come after their parents, so the last form goes first.
    let mut queue: VecDeque<_> = (0..forms.len()).rev().collect();
    let mut is_queued = vec![true; forms.len()];
    let mut is_waiting = vec![false; forms.len()];
    while let Some(index) = queue.pop_front() {
        is_queued[index] = false;
        let mut has_values = forms[index].has_values;
        for walk in forms[index].walks() {
            limits::spend(8)?;
            has_values = has_values || walk.is_possible(|entry| entry.has_values(forms), budget)?;
        }
        if has_values {
            forms[index].has_values = true;
            let woken = std::mem::take(&mut waiting_for[index]).into_iter();
            queue.extend(woken.filter(|&user: &usize| !std::mem::replace(&mut is_queued[user], true)));
        } else if !std::mem::replace(&mut is_waiting[index], true) {
            let steps = forms[index].walks().flat_map(|walk| &walk.nodes).flat_map(|node| &node.steps);
            steps.flat_map(|(entry, _)| entry.forms()).for_each(|part| waiting_for[part.index()].push(index));
        }
    }
    Ok(())
}

/// The error for a `root` with no values. It follows required keys and items down to the schema that is the cause.
pub fn blame(root: &Json, term: TermId, algebra: &mut Algebra, has_values: impl Fn(TermId) -> Option<bool>) -> Fault {
    let (mut term, mut place) = (algebra.terms.resolve(term), root.clone());
    let mut path = FxHashSet::default();
    loop {
        path.insert(term);
        let children = needed_children(term, algebra);
        let is_cause = |child: &TermId| {
            let child = algebra.terms.resolve(*child);
            !path.contains(&child) && has_values(child).map_or_else(|| algebra.probe(child), |has_values| !has_values)
        };
        let Some(cause) = children.into_iter().find(is_cause) else { break };
        place = algebra.terms.origin(cause).cloned().unwrap_or(place);
        term = algebra.terms.resolve(cause);
    }
    let keywords = place.children().filter(|member| is_keyword(member.key())).map(|member| member.key().into());
    SchemaErrorKind::Unsatisfiable(keywords.collect()).at(&place)
}

/// The terms of the members and items that `term` asks for in every value, whatever its combinators say.
fn needed_children(term: TermId, algebra: &mut Algebra) -> Vec<TermId> {
    let terms = &mut algebra.terms;
    let atoms: Vec<_> = terms.conjuncts(term).map(|part| terms.term(part).clone()).collect();
    let objects = || atoms.iter().filter_map(|atom| if let Term::Object(shape) = atom { Some(shape) } else { None });
    let arrays = || atoms.iter().filter_map(|atom| if let Term::Array(shape) = atom { Some(shape) } else { None });
    let mut all =
        |values: &mut dyn Iterator<Item = TermId>| values.fold(TermId::ANYTHING, |all, value| terms.and(all, value));

    let required = objects().flat_map(|shape| &shape.members).filter(|(_, member)| member.required);
    let longest_prefix = arrays().map(|shape| shape.prefix.len()).max().unwrap_or(0);
    let key_steps: usize = objects().flat_map(|shape| shape.members.keys()).map(|key| 2 + key.len() / 16).sum();
    if limits::spend(atoms.len() * (1 + key_steps + longest_prefix)).is_err() {
        return Vec::new();
    }
    let mut children: Vec<_> =
        required.map(|(key, _)| all(&mut objects().filter_map(|shape| Some(shape.members.get(key)?.value)))).collect();
    let needed_items = arrays().map(|shape| shape.length.min).max().unwrap_or(0);
    let positions = (0..=longest_prefix).take_while(|&position| (position as u64) < needed_items);
    children.extend(positions.map(|position| all(&mut arrays().map(|shape| shape.item(position)))));
    children
}
