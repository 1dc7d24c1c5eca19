//! Speech to text with OpenAI's Whisper models.
//!
//! ```no_run
//! use cera_audio::whisper::{Hub, Whisper};
//! use cera_audio::AudioReader;
//! use cera_kernels::Runner;
//! use cera_runtime::Gpu;
//!
//! # fn main() -> cera_kernels::Result<()> {
//! let gpu = Gpu::new()?;
//! let whisper = Whisper::load(&gpu, Hub::from_env()?.fetch("openai/whisper-tiny")?)?;
//! for path in ["monday.mp3", "tuesday.flac"] {
//!     for segment in whisper.segments(&Runner::new(&gpu), AudioReader::open(path)?, None)? {
//!         println!("{}", segment?.text);
//!     }
//! }
//! # Ok(()) }
//! ```

mod attempt;
mod checkpoint;
mod config;
mod decoder;
mod encoder;
mod features;
mod hub;
mod language;
mod layers;
mod level;
mod model;
mod purpose;
mod search;
mod transcript;
mod vocabulary;
mod windows;
mod workspace;

pub use checkpoint::Checkpoint;
pub use hub::Hub;
pub use model::{Decoded, Whisper};
pub use transcript::{Segment, Transcript};

/// The samples a second that the models take.
pub const RATE: u32 = 16_000;

/// The files in a model's folder.
const FILES: [&str; 4] =
    ["config.json", "generation_config.json", "tokenizer.json", "model.safetensors"];
