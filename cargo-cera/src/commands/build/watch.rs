//! `cargo cera build --watch`.
//!
//! An event of the file system only wakes the loop. Whether to build is decided by comparing
//! snapshots, so neither our own outputs nor an editor's scratch files can start a build.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use notify::{ErrorKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::snapshot::Snapshot;
use super::{Args, Folders, once, summary};
use crate::report::Reporter;

/// A save is several events, and a checkout many. They are over when none has come for this long.
const QUIET: Duration = Duration::from_millis(100);
/// A neighbour that is written all the time delays a build by no more than this.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// Builds, and builds again after each change. It returns only if it cannot watch.
pub fn run(args: &Args, mut folders: Folders, reporter: &mut Reporter) -> Result<()> {
    let (wake, events) = mpsc::channel();
    let (mut built, mut inputs) = (None, BTreeSet::new());
    loop {
        let snapshot = Snapshot::take(&folders, &inputs);
        // A watch ends with its folder, which may have been replaced. So all are made anew.
        let _watcher = watch(&folders, &snapshot, wake.clone())?;
        // Read between two equal snapshots, the settings are those that the snapshot stands for.
        // While they are broken, the old ones say what to watch.
        let settings = Folders::of(args).map(|new| folders = new);
        // What changed before the watches stood has sent no event.
        if Snapshot::take(&folders, &inputs) != snapshot {
            continue;
        }
        if built.as_ref() == Some(&snapshot) {
            settle(&events);
            continue;
        }
        reporter.forget();
        let summary = match settings {
            Ok(()) => {
                let report = once(args, &folders, reporter);
                let unforeseen = report.inputs.iter().filter(|path| !snapshot.has(path));
                inputs.extend(unforeseen.cloned());
                summary(args, &folders, &report, reporter)
            }
            Err(error) => {
                reporter.failure(error);
                format!("built nothing: {}", reporter.tally())
            }
        };
        reporter.note(&format!("{summary}; watching for changes"));
        built = Some(snapshot);
    }
}

/// Watches folders rather than files, as many editors save by renaming a new file over the old.
fn watch(folders: &Folders, snapshot: &Snapshot, wake: Sender<()>) -> Result<RecommendedWatcher> {
    // Without the mask, our own reading would wake us.
    let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
    let mut watcher = RecommendedWatcher::new(move |_| wake.send(()).unwrap_or(()), config)
        .context("cannot watch for changes")?;
    let roots = || folders.packages.iter().map(|(_, dir)| dir).chain([&folders.shaders]);
    let trees: BTreeSet<PathBuf> = roots().flat_map(|dir| dir.canonicalize()).collect();
    let around: BTreeSet<PathBuf> = (snapshot.paths().chain(roots().map(PathBuf::as_path)))
        .filter_map(|path| std::path::absolute(path).ok())
        .flat_map(|path| path.canonicalize().into_iter().chain([path]))
        .filter_map(|path| path.ancestors().skip(1).find_map(|dir| dir.canonicalize().ok()))
        .filter(|dir| trees.iter().all(|tree| !dir.starts_with(tree)))
        .collect();
    let around = around.into_iter().map(|dir| (dir, RecursiveMode::NonRecursive));
    for (dir, mode) in around.chain(trees.into_iter().map(|tree| (tree, RecursiveMode::Recursive)))
    {
        match watcher.watch(&dir, mode) {
            // A folder that has just gone, or may not be read, has nothing for a build either.
            Err(notify::Error { kind: ErrorKind::PathNotFound | ErrorKind::Io(_), .. }) => {}
            other => other.with_context(|| format!("cannot watch {}", dir.display()))?,
        }
    }
    Ok(watcher)
}

/// Waits for an event, and then for the end of its burst.
fn settle(events: &Receiver<()>) {
    let _ = events.recv();
    let first = Instant::now();
    while first.elapsed() < LONGEST_WAIT && events.recv_timeout(QUIET).is_ok() {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_of_events_is_one_change() {
        let (wake, events) = mpsc::channel();
        (0..50).for_each(|_| wake.send(()).unwrap());
        settle(&events);
        assert!(events.try_recv().is_err());
    }
}
