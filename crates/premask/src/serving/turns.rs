//! Lets one thread at a time work on each key, so that requests that come together compile once.

use std::collections::HashSet;
use std::sync::{Condvar, Mutex, PoisonError};

use super::key::Key;
use super::lock;
use crate::Result;

#[derive(Default)]
pub(super) struct Turns {
    taken: Mutex<HashSet<Key>>,
    returned: Condvar,
}

struct Turn<'a>(&'a Turns, Key);

impl Turns {
    /// What `find` gives, or else `make`, which must let `find` succeed for the threads that waited meanwhile.
    pub fn find_or_make<T>(
        &self,
        key: Key,
        find: impl Fn() -> Option<T>,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if let Some(found) = find() {
            return Ok(found);
        }
        let waited = self.returned.wait_while(lock(&self.taken), |taken| !taken.insert(key));
        drop(waited.unwrap_or_else(PoisonError::into_inner));
        let _turn = Turn(self, key);
        find().map_or_else(make, Ok)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        lock(&self.0.taken).remove(&self.1);
        self.0.returned.notify_all();
    }
}
