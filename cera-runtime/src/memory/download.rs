//! Reading results back, and waiting for the device.

use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use wgpu::BufferUsages;

use super::{Headed, Input, Region};
use crate::error::Place;
use crate::gpu::{Shared, Use, lock};
use crate::{Error, Gpu, Pod, Result};

#[cfg(not(target_family = "wasm"))]
impl Gpu {
    /// Submits what is queued, waits for it, and returns the elements of `source`.
    pub fn download<T: Pod>(&self, source: &dyn Input<T>) -> Result<Vec<T>> {
        self.read(Some(source.region()))?.block(bytemuck::pod_collect_to_vec)
    }

    /// As [`download`](Self::download), for a shader struct that ends in a runtime array.
    pub fn download_headed<H: Pod, T: Pod>(
        &self,
        source: &dyn Input<Headed<H, T>>,
    ) -> Result<(H, Vec<T>)> {
        self.read(Some(source.region()))?.block(split)
    }

    /// Submits what is queued, and waits until the device has done it. Pooled memory beyond 512 KiB
    /// is freed.
    pub fn wait(&self) -> Result<()> {
        self.read(None)?.block(|_| ())
    }
}

impl Gpu {
    /// Submits what is queued, and gives the elements of `source` once it is done.
    ///
    /// The download takes its place in the queue at this call, not at the first poll. The future
    /// borrows nothing and runs on any executor.
    ///
    /// ```
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// let mut cells = gpu.upload(&[1, 2])?;
    /// let before = gpu.download_async(&cells);
    /// gpu.clear(&mut cells)?;
    /// assert_eq!(pollster::block_on(before)?, [1, 2]);
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    pub fn download_async<T: Pod>(
        &self,
        source: &dyn Input<T>,
    ) -> impl Future<Output = Result<Vec<T>>> + use<T> {
        finish(self.read(Some(source.region())), bytemuck::pod_collect_to_vec)
    }

    /// As [`download_async`](Self::download_async), for a struct that ends in a runtime array.
    pub fn download_headed_async<H: Pod, T: Pod>(
        &self,
        source: &dyn Input<Headed<H, T>>,
    ) -> impl Future<Output = Result<(H, Vec<T>)>> + use<H, T> {
        finish(self.read(Some(source.region())), split)
    }

    /// Submits what is queued, and resolves once the device has done it.
    pub fn wait_async(&self) -> impl Future<Output = Result<()>> + use<> {
        finish(self.read(None), |_| ())
    }

    /// Starts to read `source`. With none it reads nothing: a mapping is the one signal that also
    /// reports a lost device.
    fn read(&self, source: Option<Region<'_>>) -> Result<Readback> {
        let (gpu, place) = (&self.shared, Place { subject: "download", name: "the source" });
        let method = if source.is_some() { place.subject } else { "wait" };
        crate::sequence::refuse_while_recording(self, method)?;
        if source.is_none() {
            gpu.pool.shrink(gpu, super::pool::AT_REST);
        }
        let mut copy = None;
        let mut wanted = 0..0;
        if let Some(source) = source {
            source.check(self, place, BufferUsages::COPY_SRC, 1)?;
            if source.size > 0 {
                let skip = source.offset % 4;
                let words =
                    Region { offset: source.offset - skip, size: source.size + skip, ..source };
                copy = Some(Region { size: words.word_size(place, false)?, ..words });
                wanted = skip as usize..(skip + source.size) as usize;
            }
        }
        let staging = Staging::new(gpu, copy.map_or(4, |copy| copy.size))?;
        let alarm = gpu.alarm.armed().map(|it| Staging::new(gpu, it.size).map(|copy| (it, copy)));
        let alarm = alarm.transpose()?;
        let submission = {
            let mut stream = gpu.stream()?;
            stream.loans.check(gpu, source.iter().map(|it| Use::new(it.raw(), false, place)))?;
            let encoder = stream.transfer(gpu, copy.as_slice())?;
            let target = &staging.buffer;
            match copy {
                Some(it) => encoder.copy_buffer_to_buffer(it.raw(), it.offset, target, 0, it.size),
                None => encoder.clear_buffer(target, 0, None),
            }
            if let Some((alarm, staging)) = &alarm {
                encoder.copy_buffer_to_buffer(&alarm.buffer, 0, &staging.buffer, 0, alarm.size);
            }
            stream.flush(gpu)?
        };
        let alarm = alarm.map(|(_, staging)| staging);
        gpu.guard(place.subject, |_| alarm.iter().chain([&staging]).for_each(Staging::map))?;
        Ok(Readback { gpu: Arc::clone(gpu), staging, alarm, wanted, submission })
    }
}

