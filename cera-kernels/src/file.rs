//! Writes a file whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// Puts `bytes` at `path`.
pub(crate) fn write_whole(path: &Path, bytes: io::Result<Vec<u8>>) -> Result<()> {
    bytes
        .and_then(|bytes| replace(path, &bytes[..]))
        .map_err(|source| Error::Write { path: path.to_owned(), source })
}

/// Room on disk for what will [`replace`] `path`. It has no name, so even a process that is killed
/// leaves nothing behind.
pub(crate) fn spool(path: &Path) -> io::Result<File> {
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Ok(metadata) if !metadata.is_file() => tempfile::tempfile(),
        _ => tempfile::tempfile_in(locate(path).1),
    }
}

/// Puts `contents` at `path` through a temporary file beside it, which is renamed once it is complete.
pub(crate) fn replace(path: &Path, mut contents: impl Read) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // A rename would put a plain file in the place of a pipe or a device.
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return io::copy(&mut contents, &mut File::create(path)?).map(drop);
    }
    let (path, folder) = locate(path);
    // `create_new` gives the usual permissions, where a temporary file's are private.
    let mut file = tempfile::Builder::new()
        .prefix(".cera-audio")
        .make_in(folder, |path| File::create_new(path))?;
    io::copy(&mut contents, file.as_file_mut())?;
    if let Some(metadata) = existing {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

/// The file and its folder, beyond any symbolic link, which a rename would replace.
fn locate(path: &Path) -> (PathBuf, PathBuf) {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new(".")).to_owned();
    (path, folder)
}
