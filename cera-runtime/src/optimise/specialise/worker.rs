//! The thread that compiles and tries specialised pipelines, and searches for schedules.
//!
//! It starts with the first, and ends with its `Gpu`, or after it if a compiler is still at work: that
//! can take many seconds, and cannot be interrupted. It takes, in this order:
//!
//! | work | when |
//! |---|---|
//! | a task's first step, which adopts a stored schedule | at once |
//! | a job, which is one specialised pipeline | at once |
//! | the next step of a task | after a rest that keeps the searches to their share of the device's time, or at once while somebody waits for them |

use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::Special;
use super::candidate::{Label, Words};
use super::schedule::{Progress, Stopwatch, Task};
use super::trial::{Bench, Rival, Sample, Verdict};
use crate::device::{Device, capture, caught, lock};

/// The most that the samples of waiting jobs hold in copies.
const COPIED_BYTES: u64 = 128 << 20;
/// A search rests so many times as long as it uses the device, which leaves it 5%.
const REST: u32 = 19;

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
    fresh: VecDeque<Task>,
    tasks: VecDeque<Task>,
    /// No step of those is taken before this, unless in a hurry.
    rest_until: Option<Instant>,
    /// How many threads wait for the searches.
    hurry: u32,
    busy: bool,
    /// Whether it is busy only with waiting for a compiler.
    compiling: bool,
    closed: bool,
}

impl State {
    /// A shape that is still in use goes before one that was repeated only for a while.
    fn take_task(&mut self) -> Option<Task> {
        self.tasks.remove(self.tasks.iter().position(Task::is_in_use).unwrap_or(0))
    }
}

enum Work {
    Job(Job),
    Task(Task),
}

/// What ties a piece of work to its `Gpu`. By default it is work that the caller waits for.
#[derive(Clone, Copy, Default)]
pub(super) struct Tie<'a>(Option<&'a Inbox>);

impl Tie<'_> {
    /// Whether the `Gpu` or the process is ending.
    pub fn is_ending(self) -> bool {
        self.0.is_some_and(|inbox| exit::is_near() || lock(&inbox.state).closed)
    }

    /// Runs `compile`, during which the `Gpu` can be dropped without a wait. Nothing may be submitted
    /// afterwards if it [is ending](Self::is_ending).
    pub fn loosened<T>(self, compile: impl FnOnce() -> T) -> T {
        let note = |compiling| {
            if let Some(inbox) = self.0 {
                lock(&inbox.state).compiling = compiling;
                inbox.changed.notify_all();
            }
        };
        note(true);
        let compiled = compile();
        note(false);
        compiled
    }
}

/// What trials and duels run on. Each part is made when it is first needed.
pub(super) struct Tools {
    pub device: wgpu::Device,
    queue: wgpu::Queue,
    bench: Option<Bench>,
    stopwatch: Option<Stopwatch>,
}

impl Tools {
    pub fn new(device: &Device) -> Self {
        let (device, queue) = (device.raw.clone(), device.queue.clone());
        Tools { device, queue, bench: None, stopwatch: None }
    }

    fn bench(&mut self) -> Result<&Bench, String> {
        let Tools { device, queue, bench, .. } = self;
        made(bench, device, || Bench::new(device, queue))
    }

    pub fn both(&mut self) -> Result<(&Bench, &Stopwatch), String> {
        let Tools { device, queue, bench, stopwatch } = self;
        let stopwatch = made(stopwatch, device, || Stopwatch::new(device, queue))?;
        Ok((made(bench, device, || Bench::new(device, queue))?, stopwatch))
    }
}

fn made<'a, T>(
    place: &'a mut Option<T>,
    device: &wgpu::Device,
    make: impl FnOnce() -> T,
) -> Result<&'a T, String> {
    match place {
        Some(value) => Ok(value),
        None => Ok(place.insert(attempt(device, make)?)),
    }
}

impl Worker {
    /// Whether the thread runs.
    fn start(&self, device: &Device) -> bool {
        let mut thread = lock(&self.thread);
        if thread.is_none() {
            *thread = self.spawn(device);
        }
        thread.is_some()
    }

    /// Without a thread, its search is never heard of again.
    pub(super) fn add_task(&self, device: &Device, task: Task) {
        if self.start(device) {
            lock(&self.inbox.state).fresh.push_back(task);
            self.inbox.changed.notify_all();
        }
    }

