//! Times several entrants against each other.
//!
//! Each runs once, which tells how often it must be repeated for a sample. Then come rounds in which
//! they take turns, so that a change of clock speed or load meets them all. An entrant's time is its
//! best sample. One that is twice as slow as the best after two rounds drops out.

use std::time::{Duration, Instant};

use crate::error::Result;

/// A sample repeats a candidate until it takes about this long…
const SAMPLE: Duration = Duration::from_millis(1);
/// …but not more often than this.
const REPEATS: u32 = 32;
const ROUNDS: u32 = 5;
/// No further round starts after this long.
const BUDGET: Duration = Duration::from_millis(250);
/// A first run pays for the driver's last preparations. One that takes this long has hidden them.
const LONG_RUN: Duration = Duration::from_secs(1);

/// The time of each of `entrants`. `time_of` runs one so many times, and returns the time of all.
pub(crate) fn race<E>(
    entrants: &[E],
    time_of: impl Fn(&E, u32) -> Result<Duration>,
) -> Result<Vec<Duration>> {
    let sample = |entrant, repeats| time_of(entrant, repeats).map(|time| time / repeats);
    let first_runs = entrants.iter().map(|entrant| sample(entrant, 1));
    let mut times = first_runs.collect::<Result<Vec<_>>>()?;
    let start = Instant::now();
    for round in 0..ROUNDS {
        let best = times.iter().copied().min().unwrap_or_default();
        for (entrant, time) in entrants.iter().zip(&mut times) {
            let beaten = round > 1 && *time > 2 * best;
            if !beaten && (*time < LONG_RUN || (round == 0 && best < LONG_RUN)) {
                let repeats = SAMPLE.div_duration_f64(*time).clamp(1.0, REPEATS.into());
                *time = sample(entrant, repeats as u32)?.min(*time);
            }
        }
        if start.elapsed() > BUDGET {
            break;
        }
    }
    Ok(times)
}
