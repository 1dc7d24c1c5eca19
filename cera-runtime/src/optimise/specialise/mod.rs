//! Pipelines in which the integer params are constants, for the signatures that repeat.
//!
//! A launch's *signature* is the values of its integer params, each a *word*. Its *general* pipeline
//! serves any signature. Each launch counts towards the *exact* pipeline, which fixes every word, and
//! towards one that leaves out the words that keep changing. It runs on the best that has been
//! adopted, and never waits for one.
//!
//! 1. [`history`] counts signatures, until one has earned a pipeline.
//! 2. The launch that earned it orders a trial, with copies of the data that steer its loops.
//! 3. The [`worker`] compiles it from the [`template`], and a [`trial`] compares its bits with the
//!    general pipeline's. It is adopted, rejected for good, or tried again later on other data.
//! 4. A launch that goes on repeating is [pinned](pin). That takes the exact pipeline's *twin*, which
//!    has another layout and goes through 2 and 3 as well.
//! 5. The same worker then looks for a faster [`schedule`], which takes the place of all these.
//!
//! A decoder that launches `(width, position)` = `(512, 0)`, `(512, 1)`, … repeats no signature. From
//! the 17th position on that word is left dynamic, and `(512, _)` soon earns a pipeline.

// A browser has no thread to compile on.
#![cfg_attr(target_family = "wasm", allow(dead_code))]

mod candidate;
mod history;
mod pin;
mod ready;
mod schedule;
mod template;
mod trial;
mod worker;

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use candidate::{Candidate, Order};
use foldhash::HashMap;
use history::History;
pub(crate) use ready::{Ready, Templates};
pub(crate) use schedule::Policy;
use schedule::Search;
pub use schedule::Tried;
use template::{Signature, Template};
pub(crate) use worker::Worker;

use crate::device::{Device, lock, unique_id};

/// How many specialised pipelines a `Gpu` keeps, and how many searches for a schedule.
const CAPACITY: usize = 512;
/// One makes room only after this many launches without it. A working set that is too large would
/// otherwise be compiled over and over.
const IDLE_LAUNCHES: u64 = 16 * CAPACITY as u64;

/// Which pipelines a launch asks for at once, whatever its count.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Eager {
    None,
    /// Those that fix every word.
    Exact,
    /// Their twins too, and schedules.
    Pinned,
}

/// A specialised pipeline.
struct Special {
    pub id: u64,
    pub fixed_words: u32,
    /// The words that it leaves out.
    dynamic: u64,
    own: Candidate,
    /// The same for pinned launches, which is compiled only once one asks.
    twin: Candidate,
    last_launch: AtomicU64,
    evicted: AtomicBool,
}

impl Special {
    pub fn raw(&self) -> Option<&wgpu::ComputePipeline> {
        self.own.adopted()
    }

    fn candidate(&self, twin: bool) -> &Candidate {
        if twin { &self.twin } else { &self.own }
    }
}

impl Signature {
    /// Whether it keeps a pipeline alive that the cache has let go.
    pub fn is_stale(&self) -> bool {
        self.exact.get().is_some_and(|special| special.evicted.load(Relaxed))
    }

    /// Whether it runs on the pipeline that fixes all of it.
    pub fn is_exact(&self) -> bool {
        self.exact.get().is_some_and(|special| special.raw().is_some())
    }

    pub fn has_twin(&self) -> bool {
        self.is_exact() && self.exact.get().is_some_and(|exact| exact.twin.adopted().is_some())
    }
}

pub(crate) struct Specialiser {
    worker: Arc<Worker>,
    /// By template, dynamic words and the values of the others.
    pipelines: HashMap<Box<[u64]>, Arc<Special>>,
    /// By stock and shape.
    searches: HashMap<Box<[u64]>, Arc<Search>>,
    /// The key that was last looked up.
    key: Vec<u64>,
    launches: u64,
    /// Empty but while a launch is being recorded.
    orders: Vec<Order>,
    /// Whether a pipeline was evicted since the launch cache was last swept.
    pub evicted: bool,
}

impl Specialiser {
    pub fn new(worker: Arc<Worker>) -> Self {
        let (pipelines, searches, key, orders) = Default::default();
        Specialiser { worker, pipelines, searches, key, launches: 0, orders, evicted: false }
    }

