//! The text decoder: a transformer that takes one position at a time, with cached keys and values.

use cera_kernels::kernels::*;
use cera_kernels::pipeline::word;
use cera_runtime::{Gpu, Tensor};

use super::config::{Config, HEAD};
use super::layers::{Dense, In, Loader, Norm, Out};
use super::workspace::Workspace;
use crate::Result;

/// The most floats that every WebGPU device can bind at once.
const BINDABLE: u32 = (128 << 20) / 4;
/// A slice of floats can start at a multiple of this.
const ALIGNMENT: u32 = cera_runtime::SLICE_ALIGNMENT as u32 / 4;

pub(super) struct Decoder {
    embedding: Vec<EmbeddingPart>,
    places: Tensor<f32>,
    blocks: Vec<Block>,
    norm: Norm,
    config: Config,
}

/// Consecutive rows of the token embedding, which is also the output layer.
struct EmbeddingPart {
    table: Tensor<f32>,
    first: u32,
    rows: u32,
}

struct Block {
    text_norm: Norm,
    text_qkv: Dense,
    text_out: Dense,
    audio_norm: Norm,
    audio_query: Dense,
    audio_kv: Dense,
    audio_out: Dense,
    mlp_norm: Norm,
    fc1: Dense,
    fc2: Dense,
}

/// The activations for one window of audio.
pub(super) struct State<'a> {
    caches: &'a mut Workspace,
    /// The residual stream of the latest position.
    x: Tensor<f32>,
}

impl Decoder {
    pub fn load(from: &Loader, config: &Config) -> Result<Self> {
        let (width, hidden) = (config.d_model, config.decoder_ffn_dim);
        let block = |index| {
            let from = from.within("layers").within(index);
            let (text, audio) = (from.within("self_attn"), from.within("encoder_attn"));
            Ok(Block {
                text_norm: from.norm("self_attn_layer_norm", width)?,
                text_qkv: text.stacked(&["q_proj", "k_proj", "v_proj"], width, width)?,
                text_out: text.dense("out_proj", width, width)?,
                audio_norm: from.norm("encoder_attn_layer_norm", width)?,
                audio_query: audio.dense("q_proj", width, width)?,
                audio_kv: audio.stacked(&["k_proj", "v_proj"], width, width)?,
                audio_out: audio.dense("out_proj", width, width)?,
                mlp_norm: from.norm("final_layer_norm", width)?,
                fc1: from.dense("fc1", width, hidden)?,
                fc2: from.dense("fc2", hidden, width)?,
            })
        };

        let bindable = from.gpu.device().limits().max_storage_buffer_binding_size / 4;
        let bindable = bindable.min(BINDABLE.into()) as u32;
        let part_rows = (bindable / width / ALIGNMENT).max(1) * ALIGNMENT;
        let table = from.values("embed_tokens.weight", &[config.vocab_size, width])?;
        let parts = table.chunks((part_rows * width) as usize).zip(0..).map(|(part, index)| {
            let rows = word(part.len())? / width;
            let table = from.gpu.tensor(part, [rows as usize, width as usize])?;
            Ok(EmbeddingPart { table, first: index * part_rows, rows })
        });
        Ok(Self {
            embedding: parts.collect::<Result<_>>()?,
            places: from.tensor("embed_positions.weight", &[config.max_target_positions, width])?,
            blocks: (0..config.decoder_layers).map(block).collect::<Result<_>>()?,
            norm: from.norm("layer_norm", width)?,
            config: config.clone(),
        })
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Computes each block's keys and values of the encoder's output.
    pub fn listen<'a>(
        &self,
        gpu: &Gpu,
        encoded: In,
        caches: &'a mut Workspace,
    ) -> Result<State<'a>> {
        for (index, block) in self.blocks.iter().enumerate() {
            block.audio_kv.rows(gpu, encoded, &mut caches.audio_cache(index)?)?;
        }
        Ok(State { caches, x: gpu.tensor_zeros([self.config.d_model as usize])? })
    }

    /// Takes in `tokens[position]`. All earlier positions must have been taken in.
    pub fn step(
        &self,
        gpu: &Gpu,
        state: &mut State,
        tokens: &Tensor<u32>,
        position: u32,
    ) -> Result<()> {
        let (State { caches, x }, places) = (state, &self.places);
        for &EmbeddingPart { ref table, first, .. } in &self.embedding {
            gpu.call(EmbedTokenCall { tokens, table, places, x, position, first })?;
        }
        for (index, block) in self.blocks.iter().enumerate() {
            let (text, audio) = (&mut caches.text_cache(index)?, &caches.audio_cache(index)?);
            let query = block.text_qkv.one_cached(gpu, &block.text_norm, x, text, position)?;
            block.text_out.one_add(gpu, &attend(gpu, &query, text, position + 1)?, x)?;

            let query = block.audio_query.one(gpu, &block.audio_norm, x)?;
            let heard = attend(gpu, &query, audio, self.config.max_source_positions)?;
            block.audio_out.one_add(gpu, &heard, x)?;

            block.fc2.one_add(gpu, &block.fc1.one_gelu(gpu, &block.mlp_norm, x)?, x)?;
        }
        Ok(())
    }

    /// The score of each token to follow the latest step, with `mask` added.
    pub fn logits(&self, gpu: &Gpu, state: &State, mask: In, logits: Out) -> Result<()> {
        let x = &mut gpu.scratch(state.x.len())?;
        self.norm.rows(gpu, &state.x, x)?;
        for &EmbeddingPart { ref table, first, rows } in &self.embedding {
            let ids = first as usize..(first + rows) as usize;
            let (bias, y) = (&mask.slice(ids.clone())?, &mut logits.slice_mut(ids)?);
            let params = MatvecParams { n_in: self.config.d_model, n_out: rows };
            gpu.launch(Matvec { x, weight: table, bias, y, params })?;
        }
        Ok(())
    }
}

/// The attention of one query to the first `n_keys` of `cache`, a chunk of keys at a time.
fn attend(gpu: &Gpu, query: &Tensor<f32>, cache: &Tensor<f32>, n_keys: u32) -> Result<Tensor<f32>> {
    let (width, head) = (query.len(), HEAD as usize);
    let query = &query.reshape([width / head, head])?;
    let cache = &cache.reshape([cache.shape()[0], 2, width / head, head])?;
    let AttendChunksOutputs { partial, log_mass } =
        &gpu.call(AttendChunksCall { query, cache, n_keys })?;
    match partial.shape() {
        [1, ..] => Ok(partial.reshape([width])?),
        _ => Ok(gpu.call(AttendMergeCall { partial, log_mass })?.reshape([width])?),
    }
}
