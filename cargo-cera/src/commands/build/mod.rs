//! `cargo cera build`.

mod snapshot;
mod watch;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use cera_compiler::internal::back::Target;
use cera_compiler::internal::config::{self, Config, Settings};
use cera_compiler::{FrontOptions, build};

use crate::report::{Reporter, count, progress};
use crate::select::Preprocess;

#[derive(clap::Args)]
pub struct Args {
    /// The folder of shaders. By default, that of the crate around the current directory.
    dir: Option<PathBuf>,
    /// Writes nothing, and fails if `generated/` is out of date.
    #[arg(long)]
    check: bool,
    /// Builds again whenever a shader or an include changes, until it is stopped.
    #[arg(long)]
    watch: bool,
    /// Compiles and checks everything afresh.
    #[arg(long)]
    force: bool,
    /// Proves nothing, so no solver is needed. Stored proofs that are still fresh are kept.
    #[arg(long)]
    no_prove: bool,
    /// Allows each kernel's proof this many times the usual work.
    #[arg(long, value_name = "FACTOR", value_parser = super::prove::factor)]
    budget: Option<f64>,
    /// Fails on warnings too.
    #[arg(long)]
    deny_warnings: bool,
    /// Fails if a kernel is neither proved nor allowed.
    #[arg(long)]
    deny_unknown: bool,
    /// Also writes each kernel as wgsl, spirv, msl or hlsl, with its JSON contract. Later builds
    /// keep these up to date, until `none` is given.
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = target)]
    target: Vec<Choice>,
    #[command(flatten)]
    preprocess: Preprocess,
}

/// A target, or `none`.
#[derive(Clone)]
struct Choice(Option<Target>);

fn target(name: &str) -> Result<Choice, String> {
    (name != "none").then(|| name.parse()).transpose().map(Choice)
}

pub fn run(args: &Args, reporter: &mut Reporter) -> Result<()> {
    reporter.deny_warnings(args.deny_warnings);
    let folders = Folders::of(args)?;
    if args.watch {
        return watch::run(args, folders, reporter);
    }
    let report = once(args, &folders, reporter);
    reporter.status(&summary(args, &folders, &report, reporter));
    Ok(())
}

fn once(args: &Args, folders: &Folders, reporter: &mut Reporter) -> build::Report {
    let mut options = build::Options::default();
    options.check = args.check;
    options.force = args.force;
    options.no_prove = args.no_prove;
    options.deny_unknown = args.deny_unknown;
    options.budget = args.budget;
    options.targets = args.target.iter().filter_map(|choice| choice.0).collect();
    options.forget_targets = args.target.iter().any(|choice| choice.0.is_none());
    options.compile_with(args.preprocess.over(&folders.settings));

    let bar = progress::bar(if args.check { "checking" } else { "building" }, 0);
    let show = |done: usize, all: usize| {
        bar.set_length(all as u64);
        bar.set_position(done as u64);
    };
    let report = progress::with_proofs(reporter, move |sender| {
        options.progress = Some(sender);
        build::build_with_progress(&folders.shaders, &options, show)
    });
    drop(bar);
    reporter.findings(&report.diagnostics);
    for (verb, paths) in [("wrote", &report.written), ("removed", &report.removed)] {
        paths.iter().for_each(|path| reporter.status(&format!("{verb} {}", path.display())));
    }
    if report.verdicts.not_judged < report.kernels || !args.no_prove {
        reporter.status(&format!("verdicts: {}", report.verdicts));
    }
    report
}

fn summary(args: &Args, folders: &Folders, report: &build::Report, reporter: &Reporter) -> String {
    let verb = if args.check { "checked" } else { "built" };
    let kernels = count(report.kernels, "kernel");
    format!("{verb} {kernels} in {}: {}", folders.shaders.display(), reporter.tally())
}

/// Where the arguments and the crate's settings say that the sources are.
#[derive(Clone, PartialEq)]
struct Folders {
    shaders: PathBuf,
    settings: Settings,
    /// Those of the arguments too.
    includes: Vec<PathBuf>,
    packages: Vec<(String, PathBuf)>,
    /// The manifests that may hold such settings.
    manifests: Vec<PathBuf>,
}

impl Folders {
    fn of(args: &Args) -> Result<Self> {
        let (shaders, settings, mut manifests) = match &args.dir {
            Some(dir) => {
                let shown = dir.display();
                ensure!(
                    !dir.is_file(),
                    "{shown} is a file; `build` takes the folder that holds it"
                );
                let whole = dir
                    .canonicalize()
                    .with_context(|| format!("cannot read the folder {shown}"))?;
                let manifests = whole.ancestors().map(|dir| dir.join("Cargo.toml"));
                (dir.clone(), Settings::of(dir)?, manifests.filter(|path| path.is_file()).collect())
            }
            None => {
                let here = std::env::current_dir().context("cannot read the current directory")?;
                let manifest_dir = config::manifest_dir_above(&here).context(
                    "there is no Cargo.toml here or above; name a folder: `cargo cera build DIR`",
                )?;
                let Config { shaders, settings, .. } = Config::for_crate(manifest_dir, None)?;
                let shared = Settings::of(&shaders)?;
                (shaders, settings.then(shared), Vec::new())
            }
        };
        manifests.extend(settings.files.iter().cloned());
        let FrontOptions { include_dirs, packages, .. } = args.preprocess.over(&settings);
        Ok(Folders { shaders, settings, includes: include_dirs, packages, manifests })
    }
}
