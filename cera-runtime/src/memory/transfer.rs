//! Making buffers, and moving data into and between them.

use wgpu::BufferUsages;

use super::buffer::len_of;
use super::{Allocation, Buffer, Contents, Headed, Input, Output, Region};
use crate::error::{Place, within_limit};
use crate::gpu::{Shared, Stream};
use crate::sequence::{self, Mode, Step};
use crate::{Gpu, Misuse, Pod, Result};

const USAGE: BufferUsages = BufferUsages::STORAGE
    .union(BufferUsages::UNIFORM)
    .union(BufferUsages::INDIRECT)
    .union(BufferUsages::COPY_SRC)
    .union(BufferUsages::COPY_DST);

/// A checked command that is no launch. Its target is a whole number of words.
#[derive(Clone, Copy)]
pub(crate) enum Transfer<'a> {
    Copy { source: Region<'a>, target: Region<'a> },
    Clear(Region<'a>),
    Write(Region<'a>, &'a [u8]),
}

impl Transfer<'_> {
    pub fn queue(self, gpu: &Shared, stream: &mut Stream) -> Result<()> {
        match self {
            Transfer::Copy { target, .. } | Transfer::Clear(target) if target.size == 0 => {}
            Transfer::Copy { source, target } => {
                let encoder = stream.transfer(gpu, &[source, target])?;
                let (from, to) = (source.raw(), target.raw());
                encoder.copy_buffer_to_buffer(from, source.offset, to, target.offset, target.size);
            }
            Transfer::Clear(target) => {
                let encoder = stream.transfer(gpu, &[target])?;
                encoder.clear_buffer(target.raw(), target.offset, Some(target.size));
            }
            Transfer::Write(target, bytes) => stream.write(gpu, target, bytes)?,
        }
        Ok(())
    }
}

impl Gpu {
    /// A new buffer that holds `data`.
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        self.allocate("upload", data.len(), &[bytemuck::cast_slice(data)])
    }

    /// A new buffer for a shader struct that ends in a runtime array.
    pub fn upload_headed<H: Pod, T: Pod>(
        &self,
        head: &H,
        tail: &[T],
    ) -> Result<Buffer<Headed<H, T>>> {
        self.allocate("upload", tail.len(), &[bytemuck::bytes_of(head), bytemuck::cast_slice(tail)])
    }

    /// A new buffer of `len` elements, with every byte zero.
    pub fn zeros<T: Contents>(&self, len: usize) -> Result<Buffer<T>> {
        let buffer: Buffer<T> = self.allocate("zeros", len, &[])?;
        if sequence::mode(self) == Mode::Record {
            let whole = (&buffer as &dyn Input<T>).region();
            let words = Region { size: whole.raw().size(), ..whole };
            sequence::keep(self, Step::Clear(words.hold()));
        }
        Ok(buffer)
    }

    /// A typed handle on your own wgpu buffer. Each use checks that it has the usage needed.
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
        Ok(Buffer::new(Allocation::new(self, raw, size), len))
    }

    /// Replaces the elements of `target`. Launches queued earlier see the old ones.
    ///
    /// # Errors
    /// If the lengths differ, or a slice starts or ends inside a 4-byte word.
    pub fn write<T: Pod>(&self, target: &mut dyn Output<T>, data: &[T]) -> Result<()> {
        let place = Place { subject: "write", name: "the target" };
        same_len(place, target.len(), data.len())?;
        self.write_bytes(place, target.region(), bytemuck::cast_slice(data))
    }

    /// As [`write`](Self::write), for a shader struct that ends in a runtime array.
    pub fn write_headed<H: Pod, T: Pod>(
        &self,
        target: &mut dyn Output<Headed<H, T>>,
        head: &H,
        tail: &[T],
    ) -> Result<()> {
        let place = Place { subject: "write", name: "the target" };
        same_len(place, target.len(), tail.len())?;
        let bytes = [bytemuck::bytes_of(head), bytemuck::cast_slice(tail)].concat();
        self.write_bytes(place, target.region(), &bytes)
    }

    /// Queues a copy of `source` into `target`.
    ///
    /// # Errors
    /// If the lengths differ, or a slice starts or ends inside a 4-byte word.
    pub fn copy<T>(&self, source: &dyn Input<T>, target: &mut dyn Output<T>) -> Result<()> {
        let [from, to] = ["the source", "the target"].map(|name| Place { subject: "copy", name });
        same_len(to, target.len(), source.len())?;
        let (source, target) = (source.region(), target.region());
        source.check(self, from, BufferUsages::COPY_SRC, 4)?;
        target.check(self, to, BufferUsages::COPY_DST, 4)?;
        if source.raw() == target.raw() {
            return to.refuse(Misuse::Aliased { other: from.name.into() });
        }
        source.word_size(from, false)?;
        let size = target.word_size(to, true)?;
        self.transfer(Transfer::Copy { source, target: Region { size, ..target } })
    }

    /// Queues setting every byte of `target` to zero.
    ///
    /// # Errors
    /// If a slice starts or ends inside a 4-byte word.
    pub fn clear<T>(&self, target: &mut dyn Output<T>) -> Result<()> {
        let (place, target) = (Place { subject: "clear", name: "the target" }, target.region());
        target.check(self, place, BufferUsages::COPY_DST, 4)?;
        let size = target.word_size(place, true)?;
        self.transfer(Transfer::Clear(Region { size, ..target }))
    }

    pub(crate) fn transfer(&self, transfer: Transfer<'_>) -> Result<()> {
        match sequence::mode(self) {
            Mode::Live => transfer.queue(&self.shared, &mut *self.shared.stream()?)?,
            Mode::Record => sequence::keep(self, Step::transfer(transfer)),
            Mode::Survey => {}
        }
        crate::tune::note_work();
        Ok(())
    }

    fn write_bytes(&self, place: Place<'_>, target: Region<'_>, bytes: &[u8]) -> Result<()> {
        target.check(self, place, BufferUsages::COPY_DST, 4)?;
        let size = target.word_size(place, true)? as usize;
        let mut bytes = std::borrow::Cow::Borrowed(bytes);
        if bytes.len() != size {
            bytes.to_mut().resize(size, 0);
        }
        self.transfer(Transfer::Write(Region { size: size as u64, ..target }, &bytes))
    }

    /// A buffer that holds `parts` one after another, or zeros if there are none.
    fn allocate<T: Contents>(
        &self,
        subject: &str,
        len: usize,
        parts: &[&[u8]],
    ) -> Result<Buffer<T>> {
        let size = (len as u64).saturating_mul(T::STRIDE).saturating_add(T::HEAD);
        let padded = size.checked_next_multiple_of(4).unwrap_or(size);
        let limits = &self.shared.limits;
        within_limit!(subject, padded, limits.max_buffer_size, "the byte size of {len} elements");
        self.shared.stream()?.reserve(&self.shared, if parts.is_empty() { 0 } else { padded })?;
        let raw = self.shared.create_buffer(subject, USAGE, padded, parts)?;
        Ok(Buffer::new(Allocation::new(self, raw, size), len))
    }
}

fn same_len(place: Place<'_>, has: usize, needs: usize) -> Result<()> {
    if has == needs { Ok(()) } else { place.refuse(Misuse::Length { has, needs }) }
}
