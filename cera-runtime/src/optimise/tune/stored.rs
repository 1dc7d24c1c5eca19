//! The choices on disk: one JSON file for each adapter, driver and operation.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::{Contest, Entrant};
use crate::device::{Device, store};

/// The format's version is in the folder's name, so that releases do not undo each other's files.
const FOLDER: &str = "tuning-v1";
/// A file keeps its newest choices, and the folder its newest files.
const CHOICES: usize = 1024;
const FILES: usize = 1024;

/// The place of one choice.
pub(crate) struct Entry<'a> {
    contest: &'a Contest<'a>,
    file: Option<PathBuf>,
    /// A digest of the signature, the entrants, their shaders and the switches that change their speed.
    key: String,
}

impl<'a> Entry<'a> {
    /// `root` is the cache's folder, and `switches` are the settings that change the entrants' speed.
    pub fn new(
        device: &Device,
        root: Option<&Path>,
        switches: [bool; 2],
        contest: &'a Contest<'a>,
    ) -> Self {
        let adapter = store::adapter(&device.raw);
        let name = store::name([adapter.as_bytes(), contest.operation.as_bytes()]);
        let file = root.map(|root| root.join(FOLDER).join(name + ".json"));
        let switches = switches.map(u8::from);
        let entrants = contest.entrants.iter().flat_map(|it| [it.name.as_bytes(), &it.kernels]);
        let fixed = [&switches, bytemuck::cast_slice::<u32, u8>(contest.signature)];
        Entry { contest, file, key: store::name(fixed.into_iter().chain(entrants)) }
    }

    /// The index of the candidate that was chosen before.
    pub fn load(&self) -> Option<usize> {
        let stored = self.read()?.into_iter().find(|choice| choice["key"] == *self.key)?;
        let mut entrants = self.contest.entrants.iter();
        let found = entrants.find(|it| stored["index"] == it.index && stored["choice"] == *it.name);
        found.map(|entrant| entrant.index)
    }

    pub fn save(&self, index: usize, times: &[(&Entrant, Duration)]) {
        let Some(file) = &self.file else { return };
        let name = times.iter().find(|(it, _)| it.index == index).map(|(it, _)| &it.name);
        let micros =
            times.iter().map(|(it, time)| (it.name.clone(), json!(time.as_secs_f64() * 1e6)));
        // If two processes save at once, one's choice is measured again some day.
        let mut choices = self.read().unwrap_or_default();
        choices.retain(|choice| choice["key"].as_str().is_some_and(|key| key != self.key));
        choices.push(json!({
            "key": self.key,
            "shape": self.contest.signature,
            "index": index,
            "choice": name,
            "gpu_us": micros.collect::<Map<_, _>>(),
        }));
        choices.drain(..choices.len().saturating_sub(CHOICES));
        let text = json!({"operation": self.contest.operation, "choices": choices}).to_string();
        store::write(file, text.as_bytes(), FILES);
    }

    /// A file that is missing or damaged has no choices.
    fn read(&self) -> Option<Vec<Value>> {
        let file: Value = serde_json::from_slice(&store::read(self.file.as_ref()?)?).ok()?;
        file["choices"].as_array().cloned()
    }
}
