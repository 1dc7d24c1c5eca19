//! Textures: their place in a layout, and whether a view suits it.

use cera_contract::{Access, Sample, Scope, Texture, TextureDimension};
use wgpu::{TextureFormat, TextureSampleType, TextureUsages, TextureViewDimension};

use super::request::Request;
use super::{Kernel, Resource};
use crate::device::Device;
use crate::error::{Misuse, Place, Result};

/// The layout entry's type, or `None` for a format that wgpu cannot store to.
pub(super) fn binding_type(texture: &Texture, access: Access) -> Option<wgpu::BindingType> {
    let view_dimension = view_dimension(texture.dimension);
    let sample_type = match &texture.sample {
        &Sample::Float { sampled } => TextureSampleType::Float { filterable: sampled },
        Sample::Sint => TextureSampleType::Sint,
        Sample::Uint => TextureSampleType::Uint,
        Sample::Depth => TextureSampleType::Depth,
        Sample::Storage { format, atomic } => {
            let access = match access {
                _ if *atomic => wgpu::StorageTextureAccess::Atomic,
                Access::Read => wgpu::StorageTextureAccess::ReadOnly,
                Access::Write => wgpu::StorageTextureAccess::WriteOnly,
                Access::ReadWrite => wgpu::StorageTextureAccess::ReadWrite,
            };
            let format = storage_format(format)?;
            return Some(wgpu::BindingType::StorageTexture { access, format, view_dimension });
        }
    };
    let multisampled = texture.multisampled;
    Some(wgpu::BindingType::Texture { sample_type, view_dimension, multisampled })
}

/// Checks what a view's texture shows. wgpu checks the view itself when it is bound.
pub(super) fn check(
    device: &Device,
    place: Place<'_>,
    declared: &Texture,
    view: &wgpu::TextureView,
) -> Result<()> {
    let texture = view.texture();
    let usage = match declared.sample {
        Sample::Storage { atomic: true, .. } => {
            TextureUsages::STORAGE_BINDING | TextureUsages::STORAGE_ATOMIC
        }
        Sample::Storage { .. } => TextureUsages::STORAGE_BINDING,
        _ => TextureUsages::TEXTURE_BINDING,
    };
    if let Some((missing, _)) = usage.difference(texture.usage()).iter_names().next() {
        return place.refuse(Misuse::Usage(missing));
    }
    let (has, needs) = (texture.dimension(), view_dimension(declared.dimension));
    if has != needs.compatible_texture_dimension() {
        return place.wrong_kind(format!("a {has:?} texture"), format!("a {needs:?} view"));
    }
    if (texture.sample_count() > 1) != declared.multisampled {
        let has = format!("a texture with a sample count of {}", texture.sample_count());
        let needs = if declared.multisampled { "a multisampled one" } else { "a count of 1" };
        return place.wrong_kind(has, needs);
    }
    let format = texture.format();
    // A format with several aspects has no one sample type: its view decides.
    let sample = format.sample_type(None, Some(device.raw.features()));
    let needs = match (&declared.sample, sample) {
        (Sample::Storage { format: needs, .. }, _)
            if name(format.remove_srgb_suffix()) != *needs =>
        {
            needs
        }
        (Sample::Storage { .. }, _)
        | (_, None)
        | (Sample::Float { .. }, Some(TextureSampleType::Float { filterable: true }))
        | (Sample::Float { sampled: false }, Some(TextureSampleType::Float { .. }))
        | (Sample::Float { sampled: false } | Sample::Depth, Some(TextureSampleType::Depth))
        | (Sample::Sint, Some(TextureSampleType::Sint))
        | (Sample::Uint, Some(TextureSampleType::Uint)) => return Ok(()),
        (Sample::Float { sampled: true }, _) => "a float format that this device can filter",
        (Sample::Float { .. }, _) => "a float format",
        (Sample::Sint, _) => "a signed integer format",
        (Sample::Uint, _) => "an unsigned integer format",
        (Sample::Depth, _) => "a depth format",
    };
    place.wrong_kind(format!("a texture of format {}", name(format)), needs)
}

