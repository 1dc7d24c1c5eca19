//! Replaces a file whole or not at all. It serves the other cera crates, and is no public promise.
//!
//! The new contents go to a draft beside the file, which is then renamed. The file keeps its
//! permissions.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tempfile::{NamedTempFile, TempPath};

/// Starts a draft's name, which goes on with the file's stem and a `-`. A killed process leaves it.
pub const DRAFT_PREFIX: &str = ".cera-partial-";

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// How long a file may be in another program's hands.
const PATIENCE: Duration = Duration::from_secs(2);

/// Runs `change`, which renames or removes. Windows refuses that while a program has the file open,
/// as a virus scanner has each new one for a moment, so there it is tried again.
pub fn patiently(change: impl Fn() -> io::Result<()>) -> io::Result<()> {
    // `ERROR_ACCESS_DENIED` and `ERROR_SHARING_VIOLATION`.
    let is_held = |error: &io::Error| cfg!(windows) && matches!(error.raw_os_error(), Some(5 | 32));
    let started = Instant::now();
    loop {
        match change() {
            Err(error) if is_held(&error) && started.elapsed() > PATIENCE => {
                let message = format!("it is read-only, or open in another program: {error}");
                return Err(io::Error::new(error.kind(), message));
            }
            Err(error) if is_held(&error) => std::thread::sleep(Duration::from_millis(20)),
            outcome => return outcome,
        }
    }
}

/// Puts `bytes` at `path`, as [`Draft::new`] does.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    Draft::new(path, |file| file.write_all(bytes))?.commit()
}

/// A file's next contents, whole and on disk. If it is dropped, the file stays as it was.
///
/// It holds no handle, so that any number can be made before the first is committed.
#[derive(Debug)]
pub struct Draft {
    contents: TempPath,
    path: PathBuf,
    /// Whether the contents are copied into the file, as it is a pipe or a device.
    is_copied: bool,
}

impl Draft {
    /// Lets `fill` write a file whose name cera chose, in a folder that exists.
    ///
    /// A link there is replaced, so that a checkout cannot steer the write to another file.
    pub fn new<E: From<io::Error>>(
        path: &Path,
        fill: impl FnOnce(&mut File) -> Result<(), E>,
    ) -> Result<Self, E> {
        // The stem is cut, as the file's name may be as long as a name can be.
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let prefix = format!("{DRAFT_PREFIX}{}-", &stem[..stem.floor_char_boundary(64)]);
        // `create_new` gives the usual permissions, where tempfile's own are private.
        let mut draft = tempfile::Builder::new()
            .prefix(&prefix)
            .make_in(path.parent().unwrap_or(path), |path| File::create_new(path))?;
        // First, so that what is private is at no time readable by others.
        if let Some(old) = fs::symlink_metadata(path).ok().filter(fs::Metadata::is_file) {
            draft.as_file().set_permissions(old.permissions())?;
        }
        fill(draft.as_file_mut())?;
        draft.as_file().sync_all()?;
        Ok(Draft { contents: draft.into_temp_path(), path: path.to_owned(), is_copied: false })
    }

    /// As [`new`](Self::new), for a path that the user typed: a link is followed, and a pipe or a
    /// device is written into.
    pub fn following<E: From<io::Error>>(
        path: &Path,
        fill: impl FnOnce(&mut File) -> Result<(), E>,
    ) -> Result<Self, E> {
        if !is_special(path) {
            return Self::new(&resolve(path)?, fill);
        }
        let mut draft = NamedTempFile::new()?;
        fill(draft.as_file_mut())?;
        Ok(Draft { contents: draft.into_temp_path(), path: path.to_owned(), is_copied: true })
    }

    /// Puts the contents in place.
    pub fn commit(mut self) -> io::Result<()> {
        if self.is_copied {
            io::copy(&mut File::open(&self.contents)?, &mut File::create(&self.path)?)?;
            return Ok(());
        }
        // On Windows tempfile's own rename takes no long path, and replaces no file that is being read.
        patiently(|| fs::rename(&self.contents, &self.path))?;
        self.contents.disable_cleanup(true);
        Ok(())
    }
}

/// Whether `path` is a pipe or a device, where what is written cannot be taken back.
pub fn is_special(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir())
}

/// The one spelling of the file that a write to `path` reaches, whether or not it is there yet.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    if path.is_dir() {
        return Err(io::Error::new(io::ErrorKind::IsADirectory, "it is a folder"));
    }
    if is_special(path) {
        return Ok(path.to_owned());
    }
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let folder = path.parent().unwrap_or(&path);
        if let Ok(next) = fs::read_link(&path) {
            path = folder.join(next);
        } else if folder.is_dir() {
            return Ok(folder.canonicalize()?.join(path.file_name().unwrap_or_default()));
        } else {
            let message = format!("there is no folder {}", folder.display());
            return Err(io::Error::new(io::ErrorKind::NotFound, message));
        }
    }
    Err(io::Error::other("its links form a cycle"))
}
