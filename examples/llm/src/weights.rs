//! A model's sizes, and its weights on their way to the GPU.

use anyhow::{Result, ensure};
use cera_runtime::bytemuck::cast;
use cera_runtime::{Gpu, Tensor, f16};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::kernels::{AddProductElement, EmbedElement, ProjectElement, SwigluElement};

/// The width of a head, which the kernels fix.
pub const HEAD: usize = 64;

#[derive(Deserialize)]
pub struct Config {
    pub vocab_size: usize,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub num_hidden_layers: usize,
    pub num_attention_heads: usize,
    pub num_key_value_heads: usize,
    pub rms_norm_eps: f32,
    pub rope_theta: f64,
}

impl Config {
    pub const SMOL_135M: Self = Self {
        vocab_size: 49152,
        hidden_size: 576,
        intermediate_size: 1536,
        num_hidden_layers: 30,
        num_attention_heads: 9,
        num_key_value_heads: 3,
        rms_norm_eps: 1e-5,
        rope_theta: 1e5,
    };

    /// Reads a `config.json`, and refuses another architecture.
    pub fn parse(file: Value) -> Result<Self> {
        let needed = [
            ("model_type", json!("llama")),
            ("hidden_act", json!("silu")),
            ("tie_word_embeddings", json!(true)),
            ("attention_bias", json!(false)),
            ("mlp_bias", json!(false)),
            ("rope_scaling", json!(null)),
        ];
        for (key, value) in needed {
            let is_default = file[key].is_null() && value == false;
            ensure!(file[key] == value || is_default, "{key} is {}, needs {value}", file[key]);
        }
        Ok(serde_json::from_value(file)?)
    }
}

/// Gives the values of the tensor with this name and shape.
pub type Source<'a> = &'a dyn Fn(&str, &[usize]) -> Result<Vec<f32>>;

/// A [`Source`] of noise: the gains lie around 1, and a matrix keeps a vector's size.
pub fn seeded(name: &str, shape: &[usize]) -> Result<Vec<f32>> {
    let seed = name.bytes().fold(0, |seed: u64, byte| seed.wrapping_mul(31) ^ u64::from(byte));
    let mut random = fastrand::Rng::with_seed(seed);
    let (mean, spread) = match *shape {
        [_, cols] => (0.0, (12.0 / cols as f32).sqrt()),
        _ => (1.0, 1.0),
    };
    Ok((0..shape.iter().product()).map(|_| mean + spread * (random.f32() - 0.5)).collect())
}

/// What a matrix is stored as: a type for which each kernel that reads one has a variant.
pub trait Weight: EmbedElement + ProjectElement + SwigluElement + AddProductElement {
    /// Appends `row` to `stored`, and returns its scale.
    fn store(row: &[f32], stored: &mut Vec<Self>) -> f32;
}

impl Weight for f32 {
    fn store(row: &[f32], stored: &mut Vec<Self>) -> f32 {
        stored.extend_from_slice(row);
        1.0
    }
}

impl Weight for f16 {
    fn store(row: &[f32], stored: &mut Vec<Self>) -> f32 {
        stored.extend(row.iter().copied().map(f16::from_f32));
        1.0
    }
}

/// Four signed bytes, of which 127 stands for the row's largest weight.
impl Weight for u32 {
    fn store(row: &[f32], stored: &mut Vec<Self>) -> f32 {
        let scale = row.iter().fold(f32::MIN_POSITIVE, |peak, weight| peak.max(weight.abs()));
        let byte = |weight: f32| (weight / scale * 127.0).round() as i8;
        stored.extend(row.as_chunks::<4>().0.iter().map(|quad| cast::<_, u32>(quad.map(byte))));
        scale
    }
}

pub struct Matrix<W: Weight> {
    pub w: Tensor<W>,
    pub scales: Tensor<f32>,
}

/// A layer's weights, and its cache of keys and values.
pub struct Layer<W: Weight> {
    pub attention_gain: Tensor<f32>,
    pub qkv: Matrix<W>,
    pub out: Matrix<W>,
    pub mlp_gain: Tensor<f32>,
    pub gate_up: Matrix<W>,
    pub down: Matrix<W>,
    pub keys: Tensor<f32>,
    pub values: Tensor<f32>,
}

pub struct Weights<W: Weight> {
    /// It also gives the logits.
    pub embedding: Matrix<W>,
    pub layers: Vec<Layer<W>>,
    pub gain: Tensor<f32>,
}

impl<W: Weight> Weights<W> {
    pub fn load(gpu: &Gpu, config: &Config, source: Source<'_>, context: usize) -> Result<Self> {
        let (dim, hidden) = (config.hidden_size, config.intermediate_size);
        let cache = [context, config.num_key_value_heads, HEAD];
        let (q, kv) = (config.num_attention_heads * HEAD, config.num_key_value_heads * HEAD);
        ensure!(![config.vocab_size, dim, hidden, q, kv].contains(&0), "a size of the model is 0");

        let gain = |name: &str| -> Result<_> {
            Ok(gpu.tensor(&source(&format!("{name}.weight"), &[dim])?, [dim])?)
        };
        // Matrices that multiply the same vector are stacked, so that one launch serves them.
        let stack = |prefix: &str, parts: &[(&str, usize)], cols: usize| -> Result<_> {
            let (mut w, mut scales) = (Vec::new(), Vec::new());
            for &(name, rows) in parts {
                let values = source(&format!("{prefix}{name}.weight"), &[rows, cols])?;
                scales.extend(values.chunks(cols).map(|row| W::store(row, &mut w)));
            }
            let rows = scales.len();
            let w = gpu.tensor(&w, [rows, w.len() / rows])?;
            Ok(Matrix { w, scales: gpu.tensor(&scales, [rows])? })
        };
        let layer = |index| -> Result<_> {
            let attention = &format!("layers.{index}.self_attn.");
            let mlp = &format!("layers.{index}.mlp.");
            Ok(Layer {
                attention_gain: gain(&format!("layers.{index}.input_layernorm"))?,
                qkv: stack(attention, &[("q_proj", q), ("k_proj", kv), ("v_proj", kv)], dim)?,
                out: stack(attention, &[("o_proj", dim)], q)?,
                mlp_gain: gain(&format!("layers.{index}.post_attention_layernorm"))?,
                gate_up: stack(mlp, &[("gate_proj", hidden), ("up_proj", hidden)], dim)?,
                down: stack(mlp, &[("down_proj", dim)], hidden)?,
                keys: gpu.tensor_zeros(cache)?,
                values: gpu.tensor_zeros(cache)?,
            })
        };
        Ok(Self {
            embedding: stack("", &[("embed_tokens", config.vocab_size)], dim)?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
            gain: gain("norm")?,
        })
    }
}
