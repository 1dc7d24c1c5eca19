//! Waits for a device that may be lost meanwhile.
//!
//! `wgpu::Device::poll` panics then, and a program may have panics abort. The `poll` of wgpu-core,
//! which it wraps, returns the error. That takes a submission by its number.

use wgpu::wgt::PollType;

use crate::error::{Error, Result};

/// All the work that a queue had been given at some moment.
#[derive(Clone, Copy)]
#[cfg_attr(target_family = "wasm", expect(dead_code, reason = "a browser polls by itself"))]
pub(crate) struct Submission(u64);

impl Submission {
    /// What `queue` has been given so far. `done` is called once that has run.
    pub fn latest(queue: &wgpu::Queue, done: impl FnOnce() + Send + 'static) -> Self {
        #[cfg(not(target_family = "wasm"))]
        if let Some(core) = queue.as_core() {
            // There is no number if nothing is running, and 0 comes before all.
            return Submission(core.on_submitted_work_done(Box::new(done)).unwrap_or(0));
        }
        queue.on_submitted_work_done(done);
        Submission(0)
    }
}

/// Blocks until `submission` is done, or all submissions if it is `None`.
#[cfg(not(target_family = "wasm"))]
pub(crate) fn wait_for(device: &wgpu::Device, submission: Option<Submission>) -> Result<()> {
    poll(device, PollType::Wait { submission_index: submission, timeout: None })
}

/// Runs the callbacks of the work that is done, after the wait that `how` asks for.
pub(super) fn poll(device: &wgpu::Device, how: PollType<Submission>) -> Result<()> {
    let lost = |error: &dyn std::error::Error| Error::DeviceLost(error.to_string());
    #[cfg(not(target_family = "wasm"))]
    if let Some(core) = device.as_core() {
        return core.poll(how.map_index(|it| it.0)).map(drop).map_err(|error| lost(&error));
    }
    let how = match how {
        PollType::Wait { .. } => PollType::wait_indefinitely(),
        PollType::Poll => PollType::Poll,
    };
    device.poll(how).map(drop).map_err(|error| lost(&error))
}
