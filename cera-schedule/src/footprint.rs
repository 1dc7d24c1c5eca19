//! The elements that a linear index reaches over a box, as a few evenly spaced runs.
//!
//! ```text
//! x[200*c + 2*t + k],  k < 3, t < 16, c < 4        33 elements in a row, 4 times, 200 apart
//! ```

use crate::survey::{Linear, Variable};

/// Evenly spaced elements.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub stride: i128,
    pub count: i128,
    /// How many places along the run a step of each of its variables goes. One that goes backwards
    /// starts from the far end.
    pub steps: Vec<(Variable, i128)>,
    /// The place at which all its variables are 0.
    pub zero: i128,
}

/// The runs of `index`, the tightest first. Each variable takes `count(variable)` values from 0
/// on, which lie `[count, spacing]` apart.
pub fn runs(index: &Linear, span: &dyn Fn(Variable) -> [i128; 2]) -> Vec<Run> {
    let mut variables: Vec<Variable> = index.terms.iter().map(|term| term.0).collect();
    variables.sort();
    variables.dedup();
    let sides =
        variables.into_iter().map(|it| (it, index.coefficient(it) * span(it)[1], span(it)[0]));
    let mut sides: Vec<_> = sides.filter(|&(_, by, count)| by != 0 && count > 1).collect();
    sides.sort_by_key(|side| side.1.abs());

    let mut runs: Vec<Run> = Vec::new();
    for (variable, by, count) in sides {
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

/// The distance between the places of each run in workgroup memory, and last the length of all.
/// Rows have an odd length, so that a column lies in as many banks as a row does.
pub fn pitches(runs: &[Run]) -> Vec<i128> {
    let mut pitches = vec![1];
    for (position, run) in runs.iter().enumerate() {
        let is_padded = position == 0 && runs.len() > 1;
        pitches.push(pitches[position] * (run.count | i128::from(is_padded)));
    }
    pitches
}
