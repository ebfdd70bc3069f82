//! The walk of an object shape.
//!
//! Members are *slots* that are filled or skipped in order. The other keys are split into *regions*, within each of
//! which all rules agree, and are loops that come after the declared and required keys. A node is a position among the
//! slots, with the clauses that are met and still have slots to come.
//!
//! A loop can repeat a key, and readers keep only its last value. So where validity depends on one such member, to meet
//! a clause or to reach `minProperties`, its region gets a slot at the end, after which the region does not recur.

use std::borrow::Cow;
use std::rc::Rc;

use fxhash::FxBuildHasher;
use gbnf_frontend::{Count, limits};
use indexmap::IndexSet;
use smallvec::SmallVec;

use super::walk::{Node, Walk};
use super::{Entry, Key, Normalizer};
use crate::SchemaErrorKind;
use crate::algebra::{Algebra, Condition, KeyRule, Kinds, Member, ObjectShape, Role, TermId};
use crate::counts::Interval;
use crate::error::{Cap, Fault, Result};

/// The most nodes that clauses and counting may add.
const NODES: Cap = Cap { usual: 20_000, unit: "states to remember the keys" };
const REGIONS: Cap = Cap { usual: 256, unit: "classes of keys" };

pub(super) struct Slot {
    pub key: Key,
    pub member: Member,
    /// The clauses that are met by skipping the slot.
    pub if_skipped: Vec<usize>,
    /// The clauses that are met by filling it, each with the values that do so.
    pub if_filled: Vec<(usize, TermId)>,
}

/// A set of values for a slot, with the clauses that are met once it holds one of them.
type Filling = (TermId, Vec<usize>);

#[derive(Clone)]
pub(super) struct Region {
    pub keys: TermId,
    pub value: TermId,
    pub if_filled: Vec<(usize, TermId)>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Progress {
    /// In rising order.
    met: Vec<usize>,
    /// How many more slots must be filled.
    missing: u64,
}

impl Normalizer<'_> {
    pub(super) fn object_walks(&mut self, shapes: &[Rc<ObjectShape>]) -> Result<Vec<Walk<Entry>>> {
        let mut walks = Vec::new();
        for shape in shapes {
            limits::spend(shape.members.keys().map(|key| 16 + key.len() / 16).sum())?;
            if self.options.additional_properties || !shape.lists_keys || shape.speaks_of_others {
                walks.extend(self.shape_walks(shape, false)?);
            } else if let Some(closed) = self.closed(shape)? {
                walks.extend(self.shape_walks(&closed, true)?);
            }
        }
        // Other keys stay where no object is valid without them.
        for shape in shapes.iter().take(if walks.is_empty() { shapes.len() } else { 0 }) {
            walks.extend(self.shape_walks(shape, false)?);
        }
        Ok(walks)
    }

    /// The objects of `shape` that have only declared keys, and keys that are or may become required.
    fn closed(&mut self, shape: &Rc<ObjectShape>) -> Result<Option<Rc<ObjectShape>>> {
        let is_plain = shape.members.values().all(|member| member.role != Role::Mentioned);
        if is_plain && shape.clauses.is_empty() && shape.size.min == 0 {
            return Ok(Some(shape.clone()));
        }
        let mut closed = ObjectShape::clone(shape);
        for condition in shape.clauses.iter().flatten() {
            if let Condition::Has(key, TermId::ANYTHING) = condition {
                let member = closed.mention(key, self.algebra)?;
                member.role = member.role.min(Role::Required);
            }
        }
        closed.members.retain(|_, member| member.required || member.role != Role::Mentioned);
        closed.rules = vec![KeyRule::NO_OTHER_KEYS];
        let closed = closed.settle(self.algebra)?;
        Ok(closed.filter(|closed| closed.size.min <= closed.members.len() as u64).map(Rc::new))
    }

