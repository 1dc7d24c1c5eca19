//! The dropped buffers whose memory cached bind groups still hold.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use foldhash::HashSet;

use crate::device::lock;

/// A sweep visits every entry of the caches, so it waits for this many buffers or bytes.
const SWEEP_COUNT: usize = 128;
const SWEEP_BYTES: u64 = 1 << 20;

/// Those that were dropped since the last sweep.
#[derive(Default)]
pub(crate) struct Retired {
    /// Their ids, and their bytes.
    buffers: Mutex<(HashSet<u64>, u64)>,
    due: AtomicBool,
}

impl Retired {
    pub(super) fn add(&self, id: u64, size: u64) {
        let (ids, bytes) = &mut *lock(&self.buffers);
        ids.insert(id);
        *bytes += size;
        self.due.store(ids.len() >= SWEEP_COUNT || *bytes >= SWEEP_BYTES, Relaxed);
    }

    #[inline]
    pub fn is_due(&self) -> bool {
        self.due.load(Relaxed)
    }

    /// The buffers to sweep, if it is time.
    pub fn take_due(&self) -> Option<HashSet<u64>> {
        self.due.swap(false, Relaxed).then(|| std::mem::take(&mut *lock(&self.buffers)).0)
    }
}
