//! `cargo xtask shaders`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::cargo;

#[derive(clap::Args, Default)]
pub struct Args {
    /// Writes nothing, and fails if `shaders/generated/` is out of date.
    #[arg(long)]
    check: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let mut line: Vec<OsString> = ["cargo-cera", "build", "--deny-warnings"].map(Into::into).into();
    line.push(cargo::root().join("shaders").into());
    line.extend(args.check.then(|| "--check".into()));
    ensure!(cargo_cera::main(line) == ExitCode::SUCCESS, "the shaders did not build");
    Ok(())
}
