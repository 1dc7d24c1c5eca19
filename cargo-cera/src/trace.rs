//! `run --trace`: which invocation, and how its lines are shown.

use std::fmt::Write;

use cera_runtime::__private::{Report, TracedLine};

use crate::report::count;

/// Of a long trace, so many lines are shown from its start, and so many from its end.
const FIRST: usize = 4000;
const LAST: usize = 1000;
/// The values line up in one column, unless a line is longer than this.
const WIDEST: usize = 72;

/// Reads `x`, `x,y` or `x,y,z`.
pub fn invocation(text: &str) -> Result<[u32; 3], String> {
    let parts = text.trim().trim_start_matches('(').trim_end_matches(')').split(',');
    let numbers: Option<Vec<u32>> = parts.map(|part| part.trim().parse().ok()).collect();
    match numbers.as_deref() {
        Some(&[x]) => Ok([x, 0, 0]),
        Some(&[x, y]) => Ok([x, y, 0]),
        Some(&[x, y, z]) => Ok([x, y, z]),
        _ => Err("expected a global invocation id, such as `5` or `5,2,0`".into()),
    }
}

/// The trace in `report`, of the invocation `id` of `kernel`.
pub fn show(kernel: &str, [x, y, z]: [u32; 3], report: &Report) -> String {
    let lines = &report.trace;
    let skipped = lines.len().saturating_sub(FIRST + LAST);
    let (first, rest) = lines.split_at(lines.len().min(FIRST));
    let last = &rest[skipped..];
    let place = |it: &TracedLine| format!("{}:{}:", it.line.file, it.line.line);
    let shown = || first.iter().chain(last);
    let places = shown().map(|it| place(it).chars().count()).max().unwrap_or(0);
    let sources = shown().filter(|it| !it.sets.is_empty()).map(|it| it.line.source.chars().count());
    let sources = sources.filter(|&width| width <= WIDEST).max().unwrap_or(0);

    let mut text = format!("{kernel}: trace of invocation {x},{y},{z}\n");
    for (number, it) in shown().enumerate() {
        if number == FIRST && skipped > 0 {
            let _ = writeln!(text, "… {} left out", count(skipped, "line"));
        }
        let (place, source) = (place(it), &it.line.source);
        let sets: Vec<_> =
            it.sets.iter().map(|(name, value)| format!("{name} = {value}")).collect();
        let _ = match sets.join(", ").as_str() {
            "" => writeln!(text, "{place:places$} {source}"),
            sets => writeln!(text, "{place:places$} {source:sources$}  → {sets}"),
        };
    }
    if report.untraced > 0 {
        let _ = writeln!(text, "… and {} more statements, which were not kept", report.untraced);
    } else if lines.is_empty() && report.verdict.is_err() {
        text.push_str("the launch stopped before this invocation ran\n");
    }
    text
}