    fn shape_walks(&mut self, shape: &ObjectShape, is_closed: bool) -> Result<Vec<Walk<Entry>>> {
        let mut shape = Cow::Borrowed(shape);
        for condition in shape.clauses.clone().iter().flatten() {
            if let Condition::Lacks(key) | Condition::Has(key, _) = condition {
                shape.to_mut().mention(key, self.algebra)?;
            }
        }
        let mut slots = self.member_slots(&shape)?;
        let regions = if is_closed { Ok(Vec::new()) } else { self.regions(&shape) };
        let regions = regions.map_err(|fault| {
            let mut keywords = shape.rules.iter().filter_map(|rule| self.algebra.terms.origin(rule.value)?.parent());
            fault.or_at(keywords.find(|keyword| keyword.key() == "patternProperties").as_ref())
        })?;
        if let Some(walks) = self.free_walks(&shape, &slots, &regions)? {
            return Ok(walks);
        }
        let first_open = slots.iter().rposition(|slot| slot.member.role != Role::Mentioned).map_or(0, |last| last + 1);

        let required = slots.iter().filter(|slot| slot.member.required).count() as u64;
        let known_size = Count { min: required, max: regions.is_empty().then_some(slots.len() as u64) };
        let mut count = shape.size.given(known_size);
        let mut start = Progress::default();
        if !regions.is_empty() && count.min > required + 1 {
            if count.min > slots.len() as u64 {
                let reason = "it needs keys that are not declared, and here those cannot be kept from repeating";
                return Err(Fault::from(SchemaErrorKind::Unenforceable(reason)).or_at(shape.size_origin.as_ref()));
            }
            start.missing = std::mem::take(&mut count.min);
        }

        // Each loop comes with the last position at which it may be taken.
        let mut loops = Vec::new();
        for Region { keys, value, if_filled } in regions {
            let key = Key::AnyOf(self.form_at(keys, self.syntax.keys(self.position)));
            let has_slot = start.missing > 0 || !if_filled.is_empty();
            let entry = Entry::new(Some(key.clone()), self.form_of(value));
            loops.push((entry, if has_slot { slots.len() } else { usize::MAX }));
            let member = Member::optional(value, Role::Mentioned);
            slots.extend(has_slot.then(|| Slot { key, member, if_skipped: Vec::new(), if_filled }));
        }
        let loops_at = |position| {
            let open = loops.iter().filter(move |(_, last)| (first_open..=*last).contains(&position));
            open.map(|(entry, _)| entry)
        };
        let nodes = self.nodes(&slots, shape.clauses.len(), start, loops_at)?;
        if count.max.is_some() || count.min > 1 {
            // A counted walk cannot skip, so each node gets the steps of all that it would skip to.
            let size = slots.len().saturating_sub(required as usize) * nodes.len() / 2;
            self.algebra
                .budget
                .spend(2 * size)
                .map_err(|limit| Fault::from(limit).or_at(shape.size_origin.as_ref()))?;
        }
        Ok(vec![Walk::new(nodes, count)])
    }

    /// The slots of the members, in the order in which keys are generated.
    fn member_slots(&mut self, shape: &ObjectShape) -> Result<Vec<Slot>> {
        let mut slots = Vec::with_capacity(shape.members.len());
        for (key, &(mut member)) in &shape.members {
            if !self.can_write_key(key)? {
                member.value = TermId::NOTHING;
            }
            let mut slot = Slot { key: Key::Named(key.clone()), member, if_skipped: Vec::new(), if_filled: Vec::new() };
            for (clause, conditions) in shape.clauses.iter().enumerate() {
                self.algebra.budget.spend(1 + conditions.len() / 4)?;
                for condition in conditions {
                    match *condition {
                        Condition::Lacks(ref lacked) if lacked == key => slot.if_skipped.push(clause),
                        Condition::Has(ref had, value) if had == key => slot.if_filled.push((clause, value)),
                        Condition::HasSome { keys, value } if self.algebra.holds_string(keys, key)? => {
                            slot.if_filled.push((clause, value));
                        }
                        _ => {}
                    }
                }
            }
            if member.required || !slot.if_skipped.is_empty() || !self.algebra.is_empty(member.value) {
                slots.push(slot);
            }
        }
        slots.sort_by_cached_key(|slot| {
            let rank = if let Key::Named(key) = &slot.key { self.first_keys.get_index_of(&**key) } else { None };
            (rank.unwrap_or(usize::MAX), slot.member.role)
        });
        Ok(slots)
    }

    /// The keys that are not members and may have a value, split wherever a rule or a clause tells them apart.
    fn regions(&mut self, shape: &ObjectShape) -> Result<Vec<Region>> {
        let algebra = &mut *self.algebra;
        let forbids_all =
            |rule: &KeyRule| [rule.unless, rule.value].map(|id| algebra.terms.resolve(id)) == [TermId::NOTHING; 2];
        if shape.rules.iter().any(forbids_all) {
            return Ok(Vec::new());
        }
        let mut splits = Vec::new();
        for rule in &shape.rules {
            if algebra.terms.resolve(rule.value) != TermId::ANYTHING {
                splits.push((algebra.terms.not(rule.unless, None), rule.value, None));
            }
        }
        for (clause, conditions) in shape.clauses.iter().enumerate() {
            for condition in conditions {
                if let &Condition::HasSome { keys, value } = condition {
                    splits.push((keys, TermId::ANYTHING, Some((clause, value))));
                }
            }
        }
        let mut regions = vec![Region { keys: Kinds::STRING.into(), value: TermId::ANYTHING, if_filled: Vec::new() }];
        let members = algebra.words(shape.members.keys().cloned());
        let has_keys = |keys, algebra: &mut Algebra| {
            let unlisted = algebra.terms.and_not(keys, members);
            !algebra.is_empty(unlisted)
        };
        for (keys, value, if_filled) in splits {
            for mut region in std::mem::take(&mut regions) {
                let (inside, outside) =
                    (algebra.terms.and(region.keys, keys), algebra.terms.and_not(region.keys, keys));
                if !has_keys(inside, algebra) {
                    regions.push(region);
                    continue;
                } else if has_keys(outside, algebra) {
                    regions.push(Region { keys: outside, ..region.clone() });
                    region.keys = inside;
                }
                region.value = algebra.terms.and(region.value, value);
                region.if_filled.extend(if_filled);
                regions.extend((!algebra.is_empty(region.value)).then_some(region));
            }
            algebra.budget.spend(8 * regions.len())?;
            REGIONS.check(regions.len())?;
        }
        regions.iter_mut().for_each(|region| region.keys = algebra.terms.and_not(region.keys, members));
        Ok(regions)
    }