fn split<H: Pod, T: Pod>(bytes: &[u8]) -> (H, Vec<T>) {
    let (head, tail) = bytes.split_at(size_of::<H>());
    (bytemuck::pod_read_unaligned(head), bytemuck::pod_collect_to_vec(tail))
}

async fn finish<R>(readback: Result<Readback>, decode: fn(&[u8]) -> R) -> Result<R> {
    let readback = readback?;
    #[cfg(not(target_family = "wasm"))]
    readback.gpu.poller.watch(&readback)?;
    readback.decode(decode).await
}

/// A submitted copy into a staging buffer that is being mapped.
struct Readback {
    gpu: Arc<Shared>,
    staging: Staging,
    /// The alarm as it stood then, if it is armed.
    alarm: Option<Staging>,
    wanted: std::ops::Range<usize>,
    #[cfg_attr(target_family = "wasm", expect(dead_code, reason = "a browser polls by itself"))]
    submission: Option<wgpu::SubmissionIndex>,
}

impl Readback {
    #[cfg(not(target_family = "wasm"))]
    fn block<R>(self, decode: fn(&[u8]) -> R) -> Result<R> {
        crate::gpu::wait_for(&self.gpu.device, self.submission.clone())?;
        // Another thread's poll may have taken our callback and not yet run it.
        pollster::block_on(self.decode(decode))
    }

    async fn decode<R>(self, decode: fn(&[u8]) -> R) -> Result<R> {
        let view = self.staging.view(&self.gpu).await?;
        if let Some(alarm) = &self.alarm {
            self.gpu.alarm.report(&bytemuck::pod_collect_to_vec(&alarm.view(&self.gpu).await?))?;
        }
        Ok(decode(&view[self.wanted.clone()]))
    }
}

/// Memory that the host can read, and whether it has been mapped.
struct Staging {
    buffer: wgpu::Buffer,
    signal: Arc<Signal>,
}

impl Staging {
    fn new(gpu: &Shared, size: u64) -> Result<Self> {
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let buffer = gpu.create_buffer("download", usage, size, &[])?;
        Ok(Staging { buffer, signal: Arc::default() })
    }

    fn map(&self) {
        let signal = Arc::clone(&self.signal);
        self.buffer.map_async(wgpu::MapMode::Read, .., move |mapped| signal.set(mapped.is_ok()));
    }

    async fn view(&self, gpu: &Shared) -> Result<wgpu::BufferView> {
        let mapped = self.signal.get().await;
        // A browser maps the buffer even if it refused the work that was to fill it.
        #[cfg(target_family = "wasm")]
        {
            gpu.late.judged().await;
            gpu.alive()?;
        }
        match mapped.then(|| self.buffer.get_mapped_range(..).ok()).flatten() {
            Some(view) => Ok(view),
            None => {
                gpu.alive()?;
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
/// ends with its `Gpu`.
#[cfg(not(target_family = "wasm"))]
#[derive(Default)]
pub(crate) struct Poller(Mutex<Option<std::sync::mpsc::Sender<Job>>>);

#[cfg(not(target_family = "wasm"))]
type Job = (wgpu::Device, Option<wgpu::SubmissionIndex>, Arc<Signal>);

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
                        if crate::gpu::wait_for(&device, submission).is_err() {
                            signal.set(false);
                        }
                    }
                });
                thread.map_err(|error| failed(format!("cannot start a thread: {error}")))?;
                empty.insert(jobs)
            }
        };
        let Readback { gpu, submission, staging, .. } = readback;
        jobs.send((gpu.device.clone(), submission.clone(), Arc::clone(&staging.signal)))
            .map_err(|_| failed("the polling thread has ended".into()))
    }
}
