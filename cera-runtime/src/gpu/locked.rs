//! The lock around the queue, which refuses a thread that would wait for itself.
//!
//! wgpu runs the caller's callbacks within any submission, ours too, and so under this lock.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use super::{Stream, lock};
use crate::{Error, Result};

pub(super) struct StreamLock {
    pub stream: Mutex<Stream>,
    /// The thread that holds it, or zero. A thread only ever compares it with itself.
    holder: AtomicUsize,
}

pub(crate) struct Locked<'a> {
    guard: MutexGuard<'a, Stream>,
    holder: &'a AtomicUsize,
}

impl StreamLock {
    pub fn new(stream: Stream) -> Self {
        StreamLock { stream: Mutex::new(stream), holder: AtomicUsize::new(0) }
    }

    #[inline]
    pub fn lock(&self) -> Result<Locked<'_>> {
        thread_local!(static MARK: u8 = const { 0 });
        let thread = MARK.with(|mark| std::ptr::from_ref(mark).addr());
        if self.holder.load(Relaxed) == thread {
            return Err(Error::InCallback);
        }
        let guard = lock(&self.stream);
        self.holder.store(thread, Relaxed);
        Ok(Locked { guard, holder: &self.holder })
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        self.holder.store(0, Relaxed);
    }
}

impl Deref for Locked<'_> {
    type Target = Stream;

    fn deref(&self) -> &Stream {
        &self.guard
    }
}

impl DerefMut for Locked<'_> {
    fn deref_mut(&mut self) -> &mut Stream {
        &mut self.guard
    }
}
