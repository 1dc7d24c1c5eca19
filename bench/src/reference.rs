//! Seeded inputs, and outputs worked out in `f64` on the CPU.

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::work::{Operation, Work};

/// The error allowed in single precision, relative to the largest output.
const TOLERANCE: f64 = 2e-5;
/// The same for the sums of an n-body step, which have over ten thousand terms.
const LONG_TOLERANCE: f64 = 1e-4;
/// How many outputs are worked out.
const SAMPLES: usize = 1000;

/// Numbers in [-1, 1) that depend on `seed` alone.
fn noise(seed: u64) -> impl Iterator<Item = f32> {
    let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    std::iter::repeat_with(move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 40) as f32 / (1 << 23) as f32 - 1.0
    })
}

/// The inputs of `work`. Powers, filters, masses and windows are positive.
pub fn inputs(work: &Work) -> Result<Vec<Vec<f32>>> {
    let input = |(place, len): (usize, usize)| {
        let positive = matches!(
            (work.operation, place),
            (Operation::Mel | Operation::Nbody, _) | (Operation::OverlapAdd, 1)
        );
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
        let tolerance = match work.operation {
            Operation::Argmax | Operation::Transpose => 0.0,
            Operation::Nbody => LONG_TOLERANCE,
            _ => TOLERANCE,
        };
        Ok(Self { at, values, tolerance: 0.0 }.within(tolerance))
    }

    /// Allows this error, relative to the largest output.
    pub fn within(self, relative: f64) -> Self {
        Self { tolerance: relative * self.largest(), ..self }
    }

    fn largest(&self) -> f64 {
        self.values.iter().fold(0.0, |most, value| value.abs().max(most))
    }

    /// Checks the sampled outputs, and returns their worst error relative to the largest.
    pub fn check(&self, actual: &[f32]) -> Result<f64> {
        let pairs = self.at.iter().copied().zip(self.values.iter().copied());
        Ok(compare(actual, pairs, self.tolerance)? / self.largest())
    }

    /// Also checks every output against `trusted`, which has passed [`check`](Self::check).
    pub fn check_all(&self, actual: &[f32], trusted: &[f32]) -> Result<f64> {
        let pairs = trusted.iter().copied().map(f64::from).enumerate();
        compare(actual, pairs, 2.0 * self.tolerance)?;
        self.check(actual)
    }
}

/// The worst error, unless one is beyond `tolerance` or is NaN.
pub fn compare(
    actual: &[f32],
    expected: impl Iterator<Item = (usize, f64)>,
    tolerance: f64,
) -> Result<f64> {
    let mut worst = 0.0;
    for (index, value) in expected {
        let found = actual.get(index).copied().unwrap_or(f32::NAN);
        let error = (f64::from(found) - value).abs();
        ensure!(error <= tolerance, "output {index} is {found}, expected {value}");
        worst = error.max(worst);
    }
    Ok(worst)
}

