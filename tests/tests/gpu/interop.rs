//! Inside a program that has its own wgpu buffers and passes.

use cera_runtime::wgpu::{self, BufferUsages};

use crate::*;

fn raw(gpu: &Gpu, size: u64, usage: BufferUsages) -> wgpu::Buffer {
    let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
    gpu.device().create_buffer(&descriptor)
}

#[test]
fn encoded_launches_keep_their_params_until_the_caller_submits() -> Result<()> {
    let gpu = gpu();
    let (mut counts, mut other, groups) = (gpu.upload(&[5])?, gpu.zeros(1)?, gpu.upload(&[1; 3])?);
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    for step in [10, 100, 10] {
        gpu.encode(&mut pass, Bump { counts: &mut counts, params: BumpParams { n: 1, step } })?;
    }
    let params = BumpParams { n: 1, step: 1000 };
    gpu.encode_indirect(&mut pass, Bump { counts: &mut counts, params }, &groups)?;
    drop(pass);
    bump(&gpu, &mut other, 7)?;
    assert_eq!(gpu.download(&other)?, [7]);
    gpu.queue().submit([encoder.finish()]);
    assert_eq!(gpu.download(&counts)?, [1125]);
    Ok(())
}

#[test]
fn encode_refuses_a_buffer_with_unflushed_launches() -> Result<()> {
    let gpu = unsanitized();
    let mut counts = gpu.zeros(1)?;
    let mut alias = gpu.wrap(counts.raw().clone())?;
    let mut encoder = gpu.device().create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    let params = BumpParams { n: 1, step: 1 };
    let mut encode = || gpu.encode(&mut pass, Bump { counts: &mut alias, params });
    bump(&gpu, &mut counts, 1)?;
    assert!(refusal(encode()).starts_with("bump: counts has launches that are not submitted"));
    gpu.flush()?;
    encode()
}

#[test]
fn queued_work_on_a_wrapped_buffer_outlives_the_gpu() -> Result<()> {
    let (first, second) = (gpu(), gpu());
    let mut counts = first.wrap(raw(&first, 8, BufferUsages::STORAGE | BufferUsages::COPY_SRC))?;
    bump(&first, &mut counts, 4)?;
    drop(first);
    assert_eq!(second.download(&second.wrap::<u32>(counts.into_raw())?)?, [4, 4]);
    Ok(())
}

#[test]
fn written_memory_may_not_appear_twice() -> Result<()> {
    let gpu = gpu();
    let mut counts = gpu.zeros::<u32>(128)?;
    let alias = gpu.wrap::<u32>(counts.raw().clone())?;
    let params = MergeParams { n: 64, step: 1 };
    let launch =
        Merge { counts: &mut counts.slice_mut(..64)?, more: &alias.slice(63..127)?, params };
    let message = "merge: counts is written, and overlaps more";
    assert_eq!(refusal(gpu.launch(launch)), message);
    let launch = Bump { counts: &mut counts, params: BumpParams { n: 128, step: 1 } };
    assert!(refusal(gpu.launch_indirect(launch, &alias)).ends_with("overlaps the workgroup count"));
    assert!(refusal(gpu.copy(&alias, &mut counts)).ends_with("overlaps the source"));
    Ok(())
}

#[test]
fn a_missing_usage_is_named() -> Result<()> {
    let gpu = gpu();
    let mut counts = gpu.wrap::<u32>(raw(&gpu, 12, BufferUsages::VERTEX))?;
    let message = "bump: counts was created without the usage STORAGE";
    assert_eq!(refusal(bump(&gpu, &mut counts, 1)), message);
    assert!(refusal(gpu.download(&counts)).ends_with("the usage COPY_SRC"));
    assert!(refusal(gpu.write(&mut counts, &[0; 3])).ends_with("the usage COPY_DST"));
    let launch = Bump { counts: &mut gpu.zeros(1)?, params: BumpParams { n: 1, step: 1 } };
    assert!(refusal(gpu.launch_indirect(launch, &counts)).ends_with("the usage INDIRECT"));
    let launch = Bump { counts: &mut gpu.zeros(1)?, params: BumpParams { n: 1, step: 1 } };
    let unreadable = gpu.wrap::<u32>(raw(&gpu, 12, BufferUsages::INDIRECT))?;
    assert!(refusal(gpu.launch_indirect(launch, &unreadable)).ends_with("the usage STORAGE"));
    Ok(())
}

#[test]
fn wrap_refuses_what_it_could_not_use() -> Result<()> {
    let gpu = gpu();
    let message = "wrap: the buffer has 12 bytes, but it must hold whole elements of 16 bytes";
    assert_eq!(refusal(gpu.wrap::<[f32; 4]>(raw(&gpu, 12, BufferUsages::STORAGE))), message);
    let foreign = raw(&Gpu::new()?, 4, BufferUsages::STORAGE);
    assert!(refusal(gpu.wrap::<u32>(foreign)).starts_with("wrap: "));
    Ok(())
}
