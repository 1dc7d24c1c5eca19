//! The elements that a linear index reaches over a box, as a few evenly spaced runs.
//!
//! ```text
//! x[200*c + 2*t + k],  k < 3, t < 16, c < 4        33 elements in a row, 4 times, 200 apart
//! ```

use crate::survey::{Linear, Variable};

/// A variable takes `count` values from 0 on, which lie `spacing` apart. Two sides of one variable add up.
#[derive(Clone, Copy)]
pub struct Side {
    pub variable: Variable,
    pub count: i128,
    pub spacing: i128,
}

/// Evenly spaced elements.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub stride: i128,
    pub count: i128,
    /// How many places along the run a step of each of its sides goes. One that goes backwards
    /// starts from the far end.
    pub steps: Vec<(Variable, i128)>,
    /// The place at which all its variables are 0.
    pub zero: i128,
}

/// The runs of `index` over a box with these `sides`, the tightest first.
pub fn runs(index: &Linear, sides: impl IntoIterator<Item = Side>) -> Vec<Run> {
    let sides = sides.into_iter().map(|it| (it, index.coefficient(it.variable) * it.spacing));
    let mut sides: Vec<_> = sides.filter(|&(side, by)| by != 0 && side.count > 1).collect();
    sides.sort_by_key(|side| side.1.abs());

    let mut runs: Vec<Run> = Vec::new();
    for (Side { variable, count, .. }, by) in sides {
        let continues = |run: &Run| by % run.stride == 0 && by.abs() / run.stride <= run.count;
        if !runs.last().is_some_and(continues) {
            runs.push(Run { stride: by.abs(), count: 1, steps: Vec::new(), zero: 0 });
        }
        let run = runs.last_mut().expect("there is one now");
        let step = by / run.stride;
        run.steps.push((variable, step));
        run.count += step.abs() * (count - 1);
        run.zero += (-step).max(0) * (count - 1);
    }
    runs
}

pub fn elements(runs: &[Run]) -> i128 {
    runs.iter().map(|run| run.count).product()
}

/// `a / b`, rounded up.
pub fn ceil_div(a: i128, b: i128) -> i128 {
    (a + b - 1).div_euclid(b)
}
