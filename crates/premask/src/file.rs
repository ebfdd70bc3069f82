//! Reads and writes whole files, with errors that name them.

use std::io::{self, Write};
use std::path::Path;

use crate::{Error, Result};

pub(crate) fn at_path(path: &Path) -> impl FnOnce(io::Error) -> Error {
    |error| Error::Io { error, path: path.into() }
}

/// Replaces the file at `path` with `bytes`. If this fails or is killed, the earlier file is still whole.
pub fn write_atomically(path: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
    replace(path.as_ref(), bytes).map_err(at_path(path.as_ref()))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let earlier = path.metadata().ok();
    if earlier.as_ref().is_some_and(|earlier| !earlier.is_file()) {
        // A device or a pipe must be written to, not replaced.
        return std::fs::write(path, bytes);
    }
    let target = if earlier.is_some() { path.canonicalize()? } else { std::path::absolute(path)? };
    // Creating the file ourselves gives it the usual permissions, where a temporary file would be private.
    let create = |path: &Path| std::fs::File::create_new(path);
    let mut file = tempfile::Builder::new().prefix(".premask-").make_in(target.parent().unwrap_or(&target), create)?;
    earlier.map_or(Ok(()), |earlier| file.as_file().set_permissions(earlier.permissions()))?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(target)?;
    Ok(())
}
