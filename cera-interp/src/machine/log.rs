//! What a launch has to tell beside its fault.

use cera_contract::print;

use crate::code::Code;
use crate::launch::Options;
use crate::outcome::{Finding, Outcome, Step};

#[derive(Clone, Default)]
pub struct Log {
    pub warning: Option<Finding>,
    /// The first prints so far, among others. Those of one invocation are in their order.
    prints: Vec<Print>,
    /// The invocation from which on no more print can be among the first.
    cutoff: Option<[u32; 3]>,
    print_count: u64,
    /// An invocation, and its assert.
    failed_assert: Option<([u32; 3], usize)>,
    pub steps: Vec<Step>,
    pub dropped_steps: u64,
}

#[derive(Clone)]
struct Print {
    invocation: [u32; 3],
    id: usize,
    values: Vec<u64>,
}

impl Log {
    pub fn print(
        &mut self,
        invocation: [u32; 3],
        id: usize,
        values: impl Iterator<Item = u64>,
        most: usize,
    ) {
        self.print_count += 1;
        if most == 0 || self.cutoff.is_some_and(|it| print::order(it) <= print::order(invocation)) {
            return;
        }
        self.prints.push(Print { invocation, id, values: values.collect() });
        if self.prints.len() / 2 > most {
            self.trim(most);
            self.cutoff = self.prints.last().map(|last| last.invocation);
        }
    }

    fn trim(&mut self, most: usize) {
        self.prints.sort_by_key(|it| print::order(it.invocation));
        self.prints.truncate(most);
    }

    pub fn fail(&mut self, invocation: [u32; 3], id: usize) {
        if self
            .failed_assert
            .is_none_or(|(first, _)| print::order(invocation) < print::order(first))
        {
            self.failed_assert = Some((invocation, id));
        }
    }

    /// Adds the log of later workgroups.
    pub fn absorb(&mut self, later: Log) {
        self.warning = self.warning.take().or(later.warning);
        self.prints.extend(later.prints);
        self.print_count += later.print_count;
        later.failed_assert.into_iter().for_each(|(invocation, id)| self.fail(invocation, id));
        self.steps.extend(later.steps);
        self.dropped_steps += later.dropped_steps;
    }

    pub fn outcome(
        mut self,
        code: &Code,
        kernel: &str,
        options: &Options,
        fault: Option<Finding>,
    ) -> Outcome {
        self.trim(options.most_prints);
        let lines = (self.prints.into_iter())
            .filter_map(|it| code.prints[it.id].as_ref()?.print(it.invocation, it.values));
        let prints: Vec<_> = lines.collect();
        let failed_assert = (self.failed_assert).and_then(|(invocation, id)| {
            Some(code.prints[id].as_ref()?.failed(kernel, invocation))
        });
        Outcome {
            fault,
            warning: self.warning,
            failed_assert,
            dropped_prints: self.print_count - prints.len() as u64,
            prints,
            trace: self.steps,
            dropped_steps: self.dropped_steps,
        }
    }
}
