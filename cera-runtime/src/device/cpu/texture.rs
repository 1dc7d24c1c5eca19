//! Textures, their views, and samplers.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use wgpu::custom::{DispatchTextureView, SamplerInterface, TextureInterface, TextureViewInterface};
use wgpu::{
    Extent3d, TexelCopyBufferLayout, TextureDimension, TextureFormat, TextureUsages,
    TextureViewDimension,
};

use super::{Host, cannot};
use crate::device::lock;

#[derive(Clone, Debug)]
pub(crate) struct Texture {
    pub host: Arc<Host>,
    pub descriptor: wgpu::wgt::TextureDescriptor<(), ()>,
    /// The texels of each mip level in their own format, with no padding: layer by layer, and each
    /// row by row.
    levels: Arc<Mutex<Vec<Vec<u8>>>>,
}

#[derive(Clone, Debug)]
pub(crate) struct View {
    pub texture: Texture,
    pub format: TextureFormat,
    pub dimension: TextureViewDimension,
    pub levels: Range<u32>,
    pub layers: Range<u32>,
}

#[derive(Clone, Debug)]
pub(crate) struct Sampler(pub wgpu::wgt::SamplerDescriptor<()>);

impl TextureViewInterface for View {}
impl SamplerInterface for Sampler {}

impl Texture {
    pub(super) fn new(host: &Arc<Host>, descriptor: &wgpu::TextureDescriptor<'_>) -> Self {
        let descriptor = descriptor.map_label_and_view_formats(|_| (), |_| ());
        let texture = Texture { host: Arc::clone(host), descriptor, levels: Arc::default() };
        if host.check(texture.validate()).is_some() {
            let levels = (0..texture.descriptor.mip_level_count).map(|level| {
                let Extent3d { width, height, depth_or_array_layers } = texture.extent(level);
                let sides = [width, height, depth_or_array_layers, texture.texel_size()];
                host.allocate(sides.map(u64::from).iter().product())
            });
            *texture.levels() = levels.collect();
        }
        texture
    }

    fn validate(&self) -> Result<(), String> {
        let wgpu::wgt::TextureDescriptor { size, dimension, format, mip_level_count, .. } =
            self.descriptor;
        if format.block_dimensions() != (1, 1) || format.is_multi_planar_format() {
            return Err(cannot(&format!("hold a texture of the format {format:?}")));
        }
        let limits = &self.host.limits;
        let most = match dimension {
            TextureDimension::D1 => [limits.max_texture_dimension_1d, 1, 1],
            TextureDimension::D2 => {
                let side = limits.max_texture_dimension_2d;
                [side, side, limits.max_texture_array_layers]
            }
            TextureDimension::D3 => [limits.max_texture_dimension_3d; 3],
        };
        let sides = [size.width, size.height, size.depth_or_array_layers];
        if sides.iter().zip(most).any(|(side, most)| !(1..=most).contains(side)) {
            return Err(format!("a texture's sides are {sides:?}, but must be 1 to {most:?}"));
        }
        if ![1, 2, 4, 8, 16].contains(&self.sample_count()) {
            return Err(format!("a texel cannot have {} samples", self.sample_count()));
        }
        if !(1..=size.max_mips(dimension)).contains(&mip_level_count) {
            return Err(format!("a texture of {sides:?} cannot have {mip_level_count} mip levels"));
        }
        Ok(())
    }

    pub fn levels(&self) -> MutexGuard<'_, Vec<Vec<u8>>> {
        lock(&self.levels)
    }

    pub fn is(&self, other: &Texture) -> bool {
        Arc::ptr_eq(&self.levels, &other.levels)
    }

    pub fn extent(&self, level: u32) -> Extent3d {
        self.descriptor.size.mip_level_size(level, self.descriptor.dimension)
    }

    /// With all its samples. The formats that have no size are those of depth that nothing can copy.
    fn texel_size(&self) -> u32 {
        self.descriptor.format.block_copy_size(None).unwrap_or(4) * self.descriptor.sample_count
    }

    pub(super) fn clear(&self, range: &wgpu::ImageSubresourceRange) {
        let count = self.descriptor.array_layer_count();
        let (levels, layers) =
            (range.mip_range(self.descriptor.mip_level_count), range.layer_range(count));
        for (_, texels) in (0..).zip(self.levels().iter_mut()).filter(|it| levels.contains(&it.0)) {
            let size = (texels.len() / count as usize).max(1);
            let chosen = (0..).zip(texels.chunks_mut(size)).filter(|it| layers.contains(&it.0));
            chosen.for_each(|(_, layer)| layer.fill(0));
        }
    }
}

