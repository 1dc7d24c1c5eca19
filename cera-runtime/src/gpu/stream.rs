//! The ordered queue: work is recorded into a batch, and batches are submitted one after another.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashSet;

use super::{Cache, Loans, Shared, lock};
use crate::launch::{BindGroups, Dispatch, Outcome, Prepared, Target};
use crate::memory::Region;
use crate::specialise::Specialiser;
use crate::timing::Clock;
use crate::{Error, Result};

/// The bytes of params that one batch can hold.
pub(crate) const RING_SIZE: usize = 512 << 10;
/// A batch is submitted once it has this many commands…
pub(crate) const BATCH_COMMANDS: usize = 1024;
/// …or keeps this much staging memory and memory of dropped buffers alive.
const BATCH_BYTES: u64 = 64 << 20;
/// How many batches may be running after we submit one unasked, and after the caller asks. The
/// host waits for the rest, which keeps memory flat when it is faster than the device.
const AHEAD_WHEN_FULL: usize = 2;
const AHEAD_WHEN_FLUSHED: usize = 32;

#[derive(Default)]
pub(crate) struct Stream {
    /// Validated launches, by kernel, buffers and arguments.
    pub launches: Cache<Arc<Prepared>>,
    /// Room to build a key in, so that a repeated launch allocates nothing.
    pub key: Vec<u8>,
    pub specialiser: Specialiser,
    pub clock: Clock,
    pub loans: Loans,
    batch: Batch,
    /// The params that the ring is known to start with.
    in_ring: Vec<u8>,
    /// How many batches came before this one.
    submitted: u64,
    /// The batches that may not be done yet, by number.
    running: VecDeque<(u64, wgpu::SubmissionIndex)>,
    /// The failure of a submission that had nobody to report to. The next one reports it.
    unreported: Option<Error>,
}

#[derive(Default)]
struct Batch {
    /// The open pass. It comes before `encoder`, as it must be dropped first.
    pass: Option<wgpu::ComputePass<'static>>,
    encoder: Option<wgpu::CommandEncoder>,
    /// The ids of the launch and of the specialised pipeline that the open pass has set, and
    /// whether it is pinned.
    bound: (u64, u64, bool),
    params: Vec<u8>,
    buffers: HashSet<wgpu::Buffer>,
    textures: HashSet<wgpu::Texture>,
    commands: usize,
    staged_bytes: u64,
}

impl Batch {
    fn encoder(&mut self, gpu: &Shared) -> &mut wgpu::CommandEncoder {
        self.encoder.get_or_insert_with(|| {
            gpu.device
                .create_command_encoder(&wgpu::CommandEncoderDescriptor { label: Some("cera") })
        })
    }

    fn end_pass(&mut self) {
        self.pass = None;
        self.bound = Default::default();
    }
}

impl Stream {
    pub fn has_work(&self) -> bool {
        self.batch.commands > 0
    }

    /// The number of the batch that is being recorded.
    pub fn open_batch(&self) -> u64 {
        self.submitted + 1
    }

    /// Whether work that is not yet submitted uses `buffer`.
    pub fn uses(&self, buffer: &wgpu::Buffer) -> bool {
        self.batch.buffers.contains(buffer)
    }

    /// As [`uses`](Self::uses), for a texture.
    pub fn uses_texture(&self, texture: &wgpu::Texture) -> bool {
        self.batch.textures.contains(texture)
    }

