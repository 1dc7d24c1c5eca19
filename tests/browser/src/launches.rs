//! The runtime's ordinary work.

use anyhow::{Result, ensure};
use cera_runtime::{Buffer, Gpu, kernel, wgpu};

#[kernel("add.wgsl")]
struct Add;

#[kernel("../../fixtures/schedules-1/gaps.wgsl")]
struct Gaps;

pub fn add(x: &mut Buffer<u32>, amount: u32) -> impl cera_runtime::Launch {
    Add { params: AddParams { n: x.len() as u32, amount }, x }
}

pub async fn work_takes_effect_in_order() -> Result<()> {
    let gpu = Gpu::new_async().await?;
    let (mut x, mut copy) = (gpu.upload(&[1, 2])?, gpu.zeros(2)?);
    gpu.launch(add(&mut x, 10))?;
    let first = gpu.download_async(&x);
    gpu.launch(add(&mut x, 100))?;
    gpu.copy(&x, &mut copy)?;
    gpu.write(&mut x, &[5, 6])?;
    gpu.launch(add(&mut x, 1))?;
    ensure!(gpu.download_async(&x).await? == [6, 7]);
    ensure!(gpu.download_async(&copy).await? == [111, 112]);
    ensure!(first.await? == [11, 12]);
    // A download that is dropped does no harm, and pooled memory is cleared.
    drop((gpu.download_async(&x), copy));
    ensure!(gpu.download_async(&gpu.zeros::<u32>(2)?).await? == [0, 0]);
    Ok(gpu.wait_async().await?)
}

pub async fn a_call_solves_its_sizes() -> Result<()> {
    let gpu = Gpu::new_async().await?;
    let mut x = gpu.tensor(&[1, 2], [2])?;
    gpu.call(AddCall { x: &mut x, amount: 10 })?;
    ensure!(gpu.download_async(&x.view(1..)?).await? == [12]);
    Ok(())
}

pub async fn odd_sizes_come_back_whole() -> Result<()> {
    let gpu = Gpu::new_async().await?;
    for len in 0..6 {
        let bytes = &[1u8, 2, 3, 4, 5][..len];
        ensure!(gpu.download_async(&gpu.upload(bytes)?).await? == bytes);
    }
    let headed = gpu.upload_headed(&7u16, &[8u16, 9])?;
    ensure!(gpu.download_headed_async(&headed).await? == (7, vec![8, 9]));
    Ok(())
}

/// Enough to fill several batches, where a native `Gpu` would wait for the device.
pub async fn many_launches_keep_their_params() -> Result<()> {
    let gpu = Gpu::new_async().await?;
    let mut x = gpu.zeros(1)?;
    (0..5000).try_for_each(|amount| gpu.launch(add(&mut x, amount)))?;
    ensure!(gpu.download_async(&x).await? == [4999 * 5000 / 2]);
    Ok(())
}

pub async fn a_large_dispatch_is_folded() -> Result<()> {
    let gpu = Gpu::new_async().await?;
    let groups = gpu.device().limits().max_compute_workgroups_per_dimension + 2;
    let mut x = gpu.zeros(2 * groups as usize)?;
    ensure!(gpu.route(add(&mut x, 1))?.folded);
    gpu.launch(add(&mut x, 1))?;
    let expected = (0..groups).flat_map(|group| [group + 1, 1]);
    ensure!(gpu.download_async(&x).await?.into_iter().eq(expected.clone()));
    gpu.clear(&mut x)?;
    gpu.launch_indirect(add(&mut x, 1), &gpu.upload(&[groups, 1, 1])?)?;
    ensure!(gpu.download_async(&x).await?.into_iter().eq(expected));
    Ok(())
}

pub async fn tuning_and_replay_do_not_block() -> Result<()> {
    let gpu = Gpu::new_async().await?;
    let mut x = gpu.zeros(1)?;
    ensure!(gpu.tune("add", &[1], &[1, 2], |amount| gpu.launch(add(&mut x, amount)))? == 1);
    gpu.warm(|| gpu.launch(add(&mut x, 10)))?;
    let sequence = gpu.record(|| gpu.launch(add(&mut x, 100)))?;
    (0..2).try_for_each(|_| gpu.replay(&sequence))?;
    gpu.settle();
    ensure!(gpu.download_async(&x).await? == [211]);
    Ok(())
}

pub async fn a_launch_joins_the_callers_pass() -> Result<()> {
    let adapter = wgpu::Instance::default().request_adapter(&Default::default()).await?;
    let (device, queue) = adapter.request_device(&Default::default()).await?;
    let gpu = Gpu::from_wgpu(device.clone(), queue.clone());
    let usage = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC;
    let own = wgpu::BufferDescriptor { label: None, size: 8, usage, mapped_at_creation: false };
    let mut x = gpu.wrap(device.create_buffer(&own))?;
    let mut encoder = device.create_command_encoder(&Default::default());
    gpu.encode(&mut encoder.begin_compute_pass(&Default::default()), add(&mut x, 3))?;
    queue.submit([encoder.finish()]);
    ensure!(gpu.download_async(&x).await? == [3, 3]);

    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    gpu.encode(&mut pass, add(&mut x, 1))?;
    gpu.launch(add(&mut x, 1))?;
    gpu.flush()?;
    let refused = gpu.encode(&mut pass, add(&mut x, 1));
    ensure!(refused.is_err_and(|error| error.to_string().contains("`add` has overtaken")));
    Ok(())
}

pub async fn an_emitted_schedule_runs_at_its_shape() -> Result<()> {
    let gpu = Gpu::new_async().await?;
    for (n, depth, is_emitted) in [(13, 9, true), (32, 4, true), (13, 8, false)] {
        let x = gpu.upload(&Vec::from_iter((0..n * depth).map(|at| (at / depth) as f32)))?;
        let (mut y, params) =
            (gpu.zeros((n * n) as usize)?, GapsParams { n, depth, gain: 2.0, floor_gap: 1.0 });
        let route = gpu.route(Gaps { x: &x, y: &mut y, params })?;
        ensure!(route.schedule.is_some() == is_emitted);
        gpu.launch(Gaps { x: &x, y: &mut y, params })?;
        let gap = |at: u32| (2 * depth * (at / n).abs_diff(at % n) + 1) as f32;
        ensure!(gpu.download_async(&y).await? == Vec::from_iter((0..n * n).map(gap)));
    }
    Ok(())
}
