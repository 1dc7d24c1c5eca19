//! Seeded inputs, and outputs worked out in `f64` on the CPU.

use anyhow::{Result, ensure};
use cera_kernels::kernels::Conv2dDirectParams;
use serde::Serialize;

use crate::work::Work;

/// The error allowed in single precision, relative to the largest output.
const TOLERANCE: f64 = 2e-5;
/// How many outputs are worked out.
const SAMPLES: usize = 2000;

/// Numbers in [-1, 1) that depend on `seed` alone.
fn noise(seed: u64) -> impl Iterator<Item = f32> {
    let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    std::iter::repeat_with(move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 40) as f32 / (1 << 23) as f32 - 1.0
    })
}

/// The inputs of `work`. Powers, filters and windows are positive.
pub fn inputs(work: &Work) -> Result<Vec<Vec<f32>>> {
    let input = |(place, len): (usize, usize)| {
        let positive = matches!((work, place), (Work::Mel(_), _) | (Work::OverlapAdd(_), 1));
        let offset = if positive { 1.25 } else { 0.0 };
        noise(place as u64 + 1).take(len).map(|value| value + offset).collect()
    };
    Ok(work.lens()?.0.into_iter().enumerate().map(input).collect())
}

/// Some outputs of an operation, spread over all of them.
#[derive(Serialize)]
pub struct Expected {
    at: Vec<usize>,
    values: Vec<f64>,
    /// The absolute error allowed.
    tolerance: f64,
}

impl Expected {
    pub fn new(work: &Work, inputs: &[Vec<f32>]) -> Result<Self> {
        let last = work.lens()?.1 - 1;
        let scattered = noise(0).map(|value| (f64::from(value.abs()) * last as f64) as usize);
        let at: Vec<usize> =
            [0, last].into_iter().chain(scattered).take(SAMPLES.min(last + 1)).collect();
        let values = at.iter().map(|&index| output(work, inputs, index)).collect();
        let exact = matches!(work, Work::Argmax(_));
        Ok(Self { at, values, tolerance: 0.0 }.within(if exact { 0.0 } else { TOLERANCE }))
    }

    /// Allows this error, relative to the largest output.
    pub fn within(self, relative: f64) -> Self {
        Self { tolerance: relative * self.largest(), ..self }
    }

    fn largest(&self) -> f64 {
        self.values.iter().fold(0.0, |most, value| value.abs().max(most))
    }

    /// Checks the sampled outputs, and returns their worst error relative to the largest.
    pub fn check(&self, who: &str, actual: &[f32]) -> Result<f64> {
        let pairs = self.at.iter().copied().zip(self.values.iter().copied());
        Ok(compare(who, actual, pairs, self.tolerance)? / self.largest())
    }

    /// Also checks every output against `trusted`, which has passed [`check`](Self::check).
    pub fn check_all(&self, who: &str, actual: &[f32], trusted: &[f32]) -> Result<f64> {
        let pairs = trusted.iter().copied().map(f64::from).enumerate();
        compare(who, actual, pairs, 2.0 * self.tolerance)?;
        self.check(who, actual)
    }
}

/// The worst error, unless one is beyond `tolerance` or is NaN.
pub fn compare(
    who: &str,
    actual: &[f32],
    expected: impl Iterator<Item = (usize, f64)>,
    tolerance: f64,
) -> Result<f64> {
    let mut worst = 0.0;
    for (index, value) in expected {
        let found = actual.get(index).copied().unwrap_or(f32::NAN);
        let error = (f64::from(found) - value).abs();
        ensure!(error <= tolerance, "{who}: output {index} is {found}, expected {value}");
        worst = error.max(worst);
    }
    Ok(worst)
}

fn output(work: &Work, inputs: &[Vec<f32>], index: usize) -> f64 {
    let at = |input: usize, index: usize| f64::from(inputs[input][index]);
    let rows = |first: usize, second: usize, len: usize| -> f64 {
        (0..len).map(|k| at(0, first * len + k) * at(1, second * len + k)).sum()
    };
    match work {
        Work::Conv(params) => convolution(params, at, index as u32),
        Work::Mel(p) => {
            let (band, frame) = (index / p.n_frames as usize, index % p.n_frames as usize);
            (rows(frame, band, p.n_bins as usize) + f64::from(p.eps)).ln()
        }
        Work::Linear(p) => {
            let (row, unit) = (index / p.n_out as usize, index % p.n_out as usize);
            rows(row, unit, p.n_in as usize) + at(2, unit)
        }
        Work::Layernorm(p) => {
            let (n, column) = (p.n as usize, index % p.n as usize);
            let row = || (0..n).map(|k| at(0, index - column + k));
            let mean = row().sum::<f64>() / n as f64;
            let variance = row().map(|x| (x - mean).powi(2)).sum::<f64>() / n as f64;
            let scale = at(1, column) / (variance + f64::from(p.eps)).sqrt();
            (at(0, index) - mean) * scale + at(2, column)
        }
        Work::OverlapAdd(p) => {
            let (n_fft, hop) = (p.n_fft as usize, p.hop as usize);
            let taps = (0..=index / hop).rev().map(|frame| (frame, index - frame * hop));
            let covering = taps.take_while(|(_, tap)| *tap < n_fft);
            let sum = covering.clone().map(|(frame, tap)| at(0, frame * n_fft + tap) * at(1, tap));
            sum.sum::<f64>() / covering.map(|(_, tap)| at(1, tap).powi(2)).sum::<f64>()
        }
        Work::Argmax(p) => {
            let better = |best, next| if at(0, next) > at(0, best) { next } else { best };
            (0..p.n as usize).fold(0, better) as f64
        }
    }
}

fn convolution(p: &Conv2dDirectParams, at: impl Fn(usize, usize) -> f64, index: u32) -> f64 {
    let (x, y, channel) = (index % p.w_out, index / p.w_out % p.h_out, index / p.w_out / p.h_out);
    let per_group = p.in_ch / p.groups;
    let (first, taps) = (channel / (p.out_ch / p.groups) * per_group, per_group * p.kh * p.kw);
    let term = |tap: u32| {
        let row = (y * p.stride_h + tap / p.kw % p.kh).checked_sub(p.pad_h_lo)?;
        let column = (x * p.stride_w + tap % p.kw).checked_sub(p.pad_w_lo)?;
        let place = ((first + tap / p.kw / p.kh) * p.h_in + row) * p.w_in + column;
        (row < p.h_in && column < p.w_in)
            .then(|| at(0, place as usize) * at(1, (channel * taps + tap) as usize))
    };
    (0..taps).filter_map(term).sum::<f64>() + at(2, channel as usize)
}

#[cfg(test)]
mod tests {
    use cera_kernels::kernels::LinearRowsParams;

    use super::*;

    #[test]
    fn a_wrong_or_unwritten_output_fails_the_check() -> Result<()> {
        let work = Work::Linear(LinearRowsParams { n_rows: 2, n_in: 2, n_out: 1 });
        let inputs = [vec![1.0, 2.0, 3.0, 4.0], vec![10.0, 1.0], vec![0.5]];
        let expected = Expected::new(&work, &inputs)?;
        assert_eq!(expected.check("right", &[12.5, 34.5])?, 0.0);
        for wrong in [&[12.5, 34.51][..], &[f32::NAN, 34.5], &[12.5]] {
            assert!(expected.check("wrong", wrong).is_err());
        }
        Ok(())
    }
}
