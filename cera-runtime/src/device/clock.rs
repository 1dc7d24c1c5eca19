//! Timestamps around compute passes, and their way back to the host.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, TryRecvError};
use std::sync::{Arc, Weak};
use std::time::Duration;

use wgpu::BufferUsages;

use super::stream::BATCH_COMMANDS;
use super::{Device, Profile};
use crate::error::{Error, Result};

const SUBJECT: &str = "timing";
/// Two for each command of a batch, and for an empty pass at either end.
const STAMPS: u32 = 2 * (BATCH_COMMANDS as u32 + 2);
const SPARE_SHEETS: usize = 4;

/// Adds up the batches that are submitted while it lives.
pub(crate) struct Timer {
    nanos: AtomicU64,
    profiled: bool,
}

impl Timer {
    pub fn elapsed(&self) -> Duration {
        Duration::from_nanos(self.nanos.load(Relaxed))
    }
}

/// The timestamps of one batch.
struct Sheet {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    staging: wgpu::Buffer,
    /// For each pass, its kernel if it is profiled.
    passes: Vec<Option<Arc<str>>>,
}

struct Submitted {
    sheet: Sheet,
    timers: Vec<Weak<Timer>>,
    mapped: Receiver<bool>,
}

#[derive(Default)]
pub(crate) struct Clock {
    /// Present while profiling is on.
    pub profile: Option<Profile>,
    timers: Vec<Weak<Timer>>,
    open: Option<Sheet>,
    submitted: VecDeque<Submitted>,
    spare: Vec<Sheet>,
}

impl Clock {
    /// The batch must be empty.
    pub fn start(&mut self, profiled: bool) -> Arc<Timer> {
        let timer = Arc::new(Timer { nanos: AtomicU64::new(0), profiled });
        self.timers.retain(|timer| timer.strong_count() > 0);
        self.timers.push(Arc::downgrade(&timer));
        timer
    }

    pub fn is_timing(&self) -> bool {
        self.timers.iter().any(|timer| timer.strong_count() > 0)
    }

    /// Whether each launch needs a pass of its own.
    pub fn is_profiling(&self) -> bool {
        self.profile.is_some()
            && self.timers.iter().filter_map(Weak::upgrade).all(|timer| timer.profiled)
    }

    /// Whether the batch has any timestamp yet.
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// The timestamps of the next pass, if anyone wants them. `kernel` is its name in the profile.
    pub fn stamps(
        &mut self,
        device: &Device,
        kernel: Option<&Arc<str>>,
    ) -> Result<Option<wgpu::ComputePassTimestampWrites<'_>>> {
        if kernel.is_none() && !self.is_timing() {
            return Ok(None);
        }
        let sheet = self.open.take().or_else(|| self.spare.pop());
        let sheet = self.open.insert(sheet.map_or_else(|| Sheet::new(device), Ok)?);
        let first = 2 * sheet.passes.len() as u32;
        sheet.passes.push(kernel.cloned());
        Ok(Some(wgpu::ComputePassTimestampWrites {
            query_set: &sheet.queries,
            beginning_of_pass_write_index: Some(first),
            end_of_pass_write_index: Some(first + 1),
        }))
    }

    /// Submits `encoder`, with the commands that bring its timestamps back.
    /// It returns whether the queue took them.
    pub fn submit(&mut self, device: &Device, mut encoder: Option<wgpu::CommandEncoder>) -> bool {
        let sheet = self.open.take();
        if let Some((sheet, encoder)) = sheet.as_ref().zip(encoder.as_mut()) {
            let count = 2 * sheet.passes.len() as u32;
            encoder.resolve_query_set(&sheet.queries, 0..count, &sheet.resolved, 0);
            let size = u64::from(count * wgpu::QUERY_SIZE);
            encoder.copy_buffer_to_buffer(&sheet.resolved, 0, &sheet.staging, 0, size);
        }
        let submission = device.queue.submit(encoder.map(wgpu::CommandEncoder::finish));
        if let Some(sheet) = sheet {
            let (sender, mapped) = std::sync::mpsc::channel();
            sheet.staging.map_async(wgpu::MapMode::Read, .., move |result| {
                // The `Gpu` may be gone.
                let _ = sender.send(result.is_ok());
            });
            self.submitted.push_back(Submitted { sheet, timers: self.timers.clone(), mapped });
        }
        submission.is_some()
    }

    /// Books the timestamps that have arrived. If the device is `idle`, all are on their way.
    pub fn collect(&mut self, device: &Device, idle: bool) -> Result<()> {
        while let Some(Submitted { mut sheet, timers, mapped }) = self.submitted.pop_front() {
            let arrived = match mapped.try_recv() {
                Err(TryRecvError::Empty) if idle => mapped.recv() == Ok(true),
                Err(TryRecvError::Empty) => {
                    self.submitted.push_front(Submitted { sheet, timers, mapped });
                    break;
                }
                other => other == Ok(true),
            };
            let view = arrived.then(|| sheet.staging.get_mapped_range(..).ok()).flatten();
            let view = view.ok_or_else(|| Error::DeviceLost("it gave no timestamps".into()))?;
            let ticks: Vec<[u64; 2]> =
                bytemuck::pod_collect_to_vec(&view[..16 * sheet.passes.len()]);
            drop(view);
            device.guard(SUBJECT, |_| sheet.staging.unmap())?;

            let period = f64::from(device.queue.get_timestamp_period());
            let nanos = |from: u64, to: u64| (to.saturating_sub(from) as f64 * period) as u64;
            let (first, last) = (ticks[0][0], ticks[ticks.len() - 1][1]);
            for timer in timers.iter().filter_map(Weak::upgrade) {
                timer.nanos.fetch_add(nanos(first, last), Relaxed);
            }
            for (kernel, [start, end]) in sheet.passes.drain(..).zip(ticks) {
                if let Some((kernel, profile)) = kernel.zip(self.profile.as_mut()) {
                    let origin = *profile.origin.get_or_insert(start);
                    profile.add(kernel, nanos(origin, start), nanos(start, end));
                }
            }
            if self.spare.len() < SPARE_SHEETS {
                self.spare.push(sheet);
            }
        }
        Ok(())
    }
}

impl Sheet {
    fn new(device: &Device) -> Result<Self> {
        let ty = wgpu::QueryType::Timestamp;
        let descriptor = wgpu::QuerySetDescriptor { label: Some("cera"), ty, count: STAMPS };
        let buffer =
            |usage| device.create_buffer(SUBJECT, usage, (STAMPS * wgpu::QUERY_SIZE).into(), &[]);
        Ok(Sheet {
            queries: device.guard(SUBJECT, |raw| raw.create_query_set(&descriptor))?,
            resolved: buffer(BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC)?,
            staging: buffer(BufferUsages::MAP_READ | BufferUsages::COPY_DST)?,
            passes: Vec::new(),
        })
    }
}
