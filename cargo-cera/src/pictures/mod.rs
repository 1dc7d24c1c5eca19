//! A texture as a PNG file.

mod texel;

use std::fs::File;
use std::io::{BufReader, Write};

use anyhow::{Context, Result, bail, ensure};
use cera_contract::{Sample, TextureDimension};
use cera_runtime::{Gpu, wgpu};
use png::{BitDepth, ColorType};
use texel::Texel;

use crate::arrays::{Format, Place};

/// The most bytes that a file may unpack to.
const MOST_BYTES: usize = 1 << 31;

/// What a texture will hold.
pub struct Picture {
    /// The height and the width.
    pub axes: [usize; 2],
    texel: Texel,
    usage: wgpu::TextureUsages,
    /// Its file and its texels, row by row. Without them it starts as zeros.
    pub input: Option<(Place, Vec<u8>)>,
}

impl Picture {
    pub fn blank(texture: &cera_contract::Texture, axes: [usize; 2], deep: bool) -> Result<Self> {
        use wgpu::TextureUsages as Usages;
        ensure!(
            texture.dimension == TextureDimension::D2 && !texture.multisampled,
            "the command line binds only 2-D textures of one layer and one sample"
        );
        let usage = match texture.sample {
            Sample::Storage { atomic: true, .. } => {
                Usages::STORAGE_BINDING | Usages::STORAGE_ATOMIC
            }
            Sample::Storage { .. } => Usages::STORAGE_BINDING,
            _ => Usages::TEXTURE_BINDING,
        };
        let usage = usage | Usages::COPY_SRC | Usages::COPY_DST;
        Ok(Picture { axes, texel: Texel::new(&texture.sample, deep)?, usage, input: None })
    }

    pub fn read(texture: &cera_contract::Texture, place: Place) -> Result<Self> {
        ensure!(place.format == Format::Png, "a texture takes a .png file");
        let limits = png::Limits { bytes: MOST_BYTES };
        let file = BufReader::new(File::open(&place.path)?);
        let mut decoder = png::Decoder::new_with_limits(file, limits);
        decoder.set_transformations(png::Transformations::EXPAND);
        let mut reader = decoder.read_info()?;
        ensure!(!reader.info().is_animated(), "it is an animation");
        let size = reader.output_buffer_size().filter(|&size| size <= MOST_BYTES);
        let mut pixels = vec![0; size.context("it has more than 2 GiB of pixels")?];
        let frame = reader.next_frame(&mut pixels)?;
        let deep = frame.bit_depth == BitDepth::Sixteen;
        let picture = Picture::blank(texture, [frame.height as usize, frame.width as usize], deep)?;

        let (width, most) = if deep { (2, u16::MAX) } else { (1, u8::MAX.into()) };
        let mut texels = Vec::new();
        for (at, bytes) in pixels.chunks_exact(width * frame.color_type.samples()).enumerate() {
            let get = |channel: usize| {
                bytes[channel * width..][..width]
                    .iter()
                    .fold(0, |it, &byte| it << 8 | u16::from(byte))
            };
            let pixel = match frame.color_type {
                ColorType::Grayscale => [get(0), get(0), get(0), most],
                ColorType::GrayscaleAlpha => [get(0), get(0), get(0), get(1)],
                ColorType::Rgb => [get(0), get(1), get(2), most],
                ColorType::Rgba => [0, 1, 2, 3].map(get),
                ColorType::Indexed => bail!("its palette cannot be read"),
            };
            picture.texel.pack(pixel, most, &mut texels).map_err(|it| picture.at(at, &it))?;
        }
        Ok(Picture { input: Some((place, texels)), ..picture })
    }

    fn at(&self, index: usize, error: &anyhow::Error) -> anyhow::Error {
        let (x, y) = (index % self.axes[1], index / self.axes[1]);
        anyhow::anyhow!("the pixel at x = {x}, y = {y} {error}")
    }

