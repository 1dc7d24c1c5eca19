//! cera inside a program that already uses wgpu: `cargo run -p cera-examples --example in_wgpu_app`.
//!
//! The program owns the device, the vertex buffer and the encoder. A kernel fills that buffer in the
//! program's own compute pass, and the render pass after it draws the result.

mod app;

use anyhow::{Result, ensure};
use cera_runtime::{Buffer, Gpu, kernel, wgpu};

use self::app::{App, HEIGHT, WIDTH};

#[kernel("wave.wgsl")]
struct Wave;

/// Draws two frames of a wave offscreen, and prints them.
pub fn main() -> Result<()> {
    let app = pollster::block_on(App::new())?;
    let gpu = Gpu::from_wgpu(app.device.clone(), app.queue.clone());

    // From wgpu to cera: a typed handle on the program's buffer. Nothing is copied.
    let mut points: Buffer<[f32; 2]> = gpu.wrap(app.vertices.clone())?;
    let heights = gpu.upload(&[0.9; WIDTH as usize])?;

    for phase in [0.0, 2.0] {
        let mut encoder = app.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default());
        let params = WaveParams { n: WIDTH, phase };
        gpu.encode(&mut pass, Wave { heights: &heights, points: &mut points, params })?;
        drop(pass);

        // From cera to wgpu: `raw`, `device` and `queue` give the plain objects.
        app.draw(&mut encoder, points.raw());
        gpu.queue().submit([encoder.finish()]);

        let picture = app.read_picture()?;
        for row in picture.chunks(WIDTH as usize) {
            println!("{}", String::from_iter(row.iter().map(|&lit| if lit { '*' } else { ' ' })));
        }
        // Each point has lit the pixel where the wave crosses its column.
        for column in 0..WIDTH {
            let along = (column as f32 + 0.5) / WIDTH as f32;
            let y = 0.9 * (std::f32::consts::TAU * along + phase).sin();
            let expected = (1.0 - y) / 2.0 * HEIGHT as f32;
            let row = (0..HEIGHT).find(|row| picture[(row * WIDTH + column) as usize]);
            let is_near = row.is_some_and(|row| (row as f32 + 0.5 - expected).abs() < 0.6);
            ensure!(is_near, "column {column} is lit in row {row:?}, not at {expected}");
        }
    }
    Ok(())
}
