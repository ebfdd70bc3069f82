//! The pushdown automaton: one byte automaton for each routine, whose edges read a symbol or call a routine.
//!
//! A *routine* is a part of the grammar that is called instead of being inlined. A call always reads at least one
//! symbol. It pushes one frame however many routines begin at that place: [`Automaton::prediction`] lists the first
//! moves of them all, and where to go on when one of them ends. This is left-corner parsing, and it needs no special
//! case for left recursion.
//!
//! Invariant: from every state some text leads to the end of its routine. States are append-only, and a built one is
//! read without a lock. Once building has passed a limit, states may lack edges; so whatever was read from an automaton
//! holds only if [`Automaton::check`] succeeds afterwards.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use gbnf_frontend::limits::{LimitError, Limits};
use gbnf_frontend::{Expr, Grammar, RangeSet, id_type};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::build::{Determinizer, Tuning};
use crate::tally::{Roster, Tallies, Tally};
use crate::{BuildError, ByteSet, Counter, Edge, Fuel, Moves, Role, Worklist};

const STEPS_PER_EDGE: u64 = 5;

/// A pushdown automaton over bytes and whole tokens.
#[derive(Debug)]
pub struct Automaton {
    pub(crate) states: boxcar::Vec<State>,
    pub(crate) routines: Vec<Routine>,
    pub(crate) traits: Traits,
    /// Builds the missing parts. It is gone once there are none.
    pub(crate) determinizer: Mutex<Option<Determinizer>>,
    pub(crate) limits: Limits,
    /// The steps that building has taken so far.
    pub(crate) work: AtomicU64,
}

/// The things that few automata do, and that the others need not check for.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traits {
    pub reads_tokens: bool,
    pub counts_tokens: bool,
    pub has_keys: bool,
}

id_type! {
    /// A state of one automaton.
    #[derive(Serialize, Deserialize)]
    pub StateId
}

id_type! {
    /// A routine of one automaton.
    #[derive(Serialize, Deserialize)]
    pub RoutineId
}

impl StateId {
    /// Where the output begins.
    pub const START: Self = Self(0);
}

/// A place in one routine.
#[derive(Debug)]
pub struct State {
    /// The routine that it belongs to.
    pub routine: RoutineId,
    /// Whether the routine may end here, if its counter agrees.
    pub accepting: bool,
    /// What it demands of the count, if the routine is counted.
    pub counter: Option<Box<Counter>>,
    /// Its part in a set or a key, if the routine is one.
    pub role: Option<Box<Role>>,
    pub(crate) moves: OnceLock<Moves>,
}

impl State {
    /// Whether its routine is a set.
    #[inline]
    pub fn is_in_set(&self) -> bool {
        self.role.is_some() && !self.is_in_key()
    }

    /// Whether its routine is a key.
    #[inline]
    pub fn is_in_key(&self) -> bool {
        matches!(self.role.as_deref(), Some(Role::Key))
    }

    /// Its counter, if that counts tokens.
    pub fn token_limit(&self) -> Option<&Counter> {
        self.counter.as_deref().filter(|counter| counter.counts_tokens)
    }

    /// The count on entering it, unless its counter makes that a dead end.
    #[inline]
    pub(crate) fn count_on_entry(&self, count: u64, begins_item: bool) -> Option<u64> {
        self.counter.as_ref().map_or(Some(count), |counter| counter.enter(count, begins_item))
    }

    /// Whether the routine may end here, as far as its counter is concerned.
    #[inline]
    pub(crate) fn accepts(&self, count: u64) -> bool {
        self.accepting && self.counter.as_ref().is_none_or(|counter| count >= counter.min)
    }
}

