//! `cargo xtask test`.

use std::ffi::OsString;

use anyhow::Result;

use crate::{cargo, vulkan};

#[derive(clap::Args)]
pub struct Args {
    /// Passed on to `cargo test`: a filter, `--package NAME`, `-- --nocapture` and so on.
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    cargo_args: Vec<OsString>,
}

pub fn run(args: &Args) -> Result<()> {
    // clap takes a leading `--` for itself, and here it belongs to cargo.
    let separator = std::env::args_os().nth(2).filter(|first| first == "--");
    // Every member is a default member, and `--workspace` would override a `--package`.
    cargo::run(vulkan::provide()?.cargo().arg("test").args(separator).args(&args.cargo_args))
}
