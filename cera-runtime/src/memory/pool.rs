//! Keeps dropped buffers for reuse, and counts the memory that a `Gpu` holds.
//!
//! A pooled buffer keeps its id, so the launches and bind groups that were cached for it serve its
//! next owner. That is sound because they depend only on its size, and work takes effect in order.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use super::Retired;
use crate::device::{Device, lock};

const MOST_BUFFERS: usize = 256;
const MOST_BYTES: u64 = 256 << 20;
/// The pool takes the memory held at most this far beyond the most that was ever in use.
const SLACK: u64 = 4 << 20;

/// The bytes of the buffers that a [`Gpu`](crate::Gpu) has made. Wrapped buffers are not among them, nor is the
/// staging memory of transfers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Memory {
    /// What it holds now: buffers that are in use, pooled, or dropped but needed by unfinished work.
    pub current: u64,
    /// The most that it has held since it was opened, or since
    /// [`Gpu::reset_peak_memory`](crate::Gpu::reset_peak_memory).
    pub peak: u64,
    /// The part of `current` that waits to be reused.
    pub pooled: u64,
}

/// The memory of a dropped buffer.
pub(crate) struct Spare {
    pub raw: wgpu::Buffer,
    pub id: u64,
    pub size: u64,
    /// The last batch that used it.
    pub batch: u64,
    /// Whether work that we do not see may use it.
    pub exposed: bool,
}

/// Whoever holds the stream and the caches. A buffer is dropped or given out with no `Gpu` at hand,
/// so these two calls go up through the layers. No launch makes either.
pub(crate) trait PoolUser: wgpu::WasmNotSendSync {
    /// Lets go of the [retired](Pool::retired) buffers, if that needs no waiting.
    fn sweep(&self);

    /// Submits the batch with this number, if it is still open.
    fn submit(&self, batch: u64);
}

pub(crate) struct Pool {
    pub retired: Retired,
    pub(super) device: Arc<Device>,
    pub(super) user: Weak<dyn PoolUser>,
    books: Mutex<Books>,
}

#[derive(Default)]
struct Books {
    /// The one dropped last is last.
    spares: Vec<Spare>,
    used: u64,
    pooled: u64,
    /// The bytes that are free once each batch has finished.
    pending: BTreeMap<u64, u64>,
    most_used: u64,
    peak: u64,
}

impl Books {
    fn held(&self) -> u64 {
        self.used + self.pooled + self.pending.values().sum::<u64>()
    }

    fn remove(&mut self, place: usize) -> Spare {
        let spare = self.spares.remove(place);
        self.pooled -= spare.raw.size();
        spare
    }

    fn add_used(&mut self, bytes: u64) {
        self.used += bytes;
        self.most_used = self.most_used.max(self.used);
    }
}

impl Pool {
    pub fn new(device: Arc<Device>, user: Weak<dyn PoolUser>) -> Self {
        Pool { retired: Retired::default(), device, user, books: Mutex::default() }
    }

    pub fn memory(&self) -> Memory {
        let books = self.books();
        Memory { current: books.held(), peak: books.peak, pooled: books.pooled }
    }

    pub fn reset_peak(&self) {
        let mut books = self.books();
        (books.peak, books.most_used) = (books.held(), books.used);
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        let (mut books, finished) = (lock(&self.books), self.device.backlog.finished());
        books.pending.retain(|&batch, _| batch > finished);
        books
    }

    /// A dropped buffer of exactly `size` bytes. It is the oldest made, so that each round of a loop
    /// gets the same buffers in the same roles.
    pub fn take(&self, size: u64) -> Option<Spare> {
        let mut books = lock(&self.books);
        let fitting = books.spares.iter().enumerate().filter(|(_, spare)| spare.size == size);
        let (place, _) = fitting.min_by_key(|(_, spare)| spare.id)?;
        let spare = books.remove(place);
        books.add_used(spare.raw.size());
        Some(spare)
    }

    /// Frees pooled buffers so that a new one of `bytes` does not raise the peak needlessly.
    pub fn make_room(&self, bytes: u64) {
        self.evict(|books| {
            let room = books.most_used.saturating_sub(books.used + bytes) + SLACK;
            (books.pooled > room).then_some(0)
        });
    }

    /// Counts a new buffer.
    pub fn add(&self, bytes: u64) {
        let mut books = self.books();
        books.add_used(bytes);
        books.peak = books.peak.max(books.held());
    }

    /// Takes back a buffer that was counted.
    pub(super) fn release(&self, spare: Spare, reusable: bool) {
        let (mut books, bytes) = (self.books(), spare.raw.size());
        books.used -= bytes;
        if !reusable || bytes > MOST_BYTES {
            return self.free(books, spare);
        }
        books.pooled += bytes;
        books.spares.push(spare);
        drop(books);
        self.evict(|it| (it.spares.len() > MOST_BUFFERS || it.pooled > MOST_BYTES).then_some(0));
    }

    /// Frees every pooled buffer.
    pub fn empty(&self) {
        self.evict(|books| books.spares.len().checked_sub(1));
    }

    /// Frees the buffer that `pick` names, until it names none.
    fn evict(&self, pick: impl Fn(&Books) -> Option<usize>) {
        loop {
            let mut books = lock(&self.books);
            let Some(place) = pick(&books) else { return };
            let spare = books.remove(place);
            self.free(books, spare);
        }
    }

    fn free(&self, mut books: MutexGuard<'_, Books>, spare: Spare) {
        *books.pending.entry(spare.batch).or_default() += spare.raw.size();
        drop(books);
        // A browser would keep the memory until it next collects garbage, which a lack of GPU
        // memory does not prompt.
        if cfg!(target_family = "wasm") && !spare.exposed {
            self.device.backlog.destroy_later(spare.raw);
        }
        self.retire(spare.id, spare.size, spare.batch != 0);
    }

    /// Notes that a buffer is gone, so that the caches let go of its memory.
    pub(super) fn retire(&self, id: u64, size: u64, was_queued: bool) {
        if was_queued {
            self.device.backlog.add_dropped(size);
        }
        self.retired.add(id, size);
        if self.retired.is_due()
            && let Some(user) = self.user.upgrade()
        {
            user.sweep();
        }
    }
}
