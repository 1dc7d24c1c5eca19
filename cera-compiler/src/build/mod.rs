//! Brings the `generated/` folders of a tree of shaders up to date, or checks that they are.
//!
//! `tree` finds the sources, `source` works out what each one's files must hold, and `folder`
//! compares that with the disk. Building and checking differ only in whether `disk` applies it.

mod disk;
mod folder;
mod manifest;
mod memo;
mod proof;
mod schedules;
mod script;
mod source;
mod tree;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use self::folder::Folder;
use self::memo::Memo;
pub use self::schedules::emit;
pub use self::script::script;
use self::source::{Job, Outcome};
pub use crate::back::Target;
use crate::front::{FrontOptions, Language, OWN_PACKAGE};
pub use crate::prove::Tally;
use crate::{Diagnostic, Diagnostics, prove};

/// Each thread may hold a Slang of 200 MB.
const MAX_THREADS: usize = 8;

/// How to build. Start from [`Options::default`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Writes nothing, and reports as an error each file that a build would change.
    pub check: bool,
    /// Compiles and checks everything afresh, whatever is stored.
    pub force: bool,
    /// Proves nothing. Stored proofs that are still fresh are kept.
    pub no_prove: bool,
    /// Makes an error of each kernel that is neither proved nor allowed. Its files are still written.
    pub deny_unknown: bool,
    /// The work allowed for each kernel's proof, as a multiple of the usual budget. With one, a
    /// stored verdict of "unknown" is tried again.
    pub budget: Option<f64>,
    /// Is told how far each proof has come.
    #[cfg(feature = "prove")]
    #[doc(hidden)]
    pub progress: Option<std::sync::mpsc::Sender<crate::prove::Progress>>,
    /// Languages to write each kernel in, with its JSON contract. A folder remembers them.
    pub targets: Vec<Target>,
    /// Forgets the targets that a folder remembers, and removes their files.
    pub forget_targets: bool,
    /// Where includes and imports are looked for, after the folder of the file that names them.
    pub include_dirs: Vec<PathBuf>,
    /// Preprocessor names and their values. They win over a variant's.
    pub defines: Vec<(String, String)>,
    /// The same, from the settings. A variant's win over them.
    pub default_defines: Vec<(String, String)>,
    /// The root of each package of imports. `package` is the folder that is built, unless it is
    /// named here.
    pub packages: Vec<(String, PathBuf)>,
    /// Takes all that is written, for [`script`].
    pub(crate) out_dir: Option<PathBuf>,
}

impl Options {
    /// Takes the include folders, defines and packages of `front`.
    #[doc(hidden)]
    pub fn compile_with(&mut self, front: FrontOptions) {
        (self.include_dirs, self.packages) = (front.include_dirs, front.packages);
        (self.defines, self.default_defines) = (front.defines, front.default_defines);
    }

    fn front(&self) -> FrontOptions {
        let Options { include_dirs, defines, default_defines, packages, .. } = self.clone();
        FrontOptions { include_dirs, defines, default_defines, packages, ..FrontOptions::default() }
    }

    /// With the package that is built.
    fn within(&self, dir: &Path) -> Self {
        let mut options = self.clone();
        if self.packages.iter().all(|(name, _)| name != OWN_PACKAGE) {
            options.packages.push((OWN_PACKAGE.to_owned(), dir.to_owned()));
        }
        options
    }
}

/// What a build found and did.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// All findings, in the order of the sources' paths. The build failed if one is an error.
    pub diagnostics: Diagnostics,
    /// How many kernels passed their check: one for each entry point of each variant.
    pub kernels: usize,
    /// How many of those have each verdict, by a new proof or a fresh record.
    pub verdicts: Tally,
    /// The files that were written.
    pub written: Vec<PathBuf>,
    /// The files that were removed, since their source, variant or entry point is gone.
    pub removed: Vec<PathBuf>,
    /// The sources and includes that were read.
    pub inputs: Vec<PathBuf>,
}

/// Builds every shader in and below `dir`. A source with an error keeps its old files.
///
/// ```
/// use cera_compiler::build::{Options, Target, build};
///
/// # let dir = tempfile::tempdir()?;
/// # let path = dir.path().join("idle.wgsl");
/// std::fs::write(&path, "// Dispatch: 2 workgroups\n@compute @workgroup_size(1) fn main() {}")?;
/// let mut options = Options::default();
/// (options.targets, options.no_prove) = (vec![Target::Wgsl], true);
/// let report = build(dir.path(), &options);
/// assert!(!report.diagnostics.has_errors());
/// assert!(report.written.contains(&dir.path().join("generated/idle.wgsl.main.json")));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn build(dir: &Path, options: &Options) -> Report {
    build_with_progress(dir, options, |_, _| {})
}

