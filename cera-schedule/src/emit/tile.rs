//! Gives each lane of a new invocation its place along the axes.
//!
//! A workgroup takes one *tile*. Where an axis is no whole number of tiles, the last is *shifted
//! inwards*, as in Halide: it ends with the axis and overlaps the one before. So no lane lies
//! outside, the code's guards hold for all, and only stores need a test.
//!
//! ```text
//! 10 elements in tiles of 4       0 1 2 3 | 4 5 6 7 | 6 7 8 9       the last stores only 8 and 9
//! ```

use cera_ir::Value;
use cera_ir::index::{Cond, Poly, Range, gcd};
use naga::{BinaryOperator, BuiltIn, Scalar};

use super::{Emitter, Lane};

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

    /// Where piece `number` of `0..extent` starts, if they are `size` long and the last is shifted inwards.
    pub(super) fn shifted(&mut self, number: &Poly, size: i128, extent: i128) -> Poly {
        // The factor stays outside, where it shows that an index is aligned.
        let grain = gcd(size, extent);
        self.out.terms.min(&(number * (size / grain)), &((extent - size) / grain).into()) * grain
    }

    /// By axis, the number of the workgroup's tile; and whether the grid has not run past the last.
    fn tile_numbers(&mut self, [columns, rows]: [i128; 2]) -> (Vec<Poly>, Cond) {
        let plan = self.plan();
        // Neighbouring workgroups lie along the axes that neighbouring invocations do.
        let mut order: Vec<usize> = plan.schedule.splits.iter().map(|split| split.axis).collect();
        let mut rest: Vec<usize> = (0..self.axes.len()).filter(|it| !order.contains(it)).collect();
        rest.sort_by_key(|&axis| (self.axes[axis].component, self.axes[axis].stride));
        order.extend(rest);
        let counts: Vec<i128> = order.iter().map(|&axis| plan.tile_count(axis)).collect();
        let total: i128 = counts.iter().product();

        let group = self.id(BuiltIn::WorkGroupId, 1, rows) * columns
            + self.id(BuiltIn::WorkGroupId, 0, columns);
        let exists = self.out.terms.lt(&group, total);
        let group = self.out.terms.min(&group, &(total - 1).into());
        let mut numbers = vec![Poly::from(0); order.len()];
        order.iter().zip(self.digits(group, &counts)).for_each(|(&axis, it)| numbers[axis] = it);
        (numbers, exists)
    }

    /// Whether the workgroup's tile is one that the plan is for.
    pub(super) fn has_own_tile(&mut self, grid: [i128; 2]) -> Value {
        let numbers = self.tile_numbers(grid).0.into_iter().zip(&self.plan().tiles);
        let within = |(number, &[lo, hi]): (Poly, &[i128; 2])| {
            self.out.terms.within(&number, Range::new(lo, hi))
        };
        let conds: Vec<Cond> = numbers.map(within).collect();
        let all = self.out.terms.all(conds);
        self.out.condition(all)
    }

    pub(super) fn place_lanes(&mut self, grid: [i128; 2]) {
        let (plan, (numbers, exists)) = (self.plan(), self.tile_numbers(grid));
        let (mut starts, mut corner) = (Vec::new(), Vec::new());
        for (axis, (mut number, &[lo, hi])) in numbers.into_iter().zip(&plan.tiles).enumerate() {
            if hi - lo + 1 < plan.tile_count(axis) {
                let word = self.out.word(&number);
                number = self.out.atom(word, Range::new(lo, hi));
            }
            let size = plan.schedule.split(axis).tile();
            starts.push(&number * size);
            corner.push(self.shifted(&number, size, self.axes[axis].extent));
        }

        let thread = self.id(BuiltIn::LocalInvocationIndex, 0, plan.schedule.threads());
        let (digits, mut first) = (plan.schedule.digits(), corner.clone());
        let radices: Vec<i128> = digits.iter().map(|it| it.radix).collect();
        for (digit, id) in digits.iter().zip(self.digits(thread.clone(), &radices)) {
            first[digit.axis] = &first[digit.axis] + id * digit.step;
        }
        let mut lanes = vec![first];
        for split in &plan.schedule.splits {
            let outputs =
                (0..split.outputs).flat_map(|output| lanes.iter().map(move |lane| (output, lane)));
            let moved = outputs.map(|(output, lane)| {
                let mut lane = lane.clone();
                lane[split.axis] = &lane[split.axis] + split.offset(output);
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
    }
}
