//! Files in the user's cache. They only save time, so one that cannot be read or written is no error.

use std::fs;
use std::io::Read;
use std::path::Path;

use sha2::{Digest, Sha256};

/// No file of ours is larger.
pub(crate) const LARGEST: usize = 32 << 20;

/// A digest of `parts`, in which it matters where each ends.
pub(crate) fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> [u8; 32] {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hasher.finalize().into()
}

/// A file name that stands for `parts`, whatever they hold.
pub(crate) fn name<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    digest(parts)[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// What tells one adapter and driver from another.
pub(crate) fn adapter(device: &wgpu::Device) -> String {
    let wgpu::AdapterInfo { backend, vendor, device, name, driver, driver_info, .. } =
        device.adapter_info();
    format!("{backend}\n{vendor}\n{device}\n{name}\n{driver}\n{driver_info}")
}

pub(crate) fn read(path: &Path) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    fs::File::open(path).ok()?.take(LARGEST as u64).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// Replaces a file at once, and leaves its folder with the newest `files`.
#[cfg(not(target_family = "wasm"))]
pub(crate) fn write(path: &Path, bytes: &[u8], files: usize) {
    let Some(folder) = path.parent() else { return };
    if let Err(error) = fs::create_dir_all(folder).and_then(|()| cera_files::write(path, bytes)) {
        return tracing::warn!(path = %path.display(), %error, "cannot write the cache");
    }
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut entries: Vec<_> = entries
        .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path())))
        .collect();
    entries.sort();
    for (_, old) in entries.iter().rev().skip(files) {
        let _ = fs::remove_file(old);
    }
}

/// A browser has no files.
#[cfg(target_family = "wasm")]
pub(crate) fn write(_: &Path, _: &[u8], _: usize) {}
