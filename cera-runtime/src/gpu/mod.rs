//! The device, and the queue of work on it.

mod alarm;
pub(crate) mod aside;
mod cache;
mod guard;
#[cfg(target_family = "wasm")]
mod late;
mod loans;
mod locked;
mod open;
mod settings;
#[cfg_attr(target_family = "wasm", allow(dead_code))]
pub(crate) mod store;
mod stream;

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

pub(crate) use alarm::{ALARM_WGSL, Alarm, QUIET};
pub(crate) use aside::Range;
pub(crate) use cache::{Cache, Retired};
#[cfg(not(target_family = "wasm"))]
pub(crate) use guard::{COMPILER_STACK, wait_for};
pub(crate) use guard::{capture, caught};
pub(crate) use loans::{Loans, Use};
pub(crate) use locked::Locked;
pub use open::GpuOptions;
pub(crate) use open::{UNUSABLE, wgpu_features};
pub(crate) use stream::{BATCH_COMMANDS, RING_SIZE, Stream};

use crate::Result;
use crate::launch::{BindGroups, Pipelines};

/// A device, and an ordered queue of work on it.
///
/// Launches, writes and copies take effect in the order of their calls. They are submitted by a
/// download, by [`flush`](Self::flush), or when much is queued. Clones share the device and the
/// queue, and on native targets many threads can use one at once.
///
/// ```
/// let gpu = cera_runtime::Gpu::new()?;
/// let other = gpu.clone();
/// let buffer = std::thread::spawn(move || other.upload(&[7u32])).join().unwrap()?;
/// assert_eq!(gpu.download(&buffer)?, [7]);
/// # Ok::<(), cera_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct Gpu {
    pub(crate) shared: Arc<Shared>,
}

/// What the clones of a [`Gpu`] share.
///
/// A thread that holds `stream` may take the other locks, never the reverse.
pub(crate) struct Shared {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub limits: wgpu::Limits,
    pub settings: settings::Settings,
    /// Whether the kernels run on the host's own cores.
    pub is_software: bool,
    /// The params of one batch. Every batch reuses it, as the queue orders each write after the
    /// batch before.
    pub ring: wgpu::Buffer,
    pub alarm: Alarm,
    /// The cooperative matrices that the adapter has.
    pub matrices: OnceLock<Vec<wgpu::CooperativeMatrixProperties>>,
    pub pipelines: Pipelines,
    pub worker: crate::specialise::Worker,
    pub pool: crate::memory::Pool,
    pub tuned: crate::tune::Tuned,
    pub bind_groups: Mutex<Cache<Arc<BindGroups>>>,
    #[cfg(not(target_family = "wasm"))]
    pub poller: crate::memory::Poller,
    #[cfg(target_family = "wasm")]
    pub late: late::LateErrors,
    #[cfg(all(feature = "reload", not(target_family = "wasm")))]
    pub watcher: Arc<crate::reload::Watcher>,
    stream: locked::StreamLock,
    retired: Retired,
    lost: Arc<OnceLock<String>>,
}

impl Gpu {
    /// Runs on your own device. Kernels can use the features and limits that you gave it.
    ///
    /// ```
    /// use cera_runtime::{Gpu, wgpu};
    ///
    /// let instance = wgpu::Instance::default();
    /// let adapter = pollster::block_on(instance.request_adapter(&Default::default())).unwrap();
    /// let (device, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
    /// let gpu = Gpu::from_wgpu(device.clone(), queue);
    /// assert_eq!(gpu.device(), &device);
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    pub fn from_wgpu(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        Self::with_settings(device, queue, settings::Choices::default().settle())
    }

    fn with_settings(
        device: wgpu::Device,
        queue: wgpu::Queue,
        settings: settings::Settings,
    ) -> Self {
        let (ring, _) = guard::capture(&device, || {
            // A ring that could not be made is reported by the first launch that binds it.
            device.create_buffer(&wgpu::BufferDescriptor {
                label: Some("cera params"),
                size: RING_SIZE as u64,
                usage: crate::launch::PARAMS_USAGE | wgpu::BufferUsages::COPY_DST,
                mapped_at_creation: false,
            })
        });
        let mut stream = Stream::default();
        if settings.profile && device.features().contains(wgpu::Features::TIMESTAMP_QUERY) {
            stream.clock.profile = Some(Default::default());
        }
        let shared = Shared {
            is_software: device.adapter_info().device_type == wgpu::DeviceType::Cpu,
            worker: Default::default(),
            pool: Default::default(),
            tuned: Default::default(),
            limits: device.limits(),
            settings,
            device,
            queue,
            ring,
            alarm: Alarm::default(),
            matrices: OnceLock::new(),
            pipelines: Pipelines::default(),
            bind_groups: Mutex::default(),
            #[cfg(not(target_family = "wasm"))]
            poller: Default::default(),
            #[cfg(target_family = "wasm")]
            late: Default::default(),
            #[cfg(all(feature = "reload", not(target_family = "wasm")))]
            watcher: Arc::default(),
            stream: locked::StreamLock::new(stream),
            retired: Retired::default(),
            lost: Arc::default(),
        };
        Gpu { shared: Arc::new(shared) }
    }

    /// The wgpu device.
    pub fn device(&self) -> &wgpu::Device {
        &self.shared.device
    }

    /// The wgpu queue. This [flushes](Self::flush), so what you then submit follows our work.
    pub fn queue(&self) -> &wgpu::Queue {
        if let Ok(mut stream) = self.shared.stream()
            && stream.has_work()
        {
            stream.flush_unasked(&self.shared);
        }
        &self.shared.queue
    }

    /// The adapter's name, backend and driver.
    pub fn adapter_info(&self) -> wgpu::AdapterInfo {
        self.shared.device.adapter_info()
    }

    /// Submits what is queued, without waiting for it to be done.
    pub fn flush(&self) -> Result<()> {
        self.shared.stream()?.flush(&self.shared).map(drop)
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gpu").field("adapter", &self.adapter_info().name).finish_non_exhaustive()
    }
}

impl Shared {
    /// The queue of a device that is not known to be lost.
    pub fn stream(&self) -> Result<Locked<'_>> {
        self.alive()?;
        self.stream.lock()
    }

    /// Notes that a buffer was dropped, so that the caches let go of its memory.
    pub fn retire(&self, id: u64, size: u64, was_queued: bool) {
        // This may run inside a wgpu callback, under the lock. The lock's next holder sweeps then.
        if self.retired.add(id, size, was_queued)
            && let Ok(mut stream) = self.stream.stream.try_lock()
        {
            stream.sweep(self);
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // Queued work may write wrapped buffers, which outlive us. Nobody is left to hear an error.
        let mut stream = lock(&self.stream.stream);
        if stream.has_work() {
            let _ = stream.flush(self);
        }
        self.worker.stop();
        self.pipelines.save(self);
        #[cfg(not(target_family = "wasm"))]
        if self.settings.report_profile {
            let _ = stream.drain(self);
            crate::timing::report(stream.clock.profile.take());
        }
    }
}

/// Locks `mutex`. A panic of its last holder was in a caller's callback, and broke nothing of ours.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A number above zero that this process has not seen before.
pub(crate) fn unique_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
