//! Storage textures, sampled textures and samplers.

use cera_runtime::wgpu::{self, TextureDimension, TextureFormat, TextureUsages};

use crate::*;

#[kernel("texels.wgsl", entry = "paint")]
struct Paint;

#[kernel("texels.wgsl", entry = "centre")]
pub struct Centre;

#[kernel("texels.wgsl", entry = "shrink")]
pub struct Shrink;

#[kernel("corner.wgsl")]
struct Corner;

#[kernel("reds.wgsl")]
struct Reds;

pub const CANVAS: wgpu::TextureDescriptor<'static> = wgpu::TextureDescriptor {
    label: None,
    size: wgpu::Extent3d { width: 2, height: 2, depth_or_array_layers: 1 },
    mip_level_count: 2,
    sample_count: 1,
    dimension: TextureDimension::D2,
    format: TextureFormat::Rgba8Unorm,
    usage: TextureUsages::STORAGE_BINDING.union(TextureUsages::TEXTURE_BINDING),
    view_formats: &[],
    texture_binding_view_dimension: None,
};

pub fn level(texture: &wgpu::Texture, base_mip_level: u32) -> wgpu::TextureView {
    let mip_level_count = Some(1);
    texture.create_view(&wgpu::TextureViewDescriptor {
        base_mip_level,
        mip_level_count,
        ..Default::default()
    })
}

fn paint(gpu: &Gpu, canvas: &wgpu::TextureView) -> Result<()> {
    gpu.launch(Paint { canvas, params: PaintParams { workgroups: [2, 2, 1] } })
}

fn centre(gpu: &Gpu, picture: &wgpu::TextureView) -> Result<[f32; 4]> {
    let mag_filter = wgpu::FilterMode::Linear;
    let descriptor =
        wgpu::SamplerDescriptor { mag_filter, min_filter: mag_filter, ..Default::default() };
    let (blend, mut colour) = (gpu.device().create_sampler(&descriptor), gpu.zeros(1)?);
    let params = CentreParams { workgroups: [1; 3] };
    gpu.launch(Centre { picture, blend: &blend, colour: &mut colour, params })?;
    Ok(gpu.download(&colour)?[0].map(|channel| (channel * 10.0).round() / 10.0))
}

#[test]
fn a_texture_has_the_shape_that_its_header_gives() -> Result<()> {
    let gpu = gpu();
    let size = wgpu::Extent3d { width: 4, ..CANVAS.size };
    let texture = gpu.device().create_texture(&wgpu::TextureDescriptor { size, ..CANVAS });
    let launch = |mip, w, h| {
        gpu.launch(Corner { canvas: &level(&texture, mip), params: CornerParams { w, h } })
    };
    launch(0, 4, 2)?;
    launch(1, 2, 1)?;
    assert_eq!(
        launch(0, 2, 4).unwrap_err().to_string(),
        "corner: canvas is a texture of [2][4] texels, needs [h][w] = [4][2]"
    );
    Ok(())
}

#[test]
fn a_call_takes_its_sizes_from_a_texture() -> Result<()> {
    let gpu = gpu();
    let size = wgpu::Extent3d { width: 3, ..CANVAS.size };
    let flat = wgpu::TextureDescriptor { size, mip_level_count: 1, ..CANVAS };
    let canvas = level(&gpu.device().create_texture(&flat), 0);
    gpu.call(CornerCall { canvas: &canvas })?;
    let reds = gpu.call(RedsCall { picture: &canvas })?;
    assert_eq!(reds.shape(), [2, 3]);
    assert_eq!(gpu.download(&reds)?, [0.0, 0.0, 0.0, 0.0, 0.0, 1.0]);
    let small = level(&gpu.device().create_texture(&CANVAS), 1);
    let refused = refusal(gpu.call(RedsCall { picture: &small }));
    assert!(refused.starts_with("reds: picture is a texture of 2 mip levels"), "{refused}");
    Ok(())
}

#[test]
fn one_kernel_stores_texels_and_another_samples_them() -> Result<()> {
    let gpu = gpu();
    let view = level(&gpu.device().create_texture(&CANVAS), 0);
    paint(&gpu, &view)?;
    assert_eq!(centre(&gpu, &view)?, [0.5, 0.5, 0.0, 1.0]);
    Ok(())
}

#[test]
fn one_texture_may_be_read_and_written_only_at_different_levels() -> Result<()> {
    let gpu = gpu();
    let texture = gpu.device().create_texture(&CANVAS);
    let (large, small) = (level(&texture, 0), level(&texture, 1));
    let shrink = |picture, canvas| {
        gpu.launch(Shrink { picture, canvas, params: ShrinkParams { workgroups: [1; 3] } })
    };
    paint(&gpu, &large)?;
    let message = "shrink: canvas is written, and overlaps picture";
    assert_eq!(refusal(shrink(&large, &large)), message);
    let same_level = level(&texture, 0);
    assert!(refusal(shrink(&large, &same_level)).starts_with("shrink: "));
    shrink(&large, &small)?;
    assert_eq!(centre(&gpu, &small)?, [1.0, 1.0, 0.0, 1.0]);
    Ok(())
}

#[test]
fn a_texture_of_the_wrong_kind() {
    let gpu = gpu();
    let view = |descriptor| level(&gpu.device().create_texture(&descriptor), 0);
    let integers = view(wgpu::TextureDescriptor { format: TextureFormat::R32Uint, ..CANVAS });
    let volume = view(wgpu::TextureDescriptor { dimension: TextureDimension::D3, ..CANVAS });
    let sampled = view(wgpu::TextureDescriptor { usage: TextureUsages::TEXTURE_BINDING, ..CANVAS });
    for (view, message) in [
        (&integers, "paint: canvas is a texture of format r32uint, needs rgba8unorm"),
        (&volume, "paint: canvas is a D3 texture, needs a D2 view"),
        (&sampled, "paint: canvas was created without the usage STORAGE_BINDING"),
    ] {
        assert_eq!(refusal(paint(&gpu, view)), message);
    }
    assert!(
        refusal(centre(&gpu, &integers)).ends_with("a float format that this device can filter")
    );
}

#[test]
fn a_repeated_launch_keeps_its_bind_group_and_few_textures() -> Result<()> {
    let gpu = unsanitized();
    let texture = gpu.device().create_texture(&CANVAS);
    let view = level(&texture, 0);
    let first = std::sync::Arc::downgrade(&view.as_core().unwrap());
    paint(&gpu, &view)?;
    gpu.wait()?;
    // Each bind group holds the view, and queued work holds each bind group.
    let holders = first.strong_count();
    (0..100).try_for_each(|_| paint(&gpu, &view))?;
    gpu.wait()?;
    assert!(holders > 1 && first.strong_count() == holders);
    drop(view);
    (0..1100).try_for_each(|_| paint(&gpu, &level(&texture, 0)))?;
    let last = level(&texture, 0);
    paint(&gpu, &last)?;
    gpu.wait()?;
    assert_eq!(first.strong_count(), 0);
    let last = std::sync::Arc::downgrade(&{ last }.as_core().unwrap());
    gpu.empty_pool();
    assert_eq!(last.strong_count(), 0);
    Ok(())
}
