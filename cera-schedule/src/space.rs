//! Finds the axes along which a kernel's invocations have work.
//!
//! 1. Each component of the global id is one axis. Bisection finds where it ends: the least id
//!    from which on the code's guards leave no store. A [grid-stride loop](crate::striding) lengthens it.
//! 2. An axis that the code divides by a factor of its extent is split there, until none is. Two
//!    that the code only uses together become one again.
//! 3. If guards or clamps bite near the ends of the axes, the *interior* is the largest box around
//!    the middle in which they do not.
//! 4. A loop whose ends are clamped has no count over all of the axes, but it has one in the
//!    interior and along each border. The greatest of those bounds it.
//!
//! ```text
//! if id >= 600 { return; }                   id in 0..600, whatever was dispatched
//! d[id] = p[id / 30] - q[id % 30];           id = 30*a + b,  a in 0..20,  b in 0..30
//! if id % 30 > 0 { d[id] += p[id - 1]; }     the interior has b in 1..30
//! ```
//!
//! Where invocations work together, the axes are the workgroup's id and the id within it.

use cera_ir::{Kind, Nest};
use naga::AddressSpace;

use crate::emit;
use crate::shape::{Refusal, Shape, refuse};
use crate::striding;
use crate::survey::{Axis, Given, Lengths, Part, Space, Survey};

/// Sums of a few ids must fit an `i32`.
const MOST_EXTENT: i128 = 1 << 29;
const MOST_AXES: usize = 8;
/// The most boxes that the interior and the borders make.
const MOST_BOXES: usize = 27;
/// The iterations that are written out in the hope that ranges end a loop, and as a last resort.
const HASTY: i128 = 16;
const PATIENT: i128 = 128;

struct Explorer<'a> {
    nest: &'a Nest,
    shape: &'a Shape,
    given: Given,
}

pub fn explore(nest: &Nest, shape: &Shape) -> Result<Space, Refusal> {
    let mut cooperates = false;
    nest.walk(nest.body, &mut |op| {
        let space = nest[op].kind.place().map(|place| nest[place.root].space);
        cooperates |=
            matches!(nest[op].kind, Kind::Barrier { .. }) || space == Some(AddressSpace::WorkGroup);
    });
    let mut axes = Vec::new();
    for component in 0..3 {
        let [count, size] =
            [shape.dispatch, shape.workgroup_size].map(|it| i128::from(it[component]));
        if !(1..=MOST_EXTENT).contains(&(count * size)) {
            return refuse("the launch has no invocation, or too many along one axis");
        }
        let axis =
            |stride, extent, is_local| Axis { component, stride, start: 0, extent, is_local };
        match cooperates {
            true => axes.extend([axis(size, count, false), axis(1, size, true)]),
            false => axes.push(axis(1, count * size, false)),
        }
    }
    axes.retain(|axis| axis.extent > 1);

    let mut explorer =
        Explorer { nest, shape, given: Given { patience: HASTY, ..Given::default() } };
    let (mut whole, interior) = if cooperates {
        (explorer.part(axes), None)
    } else {
        let axes = explorer.unstride(axes);
        let whole = explorer.fuse(explorer.split(explorer.trim(axes)));
        let interior = explorer.interior(&whole);
        (whole, interior)
    };
    if whole.survey.refusal.is_some() {
        explorer.given.patience = PATIENT;
        let bounds = interior.as_ref().and_then(|it| explorer.bounds(&whole, it));
        explorer.given.lengths = bounds.unwrap_or_default();
        whole = explorer.part(whole.axes);
    }
    whole.survey.refusal.take().map_or(Ok(Space { whole, interior }), Err)
}

/// The least of `from..=to` that passes `test`. `to` does, and so does all that follows one that does.
fn least(mut from: i128, mut to: i128, mut test: impl FnMut(i128) -> bool) -> i128 {
    while from < to {
        let middle = (from + to) / 2;
        if test(middle) { to = middle } else { from = middle + 1 }
    }
    to
}

/// `axes` with the one at `position` cut to `start..end`.
fn narrowed(axes: &[Axis], position: usize, start: i128, end: i128) -> Vec<Axis> {
    let mut axes = axes.to_vec();
    axes[position] = Axis { start, extent: end - start, ..axes[position] };
    axes
}

