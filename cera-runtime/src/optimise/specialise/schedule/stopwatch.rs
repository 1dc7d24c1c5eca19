//! Times one pass in a submission of its own.

use std::time::{Duration, Instant};

use wgpu::BufferUsages;
use wgpu::wgt::PollType;

use crate::device::{Range, aside};

pub(in super::super) struct Stopwatch {
    device: wgpu::Device,
    queue: wgpu::Queue,
    /// Without them it goes by the wall clock.
    stamps: Option<wgpu::QuerySet>,
    resolved: Range,
}

impl Stopwatch {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        let (label, ty) = (Some("cera"), wgpu::QueryType::Timestamp);
        let stamps = (device.features().contains(wgpu::Features::TIMESTAMP_QUERY))
            .then(|| device.create_query_set(&wgpu::QuerySetDescriptor { label, ty, count: 2 }));
        let usage = BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC;
        let resolved = wgpu::BufferDescriptor { label, size: 16, usage, mapped_at_creation: false };
        let resolved = Range::whole(device.create_buffer(&resolved));
        Stopwatch { device: device.clone(), queue: queue.clone(), stamps, resolved }
    }

    pub fn has_timestamps(&self) -> bool {
        self.stamps.is_some()
    }

    /// Adds a pass with `work` to `encoder`, and runs it. `None` if the device gave no time.
    pub fn time(
        &self,
        mut encoder: wgpu::CommandEncoder,
        work: impl FnOnce(&mut wgpu::ComputePass<'_>),
    ) -> Option<Duration> {
        let timestamp_writes =
            self.stamps.as_ref().map(|query_set| wgpu::ComputePassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: Some(0),
                end_of_pass_write_index: Some(1),
            });
        let descriptor = wgpu::ComputePassDescriptor { label: None, timestamp_writes };
        work(&mut encoder.begin_compute_pass(&descriptor));
        if let Some(stamps) = &self.stamps {
            encoder.resolve_query_set(stamps, 0..2, &self.resolved.buffer, 0);
        }
        let start = Instant::now();
        let words =
            aside::fetch(&self.device, &self.queue, encoder, &self.resolved, &PollType::Poll)?;
        let wall = start.elapsed();
        if self.stamps.is_none() {
            return Some(wall);
        }
        let [begin, end]: [u64; 2] = bytemuck::pod_read_unaligned(bytemuck::cast_slice(&words));
        // Some drivers lose a timestamp, and what took no time would win.
        let ticks = end.checked_sub(begin).filter(|&ticks| ticks > 0 && begin > 0)?;
        let nanos = ticks as f64 * f64::from(self.queue.get_timestamp_period());
        Some(Duration::from_nanos(nanos as u64).min(wall))
    }
}
