//! A schedule as data, and its name.

use std::fmt;

use crate::survey::{Survey, Variable};

/// One way to run a kernel.
///
/// Its name lists the axes that a workgroup spans, the fastest first. `a1t16x4-a0t8x2-u8-staged` has
/// 16 invocations of 4 outputs along axis 1 and 8 of 2 along axis 0, unrolls 8 steps, and stages.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Schedule {
    pub(crate) splits: Vec<Split>,
    /// The most iterations of innermost loops that are written out in a row.
    pub(crate) unroll: i128,
    /// Whether the operands of the longest loop go through workgroup memory.
    pub(crate) is_staged: bool,
}

/// How a workgroup's tile is shared out along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Split {
    pub axis: usize,
    pub threads: i128,
    pub outputs: i128,
}

impl Split {
    pub fn tile(&self) -> i128 {
        self.threads * self.outputs
    }
}

impl Schedule {
    /// The invocations of a workgroup.
    pub(crate) fn threads(&self) -> i128 {
        self.splits.iter().map(|it| it.threads).product()
    }

    /// How many invocations of the kernel as written become one.
    pub(crate) fn lanes(&self) -> i128 {
        self.splits.iter().map(|it| it.outputs).product()
    }

    pub(crate) fn tile(&self, axis: usize) -> i128 {
        self.splits.iter().find(|it| it.axis == axis).map_or(1, Split::tile)
    }

    /// How far apart two neighbouring invocations are in split `position`, and two outputs of one.
    ///
    /// Along the first, neighbours take neighbouring elements, so that their accesses coalesce.
    /// Along the others one invocation does, so that it can share what it loads.
    pub(crate) fn spacing(&self, position: usize) -> [i128; 2] {
        let split = self.splits[position];
        if position == 0 { [1, split.threads] } else { [split.outputs, 1] }
    }

    /// How many values `variable` takes in what a workgroup stages at a time.
    pub(crate) fn staged_span(&self, survey: &Survey, variable: Variable) -> i128 {
        match variable {
            Variable::Axis(axis) => self.tile(axis),
            Variable::Count(op) => survey
                .loop_of(op)
                .map_or(1, |it| if it.is_outermost { it.factor(self.unroll) } else { it.trips }),
        }
    }

    /// The schedule that prints as `name`.
    pub(crate) fn parse(name: &str) -> Option<Schedule> {
        let number = |text: &str| text.parse::<u16>().ok().filter(|&it| it > 0).map(i128::from);
        let mut schedule = Schedule { splits: Vec::new(), unroll: 1, is_staged: false };
        for word in name.split('-') {
            if let Some(split) = word.strip_prefix('a') {
                let (axis, sizes) = split.split_once('t')?;
                let (threads, outputs) = sizes.split_once('x')?;
                let (threads, outputs) = (number(threads)?, number(outputs)?);
                schedule.splits.push(Split { axis: axis.parse().ok()?, threads, outputs });
            } else if let Some(steps) = word.strip_prefix('u') {
                schedule.unroll = number(steps)?;
            } else {
                schedule.is_staged = true;
            }
        }
        (schedule.splits.len() <= 3 && schedule.to_string() == name).then_some(schedule)
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let split = |it: &Split| format!("a{}t{}x{}-", it.axis, it.threads, it.outputs);
        let splits: String = self.splits.iter().map(split).collect();
        f.pad(&format!("{splits}u{}{}", self.unroll, if self.is_staged { "-staged" } else { "" }))
    }
}
