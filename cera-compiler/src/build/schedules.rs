//! Writes a kernel's [stored schedules](emitted), and reports those that no longer apply.
//!
//! They took a device to choose, so a build never changes or removes them.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use cera_contract::Emitted;

use super::source::File;
use super::{Options, tree};
use crate::emitted::{self, FORMAT, KIND, Record, Stored};
use crate::{CheckedKernel, Diagnostic, Diagnostics, store};

/// Stores `schedule` for `kernel`, in place of any for the same `shape` or the same values of `--set`.
/// With `None`, that shape runs as written. Returns the file.
#[doc(hidden)]
pub fn emit(
    kernel: &CheckedKernel,
    variant: Option<&str>,
    mut set: Vec<String>,
    shape: &str,
    schedule: Option<Emitted>,
) -> Result<PathBuf, Diagnostic> {
    let (source, path) =
        (kernel.unit.file.path(), emitted::path(&kernel.unit.file, variant, &kernel.entry));
    let failed = |error| Diagnostic::error(format!("cannot write {}: {error}", path.display()));
    // The lock of a build, so that several shapes can be tuned at once.
    let folder = std::path::absolute(source).map_err(failed)?.with_file_name("");
    let _lock = super::disk::lock_folder(&folder);

    let old = emitted::read(&path)?;
    let is_new = old.is_none();
    let mut schedules = old.map(|(_, record)| record.schedules).unwrap_or_default();
    set.sort();
    schedules.retain(|it| it.shape != shape && it.set != set);
    if let Some(schedule) = schedule {
        let subject = emitted::subject(kernel);
        let subject = subject.ok_or_else(|| failed(io::Error::other("the kernel has no WGSL")))?;
        let digest = emitted::digest(&subject, &schedule);
        let Emitted { name, shape, grid, wgsl } = schedule;
        let wgsl = wgsl.split('\n').map(str::to_owned).collect();
        schedules.push(Stored { set, name, shape, grid, digest, wgsl });
    }
    schedules.sort_by(|a, b| a.set.cmp(&b.set));
    match (schedules.is_empty(), is_new) {
        (true, true) => return Ok(path),
        (true, false) => fs::remove_file(&path).map_err(failed)?,
        (false, _) => write(&path, &Record { format: FORMAT, schedules }).map_err(failed)?,
    }
    if is_new {
        // Cargo watches only the files that the macro has found. A shader that cannot be touched
        // gets its schedules in its crate's next build.
        let shader = fs::File::options().append(true).open(source);
        _ = shader.and_then(|shader| shader.set_modified(SystemTime::now()));
    }
    Ok(path)
}

fn write(path: &Path, record: &Record) -> io::Result<()> {
    fs::create_dir_all(path.with_file_name(""))?;
    cera_files::write(path, (serde_json::to_string_pretty(record)? + "\n").as_bytes())
}

/// The file of `kernel` as it is, if it has one. Each schedule in it that is stale is a finding.
pub(super) fn file(
    kernel: &CheckedKernel,
    variant: Option<&str>,
    options: &Options,
    findings: &mut Diagnostics,
) -> Result<Option<File>, Diagnostic> {
    let path = emitted::path(&kernel.unit.file, variant, &kernel.entry);
    let Some((text, record)) = emitted::read(&path)? else { return Ok(None) };
    let subject = emitted::subject(kernel).unwrap_or_default();
    for stale in record.schedules.iter().filter(|it| it.open(&subject).is_none()) {
        let flags: String = stale.set.iter().map(|it| format!(" --set {it}")).collect();
        let message = format!(
            "the schedule {} in {} is stale, so `{}` runs as written at{}",
            stale.name,
            path.display(),
            kernel.contract.name,
            if flags.is_empty() { " its shape" } else { &flags },
        );
        let help = format!("run `cargo cera tune --emit{flags}` on it again, or delete the entry");
        findings.push(drift(message, options).help(help));
    }
    Ok(Some(File { path, bytes: text.into_bytes(), listed: false }))
}

/// The finding for a file of schedules whose source, variant or entry point is gone.
pub(super) fn orphan(path: &Path, options: &Options) -> Diagnostic {
    drift(format!("{} belongs to no kernel", path.display()), options)
        .help("tune the kernel again if it has another name now, and delete the file")
}

fn drift(message: String, options: &Options) -> Diagnostic {
    if options.check { Diagnostic::error(message) } else { Diagnostic::warning(message) }
}

pub(super) fn is_file(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == KIND)
}

/// The files of schedules of the shaders in `dir`.
pub(super) fn files(dir: &Path) -> Vec<PathBuf> {
    let present = tree::entries(&dir.join(store::FOLDER)).unwrap_or_default();
    present.into_iter().filter(|path| is_file(path)).collect()
}
