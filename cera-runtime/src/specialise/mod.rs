//! Pipelines in which the integer params are constants, for the shapes that repeat.
//!
//! A shape is the values of a launch's integer params. Each launch counts towards a pipeline that
//! fixes all of them, and towards one that leaves out the words that keep changing. It runs on the
//! best that is ready, and never waits for one.

// A browser has no thread to compile on.
#![cfg_attr(target_family = "wasm", allow(dead_code))]

mod history;
mod template;
mod worker;

use std::borrow::Cow;
use std::cell::Cell;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use history::History;
pub(crate) use template::{Shape, Template};
use worker::Job;
pub(crate) use worker::Worker;

use crate::gpu::{Shared, lock, unique_id};
use crate::{Gpu, Result};

/// How many specialised pipelines a `Gpu` keeps.
const CAPACITY: usize = 512;
/// One makes room only after this many launches without it. A working set that is too large would
/// otherwise be compiled over and over.
const IDLE_LAUNCHES: u64 = 16 * CAPACITY as u64;

thread_local! {
    /// Whether this thread is inside [`Gpu::warm`].
    static EAGER: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn is_eager() -> bool {
    EAGER.get()
}

impl Gpu {
    /// Waits for the specialised pipelines that are being compiled in the background.
    pub fn settle(&self) {
        self.shared.worker.settle();
    }

    /// Runs `work` once, and waits until each of its launches has a fully specialised pipeline,
    /// as if they had been repeated many times.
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
        struct Restore(bool);
        impl Drop for Restore {
            fn drop(&mut self) {
                EAGER.set(self.0);
            }
        }
        let _restore = Restore(EAGER.replace(true));
        let value = work()?;
        self.settle();
        Ok(value)
    }
}

/// A specialised pipeline.
pub(crate) struct Special {
    pub id: u64,
    pub fixed_words: u32,
    /// Set when its compile ends: to `None` if that failed.
    raw: OnceLock<Option<wgpu::ComputePipeline>>,
    /// The same for pinned launches, which is compiled only once one asks.
    twin: OnceLock<Option<wgpu::ComputePipeline>>,
    twin_asked: AtomicBool,
    last_launch: AtomicU64,
    evicted: AtomicBool,
}

impl Special {
    pub fn raw(&self) -> Option<&wgpu::ComputePipeline> {
        self.raw.get()?.as_ref()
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

    /// That pipeline's twin for pinned launches. The first call asks for it, and `None` comes back
    /// until its compile has ended.
    pub fn twin(&self, gpu: &Shared) -> Option<Option<&wgpu::ComputePipeline>> {
        let exact = self.exact.get()?;
        self.ask_for_twin(gpu, exact);
        exact.twin.get().map(Option::as_ref)
    }

    pub fn has_twin(&self) -> bool {
        self.exact.get().is_some_and(|exact| matches!(exact.twin.get(), Some(Some(_))))
    }

    fn ask_for_twin(&self, gpu: &Shared, exact: &Arc<Special>) {
        if self.template.can_pin() && !exact.twin_asked.swap(true, Relaxed) {
            self.compile(gpu, exact, 0, true);
        }
    }

    fn compile(&self, gpu: &Shared, special: &Arc<Special>, dynamic: u64, twin: bool) {
        let (template, result) = (Arc::clone(&self.template), Arc::downgrade(special));
        let values = fixed(self, dynamic).collect();
        gpu.worker.add(&gpu.device, Job { template, values, twin, result });
    }
}

#[derive(Default)]
pub(crate) struct Specialiser {
    /// By template, dynamic words and the values of the others.
    pipelines: HashMap<Box<[u64]>, Arc<Special>>,
    /// The key that was last looked up.
    key: Vec<u64>,
    launches: u64,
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
        let ended = |special: &Arc<Special>| special.raw.get().is_some();
        let special = match shape.exact.get().cloned().or_else(|| self.find(shape, 0).filter(ended))
        {
            Some(exact) => Arc::clone(shape.exact.get_or_init(|| exact)),
            None => self.find(shape, lock(&shape.template.history).restless())?,
        };
        special.raw().is_some().then_some(special)
    }

    /// Starts to compile the pipeline that fixes all of `shape`, whatever its count.
    pub fn demand(&mut self, gpu: &Shared, shape: &Shape) {
        if shape.exact.get().is_none() && self.find(shape, 0).is_none() {
            self.request(gpu, shape, 0, 0);
        }
    }

    fn count(&mut self, gpu: &Shared, shape: &Shape) {
        if is_eager() {
            self.demand(gpu, shape);
            return self.find(shape, 0).iter().for_each(|exact| shape.ask_for_twin(gpu, exact));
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
        if self.find(shape, dynamic).is_some() {
            return None;
        }
        let launches = history.count(self.pipelines.hasher().hash_one(&self.key));
        if history.earns(gpu.is_software) {
            self.request(gpu, shape, dynamic, IDLE_LAUNCHES);
        }
        Some(launches)
    }

    fn find(&mut self, shape: &Shape, dynamic: u64) -> Option<Arc<Special>> {
        self.key.clear();
        self.key.extend([shape.template.id, dynamic]);
        self.key.extend(fixed(shape, dynamic).flatten().map(u64::from));
        self.pipelines.get(self.key.as_slice()).cloned()
    }

    /// Asks for the pipeline that [`find`](Self::find) has just missed. If the cache is full, it
    /// takes the place of one that has been `idle` for so many launches.
    fn request(&mut self, gpu: &Shared, shape: &Shape, dynamic: u64, idle: u64) {
        if self.pipelines.len() >= CAPACITY {
            let last = |special: &Special| special.last_launch.load(Relaxed);
            let oldest = self.pipelines.values().min_by_key(|special| last(special)).cloned();
            let Some(oldest) = oldest.filter(|oldest| self.launches - last(oldest) >= idle) else {
                return;
            };
            self.pipelines.retain(|_, special| special.id != oldest.id);
            oldest.evicted.store(true, Relaxed);
            self.evicted = true;
        }
        let special = Arc::new(Special {
            id: unique_id(),
            fixed_words: shape.values.len() as u32 - dynamic.count_ones(),
            raw: OnceLock::new(),
            twin: OnceLock::new(),
            twin_asked: false.into(),
            last_launch: self.launches.into(),
            evicted: false.into(),
        });
        shape.compile(gpu, &special, dynamic, false);
        self.pipelines.insert(self.key.as_slice().into(), special);
    }
}

/// Each word's value, unless it is `dynamic`.
fn fixed(shape: &Shape, dynamic: u64) -> impl Iterator<Item = Option<u32>> {
    let values = shape.values.iter().enumerate();
    values.map(move |(index, &value)| (dynamic >> index & 1 == 0).then_some(value))
}
