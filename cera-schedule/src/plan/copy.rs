//! How the operand of a loop lies in workgroup memory.
//!
//! A *copy* holds the [`footprint`] of a load over one tile and one *chunk* of its loop. It is an array
//! of *cells*. Where an invocation uses four elements of one run, they make one cell, a vector, and it
//! reads them at once. They need not be neighbours in the buffer:
//!
//! ```text
//! a[k + 257*row]       k < 8, row < 64, and an invocation has the rows t, t + 16, t + 32 and t + 48
//! cell[k + 9*t]        holds those four rows. The odd pitch spreads a column over the memory's banks
//! ```

use cera_ir::OpId;

use super::{Plan, WIDTH};
use crate::footprint::{self, Run, Side, ceil_div};
use crate::survey::{Access, Linear, Variable};

/// How far apart two loads may lie that share a copy.
const NEIGHBOURS: i128 = 8;

#[derive(Clone)]
pub struct Copy {
    /// The loads that it serves, and how far the index of each lies beyond `index`.
    pub loads: Vec<(OpId, i128)>,
    /// The loop whose chunks it holds, if it is in one.
    pub main: Option<OpId>,
    /// The step of those loads' places that selects an element, and its index.
    pub step: usize,
    pub index: Linear,
    /// The bytes of an element.
    pub unit: i128,
    pub runs: Vec<Run>,
    /// Absent if a cell is one element.
    pub packing: Option<Packing>,
    /// Whether a cell is a vector of the buffer too.
    pub is_fetched_wide: bool,
    /// How many cells lie along each run.
    pub counts: Vec<i128>,
    /// The distance between the cells of each run, and last the length of all.
    pub pitches: Vec<i128>,
}

/// A cell holds four places of one run, which lie `spread` apart.
#[derive(Clone, Copy)]
pub struct Packing {
    pub run: usize,
    pub spread: i128,
}

/// Whether one copy can serve two loads: those of one element, or of neighbours such as `x[3*j]` and
/// `x[3*j + 2]`.
pub fn can_share(a: &Access, b: &Access) -> bool {
    let Some(step) = a.moving_step.filter(|_| b.moving_step == a.moving_step) else { return false };
    let (ours, theirs) = (&a.steps[step].0, &b.steps[step].0);
    (a.root, &a.loops, &a.steps[..step], &ours.terms)
        == (b.root, &b.loops, &b.steps[..step], &theirs.terms)
        && (a.is_scalar && a.steps.len() == step + 1) == (b.is_scalar && b.steps.len() == step + 1)
        && (ours.offset - theirs.offset).abs() < NEIGHBOURS
}

