//! A few seconds of speech-like sound: a buzz and a hiss, shaped by moving resonances.

use std::f64::consts::{PI, TAU};
use std::path::Path;

const RATE: u32 = 16_000;
const SYLLABLE_SECONDS: f64 = 0.4;
/// The share of a syllable that its consonant takes.
const CONSONANT: f64 = 0.2;

// The first three formants of five vowels, in Hz.
const A: [f64; 3] = [730.0, 1100.0, 2450.0];
const E: [f64; 3] = [530.0, 1850.0, 2500.0];
const I: [f64; 3] = [270.0, 2300.0, 3000.0];
const O: [f64; 3] = [500.0, 850.0, 2400.0];
const U: [f64; 3] = [300.0, 870.0, 2250.0];

/// For each syllable: the centre of its consonant's hiss in Hz, and the vowels that it glides between.
const SYLLABLES: [(f64, [f64; 3], [f64; 3]); 10] = [
    (6000.0, E, I),
    (1500.0, A, A),
    (3200.0, A, I),
    (6000.0, O, U),
    (2200.0, I, E),
    (4500.0, A, U),
    (3200.0, U, I),
    (1500.0, O, I),
    (6000.0, I, A),
    (4500.0, O, O),
];

/// Writes the clip as a 16-bit WAV file.
pub fn write(path: &Path) -> hound::Result<()> {
    let spec = hound::WavSpec {
        channels: 1,
        sample_rate: RATE,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let samples = speak();
    let peak = samples.iter().fold(0.0, |peak, sample| sample.abs().max(peak));
    let mut writer = hound::WavWriter::create(path, spec)?;
    for sample in samples {
        writer.write_sample((sample / peak * 0.7 * f64::from(i16::MAX)) as i16)?;
    }
    writer.finalize()
}

fn speak() -> Vec<f64> {
    let length = (SYLLABLE_SECONDS * f64::from(RATE)) as usize;
    let mut formants: [Resonator; 3] = Default::default();
    let mut fricative = Resonator::default();
    let (mut cycle, mut noise) = (0.0, 1u32);
    let mut samples = Vec::new();
    for (hiss_hz, from, to) in SYLLABLES {
        for step in 0..length {
            let along = step as f64 / length as f64;
            let seconds = samples.len() as f64 / f64::from(RATE);
            let pitch = 170.0 - 12.0 * seconds + 25.0 * (5.0 * seconds).sin();
            cycle = (cycle + pitch / f64::from(RATE)).fract();
            noise = noise.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);

            let buzz = (1.0 - 2.0 * cycle) * swell((along - CONSONANT) / (0.95 - CONSONANT));
            let vowel = formants.iter_mut().enumerate().fold(buzz, |sound, (i, formant)| {
                formant.filter(sound, from[i] + (to[i] - from[i]) * along, 110.0)
            });
            let hiss = (f64::from(noise) / f64::from(u32::MAX) - 0.5) * swell(along / CONSONANT);
            samples.push(vowel + 0.05 * fricative.filter(hiss, hiss_hz, 1200.0));
        }
    }
    samples
}

/// Rises from 0 and falls back as `along` goes from 0 to 1.
fn swell(along: f64) -> f64 {
    (PI * along.clamp(0.0, 1.0)).sin()
}

/// A two-pole filter that passes 0 Hz unchanged. It holds its last two outputs.
#[derive(Default)]
struct Resonator(f64, f64);

impl Resonator {
    fn filter(&mut self, input: f64, centre_hz: f64, width_hz: f64) -> f64 {
        let radius = (-PI * width_hz / f64::from(RATE)).exp();
        let (a, b) = (2.0 * radius * (TAU * centre_hz / f64::from(RATE)).cos(), -radius * radius);
        *self = Self((1.0 - a - b) * input + a * self.0 + b * self.1, self.0);
        self.0
    }
}
