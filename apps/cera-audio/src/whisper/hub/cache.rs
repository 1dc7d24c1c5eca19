//! One model's part of the hub's cache.
//!
//! `blobs/CHECKSUM` holds the contents, `snapshots/COMMIT/NAME` links to it, and `refs/main` names
//! the commit. Each appears only once it is complete.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::{Error, Result};

const SHA1_DIGITS: usize = 40;
const SHA256_DIGITS: usize = 64;

pub(super) struct Repository {
    folder: PathBuf,
    locks: PathBuf,
    symlinks: bool,
}

impl Repository {
    /// The place of `id` in `cache`, if `id` has the form `OWNER/NAME` or `NAME`.
    pub fn new(cache: &Path, id: &str, symlinks: bool) -> Option<Self> {
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let is_name = |part: &str| {
            part.starts_with(is_word)
                && part.ends_with(is_word)
                && part.chars().all(|c| is_word(c) || ".-".contains(c))
                && !part.contains("--")
                && !part.contains("..")
        };
        let name = format!("models--{}", id.replace('/', "--"));
        (id.split('/').count() <= 2 && id.split('/').all(is_name)).then(|| Self {
            folder: cache.join(&name),
            locks: cache.join(".locks").join(&name),
            symlinks,
        })
    }

    fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }

    /// The folder of the main branch, if it has all of `names`. A damaged file is removed.
    pub fn verified(&self, names: &[&str]) -> Result<Option<PathBuf>> {
        let commit = fs::read_to_string(self.folder.join("refs/main")).unwrap_or_default();
        let folder = self.snapshot(commit.trim());
        if !is_checksum(commit.trim()) || !names.iter().all(|name| folder.join(name).is_file()) {
            return Ok(None);
        }
        for path in names.iter().map(|name| folder.join(name)) {
            // Where the system has no links, the file stands here itself and its checksum is lost.
            let Ok(blob) = fs::read_link(&path) else { continue };
            let checksum = blob.file_name().and_then(|name| name.to_str()).unwrap_or_default();
            if is_checksum(checksum) && !is_intact(&path, checksum)? {
                let blob = self.folder.join("blobs").join(checksum);
                fs::remove_file(&blob).map_err(unwritable(&blob))?;
                let problem =
                    "it is damaged, and was removed from the cache; run again to fetch it anew";
                return Err(Error::Malformed { path, problem: problem.into() });
            }
        }
        Ok(Some(folder))
    }

    /// Puts `name` in the snapshot of `commit`. If its contents are missing, `download` is given
    /// a path to write them to.
    pub fn add(
        &self,
        commit: &str,
        name: &str,
        checksum: &str,
        download: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<()> {
        let (blobs, snapshot) = (self.folder.join("blobs"), self.snapshot(commit));
        for folder in [&blobs, &snapshot, &self.locks] {
            fs::create_dir_all(folder).map_err(unwritable(folder))?;
        }
        // The Python client takes the same lock.
        let lock = self.locks.join(format!("{checksum}.lock"));
        let held = File::create(&lock).map_err(unwritable(&lock))?;
        // Some network file systems have no locks. There the checksums are the only guard.
        let _ = held.lock();

        let (blob, entry) = (blobs.join(checksum), snapshot.join(name));
        if entry.is_file() && is_intact(&entry, checksum)? {
            return Ok(());
        }
        let part = blobs.join(format!("{checksum}.incomplete"));
        let is_new = !(blob.is_file() && is_intact(&blob, checksum)?);
        if is_new {
            let done =
                download(&part).and_then(|()| fs::rename(&part, &blob).map_err(unwritable(&blob)));
            done.inspect_err(|_| drop(fs::remove_file(&part)))?;
        }
        let _ = fs::remove_file(&entry);
        if self.symlinks && link(&Path::new("../../blobs").join(checksum), &entry).is_ok() {
            return Ok(());
        }
        if is_new {
            return fs::rename(&blob, &entry).map_err(unwritable(&entry));
        }
        // Other snapshots may link to a blob that was there before.
        fs::copy(&blob, &part).and_then(|_| fs::rename(&part, &entry)).map_err(unwritable(&entry))
    }

    /// Makes `commit` the main branch, and returns its folder.
    pub fn set_main(&self, commit: &str) -> Result<PathBuf> {
        let refs = self.folder.join("refs");
        fs::create_dir_all(&refs).map_err(unwritable(&refs))?;
        let main = refs.join("main");
        cera_files::write(&main, commit.as_bytes()).map_err(unwritable(&main))?;
        Ok(self.snapshot(commit))
    }
}

fn unwritable(path: &Path) -> impl Fn(io::Error) -> Error {
    move |source| Error::Write { path: path.to_owned(), source }
}

#[cfg(unix)]
fn link(target: &Path, entry: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, entry)
}

#[cfg(windows)]
fn link(target: &Path, entry: &Path) -> io::Result<()> {
    // Windows follows a link only if its target is written with backslashes.
    std::os::windows::fs::symlink_file(target.components().collect::<PathBuf>(), entry)
}

#[cfg(not(any(unix, windows)))]
fn link(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(super) fn is_checksum(text: &str) -> bool {
    [SHA1_DIGITS, SHA256_DIGITS].contains(&text.len())
        && text.bytes().all(|c| c.is_ascii_hexdigit())
}

/// Whether a file has the hub's `checksum`: SHA-256 for a large file, and git's id for a small one.
pub(super) fn is_intact(path: &Path, checksum: &str) -> Result<bool> {
    let actual = File::open(path).and_then(|file| match checksum.len() {
        SHA256_DIGITS => hash(Sha256::new(), file),
        _ => hash(Sha1::new_with_prefix(format!("blob {}\0", file.metadata()?.len())), file),
    });
    let actual = actual.map_err(|source| Error::Read { path: path.to_owned(), source })?;
    Ok(actual.eq_ignore_ascii_case(checksum))
}

fn hash(mut hasher: impl Digest, mut file: File) -> io::Result<String> {
    let mut chunk = vec![0; 1 << 20];
    loop {
        match file.read(&mut chunk)? {
            0 => return Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()),
            count => hasher.update(&chunk[..count]),
        }
    }
}
