//! The memory for a window's activations. It is made once, and the stages take turns in it.

use cera_runtime::{Gpu, Tensor};

use super::config::Config;
use crate::Result;

/// Decoder blocks whose caches share a buffer. The audio's keys and values of two blocks are as
/// large as the encoder's widest layer.
const SHARING: usize = 2;

/// The decoder's caches need the most room, so the earlier stages borrow theirs.
pub(super) struct Workspace {
    /// There are at least two, as a kernel cannot read one part of a buffer and write another.
    buffers: Vec<Tensor<f32>>,
    audio_len: usize,
    text_len: usize,
    width: usize,
}

impl Workspace {
    /// `needs` has, for each earlier stage, the floats that it needs in each of the [pair](Self::pair).
    pub fn new(gpu: &Gpu, config: &Config, needs: &[[usize; 2]]) -> Result<Self> {
        let [audio_len, text_len] = [config.max_source_positions, config.max_target_positions]
            .map(|positions| positions as usize * 2 * config.d_model as usize);
        let blocks = config.decoder_layers as usize;
        let buffers = (0..blocks.div_ceil(SHARING).max(2)).map(|index| {
            let caches = blocks.saturating_sub(index * SHARING).min(SHARING);
            let borrowed = needs.iter().filter_map(|need| need.get(index).copied());
            gpu.tensor_zeros([borrowed.fold(caches * (audio_len + text_len), usize::max)])
        });
        let buffers = buffers.collect::<Result<_, _>>()?;
        Ok(Self { buffers, audio_len, text_len, width: config.d_model as usize })
    }

    /// Two buffers for the stages before the decoder. Writing them spoils the caches.
    pub fn pair(&mut self) -> (&mut Tensor<f32>, &mut Tensor<f32>) {
        let (first, rest) = self.buffers.split_at_mut(1);
        (&mut first[0], &mut rest[0])
    }

    /// A decoder block's keys and values of the audio.
    pub fn audio_cache(&mut self, block: usize) -> Result<Tensor<f32>> {
        self.part(block, 0, self.audio_len)
    }

    /// A decoder block's keys and values of the text.
    pub fn text_cache(&mut self, block: usize) -> Result<Tensor<f32>> {
        self.part(block, self.audio_len, self.text_len)
    }

    /// `[positions][2][width]`
    fn part(&mut self, block: usize, offset: usize, len: usize) -> Result<Tensor<f32>> {
        let start = block % SHARING * (self.audio_len + self.text_len) + offset;
        let part = self.buffers[block / SHARING].view(start..start + len)?;
        Ok(part.reshape([len / (2 * self.width), 2, self.width])?)
    }
}
