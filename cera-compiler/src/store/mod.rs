//! The `generated/` folder beside a shader: what its files are called, and what they hold.
//!
//! Only reading is here, as that is all the macro needs. The `build` module writes.

mod format;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use format::{Compiled, FORMAT, Input, Record, Remark, SourceLine, Unreadable};
use sha2::{Digest, Sha256};

use crate::Diagnostic;
use crate::source::SourceFile;

/// The folder's name.
pub(crate) const FOLDER: &str = "generated";

pub(crate) fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Where the generated files of the shaders in `dir` go: beside them, or below a build script's
/// `out_dir`. There the name is a digest, so no crate can take another's files for its own.
pub(crate) fn folder(dir: &Path, out_dir: Option<&Path>) -> PathBuf {
    let Some(out_dir) = out_dir else { return dir.join(FOLDER) };
    let dir = dir.canonicalize().unwrap_or_else(|_| dir.to_owned());
    out_dir.join(&sha256(dir.as_os_str().as_encoded_bytes())[..16])
}

/// Reads a shader whose generated files are in the [`folder`] for `out_dir`.
pub(crate) fn source(path: &Path, out_dir: Option<&Path>) -> Result<Arc<SourceFile>, Diagnostic> {
    let mut file = SourceFile::read(path)?;
    if let (Some(file), Some(dir), Some(_)) = (Arc::get_mut(&mut file), path.parent(), out_dir) {
        file.outputs = Some(folder(dir, out_dir));
    }
    Ok(file)
}

/// `generated/<source's file name>[@variant].<suffix>`. All that belongs to a source is named so:
/// what belongs to one kernel has the suffix `<entry>.<kind>`.
pub(crate) fn path(source: &SourceFile, variant: Option<&str>, suffix: &str) -> PathBuf {
    let mut name = source.path().file_name().unwrap_or_default().to_owned();
    if let Some(variant) = variant {
        name.push("@");
        name.push(variant.replace(|c: char| !c.is_alphanumeric() && c != '-', "_"));
    }
    name.push(format!(".{suffix}"));
    source.outputs.clone().unwrap_or_else(|| source.path().with_file_name(FOLDER)).join(name)
}

/// The error for a file in a format that this cera cannot read.
pub(crate) fn newer(path: &Path, format: u64, known: u32) -> Diagnostic {
    Diagnostic::error(format!(
        "{} is in format {format}, which is newer than this cera's format {known}",
        path.display()
    ))
    .help("update cera, or delete the file and run `cargo cera build`")
}

/// The JSON at `path`, or null if it is missing or damaged. A format after `known` is an error.
#[cfg(feature = "slang")]
pub(crate) fn read_json(path: &Path, known: u32) -> Result<serde_json::Value, Diagnostic> {
    let text = std::fs::read_to_string(path).unwrap_or_default();
    let json: serde_json::Value =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
    match json["format"].as_u64() {
        Some(format) if format > known.into() => Err(newer(path, format, known)),
        _ => Ok(json),
    }
}

/// Reads a stored output, fresh or not.
pub(crate) fn read(path: &Path) -> std::io::Result<Result<Compiled, Unreadable>> {
    let text = SourceFile::new(path, &String::from_utf8_lossy(&std::fs::read(path)?));
    Ok(Compiled::parse(text.text()))
}
