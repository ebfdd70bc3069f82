//! What inference servers need, whatever their language: a [`Cache`] from requests to compiled grammars, and ways to
//! follow outputs that fit how hosts call them ([`Sequence`], [`Batch`]).
//!
//! ```
//! use premask::serving::{Cache, CacheOptions, Request, Sequence};
//!
//! let vocabulary = premask::Vocabulary::new(["yes", "no", "maybe", "</s>"], &[3], &[3])?;
//! let cache = Cache::new(&vocabulary, CacheOptions::default())?;
//!
//! let compiled = cache.get(Request::Choice(r#"["yes", "no"]"#))?;
//! let mut sequence = Sequence::new(&compiled, None, None)?;
//! let mut mask = premask::allocate_bitmask(1, vocabulary.size());
//! sequence.fill_bitmask(&mut mask)?;
//! assert_eq!(premask::allowed_tokens(&mask), [0, 1]);
//! # Ok::<(), premask::Error>(())
//! ```

mod background;
mod batch;
mod cache;
mod drafts;
mod folder;
mod key;
mod request;
mod sequence;
mod shelf;
mod tracks;
mod turns;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use batch::{Batch, apply_bitmask_over_bans};
pub use cache::{Cache, CacheOptions, CacheStats, Logger};
pub use drafts::Draft;
pub use folder::blob_name;
pub use log::Level;
pub use request::{Reader, Request};
pub use sequence::Sequence;

/// These locks guard only bookkeeping that is whole between statements, so one request's panic need not fail the next.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