    /// Counts a launch, and returns the best pipeline that is ready for it.
    #[inline]
    fn special<'a>(
        &mut self,
        device: &Device,
        signature: &'a Signature,
        eager: Eager,
    ) -> Option<Cow<'a, Arc<Special>>> {
        self.launches += 1;
        let special = match signature.exact.get() {
            Some(exact) => Cow::Borrowed(exact),
            None => {
                self.count(device, signature, eager);
                Cow::Owned(self.best(signature)?)
            }
        };
        special.last_launch.store(self.launches, Relaxed);
        special.raw().is_some().then_some(special)
    }

    /// The best pipeline that is ready for `signature`.
    fn best(&mut self, signature: &Signature) -> Option<Arc<Special>> {
        let ended = |special: &Arc<Special>| special.own.verdict.get().is_some();
        let special = match signature
            .exact
            .get()
            .cloned()
            .or_else(|| self.find(signature, 0).filter(ended))
        {
            Some(exact) => Arc::clone(signature.exact.get_or_init(|| exact)),
            None => self.find(signature, lock(&signature.template.history).dynamic())?,
        };
        special.raw().is_some().then_some(special)
    }

    /// The twin of the pipeline that fixes all of `signature`, once it has a verdict. A call before
    /// that counts towards its trial.
    fn twin<'a>(
        &mut self,
        signature: &'a Signature,
        eager: Eager,
    ) -> Option<Option<&'a wgpu::ComputePipeline>> {
        let exact = signature.exact.get().filter(|exact| exact.raw().is_some())?;
        self.nudge(exact, true, eager);
        exact.twin.verdict.get().map(Option::as_ref)
    }

    /// Counts a launch that would run `special` or its twin.
    fn nudge(&mut self, special: &Arc<Special>, twin: bool, eager: Eager) {
        if special.candidate(twin).is_due(eager) {
            self.orders.push(Order { special: Arc::clone(special), twin });
        }
    }

    fn count(&mut self, device: &Device, signature: &Signature, eager: Eager) {
        if eager != Eager::None {
            if let Some(exact) = self.find(signature, 0).or_else(|| self.request(signature, 0, 0)) {
                self.nudge(&exact, false, eager);
                if eager == Eager::Pinned && signature.template.pinned.is_some() {
                    self.nudge(&exact, true, eager);
                }
            }
            return;
        }
        let history = &mut *lock(&signature.template.history);
        match self.count_as(device, signature, 0, history) {
            Some(1) => history.observe(&signature.values, &signature.template.followers),
            Some(_) => {}
            None => return,
        }
        let dynamic = history.dynamic();
        if (1..signature.values.len()).contains(&(dynamic.count_ones() as usize)) {
            self.count_as(device, signature, dynamic, history);
        }
    }

    /// Counts a launch towards the pipeline with these `dynamic` words, unless that exists.
    fn count_as(
        &mut self,
        device: &Device,
        signature: &Signature,
        dynamic: u64,
        history: &mut History,
    ) -> Option<u32> {
        if let Some(special) = self.find(signature, dynamic) {
            self.nudge(&special, false, Eager::None);
            return None;
        }
        let launches = history.count(self.pipelines.hasher().hash_one(&self.key));
        if history.earns(device.is_software)
            && let Some(special) = self.request(signature, dynamic, IDLE_LAUNCHES)
        {
            self.nudge(&special, false, Eager::None);
        }
        Some(launches)
    }

    fn find(&mut self, signature: &Signature, dynamic: u64) -> Option<Arc<Special>> {
        self.key.clear();
        self.key.extend([signature.template.id, dynamic]);
        self.key.extend(fixed(signature, dynamic).flatten().map(u64::from));
        self.pipelines.get(self.key.as_slice()).cloned()
    }

    /// Adds the pipeline that [`find`](Self::find) has just missed. If the cache is full, it
    /// takes the place of one that has been `idle` for so many launches.
    fn request(&mut self, signature: &Signature, dynamic: u64, idle: u64) -> Option<Arc<Special>> {
        if self.pipelines.len() >= CAPACITY {
            let last = |special: &Special| special.last_launch.load(Relaxed);
            let oldest = self.pipelines.values().min_by_key(|special| last(special)).cloned();
            let oldest = oldest.filter(|oldest| self.launches - last(oldest) >= idle)?;
            self.pipelines.retain(|_, special| special.id != oldest.id);
            oldest.evicted.store(true, Relaxed);
            self.evicted = true;
            tracing::debug!("the specialised pipeline that was idle longest makes room");
        }
        let special = Arc::new(Special {
            id: unique_id(),
            fixed_words: signature.values.len() as u32 - dynamic.count_ones(),
            dynamic,
            own: Candidate::default(),
            twin: Candidate::default(),
            last_launch: self.launches.into(),
            evicted: false.into(),
        });
        self.pipelines.insert(self.key.as_slice().into(), Arc::clone(&special));
        Some(special)
    }
}

/// Each word's value, unless it is `dynamic`.
fn fixed(signature: &Signature, dynamic: u64) -> impl Iterator<Item = Option<u32>> {
    let values = signature.values.iter().enumerate();
    values.map(move |(index, &value)| (dynamic >> index & 1 == 0).then_some(value))
}
