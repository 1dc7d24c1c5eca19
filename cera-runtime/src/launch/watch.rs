//! Refuses the launches that a driver would get wrong by [cutting their loops short](loop_cut).

use std::sync::atomic::Ordering::Relaxed;

use cera_contract::Program;
use wgpu::BufferUsages;

use super::Dispatch;
use crate::device::loop_cut::{self, Cut, read, watched};
use crate::device::{Device, Range, Stream};
use crate::error::{Error, Result};

/// How a kernel is watched.
pub(super) struct Watch {
    /// Where it finds the alarm, in group 0.
    pub index: u32,
    error: Error,
}

impl Watch {
    /// `None` if `program` needs no watching on this device.
    pub fn of(device: &Device, program: &Program) -> Result<Option<Self>> {
        let mut words = program.plain.split(|c: char| !c.is_alphanumeric() && c != '_');
        if loop_cut::is_ruled_out(device)
            || !words.any(|word| matches!(word, "loop" | "for" | "while"))
        {
            return Ok(None);
        }
        let Some(Cut { rounds, shows }) = loop_cut::find(device)? else { return Ok(None) };
        let (contract, info) = (&program.contract, device.raw.adapter_info());
        let driver = format!("{}, {}", info.driver, info.driver_info);
        let error = Error::LoopsCut { kernel: contract.name.clone(), driver, rounds };
        if !shows {
            return Err(error);
        }
        let slots = contract.bindings.iter().map(|binding| (binding.group, binding.index));
        let taken: Vec<_> = slots
            .chain(contract.blocks().filter_map(|block| block.location.slot()))
            .chain(program.folded.as_ref().map(|folded| (0, folded.index)))
            .collect();
        let index = (0..).take_while(|&index| taken.contains(&(0, index))).count() as u32;
        Ok(Some(Watch { index, error }))
    }

    /// A text of the kernel, watched.
    pub fn apply(&self, device: &Device, subject: &str, wgsl: &str) -> Result<String> {
        device.alarm.arm(device, subject)?;
        let ticket = device.alarm.ticket(self.error.clone());
        watched(wgsl, self.index, ticket).ok_or_else(|| self.error.clone())
    }
}

/// Whether a watched launch that passes stays in effect.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Outcome {
    Keep,
    Undo,
}

impl Dispatch {
    /// Whether it may run into the driver's cut, for all that is known.
    #[inline]
    pub fn is_suspect(&self) -> bool {
        self.pipeline.watch.is_some() && !self.cleared.load(Relaxed)
    }

    /// Runs what `record` queues and waits for it. If its loops were cut, its outputs are put back.
    pub fn watch(
        &self,
        device: &Device,
        stream: &mut Stream,
        outcome: Outcome,
        record: impl FnOnce(&mut Stream) -> Result<()>,
    ) -> Result<()> {
        let usage = BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let mut backups = Vec::new();
        for output in self.groups.outputs() {
            match output.filter(|range| range.allows(usage)) {
                Some(range) => {
                    let copy = device.guard(self.name(), |raw| Range::zeros(raw, range.size))?;
                    range.copy_to(stream.transfer(device, &[])?, &copy);
                    backups.push((copy, range));
                }
                None if outcome == Outcome::Undo => return Ok(()),
                None => {}
            }
        }
        record(stream)?;
        stream.flush(device)?;
        let alarm = read(device, self.name(), device.alarm.arm(device, self.name())?, |_| ())?;
        let verdict = device.alarm.report(&alarm);
        if verdict.is_err() || outcome == Outcome::Undo {
            for (copy, range) in backups {
                copy.copy_to(stream.transfer(device, &[])?, range);
            }
            stream.flush(device)?;
        }
        self.cleared.store(verdict.is_ok() && self.is_steady, Relaxed);
        verdict
    }
}
