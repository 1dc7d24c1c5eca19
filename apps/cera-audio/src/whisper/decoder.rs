//! The text decoder: a transformer that takes one position at a time, with cached keys and values.

use cera_kernels::kernels::*;
use cera_kernels::pipeline::word;
use cera_runtime::{Buffer, Gpu, Input};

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
    places: Buffer<f32>,
    blocks: Vec<Block>,
    norm: Norm,
    config: Config,
}

/// Consecutive rows of the token embedding, which is also the output layer.
struct EmbeddingPart {
    table: Buffer<f32>,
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
    x: Buffer<f32>,
    query: Buffer<f32>,
    y: Buffer<f32>,
    inner: Buffer<f32>,
    chunks: Chunks,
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
            Ok(EmbeddingPart { table: from.gpu.upload(part)?, first: index * part_rows, rows })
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
        let Config { d_model: width, max_source_positions, max_target_positions, .. } = self.config;
        for (index, block) in self.blocks.iter().enumerate() {
            block.audio_kv.rows(gpu, encoded, &mut caches.audio_cache(index)?)?;
        }
        Ok(State {
            caches,
            x: gpu.zeros(width as usize)?,
            query: gpu.zeros(width as usize)?,
            y: gpu.zeros(width as usize)?,
            inner: gpu.zeros(self.config.decoder_ffn_dim as usize)?,
            chunks: Chunks::new(gpu, max_source_positions.max(max_target_positions), width / HEAD)?,
        })
    }

    /// Takes in `tokens[position]`. All earlier positions must have been taken in.
    pub fn step(
        &self,
        gpu: &Gpu,
        state: &mut State,
        tokens: &dyn Input<u32>,
        position: u32,
    ) -> Result<()> {
        let Config { d_model: width, max_source_positions, max_target_positions: capacity, .. } =
            self.config;
        let State { caches, x, query, y, inner, chunks } = state;
        for &EmbeddingPart { ref table, first, rows } in &self.embedding {
            let params = EmbedTokenParams { position, capacity, first, rows, width };
            gpu.launch(EmbedToken { tokens, table, places: &self.places, x, params })?;
        }
        for (index, block) in self.blocks.iter().enumerate() {
            let text = &mut caches.text_cache(index)?;
            block.text_qkv.one_cached(gpu, &block.text_norm, x, query, text, position)?;
            chunks.attend(gpu, query, text, position + 1, y)?;
            block.text_out.one_add(gpu, y, x)?;

            block.audio_query.one(gpu, &block.audio_norm, x, query)?;
            chunks.attend(gpu, query, &caches.audio_cache(index)?, max_source_positions, y)?;
            block.audio_out.one_add(gpu, y, x)?;

            block.fc1.one_gelu(gpu, &block.mlp_norm, x, inner)?;
            block.fc2.one_add(gpu, inner, x)?;
        }
        Ok(())
    }

    /// The score of each token to follow the latest step, with `mask` added.
    pub fn logits(&self, gpu: &Gpu, state: &mut State, mask: In, logits: Out) -> Result<()> {
        self.norm.rows(gpu, &state.x, &mut state.y)?;
        for &EmbeddingPart { ref table, first, rows } in &self.embedding {
            let ids = first as usize..(first + rows) as usize;
            let (bias, y) = (&mask.slice(ids.clone())?, &mut logits.slice_mut(ids)?);
            let params = MatvecParams { n_in: self.config.d_model, n_out: rows };
            gpu.launch(Matvec { x: &state.y, weight: table, bias, y, params })?;
        }
        Ok(())
    }
}

/// Room for the attention of one query, which is computed a chunk of keys at a time.
struct Chunks {
    partial: Buffer<f32>,
    log_mass: Buffer<f32>,
    heads: u32,
}

impl Chunks {
    fn new(gpu: &Gpu, most_keys: u32, heads: u32) -> Result<Self> {
        let params = AttendChunksParams { n_keys: most_keys, capacity: most_keys, heads };
        let (partial, log_mass) =
            (gpu.zeros(params.partial_len()?)?, gpu.zeros(params.log_mass_len()?)?);
        Ok(Self { partial, log_mass, heads })
    }

    fn attend(&mut self, gpu: &Gpu, query: In, cache: In, n_keys: u32, y: Out) -> Result<()> {
        let heads = self.heads;
        let params =
            AttendChunksParams { n_keys, capacity: word(cache.len())? / (2 * heads * HEAD), heads };
        let log_mass = &mut self.log_mass.slice_mut(..params.log_mass_len()?)?;
        let [chunks, ..] = params.dispatch()?;
        if chunks == 1 {
            return Ok(gpu.launch(AttendChunks { query, cache, partial: y, log_mass, params })?);
        }
        let partial = &mut self.partial.slice_mut(..params.partial_len()?)?;
        gpu.launch(AttendChunks { query, cache, partial, log_mass, params })?;
        Ok(gpu.launch(AttendMerge {
            partial,
            log_mass,
            y,
            params: AttendMergeParams { chunks, heads },
        })?)
    }
}
