//! Audio files and Whisper, on the kernels of `cera-kernels`.
//!
//! ```no_run
//! use cera_audio::{AudioReader, write_wav};
//! use cera_kernels::{Denoiser, Runner};
//!
//! let (gpu, mut audio) = (cera_runtime::Gpu::new()?, AudioReader::open("noisy.flac")?);
//! let (rate, run) = (audio.rate(), Runner::new(&gpu));
//! write_wav("clean.wav", rate, Denoiser::new(&gpu, rate)?.pieces(&run, |n| audio.read(n))?)?;
//! # Ok::<(), cera_audio::Error>(())
//! ```
//!
//! Both crates have one error type, so that a file can feed a pipeline. On wasm, Whisper is absent.

#![forbid(unsafe_code)]

mod audio;
#[cfg(not(target_family = "wasm"))]
pub mod whisper;

pub use audio::{AudioReader, Clip, write_wav};
pub use cera_kernels::{Error, Result};
