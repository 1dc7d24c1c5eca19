//! The `generated/` folder beside a shader: what its files are called, and when one is fresh.
//!
//! Only reading is here, as that is all the macro needs. The `build` module writes.

mod format;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use format::{Compiled, FORMAT, Input, Record, Remark, SourceLine, Unreadable};
use sha2::{Digest, Sha256};

use crate::front::{self, Language};
use crate::source::SourceFile;
use crate::{Diagnostic, header};

/// The folder's name.
pub(crate) const FOLDER: &str = "generated";

pub(crate) fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A compiler's output, with the files that it was made from.
pub(crate) struct Output {
    pub compiled: Compiled,
    /// One for each of the record's inputs.
    pub files: Vec<Arc<SourceFile>>,
    /// The file that it was read from, unless it was compiled just now.
    pub stored: Option<PathBuf>,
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

/// The suffixes of a stored output that is WGSL, and of one that is SPIR-V.
const WGSL: &str = "wgsl";
const SPIRV: &str = "spvtxt";

impl Output {
    /// Where it is kept, if its defines are none or a variant's.
    #[cfg(feature = "slang")]
    pub fn path(&self) -> Option<PathBuf> {
        let suffix = if front::is_spirv(&self.compiled.code) { SPIRV } else { WGSL };
        output_path(&self.files[0], &self.compiled.record.defines, suffix)
    }
}

/// Where the output for `defines` is kept, if they are none or a variant's.
fn output_path(
    file: &Arc<SourceFile>,
    defines: &BTreeMap<String, String>,
    suffix: &str,
) -> Option<PathBuf> {
    let mut name = None;
    if !defines.is_empty() {
        let mut variants = header::variants(file).ok()?.into_iter();
        let same = |it: &header::Variant| {
            it.defines.iter().cloned().collect::<BTreeMap<_, _>>() == *defines
        };
        name = Some(variants.find(same)?.name);
    }
    Some(path(file, name.as_deref(), suffix))
}

/// Why there is no stored output to use.
pub(crate) enum Miss {
    /// `build` mends it.
    OutOfDate(Diagnostic),
    /// A later cera wrote it, and this one must leave it alone.
    Newer(Diagnostic),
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

/// The stored output of `file`, if it was made from the same sources and defines.
pub(crate) fn open(file: &Arc<SourceFile>, options: &front::Options) -> Result<Output, Miss> {
    let defines = options.checked_defines().map_err(Miss::OutOfDate)?;
    let is_there = |suffix| output_path(file, &defines, suffix).is_some_and(|path| path.exists());
    match (Language::of(file.path()), is_there(SPIRV), is_there(WGSL)) {
        (Some(Language::Slang), false, _) => open_as(file, options, WGSL),
        // A build that was killed may have left the other form behind.
        (Some(Language::Slang), true, true) => {
            open_as(file, options, SPIRV).or_else(|_| open_as(file, options, WGSL))
        }
        _ => open_as(file, options, SPIRV),
    }
}

fn open_as(file: &Arc<SourceFile>, options: &front::Options, suffix: &str) -> Result<Output, Miss> {
    let source = file.path().display();
    let miss = |what: String| {
        Miss::OutOfDate(Diagnostic::error(format!("the generated output of {source} is {what}")).help(
            "run `cargo cera build` (in cera's own checkout: `cargo xtask shaders`), and commit \
             `generated/`",
        ))
    };
    let defines = options.checked_defines().map_err(Miss::OutOfDate)?;
    let path = output_path(file, &defines, suffix)
        .ok_or_else(|| miss("missing: no `Variant:` line has these defines".to_owned()))?;
    let shown = path.display();
    let compiled = match read(&path) {
        Ok(Ok(compiled)) => compiled,
        Ok(Err(Unreadable::Newer(format))) => {
            return Err(Miss::Newer(newer(&path, format.into(), FORMAT)));
        }
        Ok(Err(Unreadable::Damaged)) => {
            return Err(miss(format!("damaged: {shown} was edited or cut")));
        }
        Err(error) => return Err(miss(format!("missing: {shown}: {error}"))),
    };
    let mut files = Vec::new();
    for input in &compiled.record.inputs {
        let current = if files.is_empty() {
            Ok(Arc::clone(file))
        } else {
            front::find_include(&input.path, file.path(), &options.include_dirs)
                .and_then(|path| SourceFile::read(&path))
        };
        match current {
            Ok(current) if sha256(current.text().as_bytes()) == input.sha256 => files.push(current),
            Ok(_) => return Err(miss(format!("stale: {} has changed", input.path))),
            Err(_) => return Err(miss(format!("stale: {} cannot be found or read", input.path))),
        }
    }
    if compiled.record.defines != defines {
        return Err(miss("stale: its defines have changed".to_owned()));
    }
    Ok(Output { compiled, files, stored: Some(path) })
}
