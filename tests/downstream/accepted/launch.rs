#![forbid(unsafe_code)]

use cera_runtime::{Gpu, kernel};

#[kernel("scale.wgsl")]
struct Scale;

fn main() -> cera_runtime::Result<()> {
    let gpu = Gpu::new()?;
    let params = ScaleParams { n: 3, gain: 2.0 };
    let x = gpu.upload(&[1.0, 2.0, 3.0])?;
    let mut y = gpu.zeros(params.y_len()?)?;
    gpu.launch(Scale { x: &x, y: &mut y, params })?;
    assert_eq!(gpu.download(&y)?, [2.0, 4.0, 6.0]);
    Ok(())
}
