mod mutation;
mod records;
mod verdicts;

use std::path::{Path, PathBuf};

use super::{Report, Request, prove};
use crate::driver::Shader;
use crate::source::SourceFile;
use crate::{CheckedKernel, Diagnostics};

fn kernels() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src/prove/tests/kernels")
}

/// The first kernel of `text`, as if it stood at `path`.
fn compile(path: &Path, text: &str) -> Result<CheckedKernel, Diagnostics> {
    compile_variant(path, text, None)
}

fn compile_variant(
    path: &Path,
    text: &str,
    variant: Option<&str>,
) -> Result<CheckedKernel, Diagnostics> {
    let shader = Shader::compile(&SourceFile::new(path, text), variant, &Default::default())?;
    let first = shader.unit().entries.first().map(|entry| entry.name.as_str());
    Ok(shader.kernel_with_hazards(shader.entry(first)?)?.0)
}

fn report(text: &str, request: &Request) -> Report {
    let kernel = compile(Path::new("case.wgsl"), text).unwrap_or_else(|error| panic!("{error}"));
    prove(&kernel, request).unwrap()
}