impl TextureInterface for Texture {
    fn create_view(&self, view: &wgpu::TextureViewDescriptor<'_>) -> DispatchTextureView {
        use TextureViewDimension::{Cube, CubeArray, D1, D2, D2Array, D3};

        let (all_levels, all_layers) =
            (self.mip_level_count(), self.descriptor.array_layer_count());
        let dimension = view.dimension.unwrap_or_else(|| self.descriptor.default_view_dimension());
        let range = |first: u32, count: Option<u32>, all| {
            first..count.map_or(all, |count| first.saturating_add(count))
        };
        let layer_count = view.array_layer_count.or(match dimension {
            D1 | D2 | D3 => Some(1),
            Cube => Some(6),
            D2Array | CubeArray => None,
        });
        let mut levels = range(view.base_mip_level, view.mip_level_count, all_levels);
        let layers = range(view.base_array_layer, layer_count, all_layers);
        let format = view.format.unwrap_or(self.format());
        let suits = match dimension {
            D1 | D2 | D3 => layers.len() == 1,
            Cube => layers.len() == 6,
            D2Array => !layers.is_empty(),
            CubeArray => !layers.is_empty() && layers.len().is_multiple_of(6),
        };
        let verdict = if view.swizzle != Default::default() {
            Err(cannot("swizzle a view"))
        } else if format.remove_srgb_suffix() != self.format().remove_srgb_suffix() {
            Err(format!("a texture of {:?} has no view of {format:?}", self.format()))
        } else if !suits || layers.end > all_layers || levels.is_empty() || levels.end > all_levels
        {
            Err(format!(
                "the texture has no {dimension:?} view of levels {levels:?}, layers {layers:?}"
            ))
        } else {
            Ok(())
        };
        if self.host.check(verdict).is_none() {
            // A launch refuses a view with no levels.
            levels = 0..0;
        }
        DispatchTextureView::custom(View {
            texture: self.clone(),
            format,
            dimension,
            levels,
            layers,
        })
    }

    fn destroy(&self) {
        self.levels().clear();
    }

    fn size(&self) -> Extent3d {
        self.descriptor.size
    }

    fn mip_level_count(&self) -> u32 {
        self.descriptor.mip_level_count
    }

    fn sample_count(&self) -> u32 {
        self.descriptor.sample_count
    }

    fn dimension(&self) -> TextureDimension {
        self.descriptor.dimension
    }

    fn format(&self) -> TextureFormat {
        self.descriptor.format
    }

    fn usage(&self) -> TextureUsages {
        self.descriptor.usage
    }

    fn texture_binding_view_dimension(&self) -> Option<TextureViewDimension> {
        self.descriptor.texture_binding_view_dimension
    }
}

/// The texels that a copy reads or writes.
pub(super) struct Block {
    texture: Texture,
    level: u32,
    origin: wgpu::Origin3d,
    size: Extent3d,
}

impl Block {
    pub fn new(
        host: &Arc<Host>,
        place: wgpu::TexelCopyTextureInfo<'_>,
        size: Extent3d,
        usage: TextureUsages,
    ) -> Result<Self, String> {
        let own = place.texture.as_custom::<Texture>().filter(|it| Arc::ptr_eq(&it.host, host));
        let texture = own.ok_or("the texture belongs to another device")?.clone();
        let (level, origin, format) = (place.mip_level, place.origin, texture.format());
        if !texture.usage().contains(usage) {
            return Err(format!("the texture was created without the usage {usage:?}"));
        }
        if format.block_copy_size(None).is_none() {
            return Err(cannot(&format!("copy a texture of the format {format:?}")));
        }
        let has = texture.extent(level);
        let axes = [
            (origin.x, size.width, has.width),
            (origin.y, size.height, has.height),
            (origin.z, size.depth_or_array_layers, has.depth_or_array_layers),
        ];
        if level >= texture.mip_level_count()
            || axes.iter().any(|&(first, count, has)| first.saturating_add(count) > has)
        {
            return Err(format!("{size:?} at {origin:?} is outside the texture's level {level}"));
        }
        Ok(Block { texture, level, origin, size })
    }

    /// Hands each row of texels to `each`, with its offset in memory of this `layout`. With no
    /// strides in that, the rows follow each other.
    pub fn rows(
        &self,
        layout: TexelCopyBufferLayout,
        mut each: impl FnMut(&mut [u8], u64) -> Result<(), String>,
    ) -> Result<(), String> {
        let (Block { origin, size, .. }, has) = (self, self.texture.extent(self.level));
        let texel = self.texture.texel_size() as usize;
        let row_size = size.width as usize * texel;
        let pitch = layout.bytes_per_row.map_or(row_size as u64, u64::from);
        let height = u64::from(layout.rows_per_image.unwrap_or(size.height));
        let mut levels = self.texture.levels();
        let texels = levels.get_mut(self.level as usize).filter(|texels| !texels.is_empty());
        let texels = texels.ok_or("the texture has been destroyed")?;
        for z in 0..size.depth_or_array_layers {
            for y in 0..size.height {
                let row = (origin.z + z) as usize * has.height as usize + (origin.y + y) as usize;
                let start = (row * has.width as usize + origin.x as usize) * texel;
                let offset = (u64::from(z) * height + u64::from(y)).saturating_mul(pitch);
                each(&mut texels[start..][..row_size], layout.offset.saturating_add(offset))?;
            }
        }
        Ok(())
    }

    /// Takes its texels from `data`.
    pub fn fill(&self, layout: TexelCopyBufferLayout, data: &[u8]) -> Result<(), String> {
        self.rows(layout, |row, offset| {
            let source =
                usize::try_from(offset).ok().and_then(|at| data.get(at..)?.get(..row.len()));
            row.copy_from_slice(source.ok_or("the data ends before the copy into a texture does")?);
            Ok(())
        })
    }
}
