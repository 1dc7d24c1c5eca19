//! The ordered queue: work is recorded into a batch, and batches are submitted one after another.
//!
//! Dispatches that follow each other share a compute pass, which a transfer ends. Their params
//! gather on the host, and go into the device's *ring* in one write just before the submission.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use foldhash::HashSet;

use super::clock::Clock;
use super::{Device, Loans, Submission, lock};
use crate::error::{Error, Result};

/// The bytes of params that one batch can hold.
pub(crate) const RING_SIZE: usize = 512 << 10;
/// A batch is submitted once it has this many commands…
pub(super) const BATCH_COMMANDS: usize = 1024;
/// …or keeps this much staging memory and memory of dropped buffers alive.
const BATCH_BYTES: u64 = 64 << 20;
/// How many batches may be running after we submit one unasked, and after the caller asks. The
/// host waits for the rest, which keeps memory flat when it is faster than the device.
const AHEAD_WHEN_FULL: usize = 2;
const AHEAD_WHEN_FLUSHED: usize = 32;

/// What the batches keep alive, for those who do not hold the [`Stream`].
#[derive(Default)]
pub(crate) struct Backlog {
    /// The last batch that the device has finished.
    finished: Arc<AtomicU64>,
    /// The bytes of dropped buffers that only submitting the open batch can free.
    dropped_bytes: AtomicU64,
    /// The buffers to destroy after the next submission.
    doomed: Mutex<Vec<wgpu::Buffer>>,
}

impl Backlog {
    pub fn finished(&self) -> u64 {
        self.finished.load(Relaxed)
    }

    /// Counts a dropped buffer that the open batch may use.
    pub fn add_dropped(&self, bytes: u64) {
        self.dropped_bytes.fetch_add(bytes, Relaxed);
    }

    /// Destroys `buffer` once the open batch, which may use it, is submitted.
    pub fn destroy_later(&self, buffer: wgpu::Buffer) {
        lock(&self.doomed).push(buffer);
    }
}

/// A buffer that a command uses.
#[derive(Clone, Copy)]
pub(crate) struct Tracked<'a> {
    pub raw: &'a wgpu::Buffer,
    /// The number of the last batch that used it, which saves a lookup for each further use.
    pub batch: &'a AtomicU64,
}

/// The last batch that had some params, and their offset in its ring.
#[derive(Default)]
pub(crate) struct RingSlot {
    batch: AtomicU64,
    offset: AtomicU32,
}

/// The open pass, with room for one dispatch.
pub(crate) struct OpenPass<'a> {
    pub raw: &'a mut wgpu::ComputePass<'static>,
    /// What its user last bound, by ids of its own. A new pass has zeros.
    pub bound: &'a mut [u64; 2],
    /// The textures that the batch uses.
    pub textures: &'a mut HashSet<wgpu::Texture>,
    params: &'a mut Vec<u8>,
    batch: u64,
}

impl OpenPass<'_> {
    /// The offset of `params` in the ring. They go into it once for each batch.
    #[inline]
    pub fn place(&mut self, slot: &RingSlot, params: &[u8]) -> u32 {
        if slot.batch.load(Relaxed) != self.batch {
            slot.batch.store(self.batch, Relaxed);
            slot.offset.store(self.params.len() as u32, Relaxed);
            self.params.extend_from_slice(params);
            debug_assert!(self.params.len() <= RING_SIZE, "`Stream::dispatch` made room");
        }
        slot.offset.load(Relaxed)
    }
}

#[derive(Default)]
pub(crate) struct Stream {
    pub clock: Clock,
    pub loans: Loans,
    batch: Batch,
    /// The params that the ring is known to start with.
    in_ring: Vec<u8>,
    /// How many batches came before this one.
    submitted: u64,
    /// The batches that may not be done yet, by number.
    running: VecDeque<(u64, Submission)>,
    /// The failure of a submission that had nobody to report to. The next one reports it.
    unreported: Option<Error>,
}

#[derive(Default)]
struct Batch {
    /// The open pass. It comes before `encoder`, as it must be dropped first.
    pass: Option<wgpu::ComputePass<'static>>,
    encoder: Option<wgpu::CommandEncoder>,
    bound: [u64; 2],
    params: Vec<u8>,
    buffers: HashSet<wgpu::Buffer>,
    textures: HashSet<wgpu::Texture>,
    commands: usize,
    staged_bytes: u64,
    may_compile: bool,
}

