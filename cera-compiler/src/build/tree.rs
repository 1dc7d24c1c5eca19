//! Finds the shaders in and below a folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::front::Language;
use crate::{Diagnostic, store};

/// One folder of the tree.
pub(super) struct Listing {
    pub dir: PathBuf,
    /// The same for every path that leads to it.
    pub identity: PathBuf,
    pub sources: Vec<PathBuf>,
    /// Its other files, which may be includes.
    pub others: Vec<PathBuf>,
}

/// Every folder, sorted, but for `generated/`, hidden ones and caches such as cargo's `target/`.
pub(super) fn walk(root: &Path) -> Result<Vec<Listing>, Diagnostic> {
    let (mut tree, mut seen) = (Vec::new(), HashSet::new());
    let mut pending = vec![root.to_owned()];
    while let Some(dir) = pending.pop() {
        let unreadable =
            |error| Diagnostic::error(format!("cannot read the folder {}: {error}", dir.display()));
        let identity = dir.canonicalize().map_err(unreadable)?;
        if !seen.insert(identity.clone()) {
            continue;
        }
        let mut paths = entries(&dir).map_err(unreadable)?;
        paths.retain(|path| {
            !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
        });
        let (dirs, files): (Vec<_>, Vec<_>) = paths.into_iter().partition(|path| path.is_dir());
        // Where case does not count, `Generated` is that folder too.
        let outputs = dir.join(store::FOLDER).canonicalize().ok();
        let is_ours = |dir: &PathBuf| {
            (outputs.is_none() || dir.canonicalize().ok() != outputs)
                && !dir.join("CACHEDIR.TAG").exists()
        };
        pending.extend(dirs.into_iter().filter(is_ours).rev());
        let (sources, others) = files.into_iter().partition(|path| Language::of(path).is_some());
        tree.push(Listing { dir, identity, sources, others });
    }
    Ok(tree)
}

/// What is in `dir`, sorted.
pub(super) fn entries(dir: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut paths = std::fs::read_dir(dir)?
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}
