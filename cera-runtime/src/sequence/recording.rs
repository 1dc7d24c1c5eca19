//! Diverts what one thread queues into a list, while other threads go on as usual.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use super::Step;
use crate::gpu::Shared;
use crate::{Error, Gpu, Result};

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
}

thread_local! {
    /// The innermost is last. A `Gpu` is known by its address, and is borrowed meanwhile.
    static OPEN: RefCell<Vec<(*const Shared, Mode, Recording)>> = const { RefCell::new(Vec::new()) };
    /// The length of `OPEN`, which is quicker to ask, and is there while a thread ends.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// Runs `work` with this thread's calls to `gpu` in `mode`.
pub(crate) fn divert(
    gpu: &Gpu,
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
    OPEN.with_borrow_mut(|open| open.push((Arc::as_ptr(&gpu.shared), mode, Recording::default())));
    DEPTH.set(DEPTH.get() + 1);
    let _close = Close;
    work()?;
    Ok(with_recording(gpu, std::mem::take).unwrap_or_default())
}

#[inline]
pub(crate) fn mode(gpu: &Gpu) -> Mode {
    if DEPTH.get() == 0 {
        return Mode::Live;
    }
    innermost(gpu, |mode, _| mode).unwrap_or(Mode::Live)
}

pub(crate) fn with_recording<T>(gpu: &Gpu, edit: impl FnOnce(&mut Recording) -> T) -> Option<T> {
    innermost(gpu, |_, recording| edit(recording))
}

pub(crate) fn keep(gpu: &Gpu, step: Step) {
    with_recording(gpu, |recording| recording.steps.push(Arc::new(step)));
}

/// Refuses a call that needs the queued work to run.
pub(crate) fn refuse_while_recording(gpu: &Gpu, subject: &str) -> Result<()> {
    match mode(gpu) {
        Mode::Live => Ok(()),
        _ => Err(Error::Recording { subject: subject.into() }),
    }
}

fn innermost<T>(gpu: &Gpu, visit: impl FnOnce(Mode, &mut Recording) -> T) -> Option<T> {
    OPEN.with_borrow_mut(|open| {
        let ours = open.iter_mut().rfind(|(owner, ..)| *owner == Arc::as_ptr(&gpu.shared));
        ours.map(|(_, mode, recording)| visit(*mode, recording))
    })
}
