//! Repeated measurements, and their summary.

use std::time::{Duration, Instant};

use anyhow::Result;
use cera_runtime::Gpu;
use serde::{Deserialize, Serialize};

/// How long to measure.
#[derive(Clone, Copy, Serialize)]
pub struct Effort {
    pub samples: usize,
    /// A sample has as many launches as fill this time, but no more than `most_launches`.
    pub sample_us: f64,
    pub most_launches: u32,
    /// How long launches run before any is timed. An idle GPU's clocks can be five times slower.
    pub warm_up_ms: u64,
}

impl Effort {
    pub const FULL: Self =
        Self { samples: 21, sample_us: 2000.0, most_launches: 200, warm_up_ms: 100 };
    pub const QUICK: Self = Self { samples: 3, sample_us: 100.0, most_launches: 2, warm_up_ms: 0 };

    /// The time of one launch, from `batch`, which times that many in a row.
    pub fn time(self, mut batch: impl FnMut(u32) -> Result<Duration>) -> Result<Timing> {
        let mut each = |count: u32| Ok(micros(batch(count)?) / f64::from(count));
        each(2)?;
        let rough: f64 = each(2)?;
        let count = ((self.sample_us / rough) as u32).clamp(1, self.most_launches);
        let start = Instant::now();
        while start.elapsed() < Duration::from_millis(self.warm_up_ms) {
            each(4 * count)?;
        }
        let samples = (0..self.samples).map(|_| each(count)).collect::<Result<Vec<_>>>()?;
        Ok(Timing::of(&samples))
    }

    /// The device's time for what `launch` queues.
    pub fn time_launch(
        self,
        gpu: &Gpu,
        mut launch: impl FnMut() -> cera_runtime::Result<()>,
    ) -> Result<Timing> {
        self.time(|count| Ok(gpu.time(|| (0..count).try_for_each(|_| launch()))?))
    }
}

pub fn micros(time: Duration) -> f64 {
    time.as_secs_f64() * 1e6
}

/// The median of some times, and their 10th and 90th percentiles, in microseconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub median_us: f64,
    pub p10_us: f64,
    pub p90_us: f64,
}

impl Timing {
    pub fn of(samples: &[f64]) -> Self {
        let mut sorted = samples.to_vec();
        sorted.sort_by(f64::total_cmp);
        let rank = |percent: usize| sorted.len().saturating_sub(1) * percent / 100;
        let at = |percent| sorted.get(rank(percent)).copied().unwrap_or(f64::NAN);
        Self { median_us: at(50), p10_us: at(10), p90_us: at(90) }
    }

    /// How many times faster this is than `other`.
    pub fn speedup(self, other: Self) -> f64 {
        other.median_us / self.median_us
    }

    /// The distance between the percentiles, as a share of the median.
    pub fn spread(self) -> f64 {
        (self.p90_us - self.p10_us) / self.median_us
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_ignore_order_and_outliers() {
        let mut samples: Vec<f64> = (0..21).rev().map(f64::from).collect();
        samples[0] = 1e9;
        assert_eq!(Timing::of(&samples), Timing { median_us: 10.0, p10_us: 2.0, p90_us: 18.0 });
    }
}
