//! `cargo xtask web`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::cargo;

const TARGET: &str = "wasm32-unknown-unknown";

#[derive(clap::Args)]
pub struct Args {
    /// Another crate than `examples/web`. Its `page/` holds the files to serve.
    dir: Option<PathBuf>,
    /// The port on 127.0.0.1. With 0, any free one.
    #[arg(long, default_value_t = 8080)]
    port: u16,
    /// Only writes the page's files, to `target/web/`.
    #[arg(long, conflicts_with = "port")]
    no_serve: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let example = || Ok(cargo::root().join("examples/web"));
    let dir = args.dir.as_ref().map_or_else(example, std::path::absolute)?;
    ensure!(dir.join("page").is_dir(), "{} has no folder `page`", dir.display());
    provide_target()?;
    let module = build(&dir)?;
    let site = cargo::root().join("target/web").join(module.file_stem().unwrap_or_default());
    // A program of its own, so that the other commands need not build wasm-bindgen.
    let mut tool = cargo::command();
    tool.args(cargo::running("xtask-web")).args([module, dir.join("page"), site]);
    cargo::run(tool.args((!args.no_serve).then(|| args.port.to_string())))
}

fn provide_target() -> Result<()> {
    let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into()));
    let libraries = rustc.args(["--print", "target-libdir", "--target", TARGET]).output();
    if libraries.is_ok_and(|it| Path::new(String::from_utf8_lossy(&it.stdout).trim()).is_dir()) {
        return Ok(());
    }
    cargo::run(Command::new("rustup").args(["target", "add", TARGET]))
        .with_context(|| format!("the Rust target {TARGET} is missing"))
}

/// Builds the crate in `dir`, and returns its wasm module.
fn build(dir: &Path) -> Result<PathBuf> {
    let mut build = cargo::command();
    build.args(["build", "--lib", "--target", TARGET, "--message-format=json-render-diagnostics"]);
    build.arg("--manifest-path").arg(dir.join("Cargo.toml")).stderr(Stdio::inherit());
    let output = build.output().context("cannot start cargo")?;
    ensure!(output.status.success(), "{} did not build", dir.display());
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let files =
        messages.flatten().filter_map(|it| Some(PathBuf::from(it["filenames"][0].as_str()?)));
    let module = files.filter(|file| file.extension().is_some_and(|it| it == "wasm")).last();
    module.with_context(|| format!("{} is not a `cdylib`", dir.display()))
}
