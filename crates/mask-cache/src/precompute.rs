//! Fills the tables: the root entry of every state, then each pending set from each state that it can return to.
//!
//! Offsets in pending sets only grow and the sets are interned, so this ends.
//!
//! Invariant: walks may run in parallel, but their results are stored in queue order. So ids, and with them blobs, do
//! not depend on the number of threads.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use fxhash::FxHashSet;
use pda_core::{Automaton, ByteSet, RoutineId, StateId};

use crate::compiled::Context;
use crate::crew::{Crew, Found};
use crate::tables::{Entry, Key, PendingId, Tables};
use crate::{CompileError, CompileOptions};

/// The fixed cost of a walk, in visits of trie nodes.
const WORK_PER_WALK: u64 = 200;

/// How far a precompute has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The walks that are done.
    pub done: usize,
    /// The walks that are known so far. Each may lead to more.
    pub known: usize,
}

/// Adds every missing entry. Returns false if a budget ran out first.
pub(crate) fn precompute(
    context: &Context,
    tables: &Tables,
    options: &CompileOptions,
    progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
) -> Result<bool, CompileError> {
    context.automaton.complete(options.limits.max_states)?;
    let (mut agenda, mut crew) = (Agenda::new(&context.automaton, tables), Crew::new(context, tables, options.threads));
    let (mut walked, mut done, mut work) = (Vec::new(), 0, 0);
    while !(agenda.queue.is_empty() && walked.is_empty()) {
        let batch: Vec<_> = agenda.queue.drain(..crew.batch_size.min(agenda.queue.len())).collect();
        done += walked.len();
        let mut is_within_budget = true;
        walked = crew.walk_while(&batch, || {
            for (key, result) in walked {
                is_within_budget =
                    work <= options.limits.precompute_work && tables.bytes() <= options.limits.precompute_bytes;
                let entry = match result {
                    _ if !is_within_budget => break,
                    Found::Known(entry) => entry,
                    Found::Walked(walked) => {
                        work += WORK_PER_WALK + walked.work;
                        tables.insert(key, &walked)
                    }
                };
                agenda.follow_up(key, entry);
            }
        });
        if !is_within_budget {
            return Ok(false);
        } else if progress(Progress { done, known: done + batch.len() + agenda.queue.len() }).is_break() {
            return Err(CompileError::Cancelled);
        }
    }
    Ok(true)
}

/// Finds the walks that some stack can need.
struct Agenda<'a> {
    automaton: &'a Automaton,
    tables: &'a Tables,
    queue: VecDeque<Key>,
    /// For each routine, the states that its calls return to, and the bytes that each reads.
    returns: Vec<Vec<(StateId, ByteSet)>>,
    /// The pending sets that are known to leave each routine.
    leaving: FxHashSet<(PendingId, RoutineId)>,
    queued: FxHashSet<Key>,
}

impl<'a> Agenda<'a> {
    fn new(automaton: &'a Automaton, tables: &'a Tables) -> Self {
        // Callees are entered by their first move, so a start state may never be in a configuration.
        let mut is_reached = vec![false; automaton.state_count()];
        is_reached[StateId::START.index()] = true;
        let mut calls = Vec::new();
        for moves in automaton.state_ids().map(|state| automaton.moves(state)) {
            moves.edges().iter().for_each(|edge| is_reached[edge.target.index()] = true);
            calls.extend(moves.calls().map(|(callee, edge)| (callee, edge.target)));
        }
        calls.sort_unstable();
        calls.dedup();
        let mut returns = vec![Vec::new(); automaton.routines().len()];
        calls
            .into_iter()
            .for_each(|(callee, state)| returns[callee.index()].push((state, automaton.first_bytes(state))));

        let reads = |state: &StateId| is_reached[state.index()] && !automaton.moves(*state).edges().is_empty();
        let mut states: Vec<_> = automaton.state_ids().filter(reads).collect();
        // The states of one routine share much of a walker's caches.
        states.sort_by_key(|&state| automaton.state(state).routine);
        let queue = states.into_iter().map(|state| Key { pending: PendingId::VOCABULARY, state }).collect();
        Self { automaton, tables, queue, returns, leaving: FxHashSet::default(), queued: FxHashSet::default() }
    }

    /// Queues the walks of the pending sets that `entry` leaves.
    fn follow_up(&mut self, key: Key, entry: Entry) {
        for pending in self.tables.outcomes(entry).map(|outcome| outcome.pending) {
            let Some(items) = self.tables.pending(pending).filter(|_| pending != PendingId::NONE) else { continue };
            let mut routines = vec![self.automaton.state(key.state).routine];
            while let Some(routine) = routines.pop() {
                if !self.automaton.routine(routine).follow.intersects(&items.first)
                    || !self.leaving.insert((pending, routine))
                {
                    continue;
                }
                for &(state, ref first) in &self.returns[routine.index()] {
                    if first.intersects(&items.first) && self.queued.insert(Key { pending, state }) {
                        self.queue.push_back(Key { pending, state });
                    }
                    let state = self.automaton.state(state);
                    routines.extend(state.accepting.then_some(state.routine));
                }
            }
        }
    }
}
