//! Runs batches of walks: on the calling thread at first, and on a pool once that has proved to be worth starting.
//!
//! The clock decides only who walks and how much at a time, which no result depends on.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use gbnf_frontend::limits::LimitError;
use rayon::prelude::*;

use crate::compiled::Context;
use crate::tables::{Entry, Key, Tables};
use crate::walk::{Walked, Walker};

/// Threads cost more than a small grammar does, so they start only after this long.
const TIME_BEFORE_THREADS: Duration = Duration::from_millis(3);
const DEFAULT_MAX_THREADS: usize = 8;
/// Threads wait for each other at the end of a batch, so batches grow as far as prompt progress allows.
const MIN_BATCH_TIME: Duration = Duration::from_millis(3);
const MAX_BATCH_TIME: Duration = Duration::from_millis(60);
const SOLO_BATCH_SIZE: usize = 4;
const TASKS_PER_THREAD: usize = 16;

pub(crate) enum Found {
    /// A matcher has made the entry already.
    Known(Entry),
    Walked(Result<Arc<Walked>, LimitError>),
    /// The crew had used up its fuel.
    Skipped,
}

pub(crate) struct Crew<'a> {
    context: &'a Context,
    tables: &'a Tables,
    threads: Option<usize>,
    began: Instant,
    /// The fuel that all walks have used.
    spent: AtomicU64,
    has_hired: bool,
    /// A pool of our own ends with the compile, so a process can fork afterwards.
    pool: Option<rayon::ThreadPool>,
    /// One for each thread.
    walkers: Vec<Mutex<Walker>>,
    /// How many walks the next batch should have.
    pub batch_size: usize,
}

impl<'a> Crew<'a> {
    pub fn new(context: &'a Context, tables: &'a Tables, threads: Option<usize>) -> Self {
        let walkers = vec![Mutex::new(Walker::new(&context.automaton))];
        Self {
            context,
            tables,
            threads,
            began: Instant::now(),
            spent: AtomicU64::new(0),
            has_hired: false,
            pool: None,
            walkers,
            batch_size: SOLO_BATCH_SIZE,
        }
    }

    /// Walks `batch`, and runs `meanwhile` on the calling thread.
    pub fn walk_while(&mut self, batch: &[Key], meanwhile: impl FnOnce()) -> Vec<(Key, Found)> {
        let start = Instant::now();
        if !self.has_hired && start > self.began + TIME_BEFORE_THREADS {
            self.hire();
        }
        let Some(pool) = &self.pool else {
            meanwhile();
            return self.walk(0, batch);
        };
        let (mut found, task_count) = (Vec::new(), TASKS_PER_THREAD * self.walkers.len());
        pool.in_place_scope(|scope| {
            let tasks = batch.par_chunks(batch.len().div_ceil(task_count).max(1)).with_max_len(1);
            scope.spawn(|_| {
                found = tasks.flat_map_iter(|keys| self.walk(pool.current_thread_index().unwrap_or(0), keys)).collect()
            });
            meanwhile();
        });
        let wanted = (self.began.elapsed() / 3).clamp(MIN_BATCH_TIME, MAX_BATCH_TIME);
        let fitting = (batch.len() as f64 * wanted.div_duration_f64(start.elapsed())) as usize;
        self.batch_size = fitting.min(2 * self.batch_size).max(2 * task_count);
        found
    }

    fn walk(&self, thread: usize, keys: &[Key]) -> Vec<(Key, Found)> {
        let mut walker = self.walkers[thread].lock().expect("a walk does not panic");
        let limits = self.context.automaton.limits();
        let max_spent = limits.max_work.saturating_add(limits.precompute_work);
        let mut walk = |key: Key| {
            if self.spent.load(Ordering::Relaxed) > max_spent {
                return Found::Skipped;
            }
            let mut fuel = self.context.fuel_for_a_mask();
            let walked = walker.walk(self.context, self.tables.pending(key.pending), key.state, &mut fuel);
            self.spent.fetch_add(fuel.spent(), Ordering::Relaxed);
            Found::Walked(walked)
        };
        keys.iter().map(|&key| (key, self.tables.get(key).map_or_else(|| walk(key), Found::Known))).collect()
    }

    fn hire(&mut self) {
        self.has_hired = true;
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads = self.threads.unwrap_or_else(|| cores().min(DEFAULT_MAX_THREADS));
        // If the system gives no threads, the calling one does the work.
        self.pool = (threads > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build().ok()).flatten();
        let count = self.pool.as_ref().map_or(1, rayon::ThreadPool::current_num_threads);
        self.walkers.resize_with(count, || Mutex::new(Walker::new(&self.context.automaton)));
    }
}
