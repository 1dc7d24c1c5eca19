//! The thread that compiles specialised pipelines. It starts with the first, and ends with its `Gpu`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};
use std::thread::JoinHandle;

use super::{Special, Template};
use crate::gpu::{capture, lock};

pub(super) struct Job {
    pub template: Arc<Template>,
    pub values: Vec<Option<u32>>,
    /// Whether it is the twin of `result` that is wanted.
    pub twin: bool,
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
    pub(super) fn add(&self, device: &wgpu::Device, job: Job) {
        let mut thread = lock(&self.thread);
        if thread.is_none() {
            *thread = self.spawn(device.clone());
        }
        if thread.is_none() {
            return job.finish(None);
        }
        let mut state = lock(&self.inbox.state);
        state.jobs.retain(|job| job.result.strong_count() > 0);
        state.jobs.push(job);
        self.inbox.changed.notify_all();
    }

    #[cfg(not(target_family = "wasm"))]
    fn spawn(&self, device: wgpu::Device) -> Option<JoinHandle<()>> {
        exit::watch();
        let inbox = Arc::clone(&self.inbox);
        // Shader compilers recurse, and are used to the stack of a main thread.
        let builder = std::thread::Builder::new().name("cera-compile".into()).stack_size(8 << 20);
        builder.spawn(move || inbox.serve(&device)).ok()
    }

    #[cfg(target_family = "wasm")]
    fn spawn(&self, _: wgpu::Device) -> Option<JoinHandle<()>> {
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
        if let Some(thread) = lock(&self.thread).take() {
            // It catches the panics of its jobs, and has no others.
            let _ = thread.join();
        }
    }
}

impl Inbox {
    fn serve(&self, device: &wgpu::Device) {
        loop {
            let idle = |state: &mut State| state.jobs.is_empty() && !state.closed;
            let state = self.changed.wait_while(lock(&self.state), idle);
            let mut state = state.unwrap_or_else(PoisonError::into_inner);
            let Some(job) = state.jobs.pop() else { return };
            state.busy = true;
            drop(state);
            exit::hold_off(|| {
                let compile =
                    || capture(device, || job.template.compile(device, &job.values, job.twin));
                let compiled = catch_unwind(AssertUnwindSafe(compile)).ok();
                job.finish(compiled.and_then(|(raw, error)| error.is_none().then_some(raw)));
            });
            lock(&self.state).busy = false;
            self.changed.notify_all();
        }
    }
}

impl Job {
    fn finish(self, raw: Option<wgpu::ComputePipeline>) {
        if let Some(special) = self.result.upgrade() {
            if self.twin { &special.twin } else { &special.raw }.get_or_init(|| raw);
        }
    }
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
