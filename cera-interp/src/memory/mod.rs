//! Buffers, textures and workgroup memory, with a record of who used each part.
//!
//! An [`Object`] is a base that never changes, under sparse pages of what the launch has written.
//! So threads can share the base, a fault leaves the caller's bytes as they were, and a buffer of
//! 2³² elements costs only what is used of it.

mod order;
mod pages;
mod seeded;

use std::ops::Range;

use naga::Scalar;

pub use self::order::{Conflict, MOST_LANES, Order, Record, Use};
pub use self::pages::Pages;
use self::pages::{CELLS, pair, pair_mut};
pub use self::seeded::{Admissible, Seeds};
use crate::code::{Space, Updates};
use crate::launch::Unwritten;
use crate::scalar::{self, Combine};

/// Marks an address for which an index had to be clamped.
pub const STRAY: u64 = 1 << 63;

/// One use of one scalar by several lanes.
pub struct Sweep<'a> {
    pub lanes: &'a [usize],
    /// For every lane, an offset from `start`.
    pub addresses: &'a [u64],
    pub start: u64,
    pub ty: Scalar,
    pub how: Use,
    /// The record of lane 0.
    pub now: Record,
    /// Whether it can be a fault to read what the launch has not written.
    pub may_be_unwritten: bool,
}

/// What memory holds when a launch starts.
#[derive(Clone)]
pub enum Base<'a> {
    /// Zeros follow them.
    Bytes(&'a [u8], Option<&'a Unwritten>),
    Seeded(Seeds),
}

#[derive(Clone)]
pub struct Object<'a> {
    pub base: Base<'a>,
    pub space: Space,
    /// Whether the code writes it anywhere. If not, nothing can race on it, and it has no pages.
    pub changes: bool,
    pub updates: Updates,
    pub pages: Pages,
}

impl Base<'_> {
    #[inline(always)]
    pub fn read(&self, at: u64, ty: Scalar) -> u64 {
        match self {
            Base::Bytes(bytes, _) => scalar::read(bytes, at, ty.width),
            Base::Seeded(seeds) => seeds.read(at, ty),
        }
    }

    /// Whether nothing before the launch has written one of these bytes.
    #[inline(always)]
    pub fn lacks(&self, bytes: Range<u64>) -> bool {
        match self {
            Base::Bytes(_, Some(unwritten)) => {
                unwritten.first(bytes.start as usize..bytes.end as usize).is_some()
            }
            _ => false,
        }
    }
}

impl<'a> Object<'a> {
    /// One that nothing changes, until [`share`](Self::share) says so.
    pub fn new(base: Base<'a>, space: Space) -> Self {
        let reach = if matches!(base, Base::Seeded(_)) { 1 << 12 } else { 1 << 26 };
        Object { base, space, changes: false, updates: Updates::None, pages: Pages::new(reach) }
    }

    /// Adds a variable, whose accesses are aligned to `alignment`.
    pub fn share(&mut self, alignment: u64, changes: bool, updates: Updates) {
        self.pages.shift = self.pages.shift.min(alignment.trailing_zeros());
        self.changes |= changes;
        self.updates = self.updates.and(updates);
    }

    /// The scalar at `at`, and whether the launch has written all of it. It leaves no record.
    #[inline(always)]
    pub fn peek(&self, at: u64, ty: Scalar) -> (u64, bool) {
        if !self.changes {
            return (self.base.read(at, ty), false);
        }
        let (shift, cells) = (self.pages.shift, self.pages.cells(at, ty.width.into()));
        let (mut bits, mut known, mut cell) = (0, 0, cells.start);
        while cell < cells.end {
            if let Some(value) = self.pages.value(cell) {
                let place = (cell - cells.start) << shift << 3;
                bits |= (value as u64) << place;
                known |= self.pages.mask() << place;
            }
            cell += 1;
        }
        if known == scalar::mask(ty) {
            return (bits, true);
        }
        (bits | self.base.read(at, ty) & !known, false)
    }

    /// Sets the `width` bytes at `at`. It leaves no record.
    #[inline(always)]
    pub fn poke(&mut self, at: u64, width: u8, mut bits: u64) {
        let (Range { start: mut cell, end }, mask) =
            (self.pages.cells(at, width.into()), self.pages.mask());
        while cell < end {
            let (page, index) = self.pages.open(cell);
            page.values[index] = (bits & mask) as u32;
            page.written |= 1 << index;
            bits >>= 8 << self.pages.shift;
            cell += 1;
        }
    }

