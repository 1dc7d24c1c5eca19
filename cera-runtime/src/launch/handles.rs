//! Numbers for the texture views and samplers in the keys of caches.
//!
//! wgpu does not tell when the caller drops a view, and a cached bind group keeps its texture alive.
//! So only so much is known at a time. Beyond that all is forgotten, and the caches let go of it.

use foldhash::{HashMap, HashSet};

use crate::device::unique_id;

/// A launch on more than this takes the device far longer than its bind groups take the host.
const MOST_BYTES: u64 = 128 << 20;
/// Some drivers allow only 4000 samplers in all.
const MOST_SAMPLERS: usize = 64;
const MOST_VIEWS: usize = 1024;

#[derive(Default)]
pub(crate) struct Handles {
    views: HashMap<wgpu::TextureView, u64>,
    samplers: HashMap<wgpu::Sampler, u64>,
    textures: HashSet<wgpu::Texture>,
    bytes: u64,
    /// Whether one was turned away that would fit once the rest is forgotten.
    pub is_full: bool,
}

impl Handles {
    /// A number that no other view has had, if there is room.
    pub(super) fn view(&mut self, view: &wgpu::TextureView) -> Option<u64> {
        if let Some(&id) = self.views.get(view) {
            return Some(id);
        }
        let texture = view.texture();
        let bytes = if self.textures.contains(texture) { 0 } else { bytes(texture) };
        if self.bytes + bytes > MOST_BYTES || self.views.len() >= MOST_VIEWS {
            self.is_full |= bytes <= MOST_BYTES;
            return None;
        }
        self.bytes += bytes;
        self.textures.insert(texture.clone());
        Some(*self.views.entry(view.clone()).or_insert_with(unique_id))
    }

    pub(super) fn sampler(&mut self, sampler: &wgpu::Sampler) -> Option<u64> {
        if let Some(&id) = self.samplers.get(sampler) {
            return Some(id);
        }
        self.is_full |= self.samplers.len() >= MOST_SAMPLERS;
        (!self.is_full).then(|| *self.samplers.entry(sampler.clone()).or_insert_with(unique_id))
    }
}

fn bytes(texture: &wgpu::Texture) -> u64 {
    let sizes = (0..texture.mip_level_count())
        .map(|level| texture.size().mip_level_size(level, texture.dimension()));
    let bytes = sizes.map(|size| texture.format().theoretical_memory_footprint(size));
    bytes.sum::<u64>() * u64::from(texture.sample_count())
}