    pub(super) fn add(&self, device: &Device, job: Job) {
        if !self.start(device) {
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
        let tasks = state.fresh.iter().chain(&state.tasks).flat_map(|task| &task.copies);
        copies.chain(tasks).map(|(_, copy)| copy.size).sum::<u64>() + bytes <= COPIED_BYTES
    }

    #[cfg(not(target_family = "wasm"))]
    fn spawn(&self, device: &Device) -> Option<JoinHandle<()>> {
        exit::watch();
        let inbox = Arc::clone(&self.inbox);
        let (tools, has_timestamps) = (Tools::new(device), device.has_timestamps());
        let builder = std::thread::Builder::new().name("cera-compile".into());
        let builder = builder.stack_size(crate::device::COMPILER_STACK);
        builder.spawn(move || inbox.serve(tools, has_timestamps)).ok()
    }

    #[cfg(target_family = "wasm")]
    fn spawn(&self, _: &Device) -> Option<JoinHandle<()>> {
        None
    }

    /// Waits until no job is left, but for no longer than `limit`. The searches keep their pace.
    pub fn settle_jobs(&self, limit: Duration) {
        let working =
            |state: &mut State| state.busy || !state.jobs.is_empty() || !state.fresh.is_empty();
        drop(self.inbox.changed.wait_timeout_while(lock(&self.inbox.state), limit, working));
    }

    /// Waits until no job and no task is left, and has the searches go on without a rest.
    pub fn settle(&self) {
        let mut state = lock(&self.inbox.state);
        state.hurry += 1;
        self.inbox.changed.notify_all();
        let working = |state: &mut State| {
            state.busy
                || !(state.jobs.is_empty() && state.fresh.is_empty() && state.tasks.is_empty())
        };
        let state = self.inbox.changed.wait_while(state, working);
        state.unwrap_or_else(PoisonError::into_inner).hurry -= 1;
    }

    /// Drops the jobs that have not begun, and waits for the one that has unless that is compiling.
    pub fn stop(&self) {
        let mut state = lock(&self.inbox.state);
        state.closed = true;
        let dropped = (std::mem::take(&mut state.fresh), std::mem::take(&mut state.tasks));
        state.jobs.clear();
        drop((state, dropped));
        self.inbox.changed.notify_all();
        // A trial runs the caller's wgpu callbacks, and one of those may drop the `Gpu`.
        let is_other =
            |thread: &JoinHandle<()>| thread.thread().id() != std::thread::current().id();
        let Some(thread) = lock(&self.thread).take().filter(is_other) else { return };
        let uses_device = |state: &mut State| state.busy && !state.compiling;
        let state = self.inbox.changed.wait_while(lock(&self.inbox.state), uses_device);
        let is_compiling = state.unwrap_or_else(PoisonError::into_inner).busy;
        if is_compiling {
            // The compiler may have added exit handlers since the thread began.
            exit::watch();
        } else {
            // It catches the panics of its jobs, and has no others.
            let _ = thread.join();
        }
    }
}

impl Inbox {
    fn serve(&self, mut tools: Tools, has_timestamps: bool) {
        let tie = Tie(Some(self));
        while let Some(work) = self.next(has_timestamps) {
            match work {
                Work::Job(job) => exit::hold_off(|| job.run(&mut tools, tie)),
                Work::Task(task) => exit::hold_off(|| {
                    let progress = task.step(&mut tools, tie);
                    self.book(task, progress);
                }),
            }
            lock(&self.state).busy = false;
            self.changed.notify_all();
        }
        // These may be the device's last handles, and a driver that is exiting must not be called.
        let tools = ManuallyDrop::new(tools);
        exit::hold_off(|| drop(ManuallyDrop::into_inner(tools)));
    }

