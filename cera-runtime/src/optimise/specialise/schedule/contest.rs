//! Finds the fastest candidate of one shape that gives the right bits, a step at a time.
//!
//! 1. Candidates are compiled, a few side by side, for as long as the [`Budget`] lasts.
//! 2. Each has a [duel](super::track) with the fastest so far, which is at first the *incumbent*, the
//!    pipeline that the launch runs now.
//! 3. Those that beat the incumbent have a trial, the fastest first, until one passes. A trial costs
//!    more than a duel, and mostly one is enough.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::super::trial::Verdict;
use super::budget::Budget;
use super::scheduler::Scheduler;
use super::site::Site;
use super::track::{self, Track};
use super::{PLAIN, Plan};

/// A GPU tries no candidate for a slower launch: a bad one might run into the system's watchdog.
const LONGEST_RUN: Duration = Duration::from_millis(250);
/// The share of the incumbent's time that a candidate must stay under.
const MARGIN: f64 = 0.97;
/// The most candidates that are compiled at once. They take at most half of the processors.
const MOST_AT_ONCE: usize = 6;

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

    /// Holds the trial of `plan`, which is its own.
    fn conclude(&mut self, site: &Site<'_>, plan: &Plan) -> Result<(), String> {
        (self.same_bits, self.problem) = match site.trial(site.rival(plan))? {
            Verdict::Same => (Some(true), None),
            Verdict::Rejected(reason) => (Some(false), Some(reason)),
            Verdict::Open(reason) => return Err(reason),
        };
        Ok(())
    }

    fn log(&self, site: &Site<'_>) {
        let (kernel, Tried { name, time, same_bits, problem }) = (&**site.dispatch.name(), self);
        tracing::info!(kernel, schedule = name, ?time, same_bits, problem, "schedule tried");
    }
}

/// A candidate that beats the incumbent.
struct Finalist {
    plan: Plan,
    /// Its time over the incumbent's, by the duels that lie between them.
    share: f64,
    /// Its place among those that were tried.
    place: usize,
}

pub(super) struct Contest {
    scheduler: Scheduler,
    waiting: Vec<String>,
    budget: Budget,
    compiled: VecDeque<(String, Result<Plan, String>)>,
    /// The fastest first.
    finalists: Vec<Finalist>,
    /// The incumbent comes first.
    pub tried: Vec<Tried>,
}

impl Contest {
    /// An error here and in [`step`](Self::step) may pass: it is of the device, or of the data.
    pub fn new(site: &Site<'_>, scheduler: Scheduler, names: Vec<String>) -> Result<Self, String> {
        let time = Track::new(site).first_run(site.incumbent())?;
        let is_too_long = time > LONGEST_RUN && !site.is_software();
        let waiting = if is_too_long { Vec::new() } else { names };
        let tried = vec![Tried { time: Some(time), same_bits: Some(true), ..Tried::new(PLAIN) }];
        let budget = Budget::new(site.stock.policy.compile_budget);
        Ok(Contest {
            scheduler,
            waiting,
            budget,
            compiled: VecDeque::new(),
            finalists: Vec::new(),
            tried,
        })
    }

    fn has_duels_left(&self) -> bool {
        !(self.waiting.is_empty() && self.compiled.is_empty())
    }

    fn leader(&self) -> &Tried {
        &self.tried[self.finalists.first().map_or(0, |it| it.place)]
    }

    pub fn is_over(&self) -> bool {
        !self.has_duels_left() && self.leader().same_bits == Some(true)
    }

    pub fn choice(&self) -> &'static str {
        self.finalists.first().map_or(PLAIN, |it| it.plan.name)
    }

    /// `None` if it is the incumbent.
    pub fn winner(self) -> Option<Plan> {
        self.finalists.into_iter().next().map(|it| it.plan)
    }

    /// About how much of the device's time the next step takes.
    pub fn estimate(&self) -> Duration {
        let slower = if self.has_duels_left() { self.leader() } else { &self.tried[0] };
        track::estimate(slower.time.unwrap_or_default())
    }

    /// Holds a duel or a trial. If `thorough`, every candidate is compiled, and has all its turns and a trial.
    pub fn step(&mut self, site: &Site<'_>, thorough: bool) -> Result<(), String> {
        if self.compiled.is_empty() && !self.waiting.is_empty() {
            self.compile_some(site, thorough);
        }
        let Some((name, plan)) = self.compiled.front() else { return self.try_leader(site) };
        let (mut tried, mut share) = (Tried::new(name), f64::INFINITY);
        match plan {
            Ok(plan) => {
                let leader = self.finalists.first();
                let rivals = [
                    leader.map_or_else(|| site.incumbent(), |it| site.rival(&it.plan)),
                    site.rival(plan),
                ];
                let [led, time] = Track::new(site).duel(rivals, thorough)?;
                (tried.time, share) =
                    (Some(time), leader.map_or(1.0, |it| it.share) * time.div_duration_f64(led));
                let leader = &mut self.tried[leader.map_or(0, |it| it.place)];
                leader.time = leader.time.min(Some(led));
                if thorough {
                    tried.conclude(site, plan)?;
                }
            }
            Err(error) => tried.problem = Some(format!("it does not compile: {error}")),
        }
        tried.log(site);
        if let Some((_, Ok(plan))) = self.compiled.pop_front()
            && share < MARGIN
            && tried.problem.is_none()
        {
            let rank = self.finalists.partition_point(|it| it.share <= share);
            self.finalists.insert(rank, Finalist { plan, share, place: self.tried.len() });
        }
        self.tried.push(tried);
        Ok(())
    }

    fn compile_some(&mut self, site: &Site<'_>, thorough: bool) {
        let processors = std::thread::available_parallelism().map_or(1, usize::from);
        let count = (processors / 2).clamp(1, MOST_AT_ONCE).min(self.waiting.len());
        let (names, start) = (Vec::from_iter(self.waiting.drain(..count)), Instant::now());
        let plans = site.compile_all(&self.scheduler, &names);
        self.compiled.extend(names.into_iter().zip(plans));
        self.budget.spend(start.elapsed());
        if !(thorough || self.budget.allows_another() || self.waiting.is_empty()) {
            let (kernel, left_out) = (&**site.dispatch.name(), self.waiting.len());
            tracing::info!(kernel, left_out, "the compiler is too slow for more candidates");
            self.waiting.clear();
        }
    }

    fn try_leader(&mut self, site: &Site<'_>) -> Result<(), String> {
        let Some(leader) = self.finalists.first() else { return Ok(()) };
        let tried = &mut self.tried[leader.place];
        tried.conclude(site, &leader.plan)?;
        tried.log(site);
        if tried.problem.is_some() {
            self.finalists.remove(0);
        }
        Ok(())
    }
}
