use cera_runtime::{Buffer, Gpu, Result, kernel};

#[kernel("absent.wgsl")]
pub struct Shift;

pub fn run(gpu: &Gpu, x: &Buffer<f32>, y: &mut Buffer<f32>) -> Result<()> {
    let params = ShiftParams { n: 4, eps: 1e-5 };
    gpu.launch(Shift { x, y, params })
}

fn main() {}
