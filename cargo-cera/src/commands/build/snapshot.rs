//! The state of every file that could change what a build does.
//!
//! A build's own list of inputs will not do: one that fails stops early, and cannot list a file
//! that is missing. So this follows each line that looks like an include or an import, to every
//! place where the file could be. One file too many costs only a build with nothing to do.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use cera_compiler::build;
use cera_compiler::internal::source::SourceFile;

use super::Folders;

#[derive(PartialEq)]
pub struct Snapshot {
    folders: Folders,
    /// For each file that exists, a hash of its text and of when it was saved.
    files: BTreeMap<PathBuf, Option<u64>>,
    /// The files that exist, by their canonical paths.
    identities: HashSet<PathBuf>,
}

impl Snapshot {
    /// Reads the shaders, the packages, the manifests and `others`, and all that they name.
    pub fn take(folders: &Folders, others: &BTreeSet<PathBuf>) -> Self {
        let mut pending = build::sources(&folders.shaders).unwrap_or_default();
        let packages = folders.packages.iter().filter(|(_, dir)| *dir != folders.shaders);
        // Any of their files may turn out to be a module.
        let searched = packages.map(|(_, dir)| dir).chain(&folders.includes);
        pending.extend(searched.flat_map(|dir| build::sources(dir).unwrap_or_default()));
        pending.extend(folders.manifests.iter().chain(others).cloned());
        let (mut files, mut identities) = (BTreeMap::new(), HashSet::new());
        while let Some(path) = pending.pop() {
            let Ok(identity) = path.canonicalize() else {
                files.insert(path, None);
                continue;
            };
            let saved = std::fs::metadata(&path).and_then(|file| file.modified()).ok();
            let file = SourceFile::read(&path).ok();
            let text = file.as_ref().map_or("", |file| file.text());
            let mut hasher = DefaultHasher::new();
            (saved, text).hash(&mut hasher);
            if identities.insert(identity) {
                let includes = folders.includes.iter().map(PathBuf::as_path);
                for dir in path.parent().into_iter().chain(includes) {
                    pending.extend(text.lines().flat_map(named).map(|name| dir.join(name)));
                }
            }
            files.insert(path, Some(hasher.finish()));
        }
        Snapshot { folders: folders.clone(), files, identities }
    }

    /// The files, also those that do not exist yet.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.keys().map(PathBuf::as_path)
    }

    /// Whether a change to the file at `path` would show.
    pub fn has(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|identity| self.identities.contains(&identity))
    }
}

/// The files that a line may stand for.
fn named(line: &str) -> Vec<String> {
    let line = line.trim_start_matches(['#', ' ', '\t']);
    let keywords = ["include", "__include", "import", "__import", "__exported import"];
    let Some(rest) = keywords.iter().find_map(|keyword| line.strip_prefix(keyword)) else {
        return Vec::new();
    };
    let name = match rest.trim_start().strip_prefix(['"', '<']) {
        Some(quoted) => quoted.split(['"', '>']).next().unwrap_or_default().replace('\\', "/"),
        None => rest.split(';').next().unwrap_or_default().trim().replace('.', "/"),
    };
    if name.is_empty() {
        Vec::new()
    } else if line.starts_with("include")
        || [".slang", ".wgsl", ".wesl"].iter().any(|it| name.ends_with(it))
    {
        vec![name]
    } else {
        // Slang also looks for the module `a_b` in `a-b.slang`.
        vec![format!("{name}.slang"), format!("{}.slang", name.replace('_', "-"))]
    }
}

#[cfg(test)]
mod tests {
    use super::named;

    #[test]
    fn includes_and_imports_name_their_files() {
        assert_eq!(named("  # include \"../a b.h\" // why"), ["../a b.h"]);
        assert_eq!(named("#include <sub\\a.glsl>"), ["sub/a.glsl"]);
        assert_eq!(named("import dsp.mel_bank;"), ["dsp/mel_bank.slang", "dsp/mel-bank.slang"]);
        assert_eq!(named("__include \"part.slang\";"), ["part.slang"]);
        assert_eq!(named("#import \"../a.wgsl\"::{b, c}"), ["../a.wgsl"]);
        assert!(named("// #include \"a.h\"").is_empty());
    }
}
