//! wgpu's views and samplers, as the interpreter takes them.

use std::ops::Range;

use cera_interp::Address;
use naga::StorageFormat;
use wgpu::{AddressMode, CompareFunction, FilterMode, SamplerBorderColor, TextureFormat};

use crate::device::cpu::{Sampler, View};
use crate::error::{Misuse, Place, Result};
use crate::launch::view_dimension;

/// The texels of one view. The interpreter works on a copy, in which they follow each other.
pub(super) struct Texels {
    view: View,
    name: String,
    is_written: bool,
    pub layout: cera_interp::Texture,
}

impl Texels {
    /// Makes the checks that a device makes when it binds a view beside the `earlier` ones.
    pub fn new(
        view: &View,
        declared: &cera_contract::Texture,
        is_written: bool,
        place: Place<'_>,
        earlier: &[Texels],
    ) -> Result<Self> {
        let (has, needs) = (view.dimension, view_dimension(declared.dimension));
        let levels = view.levels.len() as u32;
        if levels == 0 {
            return place.wrong_kind("a view that could not be made", "a valid one");
        }
        if has != needs {
            return place.wrong_kind(format!("a {has:?} view"), format!("a {needs:?} view"));
        }
        if levels > 1 && matches!(declared.sample, cera_contract::Sample::Storage { .. }) {
            return place.wrong_kind(format!("a view of {levels} mip levels"), "a single one");
        }
        let meet = |a: &Range<u32>, b: &Range<u32>| a.start < b.end && b.start < a.end;
        let shared = earlier.iter().find(|other| {
            (is_written || other.is_written)
                && other.view.texture.is(&view.texture)
                && meet(&other.view.levels, &view.levels)
                && meet(&other.view.layers, &view.layers)
        });
        if let Some(other) = shared {
            let (name, other) =
                if is_written { (place.name, &*other.name) } else { (&*other.name, place.name) };
            return Place { name, ..place }.refuse(Misuse::Aliased { other: other.into() });
        }
        let Some(format) = format(view.format.remove_srgb_suffix()) else {
            let has = format!("a texture of format {:?}", view.format);
            return place.wrong_kind(has, "one that the interpreter can read");
        };
        let size = view.texture.extent(view.levels.start);
        let depth = match has {
            wgpu::TextureViewDimension::D3 => size.depth_or_array_layers,
            _ => view.layers.len() as u32,
        };
        let (srgb, samples) = (view.format.has_srgb_suffix(), view.texture.descriptor.sample_count);
        let extent = [size.width, size.height, depth];
        let layout = cera_interp::Texture { format, srgb, extent, levels, samples };
        Ok(Texels { view: view.clone(), name: place.name.into(), is_written, layout })
    }

    /// The view's bytes among the `len` of a mip level.
    fn part(&self, len: usize) -> Range<usize> {
        let layer = len / self.view.texture.descriptor.array_layer_count() as usize;
        layer * self.view.layers.start as usize..layer * self.view.layers.end as usize
    }

    /// The copy, unless the texture has been destroyed.
    pub fn gather(&self) -> Option<Vec<u8>> {
        let (levels, mut copy) = (self.view.texture.levels(), Vec::new());
        for level in self.view.levels.clone() {
            let texels = levels.get(level as usize).filter(|texels| !texels.is_empty())?;
            copy.extend_from_slice(&texels[self.part(texels.len())]);
        }
        Some(copy)
    }

    /// Puts the copy back, if the kernel may have changed it. Such a view has one level.
    pub fn scatter(&self, copy: &[u8]) {
        let mut levels = self.view.texture.levels();
        if let Some(texels) = levels.get_mut(self.view.levels.start as usize)
            && self.is_written
        {
            let part = self.part(texels.len());
            texels[part].copy_from_slice(copy);
        }
    }
}

fn format(format: TextureFormat) -> Option<StorageFormat> {
    macro_rules! same_names {
        ($($name:ident)*) => {
            match format {
                $(TextureFormat::$name => Some(StorageFormat::$name),)*
                TextureFormat::Depth16Unorm => Some(StorageFormat::R16Unorm),
                // Those that nothing can copy into hold only zeros.
                _ if format.has_depth_aspect() => Some(StorageFormat::R32Float),
                _ => None,
            }
        };
    }
    same_names!(
        R8Unorm R8Snorm R8Uint R8Sint Rg8Unorm Rg8Snorm Rg8Uint Rg8Sint
        Rgba8Unorm Rgba8Snorm Rgba8Uint Rgba8Sint Bgra8Unorm
        R16Unorm R16Snorm R16Uint R16Sint R16Float Rg16Unorm Rg16Snorm Rg16Uint Rg16Sint Rg16Float
        Rgba16Unorm Rgba16Snorm Rgba16Uint Rgba16Sint Rgba16Float
        R32Uint R32Sint R32Float Rg32Uint Rg32Sint Rg32Float Rgba32Uint Rgba32Sint Rgba32Float
        Rgb10a2Uint Rgb10a2Unorm Rg11b10Ufloat R64Uint
    )
}

/// `comparison` is whether the kernel declares a `sampler_comparison`.
pub(super) fn sampler(
    Sampler(it): &Sampler,
    comparison: bool,
    place: Place<'_>,
) -> Result<cera_interp::Sampler> {
    if it.compare.is_some() != comparison {
        let kind = |compares| if compares { "a comparison sampler" } else { "a plain sampler" };
        return place.wrong_kind(kind(!comparison), kind(comparison));
    }
    let address = |mode| match mode {
        AddressMode::ClampToEdge => Address::Clamp,
        AddressMode::Repeat => Address::Repeat,
        AddressMode::MirrorRepeat => Address::Mirror,
        AddressMode::ClampToBorder => Address::Border,
    };
    Ok(cera_interp::Sampler {
        address: [it.address_mode_u, it.address_mode_v, it.address_mode_w].map(address),
        linear_mag: it.mag_filter == FilterMode::Linear,
        linear_min: it.min_filter == FilterMode::Linear,
        linear_mip: it.mipmap_filter == wgpu::MipmapFilterMode::Linear,
        lod: Some([it.lod_min_clamp, it.lod_max_clamp]),
        compare: match it.compare.unwrap_or(CompareFunction::Never) {
            CompareFunction::Never => [false; 3],
            CompareFunction::Less => [true, false, false],
            CompareFunction::Equal => [false, true, false],
            CompareFunction::LessEqual => [true, true, false],
            CompareFunction::Greater => [false, false, true],
            CompareFunction::NotEqual => [true, false, true],
            CompareFunction::GreaterEqual => [false, true, true],
            CompareFunction::Always => [true; 3],
        },
        border: match it.border_color {
            Some(SamplerBorderColor::OpaqueBlack) => [0.0, 0.0, 0.0, 1.0],
            Some(SamplerBorderColor::OpaqueWhite) => [1.0; 4],
            _ => [0.0; 4],
        },
    })
}
