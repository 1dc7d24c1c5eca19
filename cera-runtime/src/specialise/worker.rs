//! The thread that compiles and tries specialised pipelines.
//!
//! It starts with the first, and ends with its `Gpu`.

use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};
use std::thread::JoinHandle;

use super::trial::{Bench, Sample, Verdict};
use super::{Special, Template};
use crate::gpu::{Shared, capture, caught, lock};
use crate::launch::Rival;

/// The most that the samples of waiting jobs hold in copies.
const COPIED_BYTES: u64 = 128 << 20;

pub(super) struct Job {
    pub template: Arc<Template>,
    pub values: Vec<Option<u32>>,
    /// Whether it is the twin of `result` that is wanted.
    pub twin: bool,
    pub sample: Arc<Sample>,
    pub result: Weak<Special>,
}

#[derive(Default)]
pub(crate) struct Worker {
    inbox: Arc<Inbox>,
    thread: Mutex<Option<JoinHandle<()>>>,
}

#[derive(Default)]
struct Inbox {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// The newest is compiled first: its shape is the likeliest to be in use still.
    jobs: Vec<Job>,
    busy: bool,
    closed: bool,
}

impl Worker {
    pub(super) fn add(&self, gpu: &Shared, job: Job) {
        let mut thread = lock(&self.thread);
        if thread.is_none() {
            *thread = self.spawn(gpu);
        }
        if thread.is_none() {
            return job
                .result
                .upgrade()
                .iter()
                .for_each(|it| it.candidate(job.twin).conclude(Verdict::Differs));
        }
        let mut state = lock(&self.inbox.state);
        state.jobs.retain(|job| job.result.strong_count() > 0);
        state.jobs.push(job);
        self.inbox.changed.notify_all();
    }

    /// Whether one more sample may hold copies of so many `bytes`.
    pub(super) fn has_room(&self, bytes: u64) -> bool {
        let state = lock(&self.inbox.state);
        let copies = state.jobs.iter().flat_map(|job| &job.sample.copies);
        copies.map(|(_, copy)| copy.size).sum::<u64>() + bytes <= COPIED_BYTES
    }

    #[cfg(not(target_family = "wasm"))]
    fn spawn(&self, gpu: &Shared) -> Option<JoinHandle<()>> {
        exit::watch();
        let inbox = Arc::clone(&self.inbox);
        let (device, queue) = (gpu.device.clone(), gpu.queue.clone());
        let builder = std::thread::Builder::new().name("cera-compile".into());
        let builder = builder.stack_size(crate::gpu::COMPILER_STACK);
        builder.spawn(move || inbox.serve(&device, &queue)).ok()
    }

    #[cfg(target_family = "wasm")]
    fn spawn(&self, _: &Shared) -> Option<JoinHandle<()>> {
        None
    }

    /// Waits until no job is left.
    pub fn settle(&self) {
        let working = |state: &mut State| state.busy || !state.jobs.is_empty();
        drop(self.inbox.changed.wait_while(lock(&self.inbox.state), working));
    }

    /// Drops the jobs that have not begun, and waits for the one that has.
    pub fn stop(&self) {
        let mut state = lock(&self.inbox.state);
        state.closed = true;
        state.jobs.clear();
        drop(state);
        self.inbox.changed.notify_all();
        // A trial runs the caller's wgpu callbacks, and one of those may drop the `Gpu`.
        let is_other =
            |thread: &JoinHandle<()>| thread.thread().id() != std::thread::current().id();
        if let Some(thread) = lock(&self.thread).take().filter(is_other) {
            // It catches the panics of its jobs, and has no others.
            let _ = thread.join();
        }
    }
}

impl Inbox {
    fn serve(&self, device: &wgpu::Device, queue: &wgpu::Queue) {
        let mut bench = None;
        loop {
            let idle = |state: &mut State| state.jobs.is_empty() && !state.closed;
            let state = self.changed.wait_while(lock(&self.state), idle);
            let mut state = state.unwrap_or_else(PoisonError::into_inner);
            let Some(job) = state.jobs.pop() else { return };
            state.busy = true;
            drop(state);
            exit::hold_off(|| job.run(device, queue, &mut bench));
            lock(&self.state).busy = false;
            self.changed.notify_all();
        }
    }
}

impl Job {
    fn run(self, device: &wgpu::Device, queue: &wgpu::Queue, bench: &mut Option<Bench>) {
        let Job { template, values, twin, sample, result } = self;
        let Some(special) = result.upgrade() else { return };
        let candidate = special.candidate(twin);
        let compile = || attempt(device, || template.compile(device, &values, twin));
        let Some(pipeline) = candidate.compiled.get_or_init(compile) else {
            return candidate.conclude(Verdict::Differs);
        };
        if bench.is_none() {
            *bench = attempt(device, || Bench::new(device, queue));
        }
        let rival = if twin { Rival::Pinned(pipeline) } else { Rival::Special(pipeline) };
        let judge = || bench.as_ref()?.judge(&template.subject, &sample, rival);
        candidate.conclude(attempt(device, judge).flatten().unwrap_or(Verdict::Open));
    }
}

/// What `work` gives, unless it panics or raises an error on `device`.
fn attempt<T>(device: &wgpu::Device, work: impl FnOnce() -> T) -> Option<T> {
    let (value, error) = capture(device, || caught(work));
    value.ok().filter(|_| error.is_none())
}

/// A process may exit without dropping its `Gpu`. The driver's destructors then run, and would
/// crash a compile that is under way.
mod exit {
    use std::sync::RwLock;
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

    static EXITING: AtomicBool = AtomicBool::new(false);
    static COMPILING: RwLock<()> = RwLock::new(());

    /// Runs `work` unless the process is exiting, and makes an exit wait for it.
    pub fn hold_off(work: impl FnOnce()) {
        let _compiling = COMPILING.read();
        if !EXITING.load(SeqCst) {
            work();
        }
    }

    /// Handlers run newest first, so this comes after the driver has compiled a general pipeline.
    /// Each `Gpu` adds it anew: a driver that was unloaded in between has added its own again.
    #[cfg(unix)]
    pub fn watch() {
        use std::time::{Duration, Instant};

        unsafe extern "C" {
            fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
        }
        extern "C" fn wait() {
            EXITING.store(true, SeqCst);
            // In the child of a fork, the thread that holds the lock does not exist.
            let start = Instant::now();
            while COMPILING.try_write().is_err() && start.elapsed() < Duration::from_secs(20) {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        // SAFETY: this is the C library's signature, and `wait` uses only statics with no destructor.
        unsafe { atexit(wait) };
    }

    /// Windows ends the other threads before it unloads a driver.
    #[cfg(not(unix))]
    pub fn watch() {}
}
