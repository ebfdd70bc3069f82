//! Fills the tables: the root entry of every state, then each pending set from each state that it can return to.
//!
//! Offsets in pending sets only grow and the sets are interned, so this ends.
//!
//! Invariant: walks may run in parallel, but their results are stored in queue order. So ids, and with them blobs, do
//! not depend on the number of threads.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use fxhash::FxHashSet;
use pda_core::{Automaton, ByteSet, RoutineId, StateId};
use rayon::prelude::*;

use crate::compiled::Context;
use crate::tables::{Entry, Key, PendingId, Tables};
use crate::walk::{Walked, Walker};
use crate::{CompileError, CompileOptions};

/// Threads cost more than a small grammar does, so they start only after this much work.
const WORK_BEFORE_THREADS: u64 = 400_000;
const DEFAULT_MAX_THREADS: usize = 8;
/// How many walks each thread gets between two reports of progress.
const WALKS_PER_THREAD: usize = 128;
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
    let mut agenda = Agenda::new(&context.automaton, tables);
    let mut crew = Crew { context, tables, walkers: vec![Mutex::new(Walker::new(&context.automaton))], pool: None };
    let (mut done, mut work) = (0, 0);
    let mut may_hire = true;
    while !agenda.queue.is_empty() {
        if may_hire && work > WORK_BEFORE_THREADS {
            crew.hire(options.threads);
            may_hire = false;
        }
        let batch_size = if may_hire { 4 } else { WALKS_PER_THREAD * crew.walkers.len() };
        let batch: Vec<_> = agenda.queue.drain(..batch_size.min(agenda.queue.len())).collect();
        for (&key, walked) in batch.iter().zip(crew.walk(&batch)) {
            if work > options.limits.precompute_work || tables.bytes() > options.limits.precompute_bytes {
                return Ok(false);
            }
            let entry = walked.map_or_else(
                |known| known,
                |walked| {
                    work += WORK_PER_WALK + walked.work;
                    tables.insert(key, &walked)
                },
            );
            agenda.follow_up(key, entry);
        }
        done += batch.len();
        if progress(Progress { done, known: done + agenda.queue.len() }).is_break() {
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
        let queue =
            automaton.state_ids().filter(reads).map(|state| Key { pending: PendingId::VOCABULARY, state }).collect();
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

/// The threads that walk, each with a walker of its own.
struct Crew<'a> {
    context: &'a Context,
    tables: &'a Tables,
    walkers: Vec<Mutex<Walker>>,
    /// A pool of our own ends with the compile, so a process can fork afterwards.
    pool: Option<rayon::ThreadPool>,
}

impl Crew<'_> {
    fn hire(&mut self, threads: Option<usize>) {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads = threads.unwrap_or_else(|| cores().min(DEFAULT_MAX_THREADS));
        // If the system gives no threads, the calling one does the work.
        self.pool = (threads > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build().ok()).flatten();
        let count = self.pool.as_ref().map_or(1, rayon::ThreadPool::current_num_threads);
        self.walkers.resize_with(count, || Mutex::new(Walker::new(&self.context.automaton)));
    }

    /// The result of each walk, or its entry if the tables have it already.
    fn walk(&self, batch: &[Key]) -> Vec<Result<Arc<Walked>, Entry>> {
        let walk = |thread: usize, key: Key| match self.tables.get(key) {
            Some(known) => Err(known),
            None => {
                let mut walker = self.walkers[thread].lock().expect("a walk does not panic");
                Ok(walker.walk(self.context, self.tables.pending(key.pending), key.state))
            }
        };
        match &self.pool {
            None => batch.iter().map(|&key| walk(0, key)).collect(),
            Some(pool) => pool.install(|| {
                batch
                    .par_iter()
                    .with_max_len(4)
                    .map(|&key| walk(pool.current_thread_index().unwrap_or(0), key))
                    .collect()
            }),
        }
    }
}
