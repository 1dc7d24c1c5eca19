//! `cargo xtask exec`.

use std::ffi::OsString;

use anyhow::Result;

use crate::{cargo, vulkan};

#[derive(clap::Args)]
pub struct Args {
    /// The program to run.
    program: OsString,
    /// Its arguments.
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<OsString>,
}

pub fn run(args: &Args) -> Result<()> {
    cargo::run(vulkan::provide()?.command(&args.program).args(&args.args))
}
