//! Signs of progress. Only a terminal shows the bars, and each clears itself when it is dropped.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use cera_compiler::internal::fetch::{self, Progress};
use cera_compiler::internal::prove;
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use super::Reporter;

/// A proof gets a line once it has taken this long, and another after each `REPEAT`.
const SLOW: Duration = Duration::from_secs(2);
const REPEAT: Duration = Duration::from_secs(10);

/// One for the process, as a download can start in any thread and under any other bar.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Says whether a person reads stderr. If not, there are no bars and no word of downloads.
pub(super) fn start(for_a_person: bool) {
    if !for_a_person {
        BARS.set_draw_target(ProgressDrawTarget::hidden());
        return fetch::observe(|_| {});
    }
    let download = Mutex::new(None);
    fetch::observe(move |progress| {
        let mut download = download.lock().unwrap_or_else(PoisonError::into_inner);
        match progress {
            Progress::Started(text) => drop(suspend(|| writeln!(io::stderr(), "{text}"))),
            Progress::Received(bytes, all) => {
                let template = "fetching [{bar:30}] {bytes}/{total_bytes}";
                let new = || add(template, all.unwrap_or(0), String::new());
                download.get_or_insert_with(new).set_position(bytes);
            }
            _ => *download = None,
        }
    });
}

/// A bar for work on `files` files.
pub fn bar(verb: &str, files: usize) -> ProgressBar {
    add("{msg} [{bar:30}] {pos}/{len} {elapsed}", files as u64, verb.to_owned())
}

/// A sign of life, for work of unknown length.
pub fn spinner(text: String) -> ProgressBar {
    add("{spinner} {msg} {elapsed}", 0, text)
}

/// Runs `work`, and reports each slow proof that it sends word of. A log gets these lines too.
///
/// `work` must drop the sender.
pub fn with_proofs<T>(reporter: &Reporter, work: impl FnOnce(Sender<prove::Progress>) -> T) -> T {
    let (sender, receiver) = mpsc::channel();
    std::thread::scope(|scope| {
        scope.spawn(move || watch_proofs(&receiver, |line| reporter.status(line)));
        work(sender)
    })
}

fn watch_proofs(news: &Receiver<prove::Progress>, say: impl Fn(&str)) {
    struct Running {
        started: Instant,
        next_line: Duration,
        percent: u8,
    }
    let mut running = BTreeMap::new();
    loop {
        match news.recv_timeout(Duration::from_millis(200)) {
            Ok(prove::Progress { kernel, percent: Some(percent), .. }) => {
                let new = Running { started: Instant::now(), next_line: SLOW, percent };
                running.entry(kernel).or_insert(new).percent = percent;
            }
            Ok(ended) => drop(running.remove(&ended.kernel)),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        for (kernel, Running { started, next_line, percent }) in &mut running {
            let taken = started.elapsed();
            if taken >= *next_line {
                *next_line = taken + REPEAT;
                say(&format!("proving {kernel}: {} s, {percent}% of its budget", taken.as_secs()));
            }
        }
    }
}

/// Runs `write` with the bars out of its way.
pub(super) fn suspend<T>(write: impl FnOnce() -> T) -> T {
    BARS.suspend(write)
}

fn add(template: &str, len: u64, message: String) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are ours");
    let bar = ProgressBar::with_draw_target(Some(len), ProgressDrawTarget::hidden())
        .with_style(style.progress_chars("=> "))
        .with_message(message)
        .with_finish(ProgressFinish::AndClear);
    let bar = BARS.add(bar);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}
