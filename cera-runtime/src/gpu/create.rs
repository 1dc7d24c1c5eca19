//! Making buffers, and the memory that they take.

use bytemuck::Pod;
use wgpu::BufferUsages;

use super::{Gpu, Layers};
use crate::error::{Place, Result, within_limit};
use crate::memory::{
    Allocation, Buffer, Contents, Headed, Memory, Ownership, Region, Transfer, len_of,
};
use crate::optimise::sequence::{Mode, Step, recording};

const USAGE: BufferUsages = BufferUsages::STORAGE
    .union(BufferUsages::UNIFORM)
    .union(BufferUsages::INDIRECT)
    .union(BufferUsages::COPY_SRC)
    .union(BufferUsages::COPY_DST);

/// What a new buffer holds.
#[derive(Clone, Copy)]
pub(super) enum Fill<'a> {
    /// These bytes, one part after another.
    Parts(&'a [&'a [u8]]),
    Zeros,
    Anything,
    /// Zeros, but for a launch that is about to write all of it.
    Overwritten,
}

impl Gpu {
    /// A new buffer that holds `data`.
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        self.allocate("upload", data.len(), Fill::Parts(&[bytemuck::cast_slice(data)]))
    }

    /// A new buffer for a shader struct that ends in a runtime array.
    ///
    /// ```
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// let list = gpu.upload_headed(&2u32, &[0.5f32, 1.5])?;
    /// assert_eq!(list.len(), 2);
    /// assert_eq!(gpu.download_headed(&list)?, (2, vec![0.5, 1.5]));
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    pub fn upload_headed<H: Pod, T: Pod>(
        &self,
        head: &H,
        tail: &[T],
    ) -> Result<Buffer<Headed<H, T>>> {
        let parts = [bytemuck::bytes_of(head), bytemuck::cast_slice(tail)];
        self.allocate("upload", tail.len(), Fill::Parts(&parts))
    }

    /// A buffer of `len` elements, with every byte zero. It may reuse the memory of a dropped one.
    pub fn zeros<T: Contents>(&self, len: usize) -> Result<Buffer<T>> {
        self.allocate("zeros", len, Fill::Zeros)
    }

    /// As [`zeros`](Self::zeros), but reused memory keeps what it held. That saves a clear for a
    /// buffer that a kernel writes in full.
    ///
    /// Under the sanitizer and on the CPU every bit is set, which makes each float a NaN, and a launch that reads
    /// an element before anything has written it is a fault.
    pub fn scratch<T: Contents>(&self, len: usize) -> Result<Buffer<T>> {
        self.allocate("scratch", len, Fill::Anything)
    }

    /// A typed handle on your own wgpu buffer. Each use checks that it has the usage needed.
    ///
    /// ```
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// use cera_runtime::wgpu::{BufferDescriptor, BufferUsages};
    ///
    /// let raw = gpu.device().create_buffer(&BufferDescriptor {
    ///     label: None,
    ///     size: 64,
    ///     usage: BufferUsages::STORAGE | BufferUsages::VERTEX,
    ///     mapped_at_creation: false,
    /// });
    /// let corners = gpu.wrap::<[f32; 4]>(raw.clone())?;
    /// assert_eq!((corners.len(), corners.raw()), (4, &raw));
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    /// If it is not a whole number of elements, or is not a live buffer of this device.
    pub fn wrap<T: Contents>(&self, raw: wgpu::Buffer) -> Result<Buffer<T>> {
        let (size, place) = (raw.size(), Place { subject: "wrap", name: "the buffer" });
        let len = len_of::<T>(size, place)?;
        #[cfg(all(feature = "cpu", not(target_family = "wasm")))]
        if raw.as_custom::<crate::device::cpu::Buffer>().is_some() && !self.layers.settings.cpu {
            return place.refuse(crate::Misuse::OtherGpu);
        }
        // wgpu would otherwise find a foreign buffer at submission, and drop the whole batch.
        self.layers.device.guard("wrap", |device| {
            let mut probe = device.create_command_encoder(&Default::default());
            let use_it = wgpu::BufferTransition { buffer: &raw, state: wgpu::BufferUses::COPY_SRC };
            probe.transition_resources([use_it].into_iter(), std::iter::empty());
            probe.finish();
        })?;
        Ok(Buffer::new(Allocation::new(&self.layers.pool, raw, size, Ownership::Wrapped), len))
    }

    /// How much memory its buffers take.
    ///
    /// ```
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// let _cells = gpu.zeros::<f32>(1000)?;
    /// assert_eq!(gpu.memory().current, 4000);
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    pub fn memory(&self) -> Memory {
        self.layers.pool.memory()
    }

    /// Starts [`Memory::peak`] again from what is held now.
    pub fn reset_peak_memory(&self) {
        self.layers.pool.reset_peak();
    }

    /// Frees the memory of dropped buffers that waits to be reused.
    ///
    /// ```
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// drop(gpu.zeros::<f32>(1000)?);
    /// gpu.empty_pool();
    /// assert_eq!(gpu.memory().pooled, 0);
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    pub fn empty_pool(&self) {
        if let Ok(mut queue) = self.lock() {
            queue.forget_handles(&self.layers.launcher);
        }
        self.layers.pool.empty();
    }

    pub(super) fn allocate<T: Contents>(
        &self,
        subject: &str,
        len: usize,
        fill: Fill<'_>,
    ) -> Result<Buffer<T>> {
        let size = (len as u64).saturating_mul(T::STRIDE).saturating_add(T::HEAD);
        let padded = size.checked_next_multiple_of(4).unwrap_or(size);
        let Layers { device, pool, settings, .. } = &*self.layers;
        let limits = &device.limits;
        within_limit!(subject, padded, limits.max_buffer_size, "the byte size of {len} elements");
        device.alive()?;
        let is_poisoned = settings.sanitize && matches!(fill, Fill::Anything);
        let poison = if is_poisoned { poison(padded) } else { Vec::new() };
        let (ownership, parts) = match fill {
            Fill::Parts(parts) => (Ownership::Made, parts),
            // What the sanitizer finds should not depend on what ran before.
            _ if settings.sanitize || settings.cpu => (Ownership::Made, poison.as_slice()),
            _ => (Ownership::Poolable, [].as_slice()),
        };
        let spare = (ownership == Ownership::Poolable).then(|| pool.take(size)).flatten();
        let is_dirty = spare.is_some();
        let allocation = match spare {
            Some(spare) => Allocation::reuse(pool, spare),
            None => Allocation::new(pool, self.create(subject, padded, parts)?, size, ownership),
        };
        if is_poisoned {
            allocation.whole().set_gaps(std::slice::from_ref(&(0..size)));
        }
        #[cfg(all(feature = "cpu", not(target_family = "wasm")))]
        if let (Fill::Anything, Some(buffer)) =
            (fill, allocation.raw.as_custom::<crate::device::cpu::Buffer>())
        {
            buffer.bytes().poison();
        }
        let (words, mode) =
            (Region { size: padded, ..allocation.whole() }, recording::mode(device));
        // A launch that is only recorded writes nothing yet, and a reloaded kernel may write less.
        let (is_cleared, is_cleared_in_replays) = match fill {
            Fill::Zeros => (true, true),
            Fill::Overwritten => (mode != Mode::Live || settings.reload, settings.reload),
            Fill::Parts(_) | Fill::Anything => (false, false),
        };
        if is_cleared && is_dirty {
            Transfer::Clear(words).queue(device, &mut self.lock()?.stream)?;
            allocation.disown_work();
        }
        if is_cleared_in_replays && mode == Mode::Record {
            recording::keep(device, Step::Clear(words.hold()));
        }
        Ok(Buffer::new(allocation, len))
    }

    fn create(&self, subject: &str, bytes: u64, parts: &[&[u8]]) -> Result<wgpu::Buffer> {
        let Layers { device, pool, .. } = &*self.layers;
        pool.make_room(bytes);
        self.lock()?.stream.reserve(device, if parts.is_empty() { 0 } else { bytes })?;
        let raw = match device.create_buffer(subject, USAGE, bytes, parts) {
            // The pool, a trial and unfinished work may hold what is missing.
            #[cfg(not(target_family = "wasm"))]
            Err(crate::Error::OutOfMemory { .. }) => {
                pool.empty();
                self.layers.worker.settle_jobs(std::time::Duration::MAX);
                self.lock()?.stream.drain(device)?;
                device.create_buffer(subject, USAGE, bytes, parts)
            }
            other => other,
        }?;
        pool.add(bytes);
        Ok(raw)
    }
}

/// Parts that make up so many `bytes` with every bit set: a NaN in a float of any width.
fn poison(bytes: u64) -> Vec<&'static [u8]> {
    static PAGE: [u8; 4096] = [0xff; _];
    let starts = (0..bytes).step_by(PAGE.len());
    starts.map(|start| &PAGE[..(bytes - start).min(PAGE.len() as u64) as usize]).collect()
}
