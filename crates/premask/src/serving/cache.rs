//! One server's compiled grammars.
//!
//! A request is looked up by its exact text, then by its parsed grammar, then in the folder. Failing those it is
//! compiled lazily, which serves at once, and the rest of its masks are computed in the background.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use log::Level;
use serde::Serialize;

use super::background::Background;
use super::folder::{Folder, name_of};
use super::key::Key;
use super::request::Memo;
use super::shelf::{Entry, Shelf};
use super::turns::Turns;
use super::{Reader, Request, lock};
use crate::{
    CompileOptions, CompiledGrammar, Error, Grammar, Limits, Progress, Result, Vocabulary, compile_with_progress,
};

/// Takes each message of a [`Cache`], on any thread.
pub type Logger = Arc<dyn Fn(Level, String) + Send + Sync>;

/// How a [`Cache`] is set up.
pub struct CacheOptions {
    /// About the most memory that its grammars take. The default is 1 GiB.
    pub max_bytes: usize,
    /// A folder of blobs, which other processes may share and which may be read-only.
    pub folder: Option<PathBuf>,
    /// Nothing is written that would make the folder larger than this. The default is 16 GiB.
    pub max_folder_bytes: u64,
    /// The most threads that precompute in the background. The default is one for each four cores, from 1 to 4.
    pub threads: usize,
    /// How requests are read.
    pub reader: Reader,
    /// What reading and compiling one grammar may cost.
    pub limits: Limits,
    /// Where misses and troubles with the folder are told. The default is the `log` crate.
    pub log: Logger,
}

impl Default for CacheOptions {
    fn default() -> Self {
        Self {
            max_bytes: 1 << 30,
            folder: None,
            max_folder_bytes: 16 << 30,
            threads: std::thread::available_parallelism().map_or(1, |cores| (cores.get() / 4).clamp(1, 4)),
            reader: Reader::default(),
            limits: Limits::in_force(),
            log: Arc::new(|level, message| log::log!(level, "{message}")),
        }
    }
}

/// What a [`Cache`] holds, and what it has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct CacheStats {
    /// The lookups that found their grammar in memory.
    pub hits: u64,
    /// Those that loaded it from the folder.
    pub loads: u64,
    /// Those that had to compile it.
    pub compiles: u64,
    /// The grammars that were dropped to stay under the cap.
    pub evictions: u64,
    /// The grammars in memory.
    pub grammars: usize,
    /// About the memory that they take.
    pub bytes: usize,
    /// The grammars that are being precomputed, or are waiting for that.
    pub pending: usize,
}

/// Compiled grammars for one vocabulary. Many threads can share it, and those that ask for one grammar at the same
/// time compile it once. Dropping it cancels its precomputing.
pub struct Cache {
    vocabulary: Vocabulary,
    reader: Reader,
    keys_by_text: Memo<Key>,
    turns: Turns,
    store: Arc<Store>,
    background: Background,
    hits: AtomicU64,
    loads: AtomicU64,
    compiles: AtomicU64,
}

/// The part that background threads use.
struct Store {
    shelf: Mutex<Shelf>,
    folder: Option<Folder>,
    /// How each grammar is compiled at first.
    options: CompileOptions,
    log: Logger,
}

impl Cache {
    /// An empty cache. It is an error if the folder is missing and cannot be made.
    pub fn new(vocabulary: &Vocabulary, options: CacheOptions) -> Result<Self> {
        let CacheOptions { max_bytes, folder, max_folder_bytes, threads, reader, limits, log } = options;
        let folder = folder.map(|path| Folder::open(&path, max_folder_bytes, vocabulary, log.clone())).transpose()?;
        let options = CompileOptions { precompute: false, threads: Some(1), limits, ..CompileOptions::default() };
        let store = Arc::new(Store { shelf: Mutex::new(Shelf::new(max_bytes)), folder, options, log });
        let worker = Arc::clone(&store);
        let background = Background::new(threads, Box::new(move |key, may_go_on| worker.precompute(key, may_go_on)));
        let (keys_by_text, turns, hits, loads, compiles) = Default::default();
        Ok(Self {
            vocabulary: vocabulary.clone(),
            reader,
            keys_by_text,
            turns,
            store,
            background,
            hits,
            loads,
            compiles,
        })
    }

    /// The compiled grammar for a request. A text that came before costs one hash.
    pub fn get(&self, request: Request) -> Result<CompiledGrammar> {
        self.limited(|| {
            let text = request.key()?;
            let parse_and_compile = || {
                let grammar = self.reader.read(request)?;
                let key = Key::of_grammar(&grammar, &self.vocabulary)?;
                self.keys_by_text.put(text, key);
                self.compile_under(key, &grammar)
            };
            self.turns.find_or_make(text, || self.known_by_text(text), parse_and_compile)
        })
    }

    /// Like [`get`](Self::get), but only for a text that came before and is still in memory. It never takes long.
    pub fn find(&self, request: Request) -> Option<CompiledGrammar> {
        self.known_by_text(self.limited(|| request.key()).ok()?)
    }

    /// The compiled form of a grammar that is already parsed.
    pub fn compile(&self, grammar: &Grammar) -> Result<CompiledGrammar> {
        self.limited(|| self.compile_under(Key::of_grammar(grammar, &self.vocabulary)?, grammar))
    }

    fn limited<T>(&self, job: impl FnOnce() -> T) -> T {
        self.store.options.limits.apply(job)
    }

