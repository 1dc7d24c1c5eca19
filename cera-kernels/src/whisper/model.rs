//! A loaded model, and its two halves on one window of audio.

use std::path::Path;

use cera_runtime::{Buffer, Gpu};

use super::checkpoint::Checkpoint;
use super::config::Config;
use super::decoder::Decoder;
use super::encoder::Encoder;
use super::greedy::Greedy;
use super::layers::Loader;
use super::vocabulary::Vocabulary;
use super::{FILES, RATE};
use crate::kernels::{ArgmaxF32, ArgmaxF32Params, WhisperFeatures, WhisperFeaturesParams};
use crate::{Error, Framing, Mel, MelSettings, Result, Runner};

const FRAMING: Framing = Framing { n_fft: 400, hop: 160 };
/// The only language of a model that has no language tokens.
const ENGLISH: &str = "en";

/// A Whisper model with its weights on the GPU. Load it once, and transcribe any number of clips.
pub struct Whisper {
    mel: Mel,
    encoder: Encoder,
    decoder: Decoder,
    greedy: Greedy,
    vocabulary: Vocabulary,
    n_frames: u32,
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
        // Whisper raises quiet bands to a floor, so `eps` only has to keep the logarithm finite.
        let mel = MelSettings { framing: FRAMING, n_mel: config.num_mel_bins, eps: 1e-30 };
        let whisper = Self {
            mel: Mel::new(gpu, RATE, mel)?,
            encoder: Encoder::load(&from.within("encoder"), &config)?,
            decoder: Decoder::load(&from.within("decoder"), &config)?,
            greedy: Greedy::new(gpu, &config, &vocabulary)?,
            vocabulary,
            n_frames: 2 * config.max_source_positions,
        };
        // The uploads' staging memory is free before any activations are allocated.
        gpu.wait()?;
        Ok(whisper)
    }

    /// The codes of the languages that the model knows, in alphabetical order.
    pub fn languages(&self) -> impl Iterator<Item = &str> {
        let codes = self.vocabulary.languages.keys().map(String::as_str);
        codes.chain(self.vocabulary.languages.is_empty().then_some(ENGLISH))
    }

    /// The most samples that [`encode`](Self::encode) takes: 30 s, for the published models.
    pub fn window_len(&self) -> usize {
        (self.n_frames * FRAMING.hop) as usize
    }

    /// The encoder's output for one window of samples at [`RATE`], as `[positions][d_model]`.
    pub fn encode(&self, run: &Runner, samples: &[f32]) -> Result<Buffer<f32>> {
        let features = self.features(run, samples)?;
        // Waiting frees one stage's buffers before the next stage allocates its own.
        run.gpu().wait()?;
        run.stage("encoder", |gpu| self.encoder.forward(gpu, &features))
    }

    /// The text for an output of [`encode`](Self::encode). With no `language`, it is detected.
    pub fn decode(
        &self,
        run: &Runner,
        encoded: Buffer<f32>,
        language: Option<&str>,
    ) -> Result<Decoded> {
        let language = self.language_token(language)?;
        run.gpu().wait()?;
        let mut state = run.stage("audio keys", |gpu| self.decoder.listen(gpu, &encoded))?;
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

    /// The log-mel spectrogram of `samples` and the silence after them, as `[n_frames][n_mel]`.
    fn features(&self, run: &Runner, samples: &[f32]) -> Result<Buffer<f32>> {
        let (has, most) = (samples.len(), self.window_len());
        if has > most {
            return Err(Error::Setting(format!(
                "a window has {has} samples, and the model takes {most}"
            )));
        }
        let window = run.stage("upload", |gpu| {
            let mut window = gpu.zeros(most)?;
            gpu.write(&mut window.slice_mut(..has)?, samples)?;
            Ok(window)
        })?;
        let (n_mel, n_frames) = (self.mel.settings().n_mel, self.n_frames);
        let mel = self.mel.project(run, &self.mel.stft().forward(run, &window, 0, n_frames)?)?;
        run.stage("features", |gpu| {
            let mut loudest = gpu.zeros(1)?;
            gpu.launch(ArgmaxF32 {
                x: &mel,
                out: &mut loudest,
                params: ArgmaxF32Params { n: n_mel * n_frames },
            })?;
            let params = WhisperFeaturesParams { n_mel, n_frames };
            let mut features = gpu.zeros(params.features_len()?)?;
            gpu.launch(WhisperFeatures {
                mel: &mel,
                loudest: &loudest,
                features: &mut features,
                params,
            })?;
            Ok(features)
        })
    }
}
