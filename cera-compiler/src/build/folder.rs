//! One `generated/` folder, and how it differs from what it must hold.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::disk::{Changes, name, read};
use super::manifest::{History, MANIFEST, Manifest};
use super::source::Outcome;
use super::tree::{self, Listing};
use super::{Options, schedules};
use crate::Diagnostic;
use crate::back::Target;
use crate::store::{self, FORMAT, sha256};

pub(super) struct Folder<'a> {
    dir: PathBuf,
    pub sources: &'a [PathBuf],
    pub targets: Vec<Target>,
    present: Vec<PathBuf>,
    history: History,
}

impl<'a> Folder<'a> {
    pub fn open(listing: &'a Listing, options: &Options) -> Result<Self, Diagnostic> {
        let dir = store::folder(&listing.dir, options.out_dir.as_deref());
        let present = if dir.is_dir() { tree::entries(&dir) } else { Ok(Vec::new()) };
        let present = present.map_err(|error| {
            Diagnostic::error(format!("cannot read {}: {error}", dir.display()))
        })?;
        let history = History::read(&present)?;
        let is_remembered =
            |target: &Target| !options.forget_targets && history.targets.contains(target);
        let targets =
            Target::ALL.into_iter().filter(|it| options.targets.contains(it) || is_remembered(it));
        let targets = targets.collect();
        Ok(Folder { dir, sources: &listing.sources, targets, present, history })
    }

    /// Compares the folder with `outcomes`, which holds one for each source.
    pub fn changes(&self, outcomes: &[Outcome]) -> Result<Changes, Diagnostic> {
        let mut changes = Changes { dir: self.dir.clone(), ..Changes::default() };
        let targets = self.targets.iter().map(|target| target.name().to_owned()).collect();
        let mut manifest = Manifest { format: FORMAT, targets, files: BTreeMap::new() };
        let (mut wanted, mut failed) = (HashSet::new(), HashSet::new());
        for (source, outcome) in self.sources.iter().zip(outcomes) {
            if outcome.diagnostics.has_errors() {
                failed.insert(name(source));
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
            }
        }

        let files = (outcomes.iter())
            .filter(|outcome| !outcome.diagnostics.has_errors())
            .flat_map(|outcome| &outcome.files);
        let exact: HashSet<&PathBuf> = files.clone().map(|file| &file.path).collect();
        for path in self.present.iter().filter(|path| !exact.contains(path) && path.is_file()) {
            let (name, path) = (name(path), path.clone());
            if name.starts_with(cera_files::DRAFT_PREFIX) {
                changes.partial.push(path);
            } else if name.match_indices(['.', '@']).any(|(end, _)| failed.contains(&name[..end])) {
                let sum = self.listed_digest(&path).or_else(|| self.history.digests(&name).pop());
                manifest.files.extend(sum.map(|sum| (name.clone(), sum.clone())));
            } else if schedules::is_file(&path) {
                changes.orphans.push(path);
            } else if self.is_ours(&path) {
                changes.remove.push(path);
            }
        }

        for file in files.filter(|file| !schedules::is_file(&file.path)) {
            changes.want(&file.path, &file.bytes);
        }
        let path = self.dir.join(MANIFEST);
        if !manifest.files.is_empty() {
            let json = serde_json::to_string_pretty(&manifest).unwrap_or_default() + "\n";
            changes.want(&path, json.as_bytes());
        } else if self.history.has_manifest {
            changes.remove.push(path);
        }
        Ok(changes)
    }

    /// The digest of the file, if a manifest has it.
    fn listed_digest(&self, path: &Path) -> Option<&String> {
        let found = sha256(&read(path).ok()?);
        self.history.digests(&name(path)).into_iter().find(|sum| **sum == found)
    }

    /// Whether we wrote this file, under this name, and nobody has changed it since.
    fn is_ours(&self, path: &Path) -> bool {
        let name = name(path);
        if !self.history.digests(&name).is_empty() {
            return self.listed_digest(path).is_some();
        }
        let Some((stem, "wgsl" | "spvtxt")) = name.rsplit_once('.') else { return false };
        let Ok(Ok(compiled)) = store::read(path) else { return false };
        let variant = stem.strip_prefix(&compiled.record.inputs[0].path);
        variant.is_some_and(|it| it.is_empty() || it.starts_with('@') && !it.contains(['.', ' ']))
    }
}