    /// The nodes, position by position.
    fn nodes<'a, I: Iterator<Item = &'a Entry>>(
        &mut self,
        slots: &[Slot],
        clauses: usize,
        start: Progress,
        loops_at: impl Fn(usize) -> I,
    ) -> Result<Vec<Node<Entry>>> {
        let mut last_slots = vec![None; clauses];
        for (position, slot) in slots.iter().enumerate() {
            let touched = slot.if_skipped.iter().chain(slot.if_filled.iter().map(|(clause, _)| clause));
            touched.for_each(|&clause| last_slots[clause] = Some(position));
        }
        if last_slots.contains(&None) {
            return Ok(vec![Node::default()]);
        }
        let mut due_counts = vec![0; slots.len() + 1];
        last_slots.iter().flatten().for_each(|&position| due_counts[position] += 1);
        let mut nodes = Vec::with_capacity(slots.len() + 1);
        let mut layer = IndexSet::<_, FxBuildHasher>::from_iter([start]);
        let mut next_layer = IndexSet::<_, FxBuildHasher>::default();
        for (position, due_count) in due_counts.into_iter().enumerate() {
            let next_layer_start = nodes.len() + layer.len();
            let mut node_after = |mut progress: Progress| {
                progress.met.sort_unstable();
                progress.met.dedup();
                let met_count = progress.met.len();
                progress.met.retain(|&clause| last_slots[clause] != Some(position));
                let is_on_course =
                    met_count - progress.met.len() == due_count && progress.missing < (slots.len() - position) as u64;
                is_on_course.then(|| (next_layer_start + next_layer.insert_full(progress).0) as u32)
            };
            for progress in layer.drain(..) {
                self.algebra.budget.spend(48 + clauses)?;
                let mut node = Node { accepting: position == slots.len(), ..Node::default() };
                node.steps.extend(loops_at(position).map(|entry| (entry.clone(), nodes.len() as u32)));
                limits::spend(16 * node.steps.len())?;
                if let Some(slot) = slots.get(position) {
                    if !slot.member.required {
                        node.skip =
                            node_after(Progress { met: [&progress.met[..], &slot.if_skipped].concat(), ..progress });
                    }
                    for (value, met) in self.fillings(slot, progress.met)? {
                        if let Some(next) = node_after(Progress { met, missing: progress.missing.saturating_sub(1) }) {
                            node.steps.push((Entry::new(Some(slot.key.clone()), self.form_of(value)), next));
                        }
                    }
                }
                nodes.push(node);
            }
            std::mem::swap(&mut layer, &mut next_layer);
            NODES.check((nodes.len() + layer.len()).saturating_sub(slots.len()))?;
        }
        Ok(nodes)
    }

    /// The ways to fill `slot`. An array or an object may meet more clauses than it is credited with, which saves
    /// negating its schema.
    fn fillings(&mut self, slot: &Slot, met: Vec<usize>) -> Result<SmallVec<Filling, 1>> {
        let mut fillings = SmallVec::inline([(slot.member.value, met)]);
        for &(clause, wanted) in &slot.if_filled {
            for index in 0..fillings.len() {
                let (value, met): &mut (_, Vec<_>) = &mut fillings[index];
                self.algebra.budget.spend(16 + met.len())?;
                if met.contains(&clause) {
                    continue;
                } else if self.algebra.implies(*value, wanted) {
                    met.push(clause);
                    continue;
                }
                let (narrowed, met) = (self.algebra.terms.and(*value, wanted), [&met[..], &[clause]].concat());
                if !self.algebra.is_empty(narrowed) {
                    let terms = &mut self.algebra.terms;
                    if [Kinds::ARRAY, Kinds::OBJECT].into_iter().all(|kind| terms.verdict(wanted, kind).is_some()) {
                        *value = terms.and_not(*value, wanted);
                    }
                    fillings.push((narrowed, met));
                }
            }
        }
        Ok(fillings)
    }
}
