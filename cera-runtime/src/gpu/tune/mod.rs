//! Picks the fastest of several implementations of one operation.
//!
//! The first call for a signature *surveys* each candidate, which validates it and names its kernels.
//! Those that fit are the *entrants*. The choice among them is read from disk, or else measured.

#[cfg(not(target_family = "wasm"))]
mod measure;

use std::fmt::{Debug, Display};
use std::hash::Hash;

use super::Gpu;
use crate::error::{Error, Result};
use crate::optimise::sequence::{Mode, recording};
use crate::optimise::tune::{Contest, Entrant};

/// Runs the candidate at an index.
type Run<'a> = &'a mut dyn FnMut(usize) -> Result<()>;

impl Gpu {
    /// Queues the fastest of `candidates` for this adapter and `signature`, and returns which that is.
    ///
    /// `run` queues one candidate: any launches, copies and scratch buffers. The first call for a
    /// signature tries each, passes over those that are [refused](Error::is_refusal), and times the
    /// rest on their specialised pipelines. It then puts back what they wrote, so the operation takes
    /// effect exactly once, even in place. The choice is remembered in memory and on disk, and later
    /// calls cost one lookup.
    ///
    /// `signature` holds the numbers that the choice depends on. Each new one is measured, so round a
    /// number that keeps changing. Where nothing is measured, the first candidate that fits is taken.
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
    /// The refusal of the last candidate, if none fits, and at once any error that is no refusal,
    /// such as the driver's. `run` may be called several times, the last time for the winner. It may
    /// do only what [`record`](Self::record) allows, and like that must queue from its own thread.
    pub fn tune<C: Copy + Debug + Hash>(
        &self,
        operation: &str,
        signature: &[u32],
        candidates: &[C],
        mut run: impl FnMut(C) -> Result<()>,
    ) -> Result<C> {
        let known = self.layers.choices.get((operation, signature, candidates));
        let run: Run<'_> = &mut |index| run(candidates[index]);
        let index = match known {
            Ok(index) => index,
            Err(key) => {
                let names = candidates.iter().map(|candidate| format!("{candidate:?}"));
                let entrants = self.survey(operation, names.collect(), run)?;
                let index = self.choose(&Contest { operation, signature, entrants }, run)?;
                self.layers.choices.insert(key, index);
                index
            }
        };
        let before = recording::commands();
        let refusal = match run(index) {
            // One `signature` may stand for launches that the winner does not all accept.
            Err(error) if error.is_refusal() && recording::commands() == before => error,
            outcome => return outcome.map(|()| candidates[index]),
        };
        for other in (0..candidates.len()).filter(|&other| other != index) {
            let recorded = self.divert("tune", Mode::Record, || run(other)).map(drop);
            if fits(operation, &format_args!("{:?}", candidates[other]), recorded)?.is_ok() {
                return run(other).map(|()| candidates[other]);
            }
        }
        Err(refusal)
    }

    /// The candidates that fit, of which there is at least one.
    fn survey(&self, operation: &str, names: Vec<String>, run: Run<'_>) -> Result<Vec<Entrant>> {
        let mut entrants = Vec::new();
        let mut refusal = Error::NoCandidates { operation: operation.into() };
        for (index, name) in names.into_iter().enumerate() {
            match fits(operation, &name, self.divert("tune", Mode::Survey, || run(index)))? {
                Ok(survey) => entrants.push(Entrant { index, name, kernels: survey.kernels }),
                Err(error) => refusal = error,
            }
        }
        if entrants.is_empty() { Err(refusal) } else { Ok(entrants) }
    }

    #[cfg(not(target_family = "wasm"))]
    fn choose(&self, contest: &Contest<'_>, run: Run<'_>) -> Result<usize> {
        use crate::optimise::tune::stored;

        let (settings, first) = (&self.layers.settings, contest.entrants[0].index);
        if contest.entrants.len() == 1 || !settings.autotune {
            return Ok(first);
        }
        let (root, switches) =
            (settings.cache.as_deref(), [settings.fast_path, settings.specialise]);
        let entry = stored::Entry::new(&self.layers.device, root, switches, contest);
        if let Some(index) = entry.load() {
            return Ok(index);
        }
        if settings.sanitize || settings.print {
            return Ok(first);
        }
        let Some(times) = measure::measure(self, contest, run)? else { return Ok(first) };
        let fastest = times.iter().min_by_key(|(_, time)| *time);
        let index = fastest.map_or(first, |(entrant, _)| entrant.index);
        for (entrant, time) in &times {
            let Contest { operation, signature, .. } = contest;
            let (candidate, chosen) = (&entrant.name, entrant.index == index);
            tracing::info!(operation, ?signature, %candidate, ?time, chosen, "measured");
        }
        entry.save(index, &times);
        Ok(index)
    }

    /// Measuring blocks, which a browser cannot.
    #[cfg(target_family = "wasm")]
    fn choose(&self, contest: &Contest<'_>, _: Run<'_>) -> Result<usize> {
        Ok(contest.entrants[0].index)
    }
}

/// Sorts the `outcome` of trying a candidate. The inner error is its refusal, after which another
/// may fit. The outer one ends the call.
fn fits<T>(operation: &str, candidate: &dyn Display, outcome: Result<T>) -> Result<Result<T>> {
    match outcome {
        Err(error) if error.is_refusal() => {
            tracing::debug!(operation, %candidate, %error, "passed over");
            Ok(Err(error))
        }
        outcome => outcome.map(Ok),
    }
}
