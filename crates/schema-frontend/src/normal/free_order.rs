//! Objects whose keys the matcher keeps track of: those in any order, and those that must have enough distinct keys.
//!
//! The matcher knows only which members are required and which may recur. So the clauses of a shape are multiplied out
//! here, into one *variant* for each way to meet them all.

use std::rc::Rc;

use super::objects::{Region, Slot};
use super::walk::{Occurrence, Walk};
use super::{Entry, Key, Normalizer};
use crate::KeyOrder;
use crate::algebra::{ObjectShape, TermId};
use crate::error::Result;

/// Variants are read side by side, so a step costs up to this many times as much.
const MAX_VARIANTS: usize = 128;

/// What is demanded of each slot, and then of each region.
type Variant = Vec<Demand>;

#[derive(Clone, Copy, PartialEq)]
struct Demand {
    is_required: bool,
    /// `NOTHING` rules the key out.
    value: TermId,
}

impl Normalizer<'_> {
    /// The walks of `shape`, if it needs the matcher to keep track of its keys and that is possible.
    pub(super) fn free_walks(
        &mut self,
        shape: &ObjectShape,
        slots: &[Slot],
        regions: &[Region],
    ) -> Result<Option<Vec<Walk<Entry>>>> {
        let is_free = self.options.key_order == KeyOrder::Any && slots.len() + regions.len() > 1;
        let required = slots.iter().filter(|slot| slot.member.required).count() as u64;
        let needs_distinct = !regions.is_empty() && shape.size.min > required + 1;
        if !is_free && !needs_distinct {
            return Ok(None);
        }
        let distinct_keys = regions.iter().filter(|_| needs_distinct).map(|region| self.distinct_keys(region.keys));
        let distinct_keys: Option<Vec<_>> = distinct_keys.collect::<Result<_>>()?;
        let (Some(distinct_keys), Some(variants)) =
            (distinct_keys, self.variants(shape.clauses.len(), slots, regions)?)
        else {
            let warning = "kept its keys in the schema's order, since its conditions are too involved for any order";
            self.warnings.extend(is_free.then(|| format!("#{}: {warning}", self.current.pointer())));
            return Ok(None);
        };

        let position = self.syntax.keys(self.position);
        let region_keys: Vec<_> =
            regions.iter().map(|region| Key::AnyOf(self.form_at(region.keys, position))).collect();
        let is_ordered = self.options.key_order != KeyOrder::Any && !slots.is_empty();
        self.algebra.budget.spend(8 * variants.len() * (slots.len() + regions.len()))?;
        let walks = variants.into_iter().map(|variant| {
            let named = slots.iter().map(|slot| (&slot.key, false, None));
            let others =
                region_keys.iter().enumerate().map(|(index, key)| (key, true, distinct_keys.get(index).map(Rc::clone)));
            let steps =
                named.chain(others).zip(variant).map(|((key, repeats, distinct), Demand { is_required, value })| {
                    (
                        Entry { key: Some(key.clone()), value: self.form_of(value), distinct },
                        Occurrence { is_required, repeats },
                    )
                });
            Walk::among(steps.collect(), shape.size, is_ordered)
        });
        Ok(Some(walks.collect()))
    }

    /// `None` if there are too many, or if a clause needs one of a region's keys to have a value that others need not.
    fn variants(&mut self, clauses: usize, slots: &[Slot], regions: &[Region]) -> Result<Option<Vec<Variant>>> {
        let named = slots.iter().map(|slot| Demand { is_required: slot.member.required, value: slot.member.value });
        let others = regions.iter().map(|region| Demand { is_required: false, value: region.value });
        let mut variants = vec![Vec::from_iter(named.chain(others))];
        for clause in 0..clauses {
            // Each way to meet the clause: a key's place, and the value that it must have or `None` for its absence.
            let lacking = slots.iter().enumerate().filter(|(_, slot)| slot.if_skipped.contains(&clause));
            let fillings =
                slots.iter().map(|slot| &slot.if_filled).chain(regions.iter().map(|region| &region.if_filled));
            let having = fillings.enumerate().flat_map(|(place, fillings)| {
                fillings.iter().filter(|filling| filling.0 == clause).map(move |filling| (place, Some(filling.1)))
            });
            self.algebra
                .budget
                .spend(slots.iter().map(|slot| 1 + slot.if_skipped.len() + slot.if_filled.len()).sum::<usize>() / 4)?;
            let ways: Vec<_> = lacking.map(|(place, _)| (place, None)).chain(having).collect();

            for variant in std::mem::take(&mut variants) {
                self.algebra.budget.spend(variant.len() * (1 + ways.len()))?;
                let mut narrowed = Vec::new();
                for &(place, wanted) in &ways {
                    let Some(demand) = self.narrow(variant[place], wanted) else { continue };
                    if place >= slots.len() && demand.value != variant[place].value {
                        return Ok(None);
                    }
                    narrowed.push([&variant[..place], &[demand], &variant[place + 1..]].concat());
                }
                if narrowed.contains(&variant) { variants.push(variant) } else { variants.extend(narrowed) }
            }
            if variants.len() > MAX_VARIANTS {
                return Ok(None);
            }
        }
        Ok(Some(variants))
    }

    /// `demand` where the key also has a `wanted` value, or else is absent; unless that cannot be.
    fn narrow(&mut self, demand: Demand, wanted: Option<TermId>) -> Option<Demand> {
        let Some(wanted) = wanted else {
            return (!demand.is_required).then_some(Demand { value: TermId::NOTHING, ..demand });
        };
        let value = if self.algebra.implies(demand.value, wanted) {
            demand.value
        } else {
            self.algebra.terms.and(demand.value, wanted)
        };
        (!self.algebra.is_empty(value)).then_some(Demand { is_required: true, value })
    }
}
