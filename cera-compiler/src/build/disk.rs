//! Changes a `generated/` folder so that each file is whole at every moment.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cera_files::Draft;

use super::Report;
use super::tree::Listing;
use crate::back::Target;
use crate::{Diagnostic, store};

/// Starts the name of a manifest's [`Draft`]. That is whole before any file is put in place, so
/// after a kill it tells which of them are ours.
pub(super) const PARTIAL_MANIFEST: &str = ".cera-partial-cera-manifest-";

/// Waits for other builds of these folders. They stay locked until the result is dropped.
///
/// Where a folder cannot be locked, each file is still replaced whole.
pub(super) fn lock(tree: &[Listing]) -> Vec<fs::File> {
    // One order for all, so that builds of overlapping trees cannot wait for each other.
    let used =
        tree.iter().filter(|it| !it.sources.is_empty() || it.dir.join(store::FOLDER).exists());
    let mut dirs: Vec<&PathBuf> = used.map(|it| &it.identity).collect();
    dirs.sort();
    // The limit leaves file handles for the work itself.
    dirs.into_iter().take(128).flat_map(|dir| lock_folder(dir)).collect()
}

/// As [`lock`], for one folder.
pub(super) fn lock_folder(dir: &Path) -> io::Result<fs::File> {
    let file = if cfg!(windows) {
        // Windows locks no folder. A file in it would be litter, and would make cargo run a build
        // script again. `CERA_CACHE_DIR` does not count, as two builds may differ in it.
        let locks = dirs::cache_dir().ok_or(io::ErrorKind::NotFound)?.join("cera").join("locks");
        let name = store::sha256(dir.canonicalize()?.as_os_str().as_encoded_bytes());
        fs::create_dir_all(&locks)?;
        fs::File::options().write(true).create(true).truncate(false).open(locks.join(name))?
    } else {
        fs::File::open(dir)?
    };
    file.lock().map(|()| file)
}

/// Reads a generated file, with the line ends that it was written with.
pub(super) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let is_binary = path.extension().is_some_and(|it| it == Target::Spirv.extension());
    if is_binary { fs::read(path) } else { store::read_text(path).map(String::into_bytes) }
}

pub(super) fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// What a build does to one folder.
#[derive(Default)]
pub(super) struct Changes {
    pub dir: PathBuf,
    /// The manifest comes last.
    pub write: Vec<(PathBuf, Vec<u8>)>,
    pub remove: Vec<PathBuf>,
    /// Left by a build that was killed.
    pub partial: Vec<PathBuf>,
    /// Schedules of no kernel, which stay.
    pub orphans: Vec<PathBuf>,
}

impl Changes {
    /// It comes after what is to be removed: where case does not count, that may be this very file.
    pub fn want(&mut self, path: &Path, bytes: &[u8]) {
        let goes =
            self.remove.iter().any(|it| name(it).to_lowercase() == name(path).to_lowercase());
        if goes || !read(path).is_ok_and(|present| present == bytes) {
            self.write.push((path.to_owned(), bytes.to_owned()));
        }
    }

    /// One error for each change. What only a `forced` check finds, only a forced build mends.
    pub fn drift(&self, forced: bool) -> impl Iterator<Item = Diagnostic> {
        let help = if forced { "run `cargo cera build --force`" } else { "run `cargo cera build`" };
        let written = self
            .write
            .iter()
            .map(|(path, _)| (path, if path.exists() { "stale" } else { "missing" }));
        let removed = self.remove.iter().map(|path| (path, "no longer needed"));
        written.chain(removed).map(move |(path, state)| {
            Diagnostic::error(format!("{} is {state}", path.display())).help(help)
        })
    }

    /// Writes every file under another name first, so that a full disk changes nothing.
    pub fn apply(self, report: &mut Report) -> Result<(), Diagnostic> {
        let failed = |verb: &str, path: &Path, error: io::Error| {
            Diagnostic::error(format!("cannot {verb} {}: {error}", path.display()))
        };
        let (manifests, halves): (Vec<_>, Vec<_>) =
            self.partial.iter().partition(|path| name(path).starts_with(PARTIAL_MANIFEST));
        // They do no harm where they are.
        let discard = |path| drop(fs::remove_file(path));
        halves.into_iter().for_each(discard);
        let mut staged = Vec::new();
        for (path, bytes) in &self.write {
            let draft = fs::create_dir_all(&self.dir)
                .and_then(|()| Draft::new(path, |file| file.write_all(bytes)));
            staged.push(draft.map_err(|error| failed("write", path, error))?);
        }
        // Removing comes first: after a rename that changed only case, both may be one file.
        for path in self.remove.iter().filter(|path| path.exists()) {
            cera_files::patiently(|| fs::remove_file(path))
                .map_err(|error| failed("remove", path, error))?;
            report.removed.push(path.clone());
        }
        for (file, (path, _)) in staged.into_iter().zip(self.write) {
            file.commit().map_err(|error| failed("write", &path, error))?;
            report.written.push(path);
        }
        manifests.into_iter().for_each(discard);
        if !self.remove.is_empty() || !self.partial.is_empty() {
            // This succeeds only if the folder is now empty.
            let _ = fs::remove_dir(&self.dir);
        }
        Ok(())
    }
}