    /// Records a launch on `regions`.
    pub fn launch<'a>(
        &mut self,
        gpu: &Shared,
        launch: &Arc<Prepared>,
        regions: impl Iterator<Item = Region<'a>>,
        outcome: Outcome,
    ) -> Result<()> {
        match &launch.dispatch {
            None => Ok(()),
            Some(dispatch) if dispatch.is_suspect() => {
                dispatch.watch(gpu, self, outcome, |it| it.record(gpu, launch, dispatch, regions))
            }
            Some(_) if outcome == Outcome::Undo => Ok(()),
            Some(dispatch) => self.record(gpu, launch, dispatch, regions),
        }
    }

    #[inline]
    fn record<'a>(
        &mut self,
        gpu: &Shared,
        launch: &Arc<Prepared>,
        dispatch: &Dispatch,
        regions: impl Iterator<Item = Region<'a>>,
    ) -> Result<()> {
        let special = launch.shape().and_then(|shape| self.specialiser.launch(gpu, shape));
        let pinned = dispatch.pin(gpu, &mut self.specialiser);
        self.order_trials(gpu, launch, Target::Stream)?;
        self.make_room(gpu, dispatch.uniforms.len())?;
        let profiled = self.clock.is_profiling().then(|| dispatch.name());
        if self.batch.pass.is_none() || profiled.is_some() {
            self.begin_pass(gpu, profiled)?;
        }
        regions.for_each(|region| self.touch(region));
        let batch = &mut self.batch;
        let pass = batch.pass.as_mut().expect("a pass was begun above");
        batch.commands += 1;
        dispatch.begin(pass);
        let wanted = (launch.id, special.as_ref().map_or(0, |it| it.id), pinned.is_some());
        if batch.bound != wanted || dispatch.is_indirect() {
            batch.bound = wanted;
            batch.textures.extend(dispatch.groups.textures());
            if let Some(pinned) = pinned {
                pinned.bind(pass);
            } else {
                // A launch puts its params into the ring once for each batch.
                let (number, offset) = &dispatch.in_ring;
                if number.load(Relaxed) != self.submitted + 1 {
                    number.store(self.submitted + 1, Relaxed);
                    offset.store(batch.params.len() as u32, Relaxed);
                    batch.params.extend_from_slice(&dispatch.uniforms);
                }
                let special = special.as_ref().and_then(|special| special.raw());
                dispatch.bind(pass, special, offset.load(Relaxed));
            }
        }
        dispatch.run(pass);
        Ok(())
    }

    /// `kernel` is the pass's name in the profile.
    fn begin_pass(&mut self, gpu: &Shared, kernel: Option<&Arc<str>>) -> Result<()> {
        self.batch.end_pass();
        let timestamp_writes = self.clock.stamps(gpu, kernel)?;
        let descriptor = wgpu::ComputePassDescriptor { label: None, timestamp_writes };
        let pass = self.batch.encoder(gpu).begin_compute_pass(&descriptor).forget_lifetime();
        self.batch.pass = Some(pass);
        Ok(())
    }

    /// The encoder, outside any pass, for one command on `regions`.
    pub fn transfer(
        &mut self,
        gpu: &Shared,
        regions: &[Region<'_>],
    ) -> Result<&mut wgpu::CommandEncoder> {
        self.make_room(gpu, 0)?;
        // Only a pass can take a timestamp, so an empty one marks the start.
        if self.clock.is_timing() && !self.clock.is_open() {
            self.begin_pass(gpu, None)?;
        }
        regions.iter().for_each(|&region| self.touch(region));
        self.batch.commands += 1;
        self.batch.end_pass();
        Ok(self.batch.encoder(gpu))
    }

    /// Writes whole words from the host.
    pub fn write(&mut self, gpu: &Shared, target: Region<'_>, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        // wgpu runs a write ahead of the next submission, so it would overtake the batch.
        if self.uses(target.raw()) {
            self.flush(gpu)?;
        }
        self.reserve(gpu, bytes.len() as u64)?;
        gpu.guard("write", |_| gpu.queue.write_buffer(target.raw(), target.offset, bytes))
    }

    /// Frees what can be freed before an allocation, and counts the bytes that it will stage.
    pub fn reserve(&mut self, gpu: &Shared, staged_bytes: u64) -> Result<()> {
        self.sweep(gpu);
        self.make_room(gpu, 0)?;
        self.batch.staged_bytes += staged_bytes;
        self.batch.commands += usize::from(staged_bytes > 0);
        Ok(())
    }

    /// Submits the batch.
    pub fn flush(&mut self, gpu: &Shared) -> Result<Option<wgpu::SubmissionIndex>> {
        self.submit(gpu, AHEAD_WHEN_FLUSHED)
    }

    /// Submits the batch from a call that cannot fail.
    pub fn flush_unasked(&mut self, gpu: &Shared) {
        self.unreported = self.flush(gpu).err();
    }

    /// Submits the batch, waits for the device, and books its timestamps.
    #[cfg(not(target_family = "wasm"))]
    pub fn drain(&mut self, gpu: &Shared) -> Result<()> {
        self.flush(gpu)?;
        super::wait_for(&gpu.device, None)?;
        self.clock.collect(gpu, true)
    }

    /// Drops the cached objects that hold evicted pipelines, and those that hold dropped buffers if
    /// enough have gathered.
    pub fn sweep(&mut self, gpu: &Shared) {
        if std::mem::take(&mut self.specialiser.evicted) {
            self.launches.retain(|launch| !launch.shape().is_some_and(|shape| shape.is_stale()));
        }
        if let Some(dropped) = gpu.retired.take_due() {
            let live = |ids: &[u64]| !ids.iter().any(|id| dropped.contains(id));
            self.launches.retain(|launch| live(&launch.buffers));
            lock(&gpu.bind_groups).retain(|groups: &Arc<BindGroups>| live(&groups.buffers));
        }
    }

    fn touch(&mut self, region: Region<'_>) {
        let (batch, last) = (self.submitted + 1, &region.allocation.batch);
        if last.load(Relaxed) != batch {
            last.store(batch, Relaxed);
            self.batch.buffers.insert(region.raw().clone());
        }
    }

    /// Submits the batch if it is full. This comes before recording, so an error queues nothing.
    fn make_room(&mut self, gpu: &Shared, params: usize) -> Result<()> {
        let batch = &self.batch;
        if batch.commands >= BATCH_COMMANDS
            || batch.params.len() + params > RING_SIZE
            || batch.staged_bytes + gpu.retired.queued_bytes.load(Relaxed) > BATCH_BYTES
        {
            self.submit(gpu, AHEAD_WHEN_FULL)?;
        }
        Ok(())
    }

    fn submit(&mut self, gpu: &Shared, ahead: usize) -> Result<Option<wgpu::SubmissionIndex>> {
        const SUBJECT: &str = "submitting the queued work";
        // An empty pass marks the end of a timed batch that ends in a transfer.
        if self.clock.is_open() && self.clock.is_timing() && self.batch.pass.is_none() {
            self.begin_pass(gpu, None)?;
        }
        let Batch { pass, encoder, mut params, .. } = std::mem::take(&mut self.batch);
        self.submitted += 1;
        gpu.retired.queued_bytes.store(0, Relaxed);
        self.sweep(gpu);
        // A write costs a staging buffer, which a batch that repeats the last one can do without.
        let is_new = !self.in_ring.starts_with(&params);
        if is_new {
            self.in_ring.clear();
        }
        let submission = gpu.guard(SUBJECT, |_| {
            drop(pass);
            if is_new {
                gpu.queue.write_buffer(&gpu.ring, 0, &params);
            }
            self.clock.submit(gpu, encoder)
        })?;
        gpu.pool.destroy_freed();
        let (finished, number) = (Arc::clone(&gpu.pool.finished), self.submitted);
        gpu.queue.on_submitted_work_done(move || _ = finished.fetch_max(number, Relaxed));
        if is_new {
            std::mem::swap(&mut self.in_ring, &mut params);
        }
        params.clear();
        self.batch.params = params;
        let finished = gpu.pool.finished.load(Relaxed);
        self.running.retain(|(number, _)| *number > finished);
        self.running.extend(submission.clone().map(|index| (number, index)));
        let excess = self.running.len().saturating_sub(ahead);
        let _oldest = self.running.drain(..excess).next_back();
        #[cfg(not(target_family = "wasm"))]
        if let Some((_, index)) = _oldest {
            super::wait_for(&gpu.device, Some(index))?;
        }
        self.clock.collect(gpu, false)?;
        self.unreported.take().map_or(Ok(submission), Err)
    }
}
