//! Frames, Fourier transforms and mel bands.

use std::f64::consts::{PI, TAU};

use super::dot;

pub fn hann(n_fft: usize) -> Vec<f64> {
    (0..n_fft).map(|i| (PI * i as f64 / n_fft as f64).sin().powi(2)).collect()
}

/// The windowed frame around `centre`. A position outside the signal bounces between its ends.
pub fn frame(samples: &[f64], window: &[f64], centre: usize) -> Vec<f64> {
    let last = samples.len() as i64 - 1;
    let sample = |mut at: i64| {
        while last > 0 && !(0..=last).contains(&at) {
            at = if at < 0 { -at } else { 2 * last - at };
        }
        samples[at.clamp(0, last) as usize]
    };
    let start = centre as i64 - window.len() as i64 / 2;
    window.iter().zip(start..).map(|(weight, at)| weight * sample(at)).collect()
}

/// The discrete Fourier transform of one length. It holds the (sine, cosine) of each step.
pub struct Dft(Vec<(f64, f64)>);

impl Dft {
    pub fn new(n: usize) -> Self {
        Self((0..n).map(|i| (TAU * i as f64 / n as f64).sin_cos()).collect())
    }

    /// The bins up to half the rate, as (real, imaginary) pairs.
    pub fn forward(&self, frame: &[f64]) -> Vec<f64> {
        let n = self.0.len();
        let bin = |k: usize| {
            let (mut re, mut im) = (0.0, 0.0);
            for (i, x) in frame.iter().enumerate() {
                let (sin, cos) = self.0[k * i % n];
                (re, im) = (re + x * cos, im - x * sin);
            }
            [re, im]
        };
        (0..=n / 2).flat_map(bin).collect()
    }

    /// Completes the spectrum with its mirror image, and returns the real part of its inverse.
    pub fn inverse(&self, bins: &[f64]) -> Vec<f64> {
        let n = self.0.len();
        let term = |k: usize, i: usize| {
            let (bin, sign) = if k <= n / 2 { (k, 1.0) } else { (n - k, -1.0) };
            let (sin, cos) = self.0[k * i % n];
            bins[2 * bin] * cos - sign * bins[2 * bin + 1] * sin
        };
        (0..n).map(|i| (0..n).map(|k| term(k, i)).sum::<f64>() / n as f64).collect()
    }
}

pub fn power(spectrum: &[f64]) -> Vec<f64> {
    spectrum.chunks(2).map(|bin| dot(bin, bin)).collect()
}

pub fn mel_project(power: &[f64], filters: &[f64], n_bins: usize, eps: f64) -> Vec<f64> {
    (filters.chunks(n_bins))
        .flat_map(|filter| power.chunks(n_bins).map(move |frame| (dot(filter, frame) + eps).ln()))
        .collect()
}

/// Slaney's triangles: 200/3 Hz a mel up to 1 kHz, and a constant ratio above.
fn filters(rate: f64, n_fft: usize, n_mel: usize) -> Vec<f64> {
    let growth = 6.4f64.ln() / 27.0;
    let top = 15.0 + (rate / 2000.0).ln() / growth;
    let edges: Vec<f64> = (0..n_mel + 2)
        .map(|i| top * i as f64 / (n_mel + 1) as f64)
        .map(|mel| if mel < 15.0 { mel * 200.0 / 3.0 } else { 1e3 * (growth * (mel - 15.0)).exp() })
        .collect();
    let weight = |edge: &[f64], hz: f64| {
        let foot = if hz < edge[1] { edge[0] } else { edge[2] };
        ((hz - foot) / (edge[1] - foot)).max(0.0) * 2.0 / (edge[2] - edge[0])
    };
    (edges.windows(3))
        .flat_map(|edge| {
            (0..=n_fft / 2).map(move |bin| weight(edge, bin as f64 * rate / n_fft as f64))
        })
        .collect()
}

pub fn log_mel(samples: &[f64], rate: f64, n_fft: usize, hop: usize, n_mel: usize) -> Vec<f64> {
    let (window, dft) = (hann(n_fft), Dft::new(n_fft));
    let last_start = samples.len() + n_fft / 2 * 2 - n_fft;
    let powers: Vec<f64> = ((0..=last_start).step_by(hop))
        .flat_map(|centre| power(&dft.forward(&frame(samples, &window, centre))))
        .collect();
    mel_project(&powers, &filters(rate, n_fft, n_mel), n_fft / 2 + 1, 1e-10)
}

/// Lays each frame down in turn, and divides at the end.
pub fn overlap_add(frames: &[f64], window: &[f64], hop: usize) -> Vec<f64> {
    let len = frames.len() / window.len() * hop;
    let mut sums = vec![(0.0, 0.0); len];
    for (index, frame) in frames.chunks(window.len()).enumerate() {
        for ((sum, energy), (x, w)) in sums[index * hop..].iter_mut().zip(frame.iter().zip(window))
        {
            *sum += x * w;
            *energy += w * w;
        }
    }
    sums.into_iter().map(|(sum, energy)| if energy > 1e-8 { sum / energy } else { sum }).collect()
}
