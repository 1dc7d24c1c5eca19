//! Bind group layouts, made from the contract rather than guessed from the shader.

use std::num::NonZeroU64;

use cera_contract::{
    Binding, Block, BufferSpace, Contract, Params, ParamsLocation, Plan, Program, Resource, Sample,
    Texture, Views,
};
use wgpu::{BindingType, BufferBindingType, SamplerBindingType};

use super::pipeline::Form;
use super::views::{self, Sharing};
use super::watch::Watch;
use super::{buffers, put, textures};
use crate::device::{Device, Range};
use crate::error::{Error, Result};

/// The most bindings that an offset moves: the blocks of the params, and the grid.
pub(super) const MOST_DYNAMIC: usize = Params::MOST_BLOCKS + 1;

/// How the values that the runtime itself binds are laid out: the params, then the asked-for grid
/// with the table of views.
#[derive(Clone, Copy)]
pub(super) struct Uniforms {
    /// All blocks of the params. It is zero if the only one is the immediates.
    pub params_size: u32,
    pub grid_offset: Option<u32>,
    /// The room for both, such that the next launch's can follow.
    pub size: u32,
}

impl Uniforms {
    pub fn of(program: &Program, form: Form<'_>, limits: &wgpu::Limits) -> Self {
        let alignment = buffers::alignment(limits);
        let last = program.contract.blocks().filter(|it| it.location.slot().is_some()).last();
        let params_size = last.map_or(0, |block| block.offset + bound_size(block));
        let end = params_size.next_multiple_of(alignment);
        let grid_offset = (form != Form::Plain).then_some(end);
        let added = views::uniform_size(&program.contract).next_multiple_of(alignment);
        Uniforms { params_size, grid_offset, size: end + grid_offset.map_or(0, |_| added) }
    }

    pub fn pack(self, plan: &Plan, table: &[[u32; 4]]) -> Vec<u8> {
        let mut bytes = vec![0; self.size as usize];
        if self.params_size > 0 {
            bytes[..plan.params.len()].copy_from_slice(&plan.params);
        }
        if let Some(offset) = self.grid_offset {
            put(&mut bytes, offset as usize, plan.dispatch);
            let (start, table) = (offset + 16 * Views::FIRST, bytemuck::cast_slice(table));
            bytes[start as usize..][..table.len()].copy_from_slice(table);
        }
        bytes
    }
}

/// The bytes that are bound for a block of the params.
fn bound_size(block: Block) -> u32 {
    block.size.max(1).next_multiple_of(16)
}

/// One entry of one bind group.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub group: u32,
    pub index: u32,
    pub ty: BindingType,
    pub source: Source,
}

/// What fills a [`Slot`].
#[derive(Clone, Copy)]
pub(super) enum Source {
    /// The caller's resource for the contract's binding at this place.
    Binding(usize),
    /// A range of the launch's [`Uniforms`], moved by a dynamic offset unless it is pinned.
    Uniforms { offset: u32, size: u32 },
    /// The alarm, for a kernel that is watched.
    Alarm,
}

/// Every slot of one form of a kernel.
pub(super) fn slots(device: &Device, program: &Program, form: Form<'_>) -> Result<Vec<Slot>> {
    let contract = &program.contract;
    let mut slots = Vec::new();
    for (place, binding) in contract.bindings.iter().enumerate() {
        let mut ty = binding_type(contract, binding).ok_or_else(|| Error::Backend {
            subject: contract.name.clone(),
            message: format!("wgpu has no storage textures of the format of {}", binding.name),
        })?;
        match (form.sharing().get(place), &mut ty) {
            (Some(Sharing::Through(_)), _) => continue,
            (Some(Sharing::Writable), BindingType::Buffer { ty, .. }) => {
                *ty = BufferBindingType::Storage { read_only: false };
            }
            _ => {}
        }
        let Binding { group, index, .. } = *binding;
        slots.push(Slot { group, index, ty, source: Source::Binding(place) });
    }
    if let Some(Watch { index, .. }) = Watch::of(device, program)? {
        let ty = BufferBindingType::Storage { read_only: false };
        let ty = BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
        slots.push(Slot { group: 0, index, ty, source: Source::Alarm });
    }
    let mut add = |group, index, ty, offset, size: u32| {
        let min_binding_size = NonZeroU64::new(size.into());
        let ty = BindingType::Buffer { ty, has_dynamic_offset: true, min_binding_size };
        slots.push(Slot { group, index, ty, source: Source::Uniforms { offset, size } });
    };
    let uniforms = Uniforms::of(program, form, &device.limits);
    for block in contract.blocks() {
        let (group, index, ty) = match block.location {
            ParamsLocation::Storage { group, index } => {
                (group, index, BufferBindingType::Storage { read_only: true })
            }
            ParamsLocation::Uniform { group, index } => (group, index, BufferBindingType::Uniform),
            ParamsLocation::Immediate => continue,
        };
        add(group, index, ty, block.offset, bound_size(block));
    }
    if let Some((folded, offset)) = program.folded.as_ref().zip(uniforms.grid_offset) {
        add(0, folded.index, BufferBindingType::Uniform, offset, views::uniform_size(contract));
    }
    slots.sort_by_key(|slot| (slot.group, slot.index));
    Ok(slots)
}

