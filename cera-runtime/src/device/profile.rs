//! The device's time by kernel, as a table and as a trace.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

/// A trace holds this many launches. The table counts them all.
const TRACED: usize = 250_000;

/// The time that the device spent in each kernel. It prints as a table.
///
/// [`Gpu::profile`](crate::Gpu::profile) returns one.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    kernels: BTreeMap<Arc<str>, KernelTime>,
    /// Each launch's kernel, start and length, in nanoseconds.
    launches: Vec<(Arc<str>, u64, u64)>,
    /// The device's clock at the first launch.
    pub(super) origin: Option<u64>,
}

/// One row of a [`Profile`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelTime {
    /// The kernel's name.
    pub name: String,
    /// How often it ran.
    pub launches: u64,
    /// The time of all its launches.
    pub total: Duration,
    /// The time of the slowest.
    pub longest: Duration,
}

impl Profile {
    pub(super) fn add(&mut self, kernel: Arc<str>, start: u64, nanos: u64) {
        let new = || KernelTime { name: kernel.to_string(), ..Default::default() };
        let row = self.kernels.entry(Arc::clone(&kernel)).or_insert_with(new);
        let time = Duration::from_nanos(nanos);
        row.launches += 1;
        row.total += time;
        row.longest = row.longest.max(time);
        if self.launches.len() < TRACED {
            self.launches.push((kernel, start, nanos));
        }
    }

    /// The kernels that ran, the costliest first.
    pub fn kernels(&self) -> Vec<KernelTime> {
        let mut rows: Vec<_> = self.kernels.values().cloned().collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.total));
        rows
    }

    /// The first 250,000 launches in the Trace Event format, a JSON text that Perfetto opens.
    pub fn trace(&self) -> String {
        let track = json!({"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "GPU"}});
        let mut text = format!("{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{track}");
        let mut free = 0;
        for (kernel, start, nanos) in &self.launches {
            // Perfetto drops a slice that overlaps the one before it.
            let start = free.max(*start);
            free = start + nanos;
            let [ts, dur] = [start, *nanos].map(|nanos| nanos as f64 / 1e3);
            let name: &str = kernel;
            let event = json!({"ph": "X", "pid": 1, "tid": 1, "name": name, "ts": ts, "dur": dur});
            text += &format!(",\n{event}");
        }
        text + "\n]}\n"
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.kernels();
        let micros = |time: Duration| time.as_secs_f64() * 1e6;
        let all = micros(rows.iter().map(|row| row.total).sum());
        let width = rows.iter().map(|row| row.name.chars().count()).fold(6, usize::max);
        writeln!(f, "{:width$}  launches      total µs  share     mean µs  longest µs", "kernel")?;
        for KernelTime { name, launches, total, longest } in rows {
            let (total, longest) = (micros(total), micros(longest));
            let (share, mean) = (100.0 * total / all.max(1e-3), total / launches as f64);
            writeln!(
                f,
                "{name:width$}  {launches:8}  {total:12.1}  {share:4.0}%  {mean:10.1}  {longest:10.1}"
            )?;
        }
        Ok(())
    }
}