/// A part of the grammar that is called.
#[derive(Debug)]
pub struct Routine {
    /// The rule that it is, or is a part of.
    pub name: Box<str>,
    /// The bytes that it can begin with.
    pub first: ByteSet,
    /// At least the bytes that can come after it anywhere in the grammar.
    pub follow: ByteSet,
    /// If it is a set, its rules and the tally that it starts with.
    pub(crate) set: Option<Box<(Roster, Tally)>>,
    pub(crate) start: OnceLock<StateId>,
    pub(crate) prediction: OnceLock<Moves>,
}

impl Routine {
    pub(crate) fn new(name: &str, first: ByteSet, follow: ByteSet, roster: Option<Roster>) -> Self {
        let set = roster.map(|roster| Box::new((roster.clone(), roster.start())));
        Self { name: name.into(), first, follow, set, start: OnceLock::new(), prediction: OnceLock::new() }
    }
}

impl Automaton {
    /// Studies `grammar`, whose token terminals must list ids. This takes linear time, and builds one state.
    pub fn new(grammar: Arc<Grammar>, tuning: Tuning, limits: Limits) -> Result<Self, BuildError> {
        let mut traits = Traits::default();
        for (_, expr) in grammar.exprs() {
            traits.reads_tokens |= matches!(expr, Expr::Token(_));
            traits.counts_tokens |= matches!(expr, Expr::Limited(_));
            traits.has_keys |= matches!(expr, Expr::Key(_));
        }
        let (determinizer, routines) = limits.apply(|| Determinizer::new(grammar, tuning))?;
        let (states, determinizer) = (boxcar::Vec::new(), Mutex::new(Some(determinizer)));
        let automaton = Self { states, routines, traits, determinizer, limits, work: AtomicU64::new(0) };
        assert_eq!(automaton.start(RoutineId(0)), StateId::START, "the root is the first routine");
        Ok(automaton)
    }

    /// Builds every state that is still missing.
    pub fn complete(&self) -> Result<(), LimitError> {
        self.complete_while(|| true).map(drop)
    }

    /// Like [`complete`](Self::complete), for as long as `is_wanted` says so. Returns whether it got to the end.
    pub fn complete_while(&self, mut is_wanted: impl FnMut() -> bool) -> Result<bool, LimitError> {
        const STATES_BETWEEN_QUESTIONS: usize = 4096;
        let mut done = 0;
        while done < self.state_count() {
            for (callee, _) in self.moves(StateId::new(done)).calls() {
                self.start(callee);
                self.check()?;
            }
            self.check()?;
            done += 1;
            if done % STATES_BETWEEN_QUESTIONS == 0 && !is_wanted() {
                return Ok(false);
            }
        }
        *self.lock() = None;
        Ok(true)
    }

    /// Fails from the moment that building has passed a limit.
    #[inline]
    pub fn check(&self) -> Result<(), LimitError> {
        if self.work.load(Ordering::Relaxed) > self.limits.max_work {
            Err(LimitError::Work(self.limits.max_work))
        } else if self.state_count() > self.limits.max_states {
            Err(LimitError::States(self.limits.max_states))
        } else {
            Ok(())
        }
    }

    /// The limits that it is built under.
    #[inline]
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// Whether any edge may read a whole token.
    #[inline]
    pub fn reads_tokens(&self) -> bool {
        self.traits.reads_tokens
    }

    /// Whether any text is limited to a number of tokens.
    #[inline]
    pub fn counts_tokens(&self) -> bool {
        self.traits.counts_tokens
    }

    /// Whether any text may have to differ from earlier ones.
    #[inline]
    pub fn has_keys(&self) -> bool {
        self.traits.has_keys
    }

    /// The number of states built so far.
    pub fn state_count(&self) -> usize {
        self.states.count()
    }

    /// The states built so far.
    pub fn state_ids(&self) -> impl Iterator<Item = StateId> + use<> {
        (0..self.state_count()).map(StateId::new)
    }

    /// The state with this id.
    #[inline]
    pub fn state(&self, id: StateId) -> &State {
        &self.states[id.index()]
    }

    /// All routines, indexed by [`RoutineId::index`]. The first is the root.
    pub fn routines(&self) -> &[Routine] {
        &self.routines
    }

