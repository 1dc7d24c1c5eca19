//! Finds a loop that never ends, by Brent's cycle detection: each iteration is compared with the
//! last one whose number was a power of two.

use naga::Span;

use super::lanes::{Active, Mask};
use super::{Machine, Mode, Result, Stop};
use crate::code::Reg;
use crate::outcome::Kind;

/// One run of a loop.
#[derive(Clone, Default)]
pub struct Loop {
    count: u64,
    earlier: Option<Box<Snapshot>>,
}

#[derive(Clone)]
struct Snapshot {
    lanes: Mask,
    values: Vec<Option<u64>>,
    deciding_reads: u64,
    changes: u64,
}

impl Loop {
    pub fn enter(&mut self) {
        (self.count, self.earlier) = (0, None);
    }
}

impl Machine<'_, '_> {
    /// The `active` lanes go back to the start of the loop `id`.
    pub(super) fn repeat(&mut self, id: usize, active: &Active, span: Span) -> Result {
        self.loops[id].count += 1;
        let count = self.loops[id].count;
        // A trial has few steps to spend, and a launch should spend its time on real work.
        if count < if self.options().is_some() { 1024 } else { 8 } {
            return Ok(());
        }
        self.check_needed()?;
        if let Some(earlier) = &self.loops[id].earlier
            && earlier.lanes == active.mask
            && self.course(id, active).eq(earlier.values.iter().copied())
        {
            let waits = earlier.deciding_reads != self.deciding_reads;
            let what = match self.mode {
                _ if !waits => Some("never leaves this loop"),
                _ if earlier.changes != self.changes => None,
                Mode::Dispatch { .. } => {
                    Some("waits in this loop for another invocation, which need not run meanwhile")
                }
                _ => return Err(Stop::Lost),
            };
            match what {
                Some(_) if !self.wants(Kind::EndlessLoop, span) => return Err(Stop::Lost),
                Some(what) => {
                    let finding =
                        self.finding(Kind::EndlessLoop, span, active.list[0], what.into());
                    return Err(finding.into());
                }
                None => {}
            }
        }
        if count.is_power_of_two() {
            let (lanes, values) = (active.mask, self.course(id, active).collect());
            let Machine { deciding_reads, changes, .. } = *self;
            self.loops[id].earlier =
                Some(Box::new(Snapshot { lanes, values, deciding_reads, changes }));
        }
        Ok(())
    }

    /// The values that the loop `id` changes and that can change its course.
    fn course(&self, id: usize, active: &Active) -> impl Iterator<Item = Option<u64>> {
        let is_known = |reg: Reg| self.lone.as_ref().is_none_or(|lone| lone.knows(reg));
        active.list.iter().flat_map(move |&lane| {
            let registers = self.job.code.loops[id].iter().rev().cloned().flatten();
            registers.map(move |reg| is_known(reg).then(|| self.get(reg, lane)))
        })
    }
}
