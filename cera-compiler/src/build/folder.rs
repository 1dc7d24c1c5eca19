//! One `generated/` folder: how it differs from what it must hold, and mending that.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::source::Outcome;
use super::tree::{self, Listing};
use super::{Options, Report};
use crate::Diagnostic;
use crate::back::Target;
use crate::store::{self, FORMAT, sha256};

const MANIFEST: &str = "cera-manifest.json";
/// Starts the name of a file that is still being written.
const PARTIAL: &str = ".cera-partial-";

/// Lists the files that were written for single kernels. A folder with none has no manifest.
#[derive(Default, Serialize, Deserialize)]
struct Manifest {
    format: u32,
    #[serde(default)]
    targets: Vec<String>,
    /// Each file's name and SHA-256.
    #[serde(default)]
    files: BTreeMap<String, String>,
}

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
    dirs.into_iter().take(128).flat_map(fs::File::open).filter(|dir| dir.lock().is_ok()).collect()
}

/// Reads a generated file, with the line ends that it was written with.
pub(super) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let bytes = fs::read(path)?;
    Ok(match std::str::from_utf8(&bytes) {
        Ok(text) if path.extension().is_none_or(|it| it != Target::Spirv.extension()) => {
            text.trim_start_matches('\u{feff}').replace("\r\n", "\n").into_bytes()
        }
        _ => bytes,
    })
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub(super) struct Folder<'a> {
    dir: PathBuf,
    pub sources: &'a [PathBuf],
    pub targets: Vec<Target>,
    manifest: Manifest,
}

impl<'a> Folder<'a> {
    pub fn open(listing: &'a Listing, options: &Options) -> Result<Self, Diagnostic> {
        let dir = store::folder(&listing.dir, options.out_dir.as_deref());
        let path = dir.join(MANIFEST);
        let json: serde_json::Value = read(&path)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default();
        if let Some(format) = json["format"].as_u64().filter(|&format| format > FORMAT.into()) {
            return Err(store::newer(&path, format.try_into().unwrap_or(u32::MAX)));
        }
        let manifest: Manifest = serde_json::from_value(json).unwrap_or_default();
        let is_remembered = |target: &Target| {
            !options.forget_targets && manifest.targets.iter().any(|name| name == target.name())
        };
        let targets =
            Target::ALL.into_iter().filter(|it| options.targets.contains(it) || is_remembered(it));
        Ok(Folder { dir, sources: &listing.sources, targets: targets.collect(), manifest })
    }

    /// Compares the folder with `outcomes`, which holds one for each source.
    pub fn changes(&self, outcomes: &[Outcome]) -> Result<Changes, Diagnostic> {
        let mut changes = Changes { dir: self.dir.clone(), ..Changes::default() };
        let targets = self.targets.iter().map(|target| target.name().to_owned()).collect();
        let mut manifest = Manifest { format: FORMAT, targets, files: BTreeMap::new() };
        let (mut wanted, mut failed) = (HashSet::new(), Vec::new());
        for (source, outcome) in self.sources.iter().zip(outcomes) {
            if outcome.diagnostics.has_errors() {
                failed.push(name(source));
                continue;
            }
            for file in &outcome.files {
                // Some file systems do not tell upper from lower case.
                if !wanted.insert(name(&file.path).to_lowercase()) {
                    return Err(Diagnostic::error(format!(
                        "two outputs would be called {}",
                        file.path.display()
                    ))
                    .help("rename one of the files, variants or entry points"));
                }
                manifest.files.extend(file.listed.then(|| (name(&file.path), sha256(&file.bytes))));
                changes.want(&file.path, &file.bytes);
            }
        }

        let present = if self.dir.is_dir() { tree::entries(&self.dir) } else { Ok(Vec::new()) };
        let present = present.map_err(|error| {
            Diagnostic::error(format!("cannot read {}: {error}", self.dir.display()))
        })?;
        let exact: HashSet<&PathBuf> = (outcomes.iter())
            .filter(|outcome| !outcome.diagnostics.has_errors())
            .flat_map(|outcome| outcome.files.iter().map(|file| &file.path))
            .collect();
        for path in present.into_iter().filter(|path| !exact.contains(path) && path.is_file()) {
            let name = name(&path);
            if name.starts_with(PARTIAL) {
                changes.partial.push(path);
            } else if failed.iter().any(|source| belongs_to(&name, source)) {
                manifest
                    .files
                    .extend(self.manifest.files.get(&name).map(|sum| (name, sum.clone())));
            } else if self.is_ours(&path) {
                changes.remove.push(path);
            }
        }

        let path = self.dir.join(MANIFEST);
        if !manifest.files.is_empty() {
            let json = serde_json::to_string_pretty(&manifest).unwrap_or_default() + "\n";
            changes.want(&path, json.as_bytes());
        } else if self.manifest.format == FORMAT {
            changes.remove.push(path);
        }
        Ok(changes)
    }

