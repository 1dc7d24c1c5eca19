//! A first kernel: `cargo run -p cera-examples --example first_kernel`.

use cera_runtime::{Gpu, kernel};

#[kernel("scale.wgsl")]
struct Scale;

/// Doubles three numbers with `shaders/scale.wgsl`.
pub fn main() -> cera_runtime::Result<()> {
    let gpu = Gpu::new()?;
    let x = gpu.tensor(&[1.0, 2.0, 3.0], [3])?;
    let y = gpu.call(ScaleCall { x: &x, gain: 2.0 })?;
    let y = gpu.download(&y)?;
    println!("{y:?}");
    assert_eq!(y, [2.0, 4.0, 6.0]);
    Ok(())
}
