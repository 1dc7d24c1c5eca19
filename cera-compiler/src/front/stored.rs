//! Finds the output that `build` stored for a Slang or GLSL file, and tells whether it is fresh.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::{FrontOptions, Language, find_include};
use crate::Diagnostic;
use crate::source::SourceFile;
use crate::store::{self, Compiled, FORMAT, Unreadable, newer, source_digest};

/// A compiler's output, with the files that it was made from.
pub(crate) struct Output {
    pub compiled: Compiled,
    /// One for each of the record's inputs.
    pub files: Vec<Arc<SourceFile>>,
    /// The file that it was read from, unless it was compiled just now.
    pub stored: Option<PathBuf>,
}

/// The suffixes of a stored output that is WGSL, and of one that is SPIR-V.
const WGSL: &str = "wgsl";
const SPIRV: &str = "spvtxt";

impl Output {
    /// Where it is kept.
    #[cfg(feature = "slang")]
    pub fn path(&self, options: &FrontOptions) -> PathBuf {
        let suffix = if super::is_spirv(&self.compiled.code) { SPIRV } else { WGSL };
        store::path(&self.files[0], options.stored_as.as_deref(), suffix)
    }
}

/// Why there is no stored output to use.
pub(crate) enum Miss {
    /// `build` mends it.
    OutOfDate(Diagnostic),
    /// A later cera wrote it, and this one must leave it alone.
    Newer(Diagnostic),
}

/// Whether there is a stored output, fresh or not.
pub(crate) fn exists(file: &SourceFile, options: &FrontOptions) -> bool {
    [WGSL, SPIRV].iter().any(|it| store::path(file, options.stored_as.as_deref(), it).exists())
}

/// The stored output of `file`, if it was made from the same sources and defines.
pub(crate) fn open(file: &Arc<SourceFile>, options: &FrontOptions) -> Result<Output, Miss> {
    let is_there = |suffix| store::path(file, options.stored_as.as_deref(), suffix).exists();
    match (Language::of(file.path()), is_there(SPIRV), is_there(WGSL)) {
        (Some(Language::Slang), false, _) => open_as(file, options, WGSL),
        // A build that was killed may have left the other form behind.
        (Some(Language::Slang), true, true) => {
            open_as(file, options, SPIRV).or_else(|_| open_as(file, options, WGSL))
        }
        _ => open_as(file, options, SPIRV),
    }
}

fn open_as(file: &Arc<SourceFile>, options: &FrontOptions, suffix: &str) -> Result<Output, Miss> {
    let source = file.path().display();
    let miss = |what: String| {
        Miss::OutOfDate(Diagnostic::error(format!("the generated output of {source} is {what}")).help(
            "run `cargo cera build` (in cera's own checkout: `cargo xtask shaders`), and commit \
             `generated/`",
        ))
    };
    let defines = options.checked_defines().map_err(Miss::OutOfDate)?;
    let path = store::path(file, options.stored_as.as_deref(), suffix);
    let shown = path.display();
    let compiled = match store::read(&path) {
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
            find_include(&input.path, file.path(), &options.include_dirs)
                .and_then(|path| Ok(options.overlay.read(&path)?))
        };
        match current {
            Ok(current) if source_digest(&current) == input.sha256 => files.push(current),
            Ok(_) => return Err(miss(format!("stale: {} has changed", input.path))),
            Err(_) => return Err(miss(format!("stale: {} cannot be found or read", input.path))),
        }
    }
    if compiled.record.defines != defines {
        let (was, is) = (listed(&compiled.record.defines), listed(&defines));
        return Err(miss(format!("stale: it was built with {was}, and is wanted with {is}")));
    }
    Ok(Output { compiled, files, stored: Some(path) })
}

fn listed(defines: &BTreeMap<String, String>) -> String {
    let each: Vec<_> = defines.iter().map(|(name, value)| format!("`{name}={value}`")).collect();
    if each.is_empty() { "no defines".to_owned() } else { each.join(", ") }
}
