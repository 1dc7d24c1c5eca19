//! The schedules that `cargo cera tune --emit` stores in `generated/`, one file for each kernel.
//!
//! An entry holds the code itself, which is the code that was timed. A name would mean other code to
//! a later scheduler, and the macro could not afford to run one.

use std::path::{Path, PathBuf};

use cera_contract::Emitted;
use serde::{Deserialize, Serialize};

use crate::front::{Entry, Variant};
use crate::prove::record;
use crate::source::SourceFile;
use crate::store::{self, sha256};
use crate::{CheckedKernel, Diagnostic};

/// The last part of a file's name.
pub(crate) const KIND: &str = "schedules";
pub(crate) const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    pub format: u32,
    pub schedules: Vec<Stored>,
}

/// The schedule of one shape.
#[derive(Serialize, Deserialize)]
pub(crate) struct Stored {
    /// The values of `--set`, with which to tune it again.
    pub set: Vec<String>,
    pub name: String,
    pub shape: String,
    pub grid: [u32; 3],
    /// Of the kernel's code and contract, and of the schedule. It shows only that none has changed.
    pub digest: String,
    /// Line by line.
    pub wgsl: Vec<String>,
}

impl Stored {
    /// The schedule, if it is whole and was made from the kernel with this [`subject`].
    pub fn open(&self, subject: &str) -> Option<Emitted> {
        let (name, shape, wgsl) = (self.name.clone(), self.shape.clone(), self.wgsl.join("\n"));
        let schedule = Emitted { name, shape, grid: self.grid, wgsl };
        (digest(subject, &schedule) == self.digest).then_some(schedule)
    }
}

/// What tells `kernel` from one with other code or another contract.
pub(crate) fn subject(kernel: &CheckedKernel) -> Option<String> {
    let contract = serde_json::to_string(kernel.contract()).ok()?;
    Some(sha256(record::fingerprint(kernel)?.as_bytes()) + &sha256(contract.as_bytes()))
}

pub(crate) fn digest(subject: &str, Emitted { name, shape, grid, wgsl }: &Emitted) -> String {
    let [x, y, z] = grid;
    sha256(format!("{subject}\n{name}\n{shape}\n{x} {y} {z}\n{wgsl}").as_bytes())
}

/// The text of the file at `path` and what it holds, if there is such a file.
pub(crate) fn read(path: &Path) -> Result<Option<(String, Record)>, Diagnostic> {
    let unreadable = |cause: &dyn std::fmt::Display| {
        Diagnostic::error(format!("cannot read {}: {cause}", path.display()))
            .help("restore the file, or delete it and run `cargo cera tune --emit` again")
    };
    if !path.is_file() {
        return Ok(None);
    }
    let text = store::read_text(path).map_err(|error| unreadable(&error))?;
    let json: serde_json::Value = serde_json::from_str(&text).map_err(|it| unreadable(&it))?;
    if let Some(format) = json["format"].as_u64().filter(|&format| format > FORMAT.into()) {
        return Err(store::newer(path, format, FORMAT));
    }
    Ok(Some((text, serde_json::from_value(json).map_err(|error| unreadable(&error))?)))
}

/// It is always beside the shader: unlike the rest of `generated/`, no build script can make it.
pub(crate) fn path(file: &SourceFile, variant: Option<&str>, entry: &Entry) -> PathBuf {
    let built = store::path(file, variant, &format!("{}.{KIND}", entry.name));
    file.path().with_file_name(store::FOLDER).join(built.file_name().unwrap_or_default())
}

/// Where the schedules of `entry` may be, under any variant. Their digests tell which ones apply.
pub(crate) fn paths(file: &SourceFile, variants: &[Variant], entry: &Entry) -> Vec<PathBuf> {
    let names = variants.iter().map(|variant| Some(variant.name.as_str()));
    std::iter::once(None).chain(names).map(|name| path(file, name, entry)).collect()
}

/// The schedules of exactly this code and contract. It is for `build` to report any others.
pub(crate) fn schedules(kernel: &CheckedKernel) -> Vec<Emitted> {
    let records = kernel.schedule_paths.iter().filter_map(|path| read(path).ok()?);
    let stored: Vec<Stored> = records.flat_map(|(_, record)| record.schedules).collect();
    let Some(subject) = stored.first().and_then(|_| subject(kernel)) else { return Vec::new() };
    stored.iter().filter_map(|it| it.open(&subject)).collect()
}
