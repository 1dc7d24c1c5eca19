//! Keeps dropped buffers for reuse, and counts the memory that a `Gpu` holds.
//!
//! A pooled buffer keeps its id, so the launches and bind groups that were cached for it serve its
//! next owner. That is sound because they depend only on its size, and work takes effect in order.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::Gpu;
use crate::gpu::{Shared, lock};

const MOST_BUFFERS: usize = 256;
const MOST_BYTES: u64 = 256 << 20;
/// The pool takes the memory held at most this far beyond the most that was ever in use.
const SLACK: u64 = 4 << 20;
/// What stays in the pool when the caller waits for the device.
pub(super) const AT_REST: u64 = 512 << 10;

/// The bytes of the buffers that a [`Gpu`] has made. Wrapped buffers are not among them, nor is the
/// staging memory of transfers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Memory {
    /// What it holds now: buffers that are in use, pooled, or dropped but needed by unfinished work.
    pub current: u64,
    /// The most that it has held since it was opened, or since [`Gpu::reset_peak_memory`].
    pub peak: u64,
    /// The part of `current` that waits to be reused.
    pub pooled: u64,
}

impl Gpu {
    /// How much memory its buffers take.
    ///
    /// ```
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// let _cells = gpu.zeros::<f32>(1000)?;
    /// assert_eq!(gpu.memory().current, 4000);
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    pub fn memory(&self) -> Memory {
        let books = self.shared.pool.books();
        Memory { current: books.held(), peak: books.peak, pooled: books.pooled }
    }

    /// Starts [`Memory::peak`] again from what is held now.
    pub fn reset_peak_memory(&self) {
        let mut books = self.shared.pool.books();
        (books.peak, books.most_used) = (books.held(), books.used);
    }
}

/// The memory of a dropped buffer.
pub(super) struct Spare {
    pub raw: wgpu::Buffer,
    pub id: u64,
    pub size: u64,
    /// The last batch that used it.
    pub batch: u64,
    /// Whether work that we do not see may use it.
    pub exposed: bool,
}

#[derive(Default)]
pub(crate) struct Pool {
    books: Mutex<Books>,
    /// The last batch that the device has finished.
    pub finished: Arc<AtomicU64>,
}

#[derive(Default)]
struct Books {
    /// The one dropped last is last.
    spares: Vec<Spare>,
    used: u64,
    pooled: u64,
    /// The bytes that are free once each batch has finished.
    pending: BTreeMap<u64, u64>,
    /// In a browser, the freed buffers that the open batch may still use.
    doomed: Vec<wgpu::Buffer>,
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
    fn books(&self) -> MutexGuard<'_, Books> {
        let (mut books, finished) = (lock(&self.books), self.finished.load(Relaxed));
        books.pending.retain(|&batch, _| batch > finished);
        books
    }

    /// A dropped buffer of exactly `size` bytes. It is the oldest made, so that each round of a loop
    /// gets the same buffers in the same roles.
    pub(super) fn take(&self, size: u64) -> Option<Spare> {
        let mut books = lock(&self.books);
        let fitting = books.spares.iter().enumerate().filter(|(_, spare)| spare.size == size);
        let (place, _) = fitting.min_by_key(|(_, spare)| spare.id)?;
        let spare = books.remove(place);
        books.add_used(spare.raw.size());
        Some(spare)
    }

    /// Frees pooled buffers so that a new one of `bytes` does not raise the peak needlessly.
    pub(super) fn make_room(&self, gpu: &Shared, bytes: u64) {
        self.evict(gpu, |books| {
            let room = books.most_used.saturating_sub(books.used + bytes) + SLACK;
            (books.pooled > room).then_some(0)
        });
    }

    /// Counts a new buffer.
    pub(super) fn add(&self, bytes: u64) {
        let mut books = self.books();
        books.add_used(bytes);
        books.peak = books.peak.max(books.held());
    }

    /// Takes back a buffer that was counted.
    pub(super) fn release(&self, gpu: &Shared, spare: Spare, reusable: bool) {
        let (mut books, bytes) = (self.books(), spare.raw.size());
        books.used -= bytes;
        if !reusable || bytes > MOST_BYTES {
            return Self::free(gpu, books, spare);
        }
        books.pooled += bytes;
        books.spares.push(spare);
        drop(books);
        self.evict(gpu, |it| {
            (it.spares.len() > MOST_BUFFERS || it.pooled > MOST_BYTES).then_some(0)
        });
    }

    /// Frees the largest pooled buffers until at most `bytes` are left.
    pub(super) fn shrink(&self, gpu: &Shared, bytes: u64) {
        self.evict(gpu, |books| {
            let largest = (0..books.spares.len()).max_by_key(|&place| books.spares[place].size);
            largest.filter(|_| books.pooled > bytes)
        });
    }

    /// Follows each submission. A browser would keep freed memory until it next collects garbage,
    /// which a lack of GPU memory does not prompt.
    pub fn destroy_freed(&self) {
        if cfg!(target_family = "wasm") {
            lock(&self.books).doomed.drain(..).for_each(|buffer| buffer.destroy());
        }
    }

    /// Frees the buffer that `pick` names, until it names none.
    fn evict(&self, gpu: &Shared, pick: impl Fn(&Books) -> Option<usize>) {
        loop {
            let mut books = lock(&self.books);
            let Some(place) = pick(&books) else { return };
            let spare = books.remove(place);
            Self::free(gpu, books, spare);
        }
    }

    fn free(gpu: &Shared, mut books: MutexGuard<'_, Books>, spare: Spare) {
        *books.pending.entry(spare.batch).or_default() += spare.raw.size();
        if cfg!(target_family = "wasm") && !spare.exposed {
            books.doomed.push(spare.raw);
        }
        drop(books);
        gpu.retire(spare.id, spare.size, spare.batch != 0);
    }
}
