//! Writes a file whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use crate::{Error, Result};

/// Puts `bytes` at `path` through a temporary file beside it, which is renamed once it is complete.
pub(crate) fn write_whole(path: &Path, bytes: io::Result<Vec<u8>>) -> Result<()> {
    bytes
        .and_then(|bytes| replace(path, &bytes))
        .map_err(|source| Error::Write { path: path.to_owned(), source })
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // A rename would put a plain file in the place of a pipe or a device.
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return File::create(path)?.write_all(bytes);
    }
    // Likewise in the place of a symbolic link.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    // `create_new` gives the usual permissions, where a temporary file's are private.
    let mut file = tempfile::Builder::new()
        .prefix(".cera-audio")
        .make_in(folder.unwrap_or(Path::new(".")), |path| File::create_new(path))?;
    file.as_file_mut().write_all(bytes)?;
    if let Some(metadata) = existing {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