    /// Waits for work that is due. `None` once the `Gpu` is gone.
    ///
    /// The wall clock would count the caller's work into a duel, so without timestamps a search goes
    /// on only while the caller waits for it.
    fn next(&self, has_timestamps: bool) -> Option<Work> {
        let mut state = lock(&self.state);
        while !state.closed {
            let rest = state.rest_until.map(|end| end.saturating_duration_since(Instant::now()));
            let rest = rest.unwrap_or_default();
            let is_due = state.hurry > 0 || has_timestamps && rest.is_zero();
            let work = (state.fresh.pop_front().map(Work::Task))
                .or_else(|| state.jobs.pop().map(Work::Job))
                .or_else(|| is_due.then(|| state.take_task()).flatten().map(Work::Task));
            if work.is_some() {
                state.busy = true;
                return work;
            }
            state = match has_timestamps && !state.tasks.is_empty() {
                true => {
                    self.changed.wait_timeout(state, rest).unwrap_or_else(PoisonError::into_inner).0
                }
                false => self.changed.wait(state).unwrap_or_else(PoisonError::into_inner),
            };
        }
        None
    }

    /// Puts `task` back after a step, unless that was its last.
    fn book(&self, mut task: Task, Progress { spent, next }: Progress) {
        let mut state = lock(&self.state);
        let next = next.filter(|_| !state.closed);
        let spent = if state.hurry > 0 { Duration::ZERO } else { spent };
        state.rest_until = Some(rested(state.rest_until, Instant::now(), spent, next));
        match next.map(|_| std::mem::take(&mut task.is_fresh)) {
            Some(true) => state.tasks.push_back(task),
            Some(false) => state.tasks.push_front(task),
            None => {}
        }
    }
}

/// When a rest ends. It makes up for the time that was `spent`, after any earlier rest, and is long
/// enough for the `next` step beforehand, as the program may end at any time.
fn rested(
    earlier: Option<Instant>,
    now: Instant,
    spent: Duration,
    next: Option<Duration>,
) -> Instant {
    let paid = earlier.map_or(now, |end| end.max(now)) + REST * spent;
    paid.max(now + REST * next.unwrap_or_default())
}

impl Job {
    fn run(self, tools: &mut Tools, tie: Tie<'_>) {
        let Some(special) = self.result.upgrade() else { return };
        if special.dynamic == 0 && self.sample.launch.plan().is_some() {
            return special.candidate(self.label.twin).resume();
        }
        let device = &tools.device.clone();
        let (dispatch, signature) = self.sample.launch.parts().expect("only such a launch orders");
        let (Label { kernel, values, twin }, template) = (&self.label, &signature.template);
        let (kernel, signature) = (&**kernel, tracing::field::display(Words(values)));
        let compiled = special.candidate(*twin).compiled.get_or_init(|| {
            tie.loosened(|| {
                let start = Instant::now();
                let compiled = attempt(device, || template.compile(device, values, *twin));
                let (took, failed) = (start.elapsed(), compiled.is_err());
                tracing::info!(
                    kernel,
                    signature,
                    pinned = twin,
                    ?took,
                    failed,
                    "background compile"
                );
                compiled
            })
        });
        if tie.is_ending() {
            return;
        }
        let pipeline = match compiled {
            Ok(pipeline) => pipeline,
            Err(error) => {
                return self.conclude(Verdict::Rejected(format!("it does not compile: {error}")));
            }
        };
        let layout = template.pinned.as_ref().filter(|_| *twin);
        let layout = layout.unwrap_or(&dispatch.pipeline.layout);
        let rival = Rival { pipeline, layout, grid: None };
        let mut judge = || {
            let bench = tools.bench()?;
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
pub(super) fn attempt<T>(device: &wgpu::Device, work: impl FnOnce() -> T) -> Result<T, String> {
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

    pub fn is_near() -> bool {
        EXITING.load(SeqCst)
    }

    /// Runs `work` unless the process is exiting, and makes an exit wait for it.
    pub fn hold_off(work: impl FnOnce()) {
        let _compiling = COMPILING.read();
        if !is_near() {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_takes_a_twentieth_of_the_time_whatever_its_estimates() {
        for (cost, estimate) in [(1, 1), (40, 5), (5, 40)] {
            let [cost, estimate] = [cost, estimate].map(Duration::from_millis);
            let (start, mut end) = (Instant::now(), None);
            for step in 1..=10 {
                let now = end.unwrap_or(start) + cost;
                let next = *end.insert(rested(end, now, cost, Some(estimate)));
                assert!(next - start >= 20 * step * cost && next - now >= 19 * estimate);
            }
        }
    }
}
