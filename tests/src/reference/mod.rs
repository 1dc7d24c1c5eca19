//! Textbook definitions in `f64`. They share no code with the crate under test, and where a
//! shader gathers, they mostly scatter or pad.

pub mod network;
pub mod signal;
pub mod transformer;

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn transpose(matrix: &[f64], n_cols: usize) -> Vec<f64> {
    (0..n_cols).flat_map(|column| matrix[column..].iter().step_by(n_cols).copied()).collect()
}
