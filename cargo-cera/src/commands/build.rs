//! `cargo cera build`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use cera_compiler::back::Target;
use cera_compiler::{build, config};

use crate::report::{Reporter, count};

#[derive(clap::Args)]
pub struct Args {
    /// The folder of shaders. By default, that of the crate around the current directory.
    dir: Option<PathBuf>,
    /// Writes nothing, and fails if `generated/` is out of date.
    #[arg(long)]
    check: bool,
    /// Compiles and checks everything afresh.
    #[arg(long)]
    force: bool,
    /// Proves nothing, so no solver is needed. Stored proofs that are still fresh are kept.
    #[arg(long)]
    no_prove: bool,
    /// Fails on warnings too.
    #[arg(long)]
    deny_warnings: bool,
    /// Also writes each kernel as wgsl, spirv, msl or hlsl, with its JSON contract. Later builds
    /// keep these up to date, until `none` is given.
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = target)]
    target: Vec<Choice>,
    /// Adds a folder to look for includes and imports in.
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
}

/// A target, or `none`.
#[derive(Clone)]
struct Choice(Option<Target>);

fn target(name: &str) -> Result<Choice, String> {
    (name != "none").then(|| name.parse()).transpose().map(Choice)
}

pub fn run(args: &Args, reporter: &mut Reporter) -> Result<()> {
    reporter.deny_warnings(args.deny_warnings);
    let (dir, include_dirs) = match &args.dir {
        Some(dir) => (dir.clone(), config::include_dirs_for(dir)?),
        None => crate_shaders()?,
    };
    ensure!(!dir.is_file(), "{} is a file; `build` takes the folder that holds it", dir.display());
    let mut options = build::Options::default();
    options.check = args.check;
    options.force = args.force;
    options.no_prove = args.no_prove;
    options.targets = args.target.iter().filter_map(|choice| choice.0).collect();
    options.forget_targets = args.target.iter().any(|choice| choice.0.is_none());
    options.include_dirs = [&args.include_dirs[..], &include_dirs].concat();

    let report = build::build(&dir, &options);
    reporter.findings(&report.diagnostics);
    for (verb, paths) in [("wrote", &report.written), ("removed", &report.removed)] {
        paths.iter().for_each(|path| reporter.status(&format!("{verb} {}", path.display())));
    }
    let verb = if args.check { "checked" } else { "built" };
    let kernels = count(report.kernels, "kernel");
    reporter.status(&format!("{verb} {kernels} in {}: {}", dir.display(), reporter.tally()));
    Ok(())
}

/// The shader and include folders of the crate or workspace around the current directory.
fn crate_shaders() -> Result<(PathBuf, Vec<PathBuf>)> {
    let here = std::env::current_dir().context("cannot read the current directory")?;
    let manifest_dir = config::manifest_dir_above(&here)
        .context("there is no Cargo.toml here or above; name a folder: `cargo cera build DIR`")?;
    let mut config = config::Config::for_crate(manifest_dir)?;
    config.include_dirs.extend(config::include_dirs_for(&config.shaders)?);
    Ok((config.shaders, config.include_dirs))
}
