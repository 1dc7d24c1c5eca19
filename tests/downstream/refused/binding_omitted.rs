use cera_runtime::{Buffer, Gpu, Result, kernel};

#[kernel("shift.wgsl")]
pub struct Shift;

pub fn run(gpu: &Gpu, y: &mut Buffer<f32>) -> Result<()> {
    let params = ShiftParams { n: 4, eps: 1e-5 };
    gpu.launch(Shift { y, params })
}

fn main() {}
