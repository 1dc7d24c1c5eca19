//! The launch that a search is about, and the means to compile and try a schedule for it.

use std::cell::Cell;
use std::time::{Duration, Instant};

use super::super::trial::{Bench, Rival, Sample, Verdict};
use super::super::worker::{Tie, attempt};
use super::scheduler::{self, Scheduler};
use super::{Plan, Stock, Stopwatch, intern};
use crate::device::unique_id;
use crate::launch::{Dispatch, Layout};

/// The launch on which a step of a search is taken, and the means to take it.
pub(super) struct Site<'a> {
    pub bench: &'a Bench,
    pub stopwatch: &'a Stopwatch,
    pub sample: &'a Sample,
    pub dispatch: &'a Dispatch,
    pub stock: &'a Stock,
    /// Its specialised pipeline.
    pub special: Option<&'a wgpu::ComputePipeline>,
    pub tie: Tie<'a>,
    /// The device's time that the step has taken.
    pub spent: Cell<Duration>,
}

impl<'a> Site<'a> {
    pub fn is_software(&self) -> bool {
        self.bench.device.adapter_info().device_type == wgpu::DeviceType::Cpu
    }

    pub fn incumbent(&self) -> Rival<'a> {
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
        self.compile_all(scheduler, &[name.to_owned()]).remove(0)
    }

    /// Compiles the schedules of these `names`, each on a thread of its own.
    pub fn compile_all(
        &self,
        scheduler: &Scheduler,
        names: &[String],
    ) -> Vec<Result<Plan, String>> {
        let (device, stock, dispatch) = (&self.bench.device, self.stock, self.dispatch);
        let compile = |name: &String| {
            let start = Instant::now();
            let plan = attempt(device, || {
                let scheduled = scheduler.apply(name)?;
                let pipeline =
                    stock.compile(device, dispatch, &scheduled, &dispatch.pipeline.layout);
                let fixed_words = stock.outline.shape(dispatch).words.len() as u32;
                Ok(Plan { id: unique_id(), name: intern(name), fixed_words, pipeline, scheduled })
            });
            (plan.and_then(|plan| plan), start.elapsed())
        };
        self.tie.loosened(|| {
            let plans = names.iter().zip(scheduler::side_by_side(names, compile));
            let logged = plans.map(|(name, (plan, took))| {
                self.log_compile(name, false, took, plan.is_err());
                plan
            });
            logged.collect()
        })
    }

    /// The pipeline of `plan` for pinned launches, which have this `layout`.
    pub fn twin(&self, plan: &Plan, layout: &Layout) -> Result<wgpu::ComputePipeline, String> {
        let (device, start) = (&self.bench.device, Instant::now());
        self.tie.loosened(|| {
            let twin = attempt(device, || {
                self.stock.compile(device, self.dispatch, &plan.scheduled, layout)
            });
            self.log_compile(plan.name, true, start.elapsed(), twin.is_err());
            twin
        })
    }

    fn log_compile(&self, schedule: &str, pinned: bool, took: Duration, failed: bool) {
        let kernel = &**self.dispatch.name();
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

    pub fn go_on(&self) -> Result<(), String> {
        if self.tie.is_ending() { Err("the program is ending".into()) } else { Ok(()) }
    }
}