impl Explorer<'_> {
    fn part(&self, axes: Vec<Axis>) -> Part {
        Part { survey: emit::survey(self.nest, self.shape, &axes, self.given.clone()), axes }
    }

    /// Makes an invocation of each iteration of a grid-stride loop.
    fn unstride(&mut self, mut axes: Vec<Axis>) -> Vec<Axis> {
        let Survey { strides, lengths, .. } = self.part(axes.clone()).survey;
        for (op, axis) in strides {
            let Axis { component, extent, .. } = axes[axis];
            let extent =
                lengths.get(&op).map(|length| length * extent).filter(|&it| it <= MOST_EXTENT);
            if let Some(extent) =
                extent.filter(|_| striding::is_whole_kernel(self.nest, op, component))
            {
                (axes[axis].extent, self.given.striding) = (extent, Some((op, component)));
                break;
            }
        }
        axes
    }

    fn trim(&self, mut axes: Vec<Axis>) -> Vec<Axis> {
        for position in 0..axes.len() {
            let end = axes[position].extent;
            let is_idle = |start| {
                let Survey { refusal, accesses, .. } =
                    self.part(narrowed(&axes, position, start, end)).survey;
                refusal.is_none() && accesses.iter().all(|it| !it.writes)
            };
            // Mostly it is within the last workgroup.
            let last =
                (end - i128::from(self.shape.workgroup_size[axes[position].component])).max(1);
            let range = if last < end && is_idle(last) { 1..last } else { last..end };
            axes[position].extent = least(range.start, range.end, is_idle);
        }
        axes.retain(|axis| axis.extent > 1);
        axes
    }

    fn split(&self, mut axes: Vec<Axis>) -> Part {
        loop {
            let part = self.part(axes.clone());
            let Some((position, by)) = part.division().filter(|_| axes.len() < MOST_AXES) else {
                return part;
            };
            let whole = axes[position];
            let high = Axis { stride: whole.stride * by, extent: whole.extent / by, ..whole };
            axes.splice(position..=position, [high, Axis { extent: by, ..whole }]);
        }
    }

    fn fuse(&self, mut part: Part) -> Part {
        for low in (1..part.axes.len()).rev() {
            let (mut axes, high) = (part.axes.clone(), low - 1);
            if axes[high].component == axes[low].component {
                axes[low].extent *= axes[high].extent;
                axes.remove(high);
                let fused = self.part(axes);
                if fused.division().is_none() && fused.survey.doubts() <= part.survey.doubts() {
                    part = fused;
                }
            }
        }
        part
    }

    fn interior(&self, whole: &Part) -> Option<Part> {
        let middle = |axis: &Axis| {
            let margin = if axis.extent < 8 { 0 } else { axis.extent / 4 };
            Axis { start: margin, extent: axis.extent - 2 * margin, ..*axis }
        };
        (whole.survey.doubts() > 0).then_some(())?;
        let mut axes: Vec<Axis> = whole.axes.iter().map(middle).collect();
        let doubts = self.part(axes.clone()).survey.doubts();
        (doubts < whole.survey.doubts()).then_some(())?;
        for (position, axis) in whole.axes.iter().enumerate() {
            let is_clear = |start, end| {
                self.part(narrowed(&axes, position, start, end)).survey.doubts() <= doubts
            };
            // A border is mostly thin.
            let border = |most: i128, is_clear: &dyn Fn(i128) -> bool| {
                let mut ends = (0..).map(|power| (1 << power) - 1);
                let end = ends.find(|&it| it >= most || is_clear(it)).expect("they have no end");
                least((end + 1) / 2, end.min(most), is_clear)
            };
            let margin = axes[position].start;
            let start = border(margin, &|it| is_clear(it, axis.extent - margin));
            let end = axis.extent - border(margin, &|it| is_clear(start, axis.extent - it));
            axes = narrowed(&axes, position, start, end);
        }
        Some(self.part(axes)).filter(|it| it.survey.refusal.is_none())
    }

    /// The most iterations that each loop begins, in any invocation.
    fn bounds(&self, whole: &Part, interior: &Part) -> Option<Lengths> {
        let mut boxes = vec![whole.axes.clone()];
        for (position, (axis, inner)) in whole.axes.iter().zip(&interior.axes).enumerate() {
            let cuts = [0, inner.start, inner.start + inner.extent, axis.extent];
            let pieces = cuts.windows(2).filter(|it| it[0] < it[1]);
            let cut = |it: &[i128]| {
                Vec::from_iter(boxes.iter().map(|axes| narrowed(axes, position, it[0], it[1])))
            };
            boxes = pieces.flat_map(cut).collect();
        }
        (boxes.len() <= MOST_BOXES).then_some(())?;
        let mut bounds = Lengths::new();
        for axes in boxes {
            let survey = Some(self.part(axes).survey).filter(|it| it.refusal.is_none())?;
            for (op, length) in survey.lengths {
                let bound = bounds.entry(op).or_default();
                *bound = length.max(*bound);
            }
        }
        Some(bounds)
    }
}

impl Part {
    /// An axis that the code divides by a factor of its extent, and that factor.
    fn division(&self) -> Option<(usize, i128)> {
        let splits = |&(axis, by): &(usize, i128)| {
            1 < by && by < self.axes[axis].extent && self.axes[axis].extent % by == 0
        };
        self.survey.divisions.iter().copied().find(splits)
    }
}
