//! Writes, copies and clears.

use bytemuck::Pod;

use super::Gpu;
use crate::error::{Misuse, Place, Result};
use crate::memory::{Headed, Input, Output, Transfer};
use crate::optimise::sequence::{Mode, Step, recording};

/// Where a transfer goes.
pub(super) enum Sink<'a> {
    Queue,
    Encoder(&'a mut wgpu::CommandEncoder),
}

impl Gpu {
    /// Replaces the elements of `target`. Launches queued earlier see the old ones.
    ///
    /// # Errors
    /// If the lengths differ.
    pub fn write<T: Pod>(&self, target: &mut dyn Output<T>, data: &[T]) -> Result<()> {
        self.write_in(Sink::Queue, target, data)
    }

    pub(super) fn write_in<T: Pod>(
        &self,
        sink: Sink<'_>,
        target: &mut dyn Output<T>,
        data: &[T],
    ) -> Result<()> {
        let place = Place { subject: "write", name: "the target" };
        same_len(place, target.len(), data.len())?;
        self.transfer(sink, Transfer::Write(target.region(), bytemuck::cast_slice(data)))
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
        self.transfer(Sink::Queue, Transfer::Write(target.region(), &bytes))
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
    /// If the lengths differ, or the two overlap.
    pub fn copy<T>(&self, source: &dyn Input<T>, target: &mut dyn Output<T>) -> Result<()> {
        self.copy_in(Sink::Queue, source, target)
    }

    pub(super) fn copy_in<T>(
        &self,
        sink: Sink<'_>,
        source: &dyn Input<T>,
        target: &mut dyn Output<T>,
    ) -> Result<()> {
        same_len(Place { subject: "copy", name: "the target" }, target.len(), source.len())?;
        self.transfer(sink, Transfer::Copy { source: source.region(), target: target.region() })
    }

    /// Queues setting every byte of `target` to zero.
    ///
    /// # Errors
    /// If it is another `Gpu`'s, or a wrapped buffer without the usage `COPY_DST`.
    pub fn clear<T>(&self, target: &mut dyn Output<T>) -> Result<()> {
        self.clear_in(Sink::Queue, target)
    }

    pub(super) fn clear_in<T>(&self, sink: Sink<'_>, target: &mut dyn Output<T>) -> Result<()> {
        self.transfer(sink, Transfer::Clear(target.region()))
    }

    fn transfer(&self, sink: Sink<'_>, transfer: Transfer<'_>) -> Result<()> {
        let device = &self.layers.device;
        transfer.check(device)?;
        if let Sink::Encoder(encoder) = sink {
            return self.encode_transfer(encoder, transfer);
        }
        match recording::mode(device) {
            Mode::Live => self.encoded_fault().and_then(|()| self.queue_transfer(transfer))?,
            Mode::Record => recording::keep(device, Step::transfer(transfer)),
            Mode::Survey => recording::survey(device, transfer.uses(), &[]),
        }
        recording::count_command();
        Ok(())
    }

    /// Queues `transfer`, also while this thread is recording.
    pub(super) fn queue_transfer(&self, transfer: Transfer<'_>) -> Result<()> {
        let (device, mut queue) = (&self.layers.device, self.lock()?);
        queue.admit(device, transfer.uses())?;
        transfer.queue(device, &mut queue.stream)
    }
}

fn same_len(place: Place<'_>, has: usize, needs: usize) -> Result<()> {
    if has == needs { Ok(()) } else { place.refuse(Misuse::Length { has, needs }) }
}
