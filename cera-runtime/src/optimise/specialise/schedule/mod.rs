//! The search for a launch's best *schedule*: another grouping of its work, for exactly its [`Shape`].
//!
//! 1. Launches of one shape are counted as signatures are, until they have earned a [`Search`].
//! 2. The launch that earned it gives the worker a [`Task`], which goes a [step](task) at a time.
//! 3. If a choice is [stored], only that is compiled and tried. Otherwise there is a [`contest`]: each
//!    candidate is compiled and timed, and the fastest has a trial.
//! 4. The winner becomes the search's [`Plan`], which from then on runs in place of any other
//!    pipeline. A launch that goes on repeating is pinned to the plan's twin.
//!
//! Whatever goes wrong, the search has no plan, and launches run as they did.

mod budget;
mod by_hand;
mod contest;
mod emitted;
#[cfg_attr(not(all(feature = "schedule", not(target_family = "wasm"))), path = "absent.rs")]
mod scheduler;
mod shape;
mod site;
mod stopwatch;
mod stored;
mod task;
mod track;

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use cera_contract::Program;
use contest::Contest;
pub use contest::Tried;
pub(super) use emitted::{Emitted, Shelf};
use scheduler::Scheduled;
use shape::{Outline, Shape};
pub(super) use stopwatch::Stopwatch;
pub(super) use task::{Progress, Task};

use super::candidate::Candidate;
use super::history::History;
use super::pin::{Pin, Pinned};
use super::trial::Subject;
use super::{CAPACITY, Eager, Ready, Specialiser};
use crate::device::{Device, Stream, lock, unique_id};
use crate::error::Result;
use crate::launch::{Dispatch, Layout, Substitute, Target};

/// What the kernel as written is called among its schedules.
const PLAIN: &str = "plain";

/// What a `Gpu` does about schedules.
pub(crate) struct Policy {
    /// Whether they are looked for unasked.
    pub searches: bool,
    /// Whether those that a program holds are run.
    pub emitted: bool,
    /// The one that every launch must run.
    pub forced: Option<String>,
    /// Whether their loops run without wgpu's counters.
    pub fast_path: bool,
    /// How long one search may wait for the compiler.
    pub compile_budget: std::time::Duration,
    /// The root of the cache on disk.
    pub cache: Option<std::path::PathBuf>,
}

impl Policy {
    /// Whether this build has a scheduler.
    pub const AVAILABLE: bool = cfg!(all(feature = "schedule", not(target_family = "wasm")));
}

/// What the schedules of one general pipeline are made from.
pub(super) struct Stock {
    id: u64,
    policy: Arc<Policy>,
    outline: Outline,
    subject: Subject,
    /// The layout of a pinned launch. Absent if none is ever pinned.
    pinned: Option<Layout>,
    history: Mutex<History>,
    /// The last shape on which a schedule was forced.
    forced: Mutex<Option<(Shape, Arc<Search>)>>,
}

impl Stock {
    /// `None` for a kernel with textures.
    pub fn new(
        device: &Device,
        program: &Program,
        policy: &Arc<Policy>,
    ) -> Result<Option<Arc<Self>>> {
        let Some(subject) = Subject::of(program) else { return Ok(None) };
        Ok(Some(Arc::new(Stock {
            id: unique_id(),
            policy: Arc::clone(policy),
            outline: Outline::of(program),
            subject,
            pinned: Layout::pinned(device, program)?,
            history: Mutex::default(),
            forced: Mutex::default(),
        })))
    }

    fn compile(
        &self,
        device: &wgpu::Device,
        dispatch: &Dispatch,
        scheduled: &Scheduled,
        layout: &Layout,
    ) -> wgpu::ComputePipeline {
        let (recipe, source) =
            (dispatch.pipeline.recipe.with_layout(layout), scheduler::source(scheduled));
        let (counts_loops, zeroes) = (!self.policy.fast_path, scheduled.needs_zeroed_memory);
        // SAFETY: the scheduler gives only modules in which every loop is counted, with constant bounds.
        unsafe { recipe.compile_trusted(device, source, &[], counts_loops, zeroes) }
    }
}

/// One validated launch's place in scheduling.
pub(super) struct Slot {
    stock: Arc<Stock>,
    /// That of its shape, once it has one.
    search: OnceLock<Arc<Search>>,
    pin: Pin,
}

impl Slot {
    pub fn new(stock: Arc<Stock>) -> Self {
        Slot { stock, search: OnceLock::new(), pin: Pin::default() }
    }

    #[inline]
    pub fn plan(&self) -> Option<&Plan> {
        self.search.get()?.plan.get()
    }

    /// Whether its next launch runs the plan's twin.
    pub fn is_pinned(&self) -> bool {
        self.pin.is_next(self.search.get().is_some_and(|it| it.twin.adopted().is_some()))
    }
}

/// The way to the schedule of one shape.
#[derive(Default)]
pub(super) struct Search {
    /// Says when a launch must order a task. It never does again once the search has ended.
    own: Candidate,
    /// Whether its shape was launched since its last step.
    in_use: AtomicBool,
    /// How far it has come, between two steps.
    contest: Mutex<Option<Contest>>,
    plan: OnceLock<Plan>,
    /// The plan's pipeline for pinned launches.
    twin: Candidate,
}

