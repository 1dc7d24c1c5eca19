//! Progress bars, which only a terminal shows. Each clears itself when it is dropped.

use std::io::{self, Write};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use cera_compiler::fetch::{self, Progress};
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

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
