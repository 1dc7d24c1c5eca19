//! A schedule as data, and its name.

use std::fmt;

/// One way to run a kernel.
///
/// Its name lists the axes that a workgroup spans, the fastest first. `a1t16x8v4-a0t8x2-u8-staged` has
/// 16 invocations along axis 1, each with 8 outputs of which 4 lie side by side, and 8 invocations of
/// 2 outputs along axis 0. It unrolls 8 steps, and stages.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Schedule {
    pub(crate) splits: Vec<Split>,
    /// The most iterations of innermost loops that are written out in a row.
    pub(crate) unroll: i128,
    /// If the operands of the long loops go through workgroup memory, for how many of those rows at
    /// a time. Else 0.
    pub(crate) staged: i128,
    /// Whether the tiles that touch no border have code of their own.
    pub(crate) has_interior: bool,
    /// Whether a barrier makes the driver start all the loads of those iterations before it uses one.
    pub(crate) is_fenced: bool,
}

/// How a workgroup's tile is shared out along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Split {
    pub axis: usize,
    pub threads: i128,
    pub outputs: i128,
    /// How many of an invocation's outputs lie side by side. It divides `outputs`.
    pub run: i128,
}

impl Split {
    pub fn tile(&self) -> i128 {
        self.threads * self.outputs
    }

    /// How far an invocation's output number `output` lies from its first.
    pub fn offset(&self, output: i128) -> i128 {
        output / self.run * self.threads * self.run + output % self.run
    }

    /// The run that a name leaves out. Along the first axis, neighbours take neighbouring elements,
    /// so that their accesses coalesce. Along the others one invocation does, and shares its loads.
    fn usual_run(position: usize, outputs: i128) -> i128 {
        if position == 0 { 1 } else { outputs }
    }
}

/// One digit of an invocation's index in its workgroup.
#[derive(Clone, Copy)]
pub(crate) struct Digit {
    pub radix: i128,
    pub axis: usize,
    /// How far a step of it goes along the axis.
    pub step: i128,
}

impl Schedule {
    /// The invocations of a workgroup.
    pub(crate) fn threads(&self) -> i128 {
        self.splits.iter().map(|it| it.threads).product()
    }

    pub(crate) fn is_staged(&self) -> bool {
        self.staged > 0
    }

    /// How many invocations of the kernel as written become one.
    pub(crate) fn lanes(&self) -> i128 {
        self.splits.iter().map(|it| it.outputs).product()
    }

    /// An axis that it does not name has one invocation of one output.
    pub(crate) fn split(&self, axis: usize) -> Split {
        let named = self.splits.iter().find(|it| it.axis == axis);
        named.copied().unwrap_or(Split { axis, threads: 1, outputs: 1, run: 1 })
    }

    /// The digits of an invocation's index, lowest first.
    ///
    /// When it stages, each four invocations make a square. Pairs of them then read the same vector
    /// of either operand, which NVIDIA's workgroup memory serves at twice the rate.
    pub(crate) fn digits(&self) -> Vec<Digit> {
        let digit = |it: &Split| Digit { radix: it.threads, axis: it.axis, step: it.run };
        let mut digits: Vec<Digit> = self.splits.iter().map(digit).collect();
        if let [x, y, ..] = digits[..]
            && self.is_staged()
            && x.radix % 2 == 0
            && y.radix % 2 == 0
        {
            let high = |it: Digit| Digit { radix: it.radix / 2, step: 2 * it.step, ..it };
            digits
                .splice(..2, [Digit { radix: 2, ..x }, Digit { radix: 2, ..y }, high(x), high(y)]);
        }
        digits
    }

    /// The schedule that prints as `name`.
    pub(crate) fn parse(name: &str) -> Option<Schedule> {
        let number = |text: &str| text.parse::<u16>().ok().filter(|&it| it > 0).map(i128::from);
        let mut schedule = Schedule {
            splits: Vec::new(),
            unroll: 1,
            staged: 0,
            has_interior: false,
            is_fenced: false,
        };
        for word in name.split('-') {
            if let Some(split) = word.strip_prefix('a') {
                let (axis, sizes) = split.split_once('t')?;
                let (threads, sizes) = sizes.split_once('x')?;
                let (outputs, run) =
                    sizes.split_once('v').map_or((sizes, None), |it| (it.0, Some(it.1)));
                let (threads, outputs) = (number(threads)?, number(outputs)?);
                let run =
                    run.map_or(Some(Split::usual_run(schedule.splits.len(), outputs)), number);
                let run = run.filter(|run| outputs % run == 0)?;
                schedule.splits.push(Split { axis: axis.parse().ok()?, threads, outputs, run });
            } else if let Some(steps) = word.strip_prefix('u') {
                schedule.unroll = number(steps)?;
            } else if let Some(rows) = word.strip_prefix("staged") {
                schedule.staged = if rows.is_empty() { 1 } else { number(rows)? };
            } else {
                schedule.is_fenced |= word == "fenced";
                schedule.has_interior |= word == "interior";
            }
        }
        (schedule.splits.len() <= 3 && schedule.to_string() == name).then_some(schedule)
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let split = |(position, &Split { axis, threads, outputs, run }): (usize, &Split)| {
            let is_usual = run == Split::usual_run(position, outputs);
            let run = if is_usual { String::new() } else { format!("v{run}") };
            format!("a{axis}t{threads}x{outputs}{run}")
        };
        let mut words: Vec<String> = self.splits.iter().enumerate().map(split).collect();
        words.push(format!("u{}", self.unroll));
        words.extend(match self.staged {
            0 => None,
            1 => Some("staged".to_owned()),
            rows => Some(format!("staged{rows}")),
        });
        words.extend(self.is_fenced.then(|| "fenced".to_owned()));
        words.extend(self.has_interior.then(|| "interior".to_owned()));
        f.pad(&words.join("-"))
    }
}
