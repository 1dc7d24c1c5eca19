//! The choice among several implementations of one operation: how it is measured, and where it is
//! remembered.

#[cfg(not(target_family = "wasm"))]
pub(crate) mod race;
#[cfg(not(target_family = "wasm"))]
pub(crate) mod stored;

use std::hash::{Hash, Hasher};
use std::sync::Mutex;

use crate::device::{Cache, lock};

/// The choices in memory, and room to build a key in.
#[derive(Default)]
pub(crate) struct Choices(Mutex<(Cache<usize>, Key)>);

impl Choices {
    /// The index that was chosen for `question`, or else the key to [insert](Self::insert) one by.
    pub fn get(&self, question: impl Hash) -> Result<usize, Box<[u8]>> {
        let (choices, key) = &mut *lock(&self.0);
        key.0.clear();
        question.hash(key);
        choices.get(&key.0).ok_or_else(|| key.0.as_slice().into())
    }

    pub fn insert(&self, key: Box<[u8]>, index: usize) {
        lock(&self.0).0.insert(key, index);
    }
}

/// Keeps all that is hashed into it, so that equal keys are equal values.
#[derive(Default)]
struct Key(Vec<u8>);

impl Hasher for Key {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.len() as u64
    }
}

/// One call of `Gpu::tune` that has no choice in memory.
#[cfg_attr(target_family = "wasm", expect(dead_code, reason = "a browser stores no choice"))]
pub(crate) struct Contest<'a> {
    pub operation: &'a str,
    pub signature: &'a [u32],
    /// The candidates that accept the signature and the device.
    pub entrants: Vec<Entrant>,
}

#[cfg_attr(target_family = "wasm", expect(dead_code, reason = "a browser stores no choice"))]
pub(crate) struct Entrant {
    pub index: usize,
    pub name: String,
    pub kernels: Vec<u8>,
}
