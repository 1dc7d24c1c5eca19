use cera_runtime::{Gpu, kernel};

// The shader's header gives this struct its fields, and `ScaleCall` too.
#[kernel("scale.wgsl")]
struct Scale;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let gpu = Gpu::new()?;
    let x = gpu.tensor(&[1.0, 2.0, 3.0, 4.0], [4])?;
    let y = gpu.call(ScaleCall { x: &x, gain: 2.0 })?;
    println!("{:?}", gpu.download(&y)?);
    Ok(())
}
