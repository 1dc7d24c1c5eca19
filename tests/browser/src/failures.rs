//! Whatever goes wrong must be an `Err`.

use anyhow::{Result, ensure};
use cera_runtime::contract::Feature;
use cera_runtime::{Error, Gpu, GpuOptions, kernel};

use crate::launches::add;

#[kernel("divergent.wgsl")]
struct Divergent;

#[kernel("pushed.wgsl")]
struct Pushed;

macro_rules! fails {
    ($call:expr, $($error:tt)+) => {{
        let outcome = $call;
        ensure!(matches!(&outcome, Err(error) if matches!(error, $($error)+)), "{outcome:?}");
    }};
}

pub async fn a_refusal_leaves_the_gpu_usable() -> Result<()> {
    fails!(GpuOptions::new().sanitize(true).open_async().await, Error::NoSanitizer(_));
    let gpu = Gpu::new_async().await?;
    let mut x = gpu.zeros(1)?;
    fails!(gpu.launch(Divergent { x: &mut x }), Error::Contract(_));
    fails!(gpu.zeros::<[u32; 4]>(usize::MAX), Error::Limit { .. });
    fails!(
        gpu.launch(Pushed { x: &mut x, params: PushedParams { value: 1 } }),
        Error::Unsupported { feature: Feature::Immediates, .. }
    );
    gpu.launch(add(&mut x, 2))?;
    ensure!(gpu.download_async(&x).await? == [2]);
    Ok(())
}

pub async fn a_rejected_shader_fails_every_download() -> Result<()> {
    let gpu = Gpu::new_async().await?;
    let (mut x, mut bystander) = (gpu.zeros(4)?, gpu.zeros(1)?);
    // The browser drops the whole batch, and this launch with it.
    gpu.launch(add(&mut bystander, 1))?;
    gpu.launch(Divergent { x: &mut x })?;
    let [first, second] = [gpu.download_async(&x), gpu.download_async(&bystander)];
    for download in [first.await, second.await, gpu.download_async(&bystander).await] {
        fails!(download, Error::Backend { subject, message, .. }
            if subject == "divergent" && message.contains("uniform control flow"));
    }

    let fresh = Gpu::from_wgpu(gpu.device().clone(), gpu.queue().clone());
    let mut x = fresh.wrap(x.raw().clone())?;
    fresh.launch(add(&mut x, 1))?;
    ensure!(fresh.download_async(&x).await? == [1, 1, 2, 1]);
    Ok(())
}

pub async fn running_out_of_memory_is_an_error() -> Result<()> {
    let gpu = Gpu::new_async().await?;
    // The software adapter cannot allocate the largest buffer that its limits allow.
    let words = gpu.device().limits().max_buffer_size / 4;
    let huge = gpu.zeros::<u32>(words as usize)?;
    fails!(gpu.download_async(&huge.slice(..1)?).await, Error::OutOfMemory { .. });
    Ok(())
}

pub async fn a_lost_device_is_an_error() -> Result<()> {
    for is_adopted in [false, true] {
        let mut gpu = Gpu::new_async().await?;
        if is_adopted {
            gpu = Gpu::from_wgpu(gpu.device().clone(), gpu.queue().clone());
        }
        let mut x = gpu.zeros(1)?;
        gpu.launch(add(&mut x, 1))?;
        gpu.device().destroy();
        fails!(gpu.download_async(&x).await, Error::DeviceLost(_));
        fails!(gpu.wait_async().await, Error::DeviceLost(_));
    }
    Ok(())
}
