//! Keeps what the driver has compiled from one run of a program to the next.

use std::path::{Path, PathBuf};

use crate::device::{Device, capture, store};

/// A file is a digest of the driver's data, then that data.
const FOLDER: &str = "pipelines-v1";
const FILES: usize = 32;

pub(crate) struct DriverCache {
    pub raw: wgpu::PipelineCache,
    file: PathBuf,
    /// The digest of the file, if it was sound.
    loaded: Option<[u8; 32]>,
}

impl DriverCache {
    /// `None` if the device has no such cache.
    pub fn open(device: &Device, root: &Path) -> Option<Self> {
        let folder = root.join(FOLDER);
        if !device.raw.features().contains(wgpu::Features::PIPELINE_CACHE) {
            return None;
        }
        let key = wgpu::util::pipeline_cache_key(&device.raw.adapter_info())?;
        // Each program has its own file, and does not load the pipelines of others.
        let program = std::env::current_exe().unwrap_or_default().into_os_string();
        let adapter = store::adapter(&device.raw);
        let name = store::name([key.as_bytes(), adapter.as_bytes(), program.as_encoded_bytes()]);
        let file = folder.join(name);

        let stored = store::read(&file).unwrap_or_default();
        let sound = unseal(&stored);
        let data = sound.map(|(_, data)| data);
        let descriptor =
            wgpu::PipelineCacheDescriptor { label: Some("cera"), data, fallback: true };
        // SAFETY: the data must come from `get_data`. Only `save` writes this file, in the user's own
        // cache, and the digest shows that it is unchanged. Its name has the adapter's cache key.
        let create = || unsafe { device.raw.create_pipeline_cache(&descriptor) };
        let (raw, error) = capture(&device.raw, create);
        error.is_none().then(|| DriverCache { raw, file, loaded: sound.map(|(sum, _)| *sum) })
    }

    pub fn save(&self, device: &Device) {
        let (Some(data), None) = capture(&device.raw, || self.raw.get_data()) else { return };
        let sum = store::digest([data.as_slice()]);
        if sum.len() + data.len() > store::LARGEST {
            // A driver's cache only grows. The next run starts one with what is still in use.
            let _ = std::fs::remove_file(&self.file);
        } else if self.loaded != Some(sum) {
            store::write(&self.file, &[&sum, data.as_slice()].concat(), FILES);
        }
    }
}

/// The digest and the data of a file that is whole.
fn unseal(file: &[u8]) -> Option<(&[u8; 32], &[u8])> {
    file.split_first_chunk().filter(|(sum, data)| **sum == store::digest([*data]))
}

#[cfg(test)]
mod tests {
    /// The data is the driver's own, so the fixture has a few words in its place.
    #[test]
    fn a_file_in_format_1_opens() {
        let file = include_bytes!("../../fixtures/pipelines-v1");
        assert_eq!(super::unseal(file).unwrap().1, b"what the driver compiled");
        assert_eq!(super::unseal(&file[..file.len() - 1]), None);
    }
}
