//! The constant tables that the kernels read. Each is computed in `f64` and rounded once.

use std::f64::consts::TAU;

/// The periodic Hann window of `n_fft` samples.
pub fn hann(n_fft: u32) -> Vec<f32> {
    angles(n_fft).map(|angle| (0.5 - 0.5 * angle.cos()) as f32).collect()
}

/// `exp(-2πik / n_fft)` for each `k` below `n_fft`, as (real, imaginary) pairs.
pub fn twiddles(n_fft: u32) -> Vec<f32> {
    angles(n_fft).flat_map(|angle| [angle.cos() as f32, -angle.sin() as f32]).collect()
}

fn angles(count: u32) -> impl Iterator<Item = f64> {
    (0..count).map(move |step| TAU * f64::from(step) / f64::from(count))
}

/// Slaney's mel filterbank from 0 Hz to half of `rate`, as `[n_mel][n_fft / 2 + 1]`.
///
/// Each filter is a triangle of unit area, as in `librosa.filters.mel` with its defaults.
pub fn mel_filters(rate: u32, n_fft: u32, n_mel: u32) -> Vec<f32> {
    let spacing = hz_to_mel(f64::from(rate) / 2.0) / (f64::from(n_mel) + 1.0);
    let bin_hz = f64::from(rate) / f64::from(n_fft);
    (0..n_mel)
        .flat_map(|band| {
            let [low, peak, high] =
                [0.0, 1.0, 2.0].map(|i| mel_to_hz((f64::from(band) + i) * spacing));
            (0..=n_fft / 2).map(move |bin| {
                let hz = f64::from(bin) * bin_hz;
                let height = f64::min((hz - low) / (peak - low), (high - hz) / (high - peak));
                (height.max(0.0) * 2.0 / (high - low)) as f32
            })
        })
        .collect()
}

// The scale is linear up to the knee. Above it, 27 mels multiply the frequency by 6.4.
const KNEE_HZ: f64 = 1000.0;
const KNEE_MEL: f64 = 15.0;
const MELS_PER_STEP: f64 = 27.0;
const STEP: f64 = 6.4;

fn hz_to_mel(hz: f64) -> f64 {
    if hz < KNEE_HZ {
        hz * KNEE_MEL / KNEE_HZ
    } else {
        KNEE_MEL + MELS_PER_STEP * (hz / KNEE_HZ).log(STEP)
    }
}

fn mel_to_hz(mel: f64) -> f64 {
    if mel < KNEE_MEL {
        mel * KNEE_HZ / KNEE_MEL
    } else {
        KNEE_HZ * STEP.powf((mel - KNEE_MEL) / MELS_PER_STEP)
    }
}
