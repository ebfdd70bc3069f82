//! What the routine of a [`Set`](gbnf_frontend::Set) remembers: which members it has had, and how many.
//!
//! The routine's automaton takes any member at any time, so it grows only with the members' texts. In place of a count,
//! its configurations hold the number of a [`Tally`], which says what may really come next.
//!
//! Invariant: every member that a tally leaves open can be followed by a way to finish the set.

use fxhash::{FxBuildHasher, FxHashMap};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::counter::{NEVER, RELATIVE};
use crate::keys::{KeyId, Keys, SeenId};
use crate::{Automaton, Members, RoutineId, State};

/// What it means to be in a state of a set, or of one of its keys.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// The text so far leads on to one of these members.
    Choosing(Members),
    /// The move into this state settles on this member.
    Taking(u32),
    /// The member was settled earlier.
    Within,
    /// The text is a key, which must be a new one.
    Key,
}

/// The rules of one set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Roster {
    pub seats: Vec<Seat>,
    pub min: u64,
    pub max: u64,
    pub is_ordered: bool,
}

/// The rules for one member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Seat {
    pub is_required: bool,
    /// How often it can occur.
    pub capacity: u64,
}

/// The state of a set after some members.
#[derive(Clone, Debug)]
pub(crate) struct Tally {
    /// The members that may come next.
    pub open: Members,
    /// The required members that have not come yet.
    pub missing: Members,
    /// The members with capacity left, and in an ordered set only those that were not passed.
    left: Members,
    pub size: u64,
    may_end: bool,
    /// The texts of its keys.
    pub seen: SeenId,
    /// The tally before the last member, and that member.
    last: (u64, u32),
}

impl Roster {
    /// Whether any list keeps the rules.
    pub fn is_possible(&self) -> bool {
        let required = self.seats.iter().filter(|seat| seat.is_required);
        let room = self.seats.iter().map(|seat| seat.capacity).fold(0, u64::saturating_add);
        required.clone().all(|seat| seat.capacity > 0)
            && self.min.max(required.count() as u64) <= self.max
            && self.min <= room
    }

    /// Whether `member` is open under every tally, as "any other key" mostly is.
    fn is_always_open(&self, member: u32) -> bool {
        self.max == NEVER
            && !self.is_ordered
            && self.seats.get(member as usize).is_some_and(|seat| seat.capacity == NEVER)
    }

    /// The cheapest `wanted` occurrences beyond the required ones: each member, with how often it is used.
    pub fn cheapest_extras(&self, mut wanted: u64, cost: impl Fn(usize) -> u64) -> impl Iterator<Item = (usize, u64)> {
        let mut members: Vec<_> = (0..self.seats.len()).collect();
        members.sort_by_key(|&member| cost(member));
        let uses = members.into_iter().map(move |member| {
            let Seat { is_required, capacity } = self.seats[member];
            let times = wanted.min(capacity.saturating_sub(is_required.into()));
            wanted -= times;
            (member, times)
        });
        uses.filter(|&(_, times)| times > 0)
    }

    /// The tally before any member.
    pub fn start(&self) -> Tally {
        let members =
            |has: fn(&Seat) -> bool| (0..).zip(&self.seats).filter(|seat| has(seat.1)).map(|seat| seat.0).collect();
        self.tally(members(|seat| seat.is_required), members(|seat| seat.capacity > 0), 0, SeenId::EMPTY, (0, u32::MAX))
    }

    fn tally(&self, missing: Members, left: Members, size: u64, seen: SeenId, last: (u64, u32)) -> Tally {
        let mut open = if size.saturating_add(missing.len()) < self.max { left.clone() } else { missing.clone() };
        if self.is_ordered {
            // Going on at a member gives up those before it.
            let mut room = size;
            let latest_with_room = self.seats.iter().rposition(|seat| {
                room = room.saturating_add(seat.capacity);
                room >= self.min
            });
            let latest =
                latest_with_room.map_or(0, |member| member as u32).min(missing.iter().next().unwrap_or(u32::MAX));
            open.remove(latest + 1..u32::MAX);
        }
        Tally { may_end: missing.len() == 0 && size >= self.min, open, missing, left, size, seen, last }
    }
}

/// A condition on a tally that a walk does not know.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Guard {
    /// These members can come in turn.
    course: SmallVec<u32, 2>,
    then: Sequel,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
enum Sequel {
    Anything,
    OneOf(Members),
    End,
}

impl Sequel {
    #[inline]
    fn holds(&self, tally: &Tally) -> bool {
        match self {
            Self::Anything => true,
            Self::OneOf(members) => members.intersects(&tally.open),
            Self::End => tally.may_end,
        }
    }
}

impl Guard {
    /// The guard that always holds.
    pub const ALWAYS: Self = Self { course: SmallVec::new(), then: Sequel::Anything };
}

/// The tallies of one runner. Number 0 is every routine's start; a relative number stands for a course of members.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tallies {
    /// From number 1 on.
    known: Vec<Tally>,
    changes: FxHashMap<(RoutineId, u64, Change), u64>,
    /// From relative number 1 on.
    courses: IndexSet<SmallVec<u32, 2>, FxBuildHasher>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Change {
    Take(u32),
    Record(KeyId),
}

impl Tallies {
    /// The tally with this number, unless that is relative or `routine` is not a set's.
    #[inline]
    pub fn get<'a>(&'a self, automaton: &'a Automaton, routine: RoutineId, number: u64) -> Option<&'a Tally> {
        let (_, start) = automaton.routine(routine).set.as_deref()?;
        if number == 0 { Some(start) } else { self.known.get(usize::try_from(number - 1).ok()?) }
    }

