//! Small shaders of the runtime's own, on plain wgpu. The caller catches the device's errors.

use std::num::NonZeroU64;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use wgpu::BufferUsages;
use wgpu::wgt::PollType;

use super::{PARAMS_USAGE, Submission, wait};

/// Whole words of a wgpu buffer, at least one.
#[derive(Clone)]
pub(crate) struct Range {
    pub buffer: wgpu::Buffer,
    pub offset: u64,
    pub size: u64,
}

impl Range {
    pub fn whole(buffer: wgpu::Buffer) -> Self {
        Range { offset: 0, size: buffer.size(), buffer }
    }

    /// New memory that holds zeros, and that can be bound and copied.
    pub fn zeros(device: &wgpu::Device, size: u64) -> Self {
        let usage = BufferUsages::STORAGE
            | BufferUsages::UNIFORM
            | BufferUsages::COPY_SRC
            | BufferUsages::COPY_DST;
        let descriptor =
            wgpu::BufferDescriptor { label: Some("cera"), size, usage, mapped_at_creation: false };
        Range::whole(device.create_buffer(&descriptor))
    }

    /// New params that hold `bytes`. wgpu's `create_buffer_init` would panic on a lost device.
    pub fn params(device: &wgpu::Device, bytes: &[u8]) -> Self {
        let buffer = device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("cera"),
            size: bytes.len().next_multiple_of(4) as u64,
            usage: PARAMS_USAGE,
            mapped_at_creation: !bytes.is_empty(),
        });
        if !bytes.is_empty()
            && let Ok(mut view) = buffer.get_mapped_range_mut(..)
        {
            view.slice(..bytes.len()).copy_from_slice(bytes);
            drop(view);
            buffer.unmap();
        }
        Range::whole(buffer)
    }

    pub fn allows(&self, usage: BufferUsages) -> bool {
        self.buffer.usage().contains(usage)
    }

    pub fn binding(&self) -> wgpu::BindingResource<'_> {
        let Range { buffer, offset, size } = self;
        let size = NonZeroU64::new(*size);
        wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset: *offset, size })
    }

    pub fn copy_to(&self, encoder: &mut wgpu::CommandEncoder, target: &Range) {
        let Range { buffer, offset, size } = self;
        encoder.copy_buffer_to_buffer(buffer, *offset, &target.buffer, target.offset, *size);
    }
}

/// The entry point `entry` of `wgsl`, with the layout that wgpu derives.
pub(crate) fn pipeline(device: &wgpu::Device, wgsl: &str, entry: &str) -> wgpu::ComputePipeline {
    let (label, source) = (Some(entry), wgpu::ShaderSource::Wgsl(wgsl.into()));
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label, source }),
        entry_point: label,
        compilation_options: Default::default(),
        cache: None,
    })
}

/// Group 0 of such a pipeline, from each binding's index and memory.
pub(crate) fn group(
    device: &wgpu::Device,
    pipeline: &wgpu::ComputePipeline,
    ranges: &[(u32, &Range)],
) -> wgpu::BindGroup {
    let entries = ranges
        .iter()
        .map(|&(binding, range)| wgpu::BindGroupEntry { binding, resource: range.binding() });
    device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: Some("cera"),
        layout: &pipeline.get_bind_group_layout(0),
        entries: &entries.collect::<Vec<_>>(),
    })
}

/// Submits `encoder` and then reads `source`, polling the device with `poll` until that is done.
pub(crate) fn fetch(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    mut encoder: wgpu::CommandEncoder,
    source: &Range,
    poll: &PollType<Submission>,
) -> Option<Vec<u32>> {
    let staging = Range::whole(device.create_buffer(&wgpu::BufferDescriptor {
        label: Some("cera"),
        size: source.size,
        usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
        mapped_at_creation: false,
    }));
    source.copy_to(&mut encoder, &staging);
    queue.submit([encoder.finish()]);
    let (sender, mapped) = std::sync::mpsc::channel();
    staging.buffer.map_async(wgpu::MapMode::Read, .., move |result| _ = sender.send(result));
    loop {
        wait::poll(device, poll.clone()).ok()?;
        match mapped.recv_timeout(Duration::from_micros(200)) {
            Err(RecvTimeoutError::Timeout) => {}
            outcome => break outcome.ok()?.ok()?,
        }
    }
    Some(bytemuck::pod_collect_to_vec(&staging.buffer.get_mapped_range(..).ok()?))
}
