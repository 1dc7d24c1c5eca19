//! Makes the bind groups of a validated launch.

use wgpu::BindingResource;

use super::Resource;
use super::layout::Layout;
use super::request::{Request, Target};
use crate::device::{Device, PARAMS_USAGE, Range};
use crate::error::Result;

pub(crate) struct BindGroups {
    /// One for each of the layout's groups.
    pub raw: Vec<wgpu::BindGroup>,
    /// The allocations that they keep alive.
    pub buffers: Box<[u64]>,
    /// One for each of the contract's bindings.
    entries: Vec<Entry>,
    writes: Box<[bool]>,
}

enum Entry {
    Buffer(Range),
    Texture(wgpu::TextureView),
    Sampler(wgpu::Sampler),
}

impl Entry {
    fn range(&self) -> Option<&Range> {
        match self {
            Entry::Buffer(range) => Some(range),
            _ => None,
        }
    }
}

impl BindGroups {
    /// `ranges` has the bytes to bind for each binding.
    pub(super) fn new(
        device: &Device,
        request: &Request<'_>,
        layout: &Layout,
        ranges: &[std::ops::Range<u64>],
        uniforms: &[u8],
    ) -> Result<Self> {
        let contract = request.call.kernel.contract();
        let name = contract.name.as_str();
        let given = contract.bindings.iter().zip(request.call.bindings).zip(ranges);
        let entries = given.map(|((binding, bound), range)| {
            Ok(match bound.0 {
                // wgpu binds no empty range, so one zeroed element stands in for an empty buffer.
                Resource::Buffer { .. } if range.is_empty() => {
                    let size = binding.buffer().map_or(1, |layout| layout.min_size.max(1));
                    let size = u64::from(size).next_multiple_of(4);
                    let buffer = device.create_buffer(name, PARAMS_USAGE, size, &[])?;
                    Entry::Buffer(Range::whole(buffer))
                }
                Resource::Buffer { region, .. } => Entry::Buffer(Range {
                    buffer: region.raw().clone(),
                    offset: range.start,
                    size: range.end - range.start,
                }),
                Resource::Texture(view) => Entry::Texture(view.clone()),
                Resource::Sampler(sampler) => Entry::Sampler(sampler.clone()),
            })
        });
        let mut groups = BindGroups {
            raw: Vec::new(),
            buffers: request.regions().map(|region| region.allocation.id).collect(),
            entries: entries.collect::<Result<_>>()?,
            writes: contract.bindings.iter().map(|binding| binding.access.writes()).collect(),
        };
        groups.raw = match request.target {
            Target::Pass if !uniforms.is_empty() => {
                groups.with_own_params(device, name, layout, uniforms)?
            }
            _ => groups.with_params(device, name, layout, &device.ring)?,
        };
        Ok(groups)
    }

    /// The memory of each buffer.
    pub fn ranges(&self) -> impl Iterator<Item = &Range> {
        self.entries.iter().filter_map(Entry::range)
    }

    /// What the kernel writes. `None` stands for a texture.
    pub fn outputs(&self) -> impl Iterator<Item = Option<&Range>> {
        let written = self.entries.iter().zip(&self.writes).filter(|(_, writes)| **writes);
        written.map(|(entry, _)| entry.range())
    }

    /// Whether they hold a texture or a sampler.
    pub fn has_handles(&self) -> bool {
        self.entries.iter().any(|entry| entry.range().is_none())
    }

    pub fn textures(&self) -> impl Iterator<Item = wgpu::Texture> {
        self.entries.iter().filter_map(|entry| match entry {
            Entry::Texture(view) => Some(view.texture().clone()),
            _ => None,
        })
    }

    /// The same resources, with `uniforms` in a new buffer that never changes.
    pub fn with_own_params(
        &self,
        device: &Device,
        name: &str,
        layout: &Layout,
        uniforms: &[u8],
    ) -> Result<Vec<wgpu::BindGroup>> {
        let params =
            device.create_buffer(name, PARAMS_USAGE, uniforms.len() as u64, &[uniforms])?;
        self.with_params(device, name, layout, &params)
    }

    pub(super) fn with_params(
        &self,
        device: &Device,
        name: &str,
        layout: &Layout,
        params: &wgpu::Buffer,
    ) -> Result<Vec<wgpu::BindGroup>> {
        let resource = |place: usize| match &self.entries[place] {
            Entry::Buffer(range) => range.binding(),
            Entry::Texture(view) => BindingResource::TextureView(view),
            Entry::Sampler(sampler) => BindingResource::Sampler(sampler),
        };
        device.guard(name, |raw| layout.bind(raw, name, params, device.alarm.armed(), resource))
    }
}
