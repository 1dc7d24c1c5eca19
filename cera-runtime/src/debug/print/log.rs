//! The log of one launch, and how its first lines are found.
//!
//! Invocations append to the log in whatever order they run. It has room for many times the `limit`
//! of lines that are kept, so most launches fit, and sorting is all it takes. If it fills up, lines
//! that belong among the first may be missing. Then the launch is undone and run again, and only the
//! invocations up to `last` record:
//!
//! 1. `last` becomes the invocation of the `limit`th record, in sorted order. So many lines come no
//!    later than it, and no line after it is wanted.
//! 2. No invocation records more than `limit` lines. A full log holds at least twice that, so its
//!    `limit`th record is not of the old `last`, which thus falls with each round.
//!
//! Devices start workgroups in about their order, so the second round is mostly the last.

use std::ops::Range;

use cera_contract::print::log::{self, Head, Layout};
use cera_contract::print::{FailedAssert, Printed, Site};
use cera_contract::{Plan, Printing};

use crate::device::Device;
use crate::error::{Error, Result};

/// How many times the kept lines a log can hold.
const ROOM: usize = 16;
/// It holds so many records, however few lines are kept.
const LEAST: usize = 1 << 16;
/// After so many runs, the lines that the last has recorded will do.
const ROUNDS: u32 = 32;

pub(crate) struct Log {
    kernel: String,
    sites: Vec<Site>,
    layout: Layout,
    workgroup_size: [u32; 3],
    /// In records.
    capacity: usize,
    limit: usize,
    last: u32,
    round: u32,
}

impl Log {
    pub fn new(device: &Device, printing: &Printing, plan: &Plan, limit: usize) -> Result<Self> {
        let (kernel, sites) = (printing.program.contract.name.clone(), printing.sites.clone());
        let mut extents = plan.dispatch.iter().chain(&plan.workgroup_size);
        if extents.try_fold(1u32, |product, &by| product.checked_mul(by)).is_none() {
            return Err(Error::NoPrint(format!("{kernel} has 2^32 invocations or more")));
        }
        let (layout, limits) = (Layout::of(&sites), &device.limits);
        let bytes = limits.max_storage_buffer_binding_size.min(limits.max_buffer_size);
        let words = u32::try_from(bytes / 4).unwrap_or(u32::MAX);
        let fits = (words.saturating_sub(layout.records) / layout.record_words) as usize;
        let prints = sites.iter().any(|site| site.format.is_some());
        let capacity = if prints { limit.saturating_mul(ROOM).max(LEAST).min(fits) } else { 0 };
        let (workgroup_size, limit) = (plan.workgroup_size, limit.min(capacity / 2));
        Ok(Log { kernel, sites, layout, workgroup_size, capacity, limit, last: u32::MAX, round: 1 })
    }

    /// Its words.
    pub fn words(&self) -> usize {
        self.records_to(self.capacity).end
    }

    /// The words of its head.
    pub fn head_len(&self) -> usize {
        self.layout.records as usize
    }

    /// Whether the launch may have to run again.
    pub fn may_fill(&self) -> bool {
        self.limit > 0
    }

    /// What its head must hold before a run. The rest may hold anything.
    pub fn head(&self) -> Vec<u32> {
        let mut head = vec![0; self.head_len()];
        for (word, value) in [
            (log::SIZE, self.workgroup_size[0]),
            (log::SIZE + 1, self.workgroup_size[1]),
            (log::CAPACITY, self.capacity as u32),
            (log::LINES, self.limit as u32),
            (log::LAST, self.last),
        ] {
            head[word as usize] = value;
        }
        head
    }

    /// The words of the records that a run has written, by the `head` that it left.
    pub fn records(&self, head: &[u32]) -> Range<usize> {
        self.records_to((head[log::USED as usize] as usize).min(self.capacity))
    }

    fn records_to(&self, count: usize) -> Range<usize> {
        let start = self.head_len();
        start..start + count * self.layout.record_words as usize
    }

    /// The first of a run's `records`. An invocation appends its own in order, and the sort is stable.
    fn first<'r>(&self, records: &'r [u32]) -> Vec<&'r [u32]> {
        let mut records: Vec<_> = records.chunks_exact(self.layout.record_words as usize).collect();
        records.sort_by_key(|record| Head::invocation(record));
        records.truncate(self.limit);
        records
    }

    /// Says whether another run is needed to find the first lines, and gets ready for it.
    pub fn narrow(&mut self, records: &[u32]) -> bool {
        let is_full = records.len() == self.records_to(self.capacity).len();
        if !is_full || self.round == ROUNDS {
            return false;
        }
        let Some(last) = self.first(records).pop() else { return false };
        (self.last, self.round) = (Head::invocation(last), self.round + 1);
        true
    }

    /// What the last run printed, and its failed assert.
    pub fn read(&self, head: &[u32], records: &[u32]) -> (Printed, Option<FailedAssert>) {
        let (kernel, head) = (&self.kernel, Head { sites: &self.sites, words: head });
        let lines = self.first(records).into_iter().filter_map(|record| head.line(record));
        (Printed::new(kernel, lines.collect(), head.total(), self.limit), head.failure(kernel))
    }
}
