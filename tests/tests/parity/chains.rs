//! The pipelines from end to end.

use cera_kernels::{Encoder, EncoderSize, EncoderWeights, Framing, Mel, MelSettings, Runner, Stft};

use cera_tests::reference::{network, signal};
use cera_tests::support::*;

/// The logarithm magnifies the rounding of a band that lies 100 dB below its frame's peak.
const LOG_MEL_TOLERANCE: f64 = 5e-3;
const LOGIT_TOLERANCE: f64 = 1e-3;

/// `scripts/audio_fixtures.py` makes these.
const SPEECH: &[u8] = include_bytes!("../../fixtures/speech.wav");
const LIBROSA: [(u32, u32, u32, &[u8]); 4] = [
    (512, 160, 80, include_bytes!("../../fixtures/speech_512_160_80.npy")),
    (400, 200, 40, include_bytes!("../../fixtures/speech_400_200_40.npy")),
    (1280, 320, 128, include_bytes!("../../fixtures/speech_1280_320_128.npy")),
    (441, 441, 23, include_bytes!("../../fixtures/speech_441_441_23.npy")),
];

pub struct Clip {
    pub samples: Vec<f32>,
    pub rate: u32,
}

pub fn speech() -> Outcome<Clip> {
    let mut file = hound::WavReader::new(SPEECH)?;
    let samples = file.samples::<i16>().map(|sample| Ok(f32::from(sample?) / 32768.0));
    Ok(Clip { samples: samples.collect::<Outcome<_>>()?, rate: file.spec().sample_rate })
}

fn mel(rate: u32, n_fft: u32, hop: u32, n_mel: u32) -> Outcome<Mel> {
    let settings = MelSettings { framing: Framing { n_fft, hop }, n_mel, eps: 1e-10 };
    Ok(Mel::new(gpu(), rate, settings)?)
}

/// The usual runner, and one that takes even these short clips in many blocks.
fn runners(block_bytes: usize) -> [Runner<'static>; 2] {
    [Runner::new(gpu()), Runner::new(gpu()).with_block_bytes(block_bytes)]
}

fn snr(clean: &[f32], copy: &[f32]) -> f64 {
    assert_eq!(clean.len(), copy.len());
    let signal: f64 = clean.iter().map(|&x| f64::from(x).powi(2)).sum();
    let noise: f64 = clean.iter().zip(copy).map(|(&x, &y)| f64::from(x - y).powi(2)).sum();
    10.0 * (signal / noise).log10()
}

#[test]
fn log_mel_agrees_with_librosa() -> Outcome {
    let clip = speech()?;
    for (n_fft, hop, n_mel, npy) in LIBROSA {
        let expected = widen(&npyz::NpyFile::new(npy)?.into_vec()?);
        let mel = mel(clip.rate, n_fft, hop, n_mel)?;
        for run in runners(50_000) {
            let actual = mel.spectrogram(&run, &clip.samples)?;
            assert_within(
                &format!("librosa {n_fft}"),
                actual.values(),
                &expected,
                LOG_MEL_TOLERANCE,
            );
        }
    }
    Ok(())
}

#[test]
fn log_mel_of_short_signals_agrees_with_the_reference() -> Outcome {
    for (n_fft, hop, n_mel) in [(400, 160, 13), (255, 257, 1), (64, 100, 7)] {
        let mel = mel(16_000, n_fft, hop, n_mel)?;
        for len in [0, 1, 2, 199, 200, 257, 800, 1031] {
            let samples = noise(len as u64, len);
            let wide = if len == 0 { vec![0.0] } else { widen(&samples) };
            let expected =
                signal::log_mel(&wide, 16e3, n_fft as usize, hop as usize, n_mel as usize);
            for run in runners(1) {
                let actual = mel.spectrogram(&run, &samples)?;
                let case = format!("log-mel {n_fft} of {len}");
                assert_within(&case, actual.values(), &expected, LOG_MEL_TOLERANCE);
            }
        }
    }
    Ok(())
}

