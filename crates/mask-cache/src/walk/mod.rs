//! Walks the vocabulary, or a pending set, from one state. This is the only code that reads the trie to make a mask.
//!
//! [`descent`] is the walk itself. This module spares it most of the vocabulary, by building a root entry from others:
//!
//! - A state that differs from a looping one only for a few bytes, as a key's prefix does from "any other key", takes
//!   that state's result and walks only where the two differ.
//! - A state inside a fixed text follows that text down the trie, which mostly ends first.
//! - A call takes the callee's result, and walks only what that leaves pending.
//! - A state that reads many bytes may be in the vocabulary's [`SharedWalks`], from any grammar with such a part.
//!
//! Invariant: a result depends only on the state and the pending set, never on what was walked or cached before.

mod conditions;
mod descent;
mod dfa;
mod findings;
mod pending;
mod pricer;
mod shared;
mod tokens;

use std::sync::Arc;

use conditions::Condition;
use descent::{Descent, Scratch};
pub(crate) use findings::{Priced, Walked};
use fxhash::FxHashMap;
use gbnf_frontend::RangeSet;
use gbnf_frontend::limits::LimitError;
use pda_core::{Automaton, ByteSet, Edge, Fuel, State, StateId, Symbol};
pub(crate) use pending::{Item, Pending};
pub(crate) use pricer::Pricer;
pub(crate) use shared::SharedWalks;
use shared::Slot;
pub(crate) use tokens::{MAX_LISTED, Mask, Tokens};

use crate::compiled::Context;

/// A state that reads this many bytes may take in all letters; and this many, all digits.
const MIN_WIDE_BYTES: usize = 26;
const MIN_SHARED_BYTES: usize = 10;
/// A state is a near twin of another if at most this many bytes are read by only one of them.
const MAX_TWIN_DIFFERENCE: usize = 16;
/// Past these sizes a walker forgets what it has learned.
const MAX_DFA_SIZE: usize = 6_000;
const MAX_REMEMBERED_BYTES: usize = 32 << 20;

type Result<T> = std::result::Result<T, LimitError>;

/// The caches and scratch space of one thread that walks.
#[derive(Debug)]
// Walkers of different threads lie side by side, and must not share a cache line.
#[repr(align(128))]
pub(crate) struct Walker {
    scratch: Scratch,
    /// The root entries that others were built from.
    remembered: FxHashMap<StateId, Arc<Walked>>,
    remembered_bytes: usize,
    slots: FxHashMap<StateId, Slot>,
    /// The last result of `walk_beside`, with its twin and the ranks that it only took out.
    last_beside: Option<(StateId, RangeSet<u32>, Arc<Walked>)>,
}

impl Walker {
    pub fn new(automaton: &Automaton) -> Self {
        Self {
            scratch: Scratch::new(automaton),
            remembered: FxHashMap::default(),
            remembered_bytes: 0,
            slots: FxHashMap::with_capacity_and_hasher(200, Default::default()),
            last_beside: None,
        }
    }

    /// Walks `pending` from `state`, or the whole vocabulary if there is none.
    pub fn walk(
        &mut self,
        context: &Context,
        pending: Option<&Pending>,
        state: StateId,
        fuel: &mut Fuel,
    ) -> Result<Arc<Walked>> {
        if self.scratch.dfa.size() > MAX_DFA_SIZE {
            self.scratch.dfa.clear(&context.automaton);
        }
        *self.scratch.dfa.runner.fuel() = *fuel;
        let walked = match pending {
            Some(pending) => self.resume(context, pending, state),
            None => self.root(context, state),
        };
        *fuel = *self.scratch.dfa.runner.fuel();
        walked.inspect_err(|_| self.scratch = Scratch::new(&context.automaton))
    }

    fn resume(&mut self, context: &Context, pending: &Pending, state: StateId) -> Result<Arc<Walked>> {
        let mut descent = Descent::new(context, &mut self.scratch, state);
        // Ending before the first byte passes the whole pending set on, which the matcher does by itself.
        descent.resume(pending, descent.start, Condition::NEVER);
        descent.finish(None).map(Arc::new)
    }

    fn root(&mut self, context: &Context, state: StateId) -> Result<Arc<Walked>> {
        if let Some(known) = self.remembered.get(&state) {
            return Ok(Arc::clone(known));
        }
        let (automaton, shared) = (&context.automaton, context.vocabulary.shared_walks());
        if automaton.fixed_move(state).is_some() {
            return Descent::along_fixed_text(context, &mut self.scratch, state).map(Arc::new);
        }
        let twin = looping_twin(automaton, state);
        let mut slot = self.slots.get(&state).filter(|slot| slot.is_cached()).cloned();
        if context.shares_walks && twin.is_none() && slot.is_none() && is_worth_sharing(automaton, state) {
            for (state, slot) in shared.slots(context, state) {
                if !self.slots.get(&state).is_some_and(Slot::is_cached) {
                    self.slots.insert(state, slot);
                }
            }
            slot = self.slots.get(&state).cloned();
        }
        let mut walk = || match twin {
            Some(twin) => self.walk_beside(context, state, twin),
            None => self.walk_root(context, state).map(Arc::new),
        };
        if let Some(slot) = slot {
            shared.get_or_walk(&slot, automaton.state(state).counter.as_deref(), walk)
        } else {
            walk()
        }
    }

