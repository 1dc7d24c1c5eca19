//! The `Gpu`, which is the top of the runtime: it owns one of each layer, has the public methods, and
//! hands each layer what it needs of the others. No layer knows it.

mod call;
#[cfg(all(feature = "cpu", not(target_family = "wasm")))]
mod cpu;
mod create;
mod debug;
mod download;
mod encoder;
#[cfg(not(target_family = "wasm"))]
mod findings;
mod launch;
mod open;
#[cfg(not(target_family = "wasm"))]
mod print;
mod queue;
mod record;
#[cfg(all(feature = "sanitize", not(target_family = "wasm")))]
mod sanitize;
mod settings;
mod support;
// Reading a timestamp blocks, which a browser cannot.
#[cfg(not(target_family = "wasm"))]
mod time;
mod transfer;
mod tune;
mod warm;

use std::fmt;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Weak};

pub use call::{Callable, Solved, solve};
pub use open::GpuOptions;
use queue::{Locked, Queue, QueueLock};
use settings::Settings;

use crate::device::{Device, Stream};
use crate::error::Result;
use crate::launch::Launcher;
use crate::memory::{Pool, PoolUser};
use crate::optimise::specialise::{Specialiser, Templates, Worker};
use crate::optimise::tune::Choices;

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
    layers: Arc<Layers>,
}

/// What the clones of a [`Gpu`] share, from the bottom up.
struct Layers {
    settings: Settings,
    device: Arc<Device>,
    pool: Arc<Pool>,
    launcher: Launcher,
    templates: Templates,
    worker: Arc<Worker>,
    /// How many calls of [`Gpu::warm`] are under way.
    warming: AtomicU32,
    choices: Choices,
    calls: call::Calls,
    #[cfg(all(feature = "reload", not(target_family = "wasm")))]
    watcher: Arc<crate::debug::reload::Watcher>,
    #[cfg(all(feature = "sanitize", not(target_family = "wasm")))]
    sanitizer: sanitize::Sanitizer,
    /// The encoded launches whose prints have not been read, in the order of their calls.
    #[cfg(not(target_family = "wasm"))]
    logs: std::sync::Mutex<Vec<print::Pending>>,
    /// A thread that holds this lock may take the others, never the reverse.
    queue: QueueLock,
}

impl Gpu {
    fn assemble(device: wgpu::Device, queue: wgpu::Queue, settings: Settings) -> Self {
        let (device, worker) = (Arc::new(Device::new(device, queue)), Arc::<Worker>::default());
        let settings = if device.is_interpreter { settings.for_interpreter() } else { settings };
        let mut stream = Stream::default();
        stream.clock.profile = (settings.profile && device.has_timestamps()).then(Default::default);
        let layers = Arc::new_cyclic(|layers: &Weak<Layers>| Layers {
            pool: Arc::new(Pool::new(Arc::clone(&device), Weak::<Layers>::clone(layers))),
            launcher: Launcher::new(settings.fast_path, settings.cache.clone()),
            templates: Templates::new(
                settings.specialise && !settings.sanitize,
                settings.policy(&device),
            ),
            warming: AtomicU32::new(0),
            choices: Choices::default(),
            calls: Default::default(),
            #[cfg(all(feature = "reload", not(target_family = "wasm")))]
            watcher: Arc::default(),
            #[cfg(all(feature = "sanitize", not(target_family = "wasm")))]
            sanitizer: Default::default(),
            #[cfg(not(target_family = "wasm"))]
            logs: Default::default(),
            queue: QueueLock::new(Queue::new(stream, Specialiser::new(Arc::clone(&worker)))),
            settings,
            device,
            worker,
        });
        Gpu { layers }
    }

    #[inline]
    fn lock(&self) -> Result<Locked<'_>> {
        self.layers.lock()
    }

    /// The wgpu device.
    pub fn device(&self) -> &wgpu::Device {
        &self.layers.device.raw
    }

    /// The wgpu queue. This [flushes](Self::flush), so what you then submit follows our work.
    pub fn queue(&self) -> &wgpu::Queue {
        if let Ok(mut queue) = self.lock()
            && queue.stream.has_work()
        {
            queue.stream.flush_unasked(&self.layers.device);
        }
        &self.layers.device.queue
    }

    /// The adapter's name, backend and driver.
    pub fn adapter_info(&self) -> wgpu::AdapterInfo {
        self.device().adapter_info()
    }

    /// Submits what is queued, without waiting for it to be done.
    pub fn flush(&self) -> Result<()> {
        self.encoded_fault()?;
        self.lock()?.stream.flush(&self.layers.device).map(drop)
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gpu").field("adapter", &self.adapter_info().name).finish_non_exhaustive()
    }
}

impl Layers {
    /// The queue of a device that is not known to be lost.
    #[inline]
    fn lock(&self) -> Result<Locked<'_>> {
        self.device.alive()?;
        let mut queue = self.queue.lock()?;
        if self.pool.retired.is_due() || queue.specialiser.evicted || queue.handles.is_full {
            queue.sweep(&self.pool.retired, &self.launcher);
        }
        Ok(queue)
    }
}

impl PoolUser for Layers {
    fn sweep(&self) {
        // This may run inside a wgpu callback, under the lock. The lock's next holder sweeps then.
        if let Some(mut queue) = self.queue.try_lock() {
            queue.sweep(&self.pool.retired, &self.launcher);
        }
    }

    fn submit(&self, batch: u64) {
        if let Ok(mut queue) = self.lock()
            && queue.stream.open_batch() == batch
        {
            queue.stream.flush_unasked(&self.device);
        }
    }
}

impl Drop for Layers {
    fn drop(&mut self) {
        // Queued work may write wrapped buffers, which outlive us. Nobody is left to hear an error.
        let stream = &mut self.queue.get_mut().stream;
        if stream.has_work() {
            let _ = stream.flush(&self.device);
        }
        self.worker.stop();
        self.launcher.save(&self.device);
        #[cfg(not(target_family = "wasm"))]
        if self.settings.report_profile {
            let _ = stream.drain(&self.device);
            crate::debug::report::print(stream.clock.profile.take());
        }
    }
}
