//! The chosen schedules on disk: one JSON file for each adapter, driver and kernel.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::Tried;
use super::site::Site;
use crate::device::store;

/// The format's version is in the folder's name, so that releases do not undo each other's files.
const FOLDER: &str = "schedules-v1";
/// A file keeps its newest choices, and the folder its newest files.
const CHOICES: usize = 1024;
const FILES: usize = 1024;

/// The place of one choice.
pub(super) struct Entry<'a> {
    kernel: &'a str,
    file: Option<PathBuf>,
    /// A digest of the shape, and of all else that changes the candidates or their speed.
    key: String,
}

impl<'a> Entry<'a> {
    pub fn of(site: &Site<'a>) -> Self {
        let (policy, outline) = (&site.stock.policy, &site.stock.outline);
        let adapter = store::adapter(&site.bench.device);
        let name = store::name([adapter.as_bytes(), outline.wgsl.as_bytes()]);
        let file = policy.cache.as_ref().map(|root| root.join(FOLDER).join(name + ".json"));
        let (release, shape) = (env!("CARGO_PKG_VERSION"), outline.shape(site.dispatch));
        let key = format!("{release} {} {shape:?}", policy.fast_path);
        Entry { kernel: site.dispatch.name(), file, key: store::name([key.as_bytes()]) }
    }

    /// The name that was chosen before.
    pub fn load(&self) -> Option<String> {
        let stored = self.read()?.into_iter().find(|choice| choice["key"] == *self.key)?;
        stored["choice"].as_str().map(str::to_owned)
    }

    pub fn save(&self, choice: &str, tried: &[Tried]) {
        let Some(file) = &self.file else { return };
        let micros = tried
            .iter()
            .filter_map(|it| Some((it.name.clone(), json!(it.time?.as_secs_f64() * 1e6))));
        // If two processes save at once, one's choice is measured again some day.
        let mut choices = self.read().unwrap_or_default();
        choices.retain(|choice| choice["key"].as_str().is_some_and(|key| key != self.key));
        let micros: Map<_, _> = micros.collect();
        choices.push(json!({"key": self.key, "choice": choice, "gpu_us": micros}));
        choices.drain(..choices.len().saturating_sub(CHOICES));
        let text = json!({"kernel": self.kernel, "choices": choices}).to_string();
        store::write(file, text.as_bytes(), FILES);
    }

    /// A file that is missing or damaged has no choices.
    fn read(&self) -> Option<Vec<Value>> {
        let file: Value = serde_json::from_slice(&store::read(self.file.as_ref()?)?).ok()?;
        file["choices"].as_array().cloned()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_file_in_format_1_opens() {
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/schedules-v1.json");
        let entry =
            |key: &str| super::Entry { kernel: "", file: Some(file.into()), key: key.into() };
        assert_eq!(entry("5f0c2a7d91be4c38a6d1e0b7f3429c85").load().as_deref(), Some("plain"));
        assert_eq!(entry("another").load(), None);
    }
}
