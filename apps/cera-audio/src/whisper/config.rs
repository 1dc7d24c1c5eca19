//! The model's sizes, from `config.json`.

use std::fs;
use std::path::Path;

use cera_kernels::pipeline::check_range;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::purpose::Forced;
use crate::{Error, Result};

/// The features of one attention head, in every size of Whisper. The kernels are built for it.
pub(super) const HEAD: u32 = 64;

#[derive(Clone, Deserialize)]
pub(super) struct Config {
    pub d_model: u32,
    pub num_mel_bins: u32,
    pub vocab_size: u32,
    pub max_source_positions: u32,
    pub max_target_positions: u32,
    pub encoder_layers: u32,
    pub encoder_ffn_dim: u32,
    pub decoder_layers: u32,
    pub decoder_ffn_dim: u32,
    /// Where older models keep what belongs in `generation_config.json`.
    pub forced_decoder_ids: Option<Forced>,
    encoder_attention_heads: u32,
    decoder_attention_heads: u32,
    activation_function: Option<String>,
    tie_word_embeddings: Option<bool>,
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Kind {
            model_type: Option<String>,
        }
        let malformed = |problem: String| Error::Malformed { path: path.to_owned(), problem };
        if let Some(other) = read_json::<Kind>(path)?.model_type.filter(|kind| kind != "whisper") {
            return Err(malformed(format!("the model's type is `{other}`, not `whisper`")));
        }
        let config: Self = read_json(path)?;
        config.check().map_err(|error| malformed(error.to_string()))?;
        Ok(config)
    }

    fn check(&self) -> Result<()> {
        let refuse = |problem: String| Err(Error::Setting(problem));
        check_range("vocab_size", self.vocab_size, 1..=1 << 20)?;
        check_range("max_source_positions", self.max_source_positions, 10..=1 << 14)?;
        check_range("max_target_positions", self.max_target_positions, 8..=1 << 14)?;
        check_range("encoder_layers", self.encoder_layers, 1..=256)?;
        check_range("decoder_layers", self.decoder_layers, 1..=256)?;
        for (name, size, unit, most) in [
            ("d_model", self.d_model, HEAD, 1 << 13),
            ("num_mel_bins", self.num_mel_bins, 4, 1 << 10),
            ("encoder_ffn_dim", self.encoder_ffn_dim, 4, 1 << 15),
            ("decoder_ffn_dim", self.decoder_ffn_dim, 4, 1 << 15),
        ] {
            check_range(name, size, unit..=most)?;
            if !size.is_multiple_of(unit) {
                return refuse(format!("{name} is {size}, and must be a multiple of {unit}"));
            }
        }
        let heads = self.d_model / HEAD;
        if [self.encoder_attention_heads, self.decoder_attention_heads] != [heads; 2] {
            return refuse(format!(
                "only heads of {HEAD} features are supported, so a d_model of {} needs {heads} heads",
                self.d_model
            ));
        }
        if let Some(other) = self.activation_function.as_ref().filter(|name| *name != "gelu") {
            return refuse(format!(
                "activation_function is `{other}`, and only `gelu` is supported"
            ));
        }
        if self.tie_word_embeddings == Some(false) {
            return refuse("tie_word_embeddings is false, which is not supported".into());
        }
        Ok(())
    }
}

pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = fs::read(path).map_err(|source| Error::Read { path: path.to_owned(), source })?;
    serde_json::from_slice(&bytes)
        .map_err(|error| Error::Malformed { path: path.to_owned(), problem: error.to_string() })
}
