//! A folder of blobs that many processes read and write at once. Each write is atomic, so there are no locks.
//!
//! A blob is found by its [`blob_name`]. Blobs under other names are found too, by reading them all once.
//! Nothing in the folder can fail a request: a file that is not what it should be is a miss.

use std::collections::HashMap;
use std::io::ErrorKind::{NotFound, PermissionDenied, ReadOnlyFilesystem};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use log::Level;
use mask_cache::TABLES_VERSION;

use super::Logger;
use super::key::Key;
use crate::file::at_path;
use crate::{BlobError, BlobInfo, CompiledGrammar, ErrorKind, Grammar, Result, Vocabulary, write_atomically};

const EXTENSION: &str = "pmask";

/// The file name under which a [`Cache`](super::Cache) looks for this grammar's blob in its folder.
pub fn blob_name(grammar: &Grammar, vocabulary: &Vocabulary) -> Result<String> {
    Key::of_grammar(grammar, vocabulary).map(name_of)
}

pub(super) fn name_of(key: Key) -> String {
    format!("{key}.{EXTENSION}")
}

pub(super) struct Folder {
    path: PathBuf,
    vocabulary: Vocabulary,
    log: Logger,
    max_bytes: u64,
    /// How much more may be written. It is counted when first needed.
    room: OnceLock<AtomicU64>,
    otherwise_named: OnceLock<HashMap<Key, PathBuf>>,
}

impl Folder {
    pub fn open(path: &Path, max_bytes: u64, vocabulary: &Vocabulary, log: Logger) -> Result<Self> {
        let path = std::fs::create_dir_all(path).and_then(|()| std::path::absolute(path)).map_err(at_path(path))?;
        let (room, otherwise_named) = Default::default();
        Ok(Self { path, vocabulary: vocabulary.clone(), log, max_bytes, room, otherwise_named })
    }

    pub fn load(&self, key: Key) -> Option<CompiledGrammar> {
        let load = |path: &Path| self.report(path, self.read_compiled(path, key));
        load(&self.path.join(name_of(key))).or_else(|| load(self.otherwise_named().get(&key)?))
    }

    fn read_compiled(&self, path: &Path, key: Key) -> Result<CompiledGrammar> {
        let blob = std::fs::read(path).map_err(at_path(path))?;
        if self.key_of(&blob)? != Some(key) {
            return Err(BlobError::Damaged("it holds something other than its name says").into());
        }
        CompiledGrammar::from_bytes(&blob, &self.vocabulary)
    }

    /// `None` if the blob is for another model or another release.
    fn key_of(&self, blob: &[u8]) -> Result<Option<Key>> {
        let info = BlobInfo::read(blob)?;
        let is_usable = info.version == TABLES_VERSION && info.is_for(&self.vocabulary);
        is_usable.then(|| Key::of_grammar(&Grammar::from_recipe(&info.recipe)?, &self.vocabulary)).transpose()
    }

    fn otherwise_named(&self) -> &HashMap<Key, PathBuf> {
        let has_other_name =
            |path: &PathBuf| !path.file_stem().and_then(|stem| stem.to_str()).is_some_and(Key::is_spelled_by);
        let with_key = |path: PathBuf| {
            let key = std::fs::read(&path).map_err(at_path(&path)).and_then(|blob| self.key_of(&blob));
            Some((self.report(&path, key)??, path))
        };
        self.otherwise_named.get_or_init(|| self.blobs().filter(has_other_name).filter_map(with_key).collect())
    }

    fn blobs(&self) -> impl Iterator<Item = PathBuf> {
        let paths = self.path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter(|path| path.extension().is_some_and(|extension| extension == EXTENSION))
    }

    fn report<T>(&self, path: &Path, result: Result<T>) -> Option<T> {
        let error = match result {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        if error.kind() != ErrorKind::Io(NotFound) {
            (self.log)(Level::Warn, format!("skipping a blob: {}", error.in_file(path)));
        }
        None
    }

    fn room(&self) -> &AtomicU64 {
        self.room.get_or_init(|| {
            let used = self.blobs().filter_map(|path| Some(path.metadata().ok()?.len())).sum();
            self.max_bytes.saturating_sub(used).into()
        })
    }

    /// False once the folder has turned out to be full or read-only.
    pub fn has_room(&self) -> bool {
        self.room().load(Relaxed) > 0
    }

    pub fn save(&self, key: Key, blob: &[u8]) {
        if self.room().try_update(Relaxed, Relaxed, |room| room.checked_sub(blob.len() as u64)).is_err() {
            return self.stop_writing("full");
        }
        let Err(error) = write_atomically(self.path.join(name_of(key)), blob) else { return };
        match error.kind() {
            ErrorKind::Io(PermissionDenied | ReadOnlyFilesystem) => self.stop_writing("read-only"),
            _ => (self.log)(Level::Warn, format!("a blob was not saved: {error}")),
        }
    }

    fn stop_writing(&self, why: &str) {
        self.room().store(0, Relaxed);
        (self.log)(Level::Info, format!("{} is {why}, so no more blobs are saved there", self.path.display()));
    }
}
