//! A transformer's layers, as their definitions state them.

use std::f64::consts::PI;

/// The features of one attention head.
pub const HEAD: usize = 64;

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// `x · weightᵀ + bias` for each row of `x`.
pub fn linear(x: &[f64], weight: &[f64], bias: &[f64]) -> Vec<f64> {
    let n_in = weight.len() / bias.len();
    let outputs =
        |row| weight.chunks(n_in).zip(bias).map(move |(weights, bias)| dot(row, weights) + bias);
    x.chunks(n_in).flat_map(outputs).collect()
}

/// The layer normalisation of each row of `x`, with an epsilon of 1e-5.
pub fn norm(x: &[f64], gain: &[f64], shift: &[f64]) -> Vec<f64> {
    let n = gain.len();
    let rows = x.chunks(n).flat_map(|row| {
        let mean = row.iter().sum::<f64>() / n as f64;
        let variance = row.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / n as f64;
        (0..n).map(move |i| (row[i] - mean) / (variance + 1e-5).sqrt() * gain[i] + shift[i])
    });
    rows.collect()
}

/// `x·Φ(x)`, with Φ from the series `1/2 + φ(x)·(x + x³/3 + x⁵/15 + …)`.
pub fn gelu(x: &[f64]) -> Vec<f64> {
    let one = |&x: &f64| {
        let z = x.clamp(-8.0, 8.0);
        let (mut term, mut series, mut odd) = (z, 0.0, 1.0);
        while term.abs() > 1e-17 {
            series += term;
            odd += 2.0;
            term *= z * z / odd;
        }
        x * (0.5 + series * (-z * z / 2.0).exp() / (2.0 * PI).sqrt())
    };
    x.iter().map(one).collect()
}

/// The attention of one query. Each row of `cache` holds a position's keys, then its values.
pub fn attend(query: &[f64], cache: &[f64]) -> Vec<f64> {
    let width = query.len();
    let mut result = vec![0.0; width];
    for head in (0..width).step_by(HEAD).map(|start| start..start + HEAD) {
        let rows = || cache.chunks(2 * width);
        let score = |row: &[f64]| dot(&query[head.clone()], &row[head.clone()]) / 8.0;
        let weights: Vec<f64> = rows().map(|row| score(row).exp()).collect();
        let total: f64 = weights.iter().sum();
        for (row, weight) in rows().zip(weights) {
            head.clone().for_each(|i| result[i] += weight / total * row[width + i]);
        }
    }
    result
}
