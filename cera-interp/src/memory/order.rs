//! Happens-before: whether an earlier use of a cell is ordered before the present one.
//!
//! A use leaves a [`Record`], whose bits are, from the top:
//!
//! ```text
//! | the workgroup's number | the barriers that it had passed, plus 1 | the site | the lane |
//! ```
//!
//! Workgroups run by rising number, so a record is from this workgroup if it is at least `start`,
//! and from before a barrier if it is less than that barrier's *stamp*. An earlier use precedes the
//! present one if it is from this workgroup, and is from the same lane, or from before the last
//! barrier of its space, or is known to this lane through subgroup barriers (a vector clock).
//!
//! A cell keeps its last write, and two reads and two atomic updates. Two are enough: whoever
//! writes next is another invocation than one of them, and a barrier of the workgroup that orders
//! these two also orders all that were concurrent with them.

use naga::Barrier;

use crate::code::{SUBGROUP, Space};

/// 0 is no use at all.
pub type Record = u64;

const LANE_BITS: u32 = 10;
pub const MOST_LANES: usize = 1 << LANE_BITS;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    /// An atomic one, a store too.
    Update,
}

/// An earlier use that does not precede the present one, and is not of a kind that may overlap it.
#[derive(Clone, Copy)]
pub struct Conflict {
    pub earlier: Record,
    pub how: Use,
}

pub struct Order {
    /// Where the barrier count starts in a record, and where the workgroup's number does.
    shifts: (u32, u32),
    /// It divides [`SUBGROUP`].
    subgroup_size: usize,
    /// The present workgroup and barrier count.
    stamp: Record,
    /// For each space, the least record that can precede anything.
    starts: [Record; 3],
    /// For each space, the stamp of its last barrier.
    fences: [Record; 3],
    /// For each lane, and each of its subgroup, a stamp before which it knows of that one's uses.
    known: Box<[[Record; SUBGROUP]]>,
    /// What `check` has found.
    conflicts: Vec<Conflict>,
    pub has_conflicts: bool,
}

#[inline(always)]
fn lane(record: Record) -> usize {
    record as usize % MOST_LANES
}

impl Order {
    pub fn new(groups: u64, sites: usize, subgroup_size: usize) -> Self {
        let bits = |count: u64| u64::BITS - count.max(1).leading_zeros();
        Order {
            shifts: (LANE_BITS + bits(sites as u64), u64::BITS - bits(groups)),
            subgroup_size,
            stamp: 0,
            starts: [0; 3],
            fences: [0; 3],
            known: Box::default(),
            conflicts: Vec::new(),
            has_conflicts: false,
        }
    }

    /// Starts the workgroup with this `number`.
    pub fn start(&mut self, number: u64) {
        self.stamp = number << self.shifts.1 | 1 << self.shifts.0;
        (self.starts, self.fences) = ([self.stamp; 3], [self.stamp; 3]);
        // There, the records of other workgroups are of other memory.
        self.starts[Space::Workgroup as usize] = 0;
    }

    /// The record of a use at `site` in lane 0. That of another lane is greater by its number.
    #[inline(always)]
    pub fn now(&self, site: u32) -> Record {
        self.stamp | (site as u64) << LANE_BITS
    }

    /// The workgroup's number, the lane and the site of `record`.
    pub fn decode(&self, record: Record) -> (u64, usize, usize) {
        let site = (record & ((1 << self.shifts.0) - 1)) >> LANE_BITS;
        (record >> self.shifts.1, lane(record), site as usize)
    }

    /// Counts a barrier, and says whether a record has room for so many.
    #[must_use]
    pub fn tick(&mut self) -> bool {
        let before = self.stamp;
        self.stamp = before.wrapping_add(1 << self.shifts.0);
        (before ^ self.stamp) >> self.shifts.1 == 0
    }

    /// The whole workgroup has met at the barrier that was counted last.
    pub fn fence(&mut self, kinds: Barrier) {
        for space in [Space::Workgroup, Space::Buffer, Space::Texture] {
            if kinds.contains(space.barrier().0) {
                self.fences[space as usize] = self.stamp;
            }
        }
    }

    /// These `lanes` of one subgroup have met at the barrier that was counted last.
    pub fn meet(&mut self, lanes: &[usize]) {
        if self.known.is_empty() {
            self.known = vec![[0; SUBGROUP]; MOST_LANES].into();
        }
        let mut joined = [0; SUBGROUP];
        for &lane in lanes {
            joined.iter_mut().zip(self.known[lane]).for_each(|(all, one)| *all = one.max(*all));
            joined[lane % SUBGROUP] = self.stamp;
        }
        lanes.iter().for_each(|&lane| self.known[lane] = joined);
    }

    #[inline(always)]
    fn precedes(&self, space: Space, earlier: Record, now: Record) -> bool {
        if earlier < self.fences[space as usize] {
            return earlier == 0 || earlier >= self.starts[space as usize];
        }
        let (theirs, ours) = (lane(earlier), lane(now));
        theirs == ours
            || (ours < self.known.len()
                && theirs / SUBGROUP == ours / SUBGROUP
                && earlier < self.known[ours][theirs % SUBGROUP])
    }

    #[inline(always)]
    pub fn check(&mut self, space: Space, earlier: Record, how: Use, now: Record) {
        if !self.precedes(space, earlier, now) {
            self.conflicts.push(Conflict { earlier, how });
            self.has_conflicts = true;
        }
    }

    pub fn take_conflicts(&mut self) -> Vec<Conflict> {
        self.has_conflicts = false;
        std::mem::take(&mut self.conflicts)
    }

    /// Adds `now` to a cell's two reads or updates, if it tells more than they do.
    #[inline(always)]
    pub fn keep(&self, space: Space, pair: &mut [Record; 2], now: Record) {
        if self.precedes(space, pair[0], now) {
            pair[0] = now;
        } else if self.precedes(space, pair[1], now)
            // A subgroup barrier might order those two, and not this one.
            || lane(pair[0]) ^ lane(pair[1]) < self.subgroup_size
        {
            pair[1] = now;
        }
    }
}