impl Copy {
    /// Each of `served` can be staged, and can share with the first.
    pub fn new(plan: &Plan, served: &[&Access]) -> Copy {
        let access = served[0];
        let (main, step) =
            (access.loops.first().map(|it| it.0), access.moving_step.expect("it moves"));
        let (mut index, unit) = access.steps[step].clone();
        let offsets = served.iter().map(|it| it.steps[step].0.offset);
        index.offset = offsets.clone().fold(index.offset, i128::min);
        index.terms.push((Variable::Load, 1));
        let loads: Vec<_> =
            served.iter().zip(offsets).map(|(it, at)| (it.op, at - index.offset)).collect();
        let sides = index.terms.iter().map(|&(variable, _)| {
            let count = match variable {
                Variable::Axis(axis) => plan.schedule.split(axis).tile(),
                Variable::Count(op) if Some(op) == main => plan.chunk(op),
                Variable::Count(op) => access.trips(op),
                Variable::Load => loads.iter().fold(0, |most, it| it.1.max(most)) + 1,
            };
            Side { variable, count, spacing: 1 }
        });
        let mut runs = footprint::runs(&index, sides);

        let can_pack = access.is_scalar && step + 1 == access.steps.len();
        let packings = runs.iter().enumerate().filter(|_| can_pack);
        let packings: Vec<Packing> = packings
            .filter_map(|(run, it)| Some(Packing { run, spread: spread(plan, main, it)? }))
            .collect();
        let is_across =
            |it: &&Packing| runs[it.run].steps.iter().all(|it| matches!(it.0, Variable::Axis(_)));
        let is_dense = |it: &&Packing| it.run == 0 && it.spread == 1;
        let is_aligned = access.can_widen
            && runs.first().is_some_and(|it| it.stride == 1)
            && runs[1..].iter().all(|it| it.stride % WIDTH == 0)
            && index.terms.iter().all(|&(it, by)| by * plan.outer_grain(it) % WIDTH == 0);
        // Four outputs in a cell keep fewer registers busy than four steps of a loop. Neighbours in the
        // buffer are best fetched as one vector, and worst one by one.
        let prefers_across =
            main.is_some() && packings.iter().any(|it| is_across(&it) && !is_dense(&it));
        let wide = packings.iter().find(is_dense).filter(|_| is_aligned && !prefers_across);
        let packing = wide.or(packings.iter().min_by_key(|it| (is_dense(it), !is_across(it))));
        let (packing, is_fetched_wide) = (packing.copied(), wide.is_some());
        if is_fetched_wide {
            let before = (index.offset - runs[0].zero).rem_euclid(WIDTH);
            runs[0].zero += before;
            runs[0].count += before;
        }

        let (mut counts, mut pitches) = (Vec::new(), vec![1]);
        let is_shared_out = |run: &Run| {
            run.steps
                .iter()
                .any(|it| matches!(it.0, Variable::Axis(_)) && plan.inner_grain(it.0) > 0)
        };
        for (position, run) in runs.iter().enumerate() {
            let is_packed = packing.is_some_and(|it| it.run == position);
            counts.push(if is_packed { ceil_div(run.count, WIDTH) } else { run.count });
            let is_padded = position == 0 && runs[1..].iter().any(is_shared_out);
            pitches.push(pitches[position] * (counts[position] | i128::from(is_padded)));
        }
        Copy { loads, main, step, index, unit, runs, packing, is_fetched_wide, counts, pitches }
    }

    /// Where the load `op` lies, if it serves that.
    pub fn offset_of(&self, op: OpId) -> Option<i128> {
        self.loads.iter().find(|it| it.0 == op).map(|it| it.1)
    }

    /// What two copies that can share their memory agree in.
    pub fn key(&self) -> (OpId, i128, bool) {
        (self.loads[0].0, self.length(), self.packing.is_some())
    }

    /// Its cells, with the padding.
    pub fn length(&self) -> i128 {
        self.pitches[self.runs.len()]
    }

    /// The elements in a cell.
    pub fn width(&self) -> i128 {
        if self.packing.is_some() { WIDTH } else { 1 }
    }

    pub fn bytes(&self) -> i128 {
        ceil_div(self.length() * self.width() * self.unit, 16) * 16
    }
}

/// How far apart the four places of `run` lie that every invocation uses together, if it does.
fn spread(plan: &Plan, main: Option<OpId>, run: &Run) -> Option<i128> {
    if let [(Variable::Axis(axis), 1)] = run.steps[..] {
        let split = plan.schedule.split(axis);
        return match split.run {
            _ if split.outputs % WIDTH != 0 => None,
            1 => Some(split.threads),
            run => (run % WIDTH == 0 || split.threads == 1).then_some(1),
        };
    }
    let grain = |it| {
        if main.is_some_and(|op| it == Variable::Count(op) && plan.chunk(op) == plan.factor(op)) {
            0
        } else {
            plan.inner_grain(it)
        }
    };
    let is_aligned = run.steps.iter().all(|&(it, step)| step * grain(it) % WIDTH == 0);
    (is_aligned && run.count >= WIDTH).then_some(1)
}
