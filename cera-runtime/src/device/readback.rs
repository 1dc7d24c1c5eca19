//! The way of a result from the device to the host, for a caller that blocks and for one that awaits.

use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use wgpu::BufferUsages;

use super::{Device, Submission, lock};
use crate::error::{Error, Result};

/// A submitted copy into a staging buffer that is being mapped.
pub(crate) struct Readback {
    pub device: Arc<Device>,
    pub staging: Staging,
    /// The alarm as it stood then, if it is armed.
    pub alarm: Option<Staging>,
    pub wanted: std::ops::Range<usize>,
    #[cfg_attr(target_family = "wasm", expect(dead_code, reason = "a browser polls by itself"))]
    pub submission: Submission,
}

impl Readback {
    #[cfg(not(target_family = "wasm"))]
    pub fn block<R>(self, decode: fn(&[u8]) -> R) -> Result<R> {
        super::wait_for(&self.device.raw, Some(self.submission))?;
        // Another thread's poll may have taken our callback and not yet run it.
        pollster::block_on(self.decode(decode))
    }

    /// Resolves on any executor.
    pub async fn arrive<R>(self, decode: fn(&[u8]) -> R) -> Result<R> {
        #[cfg(not(target_family = "wasm"))]
        self.device.poller.watch(&self)?;
        self.decode(decode).await
    }

    async fn decode<R>(self, decode: fn(&[u8]) -> R) -> Result<R> {
        let view = self.staging.view(&self.device).await?;
        if let Some(alarm) = &self.alarm {
            self.device
                .alarm
                .report(&bytemuck::pod_collect_to_vec(&alarm.view(&self.device).await?))?;
        }
        Ok(decode(&view[self.wanted.clone()]))
    }
}

/// Memory that the host can read, and whether it has been mapped.
pub(crate) struct Staging {
    pub buffer: wgpu::Buffer,
    signal: Arc<Signal>,
}

impl Staging {
    pub fn new(device: &Device, size: u64) -> Result<Self> {
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let buffer = device.create_buffer("download", usage, size, &[])?;
        Ok(Staging { buffer, signal: Arc::default() })
    }

    pub fn map(&self) {
        let signal = Arc::clone(&self.signal);
        self.buffer.map_async(wgpu::MapMode::Read, .., move |mapped| signal.set(mapped.is_ok()));
    }

    async fn view(&self, device: &Device) -> Result<wgpu::BufferView> {
        let mapped = self.signal.get().await;
        // A browser maps the buffer even if it refused the work that was to fill it.
        #[cfg(target_family = "wasm")]
        {
            device.late.judged().await;
            device.alive()?;
        }
        match mapped.then(|| self.buffer.get_mapped_range(..).ok()).flatten() {
            Some(view) => Ok(view),
            None => {
                device.alive()?;
                Err(Error::DeviceLost("a result could not be read back".into()))
            }
        }
    }
}

/// A browser would otherwise hold the memory until it next collects garbage.
#[cfg(target_family = "wasm")]
impl Drop for Staging {
    fn drop(&mut self) {
        self.buffer.destroy();
    }
}

/// Whether a mapping succeeded, once that is known.
#[derive(Default)]
struct Signal(Mutex<(Option<bool>, Option<Waker>)>);

impl Signal {
    fn set(&self, mapped: bool) {
        let mut state = lock(&self.0);
        state.0.get_or_insert(mapped);
        let waker = state.1.take();
        drop(state);
        waker.into_iter().for_each(Waker::wake);
    }

    fn get(&self) -> impl Future<Output = bool> {
        std::future::poll_fn(|context| {
            let mut state = lock(&self.0);
            state.1 = Some(context.waker().clone());
            state.0.map_or(Poll::Pending, Poll::Ready)
        })
    }
}

/// The thread that polls a native device for awaited downloads. It starts with the first one, and
/// ends with its device.
#[cfg(not(target_family = "wasm"))]
#[derive(Default)]
pub(super) struct Poller(Mutex<Option<std::sync::mpsc::Sender<Job>>>);

#[cfg(not(target_family = "wasm"))]
type Job = (wgpu::Device, Submission, Arc<Signal>);

#[cfg(not(target_family = "wasm"))]
impl Poller {
    fn watch(&self, readback: &Readback) -> Result<()> {
        let failed = |message| Error::Backend { subject: "download".into(), message };
        let mut slot = lock(&self.0);
        let jobs = match &mut *slot {
            Some(jobs) => jobs,
            empty => {
                let (jobs, inbox) = std::sync::mpsc::channel::<Job>();
                let thread = std::thread::Builder::new().name("cera-poll".into()).spawn(|| {
                    for (device, submission, signal) in inbox {
                        if super::wait_for(&device, Some(submission)).is_err() {
                            signal.set(false);
                        }
                    }
                });
                thread.map_err(|error| failed(format!("cannot start a thread: {error}")))?;
                empty.insert(jobs)
            }
        };
        let Readback { device, submission, staging, .. } = readback;
        jobs.send((device.raw.clone(), *submission, Arc::clone(&staging.signal)))
            .map_err(|_| failed("the polling thread has ended".into()))
    }
}
