//! The worker's part of a search, cut into steps between which it rests.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::super::trial::{Rival, Sample, Verdict};
use super::super::worker::{Tie, Tools, attempt};
use super::super::{Eager, Ready, Special};
use super::contest::Contest;
use super::site::Site;
use super::stored::Entry;
use super::{PLAIN, Plan, Search, Slot};
use crate::device::{Range, lock};

/// What a step is taken to cost before the launch has been timed.
const FIRST_ESTIMATE: Duration = Duration::from_millis(5);

/// An order to go on with the search of a launch, or to make its plan's twin.
pub(in super::super) struct Task {
    /// A search can take long, and must not keep the caller's buffers alive.
    launch: Weak<Ready>,
    /// But `warm` promises to finish it.
    _kept: Option<Arc<Ready>>,
    search: Arc<Search>,
    pub copies: Vec<(usize, Range)>,
    special: Weak<Special>,
    twin: bool,
    /// Its first step does only what costs no more than specialising, and waits for nothing.
    pub is_fresh: bool,
}

#[derive(Default)]
pub(in super::super) struct Progress {
    /// The device's time that a step took.
    pub spent: Duration,
    /// About that of the next, if there is one.
    pub next: Option<Duration>,
}

impl Task {
    pub(super) fn new(
        launch: &Arc<Ready>,
        copies: Vec<(usize, Range)>,
        special: Option<&Arc<Special>>,
        twin: bool,
        eager: Eager,
    ) -> Self {
        let search = launch.slot.as_ref().and_then(|slot: &Slot| slot.search.get());
        Task {
            launch: Arc::downgrade(launch),
            _kept: (eager == Eager::Pinned).then(|| Arc::clone(launch)),
            search: Arc::clone(search.expect("only a launch with a search orders a task")),
            copies,
            special: special.map(Arc::downgrade).unwrap_or_default(),
            twin,
            is_fresh: true,
        }
    }

    /// Whether it is of a search whose shape is still being launched.
    pub fn is_in_use(&self) -> bool {
        !self.twin && self.search.in_use.load(Relaxed)
    }

    pub fn step(&self, tools: &mut Tools, tie: Tie<'_>) -> Progress {
        self.search.in_use.store(false, Relaxed);
        let candidate = if self.twin { &self.search.twin } else { &self.search.own };
        let Some(launch) = self.launch.upgrade() else {
            candidate.resume();
            return Progress::default();
        };
        let (special, device) = (self.special.upgrade(), tools.device.clone());
        let sample = Sample { launch, copies: self.copies.clone() };
        let mut spent = Duration::ZERO;
        let next = attempt(&device, || {
            let site = Site::new(tools, &sample, special.as_ref().and_then(|it| it.raw()), tie)?;
            let next = if self.twin { self.pin(&site) } else { self.search(&site) };
            spent = site.spent.get();
            next
        });
        let next = next.and_then(|next| next).unwrap_or_else(|reason| {
            let kernel = sample.launch.prepared.dispatch.as_ref().map(|it| &**it.name());
            tracing::info!(kernel, pinned = self.twin, reason, "no schedule yet");
            candidate.postpone();
            None
        });
        Progress { spent, next }
    }

    /// After an error, a later launch orders another task, which goes on from here.
    fn search(&self, site: &Site<'_>) -> Result<Option<Duration>, String> {
        let (kernel, mut held) = (&**site.dispatch.name(), lock(&self.search.contest));
        let contest = match &mut *held {
            Some(contest) if self.is_fresh => contest,
            Some(contest) => contest.step(site, false).map(|()| contest)?,
            None if self.is_fresh => return Ok((!self.recall(site)?).then_some(FIRST_ESTIMATE)),
            None => match site.scheduler().map(|scheduler| (scheduler.names(), scheduler)) {
                Ok((names, _)) if names.is_empty() => return Ok(self.end(site, None)),
                Ok((names, scheduler)) => held.insert(Contest::new(site, scheduler, names)?),
                Err(reason) => {
                    tracing::info!(kernel, reason, "no schedule is legal");
                    return Ok(self.end(site, None));
                }
            },
        };
        if !contest.is_over() {
            return Ok(Some(contest.estimate()));
        }
        Entry::of(site).save(contest.choice(), &contest.tried);
        Ok(self.end(site, held.take().and_then(Contest::winner)))
    }

    /// Ends the search with the choice of an earlier run, if there is one that still passes.
    fn recall(&self, site: &Site<'_>) -> Result<bool, String> {
        let Some(name) = Entry::of(site).load() else { return Ok(false) };
        if name == PLAIN {
            self.end(site, None);
            return Ok(true);
        }
        let Ok(plan) = site.scheduler().and_then(|it| site.compile(&it, &name)) else {
            return Ok(false);
        };
        match site.trial(site.rival(&plan))? {
            Verdict::Same => _ = self.end(site, Some(plan)),
            Verdict::Rejected(_) => return Ok(false),
            Verdict::Open(reason) => return Err(reason),
        }
        Ok(true)
    }

    /// There is no next step.
    fn end(&self, site: &Site<'_>, plan: Option<Plan>) -> Option<Duration> {
        let schedule = plan.as_ref().map_or(PLAIN, |plan| plan.name);
        tracing::info!(kernel = &**site.dispatch.name(), schedule, "schedule chosen");
        if let Some(plan) = plan {
            _ = self.search.plan.set(plan);
        }
        None
    }

    fn pin(&self, site: &Site<'_>) -> Result<Option<Duration>, String> {
        let Search { plan, twin, .. } = &*self.search;
        let Some((plan, layout)) = plan.get().zip(site.stock.pinned.as_ref()) else {
            // `warm` orders it ahead, and its next step comes after the search's last.
            if !self.is_fresh {
                twin.resume();
            }
            return Ok(self.is_fresh.then_some(Duration::ZERO));
        };
        let (kernel, schedule) = (&**site.dispatch.name(), plan.name);
        let compiled = twin.compiled.get_or_init(|| site.twin(plan, layout));
        let verdict = match compiled {
            Ok(pipeline) => site.trial(Rival { pipeline, layout, ..site.rival(plan) })?,
            Err(error) => Verdict::Rejected(format!("it does not compile: {error}")),
        };
        match verdict {
            Verdict::Same => _ = twin.verdict.set(compiled.clone().ok()),
            Verdict::Open(reason) => return Err(reason),
            Verdict::Rejected(reason) => {
                tracing::warn!(kernel, schedule, pinned = true, reason, "not adopted");
                _ = twin.verdict.set(None);
            }
        }
        Ok(None)
    }
}

impl<'a> Site<'a> {
    pub fn new(
        tools: &'a mut Tools,
        sample: &'a Sample,
        special: Option<&'a wgpu::ComputePipeline>,
        tie: Tie<'a>,
    ) -> Result<Self, String> {
        let (dispatch, slot) = sample.launch.schedulable().ok_or(NOT_SCHEDULABLE)?;
        let ((bench, stopwatch), stock, spent) = (tools.both()?, &*slot.stock, Default::default());
        Ok(Site { bench, stopwatch, sample, dispatch, stock, special, tie, spent })
    }
}

pub(super) const NOT_SCHEDULABLE: &str = "it has no workgroups, is indirect, or has a texture";