/// A compiled schedule.
pub(super) struct Plan {
    id: u64,
    pub name: &'static str,
    pub fixed_words: u32,
    pipeline: wgpu::ComputePipeline,
    scheduled: Scheduled,
}

impl Plan {
    #[inline]
    pub fn substitute(&self) -> Substitute<'_> {
        let grid = Some(self.scheduled.grid);
        Substitute { id: self.id, pipeline: &self.pipeline, groups: None, grid }
    }
}

/// A schedule's name, as a [`Route`](crate::Route) can hold it. Each is kept once, and they are few.
fn intern(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = lock(&NAMES);
    let name = names.get(name).copied().unwrap_or_else(|| String::from(name).leak());
    names.insert(name);
    name
}

impl Ready {
    /// Both are there if it can have a schedule.
    fn schedulable(&self) -> Option<(&Dispatch, &Slot)> {
        self.prepared.dispatch.as_ref().zip(self.slot.as_ref())
    }
}

impl Specialiser {
    /// The search for the shape of `ready`, if it has one already.
    #[inline]
    pub(super) fn find_search<'a>(&mut self, ready: &'a Ready) -> Option<&'a Arc<Search>> {
        let (dispatch, slot) = ready.schedulable()?;
        if let Some(search) = slot.search.get() {
            return Some(search);
        }
        self.key.clear();
        self.key.push(slot.stock.id);
        slot.stock.outline.write_key(dispatch, &mut self.key);
        let search = self.searches.get(self.key.as_slice())?;
        Some(slot.search.get_or_init(|| Arc::clone(search)))
    }

    /// Counts a launch, and returns the search for its shape once that is earned.
    #[inline]
    pub(super) fn search<'a>(
        &mut self,
        device: &Device,
        ready: &'a Ready,
        eager: Eager,
    ) -> Option<&'a Arc<Search>> {
        let slot = ready.slot.as_ref()?;
        self.find_search(ready).or_else(|| self.earn_search(device, slot, eager))
    }

    /// Counts a launch towards the search that [`find_search`](Self::find_search) has just missed.
    fn earn_search<'a>(
        &mut self,
        device: &Device,
        slot: &'a Slot,
        eager: Eager,
    ) -> Option<&'a Arc<Search>> {
        if eager != Eager::Pinned {
            let history = &mut *lock(&slot.stock.history);
            history.count(self.searches.hasher().hash_one(&self.key));
            history.earns(device.is_software).then_some(())?;
        }
        if self.searches.len() >= CAPACITY {
            // Those that no validated launch holds any more. Their choices are on disk.
            self.searches.retain(|_, search| Arc::strong_count(search) > 1);
        }
        (self.searches.len() < CAPACITY).then_some(())?;
        let search = slot.search.get_or_init(Arc::default);
        self.searches.insert(self.key.as_slice().into(), Arc::clone(search));
        Some(search)
    }

    /// Counts a launch of `search`, and orders the tasks that it makes due. Returns its pinned form.
    #[inline]
    pub(super) fn advance<'a>(
        &mut self,
        device: &Device,
        stream: &mut Stream,
        (ready, search): (&'a Arc<Ready>, &'a Arc<Search>),
        target: Target,
        eager: Eager,
    ) -> Result<Option<&'a Pinned>> {
        let Some((dispatch, slot)) = ready.schedulable() else { return Ok(None) };
        if let Some(pinned) = slot.pin.made() {
            return Ok(pinned);
        }
        // Only `warm` is in a hurry for a schedule.
        let eager = if eager == Eager::Pinned { eager } else { Eager::None };
        let plan = search.plan.get();
        search.in_use.store(true, Relaxed);
        if plan.is_none() && search.own.is_due(eager) {
            self.order_task(device, stream, (ready, search), target, false, eager)?;
        }
        let Some(layout) = &slot.stock.pinned else { return Ok(None) };
        if !slot.pin.is_due(plan.is_some(), eager) {
            return Ok(None);
        }
        if (plan.is_some() || eager == Eager::Pinned) && search.twin.is_due(eager) {
            self.order_task(device, stream, (ready, search), target, true, eager)?;
        }
        let Some((plan, twin)) = plan.zip(search.twin.verdict.get()) else { return Ok(None) };
        let grid = Some(plan.scheduled.grid);
        Ok(slot.pin.make(|| Pinned::new(device, dispatch, twin.as_ref()?, layout, grid)))
    }

    #[cold]
    fn order_task(
        &mut self,
        device: &Device,
        stream: &mut Stream,
        (ready, search): (&Arc<Ready>, &Arc<Search>),
        target: Target,
        twin: bool,
        eager: Eager,
    ) -> Result<()> {
        let (dispatch, slot) = ready.schedulable().expect("only such a launch has a search");
        match self.copies(device, stream, dispatch, &slot.stock.subject, target)? {
            Ok(copies) => {
                let special = ready.signature.as_ref().and_then(|it| self.find(it, 0));
                let task = Task::new(ready, copies, special.as_ref(), twin, eager);
                self.worker.add_task(device, task);
            }
            Err(reason) => {
                tracing::info!(kernel = &**dispatch.name(), reason, "no schedule yet");
                if twin { search.twin.postpone() } else { search.own.postpone() }
            }
        }
        Ok(())
    }
}
