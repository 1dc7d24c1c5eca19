//! A launch under the sanitizer.
//!
//! One in our own queue is waited for, and judged at once. One in the caller's pass is *pending*
//! until that pass has been submitted or dropped, and the next call then judges it.

use std::iter::once;
use std::sync::Mutex;

use super::Gpu;
use super::findings::region;
use crate::debug::sanitize::{Camera, Findings, Inspection};
use crate::device::lock;
use crate::error::{Error, Result};
use crate::launch::{Bound, Request};
use crate::memory::{Buffer, Region, Transfer};
use crate::optimise::specialise::Eager;

/// What the sanitizer keeps from one call to the next.
#[derive(Default)]
pub(super) struct Sanitizer {
    camera: Camera,
    /// In the order of their calls.
    pending: Mutex<Vec<Pending>>,
}

struct Pending {
    inspection: Inspection,
    state: Buffer<u32>,
    /// Each with the place of its binding.
    snapshots: Vec<(usize, Buffer<u32>)>,
}

impl Gpu {
    /// Runs the instrumented form of a launch, waits for it, and reports what it found.
    pub(super) fn sanitize(&self, request: &Request<'_>) -> Result<()> {
        self.in_own_numbers(request, || {
            let inspection = Inspection::new(&self.layers.device, request)?;
            for (place, source) in inspection.assumed(request)? {
                inspection.judge_snapshot(place, &self.look_at(request, place, source)?)?;
            }
            let mut state = self.new_state(&inspection)?;
            let launched =
                inspection.launch(request, &mut state, |it| self.queue_launch(it, Eager::None));
            // One whose assert failed has run too.
            if !matches!(launched, Ok(()) | Err(Error::Assert(_))) {
                return launched;
            }
            let words = self.fetch(&state, 0..inspection.findings_len());
            let findings = words.as_ref().map(|words| Findings { inspection: &inspection, words });
            for (place, output) in outputs(request) {
                output.set_gaps(&findings.as_ref().map(|it| it.gaps(place)).unwrap_or_default());
            }
            launched?;
            findings.map_err(Error::clone)?.judge()
        })
    }

    /// Records the instrumented form of a launch into the caller's pass.
    pub(super) fn sanitize_in(
        &self,
        pass: &mut wgpu::ComputePass<'_>,
        request: &Request<'_>,
    ) -> Result<()> {
        let (device, sanitizer) = (&self.layers.device, &self.layers.sanitizer);
        self.in_own_numbers(request, || {
            let inspection = Inspection::new(device, request)?;
            let (mut snapshots, mut shots) = (Vec::new(), Vec::new());
            for (place, source) in inspection.assumed(request)? {
                let copy = self.zeros(source.size as usize / 4)?;
                let subject = &request.call.kernel.contract().name;
                shots.push(sanitizer.camera.aim(device, subject, [source, region(&copy)])?);
                snapshots.push((place, copy));
            }
            let mut state = self.new_state(&inspection)?;
            inspection.launch(request, &mut state, |request| {
                self.encode_request(pass, request, |pass| shots.iter().for_each(|it| it.take(pass)))
            })?;
            outputs(request).for_each(|(_, output)| output.set_gaps(&[]));
            lock(&sanitizer.pending).push(Pending { inspection, state, snapshots });
            Ok(())
        })
    }

    /// Gives the first fault of the encoded launches that have been submitted since the last call.
    pub(super) fn judge_pending(&self) -> Result<()> {
        self.settle_pending(&self.layers.sanitizer.pending, |it| &it.state, |it| self.judge(it))
    }

    fn judge(&self, Pending { inspection, state, snapshots }: &Pending) -> Result<()> {
        let words = self.fetch(state, 0..inspection.findings_len())?;
        let findings = Findings { inspection, words: &words };
        if !findings.has_run() {
            return Ok(());
        }
        for (place, snapshot) in snapshots {
            inspection.judge_snapshot(*place, &self.fetch(snapshot, 0..snapshot.len())?)?;
        }
        findings.judge()
    }

    fn new_state(&self, inspection: &Inspection) -> Result<Buffer<u32>> {
        let (state, header) = (self.zeros(inspection.state_len())?, inspection.header());
        let start = state.slice(..header.len())?;
        self.queue_transfer(Transfer::Write(region(&start), bytemuck::cast_slice(header)))?;
        Ok(state)
    }

    /// The words of `source`, which `request` binds at `place`, once the queued work is done.
    fn look_at(&self, request: &Request<'_>, place: usize, source: Region<'_>) -> Result<Vec<u32>> {
        let (device, contract) = (&self.layers.device, request.call.kernel.contract());
        let copy = self.zeros(source.size as usize / 4)?;
        let regions = [source, region(&copy)];
        let shot = self.layers.sanitizer.camera.aim(device, &contract.name, regions)?;
        let mut queue = self.lock()?;
        queue.admit(
            device,
            once(source.used(false, request.place(&contract.bindings[place].name))),
        )?;
        let encoder = queue.stream.transfer(device, &regions.map(Region::tracked))?;
        shot.take(&mut encoder.begin_compute_pass(&Default::default()));
        drop(queue);
        self.fetch(&copy, 0..copy.len())
    }

    /// What the device would refuse of the kernel itself is reported in the kernel's own numbers.
    fn in_own_numbers(
        &self,
        request: &Request<'_>,
        run: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        run().map_err(|error| match error {
            Error::Sanitizer(_) => error,
            _ => self.route(request.call).err().unwrap_or(error),
        })
    }
}

/// Each buffer that the kernel may write, with its place among the bindings.
fn outputs<'a>(request: &Request<'a>) -> impl Iterator<Item = (usize, Region<'a>)> {
    let bindings = request.call.kernel.contract().bindings.iter().zip(request.call.bindings);
    let written = bindings.enumerate().filter(|(_, (binding, _))| binding.access.writes());
    written.filter_map(|(place, (_, bound))| Some((place, Bound::region(bound)?)))
}
