//! A wgpu buffer as the runtime tracks it, and byte ranges of one.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use wgpu::BufferUsages;

use super::pool::Spare;
use crate::error::Place;
use crate::gpu::{Shared, Stream, unique_id};
use crate::{Gpu, Misuse, Result};

/// The memory behind one [`Buffer`](crate::Buffer).
#[derive(Debug)]
pub struct Allocation {
    pub(crate) raw: wgpu::Buffer,
    /// It stays with `raw` and `size`, so a cache key that holds it cannot match other memory.
    pub(crate) id: u64,
    /// The bytes that hold the contents. `raw` may be padded to a whole word.
    pub(crate) size: u64,
    /// The number of the last batch that used it.
    pub(crate) batch: AtomicU64,
    /// The last batch with work on it that its owner did not queue: that of an earlier owner, or
    /// the clear between the two.
    inherited: AtomicU64,
    origin: Origin,
    /// Whether work that we do not see may use it.
    exposed: AtomicBool,
    gpu: Weak<Shared>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Origin {
    /// The caller made it.
    Wrapped,
    /// We made it, and free it when it is dropped.
    Made,
    /// We made it, and may reuse it.
    Poolable,
}

impl Allocation {
    pub(super) fn new(gpu: &Gpu, raw: wgpu::Buffer, size: u64, origin: Origin) -> Arc<Self> {
        Self::of(gpu, Spare { raw, id: unique_id(), size, batch: 0, exposed: false }, origin)
    }

    pub(super) fn reuse(gpu: &Gpu, spare: Spare) -> Arc<Self> {
        Self::of(gpu, spare, Origin::Poolable)
    }

    fn of(gpu: &Gpu, Spare { raw, id, size, batch, exposed }: Spare, origin: Origin) -> Arc<Self> {
        let (gpu, exposed) = (Arc::downgrade(&gpu.shared), exposed.into());
        let (inherited, batch) = (batch.into(), 0.into());
        Arc::new(Allocation { raw, id, size, batch, inherited, origin, exposed, gpu })
    }

    /// Marks the work so far as none of its owner's.
    pub(super) fn disown_work(&self) {
        self.inherited.fetch_max(self.batch.swap(0, Relaxed), Relaxed);
    }

    /// Whether only inherited work on it waits in `stream`. Its owner cannot know to flush that.
    pub(crate) fn has_only_inherited_work(&self, stream: &Stream) -> bool {
        let open = stream.open_batch();
        self.inherited.load(Relaxed) == open && self.batch.load(Relaxed) != open
    }

    /// Keeps it out of the pool.
    pub(crate) fn expose(&self) {
        self.exposed.store(true, Relaxed);
    }

    /// The wgpu buffer, for the caller's own use.
    pub(super) fn give_out(&self) -> &wgpu::Buffer {
        if !self.exposed.load(Relaxed)
            && self.inherited.load(Relaxed) != 0
            && let Some(gpu) = self.gpu.upgrade()
            && let Ok(mut stream) = gpu.stream()
            && self.inherited.load(Relaxed) == stream.open_batch()
        {
            stream.flush_unasked(&gpu);
        }
        self.expose();
        &self.raw
    }

    pub(crate) fn whole(self: &Arc<Self>) -> Region<'_> {
        Region { allocation: self, offset: 0, size: self.size }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let Some(gpu) = self.gpu.upgrade() else { return };
        let (id, size, batch) = (self.id, self.size, self.batch.load(Relaxed));
        if self.origin == Origin::Wrapped {
            return gpu.retire(id, size, batch != 0);
        }
        let batch = batch.max(self.inherited.load(Relaxed));
        let exposed = self.exposed.load(Relaxed);
        let reusable = self.origin == Origin::Poolable && !exposed;
        gpu.pool.release(&gpu, Spare { raw: self.raw.clone(), id, size, batch, exposed }, reusable);
    }
}

/// A range of an allocation, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Region<'a> {
    pub(crate) allocation: &'a Arc<Allocation>,
    pub(crate) offset: u64,
    pub(crate) size: u64,
}

/// A [`Region`] that keeps its allocation alive.
pub(crate) struct Held {
    allocation: Arc<Allocation>,
    offset: u64,
    size: u64,
}

impl Held {
    pub fn region(&self) -> Region<'_> {
        Region { allocation: &self.allocation, offset: self.offset, size: self.size }
    }
}

impl<'a> Region<'a> {
    pub(crate) fn hold(self) -> Held {
        Held { allocation: Arc::clone(self.allocation), offset: self.offset, size: self.size }
    }

    pub(crate) fn raw(self) -> &'a wgpu::Buffer {
        &self.allocation.raw
    }

    /// Whether only padding follows it.
    pub(crate) fn is_last(self) -> bool {
        self.offset + self.size == self.allocation.size
    }

    /// Checks its owner, its usage and its start.
    pub(crate) fn check(
        self,
        gpu: &Gpu,
        place: Place<'_>,
        usage: BufferUsages,
        alignment: u64,
    ) -> Result<()> {
        if self.allocation.gpu.as_ptr() != Arc::as_ptr(&gpu.shared) {
            return place.refuse(Misuse::OtherGpu);
        }
        if let Some((missing, _)) = usage.difference(self.raw().usage()).iter_names().next() {
            return place.refuse(Misuse::Usage(missing));
        }
        if self.size > 0 && !self.offset.is_multiple_of(alignment) {
            return place.refuse(Misuse::Misaligned { offset: self.offset, alignment });
        }
        Ok(())
    }

    /// Its size in whole words, which is how wgpu moves and binds memory. A region that is
    /// `written` can grow only into padding.
    pub(crate) fn word_size(self, place: Place<'_>, written: bool) -> Result<u64> {
        let size = self.size.next_multiple_of(4);
        let clobbers = written && size != self.size && !self.is_last();
        if clobbers || self.offset + size > self.raw().size() {
            return place.wrong_size(self.size, "it must end on a multiple of 4 bytes");
        }
        Ok(size)
    }
}
