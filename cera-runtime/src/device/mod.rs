//! A wgpu device whose errors are values, and an ordered [`Stream`] of work on it.
//!
//! This is the bottom layer. It knows wgpu's objects, and nothing of typed buffers or kernels.

mod alarm;
pub(crate) mod aside;
mod cache;
// Reading a timestamp blocks, which a browser cannot.
#[cfg_attr(target_family = "wasm", allow(dead_code))]
mod clock;
#[cfg(all(feature = "cpu", not(target_family = "wasm")))]
pub(crate) mod cpu;
pub(crate) mod features;
mod guard;
#[cfg(target_family = "wasm")]
mod late;
mod loans;
pub(crate) mod loop_cut;
mod profile;
mod readback;
pub(crate) mod splice;
#[cfg_attr(target_family = "wasm", allow(dead_code))]
pub(crate) mod store;
mod stream;
mod wait;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

pub(crate) use alarm::{ALARM_WGSL, Alarm, QUIET};
pub(crate) use aside::Range;
pub(crate) use cache::Cache;
#[cfg(not(target_family = "wasm"))]
pub(crate) use guard::COMPILER_STACK;
pub(crate) use guard::{capture, caught};
pub(crate) use loans::{Loans, Owner, Use};
pub use profile::{KernelTime, Profile};
pub(crate) use readback::{Readback, Staging};
pub(crate) use stream::{Backlog, RING_SIZE, RingSlot, Stream, Tracked};
pub(crate) use wait::Submission;
#[cfg(not(target_family = "wasm"))]
pub(crate) use wait::wait_for;
use wgpu::BufferUsages;

/// Shaders take their params from either address space.
pub(crate) const PARAMS_USAGE: BufferUsages = BufferUsages::UNIFORM.union(BufferUsages::STORAGE);

pub(crate) struct Device {
    /// Two that share a wgpu device have a stream each, and so differ in this.
    pub id: u64,
    pub raw: wgpu::Device,
    pub queue: wgpu::Queue,
    pub limits: wgpu::Limits,
    /// Whether the kernels run on the host's own cores.
    pub is_software: bool,
    /// Whether it is our own backend, on which the interpreter runs the kernels.
    pub is_interpreter: bool,
    /// The params of one batch. Every batch reuses it, as the queue orders each write after the
    /// batch before.
    pub ring: wgpu::Buffer,
    pub backlog: Backlog,
    pub alarm: Alarm,
    /// The cooperative matrices that the adapter has.
    pub matrices: OnceLock<Vec<wgpu::CooperativeMatrixProperties>>,
    /// Whether the driver cuts loops short, once that is known.
    cut: OnceLock<Option<loop_cut::Cut>>,
    splicer: OnceLock<wgpu::ComputePipeline>,
    lost: Arc<OnceLock<String>>,
    #[cfg(not(target_family = "wasm"))]
    poller: readback::Poller,
    #[cfg(target_family = "wasm")]
    late: late::LateErrors,
}

impl Device {
    pub fn new(raw: wgpu::Device, queue: wgpu::Queue) -> Self {
        // A ring that could not be made is reported by the first launch that binds it.
        let (ring, _) = capture(&raw, || {
            raw.create_buffer(&wgpu::BufferDescriptor {
                label: Some("cera params"),
                size: RING_SIZE as u64,
                usage: PARAMS_USAGE | BufferUsages::COPY_DST,
                mapped_at_creation: false,
            })
        });
        let matrices = OnceLock::new();
        #[cfg(all(feature = "cpu", not(target_family = "wasm")))]
        let is_interpreter = cpu::Host::of(&raw).is_some();
        #[cfg(all(feature = "cpu", not(target_family = "wasm")))]
        if is_interpreter {
            matrices.get_or_init(cpu::matrices);
        }
        #[cfg(not(all(feature = "cpu", not(target_family = "wasm"))))]
        let is_interpreter = false;
        Device {
            is_interpreter,
            id: unique_id(),
            limits: raw.limits(),
            is_software: raw.adapter_info().device_type == wgpu::DeviceType::Cpu,
            raw,
            queue,
            ring,
            backlog: Backlog::default(),
            alarm: Alarm::default(),
            matrices,
            cut: OnceLock::new(),
            splicer: OnceLock::new(),
            lost: Arc::default(),
            #[cfg(not(target_family = "wasm"))]
            poller: Default::default(),
            #[cfg(target_family = "wasm")]
            late: Default::default(),
        }
    }

    /// Has wgpu tell us when the device is lost. It has one such callback, so this is only for a
    /// device that we opened.
    pub fn listen_for_loss(&self) {
        let lost = Arc::clone(&self.lost);
        self.raw.set_device_lost_callback(move |reason, message| {
            lost.get_or_init(|| if message.is_empty() { format!("{reason:?}") } else { message });
        });
    }

    pub fn has_timestamps(&self) -> bool {
        self.raw.features().contains(wgpu::Features::TIMESTAMP_QUERY)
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
