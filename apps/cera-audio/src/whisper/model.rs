//! A loaded model, and its two halves on one window of audio.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cera_kernels::Runner;
use cera_runtime::{Buffer, Gpu};

use super::FILES;
use super::attempt::{self, Attempt};
use super::checkpoint::Checkpoint;
use super::config::Config;
use super::decoder::Decoder;
use super::encoder::Encoder;
use super::features::Features;
use super::language::{self, ENGLISH, Heard};
use super::layers::Loader;
use super::level;
use super::search::{Masks, Search};
use super::vocabulary::Vocabulary;
use super::workspace::Workspace;
use crate::{Error, Result};

/// A Whisper model with its weights on the GPU. Load it once, and transcribe any number of clips.
///
/// It also holds the memory for one window's activations, so threads that share it take turns.
pub struct Whisper {
    features: Features,
    encoder: Encoder,
    decoder: Decoder,
    masks: Masks,
    vocabulary: Vocabulary,
    workspace: Mutex<Workspace>,
}

/// What the model heard in one window.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Decoded {
    /// The language's code: as given, as the model is set, or as detected.
    pub language: String,
    /// The text, with no white space around it. It is empty if nobody speaks.
    pub text: String,
    /// The tokens between the prompt and the end token.
    pub tokens: Vec<u32>,
    /// False if the window was taken for noise.
    pub is_speech: bool,
    /// Whether the speech has more tokens than the model has positions, so that its end is missing.
    /// [`Whisper::transcribe`] and [`Whisper::segments`] then take a shorter window.
    pub is_cut_off: bool,
    /// The probability that the model gives to "no speech".
    pub no_speech_probability: f32,
    /// The mean log-probability of the tokens that the model chose, the end token included.
    pub mean_log_probability: f32,
    /// The temperature at which it chose them: 0, unless the greedy text repeated itself.
    pub temperature: f32,
}

impl Whisper {
    /// Loads the model in `folder`, which holds `config.json`, `generation_config.json`,
    /// `tokenizer.json` and `model.safetensors`. [`Hub::fetch`](super::Hub::fetch) gives one.
    pub fn load(gpu: &Gpu, folder: impl AsRef<Path>) -> Result<Self> {
        let [config, generation, tokenizer, weights] = FILES.map(|name| folder.as_ref().join(name));
        let config = Config::read(&config)?;
        let vocabulary = Vocabulary::read(&generation, &tokenizer, &config)?;
        let checkpoint = Checkpoint::open(&weights)?;
        let from = Loader::new(gpu, &checkpoint);
        let features = Features::new(gpu, &config)?;
        let encoder = Encoder::load(&from.within("encoder"), &config)?;
        let decoder = Decoder::load(&from.within("decoder"), &config)?;
        let masks = Masks::new(gpu, &config, &vocabulary)?;
        // The uploads' staging memory is free before any activations are allocated.
        gpu.wait()?;
        let workspace = Workspace::new(gpu, &config, &[features.needs(), encoder.needs()])?.into();
        Ok(Self { features, encoder, decoder, masks, vocabulary, workspace })
    }

    /// The codes of the languages that the model knows, in alphabetical order.
    pub fn languages(&self) -> impl Iterator<Item = &str> {
        self.vocabulary.codes()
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

    /// The text for an output of [`encode`](Self::encode). With no `language`, the one that the
    /// model is set to counts, or else it is detected.
    ///
    /// What the model takes for noise gives no text, and a text that repeats itself is decoded again.
    pub fn decode(
        &self,
        run: &Runner,
        encoded: Buffer<f32>,
        language: Option<&str>,
    ) -> Result<Decoded> {
        let language = self.fixed_language(language)?;
        self.decode_next(run, encoded, &[], language.as_deref(), &mut Heard::default())
    }

    /// Decodes one window of a clip, and adds it to what was `heard`. Its `samples`, if they are at
    /// hand, help to tell noise.
    pub(super) fn decode_next(
        &self,
        run: &Runner,
        encoded: Buffer<f32>,
        samples: &[f32],
        fixed: Option<&str>,
        heard: &mut Heard,
    ) -> Result<Decoded> {
        let Self { decoder, masks, vocabulary, .. } = self;
        let room = &mut self.workspace();
        let state = run.stage("audio keys", |gpu| decoder.listen(gpu, &encoded, room))?;
        drop(encoded);
        run.stage("decoder", |gpu| {
            let (mut search, logits) = Search::start(gpu, decoder, state, masks, vocabulary)?;
            let no_speech_probability = softmax_at(&logits, vocabulary.no_speech as usize);
            let rated =
                vocabulary.languages.iter().map(|(code, &id)| (&**code, logits[id as usize]));
            let language = fixed.or_else(|| heard.choose(rated)).unwrap_or(ENGLISH);
            let token = vocabulary.languages.get(language).copied();
            let is_steady = || level::is_steady(samples);
            let (attempt, is_speech) =
                attempt::settle(no_speech_probability, is_steady, |temperature| {
                    search.attempt(token, temperature)
                })?;

            if is_speech && attempt.has_ended && attempt.is_likely() {
                heard.add(language, attempt.tokens.len());
            }
            let (is_cut_off, mean_log_probability) =
                (is_speech && attempt.is_cut_off(), attempt.mean_log_probability());
            let Attempt { text, tokens, temperature, .. } = attempt;
            let (text, tokens) = if is_speech { (text, tokens) } else { Default::default() };
            Ok(Decoded {
                language: language.to_owned(),
                text,
                tokens,
                is_speech,
                is_cut_off,
                no_speech_probability,
                mean_log_probability,
                temperature,
            })
        })
    }

    /// The code of the language that is `given`, or else of the one that the model is set to.
    pub(super) fn fixed_language(&self, given: Option<&str>) -> Result<Option<String>> {
        let Some(code) = given.map(language::code) else {
            return Ok(self.vocabulary.language.clone());
        };
        self.vocabulary.check_language(&code).map_err(Error::Setting)?;
        Ok(Some(code))
    }

    fn workspace(&self) -> MutexGuard<'_, Workspace> {
        // Each use writes what it reads, so one that was cut short does no harm.
        self.workspace.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn softmax_at(logits: &[f32], index: usize) -> f32 {
    logits.iter().map(|logit| (logit - logits[index]).exp()).sum::<f32>().recip()
}
