//! The audio encoder: two convolutions, then a transformer over all positions at once.

use cera_kernels::kernels::{AddAssign, AddAssignParams, Attention, AttentionParams};
use cera_runtime::{Buffer, Gpu, Tensor};

use super::config::{Config, HEAD};
use super::layers::{Conv, Dense, Loader, Norm};
use super::workspace::Workspace;
use crate::Result;

pub(super) struct Encoder {
    conv1: Conv,
    conv2: Conv,
    places: Tensor<f32>,
    blocks: Vec<Block>,
    norm: Norm,
    rows: u32,
    width: u32,
    hidden: u32,
    n_mel: u32,
}

struct Block {
    attention_norm: Norm,
    qkv: Dense,
    attention_out: Dense,
    mlp_norm: Norm,
    fc1: Dense,
    fc2: Dense,
}

impl Encoder {
    pub fn load(from: &Loader, config: &Config) -> Result<Self> {
        let (rows, width, hidden) =
            (config.max_source_positions, config.d_model, config.encoder_ffn_dim);
        let block = |index| {
            let from = from.within("layers").within(index);
            let attention = from.within("self_attn");
            Ok(Block {
                attention_norm: from.norm("self_attn_layer_norm", width)?,
                qkv: attention.stacked(&["q_proj", "k_proj", "v_proj"], width, width)?,
                attention_out: attention.dense("out_proj", width, width)?,
                mlp_norm: from.norm("final_layer_norm", width)?,
                fc1: from.dense("fc1", width, hidden)?,
                fc2: from.dense("fc2", hidden, width)?,
            })
        };
        Ok(Self {
            conv1: from.conv("conv1", config.num_mel_bins, width, 1)?,
            conv2: from.conv("conv2", width, width, 2)?,
            places: from.tensor("embed_positions.weight", &[rows, width])?,
            blocks: (0..config.encoder_layers).map(block).collect::<Result<_>>()?,
            norm: from.norm("layer_norm", width)?,
            rows,
            width,
            hidden,
            n_mel: config.num_mel_bins,
        })
    }

    /// The floats that it needs in each of the workspace's pair.
    pub fn needs(&self) -> [usize; 2] {
        [self.hidden.max(3 * self.width), self.width].map(|columns| self.floats(columns))
    }

    fn floats(&self, columns: u32) -> usize {
        self.rows as usize * columns as usize
    }

    /// Takes the `[2 * rows][n_mel]` features in the workspace to `[rows][width]` states.
    pub fn forward(&self, gpu: &Gpu, room: &mut Workspace) -> Result<Buffer<f32>> {
        let Self { rows, width, hidden, n_mel, .. } = *self;
        // `y` and `wide` hold what one layer hands to the next.
        let (wide, narrow) = room.pair();
        let mut y = gpu.scratch(self.floats(width))?;

        let mut stem = wide.slice_mut(..self.floats(2 * width))?;
        self.conv1.gelu(gpu, &narrow.slice(..self.floats(2 * n_mel))?, &mut stem)?;
        // The residual stream.
        let mut x = narrow.slice_mut(..self.floats(width))?;
        self.conv2.gelu(gpu, &stem, &mut x)?;
        gpu.launch(AddAssign {
            x: &self.places,
            y: &mut x,
            params: AddAssignParams { n: rows * width },
        })?;
        // The GPU starts on the stem while the host records the first block, and on that block
        // while the host records the rest.
        gpu.flush()?;

        for (index, block) in self.blocks.iter().enumerate() {
            let mut qkv = wide.slice_mut(..self.floats(3 * width))?;
            block.attention_norm.rows(gpu, &x, &mut y)?;
            block.qkv.rows(gpu, &y, &mut qkv)?;
            let params = AttentionParams { rows, heads: width / HEAD };
            gpu.launch(Attention { qkv: &qkv, y: &mut y, params })?;
            block.attention_out.rows_add(gpu, &y, &mut x)?;

            let mut inner = wide.slice_mut(..self.floats(hidden))?;
            block.mlp_norm.rows(gpu, &x, &mut y)?;
            block.fc1.rows_gelu(gpu, &y, &mut inner)?;
            block.fc2.rows_add(gpu, &inner, &mut x)?;
            if index == 0 {
                gpu.flush()?;
            }
        }
        self.norm.rows(gpu, &x, &mut y)?;
        Ok(y)
    }
}
