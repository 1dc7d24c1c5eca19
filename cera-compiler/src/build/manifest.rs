//! What a `generated/` folder remembers: its targets, and which of its files are ours.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::disk::{PARTIAL_MANIFEST, name};
use crate::Diagnostic;
use crate::back::Target;
use crate::store::{self, FORMAT};

pub(super) const MANIFEST: &str = "cera-manifest.json";

/// Lists the files that were written for single kernels. A folder with none has no manifest.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Manifest {
    pub format: u32,
    #[serde(default)]
    pub targets: Vec<String>,
    /// Each file's name and SHA-256.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
}

/// What earlier builds left in a folder.
#[derive(Default)]
pub(super) struct History {
    /// Its manifest, and those of builds that were killed before theirs was in place.
    manifests: Vec<Manifest>,
    /// Whether its own manifest is there and can be read.
    pub has_manifest: bool,
    pub targets: Vec<Target>,
}

impl History {
    /// `present` is all that the folder holds, sorted.
    pub fn read(present: &[PathBuf]) -> Result<Self, Diagnostic> {
        let mut history = History::default();
        for path in present {
            let is_own = path.ends_with(MANIFEST);
            if !is_own && !name(path).starts_with(PARTIAL_MANIFEST) {
                continue;
            }
            match serde_json::from_value::<Manifest>(store::read_json(path, FORMAT)?) {
                Ok(manifest) => {
                    let is_listed =
                        |it: &Target| manifest.targets.iter().any(|name| name == it.name());
                    history.targets.extend(Target::ALL.into_iter().filter(is_listed));
                    history.has_manifest |= is_own;
                    history.manifests.push(manifest);
                }
                // A merge may have damaged it. Forgetting the targets would leave their files stale.
                Err(_) if is_own => history.targets.extend(targets_among(present)),
                Err(_) => {}
            }
        }
        Ok(history)
    }

    /// Each SHA-256 that a build has given the file `name`.
    pub fn digests(&self, name: &str) -> Vec<&String> {
        self.manifests.iter().filter_map(|manifest| manifest.files.get(name)).collect()
    }
}

/// The targets that have a file beside a kernel's JSON contract.
fn targets_among(present: &[PathBuf]) -> impl Iterator<Item = Target> {
    let has_contract = |path: &Path| present.binary_search(&path.with_extension("json")).is_ok();
    Target::ALL.into_iter().filter(move |target| {
        let extension = Some(target.extension().as_ref());
        present.iter().any(|path| path.extension() == extension && has_contract(path))
    })
}
