//! whisper-tiny with seeded weights, which the peer makes and runs first.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use cera_audio::Clip;
use cera_audio::whisper::Whisper;
use cera_kernels::Runner;
use cera_runtime::{GpuOptions, bytemuck};
use serde::Deserialize;
use serde_json::json;

use crate::peer::{Job, Peers};
use crate::reference::compare;
use crate::report::WhisperRow;
use crate::timing::{Effort, Timing, micros};

const ID: &str = "whisper";
/// The absolute error allowed in the encoder's output.
const TOLERANCE: f64 = 1e-3;
/// The most floats that whisper-tiny must hold at once: the keys and values of four layers, for
/// 1500 positions of audio and 448 of text, and one token's logits.
const LIVE_FLOATS: u64 = 4 * 2 * (1500 + 448) * 384 + 51_865;
/// Transcriptions before the first that counts, so that their shapes have been specialised.
const WARM_UP: usize = 12;

#[derive(Deserialize)]
struct Theirs {
    clip: PathBuf,
    tokens: Vec<u32>,
    /// The decoder's steps: the prompt's, and one for each token.
    steps: u32,
    weight_bytes: u64,
    encoder_us: Vec<f64>,
    encoder_gpu_us: Vec<f64>,
    decoder_us: Vec<f64>,
}

pub fn job() -> Job {
    Job { id: ID.into(), preparation: json!({ "step": "seed_whisper" }) }
}

/// The inner error says why the peer cannot take part.
pub fn measure(effort: Effort, peers: &mut Peers) -> Result<Result<WhisperRow, String>> {
    let folder = peers.folder().to_owned();
    let question = json!({ "step": "whisper", "samples": effort.samples });
    let theirs: Theirs = match peers.ask(ID, question)? {
        Ok(theirs) => theirs,
        Err(reason) => return Ok(Err(reason)),
    };
    let samples = Clip::read(&theirs.clip)?.samples;
    let encoded = std::fs::read(folder.join("encoded.f32"))?;
    let encoded: Vec<f32> = bytemuck::pod_collect_to_vec(&encoded);

    // A device of its own, so that its peak memory is the model's alone.
    let gpu = GpuOptions::new().without_cache().open()?;
    let whisper = Whisper::load(&gpu, &folder)?;
    let run = Runner::new(&gpu);
    for _ in 0..WARM_UP {
        whisper.decode(&run, whisper.encode(&run, &samples)?, None)?;
        gpu.settle();
    }
    let peak_bytes = gpu.memory().peak;
    let ours = gpu.download(&whisper.encode(&run, &samples)?)?;
    compare(&ours, encoded.into_iter().map(f64::from).enumerate(), TOLERANCE)
        .context("the encoder")?;

    let [mut on_device, mut encoder, mut decoder] = [const { Vec::new() }; 3];
    for _ in 0..effort.samples {
        let mut outcome = Ok(());
        on_device.push(micros(gpu.time(|| {
            outcome = whisper.encode(&run, &samples).map(drop);
            Ok(())
        })?));
        outcome?;
    }
    for _ in 0..effort.samples {
        let run = Runner::new(&gpu).timed();
        let decoded = whisper.decode(&run, whisper.encode(&run, &samples)?, None)?;
        ensure!(decoded.tokens == theirs.tokens, "our tokens differ from those of transformers");
        let total = |names: &[&str]| {
            let stages = run.times().into_iter().filter(|(stage, _)| names.contains(stage));
            micros(stages.map(|(_, time)| time).sum())
        };
        encoder.push(total(&["encoder"]));
        decoder.push(total(&["audio keys", "decoder"]));
    }
    let each_step = |times: &[f64]| {
        Timing::of(&times.iter().map(|time| time / f64::from(theirs.steps)).collect::<Vec<_>>())
    };
    Ok(Ok(WhisperRow {
        encoder_gpu: Timing::of(&on_device),
        pytorch_encoder_gpu: Timing::of(&theirs.encoder_gpu_us),
        encoder: Timing::of(&encoder),
        pytorch_encoder: Timing::of(&theirs.encoder_us),
        token: each_step(&decoder),
        pytorch_token: each_step(&theirs.decoder_us),
        weight_bytes: theirs.weight_bytes,
        activation_bytes: 4 * LIVE_FLOATS,
        peak_bytes,
    }))
}
