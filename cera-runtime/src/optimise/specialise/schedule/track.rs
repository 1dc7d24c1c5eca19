//! Times two pipelines in a *duel*: they take turns on scratch memory, so that a change of clock speed
//! or load meets both, and the time of each is its least.

use std::time::Duration;

use super::super::trial::{Data, Rival};
use super::super::worker::attempt;
use super::site::Site;
use crate::device::Range;

/// A turn repeats the pipelines until the slower takes this long, or twenty times that by the wall clock…
const TURN: Duration = Duration::from_micros(250);
/// …but not more often than this.
const REPEATS: u32 = 256;
const TURNS: u32 = 3;
/// A pipeline that takes this long needs only one turn after its first run.
const LONG_RUN: Duration = Duration::from_millis(20);

/// About how much of the device's time a duel takes, if a run takes `time`.
pub(super) fn estimate(time: Duration) -> Duration {
    2 * (1 + TURNS) * time.max(TURN)
}

/// Where pipelines are timed: on the launch's own inputs, and on copies of what it writes.
pub(super) struct Track<'a> {
    site: &'a Site<'a>,
    bound: Vec<Range>,
    /// What makes the copies, until it is submitted.
    copying: Option<wgpu::CommandEncoder>,
}

impl<'a> Track<'a> {
    pub fn new(site: &'a Site<'a>) -> Self {
        let mut encoder = site.bench.device.create_command_encoder(&Default::default());
        let parts = site.bench.parts(&site.stock.subject, site.sample, site.dispatch, false);
        let fill = |(at, part)| site.bench.fill(&mut encoder, part, at, Data::Own, true).0.clone();
        Track { site, bound: parts.iter().enumerate().map(fill).collect(), copying: Some(encoder) }
    }

    /// The time of one run in so many `repeats`.
    fn run(&mut self, rival: Rival<'_>, repeats: u32) -> Result<Duration, String> {
        let Site { bench, stopwatch, dispatch, spent, .. } = self.site;
        self.site.go_on()?;
        // The copies take no longer than a kernel that writes as much.
        let weight = 1 + u32::from(self.copying.is_some());
        let encoder = self.copying.take();
        let encoder =
            encoder.unwrap_or_else(|| bench.device.create_command_encoder(&Default::default()));
        let time = attempt(&bench.device, || {
            stopwatch.time(encoder, |pass| {
                dispatch.stand_in(
                    &bench.device,
                    pass,
                    rival,
                    &self.bound,
                    dispatch.params(),
                    repeats,
                );
            })
        });
        let time = time?.ok_or("the device gave no time")?;
        spent.update(|spent| spent + weight * time);
        Ok(time / repeats)
    }

    pub fn first_run(&mut self, rival: Rival<'_>) -> Result<Duration, String> {
        // The first is of a software adapter's compiler, or by the wall clock of the copies.
        if self.site.is_software() || !self.site.stopwatch.has_timestamps() {
            self.run(rival, 1)?;
        }
        self.run(rival, 1)
    }

    /// The times of the leader and of a candidate.
    pub fn duel(
        &mut self,
        rivals: [Rival<'_>; 2],
        thorough: bool,
    ) -> Result<[Duration; 2], String> {
        let first = [self.first_run(rivals[0])?, self.first_run(rivals[1])?];
        if !thorough && first[1] > 4 * first[0] + TURN {
            return Ok(first);
        }
        let turn = if self.site.stopwatch.has_timestamps() { TURN } else { 20 * TURN };
        let mut times = [Duration::MAX; 2];
        for _ in 0..if first[0] > LONG_RUN { 1 } else { TURNS } {
            // A pass has a cost of its own, which both must spread over as many runs.
            let slower = first[0].min(times[0]).max(first[1].min(times[1]));
            let repeats = turn.div_duration_f64(slower).clamp(1.0, REPEATS.into());
            for (rival, time) in rivals.into_iter().zip(&mut times) {
                *time = self.run(rival, repeats as u32)?.min(*time);
            }
            if !thorough && times[1] > 2 * times[0] {
                break;
            }
        }
        Ok(times)
    }
}
