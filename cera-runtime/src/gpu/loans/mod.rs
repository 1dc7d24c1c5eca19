//! The buffers and textures that `Gpu::encode` has lent to a pass of the caller's.
//!
//! Such a pass runs when the caller submits it, so work that we queue meanwhile would overtake it.
//! That is harmless only where both just read.

#[cfg_attr(target_family = "wasm", path = "web.rs")]
#[cfg_attr(not(target_family = "wasm"), path = "native.rs")]
mod ledger;

use std::hash::{BuildHasher, Hash};

pub(crate) use ledger::Loans;

use crate::error::Place;

/// One use of a buffer or a texture.
#[derive(Clone, Copy)]
pub(crate) struct Use<'a> {
    /// It keeps nothing alive. While a pass holds the resource, no other can have its key.
    key: u64,
    writes: bool,
    place: Place<'a>,
}

impl<'a> Use<'a> {
    /// `resource` is a `wgpu::Buffer` or a `wgpu::Texture`.
    pub fn new(resource: &impl Hash, writes: bool, place: Place<'a>) -> Self {
        Use { key: identity(resource), writes, place }
    }

    /// The loans that it must not overtake, by key and by whether they write.
    fn conflicts(self) -> impl Iterator<Item = (u64, bool)> {
        [(self.key, true)].into_iter().chain(self.writes.then_some((self.key, false)))
    }
}

fn identity(object: &impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(object)
}
