//! Compiles, times and tries the candidates of one shape, one at a time.
//!
//! The *leader* is at first the *incumbent*, the pipeline that the launch runs now. Each candidate
//! meets the leader in a *duel*: they take turns on scratch memory, so that a change of clock speed or
//! load meets both, and the time of each is its least. A candidate that wins and then passes a trial
//! is the new leader. Only those that might be adopted have a trial, which costs more than a duel.

use std::cell::Cell;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::super::trial::{Bench, Data, Rival, Sample, Verdict};
use super::super::worker::attempt;
use super::scheduler::Scheduler;
use super::{PLAIN, Plan, Stock, Stopwatch, intern};
use crate::device::{Range, unique_id};
use crate::launch::{Dispatch, Layout};

/// A turn repeats the pipelines until the slower takes this long, or ten times that by the wall clock…
const TURN: Duration = Duration::from_micros(500);
/// …but not more often than this.
const REPEATS: u32 = 256;
const TURNS: u32 = 3;
/// A pipeline that takes this long needs only one turn after its first run.
const LONG_RUN: Duration = Duration::from_millis(20);
/// A GPU tries no candidate for a slower launch: a bad one might run into the system's watchdog.
const LONGEST_RUN: Duration = Duration::from_millis(250);
/// The share of the incumbent's time that a candidate must stay under, and of another candidate's.
const MARGINS: [f64; 2] = [0.97, 0.99];

/// What became of one candidate.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Tried {
    pub name: String,
    /// Of one launch, if it ran.
    pub time: Option<Duration>,
    /// Whether it gave the plain kernel's bits, if a trial has shown either.
    pub same_bits: Option<bool>,
    /// Why it cannot be adopted, however fast it is.
    pub problem: Option<String>,
}

impl Tried {
    fn new(name: &str) -> Self {
        Tried { name: name.to_owned(), time: None, same_bits: None, problem: None }
    }
}

/// The launch on which a step of a search is taken, and the means to take it.
pub(super) struct Site<'a> {
    pub bench: &'a Bench,
    pub stopwatch: &'a Stopwatch,
    pub sample: &'a Sample,
    pub dispatch: &'a Dispatch,
    pub stock: &'a Stock,
    /// Its specialised pipeline.
    pub special: Option<&'a wgpu::ComputePipeline>,
    /// Whether the `Gpu` or the process is ending.
    pub is_ending: &'a dyn Fn() -> bool,
    /// The device's time that the step has taken.
    pub spent: Cell<Duration>,
}

pub(super) struct Contest {
    scheduler: Scheduler,
    waiting: VecDeque<String>,
    /// `None` while the incumbent leads.
    pub leader: Option<Plan>,
    /// The leader's.
    time: Duration,
    /// The incumbent comes first.
    pub tried: Vec<Tried>,
}

impl Contest {
    /// An error here and in [`step`](Self::step) may pass: it is of the device, or of the data.
    pub fn new(site: &Site<'_>, scheduler: Scheduler, names: Vec<String>) -> Result<Self, String> {
        let mut track = Track::new(site);
        let time = track.first_run(site.incumbent())?;
        let is_too_long = time > LONGEST_RUN && !site.is_software();
        let waiting = if is_too_long { VecDeque::new() } else { names.into() };
        let tried = vec![Tried { time: Some(time), same_bits: Some(true), ..Tried::new(PLAIN) }];
        Ok(Contest { scheduler, waiting, leader: None, time, tried })
    }

    pub fn is_over(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn choice(&self) -> &'static str {
        self.leader.as_ref().map_or(PLAIN, |leader| leader.name)
    }

    /// About how much of the device's time the next step takes.
    pub fn estimate(&self) -> Duration {
        2 * (1 + TURNS) * self.time.max(TURN)
    }

    /// Judges the next candidate. If `thorough`, a slow one too has all its turns and a trial.
    pub fn step(&mut self, site: &Site<'_>, thorough: bool) -> Result<(), String> {
        let Some(name) = self.waiting.front() else { return Ok(()) };
        let mut tried = Tried::new(name);
        match site.compile(&self.scheduler, name) {
            Ok(plan) => self.judge(site, plan, &mut tried, thorough)?,
            Err(error) => tried.problem = Some(format!("it does not compile: {error}")),
        }
        let (kernel, Tried { name, time, same_bits, problem }) = (&**site.dispatch.name(), &tried);
        tracing::info!(kernel, schedule = name, ?time, same_bits, problem, "schedule tried");
        self.waiting.pop_front();
        self.tried.push(tried);
        Ok(())
    }