    /// The routine with this id.
    #[inline]
    pub fn routine(&self, id: RoutineId) -> &Routine {
        &self.routines[id.index()]
    }

    /// The edges that leave a state.
    #[inline]
    pub fn moves(&self, id: StateId) -> &Moves {
        self.state(id).moves.get_or_init(|| self.build(|determinizer| determinizer.moves(id, &self.states)))
    }

    /// Where a routine begins.
    pub fn start(&self, routine: RoutineId) -> StateId {
        *self
            .routine(routine)
            .start
            .get_or_init(|| self.build(|determinizer| determinizer.start(routine, &self.states)))
    }

    /// The moves of the start states of `routine` and of every routine that it can begin with.
    #[inline]
    pub fn prediction(&self, routine: RoutineId) -> &Moves {
        self.routine(routine).prediction.get_or_init(|| {
            let (mut corners, mut edges) = (Worklist::default(), SmallVec::new());
            corners.add(routine);
            while let Some(corner) = corners.take() {
                for edge in self.moves(self.start(corner)).edges() {
                    if self.admits(&Tallies::default(), edge, 0) {
                        edges.push(*edge);
                        edge.first.as_call().into_iter().for_each(|callee| corners.add(callee));
                    }
                }
            }
            self.work.fetch_add(STEPS_PER_EDGE * edges.len() as u64, Ordering::Relaxed);
            Moves::new(edges)
        })
    }

    /// The bytes that a state can read next without returning, under some count.
    pub fn first_bytes(&self, state: StateId) -> ByteSet {
        let (moves, mut bytes) = (self.moves(state), ByteSet::default());
        moves.terminals().iter().map_while(Edge::bytes).for_each(|range| bytes.insert_range(range));
        moves.calls().for_each(|(callee, _)| bytes |= self.routine(callee).first);
        bytes
    }

    /// The tokens that the terminals of a state can read next without returning, under some count.
    pub fn first_tokens(&self, state: StateId) -> RangeSet<u32> {
        let moves = self.moves(state);
        let all_moves = moves.calls().map(|(callee, _)| self.prediction(callee)).chain([moves]);
        all_moves
            .flat_map(Moves::terminals)
            .filter_map(|edge| Some(edge.first.as_token()?..edge.last.as_token()? + 1))
            .collect()
    }

    /// If `state` is in the midst of a fixed text, the one byte that it reads and the next state.
    #[inline]
    pub fn fixed_move(&self, id: StateId) -> Option<(u8, StateId)> {
        let (State { accepting: false, counter: None, role: None, .. }, [edge]) =
            (self.state(id), self.moves(id).edges())
        else {
            return None;
        };
        Some((edge.first.as_byte().filter(|_| edge.first == edge.last)?, edge.target))
    }

    /// Whether taking `edge` at `count` leaves a way to finish.
    #[inline]
    pub(crate) fn admits(&self, tallies: &Tallies, edge: &Edge, count: u64) -> bool {
        let state = self.state(edge.target);
        state.count_on_entry(count, edge.begins_item).is_some()
            && state.role.as_ref().is_none_or(|role| tallies.admits(self, state, role, count))
    }

    fn lock(&self) -> std::sync::MutexGuard<'_, Option<Determinizer>> {
        self.determinizer.lock().expect("building a state does not panic")
    }

    #[cold]
    fn build<T>(&self, part: impl FnOnce(&mut Determinizer) -> T) -> T {
        let mut determinizer = self.lock();
        let determinizer = determinizer.as_mut().expect("a complete automaton lacks nothing that can be reached");
        *determinizer.fuel() = Fuel::new(self.limits.max_work.saturating_sub(self.work.load(Ordering::Relaxed)));
        let built = part(determinizer);
        // Whoever sees the part sees this too, since the part is published after it.
        self.work.fetch_add(determinizer.fuel().spent(), Ordering::Relaxed);
        built
    }
}
