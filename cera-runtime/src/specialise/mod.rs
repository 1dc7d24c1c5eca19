//! Pipelines in which the integer params are constants, for the shapes that repeat.
//!
//! A shape is the values of a launch's integer params. Each launch counts towards a pipeline that
//! fixes all of them, and towards one that leaves out the words that keep changing. It runs on the
//! best that has been adopted, and never waits for one. A pipeline is adopted once the worker has
//! compiled it, and a [trial] has shown it to give the general one's bits.

// A browser has no thread to compile on.
#![cfg_attr(target_family = "wasm", allow(dead_code))]

mod candidate;
mod history;
mod template;
mod trial;
mod worker;

use std::borrow::Cow;
use std::cell::Cell;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use candidate::{Candidate, Order};
use foldhash::HashMap;
use history::History;
pub(crate) use template::{Shape, Template};
pub(crate) use worker::Worker;

use crate::gpu::{Shared, lock, unique_id};
use crate::{Gpu, Result};

/// How many specialised pipelines a `Gpu` keeps.
const CAPACITY: usize = 512;
/// One makes room only after this many launches without it. A working set that is too large would
/// otherwise be compiled over and over.
const IDLE_LAUNCHES: u64 = 16 * CAPACITY as u64;

/// Which pipelines a thread's launches ask for at once, whatever their count.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Eager {
    None,
    /// Those that fix every word.
    Exact,
    /// Their twins too.
    Pinned,
}

thread_local! {
    static EAGER: Cell<Eager> = const { Cell::new(Eager::None) };
}

fn is_eager() -> bool {
    EAGER.get() != Eager::None
}

pub(crate) fn pins_eagerly() -> bool {
    EAGER.get() == Eager::Pinned
}

impl Gpu {
    /// Waits for the specialised pipelines that are being compiled and tried in the background.
    pub fn settle(&self) {
        self.shared.worker.settle();
    }

    /// Runs `work` once, and waits until each of its launches has a fully specialised pipeline,
    /// as if they had been repeated many times. One that does not give the general pipeline's bits
    /// is not adopted.
    ///
    /// ```
    /// # #[cera_runtime::kernel("scale.wgsl")] struct Scale;
    /// # let gpu = cera_runtime::Gpu::new()?;
    /// # let (x, mut y) = (gpu.upload(&[1.0, 2.0])?, gpu.zeros(2)?);
    /// # let params = ScaleParams { n: 2, gain: 3.0 };
    /// gpu.warm(|| gpu.launch(Scale { x: &x, y: &mut y, params }))?;
    /// assert!(gpu.route(Scale { x: &x, y: &mut y, params })?.specialised);
    /// # Ok::<(), cera_runtime::Error>(())
    /// ```
    pub fn warm<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.eagerly(Eager::Pinned, work)
    }

    pub(crate) fn eagerly<T>(&self, eager: Eager, work: impl FnOnce() -> Result<T>) -> Result<T> {
        struct Restore(Eager);
        impl Drop for Restore {
            fn drop(&mut self) {
                EAGER.set(self.0);
            }
        }
        let _restore = Restore(EAGER.replace(eager));
        let value = work()?;
        self.settle();
        Ok(value)
    }
}

/// A specialised pipeline.
pub(crate) struct Special {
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

impl Shape {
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

#[derive(Default)]
pub(crate) struct Specialiser {
    /// By template, dynamic words and the values of the others.
    pipelines: HashMap<Box<[u64]>, Arc<Special>>,
    /// The key that was last looked up.
    key: Vec<u64>,
    launches: u64,
    /// Empty but while a launch is being recorded.
    orders: Vec<Order>,
    /// Whether a pipeline was evicted since the launch cache was last swept.
    pub evicted: bool,
}

impl Specialiser {
    /// Counts a launch, and returns the best pipeline that is ready for it.
    #[inline]
    pub fn launch<'a>(&mut self, gpu: &Shared, shape: &'a Shape) -> Option<Cow<'a, Arc<Special>>> {
        self.launches += 1;
        let special = match shape.exact.get() {
            Some(exact) => Cow::Borrowed(exact),
            None => {
                self.count(gpu, shape);
                Cow::Owned(self.best(shape)?)
            }
        };
        special.last_launch.store(self.launches, Relaxed);
        special.raw().is_some().then_some(special)
    }