impl Batch {
    fn encoder(&mut self, device: &Device) -> &mut wgpu::CommandEncoder {
        self.encoder.get_or_insert_with(|| {
            device
                .raw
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

    /// The pass for one dispatch of `kernel` on `buffers`, with so many bytes of `params`.
    #[inline]
    pub fn dispatch<'a>(
        &mut self,
        device: &Device,
        kernel: &Arc<str>,
        params: usize,
        buffers: impl Iterator<Item = Tracked<'a>>,
    ) -> Result<OpenPass<'_>> {
        self.make_room(device, params)?;
        let profiled = self.clock.is_profiling().then_some(kernel);
        if self.batch.pass.is_none() || profiled.is_some() {
            self.begin_pass(device, profiled)?;
        }
        buffers.for_each(|buffer| self.touch(buffer));
        let batch = self.open_batch();
        let Batch { pass, bound, textures, params, commands, .. } = &mut self.batch;
        *commands += 1;
        let raw = pass.as_mut().expect("a pass was begun above");
        Ok(OpenPass { raw, bound, textures, params, batch })
    }

    /// `kernel` is the pass's name in the profile.
    fn begin_pass(&mut self, device: &Device, kernel: Option<&Arc<str>>) -> Result<()> {
        self.batch.end_pass();
        let timestamp_writes = self.clock.stamps(device, kernel)?;
        let descriptor = wgpu::ComputePassDescriptor { label: None, timestamp_writes };
        let pass = self.batch.encoder(device).begin_compute_pass(&descriptor).forget_lifetime();
        self.batch.pass = Some(pass);
        Ok(())
    }

    /// The encoder, outside any pass, for one command on `buffers`.
    pub fn transfer(
        &mut self,
        device: &Device,
        buffers: &[Tracked<'_>],
    ) -> Result<&mut wgpu::CommandEncoder> {
        self.make_room(device, 0)?;
        // Only a pass can take a timestamp, so an empty one marks the start.
        if self.clock.is_timing() && !self.clock.is_open() {
            self.begin_pass(device, None)?;
        }
        buffers.iter().for_each(|&buffer| self.touch(buffer));
        self.batch.commands += 1;
        self.batch.end_pass();
        Ok(self.batch.encoder(device))
    }

    /// Notes that the last command may be the first run of a pipeline. lavapipe compiles it only
    /// then, on a thread that crashes if the process exits meanwhile, so the batch will be waited for.
    pub fn expect_compile(&mut self, device: &Device) {
        self.batch.may_compile = device.is_software && !device.is_interpreter;
    }

    /// Writes whole words from the host.
    pub fn write(
        &mut self,
        device: &Device,
        target: &wgpu::Buffer,
        offset: u64,
        bytes: &[u8],
    ) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        // wgpu runs a write ahead of the next submission, so it would overtake the batch.
        if self.uses(target) {
            self.flush(device)?;
        }
        self.reserve(device, bytes.len() as u64)?;
        device.guard("write", |_| device.queue.write_buffer(target, offset, bytes))
    }

    /// Makes room before an allocation, and counts the bytes that it will stage.
    pub fn reserve(&mut self, device: &Device, staged_bytes: u64) -> Result<()> {
        self.make_room(device, 0)?;
        self.batch.staged_bytes += staged_bytes;
        self.batch.commands += usize::from(staged_bytes > 0);
        Ok(())
    }

    /// Submits the batch.
    pub fn flush(&mut self, device: &Device) -> Result<Submission> {
        self.submit(device, AHEAD_WHEN_FLUSHED)
    }

    /// Submits the batch from a call that cannot fail.
    pub fn flush_unasked(&mut self, device: &Device) {
        self.unreported = self.flush(device).err();
    }

    /// Submits the batch, waits for the device, and books its timestamps.
    #[cfg(not(target_family = "wasm"))]
    pub fn drain(&mut self, device: &Device) -> Result<()> {
        self.flush(device)?;
        super::wait_for(&device.raw, None)?;
        self.clock.collect(device, true)
    }

    #[inline]
    fn touch(&mut self, buffer: Tracked<'_>) {
        if buffer.batch.load(Relaxed) != self.open_batch() {
            buffer.batch.store(self.open_batch(), Relaxed);
            self.batch.buffers.insert(buffer.raw.clone());
        }
    }

    /// Submits the batch if it is full. This comes before recording, so an error queues nothing.
    fn make_room(&mut self, device: &Device, params: usize) -> Result<()> {
        let batch = &self.batch;
        if batch.commands >= BATCH_COMMANDS
            || batch.params.len() + params > RING_SIZE
            || batch.staged_bytes + device.backlog.dropped_bytes.load(Relaxed) > BATCH_BYTES
        {
            self.submit(device, AHEAD_WHEN_FULL)?;
        }
        Ok(())
    }

    fn submit(&mut self, device: &Device, ahead: usize) -> Result<Submission> {
        const SUBJECT: &str = "submitting the queued work";
        // An empty pass marks the end of a timed batch that ends in a transfer.
        if self.clock.is_open() && self.clock.is_timing() && self.batch.pass.is_none() {
            self.begin_pass(device, None)?;
        }
        let Batch { pass, encoder, mut params, may_compile, .. } = std::mem::take(&mut self.batch);
        self.submitted += 1;
        device.backlog.dropped_bytes.store(0, Relaxed);
        // A write costs a staging buffer, which a batch that repeats the last one can do without.
        let is_new = !self.in_ring.starts_with(&params);
        if is_new {
            self.in_ring.clear();
        }
        let is_taken = device.guard(SUBJECT, |_| {
            drop(pass);
            if is_new {
                device.queue.write_buffer(&device.ring, 0, &params);
            }
            self.clock.submit(device, encoder)
        })?;
        // A browser never says that it took them.
        if !is_taken && !cfg!(target_family = "wasm") {
            return Err(device.lose());
        }
        lock(&device.backlog.doomed).drain(..).for_each(|buffer| buffer.destroy());
        let (finished, number) = (Arc::clone(&device.backlog.finished), self.submitted);
        let done = move || _ = finished.fetch_max(number, Relaxed);
        let submission = Submission::latest(&device.queue, done);
        if is_new {
            std::mem::swap(&mut self.in_ring, &mut params);
        }
        params.clear();
        self.batch.params = params;
        let finished = device.backlog.finished();
        self.running.retain(|(number, _)| *number > finished);
        self.running.push_back((number, submission));
        let excess = self.running.len().saturating_sub(if may_compile { 0 } else { ahead });
        let _oldest = self.running.drain(..excess).next_back();
        #[cfg(not(target_family = "wasm"))]
        if let Some((_, index)) = _oldest {
            super::wait_for(&device.raw, Some(index))?;
        }
        self.clock.collect(device, false)?;
        #[cfg(all(feature = "cpu", not(target_family = "wasm")))]
        super::cpu::report(&device.raw)?;
        self.unreported.take().map_or(Ok(submission), Err)
    }
}
