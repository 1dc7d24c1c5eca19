//! Diverts what one thread queues into a list, while other threads go on as usual.
//!
//! The closure of `record` calls the same `Gpu` as any other code, so only its thread tells its calls
//! from the rest. Each call asks for its [`mode`] once, and all below that takes values.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use foldhash::HashMap;

use super::Step;
use super::overlap::Footprint;
use crate::device::{Device, Use};
use crate::error::Result;
use crate::launch::Kernel;

/// What becomes of the work that a thread queues.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    /// It runs.
    Live,
    /// It is validated and kept.
    Record,
    /// It is validated, and only its kernels are noted. No pipeline is compiled.
    Survey,
}

#[derive(Default)]
pub(crate) struct Recording {
    pub steps: Vec<Arc<Step>>,
    /// What tells the kernels of a survey, and their overrides, from any others.
    pub kernels: Vec<u8>,
    pub(super) footprint: Footprint,
    /// The one copy of each kernel that the steps hold, by its id.
    copies: HashMap<u64, Arc<Kernel>>,
}

thread_local! {
    /// With the id of each one's device. The innermost is last.
    static OPEN: RefCell<Vec<(u64, Mode, Recording)>> = const { RefCell::new(Vec::new()) };
    /// The length of `OPEN`, which is quicker to ask, and is there while a thread ends.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    static COMMANDS: Cell<u64> = const { Cell::new(0) };
}

/// Runs `work` with this thread's calls to `device` in `mode`.
pub(crate) fn divert(
    device: &Device,
    mode: Mode,
    work: impl FnOnce() -> Result<()>,
) -> Result<Recording> {
    struct Close;
    impl Drop for Close {
        fn drop(&mut self) {
            DEPTH.set(DEPTH.get() - 1);
            OPEN.with_borrow_mut(Vec::pop);
        }
    }
    debug_assert!(mode != Mode::Live, "work that must run is queued without asking for the mode");
    OPEN.with_borrow_mut(|open| open.push((device.id, mode, Recording::default())));
    DEPTH.set(DEPTH.get() + 1);
    let _close = Close;
    work()?;
    Ok(innermost(device, |_, recording| std::mem::take(recording)).expect("it was opened above"))
}

#[inline]
pub(crate) fn mode(device: &Device) -> Mode {
    if DEPTH.get() == 0 {
        return Mode::Live;
    }
    innermost(device, |mode, _| mode).unwrap_or(Mode::Live)
}

/// Adds a command to this thread's recording.
pub(crate) fn keep(device: &Device, step: impl Into<Arc<Step>>) {
    let step = step.into();
    innermost(device, |_, recording| {
        recording.footprint.add(step.uses());
        recording.steps.push(step);
    });
}

/// The copy of `kernel` that the steps of this thread's recording share.
pub(crate) fn copy_of(device: &Device, kernel: &Kernel) -> Arc<Kernel> {
    let copy = innermost(device, |_, recording| {
        Arc::clone(recording.copies.entry(kernel.id).or_insert_with(|| kernel.clone().into()))
    });
    copy.expect("this thread is recording")
}

/// Adds a command to this thread's survey. `kernel` is empty unless it is a launch.
pub(crate) fn survey<'a>(device: &Device, uses: impl Iterator<Item = Use<'a>>, kernel: &[u8]) {
    innermost(device, |_, recording| {
        recording.footprint.add(uses);
        recording.kernels.extend(kernel);
    });
}

#[inline]
pub(crate) fn count_command() {
    COMMANDS.set(COMMANDS.get() + 1);
}

/// How many commands this thread has queued or recorded.
pub(crate) fn commands() -> u64 {
    COMMANDS.get()
}

fn innermost<T>(device: &Device, visit: impl FnOnce(Mode, &mut Recording) -> T) -> Option<T> {
    OPEN.with_borrow_mut(|open| {
        let ours = open.iter_mut().rfind(|(owner, ..)| *owner == device.id);
        ours.map(|(_, mode, recording)| visit(*mode, recording))
    })
}
