//! A launch whose kernel prints or asserts.
//!
//! One in our own queue is waited for. One in the caller's pass is read by the next call after that
//! pass has been submitted.

use cera_contract::{Access, Printing};
use wgpu::BufferUsages;

use super::Gpu;
use super::findings::region;
use crate::debug::print::Log;
use crate::device::lock;
use crate::error::{Error, Result};
use crate::launch::{Bound, Call, Kernel, Request};
use crate::memory::{Buffer, Region, Transfer};
use crate::optimise::specialise::Eager;

/// The log of a launch in the caller's pass.
pub(super) struct Pending {
    log: Log,
    words: Buffer<u32>,
}

/// A part of the caller's buffer, and a copy of what it held before the launch.
struct Backup<'a> {
    original: Region<'a>,
    copy: Buffer<u8>,
}

impl Gpu {
    /// Runs `recorder`, which is the kernel of `printing`, in the place of the request's own. Waits
    /// for it, and reports what it printed.
    pub(super) fn print(
        &self,
        request: &Request<'_>,
        recorder: &Kernel,
        printing: &Printing,
    ) -> Result<()> {
        let mut log = self.new_log(request, printing)?;
        let mut words: Buffer<u32> = self.zeros(log.words())?;
        let backups = if log.may_fill() { self.back_up(request)? } else { None };
        loop {
            let (start, head) = (words.slice(..log.head_len())?, log.head());
            self.queue_transfer(Transfer::Write(region(&start), bytemuck::cast_slice(&head)))?;
            self.with_log(request, recorder, &mut words, |it| self.queue_launch(it, Eager::None))?;
            let [head, records] = self.fetch_log(&log, &words)?;
            let Some(backups) = backups.as_ref().filter(|_| log.narrow(&records)) else {
                return self.layers.settings.printer.report(log.read(&head, &records));
            };
            for Backup { original, copy } in backups {
                self.queue_transfer(Transfer::Copy { source: region(copy), target: *original })?;
            }
        }
    }

    /// As [`print`](Self::print), into the caller's pass. It runs once, even if its log fills up.
    pub(super) fn print_in(
        &self,
        pass: &mut wgpu::ComputePass<'_>,
        request: &Request<'_>,
        recorder: &Kernel,
        printing: &Printing,
        first: impl FnOnce(&mut wgpu::ComputePass<'_>),
    ) -> Result<()> {
        let log = self.new_log(request, printing)?;
        let mut words = log.head();
        words.resize(log.words(), 0);
        let mut words = self.upload(&words)?;
        self.with_log(request, recorder, &mut words, |it| self.encode_request(pass, it, first))?;
        lock(&self.layers.logs).push(Pending { log, words });
        Ok(())
    }

    /// Reports the encoded launches that have been submitted, up to the first failed assert.
    pub(super) fn report_pending(&self) -> Result<()> {
        let report = |Pending { log, words }: &Pending| {
            let [head, records] = self.fetch_log(log, words)?;
            self.layers.settings.printer.report(log.read(&head, &records))
        };
        self.settle_pending(&self.layers.logs, |pending| &pending.words, report)
    }

    fn new_log(&self, request: &Request<'_>, printing: &Printing) -> Result<Log> {
        let (device, limit) = (&self.layers.device, self.layers.settings.printer.limit);
        Log::new(device, printing, &request.validate(device)?.plan, limit)
    }

    /// Hands `run` the launch of `recorder` with the log `words`.
    fn with_log(
        &self,
        request: &Request<'_>,
        recorder: &Kernel,
        words: &mut Buffer<u32>,
        run: impl FnOnce(&Request<'_>) -> Result<()>,
    ) -> Result<()> {
        let bindings = [request.call.bindings, &[Bound::output(words)]].concat();
        let call = Call::new(recorder, request.call.arguments, &bindings);
        run(&Request { call, ..*request }).map_err(|error| match error {
            // What the device would refuse of the kernel itself is reported in its own numbers.
            Error::Limit { .. } => self.ready(request).err().unwrap_or(error),
            _ => error,
        })
    }

    /// The head and the records of a log.
    fn fetch_log(&self, log: &Log, words: &Buffer<u32>) -> Result<[Vec<u32>; 2]> {
        let head = self.fetch(words, 0..log.head_len())?;
        let records = log.records(&head);
        Ok([head, if records.is_empty() { Vec::new() } else { self.fetch(words, records)? }])
    }

    /// Copies what a launch writes, unless it updates something that cannot be copied. An output
    /// whose earlier contents do not matter can go without.
    fn back_up<'a>(&self, request: &Request<'a>) -> Result<Option<Vec<Backup<'a>>>> {
        let Call { kernel, bindings, .. } = request.call;
        let usage = BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        let mut backups = Vec::new();
        for (binding, bound) in kernel.contract().bindings.iter().zip(bindings) {
            match (binding.access, bound.region().filter(|it| it.raw().usage().contains(usage))) {
                (Access::Read, _) => {}
                (Access::Write, None) if request.overlaps().next().is_none() => {}
                (_, None) => return Ok(None),
                (_, Some(original)) => {
                    let copy = self.zeros(original.size as usize)?;
                    self.queue_transfer(Transfer::Copy {
                        source: original,
                        target: region(&copy),
                    })?;
                    backups.push(Backup { original, copy });
                }
            }
        }
        Ok(Some(backups))
    }
}
