//! Reads the buffer in which an instrumented kernel leaves its findings, for prints and the sanitizer.

use std::iter::once;
use std::ops::Range;
use std::sync::Mutex;

use super::Gpu;
use crate::device::lock;
use crate::error::{Error, Misuse, Place, Result};
use crate::memory::{Buffer, Input, Region};
use crate::optimise::sequence::{Mode, recording};

const FINDINGS: Place<'_> = Place { subject: "encode", name: "the findings" };

impl Gpu {
    /// Hands `judge` each of `all` the encoded launches whose pass has been submitted or dropped, and
    /// forgets it. It stops at the first error. `findings` gives a launch's buffer.
    pub(super) fn settle_pending<T>(
        &self,
        all: &Mutex<Vec<T>>,
        findings: impl Fn(&T) -> &Buffer<u32>,
        judge: impl Fn(&T) -> Result<()>,
    ) -> Result<()> {
        if recording::mode(&self.layers.device) != Mode::Live {
            return Ok(());
        }
        // Waiting runs the caller's callbacks, which may come here too. So no lock is held.
        let (mut rest, mut kept) = (std::mem::take(&mut *lock(all)).into_iter(), Vec::new());
        let outcome =
            rest.by_ref().try_for_each(|pending| match self.is_done(findings(&pending)) {
                Ok(true) => judge(&pending),
                unfinished => {
                    kept.push(pending);
                    unfinished.map(drop)
                }
            });
        lock(all).splice(..0, kept.into_iter().chain(rest));
        outcome
    }

    /// Whether the pass that uses `findings` has been submitted or dropped.
    fn is_done(&self, findings: &Buffer<u32>) -> Result<bool> {
        let used = once(region(findings).used(false, FINDINGS));
        match self.lock()?.stream.loans.check(&self.layers.device, used) {
            Err(Error::Resource { misuse: Misuse::Unsubmitted, .. }) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    /// Downloads some words of a buffer of our own, and judges no pending launch.
    pub(super) fn fetch(&self, buffer: &Buffer<u32>, words: Range<usize>) -> Result<Vec<u32>> {
        let words = buffer.slice(words)?;
        self.start_reading(Some(region(&words)))?.block(bytemuck::pod_collect_to_vec)
    }
}

pub(super) fn region<T>(buffer: &dyn Input<T>) -> Region<'_> {
    buffer.region()
}
