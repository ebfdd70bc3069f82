//! Fills the tables: the root entry of every state, then each pending set from each state that it can return to.
//!
//! Offsets in pending sets only grow and the sets are interned, so this ends.
//!
//! Invariant: walks may run in parallel, but their results are stored in queue order. So ids, and with them blobs, do
//! not depend on the number of threads.

use std::collections::VecDeque;
use std::ops::ControlFlow;

use fxhash::FxHashSet;
use gbnf_frontend::limits::LimitError;
use pda_core::{Automaton, ByteSet, RoutineId, StateId};

use crate::compiled::{Context, check_table_bytes};
use crate::crew::{Crew, Found};
use crate::tables::{Entry, Key, PendingId, Tables};
use crate::{CompileError, CompileOptions, Limits};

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

/// Why a precompute ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Complete,
    /// `precompute_work` or `precompute_bytes` ran out, at a place that is the same in every run.
    OverBudget,
    /// The walks spent too long on their configurations. Where that shows depends on what each thread had cached.
    TooAmbiguous,
}

/// Adds the missing entries, as far as the limits allow.
pub(crate) fn precompute(
    context: &Context,
    tables: &Tables,
    options: &CompileOptions,
    progress: &mut dyn FnMut(Progress) -> ControlFlow<()>,
) -> Result<Ending, CompileError> {
    if !context.automaton.complete_while(|| progress(Progress { done: 0, known: 0 }).is_continue())? {
        return Err(CompileError::Cancelled);
    }
    let (mut agenda, mut crew) = (Agenda::new(&context.automaton, tables), Crew::new(context, tables, options.threads));
    let (mut walked, mut done) = (Vec::new(), 0);
    while !(agenda.queue.is_empty() && walked.is_empty()) {
        let batch: Vec<_> = agenda.queue.drain(..crew.batch_size.min(agenda.queue.len())).collect();
        done += walked.len();
        let mut stored = Ok(None);
        walked = crew.walk_while(&batch, || stored = agenda.store(walked, &options.limits));
        if let Some(ending) = stored? {
            return Ok(ending);
        } else if progress(Progress { done, known: done + batch.len() + agenda.queue.len() }).is_break() {
            return Err(CompileError::Cancelled);
        }
    }
    Ok(Ending::Complete)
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
    /// What the stored walks took, in visits of trie nodes.
    work: u64,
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
        Self { automaton, tables, queue, returns, leaving: FxHashSet::default(), queued: FxHashSet::default(), work: 0 }
    }

    /// Stores the results of a batch and queues what they lead to, unless one of them ends the precompute.
    fn store(&mut self, batch: Vec<(Key, Found)>, limits: &Limits) -> Result<Option<Ending>, LimitError> {
        for (key, found) in batch {
            if self.work > limits.precompute_work || self.tables.bytes() > limits.precompute_bytes {
                return Ok(Some(Ending::OverBudget));
            }
            let entry = match found {
                Found::Known(entry) => entry,
                Found::Walked(walked) => {
                    let walked = walked?;
                    self.work += WORK_PER_WALK + walked.work;
                    self.tables.insert(key, &walked)
                }
                Found::Skipped => return Ok(Some(Ending::TooAmbiguous)),
            };
            self.follow_up(key, entry);
        }
        check_table_bytes(self.tables, limits).map(|()| None)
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