/// As [`build`], and tells `progress` how many sources are done and how many there are.
#[doc(hidden)]
pub fn build_with_progress(
    dir: &Path,
    options: &Options,
    progress: impl Fn(usize, usize) + Sync,
) -> Report {
    let mut report = Report::default();
    if let Err(error) = run(dir, &options.within(dir), &progress, &mut report) {
        report.diagnostics.push(error);
    }
    report
}

/// The shader files in and below `dir`, sorted. Some may be modules with no entry point.
#[doc(hidden)]
pub fn sources(dir: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    Ok(tree::walk(dir)?.into_iter().flat_map(|folder| folder.sources).collect())
}

/// Whether building `dir` must compile GLSL while this program lacks the feature `glsl`, so that a
/// caller can hand the work to one that has it.
#[doc(hidden)]
pub fn needs_glsl(dir: &Path, options: &Options) -> bool {
    let is_glsl = |path: &PathBuf| Language::of(path) == Some(Language::Glsl);
    !cfg!(feature = "glsl")
        && sources(dir)
            .into_iter()
            .flatten()
            .filter(is_glsl)
            .any(|path| source::needs_compiler(&path, options))
}

fn run(
    dir: &Path,
    options: &Options,
    progress: &(dyn Fn(usize, usize) + Sync),
    report: &mut Report,
) -> Result<(), Diagnostic> {
    let tree = tree::walk(dir)?;
    let _locks = disk::lock(&tree);
    let folders: Vec<Folder> =
        tree.iter().map(|it| Folder::open(it, options)).collect::<Result<_, _>>()?;
    let mut memo = Memo::load(dir, &tree, options);

    let jobs: Vec<Job> = (folders.iter())
        .flat_map(|folder| {
            folder.sources.iter().map(|path| Job { path, targets: &folder.targets, options })
        })
        .collect();
    let done = AtomicUsize::new(0);
    progress(0, jobs.len());
    let outcomes = in_parallel(&jobs, |job| {
        let outcome = memo.recall(job).unwrap_or_else(|| job.run());
        progress(done.fetch_add(1, Ordering::Relaxed) + 1, jobs.len());
        outcome
    });

    for outcome in &outcomes {
        report.diagnostics.extend(outcome.diagnostics.iter().cloned());
        report.kernels += outcome.kernels.len();
        report.inputs.extend(outcome.inputs.iter().cloned());
    }
    report.inputs.sort();
    report.inputs.dedup();
    judge(&jobs, &outcomes, report);

    let mut rest: &[Outcome] = &outcomes;
    for folder in &folders {
        let outcomes = rest.split_off(..folder.sources.len()).unwrap_or_default();
        let changes = folder.changes(outcomes)?;
        report.diagnostics.extend(changes.orphans.iter().map(|it| schedules::orphan(it, options)));
        if options.check {
            report.diagnostics.extend(changes.drift(options.force));
        } else {
            changes.apply(report)?;
        }
    }
    if !options.check {
        memo.save(jobs.iter().zip(&outcomes));
    }
    Ok(())
}

/// Adds what only all the verdicts together tell.
fn judge(jobs: &[Job], outcomes: &[Outcome], report: &mut Report) {
    let kernels = || outcomes.iter().flat_map(|outcome| &outcome.kernels);
    report.verdicts = kernels().map(|kernel| kernel.verdict).collect();
    // A kernel that does not build may be the one that needs an allowance.
    if !report.diagnostics.has_errors() {
        report.diagnostics.extend(prove::unneeded(kernels().flat_map(|kernel| &kernel.needs)));
    }
    for (job, outcome) in jobs.iter().zip(outcomes).filter(|(job, _)| job.options.deny_unknown) {
        report.diagnostics.extend(outcome.kernels.iter().filter_map(|it| it.denial(job.path)));
    }
}

/// Maps `work` over `items` on several threads, keeping their order.
#[doc(hidden)]
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        turns.map_while(|at| Some((at, work(items.get(at)?)))).collect::<Vec<_>>()
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut results: Vec<(usize, R)> = std::thread::scope(|scope| {
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, take_turns);
        let threads: Vec<_> =
            (0..cores.min(MAX_THREADS).min(items.len())).flat_map(spawn).collect();
        let joined = threads.into_iter().map(|thread| thread.join());
        joined.flat_map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
    });
    // Something is left only if no thread could be started.
    results.extend(take_turns());
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}
