//! The files that targets start from and write.

use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A path of this repository.
pub fn ours(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// The contents of our files in `dirs` that end in one of `extensions`.
pub fn read_all(dirs: &[&str], extensions: &[&str]) -> Vec<Vec<u8>> {
    let paths = dirs.iter().flat_map(|dir| fs::read_dir(ours(dir)).unwrap());
    let paths = paths.map(|entry| entry.unwrap().path());
    let wanted =
        paths.filter(|path| extensions.iter().any(|it| path.extension() == Some(it.as_ref())));
    wanted.map(|path| fs::read(path).unwrap()).collect()
}

/// Whether a path in `text` could lead out of the target's own folder.
pub fn may_escape(text: &str) -> bool {
    ["\"/", "\"\\", "</", "<\\", "../", "..\\", "\\u"].iter().any(|start| text.contains(start))
}