    pub fn upload(&self, gpu: &Gpu) -> Result<wgpu::TextureView> {
        let ([height, width], most) = (self.axes, gpu.device().limits().max_texture_dimension_2d);
        ensure!(
            self.axes.iter().all(|extent| (1..=most as usize).contains(extent)),
            "it is {width} by {height}, but a side has from 1 to {most} texels on this device"
        );
        let size =
            wgpu::Extent3d { width: width as u32, height: height as u32, depth_or_array_layers: 1 };
        let filters = [wgpu::ErrorFilter::OutOfMemory, wgpu::ErrorFilter::Validation];
        let [outer, inner] = filters.map(|filter| gpu.device().push_error_scope(filter));
        let texture = gpu.device().create_texture(&wgpu::TextureDescriptor {
            label: None,
            size,
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: self.texel.format,
            usage: self.usage,
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        if let Some((_, texels)) = &self.input {
            let layout = rows(width * self.texel.size());
            gpu.queue().write_texture(texture.as_image_copy(), texels, layout, size);
        }
        let view = texture.create_view(&Default::default());
        match [inner, outer].map(|scope| pollster::block_on(scope.pop())) {
            [_, Some(error)] | [Some(error), _] => bail!("{error}"),
            [None, None] => Ok(view),
        }
    }

    /// Writes what `view` holds by now as a PNG file.
    pub fn write(&self, gpu: &Gpu, view: &wgpu::TextureView, file: &mut dyn Write) -> Result<()> {
        let (texel, texture, [height, width]) = (self.texel, view.texture(), self.axes);
        let row = width * texel.size();
        let stride = row.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT as usize);
        let buffer = gpu.zeros::<u8>(stride * height)?;
        let mut encoder = gpu.device().create_command_encoder(&Default::default());
        let target = wgpu::TexelCopyBufferInfo { buffer: buffer.raw(), layout: rows(stride) };
        encoder.copy_texture_to_buffer(texture.as_image_copy(), target, texture.size());
        gpu.queue().submit([encoder.finish()]);
        let texels = gpu.download(&buffer)?;

        let colour = match texel.channels() {
            1 => ColorType::Grayscale,
            2 => ColorType::Rgb,
            _ => ColorType::Rgba,
        };
        let mut pixels = Vec::new();
        let texels = texels.chunks(stride).flat_map(|it| it[..row].chunks(texel.size()));
        for (at, bytes) in texels.enumerate() {
            let pixel = texel.unpack(bytes).map_err(|it| self.at(at, &it))?;
            for value in &pixel[..colour.samples()] {
                pixels.extend(&value.to_be_bytes()[usize::from(!texel.is_deep())..]);
            }
        }
        let mut encoder = png::Encoder::new(file, texture.width(), texture.height());
        encoder.set_color(colour);
        encoder.set_depth(if texel.is_deep() { BitDepth::Sixteen } else { BitDepth::Eight });
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&pixels)?;
        Ok(writer.finish()?)
    }
}

fn rows(bytes: usize) -> wgpu::TexelCopyBufferLayout {
    wgpu::TexelCopyBufferLayout {
        offset: 0,
        bytes_per_row: Some(bytes as u32),
        rows_per_image: None,
    }
}

/// The sampler that every binding gets: linear, and clamped at the edges.
pub fn sampler(gpu: &Gpu) -> wgpu::Sampler {
    let (mag_filter, min_filter) = (wgpu::FilterMode::Linear, wgpu::FilterMode::Linear);
    gpu.device().create_sampler(&wgpu::SamplerDescriptor {
        mag_filter,
        min_filter,
        ..Default::default()
    })
}

/// Reads `WIDTHxHEIGHT` as the height and the width.
#[derive(Clone, Copy)]
pub struct Size(pub [usize; 2]);

impl std::str::FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let axes =
            text.split_once(['x', '×']).and_then(|(w, h)| Some([h.parse().ok()?, w.parse().ok()?]));
        axes.map(Size).ok_or("write the width and the height, as in 640x480")
    }
}
