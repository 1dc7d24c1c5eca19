//! A driver that loses the device at each moment in turn, in a program whose panics abort.
//!
//! It is the machine's Vulkan driver, with the calls that submit, wait and poll passed through ours.

use std::ffi::{CStr, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use ash::vk;
use cera_runtime::wgpu::hal::api::Vulkan;
use cera_runtime::{Buffer, Error, Gpu, GpuOptions, Result, kernel, wgpu};

#[kernel("counter.wgsl", entry = "bump")]
struct Bump;

/// How many moments the device has left. One passes before each submission and wait, and one after.
static MOMENTS: AtomicI32 = AtomicI32::new(0);
static DRIVER: OnceLock<ash::Device> = OnceLock::new();

fn is_lost() -> bool {
    MOMENTS.load(SeqCst) < 0
}

fn unless_lost(call: impl FnOnce(&ash::Device) -> vk::Result) -> vk::Result {
    if is_lost() { vk::Result::ERROR_DEVICE_LOST } else { call(DRIVER.get().unwrap()) }
}

fn between_moments(call: impl FnOnce(&ash::Device) -> vk::Result) -> vk::Result {
    MOMENTS.fetch_sub(1, SeqCst);
    let result = unless_lost(call);
    MOMENTS.fetch_sub(1, SeqCst);
    result
}

unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo,
    fence: vk::Fence,
) -> vk::Result {
    between_moments(|driver| {
        // SAFETY: these are the caller's arguments, and it holds the queue.
        unsafe {
            let result = (driver.fp_v1_0().queue_submit)(queue, count, batches, fence);
            // wgpu frees what a lost device had in use, so none of it may really be running.
            driver.queue_wait_idle(queue).unwrap();
            result
        }
    })
}

unsafe extern "system" fn wait(
    device: vk::Device,
    info: *const vk::SemaphoreWaitInfo,
    timeout: u64,
) -> vk::Result {
    // SAFETY: these are the caller's arguments.
    between_moments(|driver| unsafe { (driver.fp_v1_2().wait_semaphores)(device, info, timeout) })
}

unsafe extern "system" fn progress(
    device: vk::Device,
    semaphore: vk::Semaphore,
    value: *mut u64,
) -> vk::Result {
    // SAFETY: these are the caller's arguments.
    unless_lost(|it| unsafe {
        (it.fp_v1_2().get_semaphore_counter_value)(device, semaphore, value)
    })
}

/// A new wgpu device on the Vulkan device of `real`, whose calls go through the functions above.
fn mortal(adapter: &wgpu::Adapter, real: &wgpu::Device) -> (wgpu::Device, wgpu::Queue) {
    let descriptor =
        wgpu::DeviceDescriptor { required_features: real.features(), ..Default::default() };
    // SAFETY: `real` is of `adapter`, has these features, and is kept by the callback. Nothing else
    // uses its queue. Each function of ours has the type of the one that it stands for.
    unsafe {
        let kept = real.clone();
        let real = real.as_hal::<Vulkan>().unwrap();
        let (instance, handle) =
            (real.shared_instance().raw_instance(), real.raw_device().handle());
        DRIVER.get_or_init(|| real.raw_device().clone());
        let find = |name: &CStr| match name.to_bytes() {
            b"vkQueueSubmit" => submit as *const c_void,
            b"vkWaitSemaphores" => wait as _,
            b"vkGetSemaphoreCounterValue" => progress as _,
            _ => instance.get_device_proc_addr(handle, name.as_ptr()).map_or(0 as _, |it| it as _),
        };
        let opened = adapter.as_hal::<Vulkan>().unwrap().device_from_raw(
            ash::Device::load_with(find, handle),
            Some(Box::new(move || drop(kept))),
            real.enabled_device_extensions(),
            descriptor.required_features,
            &descriptor.required_limits,
            &descriptor.memory_hints,
            real.queue_family_index(),
            real.queue_index(),
        );
        adapter.create_device_from_hal(opened.unwrap(), &descriptor).unwrap()
    }
}

/// Each way in which the runtime waits: here, on its polling thread, and in a background trial.
fn work(gpu: &Gpu) -> Result<()> {
    let mut counts = gpu.upload(&[5])?;
    let params = BumpParams { n: 1, step: 1 };
    let bump = |counts: &mut Buffer<u32>| gpu.launch(Bump { counts, params });
    bump(&mut counts)?;
    assert_eq!(gpu.download(&counts)?, [6]);
    gpu.time(|| bump(&mut counts))?;
    assert_eq!(pollster::block_on(gpu.download_async(&counts))?, [7]);
    gpu.warm(|| bump(&mut counts))?;
    gpu.wait()
}

#[test]
fn a_lost_device_is_an_error_where_panics_abort() {
    std::panic::set_hook(Box::new(|panic| {
        // The test's own output is captured, and would be lost.
        _ = std::io::Write::write_all(&mut std::io::stderr(), format!("{panic}\n").as_bytes());
        std::process::abort();
    }));
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.backends = wgpu::Backends::VULKAN;
    let adapter = wgpu::Instance::new(descriptor).request_adapter(&Default::default());
    let adapter = pollster::block_on(adapter).expect("the tests need an adapter");
    let required_features = adapter.features() & wgpu::Features::TIMESTAMP_QUERY;
    let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    let (real, _queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();

    for moments in 0.. {
        MOMENTS.store(i32::MAX, SeqCst);
        let (device, queue) = mortal(&adapter, &real);
        let options = GpuOptions::new().without_cache().sanitize(false).schedule(false);
        let gpu = Gpu::from_wgpu_with(device, queue, options).unwrap();
        MOMENTS.store(moments, SeqCst);
        let outcome = work(&gpu);
        if !is_lost() {
            assert_eq!(outcome, Ok(()));
            assert!(moments > 16, "the driver's calls go past ours");
            break;
        }
        // The very last moment comes when all has been done.
        let later = [gpu.flush(), gpu.wait(), gpu.upload(&[1]).map(drop)];
        for result in outcome.err().map(Err).into_iter().chain(later) {
            assert!(matches!(result, Err(Error::DeviceLost(_))), "at {moments}: {result:?}");
        }
    }
}
