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
    pub owner: Owner<'a>,
    pub writes: bool,
    place: Place<'a>,
}

/// Whose memory a [`Use`] is of. Unlike its key, this changes when memory is reused.
#[derive(Clone, Copy)]
pub(crate) enum Owner<'a> {
    /// The number of a buffer's handle, which no other has had.
    Buffer(u64),
    Texture(&'a wgpu::Texture),
}

impl<'a> Use<'a> {
    pub fn buffer(raw: &wgpu::Buffer, handle: u64, writes: bool, place: Place<'a>) -> Self {
        Use { key: identity(raw), owner: Owner::Buffer(handle), writes, place }
    }

    pub fn texture(texture: &'a wgpu::Texture, writes: bool, place: Place<'a>) -> Self {
        Use { key: identity(texture), owner: Owner::Texture(texture), writes, place }
    }

    /// The loans that it must not overtake, by key and by whether they write.
    fn conflicts(self) -> impl Iterator<Item = (u64, bool)> {
        [(self.key, true)].into_iter().chain(self.writes.then_some((self.key, false)))
    }
}

fn identity(object: &impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(object)
}