fn check_encoder(samples: &[f32], rate: u32, n_mel: u32, size: EncoderSize) -> Outcome {
    let weights = EncoderWeights::seeded(size, 7)?;
    let encoder = Encoder::new(gpu(), mel(rate, 400, 160, n_mel)?, &weights)?;
    let wide = if samples.is_empty() { vec![0.0] } else { widen(samples) };
    let features = signal::log_mel(&wide, rate.into(), 400, 160, n_mel as usize);
    let expected = network::encoder(&features, n_mel as usize, &weights);
    for run in runners(40_000) {
        let case = format!("encoder {size:?} on {}", samples.len());
        assert_within(&case, &encoder.logits(&run, samples)?, &expected, LOGIT_TOLERANCE);
        let steps = expected.chunks(size.classes as usize);
        let tokens: Vec<u32> = steps.map(network::argmax).collect();
        assert_eq!(encoder.tokens(&run, samples)?, tokens, "{case}");
    }
    Ok(())
}

#[test]
fn the_encoder_agrees_with_the_reference_on_speech() -> Outcome {
    let Clip { samples, rate } = speech()?;
    check_encoder(&samples, rate, 80, EncoderSize::small(80))?;
    check_encoder(&samples, rate, 23, EncoderSize { channels: 7, bands: 3, taps: 4, classes: 257 })
}

#[test]
fn the_encoder_takes_empty_short_and_silent_clips() -> Outcome {
    let size = EncoderSize { channels: 5, bands: 2, taps: 3, classes: 13 };
    for samples in [vec![], vec![0.5], noise(1, 1031), vec![0.0; 9000]] {
        check_encoder(&samples, 16_000, 13, size)?;
    }
    Ok(())
}

#[test]
fn the_round_trip_of_speech_is_above_80_db_edges_included() -> Outcome {
    let samples = speech()?.samples;
    for (n_fft, hop) in [(512, 160), (400, 200), (1280, 320), (2048, 1500), (257, 100)] {
        let stft = Stft::new(gpu(), Framing { n_fft, hop })?;
        for run in runners(50_000) {
            let snr = snr(&samples, &stft.roundtrip(&run, &samples)?);
            println!("round trip {n_fft}/{hop}: {snr:.1} dB");
            assert!(snr > 80.0);
        }
    }
    Ok(())
}

#[test]
fn the_round_trip_keeps_every_sample_of_a_short_signal() -> Outcome {
    let stft = Stft::new(gpu(), Framing::default())?;
    for len in [0, 1, 2, 64, 159, 160, 255, 257, 1031] {
        let samples = noise(len as u64, len);
        for run in runners(1) {
            let copy = stft.roundtrip(&run, &samples)?;
            assert_within(&format!("round trip of {len}"), &copy, &widen(&samples), 1e-5);
        }
    }
    Ok(())
}

#[test]
fn an_edited_spectrum_is_synthesised_as_by_the_reference() -> Outcome {
    let (samples, n_fft, hop) = (noise(1, 1031), 60, 17);
    let gate = |spectrum: &[f64]| -> Vec<f64> {
        let bins = spectrum.iter().zip((0..n_fft + 2).cycle());
        bins.map(|(&value, index)| if index < 20 { value } else { 0.0 }).collect()
    };
    let (wide, window, dft) = (widen(&samples), signal::hann(n_fft), signal::Dft::new(n_fft));
    let frames: Vec<f64> = ((0..samples.len() + n_fft).step_by(hop))
        .flat_map(|centre| dft.inverse(&gate(&dft.forward(&signal::frame(&wide, &window, centre)))))
        .collect();
    let expected = &signal::overlap_add(&frames, &window, hop)[n_fft / 2..][..samples.len()];

    let stft = Stft::new(gpu(), Framing { n_fft: n_fft as u32, hop: hop as u32 })?;
    for run in runners(1000) {
        let actual = stft.filter(&run, &samples, |spectrum| {
            let gated = gate(&widen(&gpu().download(&spectrum.values)?));
            spectrum.values = gpu().upload(&gated.iter().map(|&x| x as f32).collect::<Vec<_>>())?;
            Ok(())
        })?;
        assert_within("low-pass", &actual, expected, 1e-5);
    }
    Ok(())
}