fn binding_type(contract: &Contract, binding: &Binding) -> Option<BindingType> {
    Some(match &binding.resource {
        Resource::Buffer(layout) => BindingType::Buffer {
            ty: match layout.space {
                BufferSpace::Uniform => BufferBindingType::Uniform,
                BufferSpace::Storage => {
                    BufferBindingType::Storage { read_only: !binding.access.writes() }
                }
            },
            has_dynamic_offset: false,
            // A schedule may declare a buffer of scalars as one of vectors, whose least size is greater.
            min_binding_size: NonZeroU64::new(layout.min_size.into())
                .filter(|size| size.get() > 4 || layout.space == BufferSpace::Uniform),
        },
        Resource::Texture(texture) => textures::binding_type(texture, binding.access)?,
        Resource::Sampler { comparison: true } => {
            BindingType::Sampler(SamplerBindingType::Comparison)
        }
        Resource::Sampler { comparison: false } => {
            // Depth and integer textures cannot be used with a sampler that may filter.
            let filters = contract.bindings.iter().any(|other| {
                let sampled = Sample::Float { sampled: true };
                matches!(&other.resource, Resource::Texture(Texture { sample, .. }) if *sample == sampled)
            });
            BindingType::Sampler(match filters {
                true => SamplerBindingType::Filtering,
                false => SamplerBindingType::NonFiltering,
            })
        }
    })
}

/// The bytes of immediates that a kernel takes.
pub(super) fn immediate_size(contract: &Contract) -> u32 {
    let params = contract.params.iter().find(|params| params.location == ParamsLocation::Immediate);
    params.map_or(0, |params| params.size.next_multiple_of(4))
}

/// The layout of one form of a kernel.
pub(crate) struct Layout {
    pub raw: wgpu::PipelineLayout,
    /// The groups that have any entry.
    pub groups: Vec<GroupLayout>,
}

pub(crate) struct GroupLayout {
    pub raw: wgpu::BindGroupLayout,
    pub index: u32,
    slots: Vec<Slot>,
    dynamic_offsets: usize,
}

impl Layout {
    pub(super) fn new(device: &Device, program: &Program, form: Form<'_>) -> Result<Self> {
        Self::of(device, program, slots(device, program, form)?)
    }

    /// The plain form's layout without its dynamic offset, if it has one.
    pub fn pinned(device: &Device, program: &Program) -> Result<Option<Self>> {
        let mut slots = slots(device, program, Form::Plain)?;
        let mut had_one = false;
        for slot in &mut slots {
            if let BindingType::Buffer { has_dynamic_offset, .. } = &mut slot.ty {
                had_one |= std::mem::take(has_dynamic_offset);
            }
        }
        had_one.then(|| Self::of(device, program, slots)).transpose()
    }

    /// A bind group for each group. `resource` gives that of the contract's binding at a place.
    pub fn bind<'a>(
        &self,
        device: &wgpu::Device,
        name: &str,
        params: &'a wgpu::Buffer,
        alarm: Option<&'a Range>,
        resource: impl Fn(usize) -> wgpu::BindingResource<'a>,
    ) -> Vec<wgpu::BindGroup> {
        let entry = |slot: &Slot| {
            let resource = match slot.source {
                Source::Binding(place) => resource(place),
                Source::Uniforms { offset, size } => {
                    let (offset, size) = (offset.into(), NonZeroU64::new(size.into()));
                    let binding = wgpu::BufferBinding { buffer: params, offset, size };
                    wgpu::BindingResource::Buffer(binding)
                }
                Source::Alarm => alarm?.binding(),
            };
            Some(wgpu::BindGroupEntry { binding: slot.index, resource })
        };
        let groups = self.groups.iter().map(|group| {
            tracing::trace!("creating a bind group");
            device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: Some(name),
                layout: &group.raw,
                entries: &group.slots.iter().filter_map(entry).collect::<Vec<_>>(),
            })
        });
        groups.collect()
    }

    /// Sets such `groups`, with the uniforms at `offset` of their buffer, and the immediates.
    #[inline]
    pub fn set(
        &self,
        pass: &mut wgpu::ComputePass<'_>,
        groups: &[wgpu::BindGroup],
        offset: u32,
        immediates: &[u8],
    ) {
        for (layout, group) in self.groups.iter().zip(groups) {
            let offsets = [offset; MOST_DYNAMIC];
            pass.set_bind_group(layout.index, group, &offsets[..layout.dynamic_offsets]);
        }
        if !immediates.is_empty() {
            pass.set_immediates(0, immediates);
        }
    }

    fn of(device: &Device, program: &Program, slots: Vec<Slot>) -> Result<Self> {
        let name = program.contract.name.as_str();
        device.guard(name, |device| {
            let groups = slots.chunk_by(|a, b| a.group == b.group);
            let groups: Vec<_> =
                groups.map(|slots| GroupLayout::new(device, name, slots)).collect();
            let count = groups.last().map_or(0, |group| group.index + 1);
            let by_index: Vec<_> = (0..count)
                .map(|index| {
                    groups.iter().find(|group| group.index == index).map(|group| &group.raw)
                })
                .collect();
            let raw = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label: Some(name),
                bind_group_layouts: &by_index,
                immediate_size: immediate_size(&program.contract),
            });
            Layout { raw, groups }
        })
    }
}

impl GroupLayout {
    fn new(device: &wgpu::Device, name: &str, slots: &[Slot]) -> Self {
        let entry = |slot: &Slot| wgpu::BindGroupLayoutEntry {
            binding: slot.index,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: slot.ty,
            count: None,
        };
        let entries: Vec<_> = slots.iter().map(entry).collect();
        let descriptor = wgpu::BindGroupLayoutDescriptor { label: Some(name), entries: &entries };
        let dynamic = slots.iter().filter(|slot| slot.ty.has_dynamic_offset());
        GroupLayout {
            raw: device.create_bind_group_layout(&descriptor),
            index: slots[0].group,
            slots: slots.to_vec(),
            dynamic_offsets: dynamic.count(),
        }
    }
}
