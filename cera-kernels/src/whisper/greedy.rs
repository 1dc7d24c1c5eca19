//! Greedy search. Each token is chosen on the GPU and read there by the next step, so the host
//! queues several steps before it looks at any.

use cera_runtime::wgpu::DeviceType;
use cera_runtime::{Buffer, Gpu};

use super::config::Config;
use super::decoder::{Decoder, State};
use super::vocabulary::Vocabulary;
use crate::Result;
use crate::kernels::{ArgmaxF32Params, StoreToken, StoreTokenParams};
use crate::ops::{self, Argmax};

/// Steps between two readbacks. Half as many are wasted after the end, on average.
const BURST: u32 = 8;
/// Where the language stands in a multilingual model's prompt.
const LANGUAGE: u32 = 1;

pub(super) struct Greedy {
    /// What is added to the logits when the language, the first token and a later one are chosen.
    language_mask: Buffer<f32>,
    first_mask: Buffer<f32>,
    later_mask: Buffer<f32>,
    size: u32,
    capacity: u32,
}

pub(super) struct Found {
    /// The language's token, in a multilingual model.
    pub language: Option<u32>,
    /// What follows the prompt, without the end token.
    pub tokens: Vec<u32>,
}

impl Greedy {
    pub fn new(gpu: &Gpu, config: &Config, vocabulary: &Vocabulary) -> Result<Self> {
        // WGSL does not promise infinities.
        const FORBIDDEN: f32 = -1e30;
        let mask = |others: f32, listed: f32, ids: &mut dyn Iterator<Item = &u32>| {
            let mut mask = vec![others; config.vocab_size as usize];
            ids.filter(|&&id| id < config.vocab_size).for_each(|&id| mask[id as usize] = listed);
            gpu.upload(&mask)
        };
        let Vocabulary { languages, suppressed, suppressed_first, .. } = vocabulary;
        Ok(Self {
            language_mask: mask(FORBIDDEN, 0.0, &mut languages.values())?,
            first_mask: mask(0.0, FORBIDDEN, &mut suppressed.iter().chain(suppressed_first))?,
            later_mask: mask(0.0, FORBIDDEN, &mut suppressed.iter())?,
            size: config.vocab_size,
            capacity: config.max_target_positions,
        })
    }

    /// Decodes until the end token or the last position. With no `language`, it is detected.
    pub fn search(
        &self,
        gpu: &Gpu,
        decoder: &Decoder,
        state: &mut State,
        vocabulary: &Vocabulary,
        language: Option<u32>,
    ) -> Result<Found> {
        let capacity = self.capacity;
        let is_multilingual = !vocabulary.languages.is_empty();
        let mut sequence = vec![vocabulary.start];
        sequence.extend(is_multilingual.then_some(language.unwrap_or_default()));
        sequence.extend(&vocabulary.task);
        let prompt = sequence.len();
        sequence.resize(capacity as usize, 0);

        // Unlike an upload, this comes from the pool.
        let mut tokens = gpu.scratch(sequence.len())?;
        gpu.write(&mut tokens, &sequence)?;
        let mut logits = gpu.zeros(self.size as usize)?;
        let mut chosen = gpu.zeros(1)?;
        let mut scratch = gpu.scratch(Argmax::SCRATCH_LEN)?;
        // On a software adapter a wasted step costs far more than a readback.
        let burst = if gpu.adapter_info().device_type == DeviceType::Cpu { 1 } else { BURST };
        for position in 1..capacity {
            decoder.step(gpu, state, &tokens, position - 1)?;
            let written = (position + 1).saturating_sub(prompt as u32);
            let mask = match written {
                0 if position == LANGUAGE && is_multilingual && language.is_none() => {
                    &self.language_mask
                }
                0 => continue,
                1 => &self.first_mask,
                _ => &self.later_mask,
            };
            decoder.logits(gpu, state, mask, &mut logits)?;
            ops::launch(
                gpu,
                Argmax {
                    x: &logits,
                    out: &mut chosen,
                    scratch: &mut scratch,
                    params: ArgmaxF32Params { n: self.size },
                },
            )?;
            let params = StoreTokenParams { position, capacity };
            gpu.launch(StoreToken { chosen: &chosen, tokens: &mut tokens, params })?;

            if written > 0 && (written.is_multiple_of(burst) || position + 1 == capacity) {
                sequence = gpu.download(&tokens.slice(..=position as usize)?)?;
                if sequence[prompt..].contains(&vocabulary.end) {
                    break;
                }
            } else {
                gpu.flush()?;
            }
        }
        let text = sequence[prompt..].iter().copied().take_while(|&token| token != vocabulary.end);
        Ok(Found {
            language: is_multilingual.then(|| sequence[LANGUAGE as usize]),
            tokens: text.collect(),
        })
    }
}
