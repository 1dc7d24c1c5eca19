//! The choice of one window's tokens. Each is chosen on the GPU and read there by the next step, so
//! the host queues several steps before it looks at any.

use cera_kernels::kernels::*;
use cera_kernels::ops::{self, Argmax};
use cera_kernels::pipeline::word;
use cera_runtime::wgpu::DeviceType;
use cera_runtime::{Buffer, Gpu, Tensor};

use super::attempt::Attempt;
use super::config::Config;
use super::decoder::{Decoder, State};
use super::vocabulary::Vocabulary;
use crate::Result;

/// Steps between two readbacks. Half as many are wasted after the end, on average.
const BURST: u32 = 8;
/// The logits that one workgroup of `token_odds` sums.
const PART: u32 = 2048;

/// What is added to the logits after the start token, for the text's first token and for later ones.
pub(super) struct Masks {
    start: Buffer<f32>,
    first: Buffer<f32>,
    later: Buffer<f32>,
}

impl Masks {
    pub fn new(gpu: &Gpu, config: &Config, vocabulary: &Vocabulary) -> Result<Self> {
        // WGSL does not promise infinities.
        const FORBIDDEN: f32 = -1e30;
        let without = |lists: &[&Vec<u32>]| {
            let mut mask = vec![0.0; config.vocab_size as usize];
            let ids = lists.iter().copied().flatten().filter(|&&id| id < config.vocab_size);
            ids.for_each(|&id| mask[id as usize] = FORBIDDEN);
            gpu.upload(&mask)
        };
        let Vocabulary { suppressed, suppressed_first, .. } = vocabulary;
        Ok(Self {
            start: without(&[])?,
            first: without(&[suppressed, suppressed_first])?,
            later: without(&[suppressed])?,
        })
    }
}

/// A decoder that has heard one window and taken in the start token. It makes any number of attempts.
pub(super) struct Search<'a> {
    gpu: &'a Gpu,
    decoder: &'a Decoder,
    state: State<'a>,
    masks: &'a Masks,
    vocabulary: &'a Vocabulary,
    size: u32,
    capacity: u32,
    tokens: Tensor<u32>,
    logits: Tensor<f32>,
    chosen: Tensor<u32>,
    scratch: Buffer<u32>,
    /// `[capacity][parts]`: each row adds up to one over its token's probability.
    odds: Tensor<f32>,
}

impl<'a> Search<'a> {
    /// Also returns the logits after the start token. They rate each language, and "no speech".
    pub fn start(
        gpu: &'a Gpu,
        decoder: &'a Decoder,
        mut state: State<'a>,
        masks: &'a Masks,
        vocabulary: &'a Vocabulary,
    ) -> Result<(Self, Vec<f32>)> {
        let &Config { vocab_size: size, max_target_positions: capacity, .. } = decoder.config();
        // Unlike an upload, this comes from the pool.
        let mut tokens = Tensor::from(gpu.scratch(capacity as usize)?);
        gpu.write(&mut tokens, &vec![vocabulary.start; capacity as usize])?;
        let mut logits = Tensor::from(gpu.scratch(size as usize)?);
        decoder.step(gpu, &mut state, &tokens, 0)?;
        decoder.logits(gpu, &state, &masks.start, &mut logits)?;
        let ratings = gpu.download(&logits)?;
        let odds = [capacity as usize, size.div_ceil(PART) as usize];
        let search = Self {
            gpu,
            decoder,
            state,
            masks,
            vocabulary,
            size,
            capacity,
            tokens,
            logits,
            chosen: gpu.scratch(1)?.into(),
            scratch: gpu.scratch(Argmax::SCRATCH_LEN)?,
            odds: gpu.scratch(odds[0] * odds[1])?.into_tensor(odds)?,
        };
        Ok((search, ratings))
    }

    /// Decodes until the end token or the last position. At a `temperature` of 0 it is greedy.
    pub fn attempt(&mut self, language: Option<u32>, temperature: f32) -> Result<Attempt> {
        let Self { gpu, decoder, vocabulary, capacity, .. } = *self;
        let prompt = vocabulary.prompt(language);
        gpu.write(&mut self.tokens.slice_mut(..prompt.len())?, &prompt)?;
        let first = word(prompt.len())?;
        for position in 1..first - 1 {
            decoder.step(gpu, &mut self.state, &self.tokens, position)?;
        }

        // On a software adapter a wasted step costs far more than a readback.
        let burst = if gpu.adapter_info().device_type == DeviceType::Cpu { 1 } else { BURST };
        let halfway = (capacity / 2).next_multiple_of(BURST);
        let mut written = Vec::new();
        for (position, count) in (first..capacity).zip(1u32..) {
            decoder.step(gpu, &mut self.state, &self.tokens, position - 1)?;
            self.choose(position, count == 1, temperature)?;
            if !count.is_multiple_of(burst) && position + 1 < capacity {
                gpu.flush()?;
                continue;
            }
            written = gpu.download(&self.tokens.slice(prompt.len()..=position as usize)?)?;
            if let Some(end) = written.iter().position(|&token| token == vocabulary.end) {
                written.truncate(end + 1);
                break;
            }
            if count == halfway && Attempt::is_a_loop(&vocabulary.text(&written)) {
                break;
            }
        }

        let log_probability = self.log_probability(prompt.len(), written.len())?;
        let has_ended = written.pop_if(|last| *last == vocabulary.end).is_some();
        let text = vocabulary.text(&written);
        Ok(Attempt { tokens: written, text, has_ended, log_probability, temperature })
    }

    /// Queues the choice of the token at `position`, from the latest step.
    fn choose(&mut self, position: u32, is_first: bool, temperature: f32) -> Result<()> {
        let Self { gpu, masks, size: n, .. } = *self;
        let Self { state, tokens, logits, chosen, scratch, odds, .. } = self;
        let mask = if is_first { &masks.first } else { &masks.later };
        self.decoder.logits(gpu, state, mask, logits)?;

        // Nothing else goes into the seed, so a window gives the same text in every run.
        let seed = (((temperature * 1000.0) as u32) << 16) | position;
        let noise = GumbelNoiseCall { logits, seed, temperature };
        let noisy = (temperature > 0.0).then(|| gpu.call(noise)).transpose()?;
        let x = noisy.as_ref().unwrap_or(logits);
        ops::launch(gpu, Argmax { x, out: chosen, scratch, params: ArgmaxF32Params { n } })?;

        gpu.call(TokenOddsCall { logits, chosen, odds, position })?;
        Ok(gpu.call(StoreTokenCall { chosen, tokens, position })?)
    }

    /// The sum over `count` tokens from the position `first` on.
    fn log_probability(&self, first: usize, count: usize) -> Result<f32> {
        let parts = self.size.div_ceil(PART) as usize;
        let odds = self.gpu.download(&self.odds.slice(first * parts..(first + count) * parts)?)?;
        Ok(odds.chunks(parts).map(|row| -row.iter().sum::<f32>().ln()).sum())
    }
}