    /// The best pipeline that is ready for `shape`.
    pub fn best(&mut self, shape: &Shape) -> Option<Arc<Special>> {
        let ended = |special: &Arc<Special>| special.own.verdict.get().is_some();
        let special = match shape.exact.get().cloned().or_else(|| self.find(shape, 0).filter(ended))
        {
            Some(exact) => Arc::clone(shape.exact.get_or_init(|| exact)),
            None => self.find(shape, lock(&shape.template.history).restless())?,
        };
        special.raw().is_some().then_some(special)
    }

    /// The twin of the pipeline that fixes all of `shape`, once it has a verdict. A call before
    /// that counts towards its trial.
    pub fn twin<'a>(&mut self, shape: &'a Shape) -> Option<Option<&'a wgpu::ComputePipeline>> {
        let exact = shape.exact.get().filter(|exact| exact.raw().is_some())?;
        self.nudge(exact, true);
        exact.twin.verdict.get().map(Option::as_ref)
    }

    /// Counts a launch that would run `special` or its twin.
    fn nudge(&mut self, special: &Arc<Special>, twin: bool) {
        if special.candidate(twin).is_due() {
            self.orders.push(Order { special: Arc::clone(special), twin });
        }
    }

    fn count(&mut self, gpu: &Shared, shape: &Shape) {
        if is_eager() {
            if let Some(exact) = self.find(shape, 0).or_else(|| self.request(shape, 0, 0)) {
                self.nudge(&exact, false);
                if pins_eagerly() && shape.template.can_pin() {
                    self.nudge(&exact, true);
                }
            }
            return;
        }
        let history = &mut *lock(&shape.template.history);
        match self.count_as(gpu, shape, 0, history) {
            Some(1) => history.observe(&shape.values, &shape.template.followers),
            Some(_) => {}
            None => return,
        }
        let dynamic = history.restless();
        if (1..shape.values.len()).contains(&(dynamic.count_ones() as usize)) {
            self.count_as(gpu, shape, dynamic, history);
        }
    }

    /// Counts a launch towards the pipeline with these `dynamic` words, unless that exists.
    fn count_as(
        &mut self,
        gpu: &Shared,
        shape: &Shape,
        dynamic: u64,
        history: &mut History,
    ) -> Option<u32> {
        if let Some(special) = self.find(shape, dynamic) {
            self.nudge(&special, false);
            return None;
        }
        let launches = history.count(self.pipelines.hasher().hash_one(&self.key));
        if history.earns(gpu.is_software)
            && let Some(special) = self.request(shape, dynamic, IDLE_LAUNCHES)
        {
            self.nudge(&special, false);
        }
        Some(launches)
    }

    fn find(&mut self, shape: &Shape, dynamic: u64) -> Option<Arc<Special>> {
        self.key.clear();
        self.key.extend([shape.template.id, dynamic]);
        self.key.extend(fixed(shape, dynamic).flatten().map(u64::from));
        self.pipelines.get(self.key.as_slice()).cloned()
    }

    /// Adds the pipeline that [`find`](Self::find) has just missed. If the cache is full, it
    /// takes the place of one that has been `idle` for so many launches.
    fn request(&mut self, shape: &Shape, dynamic: u64, idle: u64) -> Option<Arc<Special>> {
        if self.pipelines.len() >= CAPACITY {
            let last = |special: &Special| special.last_launch.load(Relaxed);
            let oldest = self.pipelines.values().min_by_key(|special| last(special)).cloned();
            let oldest = oldest.filter(|oldest| self.launches - last(oldest) >= idle)?;
            self.pipelines.retain(|_, special| special.id != oldest.id);
            oldest.evicted.store(true, Relaxed);
            self.evicted = true;
        }
        let special = Arc::new(Special {
            id: unique_id(),
            fixed_words: shape.values.len() as u32 - dynamic.count_ones(),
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
fn fixed(shape: &Shape, dynamic: u64) -> impl Iterator<Item = Option<u32>> {
    let values = shape.values.iter().enumerate();
    values.map(move |(index, &value)| (dynamic >> index & 1 == 0).then_some(value))
}