    fn judge(
        &mut self,
        site: &Site<'_>,
        plan: Plan,
        tried: &mut Tried,
        thorough: bool,
    ) -> Result<(), String> {
        let leader = self.leader.as_ref().map_or_else(|| site.incumbent(), |it| site.rival(it));
        let [led, time] = Track::new(site).duel([leader, site.rival(&plan)], thorough)?;
        tried.time = Some(time);
        self.time = led;
        if self.leader.is_none() {
            self.tried[0].time = self.tried[0].time.min(Some(led));
        }
        let wins = time < led.mul_f64(MARGINS[usize::from(self.leader.is_some())]);
        if !wins && !thorough {
            return Ok(());
        }
        match site.trial(site.rival(&plan))? {
            Verdict::Same if wins => {
                (tried.same_bits, self.leader, self.time) = (Some(true), Some(plan), time);
            }
            Verdict::Same => tried.same_bits = Some(true),
            Verdict::Rejected(reason) => {
                (tried.same_bits, tried.problem) = (Some(false), Some(reason));
            }
            Verdict::Open(reason) => return Err(reason),
        }
        Ok(())
    }
}

impl<'a> Site<'a> {
    fn is_software(&self) -> bool {
        self.bench.device.adapter_info().device_type == wgpu::DeviceType::Cpu
    }

    fn incumbent(&self) -> Rival<'a> {
        let general = Rival::general(self.dispatch);
        Rival { pipeline: self.special.unwrap_or(general.pipeline), ..general }
    }

    pub fn rival<'b>(&'b self, plan: &'b Plan) -> Rival<'b> {
        let (pipeline, grid) = (&plan.pipeline, Some(plan.scheduled.grid));
        Rival { pipeline, grid, ..Rival::general(self.dispatch) }
    }

    pub fn scheduler(&self) -> Result<Scheduler, String> {
        let (device, outline) = (&self.bench.device, &self.stock.outline);
        attempt(device, || {
            Scheduler::new(outline, &outline.shape(self.dispatch), &device.limits())
        })?
    }

    pub fn compile(&self, scheduler: &Scheduler, name: &str) -> Result<Plan, String> {
        let (device, start) = (&self.bench.device, Instant::now());
        let plan = attempt(device, || {
            let scheduled = scheduler.apply(name)?;
            let layout = &self.dispatch.pipeline.layout;
            let pipeline = self.stock.compile(device, self.dispatch, &scheduled, layout);
            let fixed_words = self.stock.outline.shape(self.dispatch).words.len() as u32;
            Ok(Plan { id: unique_id(), name: intern(name), fixed_words, pipeline, scheduled })
        });
        let plan = plan.and_then(|plan| plan);
        self.log_compile(name, false, start, plan.is_err());
        plan
    }

    /// The pipeline of `plan` for pinned launches, which have this `layout`.
    pub fn twin(&self, plan: &Plan, layout: &Layout) -> Result<wgpu::ComputePipeline, String> {
        let (device, start) = (&self.bench.device, Instant::now());
        let twin =
            attempt(device, || self.stock.compile(device, self.dispatch, &plan.scheduled, layout));
        self.log_compile(plan.name, true, start, twin.is_err());
        twin
    }

    fn log_compile(&self, schedule: &str, pinned: bool, start: Instant, failed: bool) {
        let (kernel, took) = (&**self.dispatch.name(), start.elapsed());
        tracing::info!(kernel, schedule, pinned, ?took, failed, "background compile");
    }

    pub fn trial(&self, rival: Rival<'_>) -> Result<Verdict, String> {
        self.go_on()?;
        let (start, bench) = (Instant::now(), self.bench);
        let verdict =
            attempt(&bench.device, || bench.judge(&self.stock.subject, self.sample, rival));
        // By the wall clock, which can only overstate it.
        self.spent.update(|spent| spent + start.elapsed());
        verdict?.ok_or_else(|| "a trial's result could not be read back".to_owned())
    }

    fn go_on(&self) -> Result<(), String> {
        if (self.is_ending)() { Err("the program is ending".into()) } else { Ok(()) }
    }
}

/// Where pipelines are timed: on the launch's own inputs, and on copies of what it writes.
struct Track<'a> {
    site: &'a Site<'a>,
    bound: Vec<Range>,
    /// What makes the copies, until it is submitted.
    copying: Option<wgpu::CommandEncoder>,
}

impl<'a> Track<'a> {
    fn new(site: &'a Site<'a>) -> Self {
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

    fn first_run(&mut self, rival: Rival<'_>) -> Result<Duration, String> {
        // The first is of a software adapter's compiler, or by the wall clock of the copies.
        if self.site.is_software() || !self.site.stopwatch.has_timestamps() {
            self.run(rival, 1)?;
        }
        self.run(rival, 1)
    }

    /// The times of the leader and of a candidate.
    fn duel(&mut self, rivals: [Rival<'_>; 2], thorough: bool) -> Result<[Duration; 2], String> {
        let first = [self.first_run(rivals[0])?, self.first_run(rivals[1])?];
        if !thorough && first[1] > 4 * first[0] + TURN {
            return Ok(first);
        }
        let turn = if self.site.stopwatch.has_timestamps() { TURN } else { 10 * TURN };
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
