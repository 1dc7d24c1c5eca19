//! `cargo cera check`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use cera_compiler::internal::driver;
use cera_compiler::internal::source::SourceFile;
use cera_compiler::internal::{Shader, back, front, header};
use cera_compiler::{Diagnostics, build};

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
    let mut files = Vec::new();
    for path in &args.paths {
        if path.is_dir() {
            files.extend(
                build::sources(path)?.into_iter().filter(|file| !is_module(file, &args.compile)),
            );
        } else {
            files.push(path.clone());
        }
    }
    let mut kernels = 0;
    let bar = progress::bar("checking", files.len());
    for file in &files {
        let mut findings = Diagnostics::default();
        match check_file(file, &args.compile, &mut findings) {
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

/// Whether a file found in a folder is only there to be included or imported.
fn is_module(path: &Path, compile: &Compile) -> bool {
    let opened = SourceFile::read(path).ok().zip(compile.options(path).ok());
    opened.is_some_and(|(file, options)| !front::has_entry_point(&file, &options))
}

/// Checks every entry point of every variant, and returns how many there were.
fn check_file(
    path: &Path,
    compile: &Compile,
    findings: &mut Diagnostics,
) -> Result<usize, Diagnostics> {
    let file = SourceFile::read(path)?;
    let options = compile.options(path)?;
    let mut variants = vec![compile.variant.clone()];
    if compile.variant.is_none() {
        variants.extend(header::variants(&file)?.into_iter().map(|variant| Some(variant.name)));
    }
    let mut kernels = 0;
    for variant in variants {
        let shader = Shader::compile(&file, variant.as_deref(), &options)?;
        let entries = match (compile.entry.as_deref(), &shader.unit().entries[..]) {
            (None, all @ [_, ..]) => all,
            (name, _) => std::slice::from_ref(shader.entry(name)?),
        };
        for entry in entries {
            kernels += 1;
            match shader.kernel(entry) {
                Ok(kernel) => {
                    findings.extend(kernel.warnings().clone());
                    let program = driver::program(&kernel);
                    findings.extend(program.and_then(|it| back::rehearse(&kernel, &it)).err());
                }
                Err(errors) => findings.extend(errors),
            }
        }
    }
    Ok(kernels)
}
