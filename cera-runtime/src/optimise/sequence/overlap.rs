//! Notices when a recording's work was handed to another thread, where it ran at once.
//!
//! A thread that the closure starts cannot be told from one that has nothing to do with it, so none
//! is stopped. Instead each open recording gathers the *footprint* of what other threads queue, and
//! is refused at its end if that looks like a part of it:
//!
//! | the recording | other threads | |
//! |---|---|---|
//! | reads `weights`, writes `a` | read `weights`, write `b` | unrelated |
//! | writes `a` | read or write `a` | refused: their order is lost |
//! | reads `a` | write `a` | refused, likewise |
//! | is empty | write anything | refused: it would replay nothing |

use std::thread::{self, ThreadId};

use foldhash::HashMap;

use super::Recording;
use crate::device::{Owner, Use};

/// The resources that some work uses, and whether it writes each.
#[derive(Default)]
pub(crate) struct Footprint(HashMap<Key, bool>);

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Buffer(u64),
    /// Holding it keeps a later texture from being taken for it.
    Texture(wgpu::Texture),
}

impl Footprint {
    pub(super) fn add<'a>(&mut self, uses: impl Iterator<Item = Use<'a>>) {
        for used in uses {
            let key = match used.owner {
                Owner::Buffer(handle) => Key::Buffer(handle),
                Owner::Texture(texture) => Key::Texture(texture.clone()),
            };
            *self.0.entry(key).or_default() |= used.writes;
        }
    }

    /// Why this work of other threads seems to belong to `recording`, if it does.
    pub fn overlap(&self, recording: &Recording) -> Option<&'static str> {
        let own = &recording.footprint;
        if own.0.is_empty() && self.0.values().any(|&writes| writes) {
            return Some("while this one queued none");
        }
        let conflicts = |(key, &writes)| self.0.get(key).is_some_and(|&theirs| writes || theirs);
        own.0.iter().any(conflicts).then_some("on a buffer or texture that this call uses")
    }
}

/// For each open recording, its thread and what the others have queued since it began.
#[derive(Default)]
pub(crate) struct Bystanders(Vec<(ThreadId, Footprint)>);

impl Bystanders {
    /// Begins a recording of this thread.
    pub fn open(&mut self) {
        self.0.push((thread::current().id(), Footprint::default()));
    }

    /// Ends the innermost one.
    pub fn close(&mut self) -> Footprint {
        let ours = self.0.iter().rposition(|(owner, _)| *owner == thread::current().id());
        self.0.remove(ours.expect("this thread has opened one")).1
    }

    /// Notes work that this thread queues to be run.
    #[inline]
    pub fn note<'a>(&mut self, uses: &(impl Iterator<Item = Use<'a>> + Clone)) {
        for (owner, footprint) in &mut self.0 {
            if *owner != thread::current().id() {
                footprint.add(uses.clone());
            }
        }
    }
}
