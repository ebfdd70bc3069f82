//! The walk of an array shape.
//!
//! A node knows the position as far as the tuple reaches, how many items each `contains` has matched, and, for
//! `uniqueItems`, which values are used up. The length is left to the walk's count, so it costs no nodes.

use fxhash::FxBuildHasher;
use gbnf_frontend::{Count, limits};
use indexmap::IndexSet;

use super::walk::{Node, Walk};
use super::{Entry, Normalizer, numbers};
use crate::algebra::{ArrayShape, Contains, Kinds, NumberShape, ObjectShape, Scalar, StringShape, TermId};
use crate::counts::Interval;
use crate::error::{Cap, Fault, Result};
use crate::{OrderedSet, SchemaErrorKind};

/// The most nodes that `contains` and `uniqueItems` may add. It fits the subsets of 12 values.
const NODES: Cap = Cap { usual: 4096, unit: "states to remember the items" };
/// The subsets of this many values are cheap enough to be nodes, which GBNF can express too.
const SHORT_LIST: usize = 6;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Progress {
    position: usize,
    /// For each `contains`, its matches so far, as far as they matter.
    matches: Vec<u64>,
    /// The values that have been used, in rising order.
    used: Vec<TermId>,
}

impl Normalizer<'_> {
    pub(super) fn array_walk(&mut self, shape: &ArrayShape) -> Result<Walk<Entry>> {
        if let Some(keyword) = &shape.repeating {
            return Err(
                SchemaErrorKind::Unenforceable("it is negated, so two items would have to be equal").at(keyword)
            );
        }
        let horizon = shape.contains.iter().map(|contains| contains.from).fold(shape.prefix.len(), usize::max);
        let has_room = |length: usize| shape.length.max.is_none_or(|max| (length as u64) < max);
        let unique = shape.unique.as_ref().filter(|_| has_room(1));
        let blame = |fault: Fault| {
            let contained = shape.contains.iter().find_map(|contains| contains.keyword.as_ref());
            fault.or_at(unique.or(contained))
        };
        if unique.is_some() && horizon == 0 && shape.contains.is_empty() && !self.is_short_list(shape.item(0)) {
            return self.distinct_items(shape.item(0), shape.length).map_err(blame);
        }
        let mut choices = Vec::new();
        for position in (0..=horizon).take_while(|&position| has_room(position)) {
            limits::spend(16)?;
            let item = shape.item(position);
            choices.push(if unique.is_some() { self.each_value(item).map_err(blame)? } else { vec![item] });
        }

        let start = Progress { matches: vec![0; shape.contains.len()], ..Progress::default() };
        let mut known = IndexSet::<_, FxBuildHasher>::from_iter([start]);
        let mut nodes = Vec::new();
        while let Some(progress) = known.get_index(nodes.len()).cloned() {
            limits::spend(32 + progress.matches.len() + progress.used.len().pow(2))?;
            let accepting = shape.contains.iter().zip(&progress.matches).all(|(it, &count)| it.count.contains(count));
            let mut node = Node { accepting, ..Node::default() };
            let choices = choices.get(progress.position).filter(|_| has_room(progress.used.len()));
            for &item in choices.into_iter().flatten().filter(|item| !progress.used.contains(item)) {
                let mut used = progress.used.clone();
                if unique.is_some() {
                    used.insert(used.partition_point(|&other| other < item), item);
                }
                let value = self.algebra.terms.and(shape.item(progress.position), item);
                for (value, matches) in self.count_matches(value, shape, &progress).map_err(blame)? {
                    let next = Progress { position: horizon.min(progress.position + 1), matches, used: used.clone() };
                    node.steps.push((Entry::new(None, self.form_of(value)), known.insert_full(next).0 as u32));
                }
            }
            nodes.push(node);
            NODES.check(known.len().saturating_sub(horizon)).map_err(blame)?;
        }
        // Without a loop, no path has as many steps as there are nodes.
        let loops =
            nodes.iter().enumerate().any(|(index, node)| node.steps.iter().any(|step| step.1 as usize <= index));
        let reach = Count { min: 0, max: (!loops).then(|| nodes.len() as u64 - 1) };
        let mut count = shape.length.given(reach);
        if count.min <= horizon as u64 {
            known.iter().zip(&mut nodes).for_each(|(at, node)| node.accepting &= at.position as u64 >= count.min);
            count.min = 0;
        }
        Ok(Walk::new(nodes, count))
    }

    /// Splits `item` by the `contains` that it counts for, and gives the counts after each part.
    fn count_matches(
        &mut self,
        item: TermId,
        shape: &ArrayShape,
        before: &Progress,
    ) -> Result<Vec<(TermId, Vec<u64>)>> {
        let mut parts = vec![(item, before.matches.clone())];
        for (index, &Contains { from, item: wanted, count, .. }) in shape.contains.iter().enumerate() {
            let so_far = before.matches[index];
            if before.position < from || count.max.is_none() && so_far >= count.min {
                continue;
            }
            for (item, mut matches) in std::mem::take(&mut parts) {
                self.algebra.budget.spend(32 + matches.len())?;
                // With no maximum, a match may go uncounted, which saves a negation.
                if !self.algebra.implies(item, wanted) {
                    let other = if count.max.is_some() { self.algebra.terms.and_not(item, wanted) } else { item };
                    parts.push((other, matches.clone()));
                }
                if count.max.is_none_or(|max| so_far < max) {
                    matches[index] += 1;
                    parts.push((self.algebra.terms.and(item, wanted), matches));
                }
            }
            parts.retain(|(item, _)| !self.algebra.is_empty(*item));
        }
        self.algebra.budget.spend((16 + before.used.len() + before.matches.len()) * parts.len().max(1))?;
        parts.retain(|(item, _)| !self.algebra.is_empty(*item));
        Ok(parts)
    }

    fn is_short_list(&mut self, term: TermId) -> bool {
        self.each_value(term).is_ok_and(|values| values.len() <= SHORT_LIST)
    }

    /// A term for each value of `term`. Equal values have equal terms.
    fn each_value(&mut self, term: TermId) -> Result<Vec<TermId>> {
        const REASON: &str = "in a tuple or beside `contains`, the items must come from a short list of scalars";
        let refusal = || Fault::from(SchemaErrorKind::Unenforceable(REASON));
        let algebra = &mut *self.algebra;
        if !algebra.solve::<ArrayShape>(term)?.is_empty() || !algebra.solve::<ObjectShape>(term)?.is_empty() {
            return Err(refusal());
        }
        let kinds = algebra.terms.possible_kinds(term);
        let literals = [Kinds::NULL, Kinds::FALSE, Kinds::TRUE].into_iter().filter(|&literal| kinds.overlaps(literal));
        let mut values: OrderedSet<_> = literals.map(Scalar::Literal).collect();
        for shape in algebra.solve::<NumberShape>(term)? {
            limits::spend(16)?;
            values.extend(
                numbers::members(&shape, NODES.usual as i128).ok_or_else(refusal)?.into_iter().map(Scalar::Number),
            );
        }
        for shape in algebra.solve::<StringShape>(term)? {
            let words = algebra.languages.listed(&shape).ok_or_else(refusal)?;
            limits::spend(words.iter().map(|word| 8 + word.len() / 16).sum())?;
            values.extend(words.iter().cloned().map(Scalar::String));
        }
        Ok(values.into_iter().map(|value| algebra.scalar(value)).collect())
    }
}
