//! Textures and samplers in the host's memory.

use cera_runtime::wgpu::util::DeviceExt;
use cera_runtime::wgpu::{Extent3d, TextureUsages};

use super::*;
use crate::textures::{CANVAS, Centre, CentreParams, Shrink, ShrinkParams, level};

/// Shrinks one level of a texture into the next, samples the first, and copies the second out.
fn shrink_and_sample(gpu: &Gpu) -> Result<(Vec<u8>, Vec<[f32; 4]>)> {
    let size = Extent3d { width: 4, height: 4, depth_or_array_layers: 1 };
    let usage = CANVAS.usage | TextureUsages::COPY_SRC;
    let descriptor = wgpu::TextureDescriptor { size, usage, ..CANVAS };
    let (device, texels) = (gpu.device(), Vec::from_iter((0..80).map(|at| at * 3)));
    let texture =
        device.create_texture_with_data(gpu.queue(), &descriptor, Default::default(), &texels);
    let (picture, canvas) = (&level(&texture, 0), &level(&texture, 1));
    let params = ShrinkParams { workgroups: [2, 2, 1] };
    gpu.launch(Shrink { picture, canvas, params })?;
    let twice = gpu.launch(Shrink { picture, canvas: &level(&texture, 0), params });
    assert!(refusal(twice).starts_with("shrink: "));

    let mag_filter = wgpu::FilterMode::Linear;
    let blend =
        &device.create_sampler(&wgpu::SamplerDescriptor { mag_filter, ..Default::default() });
    let (mut colour, params) = (gpu.zeros(1)?, CentreParams { workgroups: [1; 3] });
    gpu.launch(Centre { picture, blend, colour: &mut colour, params })?;

    let (copy, mut encoder) =
        (gpu.zeros::<u8>(264)?, device.create_command_encoder(&Default::default()));
    let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(256), ..Default::default() };
    encoder.copy_texture_to_buffer(
        wgpu::TexelCopyTextureInfo { mip_level: 1, ..texture.as_image_copy() },
        wgpu::TexelCopyBufferInfo { buffer: copy.raw(), layout },
        CANVAS.size,
    );
    gpu.queue().submit([encoder.finish()]);
    Ok((gpu.download(&copy)?, gpu.download(&colour)?))
}

#[test]
fn the_cpu_and_a_device_refuse_each_others_objects() -> Result<()> {
    for (own, other) in [(cpu(), gpu()), (gpu(), cpu())] {
        let view = |gpu: &Gpu| level(&gpu.device().create_texture(&CANVAS), 0);
        let (picture, canvas) = (&view(&own), &view(&other));
        let launch =
            own.launch(Shrink { picture, canvas, params: ShrinkParams { workgroups: [1; 3] } });
        assert_eq!(refusal(launch), "shrink: canvas belongs to another Gpu");
        assert!(refusal(own.wrap::<u32>(other.zeros::<u32>(1)?.raw().clone())).contains("another"));
    }
    Ok(())
}

#[test]
fn they_are_filled_stored_sampled_and_copied_as_on_a_device() -> Result<()> {
    let (ours, theirs) = (shrink_and_sample(&cpu())?, shrink_and_sample(&gpu())?);
    assert_eq!((&ours.0[..4], &ours.0), (&[60, 63, 66, 69][..], &theirs.0));
    for (ours, theirs) in ours.1[0].iter().zip(theirs.1[0]) {
        assert!((ours - theirs).abs() < 0.01, "{ours} is not {theirs}");
    }
    Ok(())
}
