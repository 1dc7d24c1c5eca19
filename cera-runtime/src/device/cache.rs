//! The bounded cache of GPU objects.

use foldhash::HashMap;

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
