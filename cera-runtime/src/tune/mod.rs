//! Picks the fastest of several implementations of one operation.

#[cfg(not(target_family = "wasm"))]
mod choices;
#[cfg(not(target_family = "wasm"))]
mod measure;

use std::cell::Cell;
use std::fmt::Debug;
use std::hash::{Hash, Hasher};
use std::sync::Mutex;

use crate::gpu::{Cache, lock};
use crate::sequence::{Mode, divert};
use crate::{Error, Gpu, Result};

thread_local! {
    /// How many commands this thread has queued or recorded.
    static WORK: Cell<u64> = const { Cell::new(0) };
}

#[inline]
pub(crate) fn note_work() {
    WORK.set(WORK.get() + 1);
}

/// The choices of one `Gpu`, and room to build a key in.
#[derive(Default)]
pub(crate) struct Tuned(Mutex<(Cache<usize>, Key)>);

/// Keeps all that is hashed into it, so that equal keys are equal values.
#[derive(Default)]
struct Key(Vec<u8>);

impl Hasher for Key {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.len() as u64
    }
}

/// Runs the candidate at an index.
type Run<'a> = &'a mut dyn FnMut(usize) -> Result<()>;

/// One call of [`Gpu::tune`] that has no choice in memory.
#[cfg_attr(target_family = "wasm", expect(dead_code, reason = "a browser stores no choice"))]
struct Contest<'a> {
    operation: &'a str,
    shape: &'a [u32],
    /// The candidates that accept the shape and the device.
    entrants: Vec<Entrant>,
}

#[cfg_attr(target_family = "wasm", expect(dead_code, reason = "a browser stores no choice"))]
struct Entrant {
    index: usize,
    name: String,
    kernels: Vec<u8>,
}

impl Gpu {
    /// Queues the fastest of `candidates` for this adapter and `shape`, and returns which that is.
    ///
    /// `run` queues one candidate: any launches, copies and scratch buffers. The first call for a
    /// shape tries each, passes over those that return an error, and times the rest on their
    /// specialised pipelines. It then puts back what they wrote, so the operation takes effect
    /// exactly once, even in place. The choice is remembered in memory and on disk, and later calls
    /// cost one lookup.
    ///
    /// `shape` holds what the choice depends on. Each new one is measured, so round a number that
    /// keeps changing. Where nothing is measured, the first candidate that fits is taken.
    ///
    /// ```
    /// # #[cera_runtime::kernel("scale.wgsl")] struct Scale;
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// #[cera_runtime::kernel("scale.wgsl", variant = "wide")]
    /// struct Wide;
    ///
    /// #[derive(Clone, Copy, Debug, Hash)]
    /// enum Way { Narrow, Wide }
    ///
    /// let (x, mut y, n, gain) = (&gpu.upload(&[1.0, 2.0])?, gpu.zeros(2)?, 2, 3.0);
    /// gpu.tune("scale", &[n], &[Way::Narrow, Way::Wide], |way| match way {
    ///     Way::Narrow => gpu.launch(Scale { x, y: &mut y, params: ScaleParams { n, gain } }),
    ///     Way::Wide => gpu.launch(Wide { x, y: &mut y, params: WideParams { n, gain } }),
    /// })?;
    /// assert_eq!(gpu.download(&y)?, [3.0, 6.0]);
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    ///
    /// # Errors
    /// That of the last candidate, if none fits. `run` may be called several times, the last time
    /// for the winner, and may do only what [`record`](Self::record) allows.
    pub fn tune<C: Copy + Debug + Hash>(
        &self,
        operation: &str,
        shape: &[u32],
        candidates: &[C],
        mut run: impl FnMut(C) -> Result<()>,
    ) -> Result<C> {
        let known = {
            let (choices, key) = &mut *lock(&self.shared.tuned.0);
            key.0.clear();
            (operation, shape, candidates).hash(key);
            choices.get(&key.0).ok_or_else(|| Box::from(key.0.as_slice()))
        };
        let run: Run<'_> = &mut |index| run(candidates[index]);
        let index = match known {
            Ok(index) => index,
            Err(key) => {
                let names = candidates.iter().map(|candidate| format!("{candidate:?}"));
                let entrants = self.survey(operation, names.collect(), run)?;
                let index = self.choose(&Contest { operation, shape, entrants }, run)?;
                lock(&self.shared.tuned.0).0.insert(key, index);
                index
            }
        };
        let before = WORK.get();
        match run(index) {
            Ok(()) => Ok(candidates[index]),
            // One `shape` may stand for launches that the winner does not all accept.
            Err(error) if is_refusal(&error) && WORK.get() == before => {
                let mut others = (0..candidates.len()).filter(|&other| other != index);
                let other = others.find(|&other| self.record(|| run(other)).is_ok());
                let other = other.ok_or(error)?;
                run(other).map(|()| candidates[other])
            }
            Err(error) => Err(error),
        }
    }

    /// The candidates that fit, of which there is at least one.
    fn survey(&self, operation: &str, names: Vec<String>, run: Run<'_>) -> Result<Vec<Entrant>> {
        let mut entrants = Vec::new();
        let mut refusal = Error::NoCandidates { operation: operation.into() };
        for (index, name) in names.into_iter().enumerate() {
            match divert(self, Mode::Survey, || run(index)) {
                Ok(survey) => entrants.push(Entrant { index, name, kernels: survey.kernels }),
                Err(error) if is_refusal(&error) => refusal = error,
                Err(error) => return Err(error),
            }
        }
        if entrants.is_empty() { Err(refusal) } else { Ok(entrants) }
    }

    #[cfg(not(target_family = "wasm"))]
    fn choose(&self, contest: &Contest<'_>, run: Run<'_>) -> Result<usize> {
        let (settings, first) = (&self.shared.settings, contest.entrants[0].index);
        if contest.entrants.len() == 1 || !settings.autotune {
            return Ok(first);
        }
        let entry = choices::Entry::new(self, contest);
        if let Some(index) = entry.load() {
            return Ok(index);
        }
        if settings.sanitize {
            return Ok(first);
        }
        let Some(times) = measure::measure(self, contest, run)? else { return Ok(first) };
        let fastest = times.iter().min_by_key(|(_, time)| *time);
        let index = fastest.map_or(first, |(entrant, _)| entrant.index);
        entry.save(index, &times);
        Ok(index)
    }

    /// Measuring blocks, which a browser cannot.
    #[cfg(target_family = "wasm")]
    fn choose(&self, contest: &Contest<'_>, _: Run<'_>) -> Result<usize> {
        Ok(contest.entrants[0].index)
    }
}

/// Whether another candidate may succeed where one ended in `error`.
fn is_refusal(error: &Error) -> bool {
    !matches!(error, Error::DeviceLost(_) | Error::Recording { .. } | Error::Sanitizer(_))
}