fn output(work: &Work, inputs: &[Vec<f32>], index: usize) -> f64 {
    let size = |name| work.size(name) as usize;
    let at = |input: usize, index: usize| f64::from(inputs[input][index]);
    // The output's row and column, where `name` is its width.
    let split = |name| (index / size(name), index % size(name));
    let rows = |first: usize, second: usize, len: usize| -> f64 {
        (0..len).map(|k| at(0, first * len + k) * at(1, second * len + k)).sum()
    };
    match work.operation {
        Operation::Conv => convolution(work, at, index),
        Operation::Mel => {
            let (band, frame) = split("n_frames");
            (rows(frame, band, size("n_bins")) + f64::from(work.float("eps"))).ln()
        }
        Operation::Linear => {
            let (row, unit) = split("n_out");
            rows(row, unit, size("n_in")) + at(2, unit)
        }
        Operation::Layernorm => {
            let (n, (_, column)) = (size("n"), split("n"));
            let row = || (0..n).map(|k| at(0, index - column + k));
            let mean = row().sum::<f64>() / n as f64;
            let variance = row().map(|x| (x - mean).powi(2)).sum::<f64>() / n as f64;
            let scale = at(1, column) / (variance + f64::from(work.float("eps"))).sqrt();
            (at(0, index) - mean) * scale + at(2, column)
        }
        Operation::OverlapAdd => {
            let (n_fft, hop) = (size("n_fft"), size("hop"));
            let taps = (0..=index / hop).rev().map(|frame| (frame, index - frame * hop));
            let covering = taps.take_while(|(_, tap)| *tap < n_fft);
            let sum = covering.clone().map(|(frame, tap)| at(0, frame * n_fft + tap) * at(1, tap));
            sum.sum::<f64>() / covering.map(|(_, tap)| at(1, tap).powi(2)).sum::<f64>()
        }
        Operation::Argmax => {
            let better = |best, next| if at(0, next) > at(0, best) { next } else { best };
            (0..size("n")).fold(0, better) as f64
        }
        Operation::Matmul => {
            let ((row, column), depth, width) = (split("n"), size("k"), size("n"));
            (0..depth).map(|k| at(0, row * depth + k) * at(1, k * width + column)).sum()
        }
        Operation::Matvec => rows(index, 0, size("width")),
        Operation::Transpose => {
            let (column, row) = split("height");
            at(0, row * size("width") + column)
        }
        Operation::Blur => {
            let ([height, width, reach], (y, x)) =
                (["height", "width", "reach"].map(size), split("width"));
            let side = 2 * reach + 1;
            let near = |place: usize, len: usize| place.saturating_sub(reach).min(len - 1);
            let pixel = |tap| near(y + tap / side, height) * width + near(x + tap % side, width);
            (0..side * side).map(|tap| at(0, pixel(tap)) * at(1, tap)).sum()
        }
        Operation::Nbody if index % 4 == 3 => 0.0,
        Operation::Nbody => {
            let (own, cushion) = (index / 4, f64::from(work.float("cushion")));
            let pull = |star: usize| {
                let gap = [0, 1, 2].map(|axis| at(0, 4 * star + axis) - at(0, 4 * own + axis));
                let squared = cushion + gap.iter().map(|it| it * it).sum::<f64>();
                at(0, 4 * star + 3) * gap[index % 4] / (squared * squared.sqrt())
            };
            (0..size("count")).map(pull).sum()
        }
        Operation::Softmax => {
            let (width, (row, _)) = (size("width"), split("width"));
            at(0, index).exp() / (0..width).map(|k| at(0, row * width + k).exp()).sum::<f64>()
        }
        Operation::Distances => {
            let ((query, site), axes) = (split("n_sites"), size("n_axes"));
            (0..axes).map(|k| (at(0, query * axes + k) - at(1, site * axes + k)).abs()).sum()
        }
    }
}

fn convolution(work: &Work, at: impl Fn(usize, usize) -> f64, index: usize) -> f64 {
    let size = |name| work.size(name) as usize;
    let [h_in, w_in, h_out, w_out] = ["h_in", "w_in", "h_out", "w_out"].map(size);
    let [kh, kw, stride_h, stride_w] = ["kh", "kw", "stride_h", "stride_w"].map(size);
    let [pad_h, pad_w, groups] = ["pad_h_lo", "pad_w_lo", "groups"].map(size);
    let (x, y, channel) = (index % w_out, index / w_out % h_out, index / w_out / h_out);
    let per_group = size("in_ch") / groups;
    let (first, taps) = (channel / (size("out_ch") / groups) * per_group, per_group * kh * kw);
    let term = |tap: usize| {
        let row = (y * stride_h + tap / kw % kh).checked_sub(pad_h)?;
        let column = (x * stride_w + tap % kw).checked_sub(pad_w)?;
        let place = ((first + tap / kw / kh) * h_in + row) * w_in + column;
        (row < h_in && column < w_in).then(|| at(0, place) * at(1, channel * taps + tap))
    };
    (0..taps).filter_map(term).sum::<f64>() + at(2, channel)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_or_unwritten_output_fails_the_check() -> Result<()> {
        let work = Work::new(Operation::Linear, &[("n_rows", 2), ("n_in", 2), ("n_out", 1)]);
        let inputs = [vec![1.0, 2.0, 3.0, 4.0], vec![10.0, 1.0], vec![0.5]];
        let expected = Expected::new(&work, &inputs)?;
        assert_eq!(expected.check(&[12.5, 34.5])?, 0.0);
        for wrong in [&[12.5, 34.51][..], &[f32::NAN, 34.5], &[12.5]] {
            assert!(expected.check(wrong).is_err());
        }
        Ok(())
    }
}
