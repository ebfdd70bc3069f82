//! One model's folder in the Hugging Face cache.
//!
//! ```text
//! models--<owner>--<name>/refs/<revision>              the commit of a branch or a tag
//!                         snapshots/<commit>/<file>    a file, or a link to it
//!                         .no_exist/<commit>/<file>    an empty mark: the commit has no such file
//! ```
//!
//! Invariant: a file appears whole or not at all, so processes can share the folder without locks.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::Commit;
use crate::LoadErrorKind;
use crate::source::HubId;

pub(super) struct ModelCache {
    folder: PathBuf,
}

impl ModelCache {
    pub(super) fn new(cache_folder: &Path, id: HubId) -> Self {
        Self { folder: cache_folder.join(format!("models--{}--{}", id.owner, id.name)) }
    }

    pub(super) fn commit_of(&self, revision: &str) -> Option<Commit> {
        Commit::parse(revision).or_else(|| Commit::parse(fs::read_to_string(self.reference(revision)).ok()?.trim()))
    }

    pub(super) fn set_commit(&self, revision: &str, commit: &Commit) -> Result<(), LoadErrorKind> {
        write(self.reference(revision), commit.0.as_bytes())
    }

    /// Whether the cache has the file, or knows that the commit lacks it.
    pub(super) fn knows(&self, commit: &Commit, name: &str) -> bool {
        self.file(commit, name).exists() || self.absence_mark(commit, name).exists()
    }

    /// Stores a file, or with `None` the fact that the commit lacks it.
    pub(super) fn store(&self, commit: &Commit, name: &str, content: Option<&[u8]>) -> Result<(), LoadErrorKind> {
        match content {
            Some(content) => write(self.file(commit, name), content),
            None => write(self.absence_mark(commit, name), b""),
        }
    }

    pub(super) fn file(&self, commit: &Commit, name: &str) -> PathBuf {
        self.snapshot(commit).join(name)
    }

    pub(super) fn snapshot(&self, commit: &Commit) -> PathBuf {
        self.folder.join("snapshots").join(&commit.0)
    }

    fn absence_mark(&self, commit: &Commit, name: &str) -> PathBuf {
        self.folder.join(".no_exist").join(&commit.0).join(name)
    }

    fn reference(&self, revision: &str) -> PathBuf {
        self.folder.join("refs").join(revision)
    }
}

fn write(path: PathBuf, content: &[u8]) -> Result<(), LoadErrorKind> {
    write_atomically(&path, content).map_err(|error| LoadErrorKind::HubCache { path, error })
}

fn write_atomically(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = path.parent().expect("cache files are inside the model's folder");
    fs::create_dir_all(folder)?;
    // tempfile's own files are private to their owner, and a cache may have several users.
    let mut draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    draft.write_all(content)?;
    draft.persist(path)?;
    Ok(())
}
