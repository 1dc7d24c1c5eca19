//! A wgpu buffer as the runtime tracks it, and byte ranges of one.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use wgpu::BufferUsages;

use crate::error::Place;
use crate::gpu::{Shared, unique_id};
use crate::{Gpu, Misuse, Result};

/// The memory behind one [`Buffer`](crate::Buffer).
#[derive(Debug)]
pub struct Allocation {
    pub(crate) raw: wgpu::Buffer,
    /// Never used again, so a cache key that holds it cannot match a later buffer.
    pub(crate) id: u64,
    /// The bytes that hold the contents. `raw` may be padded to a whole word.
    pub(crate) size: u64,
    /// The number of the last batch that used it.
    pub(crate) batch: AtomicU64,
    gpu: Weak<Shared>,
}

impl Allocation {
    pub(crate) fn new(gpu: &Gpu, raw: wgpu::Buffer, size: u64) -> Arc<Self> {
        let gpu = Arc::downgrade(&gpu.shared);
        Arc::new(Allocation { raw, id: unique_id(), size, batch: AtomicU64::new(0), gpu })
    }

    pub(crate) fn whole(self: &Arc<Self>) -> Region<'_> {
        Region { allocation: self, offset: 0, size: self.size }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Some(gpu) = self.gpu.upgrade() {
            gpu.retire(self.id, self.size, self.batch.load(Ordering::Relaxed) != 0);
        }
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
