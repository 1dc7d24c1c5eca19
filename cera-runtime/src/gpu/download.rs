//! Reading results back, and waiting for the device.

use std::sync::Arc;

use bytemuck::Pod;
use wgpu::BufferUsages;

use super::Gpu;
use crate::device::{Readback, Staging};
use crate::error::{Place, Result};
use crate::memory::{Headed, Input, Region};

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

    /// Submits what is queued, and waits until the device has done it.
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

    fn read(&self, source: Option<Region<'_>>) -> Result<Readback> {
        self.encoded_fault()?;
        self.start_reading(source)
    }

    /// Starts to read `source`. With none it reads nothing: a mapping is the one signal that also
    /// reports a lost device.
    pub(super) fn start_reading(&self, source: Option<Region<'_>>) -> Result<Readback> {
        let (device, place) =
            (&self.layers.device, Place { subject: "download", name: "the source" });
        let method = if source.is_some() { place.subject } else { "wait" };
        self.require_live(method)?;
        let mut copy = None;
        let mut wanted = 0..0;
        if let Some(source) = source {
            source.check(device, place, BufferUsages::COPY_SRC, 1)?;
            if source.size > 0 {
                let skip = source.offset % 4;
                copy = Some(source.words(place)?);
                wanted = skip as usize..(skip + source.size) as usize;
            }
        }
        let staging = Staging::new(device, copy.map_or(4, |copy| copy.size))?;
        let alarm =
            device.alarm.armed().map(|it| Staging::new(device, it.size).map(|copy| (it, copy)));
        let alarm = alarm.transpose()?;
        let submission = {
            let mut queue = self.lock()?;
            queue.admit(device, source.iter().map(|it| it.used(false, place)))?;
            let stream = &mut queue.stream;
            let encoder = stream.transfer(device, copy.map(Region::tracked).as_slice())?;
            let target = &staging.buffer;
            match copy {
                Some(it) => encoder.copy_buffer_to_buffer(it.raw(), it.offset, target, 0, it.size),
                None => encoder.clear_buffer(target, 0, None),
            }
            if let Some((alarm, staging)) = &alarm {
                encoder.copy_buffer_to_buffer(&alarm.buffer, 0, &staging.buffer, 0, alarm.size);
            }
            stream.flush(device)?
        };
        let alarm = alarm.map(|(_, staging)| staging);
        device.guard(place.subject, |_| alarm.iter().chain([&staging]).for_each(Staging::map))?;
        Ok(Readback { device: Arc::clone(device), staging, alarm, wanted, submission })
    }
}

fn split<H: Pod, T: Pod>(bytes: &[u8]) -> (H, Vec<T>) {
    let (head, tail) = bytes.split_at(size_of::<H>());
    (bytemuck::pod_read_unaligned(head), bytemuck::pod_collect_to_vec(tail))
}

async fn finish<R>(readback: Result<Readback>, decode: fn(&[u8]) -> R) -> Result<R> {
    readback?.arrive(decode).await
}
