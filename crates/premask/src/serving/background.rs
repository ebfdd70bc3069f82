//! Runs jobs on a bounded number of threads, which exist only while there is work.
//!
//! A pool with idle threads could not be brought to a state in which `fork` is safe. This one can: after
//! [`Background::pause`] it has no threads, and so holds no locks.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use super::key::Key;
use super::lock;

const MAX_QUEUED: usize = 1024;

/// Does one job. It asks its second argument often whether to go on, and breaks to have the job queued again.
type Work = dyn Fn(Key, &dyn Fn() -> ControlFlow<()>) -> ControlFlow<()> + Send + Sync;

pub(super) struct Background(Arc<Shared>);

struct Shared {
    work: Box<Work>,
    max_threads: usize,
    state: Mutex<State>,
    thread_ended: Condvar,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Key>,
    threads: Vec<JoinHandle<()>>,
    /// The threads that will look at the queue again.
    working: usize,
    pauses: usize,
}

impl Background {
    pub fn new(max_threads: usize, work: Box<Work>) -> Self {
        Self(Arc::new(Shared { work, max_threads, state: Mutex::default(), thread_ended: Condvar::new() }))
    }

    /// Queues a job, unless it is queued already or the queue is full.
    pub fn submit(&self, job: Key) {
        let mut state = lock(&self.0.state);
        if self.0.max_threads > 0 && state.queue.len() < MAX_QUEUED && !state.queue.contains(&job) {
            state.queue.push_back(job);
        }
        self.hire(state);
    }

    fn hire(&self, mut state: MutexGuard<State>) {
        state.threads.retain(|thread| !thread.is_finished());
        let wanted = self.0.max_threads.min(state.working + state.queue.len());
        while state.pauses == 0 && state.working < wanted {
            let shared = Arc::clone(&self.0);
            // If the system gives no thread, grammars stay lazy until a later call gets one.
            let Ok(thread) = std::thread::Builder::new().name("premask".into()).spawn(move || shared.run()) else {
                break;
            };
            state.threads.push(thread);
            state.working += 1;
        }
    }

    /// The jobs that are queued or running.
    pub fn pending(&self) -> usize {
        let state = lock(&self.0.state);
        state.queue.len() + state.working
    }

    pub fn wait(&self) {
        let waited = self.0.thread_ended.wait_while(lock(&self.0.state), |state| state.working > 0);
        drop(waited.unwrap_or_else(PoisonError::into_inner));
    }

    /// Returns once every thread has ended. Interrupted jobs go back into the queue.
    pub fn pause(&self) {
        let threads = {
            let mut state = lock(&self.0.state);
            state.pauses += 1;
            std::mem::take(&mut state.threads)
        };
        threads.into_iter().for_each(|thread| _ = thread.join());
        // Another caller may have taken the handles first.
        self.wait();
    }

    pub fn resume(&self) {
        let mut state = lock(&self.0.state);
        state.pauses = state.pauses.saturating_sub(1);
        self.hire(state);
    }
}

impl Drop for Background {
    /// A thread that lived on could hold a lock of the vocabulary across a later `fork`.
    fn drop(&mut self) {
        self.pause();
    }
}

impl Shared {
    fn run(&self) {
        let may_go_on =
            || if lock(&self.state).pauses == 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        let mut state = lock(&self.state);
        while state.pauses == 0
            && let Some(job) = state.queue.pop_front()
        {
            drop(state);
            let outcome = catch_unwind(AssertUnwindSafe(|| (self.work)(job, &may_go_on)));
            state = lock(&self.state);
            if let Ok(ControlFlow::Break(())) = outcome {
                state.queue.push_front(job);
            }
        }
        state.working -= 1;
        self.thread_ended.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dropping_it_ends_a_running_job() {
        let (sender, events) = std::sync::mpsc::channel();
        let endless = move |_, may_go_on: &dyn Fn() -> ControlFlow<()>| {
            sender.send("began").unwrap();
            while may_go_on().is_continue() {
                std::thread::yield_now();
            }
            sender.send("ended").unwrap();
            ControlFlow::Break(())
        };
        let background = Background::new(1, Box::new(endless));
        background.submit(Key::of_text("a job"));
        assert_eq!(events.recv(), Ok("began"));
        drop(background);
        assert_eq!(events.try_recv(), Ok("ended"));
    }
}
