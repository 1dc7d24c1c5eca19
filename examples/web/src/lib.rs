//! The Rust half of the page: the pipeline of `cera-audio mel`, with its download awaited.
//!
//! `cargo xtask web` builds it, and serves it with the files in `page/`.

#![cfg(target_family = "wasm")]

use std::io::{self, BufReader, Read};

use cera_audio::AudioReader;
use cera_kernels::{Mel, MelSettings, Runner};
use cera_runtime::Gpu;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::js_sys::{Error, Function, Uint8Array};

/// A wasm module has 4 GiB in all. This is 34 minutes at 48 kHz, and 104 at 16 kHz.
const MOST_SAMPLES: usize = 100_000_000;
/// About 1000 frames. A browser may end a device that works on one submission for too long.
const BLOCK_BYTES: usize = 2 << 20;

/// The spectrogram of one file.
#[wasm_bindgen(getter_with_clone)]
pub struct Analysis {
    /// The file's samples a second.
    pub rate: u32,
    /// How much of the file the spectrogram covers.
    pub seconds: f64,
    /// Whether the file goes on after that.
    pub cut: bool,
    /// Whether every sample is zero.
    pub silent: bool,
    /// The number of bands.
    pub bands: usize,
    /// The number of frames.
    pub frames: usize,
    /// The picture.
    pub png: Uint8Array,
    /// The values.
    pub npy: Uint8Array,
}

/// A GPU, which keeps its compiled kernels from one file to the next.
#[wasm_bindgen]
pub struct Analyser(Gpu);

#[wasm_bindgen]
impl Analyser {
    /// Opens the browser's adapter.
    pub async fn open() -> Result<Analyser, JsError> {
        Ok(Analyser(Gpu::new_async().await?))
    }

    /// Decodes the file `name` and computes its spectrogram. `read(n)` gives its next bytes, at most `n`.
    pub async fn analyse(&self, name: String, read: Function) -> Result<Analysis, JsError> {
        let mut reader =
            AudioReader::from_reader(name, BufReader::with_capacity(1 << 20, Bytes(read)))?;
        let (rate, samples) = (reader.rate(), reader.read(MOST_SAMPLES)?);
        let cut = !reader.read(1)?.is_empty();
        let mel = Mel::new(&self.0, rate, MelSettings::default())?;
        let run = Runner::new(&self.0).with_block_bytes(BLOCK_BYTES);
        let spectrogram = mel.spectrogram_async(&run, &samples).await?;
        Ok(Analysis {
            rate,
            seconds: samples.len() as f64 / f64::from(rate),
            cut,
            silent: samples.iter().all(|&sample| sample == 0.0),
            bands: spectrogram.n_mel(),
            frames: spectrogram.n_frames(),
            png: spectrogram.to_png()?.as_slice().into(),
            npy: spectrogram.to_npy()?.as_slice().into(),
        })
    }
}

/// A file that is read piece by piece, so that its size does not matter.
struct Bytes(Function);

impl Read for Bytes {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let piece = self.0.call1(&JsValue::NULL, &into.len().into());
        let failed = |thrown: JsValue| String::from(thrown.unchecked_into::<Error>().message());
        let piece = Uint8Array::new(&piece.map_err(failed).map_err(io::Error::other)?);
        let count = piece.length() as usize;
        piece.copy_to(&mut into[..count]);
        Ok(count)
    }
}