    /// Whether a move into `state`, which has `role`, leaves a way to finish.
    #[inline]
    pub fn admits(&self, automaton: &Automaton, state: &State, role: &Role, number: u64) -> bool {
        let open = || self.get(automaton, state.routine, number).map(|tally| &tally.open);
        match role {
            Role::Within | Role::Key => true,
            Role::Choosing(members) => open().is_none_or(|open| members.intersects(open)),
            Role::Taking(member) => open().is_none_or(|open| open.contains(*member)),
        }
    }

    /// The tally after such a move.
    #[inline]
    pub fn enter(&mut self, automaton: &Automaton, state: &State, role: &Role, number: u64) -> Option<u64> {
        match role {
            Role::Taking(member) => self.take(automaton, state.routine, number, *member),
            _ => self.admits(automaton, state, role, number).then_some(number),
        }
    }

    #[inline]
    pub fn may_end(&self, automaton: &Automaton, routine: RoutineId, number: u64) -> bool {
        self.get(automaton, routine, number).is_none_or(|tally| tally.may_end)
    }

    fn take(&mut self, automaton: &Automaton, routine: RoutineId, number: u64, member: u32) -> Option<u64> {
        if number & RELATIVE != 0 {
            let course = self.course(number).iter().copied().chain([member]).collect();
            return Some(RELATIVE + 1 + self.courses.insert_full(course).0 as u64);
        }
        let before = self.get(automaton, routine, number).filter(|tally| tally.open.contains(member))?;
        let (roster, _) = automaton.routine(routine).set.as_deref()?;
        let counts_for_nothing = before.size >= roster.min && !before.missing.contains(member) && !automaton.has_keys();
        if counts_for_nothing && roster.is_always_open(member) {
            return Some(number);
        } else if let Some(&known) = self.changes.get(&(routine, number, Change::Take(member))) {
            return Some(known);
        }
        let (mut missing, mut left) = (before.missing.clone(), before.left.clone());
        missing.remove(member..member + 1);
        let capacity = roster.seats[member as usize].capacity;
        let earlier = std::iter::successors(Some(before), |tally| self.get(automaton, routine, tally.last.0));
        let uses = || earlier.take(before.size as usize).filter(|tally| tally.last.1 == member).count() as u64;
        let is_full = capacity == 1 || (capacity <= before.size + 1 && capacity == uses() + 1);
        left.remove(if roster.is_ordered { 0 } else { member }..member + u32::from(is_full));
        let after = roster.tally(missing, left, before.size + 1, before.seen, (number, member));
        Some(self.add(routine, number, Change::Take(member), after))
    }

    /// The tally once the key of its last member is finished.
    pub fn record(
        &mut self,
        automaton: &Automaton,
        routine: RoutineId,
        number: u64,
        keys: &mut Keys,
        key: KeyId,
    ) -> u64 {
        let known = self.changes.get(&(routine, number, Change::Record(key))).copied();
        known.unwrap_or_else(|| match self.get(automaton, routine, number) {
            Some(before) => {
                self.add(routine, number, Change::Record(key), Tally { seen: keys.finish(key), ..before.clone() })
            }
            None => number,
        })
    }

    fn add(&mut self, routine: RoutineId, number: u64, change: Change, after: Tally) -> u64 {
        self.known.push(after);
        *self.changes.entry((routine, number, change)).or_insert(self.known.len() as u64)
    }

    fn course(&self, number: u64) -> &[u32] {
        (number - RELATIVE).checked_sub(1).map_or(&[], |index| &self.courses[index as usize])
    }

    /// When a state with `role` is alive at a relative tally.
    pub fn guard_for_life(&self, roster: &Roster, role: &Role, number: u64) -> Guard {
        let (course, next) = match (role, self.course(number)) {
            (Role::Choosing(members), course) => (course, members.clone()),
            (_, [course @ .., last]) => (course, Members::from_iter([*last])),
            _ => return Guard::ALWAYS,
        };
        let is_sure = next.iter().any(|member| roster.is_always_open(member));
        Guard { course: course.into(), then: if is_sure { Sequel::Anything } else { Sequel::OneOf(next) } }
    }

    /// When the set may end at a relative tally.
    pub fn guard_for_end(&self, number: u64) -> Guard {
        Guard { course: self.course(number).into(), then: Sequel::End }
    }

    /// Calls `visit` with the index of each of `guards` that the tally meets.
    #[inline]
    pub fn for_each_met(
        &mut self,
        automaton: &Automaton,
        routine: RoutineId,
        number: u64,
        guards: &[Guard],
        mut visit: impl FnMut(usize),
    ) {
        let Some(tally) = self.get(automaton, routine, number) else { return };
        let mut has_courses = false;
        for (index, guard) in guards.iter().enumerate() {
            has_courses |= !guard.course.is_empty();
            if guard.course.is_empty() && guard.then.holds(tally) {
                visit(index);
            }
        }
        for (index, guard) in
            guards.iter().enumerate().take_while(|_| has_courses).filter(|(_, it)| !it.course.is_empty())
        {
            let number =
                guard.course.iter().try_fold(number, |number, &member| self.take(automaton, routine, number, member));
            if number
                .and_then(|number| self.get(automaton, routine, number))
                .is_some_and(|tally| guard.then.holds(tally))
            {
                visit(index);
            }
        }
    }
}
