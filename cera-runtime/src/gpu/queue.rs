//! All that a repeated launch touches, under one lock.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::device::{Cache, Device, Stream, Use, lock};
use crate::error::{Error, Result};
use crate::launch::{Handles, Launcher};
use crate::memory::Retired;
use crate::optimise::sequence::Bystanders;
use crate::optimise::specialise::{Ready, Specialiser};

pub(super) struct Queue {
    pub stream: Stream,
    /// Validated launches, by kernel, buffers and arguments.
    pub launches: Cache<Arc<Ready>>,
    /// Room to build a key in, so that a repeated launch allocates nothing.
    pub key: Vec<u8>,
    pub handles: Handles,
    pub specialiser: Specialiser,
    pub bystanders: Bystanders,
}

impl Queue {
    pub fn new(stream: Stream, specialiser: Specialiser) -> Self {
        let (launches, key, handles, bystanders) = Default::default();
        Queue { stream, launches, key, handles, specialiser, bystanders }
    }

    /// Comes before work with these `uses` is queued. It must overtake no encoded launch, and the
    /// recordings of other threads learn of it.
    #[inline]
    pub fn admit<'a>(
        &mut self,
        device: &Device,
        uses: impl Iterator<Item = Use<'a>> + Clone,
    ) -> Result<()> {
        self.bystanders.note(&uses);
        self.stream.loans.check(device, uses)
    }

    /// Drops the cached objects that hold a texture or a sampler.
    pub fn forget_handles(&mut self, launcher: &Launcher) {
        self.handles = Handles::default();
        self.launches.retain(|ready| {
            ready.prepared.dispatch.as_ref().is_none_or(|it| !it.groups.has_handles())
        });
        launcher.forget_handles();
    }

    /// Drops the cached objects that hold evicted pipelines, and those that hold dropped buffers if
    /// enough have gathered.
    #[cold]
    pub fn sweep(&mut self, retired: &Retired, launcher: &Launcher) {
        if std::mem::take(&mut self.specialiser.evicted) {
            self.launches.retain(|ready| !ready.is_stale());
        }
        if self.handles.is_full {
            self.forget_handles(launcher);
        }
        if let Some(dropped) = retired.take_due() {
            let live = |ids: &[u64]| !ids.iter().any(|id| dropped.contains(id));
            self.launches.retain(|ready| live(&ready.prepared.buffers));
            launcher.sweep(live);
        }
    }
}

/// A lock that refuses a thread that would wait for itself. wgpu runs the caller's callbacks within
/// any submission, ours too, and so under this lock.
pub(super) struct QueueLock {
    queue: Mutex<Queue>,
    /// The thread that holds it, or zero. A thread only ever compares it with itself.
    holder: AtomicUsize,
}

pub(super) struct Locked<'a> {
    guard: MutexGuard<'a, Queue>,
    holder: &'a AtomicUsize,
}

impl QueueLock {
    pub fn new(queue: Queue) -> Self {
        QueueLock { queue: Mutex::new(queue), holder: AtomicUsize::new(0) }
    }

    #[inline]
    pub fn lock(&self) -> Result<Locked<'_>> {
        thread_local!(static MARK: u8 = const { 0 });
        let thread = MARK.with(|mark| std::ptr::from_ref(mark).addr());
        if self.holder.load(Relaxed) == thread {
            return Err(Error::InCallback);
        }
        let guard = lock(&self.queue);
        self.holder.store(thread, Relaxed);
        Ok(Locked { guard, holder: &self.holder })
    }

    /// For work that runs no callback.
    pub fn try_lock(&self) -> Option<MutexGuard<'_, Queue>> {
        self.queue.try_lock().ok()
    }

    pub fn get_mut(&mut self) -> &mut Queue {
        self.queue.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        self.holder.store(0, Relaxed);
    }
}

impl Deref for Locked<'_> {
    type Target = Queue;

    fn deref(&self) -> &Queue {
        &self.guard
    }
}

impl DerefMut for Locked<'_> {
    fn deref_mut(&mut self) -> &mut Queue {
        &mut self.guard
    }
}
