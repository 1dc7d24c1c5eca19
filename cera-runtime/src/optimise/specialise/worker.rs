//! The thread that compiles and tries specialised pipelines.
//!
//! It starts with the first, and ends with its `Gpu`.

use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};
use std::thread::JoinHandle;
use std::time::Instant;

use super::Special;
use super::candidate::{Label, Words};
use super::trial::{Bench, Rival, Sample, Verdict};
use crate::device::{Device, capture, caught, lock};

/// The most that the samples of waiting jobs hold in copies.
const COPIED_BYTES: u64 = 128 << 20;

pub(super) struct Job {
    pub label: Label,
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
    /// The newest is compiled first: its signature is the likeliest to be in use still.
    jobs: Vec<Job>,
    busy: bool,
    closed: bool,
}

impl Worker {
    pub(super) fn add(&self, device: &Device, job: Job) {
        let mut thread = lock(&self.thread);
        if thread.is_none() {
            *thread = self.spawn(device);
        }
        if thread.is_none() {
            return job.conclude(Verdict::Rejected("no thread could be started".into()));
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
    fn spawn(&self, device: &Device) -> Option<JoinHandle<()>> {
        exit::watch();
        let inbox = Arc::clone(&self.inbox);
        let (device, queue) = (device.raw.clone(), device.queue.clone());
        let builder = std::thread::Builder::new().name("cera-compile".into());
        let builder = builder.stack_size(crate::device::COMPILER_STACK);
        builder.spawn(move || inbox.serve(&device, &queue)).ok()
    }

    #[cfg(target_family = "wasm")]
    fn spawn(&self, _: &Device) -> Option<JoinHandle<()>> {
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
        let Some(special) = self.result.upgrade() else { return };
        let (dispatch, signature) = self.sample.launch.parts().expect("only such a launch orders");
        let (Label { kernel, values, twin }, template) = (&self.label, &signature.template);
        let (kernel, signature) = (&**kernel, tracing::field::display(Words(values)));
        let compiled = special.candidate(*twin).compiled.get_or_init(|| {
            let start = Instant::now();
            let compiled = attempt(device, || template.compile(device, values, *twin));
            let (took, failed) = (start.elapsed(), compiled.is_err());
            tracing::info!(kernel, signature, pinned = twin, ?took, failed, "background compile");
            compiled
        });
        let pipeline = match compiled {
            Ok(pipeline) => pipeline,
            Err(error) => {
                return self.conclude(Verdict::Rejected(format!("it does not compile: {error}")));
            }
        };
        let layout = template.pinned.as_ref().filter(|_| *twin);
        let rival = Rival { pipeline, layout: layout.unwrap_or(&dispatch.pipeline.layout) };
        let mut judge = || {
            let bench = match bench {
                Some(bench) => bench,
                None => bench.insert(attempt(device, || Bench::new(device, queue))?),
            };
            let verdict = attempt(device, || bench.judge(&template.subject, &self.sample, rival))?;
            verdict.ok_or_else(|| "its result could not be read back".to_owned())
        };
        let failed = |error| Verdict::Open(format!("the trial failed: {error}"));
        self.conclude(judge().unwrap_or_else(failed));
    }

    fn conclude(&self, verdict: Verdict) {
        if let Some(special) = self.result.upgrade() {
            special.candidate(self.label.twin).conclude(&self.label, verdict);
        }
    }
}

/// What `work` gives, or the message of its panic or of the error that it raises on `device`.
fn attempt<T>(device: &wgpu::Device, work: impl FnOnce() -> T) -> Result<T, String> {
    let (value, error) = capture(device, || caught(work));
    error.map_or(value, |error| Err(error.to_string().trim().to_owned()))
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
