//! Making buffers.

use wgpu::BufferUsages;

use super::allocation::Origin;
use super::buffer::len_of;
use super::{Allocation, Buffer, Contents, Headed, Region, Transfer};
use crate::error::within_limit;
use crate::sequence::{self, Mode, Step};
use crate::{Gpu, Pod, Result};

const USAGE: BufferUsages = BufferUsages::STORAGE
    .union(BufferUsages::UNIFORM)
    .union(BufferUsages::INDIRECT)
    .union(BufferUsages::COPY_SRC)
    .union(BufferUsages::COPY_DST);

/// What a new buffer holds.
#[derive(Clone, Copy)]
enum Fill<'a> {
    /// These bytes, one part after another.
    Parts(&'a [&'a [u8]]),
    Zeros,
    Anything,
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
        let size = raw.size();
        let len = len_of::<T>(size, "wrap")?;
        // wgpu would otherwise find a foreign buffer at submission, and drop the whole batch.
        self.shared.guard("wrap", |device| {
            let mut probe = device.create_command_encoder(&Default::default());
            let use_it = wgpu::BufferTransition { buffer: &raw, state: wgpu::BufferUses::COPY_SRC };
            probe.transition_resources([use_it].into_iter(), std::iter::empty());
            probe.finish();
        })?;
        Ok(Buffer::new(Allocation::new(self, raw, size, Origin::Wrapped), len))
    }

    fn allocate<T: Contents>(
        &self,
        subject: &str,
        len: usize,
        fill: Fill<'_>,
    ) -> Result<Buffer<T>> {
        let size = (len as u64).saturating_mul(T::STRIDE).saturating_add(T::HEAD);
        let padded = size.checked_next_multiple_of(4).unwrap_or(size);
        let (gpu, limits) = (&*self.shared, &self.shared.limits);
        within_limit!(subject, padded, limits.max_buffer_size, "the byte size of {len} elements");
        gpu.alive()?;
        let (origin, parts) = match fill {
            Fill::Parts(parts) => (Origin::Made, parts),
            // What the sanitizer finds should not depend on what ran before.
            _ if gpu.settings.sanitize => (Origin::Made, [].as_slice()),
            _ => (Origin::Poolable, [].as_slice()),
        };
        let spare = (origin == Origin::Poolable).then(|| gpu.pool.take(size)).flatten();
        let is_dirty = spare.is_some();
        let allocation = match spare {
            Some(spare) => Allocation::reuse(self, spare),
            None => Allocation::new(self, self.create(subject, padded, parts)?, size, origin),
        };
        if let Fill::Zeros = fill {
            let words = Region { size: padded, ..allocation.whole() };
            if is_dirty {
                Transfer::Clear(words).queue(gpu, &mut *gpu.stream()?)?;
                allocation.disown_work();
            }
            if sequence::mode(self) == Mode::Record {
                sequence::keep(self, Step::Clear(words.hold()));
            }
        }
        Ok(Buffer::new(allocation, len))
    }

    fn create(&self, subject: &str, bytes: u64, parts: &[&[u8]]) -> Result<wgpu::Buffer> {
        let gpu = &*self.shared;
        gpu.pool.make_room(gpu, bytes);
        gpu.stream()?.reserve(gpu, if parts.is_empty() { 0 } else { bytes })?;
        let raw = match gpu.create_buffer(subject, USAGE, bytes, parts) {
            // The pool, a trial and unfinished work may hold what is missing.
            #[cfg(not(target_family = "wasm"))]
            Err(crate::Error::OutOfMemory { .. }) => {
                gpu.pool.shrink(gpu, 0);
                gpu.worker.settle();
                gpu.stream()?.drain(gpu)?;
                gpu.create_buffer(subject, USAGE, bytes, parts)
            }
            other => other,
        }?;
        gpu.pool.add(bytes);
        Ok(raw)
    }
}
