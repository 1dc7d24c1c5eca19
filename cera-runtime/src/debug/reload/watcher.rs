//! The kernels that a `Gpu` has launched, their files, and the thread that looks at those.
//!
//! It polls contents. That works on every file system, and however an editor saves.

use std::collections::{BTreeMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use foldhash::HashMap;

use super::Reload;
use crate::device::lock;
use crate::error::Result;
use crate::launch::{Kernel, Origin};

const INTERVAL: Duration = Duration::from_millis(150);
/// How many reports are kept for a program that never asks for them.
const REPORTS: usize = 256;

#[derive(Default)]
pub(crate) struct Watcher {
    /// By the id of the kernel that the program launches.
    kernels: Mutex<HashMap<u64, Arc<Watched>>>,
    reports: Mutex<VecDeque<Reload>>,
}

struct Watched {
    original: Arc<Kernel>,
    origin: Arc<Origin>,
    /// Launches take this lock, and never the other, which is held during a compile.
    forms: Mutex<Forms>,
    seen: Mutex<Seen>,
}

struct Forms {
    running: Arc<Kernel>,
    /// One that has compiled, and has yet to meet the device.
    untried: Option<Arc<Kernel>>,
}

type Stamps = BTreeMap<PathBuf, Option<u64>>;

#[derive(Default)]
struct Seen {
    /// The files of the last compile, as they were just before it.
    compiled: Stamps,
    /// The same at the last look.
    glimpsed: Stamps,
    /// The last that compiled and differed from the one before.
    latest: Option<Arc<Kernel>>,
    refusal: Option<String>,
}

impl Watcher {
    /// What runs in place of `kernel`, unless that has no files.
    ///
    /// A new form must first pass `rehearse`: it may be beyond the device's limits.
    pub fn latest(
        self: &Arc<Self>,
        kernel: &Kernel,
        rehearse: impl Fn(&Kernel) -> Result<()>,
    ) -> Option<Arc<Kernel>> {
        let watched = self.watch(kernel)?;
        let mut forms = lock(&watched.forms);
        if let Some(untried) = forms.untried.take() {
            match rehearse(&untried) {
                Ok(()) => forms.running = untried,
                // The launch itself is at fault.
                Err(_) if rehearse(&forms.running).is_err() => forms.untried = Some(untried),
                Err(error) => self.report(kernel, Some(format!("error: {error}"))),
            }
        }
        Some(Arc::clone(&forms.running))
    }

    pub fn catch_up(&self) -> Vec<Reload> {
        self.look(false);
        lock(&self.reports).drain(..).collect()
    }

    fn watch(self: &Arc<Self>, kernel: &Kernel) -> Option<Arc<Watched>> {
        let origin = kernel.origin.as_ref()?;
        let mut kernels = lock(&self.kernels);
        if kernels.is_empty() {
            let watcher = Arc::downgrade(self);
            // The compiler recurses. Should no thread start, `Gpu::reload` still works.
            let thread = std::thread::Builder::new().name("cera-reload".into()).stack_size(8 << 20);
            let _ = thread.spawn(move || serve(&watcher));
        }
        Some(Arc::clone(kernels.entry(kernel.id).or_insert_with(|| {
            let original = Arc::new(kernel.clone());
            let forms = Forms { running: Arc::clone(&original), untried: None }.into();
            Arc::new(Watched {
                original,
                origin: Arc::clone(origin),
                forms,
                seen: Mutex::default(),
            })
        })))
    }

    /// With `patient`, a change must first hold for two looks, as a file may be half saved.
    fn look(&self, patient: bool) {
        let kernels: Vec<_> = lock(&self.kernels).values().cloned().collect();
        for watched in kernels {
            let mut seen = lock(&watched.seen);
            let files = seen.compiled.keys().chain([&watched.origin.path]);
            let now: Stamps = files.map(|file| (file.clone(), stamp(file))).collect();
            let settled = std::mem::replace(&mut seen.glimpsed, now.clone()) == now;
            if now != seen.compiled && (settled || !patient) {
                self.compile(&watched, &mut seen, &now);
            }
        }
    }

    fn compile(&self, watched: &Watched, seen: &mut Seen, before: &Stamps) {
        let mut files = before.keys().cloned().collect();
        let outcome = watched.origin.compile(&watched.original, &mut files);
        // A file that is new to us may have been saved meanwhile, so the next look compiles again.
        let stamped = |file: PathBuf| (file.clone(), before.get(&file).copied().flatten());
        seen.compiled = files.into_iter().map(stamped).collect();

        let refusal = outcome.as_ref().err().cloned();
        let mut is_news = std::mem::replace(&mut seen.refusal, refusal.clone()) != refusal;
        if let Ok(kernel) = outcome {
            let running = seen.latest.as_ref().unwrap_or(&watched.original);
            let is_changed = !running.is_like(&kernel);
            is_news |= is_changed;
            // Lines that have moved are no news, but the interpreter reports by them.
            if is_changed || running.program().located != kernel.program().located {
                lock(&watched.forms).untried =
                    Some(Arc::clone(seen.latest.insert(Arc::new(kernel))));
            }
        }
        if is_news {
            self.report(&watched.original, refusal);
        }
    }

    fn report(&self, kernel: &Kernel, refusal: Option<String>) {
        let reload = Reload { kernel: kernel.contract().name.clone(), refusal };
        // With stderr gone there is nowhere left to complain.
        let _ = writeln!(std::io::stderr(), "cera: {reload}");
        let mut reports = lock(&self.reports);
        if reports.len() == REPORTS {
            reports.pop_front();
        }
        reports.push_back(reload);
    }
}

fn serve(watcher: &Weak<Watcher>) {
    while let Some(watcher) = watcher.upgrade() {
        watcher.look(true);
        drop(watcher);
        std::thread::sleep(INTERVAL);
    }
}

/// A hash of a file's bytes, or of when an entry last came to a folder or its `generated/`.
fn stamp(path: &Path) -> Option<u64> {
    let (metadata, mut hasher) = (std::fs::metadata(path).ok()?, DefaultHasher::new());
    if metadata.is_file() {
        std::fs::read(path).ok()?.hash(&mut hasher);
    } else {
        let generated = path.join("generated").metadata().and_then(|it| it.modified());
        (metadata.modified().ok(), generated.ok()).hash(&mut hasher);
    }
    Some(hasher.finish())
}
