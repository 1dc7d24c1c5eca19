use cera_runtime::{Gpu, kernel};

// The shader's header gives this struct its fields, and `ScaleParams` too.
#[kernel("scale.wgsl")]
struct Scale;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let gpu = Gpu::new()?;
    let params = ScaleParams { n: 4, gain: 2.0 };
    let x = gpu.upload(&[1.0, 2.0, 3.0, 4.0])?;
    let mut y = gpu.zeros(params.y_len()?)?;
    gpu.launch(Scale {
        x: &x,
        y: &mut y,
        params,
    })?;
    println!("{:?}", gpu.download(&y)?);
    Ok(())
}
