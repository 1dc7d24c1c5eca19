//! The workspace, and cargo run in it.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// The workspace's root.
pub fn root() -> &'static Path {
    let manifest = Path::new(env!("CARGO_MANIFEST_DIR"));
    manifest.parent().unwrap_or(manifest)
}

/// The cargo that started us, set to run in the workspace's root.
pub fn command() -> Command {
    let mut cargo = program(&std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(root());
    cargo
}

/// Cargo's arguments to run one of the workspace's programs with those that follow.
pub fn running(name: &str) -> impl Iterator<Item = &str> {
    // Without `--package`, features resolve over the whole workspace, as they do for the tests. So
    // every program shares their build.
    let features = cfg!(feature = "all").then_some("--all-features");
    ["run"].into_iter().chain(features).chain(["--bin", name, "--"])
}

/// A program that may be cargo, or start it.
pub fn program(name: &OsStr) -> Command {
    let mut program = Command::new(name);
    // `cargo run` set these for xtask. ring's build script watches them, so a cargo that inherited
    // them would rebuild ring and all above it, and so would the next one that did not.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            program.env_remove(&name);
        }
    }
    program
}

/// Runs `command` to its end, and fails if it does.
pub fn run(command: &mut Command) -> Result<()> {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    let status = command.status().with_context(|| format!("cannot start `{line}`"))?;
    ensure!(status.success(), "`{line}` failed ({status})");
    Ok(())
}
