//! `cargo cera check`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use cera_compiler::Diagnostics;
use cera_compiler::internal::front::Entry;
use cera_compiler::internal::{CheckedKernel, Shader, back, driver};

use crate::report::{Reporter, count, progress};
use crate::select::Compile;

#[derive(clap::Args)]
pub struct Args {
    /// Shaders, or folders of them.
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    compile: Compile,
    /// Fails on warnings too.
    #[arg(long)]
    deny_warnings: bool,
}

pub fn run(args: &Args, reporter: &mut Reporter) -> Result<()> {
    reporter.deny_warnings(args.deny_warnings);
    let compile = args.compile.within(&args.paths);
    let files = compile.files(&args.paths)?;
    let mut kernels = 0;
    let bar = progress::bar("checking", files.len());
    for file in &files {
        let mut findings = Diagnostics::default();
        match check_file(file, &compile, &mut findings) {
            Ok(checked) => kernels += checked,
            Err(errors) => findings.extend(errors),
        }
        reporter.findings(&findings);
        bar.inc(1);
    }
    drop(bar);
    let (kernels, files) = (count(kernels, "kernel"), count(files.len(), "file"));
    reporter.status(&format!("checked {kernels} in {files}: {}", reporter.tally()));
    Ok(())
}

/// Checks every entry point of every variant, and returns how many there were.
fn check_file(
    path: &Path,
    compile: &Compile,
    findings: &mut Diagnostics,
) -> Result<usize, Diagnostics> {
    let mut kernels = 0;
    compile.each_kernel(path, true, |shader, entry, _| {
        kernels += 1;
        check_entry(shader, entry, findings);
    })?;
    Ok(kernels)
}

/// Checks one entry point, and returns its kernel if it agrees with its header.
pub(super) fn check_entry(
    shader: &Shader,
    entry: &Entry,
    findings: &mut Diagnostics,
) -> Option<CheckedKernel> {
    let kernel = shader.kernel(entry).map_err(|errors| findings.extend(errors)).ok()?;
    findings.extend(kernel.warnings().clone());
    let program = driver::program(&kernel);
    findings.extend(program.and_then(|it| back::rehearse(&kernel, &it)).err());
    Some(kernel)
}