/// Checks each texture against the shape that the header gives it.
///
/// wgpu does not tell which mip level and layers a view covers, so any of its texture's will do.
pub(super) fn check_shapes(request: &Request<'_>, scope: &Scope<'_>) -> Result<()> {
    let bindings = request.call.kernel.contract().bindings.iter().zip(request.call.bindings);
    for (binding, bound) in bindings {
        let (cera_contract::Resource::Texture(declared), Resource::Texture(view)) =
            (&binding.resource, bound.0)
        else {
            continue;
        };
        let Some(shape) = &declared.shape else { continue };
        let (needs, texture) = (scope.extents(&binding.name, shape)?, view.texture());
        let rank = declared.dimension.axes().len();
        let has_layers = rank == 3 && declared.dimension != TextureDimension::D3;
        let extents = |level| {
            let size = texture.size().mip_level_size(level, texture.dimension());
            [size.depth_or_array_layers, size.height, size.width].map(u64::from)[3 - rank..]
                .to_vec()
        };
        let fits = |has: Vec<u64>| match needs[..] {
            [texels] => {
                let (all, layer) = (has.iter().product::<u64>(), has[1..].iter().product::<u64>());
                all == texels
                    || (all > texels && (shape.at_least || (has_layers && texels % layer == 0)))
            }
            _ => has.iter().zip(&needs).enumerate().all(|(axis, (has, needs))| {
                has == needs || (has > needs && (shape.at_least || (has_layers && axis == 0)))
            }),
        };
        if !(0..texture.mip_level_count()).map(extents).any(fits) {
            let text = |extents: &[u64]| {
                extents.iter().fold(String::new(), |text, it| format!("{text}[{it}]"))
            };
            let (has, needs) = (text(&extents(0)), text(&needs));
            let place = request.place(&binding.name);
            return place
                .wrong_kind(format!("a texture of {has} texels"), format!("{shape} = {needs}"));
        }
    }
    Ok(())
}

/// A texture's size, as the axes of the shape that its header gives.
pub struct Extents {
    axes: [usize; 3],
    rank: usize,
}

impl Extents {
    /// The width is last.
    pub fn axes(&self) -> &[usize] {
        &self.axes[3 - self.rank..]
    }
}

/// The size of `view`, for the binding at `index` of a call.
pub fn extents(kernel: &Kernel, index: usize, view: &wgpu::TextureView) -> Result<Extents> {
    let (contract, texture) = (kernel.contract(), view.texture());
    let binding = &contract.bindings[index];
    if let levels @ 2.. = texture.mip_level_count() {
        let needs = "one level for a call, as wgpu does not tell which a view covers: launch it with its size";
        let place = Place { subject: &contract.name, name: &binding.name };
        return place.wrong_kind(format!("a texture of {levels} mip levels"), needs);
    }
    let is_volume = texture.dimension() == wgpu::TextureDimension::D3;
    let depth = if is_volume { texture.depth_or_array_layers() } else { 1 };
    let axes = [depth, texture.height(), texture.width()].map(|extent| extent as usize);
    Ok(match binding.any_shape().map_or(1, |shape| shape.axes.len().min(3)) {
        1 => Extents { axes: [1, 1, axes.into_iter().fold(1, usize::saturating_mul)], rank: 1 },
        rank => Extents { axes, rank },
    })
}

/// Whether a written texture is bound twice. That is fine for different mip levels or layers, but
/// only wgpu knows which a view covers.
pub(super) fn may_conflict(request: &Request<'_>) -> bool {
    let bindings = request.call.kernel.contract().bindings.iter().zip(request.call.bindings);
    let textures = bindings.filter_map(|(binding, bound)| match bound.0 {
        Resource::Texture(view) => Some((view.texture(), binding.access.writes())),
        _ => None,
    });
    let uses = |texture| textures.clone().filter(|(other, _)| *other == texture).count();
    textures.clone().any(|(texture, written)| written && uses(texture) > 1)
}

pub(crate) fn view_dimension(dimension: TextureDimension) -> TextureViewDimension {
    match dimension {
        TextureDimension::D1 => TextureViewDimension::D1,
        TextureDimension::D2 => TextureViewDimension::D2,
        TextureDimension::D2Array => TextureViewDimension::D2Array,
        TextureDimension::D3 => TextureViewDimension::D3,
        TextureDimension::Cube => TextureViewDimension::Cube,
        TextureDimension::CubeArray => TextureViewDimension::CubeArray,
    }
}

/// A format as WGSL spells it.
fn name(format: TextureFormat) -> String {
    format!("{format:?}").to_lowercase()
}

fn storage_format(wgsl: &str) -> Option<TextureFormat> {
    use TextureFormat::*;
    #[rustfmt::skip]
    let formats = [
        R8Unorm, R8Snorm, R8Uint, R8Sint, Rg8Unorm, Rg8Snorm, Rg8Uint, Rg8Sint,
        Rgba8Unorm, Rgba8Snorm, Rgba8Uint, Rgba8Sint, Bgra8Unorm,
        R16Unorm, R16Snorm, R16Uint, R16Sint, R16Float,
        Rg16Unorm, Rg16Snorm, Rg16Uint, Rg16Sint, Rg16Float,
        Rgba16Unorm, Rgba16Snorm, Rgba16Uint, Rgba16Sint, Rgba16Float,
        R32Uint, R32Sint, R32Float, Rg32Uint, Rg32Sint, Rg32Float,
        Rgba32Uint, Rgba32Sint, Rgba32Float, Rgb10a2Uint, Rgb10a2Unorm, Rg11b10Ufloat, R64Uint,
    ];
    formats.into_iter().find(|&format| name(format) == wgsl)
}