    fn known_by_text(&self, text: Key) -> Option<CompiledGrammar> {
        self.in_memory(self.keys_by_text.get(text)?)
    }

    fn compile_under(&self, key: Key, grammar: &Grammar) -> Result<CompiledGrammar> {
        self.turns.find_or_make(key, || self.in_memory(key), || self.bring_in(key, grammar))
    }

    fn in_memory(&self, key: Key) -> Option<CompiledGrammar> {
        let mut shelf = lock(&self.store.shelf);
        let entry = shelf.get(key)?;
        let (compiled, awaits_precompute) = (entry.compiled.clone(), entry.awaits_precompute);
        shelf.weigh(key);
        drop(shelf);
        if awaits_precompute {
            // The queue may have been full before.
            self.background.submit(key);
        }
        self.hits.fetch_add(1, Relaxed);
        Some(compiled)
    }

    fn bring_in(&self, key: Key, grammar: &Grammar) -> Result<CompiledGrammar> {
        let Store { shelf, folder, options, log } = &*self.store;
        grammar.warnings().iter().for_each(|warning| log(Level::Warn, warning.clone()));
        if let Some(compiled) = folder.as_ref().and_then(|folder| folder.load(key)) {
            self.loads.fetch_add(1, Relaxed);
            lock(shelf).insert(key, Entry::new(grammar, compiled.clone(), false));
            return Ok(compiled);
        }
        log(Level::Info, format!("cache miss: compiling {}", name_of(key)));
        let compiled = crate::compile(grammar, &self.vocabulary, options)?;
        self.compiles.fetch_add(1, Relaxed);
        lock(shelf).insert(key, Entry::new(grammar, compiled.clone(), true));
        self.background.submit(key);
        Ok(compiled)
    }

    /// What it holds, and what it has done.
    pub fn stats(&self) -> CacheStats {
        let [hits, loads, compiles] = [&self.hits, &self.loads, &self.compiles].map(|count| count.load(Relaxed));
        let (pending, shelf) = (self.background.pending(), lock(&self.store.shelf));
        CacheStats {
            hits,
            loads,
            compiles,
            evictions: shelf.evictions,
            grammars: shelf.len(),
            bytes: shelf.bytes,
            pending,
        }
    }

    /// Drops every grammar from memory, and cancels its precompute. Those that are in use live on with their matchers.
    pub fn clear(&self) {
        lock(&self.store.shelf).clear();
    }

    /// Blocks until the grammars that are queued have been precomputed and saved.
    pub fn wait(&self) {
        self.background.wait();
    }

    /// Ends the background threads, so that none holds a lock across a `fork`. The cache goes on serving.
    pub fn pause(&self) {
        self.background.pause();
    }

    /// Undoes one [`pause`](Self::pause). After a `fork`, call it in both processes.
    pub fn resume(&self) {
        self.background.resume();
    }
}

impl Store {
    /// Finishes one grammar and saves it. That is given up if the grammar leaves the shelf, and put off by a pause.
    fn precompute(&self, key: Key, may_go_on: &dyn Fn() -> ControlFlow<()>) -> ControlFlow<()> {
        let Some(claim) = lock(&self.shelf).peek(key).and_then(Entry::claim) else { return ControlFlow::Continue(()) };
        let progress = |_| if claim.has_lapsed() { ControlFlow::Break(()) } else { may_go_on() };
        let precomputed = claim.compiled.precompute_with_progress(progress);
        lock(&self.shelf).weigh(key);
        match precomputed.and_then(|()| self.save(key, &claim.compiled, progress)) {
            Ok(()) => {}
            Err(Error::Cancelled) if claim.has_lapsed() => {}
            Err(Error::Cancelled) => {
                lock(&self.shelf).peek(key).into_iter().for_each(|entry| entry.awaits_precompute = true);
                return ControlFlow::Break(());
            }
            Err(error) => (self.log)(Level::Warn, format!("{} stays lazy: {error}", name_of(key))),
        }
        ControlFlow::Continue(())
    }

    fn save(&self, key: Key, lazy: &CompiledGrammar, progress: impl Fn(Progress) -> ControlFlow<()>) -> Result<()> {
        let Some(folder) = self.folder.as_ref().filter(|folder| folder.has_room()) else { return Ok(()) };
        // A blob needs tables that were filled in order. `to_bytes` would make those too, but cannot be cancelled.
        let (options, grammar) = (CompileOptions { precompute: true, ..self.options }, lazy.grammar()?);
        let eager = options.limits.apply(|| compile_with_progress(grammar, &lazy.vocabulary(), &options, progress))?;
        folder.save(key, &eager.to_bytes()?);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_precompute_is_given_up_when_its_grammar_is_evicted() {
        let vocabulary = Vocabulary::new((0..=255).map(|byte| vec![byte]), &[], &[]).unwrap();
        let options = CacheOptions { max_bytes: 100_000, threads: 0, ..CacheOptions::default() };
        let (cache, grammar) = (Cache::new(&vocabulary, options).unwrap(), Grammar::from_regex("abc").unwrap());
        let compiled = cache.compile(&grammar).unwrap();
        let crowd_out = || {
            ["x", "y", "z"].into_iter().for_each(|pattern| drop(cache.get(Request::Regex(pattern)).unwrap()));
            ControlFlow::Continue(())
        };
        let outcome = cache.store.precompute(Key::of_grammar(&grammar, &vocabulary).unwrap(), &crowd_out);
        assert!(outcome.is_continue() && !compiled.stats().complete);
    }
}
