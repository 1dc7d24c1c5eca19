//! A wgpu buffer as the runtime tracks it, and byte ranges of one.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use wgpu::BufferUsages;

use super::pool::{Pool, Spare};
use super::unwritten::Unwritten;
use crate::device::{Device, Stream, Tracked, Use, unique_id};
use crate::error::{Misuse, Place, Result};

/// The memory behind one [`Buffer`](crate::Buffer).
#[derive(Debug)]
pub struct Allocation {
    pub(crate) raw: wgpu::Buffer,
    /// It stays with `raw` and `size`, so a cache key that holds it cannot match other memory.
    pub(crate) id: u64,
    /// Unlike `id`, it is new for each buffer that reuses the memory.
    handle: u64,
    /// The bytes that hold the contents. `raw` may be padded to a whole word.
    pub(crate) size: u64,
    /// The number of the last batch that used it.
    pub(crate) batch: AtomicU64,
    /// The last batch with work on it that its owner did not queue: that of an earlier owner, or
    /// the clear between the two.
    inherited: AtomicU64,
    ownership: Ownership,
    /// Whether work that we do not see may use it.
    exposed: AtomicBool,
    pub(super) unwritten: Unwritten,
    device: u64,
    pool: Weak<Pool>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ownership {
    /// The caller made it.
    Wrapped,
    /// We made it, and free it when it is dropped.
    Made,
    /// We made it, and may reuse it.
    Poolable,
}

impl Allocation {
    pub(crate) fn new(
        pool: &Arc<Pool>,
        raw: wgpu::Buffer,
        size: u64,
        ownership: Ownership,
    ) -> Arc<Self> {
        Self::of(pool, Spare { raw, id: unique_id(), size, batch: 0, exposed: false }, ownership)
    }

    pub(crate) fn reuse(pool: &Arc<Pool>, spare: Spare) -> Arc<Self> {
        Self::of(pool, spare, Ownership::Poolable)
    }

    fn of(pool: &Arc<Pool>, spare: Spare, ownership: Ownership) -> Arc<Self> {
        Arc::new(Allocation {
            raw: spare.raw,
            id: spare.id,
            handle: unique_id(),
            size: spare.size,
            batch: 0.into(),
            inherited: spare.batch.into(),
            ownership,
            exposed: spare.exposed.into(),
            unwritten: Unwritten::new(ownership == Ownership::Made),
            device: pool.device.id,
            pool: Arc::downgrade(pool),
        })
    }

    /// Marks the work so far as none of its owner's.
    pub(crate) fn disown_work(&self) {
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
        let inherited = self.inherited.load(Relaxed);
        if !self.exposed.load(Relaxed)
            && inherited != 0
            && let Some(user) = self.pool.upgrade().and_then(|pool| pool.user.upgrade())
        {
            user.submit(inherited);
        }
        self.expose();
        self.unwritten.give_up();
        &self.raw
    }

    pub(crate) fn whole(self: &Arc<Self>) -> Region<'_> {
        Region { allocation: self, offset: 0, size: self.size }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let Some(pool) = self.pool.upgrade() else { return };
        let (id, size, batch) = (self.id, self.size, self.batch.load(Relaxed));
        if self.ownership == Ownership::Wrapped {
            return pool.retire(id, size, batch != 0);
        }
        let batch = batch.max(self.inherited.load(Relaxed));
        let exposed = self.exposed.load(Relaxed);
        let reusable = self.ownership == Ownership::Poolable && !exposed;
        pool.release(Spare { raw: self.raw.clone(), id, size, batch, exposed }, reusable);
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
#[derive(Clone)]
pub(crate) struct Held {
    allocation: Arc<Allocation>,
    offset: u64,
    size: u64,
}

impl Held {
    pub(super) fn whole(allocation: Arc<Allocation>) -> Self {
        Held { offset: 0, size: allocation.size, allocation }
    }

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

    #[inline]
    pub(crate) fn tracked(self) -> Tracked<'a> {
        Tracked { raw: self.raw(), batch: &self.allocation.batch }
    }

    pub(crate) fn used(self, writes: bool, place: Place<'_>) -> Use<'_> {
        Use::buffer(self.raw(), self.allocation.handle, writes, place)
    }

    /// Whether only padding follows it.
    pub(crate) fn is_last(self) -> bool {
        self.offset + self.size == self.allocation.size
    }

    /// Checks its owner, its usage and its start.
    pub(crate) fn check(
        self,
        device: &Device,
        place: Place<'_>,
        usage: BufferUsages,
        alignment: u64,
    ) -> Result<()> {
        if self.allocation.device != device.id {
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

    /// Whether it has a byte in common with `other`.
    pub(crate) fn overlaps(self, other: Region<'_>) -> bool {
        let end = (self.offset + self.size).min(other.offset + other.size);
        self.offset.max(other.offset) < end && self.raw() == other.raw()
    }

    /// Whether its last word also holds what follows it.
    pub(crate) fn ends_inside_word(self) -> bool {
        !(self.offset + self.size).is_multiple_of(4) && !self.is_last()
    }

    /// The words that hold it, which is how wgpu moves and binds memory.
    pub(crate) fn words(self, place: Place<'_>) -> Result<Self> {
        let (offset, end) = (self.offset / 4 * 4, (self.offset + self.size).next_multiple_of(4));
        if end > self.raw().size() {
            return place.wrong_size(self.size, "it must end on a multiple of 4 bytes");
        }
        Ok(Region { offset, size: end - offset, ..self })
    }
}
