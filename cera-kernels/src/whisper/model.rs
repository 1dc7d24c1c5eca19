//! A loaded model, and its two halves on one window of audio.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cera_runtime::{Buffer, Gpu};

use super::FILES;
use super::checkpoint::Checkpoint;
use super::config::Config;
use super::decoder::Decoder;
use super::encoder::Encoder;
use super::features::Features;
use super::greedy::Greedy;
use super::layers::Loader;
use super::vocabulary::Vocabulary;
use super::workspace::Workspace;
use crate::{Error, Result, Runner};

/// The only language of a model that has no language tokens.
const ENGLISH: &str = "en";

/// A Whisper model with its weights on the GPU. Load it once, and transcribe any number of clips.
///
/// It also holds the memory for one window's activations, so threads that share it take turns.
pub struct Whisper {
    features: Features,
    encoder: Encoder,
    decoder: Decoder,
    greedy: Greedy,
    vocabulary: Vocabulary,
    workspace: Mutex<Workspace>,
}

/// What the model heard in one window.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decoded {
    /// The language's code, as given or as detected.
    pub language: String,
    /// The text, with no white space around it.
    pub text: String,
    /// The tokens between the prompt and the end token.
    pub tokens: Vec<u32>,
}

impl Whisper {
    /// Loads the model in `folder`, which holds `config.json`, `generation_config.json`,
    /// `tokenizer.json` and `model.safetensors`. [`Hub::fetch`](super::Hub::fetch) gives one.
    pub fn load(gpu: &Gpu, folder: impl AsRef<Path>) -> Result<Self> {
        let [config, generation, tokenizer, weights] = FILES.map(|name| folder.as_ref().join(name));
        let config = Config::read(&config)?;
        let vocabulary = Vocabulary::read(&generation, &tokenizer, config.vocab_size)?;
        let checkpoint = Checkpoint::open(&weights)?;
        let from = Loader::new(gpu, &checkpoint);
        let features = Features::new(gpu, &config)?;
        let encoder = Encoder::load(&from.within("encoder"), &config)?;
        let decoder = Decoder::load(&from.within("decoder"), &config)?;
        let greedy = Greedy::new(gpu, &config, &vocabulary)?;
        // The uploads' staging memory is free before any activations are allocated.
        gpu.wait()?;
        let workspace = Workspace::new(gpu, &config, &[features.needs(), encoder.needs()])?.into();
        Ok(Self { features, encoder, decoder, greedy, vocabulary, workspace })
    }

    /// The codes of the languages that the model knows, in alphabetical order.
    pub fn languages(&self) -> impl Iterator<Item = &str> {
        let codes = self.vocabulary.languages.keys().map(String::as_str);
        codes.chain(self.vocabulary.languages.is_empty().then_some(ENGLISH))
    }

    /// The most samples that [`encode`](Self::encode) takes: 30 s, for the published models.
    pub fn window_len(&self) -> usize {
        self.features.window_len()
    }

    /// The encoder's output for one window of samples at [`RATE`](super::RATE), as `[positions][d_model]`.
    pub fn encode(&self, run: &Runner, samples: &[f32]) -> Result<Buffer<f32>> {
        let room = &mut self.workspace();
        self.features.forward(run, samples, room)?;
        run.stage("encoder", |gpu| self.encoder.forward(gpu, room))
    }

    /// The text for an output of [`encode`](Self::encode). With no `language`, it is detected.
    pub fn decode(
        &self,
        run: &Runner,
        encoded: Buffer<f32>,
        language: Option<&str>,
    ) -> Result<Decoded> {
        let language = self.language_token(language)?;
        let room = &mut self.workspace();
        let mut state = run.stage("audio keys", |gpu| self.decoder.listen(gpu, &encoded, room))?;
        drop(encoded);
        let found = run.stage("decoder", |gpu| {
            self.greedy.search(gpu, &self.decoder, &mut state, &self.vocabulary, language)
        })?;
        let code = self.vocabulary.languages.iter().find(|(_, id)| Some(**id) == found.language);
        Ok(Decoded {
            language: code.map_or(ENGLISH, |(code, _)| code).to_owned(),
            text: self.vocabulary.text(&found.tokens).trim().to_owned(),
            tokens: found.tokens,
        })
    }

    /// The token that asks for `language`, if one is needed.
    pub(super) fn language_token(&self, language: Option<&str>) -> Result<Option<u32>> {
        let Some(code) = language.map(str::to_ascii_lowercase) else { return Ok(None) };
        if !self.languages().any(|known| known == code) {
            let known = self.languages().collect::<Vec<_>>().join(", ");
            return Err(Error::Setting(format!(
                "the model has no language `{code}`; it has {known}"
            )));
        }
        Ok(self.vocabulary.languages.get(&code).copied())
    }

    fn workspace(&self) -> MutexGuard<'_, Workspace> {
        // Each use writes what it reads, so one that was cut short does no harm.
        self.workspace.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
