use cera_runtime::{Buffer, Gpu, Result, kernel};

#[kernel("reordered.wgsl")]
pub struct Shift;

pub fn run(gpu: &Gpu, y: &mut Buffer<u32>) -> Result<()> {
    let params = ShiftParams { rows: 2, cols: 3 };
    gpu.launch(Shift { y, params })
}

fn main() {}
