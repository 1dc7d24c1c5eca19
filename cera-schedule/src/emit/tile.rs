//! Gives each lane of a new invocation its place along the axes.
//!
//! A workgroup takes one *tile*. Where an axis is no whole number of tiles, the last is *shifted
//! inwards*, as in Halide: it ends with the axis and overlaps the one before. So no lane lies
//! outside, the code's guards hold for all, and only stores need a test.
//!
//! ```text
//! 10 elements in tiles of 4       0 1 2 3 | 4 5 6 7 | 6 7 8 9       the last stores only 8 and 9
//! ```

use cera_ir::index::{Cond, Poly, Range};
use naga::{BinaryOperator, BuiltIn, Scalar};

use super::{Emitter, Lane, Plan};

impl Emitter<'_> {
    fn id(&mut self, which: BuiltIn, component: usize, count: i128) -> Poly {
        let word = self.out.code.builder.built_in(which, component);
        // The remainder tells the driver the range, so that it can drop wgpu's clamps on indices.
        let operands = [word, self.out.code.word(count)];
        let word = self.out.code.binary(BinaryOperator::Modulo, operands, Scalar::U32);
        self.out.atom(word, Range::new(0, count - 1))
    }

    /// The digits of `number` in these radices, lowest first.
    pub(super) fn digits(&mut self, mut number: Poly, radices: &[i128]) -> Vec<Poly> {
        let digits = radices.iter().map(|&radix| {
            let (above, digit) =
                self.out.divide(&number, radix).expect("no term of it is negative");
            number = above;
            digit
        });
        digits.collect()
    }

    /// Sets up the lanes, and gives the grid.
    pub(super) fn tile(&mut self, Plan { schedule, workgroups, .. }: Plan) -> [u32; 3] {
        // Neighbouring workgroups lie along the axes that neighbouring invocations do.
        let mut order: Vec<usize> = schedule.splits.iter().map(|split| split.axis).collect();
        let mut rest: Vec<usize> = (0..self.axes.len()).filter(|it| !order.contains(it)).collect();
        rest.sort_by_key(|&axis| (self.axes[axis].component, self.axes[axis].stride));
        order.extend(rest);
        let count = |&axis: &usize| {
            (self.axes[axis].extent + schedule.tile(axis) - 1) / schedule.tile(axis)
        };
        let counts: Vec<i128> = order.iter().map(count).collect();
        let total: i128 = counts.iter().product();
        let rows = (total + i128::from(workgroups) - 1) / i128::from(workgroups);
        let columns = (total + rows - 1) / rows;

        let group = self.id(BuiltIn::WorkGroupId, 1, rows) * columns
            + self.id(BuiltIn::WorkGroupId, 0, columns);
        let exists = self.out.terms.lt(&group, total);
        let group = if exists == Cond::TRUE {
            group
        } else {
            self.out.terms.min(&group, &(total - 1).into())
        };
        let (mut starts, mut corner) =
            (vec![Poly::from(0); order.len()], vec![Poly::from(0); order.len()]);
        for (&axis, tile) in order.iter().zip(self.digits(group, &counts)) {
            let (size, extent) = (schedule.tile(axis), self.axes[axis].extent);
            starts[axis] = tile * size;
            corner[axis] = self.out.terms.min(&starts[axis], &(extent - size).into());
        }

        let thread = self.id(BuiltIn::LocalInvocationIndex, 0, schedule.threads());
        let radices: Vec<i128> = schedule.splits.iter().map(|split| split.threads).collect();
        let mut lanes = vec![corner.clone()];
        for (position, id) in self.digits(thread.clone(), &radices).into_iter().enumerate() {
            let (split, [between_threads, between_outputs]) =
                (schedule.splits[position], schedule.spacing(position));
            let outputs =
                (0..split.outputs).flat_map(|output| lanes.iter().map(move |lane| (output, lane)));
            let moved = outputs.map(|(output, lane)| {
                let mut lane = lane.clone();
                lane[split.axis] =
                    &lane[split.axis] + &id * between_threads + output * between_outputs;
                lane
            });
            lanes = moved.collect();
        }
        for coordinates in lanes {
            let terms = &mut self.out.terms;
            let ours = coordinates.iter().zip(&starts).map(|(at, start)| terms.le(start, at));
            let ours: Vec<Cond> = ours.chain([exists]).collect();
            self.lanes.push(Lane { coordinates, is_own: terms.all(ours) });
        }
        (self.stage.corner, self.stage.thread) = (corner, Some(thread));
        [columns as u32, rows as u32, 1]
    }
}
