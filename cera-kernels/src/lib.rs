//! Audio kernels and pipelines on cera's typed launchers.
//!
//! [`kernels`] has a launcher for each shader. [`Stft`], [`Mel`] and [`Encoder`] chain them. Each
//! has methods that take a whole clip of any length, and [`Stft`] and [`Mel`] also offer their
//! stages on GPU buffers, to build other pipelines from. Audio files and Whisper are in `cera-audio`.
//!
//! ```
//! use cera_kernels::{Mel, MelSettings, Runner};
//! use cera_runtime::Gpu;
//!
//! # fn main() -> cera_kernels::Result<()> {
//! let gpu = Gpu::new()?;
//! let second: Vec<f32> = (0..16_000).map(|i| (i as f32 * 0.2).sin()).collect();
//! let mel = Mel::new(&gpu, 16_000, MelSettings::default())?;
//! let spectrogram = mel.spectrogram(&Runner::new(&gpu), &second)?;
//! assert_eq!((spectrogram.n_mel(), spectrogram.n_frames()), (80, 101));
//! # Ok(()) }
//! ```
//!
//! On wasm, what waits for the GPU is absent. Use [`Mel::spectrogram_async`], or the stages on buffers.

#![forbid(unsafe_code)]

#[cfg(not(target_family = "wasm"))]
mod denoise;
#[cfg(not(target_family = "wasm"))]
mod encoder;
mod error;
#[cfg(not(target_family = "wasm"))]
mod filter;
pub mod kernels;
mod mel;
pub mod ops;
pub mod pipeline;
mod runner;
mod spectrogram;
mod stft;
pub mod tables;

#[cfg(not(target_family = "wasm"))]
pub use denoise::Denoiser;
#[cfg(not(target_family = "wasm"))]
pub use encoder::{Encoder, EncoderSize, EncoderWeights};
pub use error::{Error, Result};
pub use mel::{Mel, MelSettings};
pub use runner::Runner;
pub use spectrogram::Spectrogram;
pub use stft::{Framing, Spectrum, Stft};