    /// Records a use of `len` bytes at `at`, and tells `order` of each earlier one that it meets.
    #[inline(always)]
    pub fn note(&mut self, at: u64, len: u64, how: Use, now: Record, order: &mut Order) {
        if !self.changes {
            return;
        }
        let (Range { start: mut cell, end }, space) = (self.pages.cells(at, len), self.space);
        while cell < end {
            let (page, index) = self.pages.open(cell);
            page.note(index, how, now, space, order);
            cell += 1;
        }
    }

    /// Reads or writes one scalar in each lane of `sweep`, as long as nothing is to be said of it. It
    /// gives the number of lanes that it has done, of which the last may have left conflicts.
    pub fn sweep(&mut self, sweep: &Sweep, values: &mut [u64], order: &mut Order) -> usize {
        let &Sweep { lanes, addresses, start, ty, how, now, may_be_unwritten } = sweep;
        let (shift, space, mut done) = (self.pages.shift, self.space, 0);
        if !self.changes || 1 << shift != ty.width {
            return 0;
        }
        while done < lanes.len() && addresses[lanes[done]] & STRAY == 0 {
            let (page, _) = self.pages.open((start + addresses[lanes[done]]) >> shift);
            while done < lanes.len() {
                let (lane, at) = (lanes[done], start + addresses[lanes[done]]);
                let (number, index) =
                    ((at >> shift) / CELLS as u64, (at >> shift) as usize % CELLS);
                if number != page.number {
                    break;
                }
                if !matches!(how, Use::Read) {
                    page.values[index] = values[lane] as u32;
                    page.written |= 1 << index;
                } else if page.written >> index & 1 == 1 {
                    values[lane] = page.values[index] as u64;
                } else if may_be_unwritten {
                    return done;
                } else {
                    values[lane] = self.base.read(at, ty);
                }
                page.note(index, how, now + lane as u64, space, order);
                done += 1;
                if order.has_conflicts {
                    return done;
                }
            }
        }
        done
    }

    /// Makes it as if nothing were written, for the next workgroup.
    pub fn forget(&mut self) {
        self.pages.all.iter_mut().for_each(|page| page.written = 0);
    }

    /// Whether `later`, which other workgroups have made from the same base, would have been the
    /// same after these. So it is if no cell is used by both, unless both only read it, or both only
    /// update it in a way that commutes.
    pub fn is_independent_of(&self, later: &Object) -> bool {
        let commutes = matches!(self.updates, Updates::Commute(..)) && self.pages.shift == 2;
        later.pages.all.iter().all(|theirs| {
            let Some(ours) = self.pages.find(theirs.number) else { return true };
            (0..CELLS).all(|cell| {
                let uses = [&self.pages.all[ours], theirs].map(|page| {
                    [page.writes[cell], pair(&page.reads, cell)[0], pair(&page.updates, cell)[0]]
                });
                match uses {
                    [[0, 0, 0], _] | [_, [0, 0, 0]] | [[0, _, 0], [0, _, 0]] => true,
                    [[0, 0, _], [0, 0, _]] => commutes,
                    _ => false,
                }
            })
        })
    }

    /// Takes in what `later` has done, which is independent of this. Of two workgroups' records
    /// the earlier stay, as they would have.
    pub fn absorb(&mut self, later: Object) {
        for theirs in later.pages.all {
            let Some(ours) = self.pages.find(theirs.number) else {
                self.pages.insert(theirs);
                continue;
            };
            let ours = &mut self.pages.all[ours];
            for cell in 0..CELLS {
                let (a, b) = (u64::from(ours.values[cell]), u64::from(theirs.values[cell]));
                let both = (ours.written >> cell & 1, theirs.written >> cell & 1);
                ours.values[cell] = match (both, self.updates) {
                    ((1, 1), Updates::Commute(combine, ty)) => {
                        // Each has the base in it, which must count once.
                        let base =
                            self.base.read(4 * (ours.number * CELLS as u64 + cell as u64), ty);
                        let change = match combine {
                            Combine::Add => Combine::Subtract.apply(ty, b, base),
                            Combine::Xor => b ^ base,
                            _ => b,
                        };
                        combine.apply(ty, a, change)
                    }
                    ((_, 1), _) => b,
                    _ => a,
                } as u32;
                ours.writes[cell] |= theirs.writes[cell];
                for (ours, theirs) in
                    [(&mut ours.reads, &theirs.reads), (&mut ours.updates, &theirs.updates)]
                {
                    if pair(ours, cell)[0] == 0 && pair(theirs, cell)[0] != 0 {
                        *pair_mut(ours, cell) = pair(theirs, cell);
                    }
                }
            }
            ours.written |= theirs.written;
        }
    }
}