    fn walk_beside(&mut self, context: &Context, state: StateId, twin: StateId) -> Result<Arc<Walked>> {
        let base = self.remembered_root(context, twin)?;
        let mut descent = Descent::new(context, &mut self.scratch, state);
        let replaced = descent.beside(twin);
        descent.token_terminals();
        if descent.has_findings() {
            return descent.finish(Some((&base, &replaced))).map(Arc::new);
        }
        // The prefixes of keys mostly lack the same few tokens, so they can share one result.
        let known = self.last_beside.take().filter(|last| (last.0, &last.1) == (twin, &replaced)).map(|last| last.2);
        descent.check()?;
        let walked = known.map_or_else(|| descent.finish(Some((&base, &replaced))).map(Arc::new), Ok)?;
        Ok(Arc::clone(&self.last_beside.insert((twin, replaced, walked)).2))
    }

    fn remembered_root(&mut self, context: &Context, state: StateId) -> Result<Arc<Walked>> {
        let walked = self.root(context, state)?;
        if self.remembered_bytes > MAX_REMEMBERED_BYTES {
            (self.remembered, self.remembered_bytes) = Default::default();
        }
        if self.remembered.insert(state, Arc::clone(&walked)).is_none() {
            self.remembered_bytes += walked.bytes();
        }
        Ok(walked)
    }

    fn walk_root(&mut self, context: &Context, state: StateId) -> Result<Walked> {
        let automaton = &context.automaton;
        let (mut calls, mut covered) = (Vec::new(), ByteSet::default());
        for (callee, call) in separable_calls(automaton, state) {
            covered |= automaton.first_bytes(callee);
            calls.push((self.remembered_root(context, callee)?, call));
        }
        let mut descent = Descent::new(context, &mut self.scratch, state);
        calls.iter().for_each(|(callee, call)| descent.take_call(callee, state, call));
        descent.whole_vocabulary(&covered);
        descent.finish(None)
    }
}

/// Whether walking `state` is likely to cost more than finding it in the shared cache.
fn is_worth_sharing(automaton: &Automaton, state: StateId) -> bool {
    let (first, has_calls) = (automaton.first_bytes(state), automaton.moves(state).calls().next().is_some());
    let State { routine, ref counter, .. } = *automaton.state(state);
    // Runs of blanks are the longest tokens, and a count makes each length a case of its own.
    let begins_with_blanks = first.contains(b' ') && state != StateId::START && automaton.start(routine) == state;
    // From a state of the root, what can be reached is most of this one grammar.
    let is_particular = has_calls || routine == automaton.state(StateId::START).routine;
    begins_with_blanks
        || counter.is_some()
        || first.len() >= if is_particular { MIN_WIDE_BYTES } else { MIN_SHARED_BYTES }
}

/// Another state that `state` falls into on most letters, and that then stays as it is and reads much the same bytes.
fn looping_twin(automaton: &Automaton, state: StateId) -> Option<StateId> {
    // Few words have these letters, so they are the likeliest to lead where any other letter does.
    const PROBES: [u8; 5] = *b"qzjxk";
    let target = |state, letter| automaton.moves(state).reading(Symbol::byte(letter)).next().map(|edge| edge.target);
    let first = automaton.first_bytes(state);
    let has_conditions = automaton.state(state).counter.is_some() || automaton.state(state).is_in_set();
    if first.len() < MIN_WIDE_BYTES || has_conditions {
        return None;
    }
    let twin = PROBES
        .into_iter()
        .find_map(|letter| target(state, letter).filter(|&twin| target(twin, letter) == Some(twin)))?;
    let loops_itself = PROBES.into_iter().any(|letter| target(state, letter) == Some(state));
    let has_its_tokens = || automaton.first_tokens(twin).difference(&automaton.first_tokens(state)).is_empty();
    let is_near = !loops_itself && automaton.first_bytes(twin).distance(&first) <= MAX_TWIN_DIFFERENCE;
    (is_near && (!automaton.reads_tokens() || has_its_tokens())).then_some(twin)
}

/// The start state and the edge of each call of `state` that alone reads its first bytes, and is walked directly.
fn separable_calls(automaton: &Automaton, state: StateId) -> impl Iterator<Item = (StateId, &Edge)> {
    let moves = automaton.moves(state);
    let (mut read, mut contested) = (ByteSet::default(), ByteSet::default());
    if moves.calls().next().is_some() {
        moves.terminals().iter().filter_map(|edge| edge.bytes()).for_each(|bytes| read.insert_range(bytes));
        for first in moves.calls().map(|(callee, _)| automaton.routine(callee).first) {
            contested |= read & first;
            read |= first;
        }
    }
    let is_counted = automaton.state(state).counter.is_some();
    let calls = moves
        .calls()
        .filter(move |(callee, _)| !is_counted && !contested.intersects(&automaton.routine(*callee).first));
    let calls = calls.map(|(callee, edge)| (automaton.start(callee), edge));
    // A callee whose entry is itself built from others could lead back here.
    calls.filter(|&(start, _)| {
        automaton.moves(start).calls().next().is_none()
            && !automaton.state(start).is_in_set()
            && looping_twin(automaton, start).is_none()
    })
}