    /// Whether we wrote this file, under this name, and nobody has changed it since.
    fn is_ours(&self, path: &Path) -> bool {
        let name = name(path);
        if let Some(sum) = self.manifest.files.get(&name) {
            return read(path).is_ok_and(|bytes| sha256(&bytes) == *sum);
        }
        let Some((stem, "wgsl" | "spvtxt")) = name.rsplit_once('.') else { return false };
        let Ok(Ok(compiled)) = store::read(path) else { return false };
        let variant = stem.strip_prefix(&compiled.record.inputs[0].path);
        variant.is_some_and(|it| it.is_empty() || it.starts_with('@') && !it.contains(['.', ' ']))
    }
}

fn belongs_to(output: &str, source: &str) -> bool {
    output.strip_prefix(source).is_some_and(|rest| rest.starts_with(['.', '@']))
}

/// What a build does to one folder.
#[derive(Default)]
pub(super) struct Changes {
    dir: PathBuf,
    /// The manifest comes last.
    write: Vec<(PathBuf, Vec<u8>)>,
    remove: Vec<PathBuf>,
    /// Left by a build that was killed.
    partial: Vec<PathBuf>,
}

impl Changes {
    fn want(&mut self, path: &Path, bytes: &[u8]) {
        if !read(path).is_ok_and(|present| present == bytes) {
            self.write.push((path.to_owned(), bytes.to_owned()));
        }
    }

    /// One error for each change.
    pub fn drift(&self) -> impl Iterator<Item = Diagnostic> {
        let written = self
            .write
            .iter()
            .map(|(path, _)| (path, if path.exists() { "stale" } else { "missing" }));
        let removed = self.remove.iter().map(|path| (path, "no longer needed"));
        written.chain(removed).map(|(path, state)| {
            Diagnostic::error(format!("{} is {state}", path.display()))
                .help("run `cargo cera build`")
        })
    }

    /// Writes every file under another name first, so that a full disk changes nothing.
    pub fn apply(self, report: &mut Report) -> Result<(), Diagnostic> {
        let failed = |verb: &str, path: &Path, error: io::Error| {
            Diagnostic::error(format!("cannot {verb} {}: {error}", path.display()))
        };
        for path in &self.partial {
            // It does no harm where it is.
            let _ = fs::remove_file(path);
        }
        let mut staged = Vec::new();
        for (path, bytes) in &self.write {
            staged.push(self.stage(bytes).map_err(|error| failed("write", path, error))?);
        }
        // Removing comes first: after a rename that changed only case, both may be one file.
        for path in self.remove.iter().filter(|path| path.exists()) {
            fs::remove_file(path).map_err(|error| failed("remove", path, error))?;
            report.removed.push(path.clone());
        }
        for (file, (path, _)) in staged.into_iter().zip(self.write) {
            file.persist(&path).map_err(|error| failed("write", &path, error.error))?;
            report.written.push(path);
        }
        if !self.remove.is_empty() {
            // This succeeds only if the folder is now empty.
            let _ = fs::remove_dir(&self.dir);
        }
        Ok(())
    }

    fn stage(&self, bytes: &[u8]) -> io::Result<tempfile::TempPath> {
        fs::create_dir_all(&self.dir)?;
        // Made by hand, as tempfile's own files are for their owner alone.
        let create = |path: &Path| fs::File::create_new(path);
        let mut file = tempfile::Builder::new().prefix(PARTIAL).make_in(&self.dir, create)?;
        file.as_file_mut().write_all(bytes)?;
        file.as_file().sync_all()?;
        Ok(file.into_temp_path())
    }
}
