//! Remembers, in the user's cache, which sources built with no finding, so that a build with
//! nothing to do only compares digests. Losing it costs time and nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::proof::Standing;
use super::source::{File, Job, Outcome};
use super::tree::{self, Listing};
use super::{Options, disk, schedules};
use crate::store::sha256;
use crate::{fetch, front, source};

pub(super) struct Memo {
    path: Option<PathBuf>,
    started: SystemTime,
    saved: Saved,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Saved {
    /// A digest of all that could change any source's outcome.
    key: String,
    sources: BTreeMap<PathBuf, Clean>,
}

/// A source that built with no finding. Each file stands with its SHA-256.
#[derive(PartialEq, Serialize, Deserialize)]
struct Clean {
    targets: String,
    kernels: Vec<Standing>,
    inputs: BTreeMap<PathBuf, String>,
    /// Where a new file would hide one of the inputs.
    absent: BTreeSet<PathBuf>,
    /// Where imports were looked for, with the stamp of each place.
    sought: BTreeMap<PathBuf, Option<u64>>,
    files: Vec<(PathBuf, String, bool)>,
}

fn digest(path: &Path) -> Option<String> {
    std::fs::read(path).ok().map(|bytes| sha256(&bytes))
}

/// The free places at which an input from an include folder could be found sooner.
fn hiding_places(inputs: &[PathBuf], include_dirs: &[PathBuf]) -> BTreeSet<PathBuf> {
    let names =
        inputs.iter().flat_map(|it| include_dirs.iter().flat_map(|dir| it.strip_prefix(dir)));
    let beside = inputs.iter().filter_map(|input| input.parent());
    let dirs: BTreeSet<&Path> = beside.chain(include_dirs.iter().map(PathBuf::as_path)).collect();
    names
        .flat_map(|name| dirs.iter().map(move |dir| dir.join(name)))
        .filter(|it| !it.exists())
        .collect()
}

/// Tells one build of a program from another.
fn stamp(program: PathBuf) -> Option<(u64, SystemTime, PathBuf)> {
    let metadata = std::fs::metadata(&program).ok()?;
    Some((metadata.len(), metadata.modified().ok()?, program))
}

/// A memo is the SHA-256 of its JSON, a line end, and the JSON.
fn read(path: &Path) -> Option<Saved> {
    let text = std::fs::read_to_string(path).ok()?;
    let (_, json) = text.split_once('\n').filter(|(sum, json)| *sum == sha256(json.as_bytes()))?;
    serde_json::from_str(json).ok()
}

impl Memo {
    pub fn load(dir: &Path, tree: &[Listing], options: &Options) -> Self {
        let started = SystemTime::now();
        let program = std::env::current_exe().ok().and_then(stamp);
        let slangc = front::slang::SLANGC.find().and_then(stamp);
        let z3 = std::env::var_os("Z3").map(|named| (stamp(PathBuf::from(&named)), named));
        let proving = (options.no_prove, options.budget, z3);
        // A new file can hide an include that was found in a later folder, or hold schedules.
        let names: Vec<_> =
            tree.iter().map(|it| (&it.sources, &it.others, schedules::files(&it.dir))).collect();
        let includes: Vec<_> =
            options.include_dirs.iter().map(|dir| (dir, tree::entries(dir).ok())).collect();
        // A module is known by a name, which any new file of a package may take.
        let files = |root: &Path| {
            let tree = (root != dir).then(|| tree::walk(root).ok()).flatten();
            tree.into_iter().flatten().flat_map(|it| it.sources).collect::<Vec<_>>()
        };
        let packages: Vec<_> = options.packages.iter().map(|it| (it, files(&it.1))).collect();
        let given = (&options.defines, &options.default_defines, includes, packages);
        let key =
            sha256(format!("{:?}", (&program, slangc, dir, names, given, proving)).as_bytes());

        let name = sha256(tree[0].identity.as_os_str().as_encoded_bytes());
        let cache = options.out_dir.clone().or_else(fetch::cache_dir);
        let path = program.and(cache).map(|cache| cache.join("builds").join(name));
        let saved = path.as_deref().and_then(read);
        let saved = saved.filter(|saved: &Saved| saved.key == key && !options.force);
        Memo { path, started, saved: saved.unwrap_or(Saved { key, ..Saved::default() }) }
    }

    /// The outcome that `job` had last time, if none of its files has changed.
    pub fn recall(&self, job: &Job) -> Option<Outcome> {
        let clean = self
            .saved
            .sources
            .get(job.path)
            .filter(|it| it.targets == format!("{:?}", job.targets))?;
        if clean.inputs.iter().any(|(path, sum)| digest(path).as_ref() != Some(sum))
            || clean.absent.iter().any(|path| path.exists())
            || clean.sought.iter().any(|(path, stamp)| source::stamp(path) != *stamp)
        {
            return None;
        }
        let files = clean.files.iter().map(|(path, sum, listed)| {
            let bytes = disk::read(path).ok().filter(|bytes| sha256(bytes) == *sum)?;
            Some(File { path: path.clone(), bytes, listed: *listed })
        });
        Some(Outcome {
            kernels: clean.kernels.clone(),
            files: files.collect::<Option<_>>()?,
            inputs: clean.inputs.keys().cloned().collect(),
            sought: clean.sought.keys().cloned().collect(),
            ..Outcome::default()
        })
    }

    pub fn save<'a>(&mut self, outcomes: impl Iterator<Item = (&'a Job<'a>, &'a Outcome)>) {
        let clean = outcomes.filter(|(_, outcome)| outcome.diagnostics.is_empty());
        let sources = clean.filter_map(|(job, outcome)| {
            let inputs = outcome.inputs.iter().map(|path| {
                // What was saved during the build may not be what was checked.
                let sum = digest(path).filter(|_| !front::changed_since(path, self.started))?;
                Some((path.clone(), sum))
            });
            let sought = outcome.sought.iter().map(|path| {
                let is_settled = !path.is_file() || !front::changed_since(path, self.started);
                is_settled.then(|| (path.clone(), source::stamp(path)))
            });
            let files =
                outcome.files.iter().map(|it| (it.path.clone(), sha256(&it.bytes), it.listed));
            let clean = Clean {
                targets: format!("{:?}", job.targets),
                kernels: outcome.kernels.clone(),
                inputs: inputs.collect::<Option<_>>()?,
                absent: hiding_places(&outcome.inputs, &job.options.include_dirs),
                sought: sought.collect::<Option<_>>()?,
                files: files.collect(),
            };
            Some((job.path.to_owned(), clean))
        });
        let sources = sources.collect();
        if sources != self.saved.sources {
            self.saved.sources = sources;
            // A memo that is missing or cut short is never recalled.
            let _ = self.write();
        }
    }

    fn write(&self) -> Option<()> {
        let path = self.path.as_ref()?;
        std::fs::create_dir_all(path.parent()?).ok()?;
        let json = serde_json::to_string(&self.saved).ok()?;
        std::fs::write(path, format!("{}\n{json}", sha256(json.as_bytes()))).ok()
    }
}
