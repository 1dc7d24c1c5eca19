//! The ratios of a row, and their geometric means and extremes over many.

use crate::report::KernelRow;

pub type Measure = fn(&KernelRow) -> Option<f64>;

/// A line of the summary.
pub struct Figure {
    pub what: &'static str,
    pub of: Measure,
    pub unit: &'static str,
    pub more_is_better: bool,
}

pub const FIGURES: [Figure; 7] = [
    speed("scheduled, against PyTorch", against_pytorch),
    speed("scheduled, against plain wgpu", against_plain),
    speed("scheduled, against the tuned kernels", against_tuned),
    speed("specialised, against plain wgpu", |row| Some(row.specialised?.speedup(row.plain?))),
    speed("tuned, against PyTorch", |row| {
        Some(row.tuned.as_ref()?.time.speedup(row.pytorch.as_ref()?.time))
    }),
    cost("the first guess's time, over the best", guess_over_best, "×"),
    cost("from the first launch to the schedule", |row| Some(row.search.as_ref()?.cold_s), " s"),
];

const fn speed(what: &'static str, of: Measure) -> Figure {
    Figure { what, of, unit: "×", more_is_better: true }
}

const fn cost(what: &'static str, of: Measure, unit: &'static str) -> Figure {
    Figure { what, of, unit, more_is_better: false }
}

pub fn against_pytorch(row: &KernelRow) -> Option<f64> {
    Some(row.scheduled.as_ref()?.time.speedup(row.pytorch.as_ref()?.time))
}

pub fn against_plain(row: &KernelRow) -> Option<f64> {
    Some(row.scheduled.as_ref()?.time.speedup(row.plain?))
}

pub fn against_tuned(row: &KernelRow) -> Option<f64> {
    Some(row.scheduled.as_ref()?.time.speedup(row.tuned.as_ref()?.time))
}

/// A guess that beats the search's choice is itself the best.
pub fn guess_over_best(row: &KernelRow) -> Option<f64> {
    Some(row.scheduled.as_ref()?.time.speedup(row.guess.as_ref()?.time).max(1.0))
}

pub struct Spread<'a> {
    /// How many rows have the figure.
    pub count: usize,
    pub mean: f64,
    /// Each with its row's name.
    pub least: (&'a str, f64),
    pub most: (&'a str, f64),
}

/// `None` if no row has the figure.
pub fn spread<'a>(rows: impl Iterator<Item = &'a KernelRow>, of: Measure) -> Option<Spread<'a>> {
    let mut values: Vec<_> = rows.filter_map(|row| Some((row.name.as_str(), of(row)?))).collect();
    values.sort_by(|first, second| first.1.total_cmp(&second.1));
    Some(Spread {
        count: values.len(),
        mean: geometric_mean(values.iter().map(|(_, value)| *value)),
        least: *values.first()?,
        most: *values.last()?,
    })
}

pub fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_gain_and_an_equal_loss_cancel() {
        assert!((super::geometric_mean([4.0, 0.25, 8.0].into_iter()) - 2.0).abs() < 1e-12);
    }
}
