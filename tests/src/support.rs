//! The shared GPU, inputs, and the comparison.

use std::sync::LazyLock;

use cera_runtime::{Buffer, Gpu};

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// One element, both sides of a workgroup's size, and primes below and above it.
pub const ODD_SIZES: [u32; 6] = [1, 13, 255, 256, 257, 1031];

pub fn gpu() -> &'static Gpu {
    static GPU: LazyLock<Gpu> = LazyLock::new(|| {
        let gpu = Gpu::new().expect("the parity tests need an adapter; try `cargo xtask test`");
        println!("adapter: {}", gpu.adapter_info().name);
        gpu
    });
    &GPU
}

/// Numbers in [-1, 1) that depend on `seed` alone.
pub fn noise(seed: u64, len: usize) -> Vec<f32> {
    let mut state = seed.wrapping_mul(0x2545_f491_4f6c_dd1d) | 1;
    let next = |_| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 40) as f32 / (1 << 23) as f32 - 1.0
    };
    (0..len).map(next).collect()
}

pub fn widen(values: &[f32]) -> Vec<f64> {
    values.iter().copied().map(f64::from).collect()
}

/// The same values on the GPU, and in `f64` for the reference.
pub fn both(values: &[f32]) -> Outcome<(Buffer<f32>, Vec<f64>)> {
    Ok((gpu().upload(values)?, widen(values)))
}

/// An output in which an element that is never written fails every comparison.
pub fn poisoned(len: usize) -> Outcome<Buffer<f32>> {
    Ok(gpu().upload(&vec![f32::NAN; len])?)
}

/// Asserts that no element is further than `tolerance` from the reference.
#[track_caller]
pub fn assert_within(case: &str, actual: &[f32], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len(), "{case}: lengths differ");
    let mut worst = 0.0f64;
    for (index, (&actual, expected)) in actual.iter().zip(expected).enumerate() {
        let error = (f64::from(actual) - expected).abs();
        assert!(error <= tolerance, "{case}: element {index} is {actual}, expected {expected}");
        worst = worst.max(error);
    }
    println!("{case}: error {worst:.1e}, allowed {tolerance:.1e}");
}

/// Asserts that a kernel's output is within 1e-5 of the reference, relative to the reference's
/// largest magnitude (or to 1, if that is more).
#[track_caller]
pub fn assert_close(case: &str, actual: &Buffer<f32>, expected: &[f64]) {
    let scale = expected.iter().fold(1.0, |scale, value| value.abs().max(scale));
    assert_within(case, &gpu().download(actual).unwrap(), expected, 1e-5 * scale);
}
