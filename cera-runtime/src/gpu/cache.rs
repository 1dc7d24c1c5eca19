//! The bounded caches of GPU objects, and how dropped buffers leave them.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use foldhash::{HashMap, HashSet};

use super::lock;

/// The entries in one generation of a cache.
const GENERATION: usize = 4096;

/// A map that forgets what has not been used lately.
///
/// When the young generation is full it replaces the old one, so a hit costs no bookkeeping.
pub(crate) struct Cache<V> {
    young: HashMap<Box<[u8]>, V>,
    old: HashMap<Box<[u8]>, V>,
}

impl<V> Default for Cache<V> {
    fn default() -> Self {
        Cache { young: HashMap::default(), old: HashMap::default() }
    }
}

impl<V: Clone> Cache<V> {
    pub fn get(&mut self, key: &[u8]) -> Option<V> {
        if let Some(value) = self.young.get(key) {
            return Some(value.clone());
        }
        let (key, value) = self.old.remove_entry(key)?;
        self.insert(key, value.clone());
        Some(value)
    }

    pub fn insert(&mut self, key: Box<[u8]>, value: V) {
        if self.young.len() >= GENERATION {
            std::mem::swap(&mut self.young, &mut self.old);
            self.young.clear();
        }
        self.young.insert(key, value);
    }

    pub fn retain(&mut self, keep: impl Fn(&V) -> bool) {
        self.young.retain(|_, value| keep(value));
        self.old.retain(|_, value| keep(value));
    }
}

/// The buffers dropped since the last sweep, whose memory cached bind groups still hold.
///
/// A sweep visits every entry, so small buffers wait until there are many.
#[derive(Default)]
pub(crate) struct Retired {
    ids: Mutex<(HashSet<u64>, u64)>,
    due: AtomicBool,
    /// The bytes of dropped buffers that only submitting the batch can free.
    pub queued_bytes: AtomicU64,
}

impl Retired {
    const SWEEP_COUNT: usize = 128;
    const SWEEP_BYTES: u64 = 1 << 20;

    /// Adds a buffer, and says whether a sweep is due.
    pub fn add(&self, id: u64, size: u64, was_queued: bool) -> bool {
        if was_queued {
            self.queued_bytes.fetch_add(size, Relaxed);
        }
        let (ids, bytes) = &mut *lock(&self.ids);
        ids.insert(id);
        *bytes += size;
        let due = ids.len() >= Self::SWEEP_COUNT || *bytes >= Self::SWEEP_BYTES;
        self.due.store(due, Relaxed);
        due
    }

    /// The buffers to sweep, if it is time.
    pub fn take_due(&self) -> Option<HashSet<u64>> {
        self.due.swap(false, Relaxed).then(|| std::mem::take(&mut *lock(&self.ids)).0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stays_bounded_and_keeps_what_is_used() {
        let mut cache = Cache::default();
        cache.insert(b"hot".as_slice().into(), 0);
        for n in 1..10 * GENERATION {
            cache.insert(n.to_le_bytes().into(), n);
            assert_eq!(cache.get(b"hot"), Some(0));
        }
        assert!(cache.young.len() + cache.old.len() <= 2 * GENERATION);
        assert_eq!(cache.get(&1usize.to_le_bytes()), None);
    }
}
