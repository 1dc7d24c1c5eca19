//! `cargo cera draft`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::draft::{self, Draft};
use crate::report::{Reporter, count, output, progress};
use crate::select::Compile;

#[derive(clap::Args)]
pub struct Args {
    /// A shader. With `--write`, any number of them, or folders.
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    compile: Compile,
    /// Puts each header into its file. A kernel that has one is left alone.
    #[arg(long)]
    write: bool,
    /// Only checks the header, which needs no solver. `prove` may then refute it.
    #[arg(long)]
    no_prove: bool,
}

pub fn run(args: &Args, reporter: &mut Reporter) -> Result<()> {
    let request = draft::Request { proves: !args.no_prove, keeps_headers: args.write };
    if !args.write {
        let [path] = &args.paths[..] else { bail!("several files take `--write`") };
        if path.is_dir() {
            bail!("{} is a folder, which takes `--write`", path.display());
        }
        let draft = Draft::of(path, &args.compile, request)?;
        reporter.findings(&draft.warnings);
        return Ok(output(draft.printed().trim_end())?);
    }
    let compile = args.compile.within(&args.paths);
    let files = compile.files(&args.paths)?;
    let (bar, mut written) = (progress::bar("drafting", files.len()), 0);
    for path in &files {
        match write(path, &compile, request, reporter) {
            Ok(kernels) => written += kernels,
            Err(error) => reporter.failure(error),
        }
        bar.inc(1);
    }
    drop(bar);
    let (kernels, files) = (count(written, "kernel"), count(files.len(), "file"));
    reporter.status(&format!("drafted {kernels} in {files}: {}", reporter.tally()));
    Ok(())
}

/// Returns how many kernels of the file got a header.
fn write(
    path: &Path,
    compile: &Compile,
    request: draft::Request,
    reporter: &mut Reporter,
) -> Result<usize> {
    let before = std::fs::read(path).ok();
    let draft = Draft::of(path, compile, request)?;
    if draft.kernels == 0 {
        reporter.status(&format!("{} has a header already", path.display()));
        return Ok(0);
    }
    let Some(bytes) = std::fs::read(path).ok().filter(|now| Some(now) == before.as_ref()) else {
        bail!("{} changed while its header was drafted", path.display());
    };
    let fill = |file: &mut std::fs::File| std::io::Write::write_all(file, &draft.put_into(&bytes));
    cera_files::Draft::following(path, fill)
        .and_then(cera_files::Draft::commit)
        .with_context(|| format!("cannot write {}", path.display()))?;
    reporter.status(&format!("wrote {}", path.display()));
    reporter.findings(&draft.warnings);
    Ok(draft.kernels)
}
