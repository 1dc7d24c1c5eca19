//! Layers of neural networks, and the encoder made of them.

use cera_kernels::EncoderWeights;

use super::{dot, transpose};
use crate::support::widen;

/// One axis of a convolution.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub size: usize,
    pub taps: usize,
    pub stride: usize,
    pub pad: (usize, usize),
}

impl Axis {
    pub const FLAT: Self = Self::new(1, 1, 1, (0, 0));

    pub const fn new(size: usize, taps: usize, stride: usize, pad: (usize, usize)) -> Self {
        Self { size, taps, stride, pad }
    }

    fn padded(&self) -> usize {
        self.pad.0 + self.size + self.pad.1
    }

    pub fn outputs(&self) -> usize {
        (self.padded() - self.taps) / self.stride + 1
    }
}

/// Pads the input with real zeros, then takes the dot product of each filter with each patch.
pub fn conv(
    input: &[f64],
    weight: &[f64],
    bias: &[f64],
    h: Axis,
    w: Axis,
    groups: usize,
) -> Vec<f64> {
    let pad = |plane: &[f64]| {
        let mut rows = vec![vec![0.0; w.padded()]; h.padded()];
        for (row, values) in rows[h.pad.0..].iter_mut().zip(plane.chunks(w.size)) {
            row[w.pad.0..][..w.size].copy_from_slice(values);
        }
        rows
    };
    let planes: Vec<_> = input.chunks(h.size * w.size).map(pad).collect();
    let grouped: Vec<_> = planes.chunks(planes.len() / groups).collect();
    let mut out = Vec::new();
    for (channel, filter) in weight.chunks(weight.len() / bias.len()).enumerate() {
        for y in 0..h.outputs() {
            for x in 0..w.outputs() {
                let patch = (grouped[channel * groups / bias.len()].iter())
                    .flat_map(|plane| &plane[y * h.stride..][..h.taps])
                    .flat_map(|row| &row[x * w.stride..][..w.taps]);
                out.push(bias[channel] + patch.zip(filter).map(|(a, b)| a * b).sum::<f64>());
            }
        }
    }
    out
}

pub fn mean_and_variance(row: &[f64]) -> [f64; 2] {
    let mean = row.iter().sum::<f64>() / row.len() as f64;
    [mean, row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / row.len() as f64]
}

pub fn standardise(row: &[f64], eps: f64) -> Vec<f64> {
    let [mean, variance] = mean_and_variance(row);
    row.iter().map(|x| (x - mean) / (variance + eps).sqrt()).collect()
}

pub fn layernorm(row: &[f64], weight: &[f64], bias: &[f64], eps: f64) -> Vec<f64> {
    standardise(row, eps).iter().zip(weight).zip(bias).map(|((x, w), b)| x * w + b).collect()
}

pub fn linear(row: &[f64], weight: &[f64], bias: &[f64]) -> Vec<f64> {
    weight.chunks(row.len()).zip(bias).map(|(unit, bias)| dot(unit, row) + bias).collect()
}

pub fn relu(values: &[f64]) -> Vec<f64> {
    values.iter().map(|x| x.max(0.0)).collect()
}

/// The first index of the largest value that is not NaN, or else 0.
pub fn argmax(values: &[f64]) -> u32 {
    let largest = values.iter().copied().fold(f64::NAN, f64::max);
    values.iter().position(|&value| value == largest).unwrap_or(0) as u32
}

/// The encoder's logits for a whole `[n_mel][n_frames]` spectrogram at once.
pub fn encoder(mel: &[f64], n_mel: usize, weights: &EncoderWeights) -> Vec<f64> {
    let layer = |name: &str| {
        ["weight", "bias"].map(|part| widen(weights.tensor(&format!("{name}.{part}")).unwrap()))
    };
    let convolve = |name: &str, x: &[f64], h, w, groups| {
        let [weight, bias] = layer(name);
        conv(x, &weight, &bias, h, w, groups)
    };
    let halving = |size| Axis::new(size, 3, 2, (1, 1));
    let same = |size| Axis::new(size, 1, 1, (0, 0));
    let (channels, taps) = (weights.size().channels as usize, weights.size().taps as usize);

    let (mut h, mut w) = (halving(n_mel), halving(mel.len() / n_mel));
    let mut x: Vec<f64> = mel.chunks(w.size).flat_map(|band| standardise(band, 1e-5)).collect();
    x = relu(&convolve("stem.conv", &x, h, w, 1));
    for n in 1..=2 {
        (h, w) = (halving(h.outputs()), halving(w.outputs()));
        x = convolve(&format!("stem.depthwise{n}"), &x, h, w, channels);
        x = relu(&convolve(
            &format!("stem.pointwise{n}"),
            &x,
            same(h.outputs()),
            same(w.outputs()),
            1,
        ));
    }
    let (features, steps) = (channels * h.outputs(), w.outputs());
    x = convolve(
        "time",
        &x,
        Axis::FLAT,
        Axis::new(steps, taps, 1, ((taps - 1) / 2, taps / 2)),
        features,
    );

    let ([scale, shift], [weight, bias]) = (layer("norm"), layer("head"));
    (transpose(&x, steps).chunks(features))
        .flat_map(|step| linear(&layernorm(step, &scale, &shift, 1e-5), &weight, &bias))
        .collect()
}
