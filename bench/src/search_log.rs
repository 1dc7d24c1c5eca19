//! What the runtime logs about the schedules that it tries.

use std::collections::BTreeSet;
use std::fmt::{Debug, Write};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use tracing::field::{Field, Visit};
use tracing::{Event, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

/// The field that names a schedule, and its value for the kernel as written.
const FIELD: &str = "schedule";
pub const PLAIN: &str = "plain";

static ENTRIES: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

#[derive(Default)]
pub struct Entry {
    schedule: String,
    /// The event's message and fields.
    pub line: String,
}

pub fn install() -> Result<()> {
    Ok(tracing::subscriber::set_global_default(tracing_subscriber::registry().with(Listener))?)
}

/// What was logged since the last call.
pub fn take() -> Vec<Entry> {
    std::mem::take(&mut ENTRIES.lock().unwrap_or_else(PoisonError::into_inner))
}

/// How many candidates `entries` speak of. The runtime logs each one that it compiles.
pub fn candidates(entries: &[Entry]) -> usize {
    let names = entries.iter().map(|entry| entry.schedule.as_str());
    names.filter(|name| *name != PLAIN).collect::<BTreeSet<_>>().len()
}

struct Listener;

impl<S: Subscriber> Layer<S> for Listener {
    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, S>) -> bool {
        metadata.fields().field(FIELD).is_some()
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut entry = Entry::default();
        event.record(&mut entry);
        ENTRIES.lock().unwrap_or_else(PoisonError::into_inner).push(entry);
    }
}

impl Visit for Entry {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        if field.name() == FIELD {
            self.schedule = format!("{value:?}");
        }
        match field.name() {
            "message" => self.line.insert_str(0, &format!("{value:?}:")),
            name => _ = write!(self.line, " {name}={value:?}"),
        }
    }
}
