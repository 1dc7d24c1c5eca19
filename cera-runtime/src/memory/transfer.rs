//! Moving data into and between buffers.

use wgpu::BufferUsages;

use super::{Headed, Input, Output, Region};
use crate::error::Place;
use crate::gpu::{Shared, Stream, Use};
use crate::sequence::{self, Mode, Step};
use crate::{Gpu, Misuse, Pod, Result};

/// A checked command that is no launch. Its target is a whole number of words.
#[derive(Clone, Copy)]
pub(crate) enum Transfer<'a> {
    Copy { source: Region<'a>, target: Region<'a> },
    Clear(Region<'a>),
    Write(Region<'a>, &'a [u8]),
}

impl Transfer<'_> {
    pub fn uses(self) -> impl Iterator<Item = Use<'static>> {
        let (subject, source, target) = match self {
            Transfer::Copy { source, target } => ("copy", Some(source), target),
            Transfer::Clear(target) => ("clear", None, target),
            Transfer::Write(target, _) => ("write", None, target),
        };
        let used =
            |it: Region<'_>, writes, name| Use::new(it.raw(), writes, Place { subject, name });
        let source = source.map(|source| used(source, false, "the source"));
        source.into_iter().chain([used(target, true, "the target")])
    }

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
    /// ```
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// let (mut first, mut second) = (gpu.upload(&[1, 2])?, gpu.zeros(2)?);
    /// gpu.copy(&first, &mut second)?;
    /// gpu.clear(&mut first)?;
    /// assert_eq!((gpu.download(&first)?, gpu.download(&second)?), (vec![0, 0], vec![1, 2]));
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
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
            Mode::Live => {
                let mut stream = self.shared.stream()?;
                stream.loans.check(&self.shared, transfer.uses())?;
                transfer.queue(&self.shared, &mut stream)?;
            }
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
}

fn same_len(place: Place<'_>, has: usize, needs: usize) -> Result<()> {
    if has == needs { Ok(()) } else { place.refuse(Misuse::Length { has, needs }) }
}
