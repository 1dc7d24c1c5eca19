//! A first kernel: `cargo run -p cera-examples --example first_kernel`.

use cera_runtime::{Gpu, kernel};

#[kernel("scale.wgsl")]
struct Scale;

/// Doubles three numbers with `shaders/scale.wgsl`.
pub fn main() -> cera_runtime::Result<()> {
    let gpu = Gpu::new()?;
    let params = ScaleParams { n: 3, gain: 2.0 };
    let x = gpu.upload(&[1.0, 2.0, 3.0])?;
    let mut y = gpu.zeros(params.y_len()?)?;
    gpu.launch(Scale { x: &x, y: &mut y, params })?;
    let y = gpu.download(&y)?;
    println!("{y:?}");
    assert_eq!(y, [2.0, 4.0, 6.0]);
    Ok(())
}
