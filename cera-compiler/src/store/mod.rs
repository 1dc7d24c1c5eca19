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

/// The digest by which a stored output knows a source: of its text, in which each byte that is not
/// UTF-8 counts as the character with that number. So a change to such a byte shows too.
pub(crate) fn source_digest(file: &SourceFile) -> String {
    let Some(bytes) = &file.undecodable else { return sha256(file.text().as_bytes()) };
    let text = bytes.utf8_chunks().flat_map(|chunk| {
        chunk.valid().chars().chain(chunk.invalid().iter().copied().map(char::from))
    });
    sha256(SourceFile::new("", &text.collect::<String>()).text().as_bytes())
}

/// The text of a generated file, with the line ends that it was written with.
pub(crate) fn read_text(path: &Path) -> std::io::Result<String> {
    let bytes = std::fs::read(path)?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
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
    let text = read_text(path).unwrap_or_default();
    let json: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
    match json["format"].as_u64() {
        Some(format) if format > known.into() => Err(newer(path, format, known)),
        _ => Ok(json),
    }
}

/// Reads a stored output, fresh or not.
pub(crate) fn read(path: &Path) -> std::io::Result<Result<Compiled, Unreadable>> {
    Ok(Compiled::parse(&read_text(path)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stray_byte_counts_in_a_digest_as_format_1_has_it() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, b"\xef\xbb\xbf// caf\xe9, \xc3\xa0\r\n").unwrap();
        let digest = source_digest(&SourceFile::read(file.path()).unwrap());
        assert_eq!(digest, sha256("// café, à\n".as_bytes()));
    }
}
