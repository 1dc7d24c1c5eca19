//! The first peer: the same shader text under hand-written host code, with wgpu's default checks.

use std::time::{Duration, Instant};

use anyhow::Result;
use cera_runtime::wgpu::util::{BufferInitDescriptor, DeviceExt};
use cera_runtime::wgpu::{self, BufferUsages};
use cera_runtime::{Gpu, contract::Plan};

use crate::work::Work;

pub struct Plain {
    device: wgpu::Device,
    queue: wgpu::Queue,
    pipeline: wgpu::ComputePipeline,
    layout: wgpu::BindGroupLayout,
    buffers: Vec<wgpu::Buffer>,
    params: Vec<u8>,
    workgroups: [u32; 3],
}

impl Plain {
    /// `buffers` are in the order of the bindings, and the params follow them.
    pub fn new(gpu: &Gpu, work: &Work, buffers: &[&wgpu::Buffer]) -> Result<Self> {
        let device = gpu.device().clone();
        let source = wgpu::ShaderSource::Wgsl(work.kernel().program().plain.clone());
        let module =
            device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let Plan { params, dispatch: workgroups, .. } = work.plan()?;
        Ok(Self {
            layout: pipeline.get_bind_group_layout(0),
            buffers: buffers.iter().copied().cloned().collect(),
            queue: gpu.queue().clone(),
            device,
            pipeline,
            params,
            workgroups,
        })
    }

    /// A new params buffer, and a new bind group.
    pub fn bind(&self) -> wgpu::BindGroup {
        let params = self.device.create_buffer_init(&BufferInitDescriptor {
            label: None,
            contents: &self.params,
            usage: BufferUsages::STORAGE | BufferUsages::UNIFORM,
        });
        let entries = (0..).zip(self.buffers.iter().chain([&params])).map(|(binding, buffer)| {
            wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() }
        });
        self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.layout,
            entries: &entries.collect::<Vec<_>>(),
        })
    }

    /// Records `count` launches in one pass. With no `cached` bind group, each makes its own.
    fn record(
        &self,
        cached: Option<&wgpu::BindGroup>,
        count: u32,
        timestamp_writes: Option<wgpu::ComputePassTimestampWrites<'_>>,
    ) -> wgpu::CommandEncoder {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let descriptor = wgpu::ComputePassDescriptor { label: None, timestamp_writes };
        let mut pass = encoder.begin_compute_pass(&descriptor);
        for _ in 0..count {
            pass.set_pipeline(&self.pipeline);
            match cached {
                Some(group) => pass.set_bind_group(0, group, &[]),
                None => pass.set_bind_group(0, &self.bind(), &[]),
            }
            let [x, y, z] = self.workgroups;
            pass.dispatch_workgroups(x, y, z);
        }
        drop(pass);
        encoder
    }

    /// Records and submits `count` launches.
    pub fn submit(&self, cached: Option<&wgpu::BindGroup>, count: u32) {
        self.queue.submit([self.record(cached, count, None).finish()]);
    }

    pub fn wait(&self) -> Result<()> {
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(())
    }

    /// The device's time for `count` launches, or the wall clock's if it has no timestamps.
    pub fn time(&self, gpu: &Gpu, group: &wgpu::BindGroup, count: u32) -> Result<Duration> {
        if !self.device.features().contains(wgpu::Features::TIMESTAMP_QUERY) {
            let start = Instant::now();
            self.submit(Some(group), count);
            self.wait()?;
            return Ok(start.elapsed());
        }
        let descriptor =
            wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
        let query_set = &self.device.create_query_set(&descriptor);
        let resolved = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 16,
            usage: BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC,
            mapped_at_creation: false,
        });
        let stamps = wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        };
        let mut encoder = self.record(Some(group), count, Some(stamps));
        encoder.resolve_query_set(query_set, 0..2, &resolved, 0);
        self.queue.submit([encoder.finish()]);
        let ticks: Vec<u64> = gpu.download(&gpu.wrap(resolved)?)?;
        let period = f64::from(self.queue.get_timestamp_period());
        Ok(Duration::from_nanos((ticks[1].saturating_sub(ticks[0]) as f64 * period) as u64))
    }
}
