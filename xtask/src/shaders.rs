//! `cargo xtask shaders`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use cera_compiler::build;

use crate::cargo;

#[derive(clap::Args, Default)]
pub struct Args {
    /// Another folder than `shaders/`.
    dir: Option<PathBuf>,
    /// Writes nothing, and fails if `shaders/generated/` is out of date.
    #[arg(long)]
    check: bool,
    /// Compiles everything afresh, GLSL included.
    #[arg(long)]
    force: bool,
    /// Runs no solver.
    #[arg(long)]
    no_prove: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let mut line: Vec<OsString> = ["cargo-cera", "build", "--deny-warnings"].map(Into::into).into();
    let dir =
        args.dir.as_ref().map_or_else(|| Ok(cargo::root().join("shaders")), std::path::absolute)?;
    line.push(dir.clone().into());
    line.extend(args.no_prove.then(|| "--no-prove".into()));
    line.extend(args.check.then(|| "--check".into()));
    line.extend(args.force.then(|| "--force".into()));
    let mut options = build::Options::default();
    options.force = args.force;
    if build::needs_glsl(&dir, &options) {
        let with_glsl = "run --quiet --package cargo-cera --no-default-features --features glsl --";
        return cargo::run(cargo::command().args(with_glsl.split(' ')).args(&line[1..]));
    }
    ensure!(cargo_cera::main(line) == ExitCode::SUCCESS, "the shaders did not build");
    Ok(())
}
