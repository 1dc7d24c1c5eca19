//! Buffers, textures and workgroup memory, with a record of who used each part.
//!
//! An [`Object`] is a base that never changes, under sparse pages of what the launch has written.
//! So threads can share the base, a fault leaves the caller's bytes as they were, and a buffer of
//! 2³² elements costs only what is used of it. A page has 64 *cells*, each as wide as the narrowest
//! scalar that the code uses there. A cell has its value and the [`Record`]s of its last uses.

mod order;
mod seeded;

use std::collections::HashMap;
use std::ops::Range;

use naga::Scalar;

pub use self::order::{Conflict, MOST_LANES, Order, Record, Use};
pub use self::seeded::{Admissible, Seeds};
use crate::code::{Space, Updates};
use crate::launch::{Memory, Unwritten};
use crate::scalar::{self, Combine};

const CELLS: usize = 64;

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

#[derive(Clone)]
pub struct Pages {
    /// A cell has `1 << shift` bytes.
    shift: u32,
    /// For the first page numbers, the place in `all` plus one, or 0.
    near: Vec<u32>,
    /// How long `near` may grow.
    reach: u64,
    far: HashMap<u64, u32>,
    all: Vec<Page>,
}

#[derive(Clone)]
struct Page {
    number: u64,
    /// A bit for each cell that has a value here.
    written: u64,
    values: [u32; CELLS],
    writes: [Record; CELLS],
    reads: Option<Box<Pairs>>,
    updates: Option<Box<Pairs>>,
}

type Pairs = [[Record; 2]; CELLS];

#[inline(always)]
fn pair(pairs: &Option<Box<Pairs>>, cell: usize) -> [Record; 2] {
    match pairs {
        Some(pairs) => pairs[cell],
        None => [0; 2],
    }
}

#[inline(always)]
fn pair_mut(pairs: &mut Option<Box<Pairs>>, cell: usize) -> &mut [Record; 2] {
    &mut pairs.get_or_insert_with(|| Box::new([[0; 2]; CELLS]))[cell]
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
        let pages =
            Pages { shift: 2, near: Vec::new(), reach, far: HashMap::new(), all: Vec::new() };
        Object { base, space, changes: false, updates: Updates::None, pages }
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
            order.check(space, page.writes[index], Use::Write, now);
            if let (Some(reads), Use::Write | Use::Update) = (&page.reads, how) {
                order.check(space, reads[index][0], Use::Read, now);
                order.check(space, reads[index][1], Use::Read, now);
            }
            if let (Some(updates), Use::Write | Use::Read) = (&page.updates, how) {
                order.check(space, updates[index][0], Use::Update, now);
                order.check(space, updates[index][1], Use::Update, now);
            }
            match how {
                Use::Write => page.writes[index] = now,
                Use::Read => order.keep(space, pair_mut(&mut page.reads, index), now),
                Use::Update => order.keep(space, pair_mut(&mut page.updates, index), now),
            }
            cell += 1;
        }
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

impl Pages {
    /// The bits of a cell.
    #[inline(always)]
    fn mask(&self) -> u64 {
        (1 << (8 << self.shift)) - 1
    }

    #[inline(always)]
    fn cells(&self, at: u64, len: u64) -> Range<u64> {
        at >> self.shift..((at + len - 1) >> self.shift) + 1
    }

    #[inline(always)]
    fn find(&self, number: u64) -> Option<usize> {
        let place = if number < self.near.len() as u64 {
            self.near[number as usize]
        } else {
            self.far.get(&number).map_or(0, |&place| place)
        };
        if place == 0 { None } else { Some(place as usize - 1) }
    }

    fn insert(&mut self, page: Page) -> usize {
        let (number, place) = (page.number, self.all.len());
        if number < self.reach {
            self.near.resize(self.near.len().max(number as usize + 1), 0);
            self.near[number as usize] = place as u32 + 1;
        } else {
            self.far.insert(number, place as u32 + 1);
        }
        self.all.push(page);
        place
    }

    #[cold]
    fn create(&mut self, number: u64) -> usize {
        let (values, writes) = ([0; CELLS], [0; CELLS]);
        self.insert(Page { number, written: 0, values, writes, reads: None, updates: None })
    }

    /// The page of `cell`, and its place there.
    #[inline(always)]
    fn open(&mut self, cell: u64) -> (&mut Page, usize) {
        let number = cell / CELLS as u64;
        let place = match self.find(number) {
            Some(place) => place,
            None => self.create(number),
        };
        (&mut self.all[place], cell as usize % CELLS)
    }

    #[inline(always)]
    fn value(&self, cell: u64) -> Option<u32> {
        let (page, index) = (&self.all[self.find(cell / CELLS as u64)?], cell as usize % CELLS);
        if page.written >> index & 1 == 1 { Some(page.values[index]) } else { None }
    }

    /// Whether the launch has written all of `len` bytes at `at`.
    pub fn has(&self, at: u64, len: u64) -> bool {
        self.cells(at, len).all(|cell| self.value(cell).is_some())
    }

    /// Writes what the launch has written into `memory`.
    pub fn commit(&self, memory: &mut Memory) {
        let (width, len) = (1 << self.shift, memory.bytes.len());
        for page in &self.all {
            let mut left = page.written;
            while left != 0 {
                let first = left.trailing_zeros() as usize;
                let count = (left >> first).trailing_ones() as usize;
                left &= !(u64::MAX >> (CELLS - count) << first);
                let start = ((page.number as usize * CELLS + first) * width).min(len);
                let bytes = start..(start + count * width).min(len);
                let cells = memory.bytes[bytes.clone()].chunks_mut(width);
                for (cell, value) in cells.zip(&page.values[first..]) {
                    match <&mut [u8; 4]>::try_from(&mut *cell) {
                        Ok(word) => *word = value.to_le_bytes(),
                        Err(_) => cell.copy_from_slice(&value.to_le_bytes()[..cell.len()]),
                    }
                }
                if let Some(unwritten) = &mut memory.unwritten {
                    unwritten.set(bytes, false);
                }
            }
        }
    }
}
