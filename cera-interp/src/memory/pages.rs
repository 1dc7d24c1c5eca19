//! What a launch has done to one object, in pages that are made as they are used.
//!
//! A page has 64 *cells*, each as wide as the narrowest scalar that the code uses in the object. A
//! cell has its value and the [`Record`]s of its last uses.

use std::collections::HashMap;
use std::ops::Range;

use super::order::{Order, Record, Use};
use crate::code::Space;
use crate::launch::Memory;

pub const CELLS: usize = 64;

#[derive(Clone)]
pub struct Pages {
    /// A cell has `1 << shift` bytes.
    pub(super) shift: u32,
    /// For the first page numbers, the place in `all` plus one, or 0.
    near: Vec<u32>,
    /// How long `near` may grow.
    reach: u64,
    far: HashMap<u64, u32>,
    pub(super) all: Vec<Page>,
}

#[derive(Clone)]
pub struct Page {
    pub number: u64,
    /// A bit for each cell that has a value here.
    pub written: u64,
    pub values: [u32; CELLS],
    pub writes: [Record; CELLS],
    pub reads: Option<Box<Pairs>>,
    pub updates: Option<Box<Pairs>>,
}

type Pairs = [[Record; 2]; CELLS];

#[inline(always)]
pub fn pair(pairs: &Option<Box<Pairs>>, cell: usize) -> [Record; 2] {
    match pairs {
        Some(pairs) => pairs[cell],
        None => [0; 2],
    }
}

#[inline(always)]
pub fn pair_mut(pairs: &mut Option<Box<Pairs>>, cell: usize) -> &mut [Record; 2] {
    match pairs {
        Some(pairs) => &mut pairs[cell],
        none => &mut none.insert(Box::new([[0; 2]; CELLS]))[cell],
    }
}

impl Page {
    /// Records a use of the cell `index`, and tells `order` of each earlier one that it meets.
    #[inline(always)]
    pub fn note(&mut self, index: usize, how: Use, now: Record, space: Space, order: &mut Order) {
        order.check(space, self.writes[index], Use::Write, now);
        if let (Some(reads), Use::Write | Use::Update) = (&self.reads, how) {
            order.check(space, reads[index][0], Use::Read, now);
            order.check(space, reads[index][1], Use::Read, now);
        }
        if let (Some(updates), Use::Write | Use::Read) = (&self.updates, how) {
            order.check(space, updates[index][0], Use::Update, now);
            order.check(space, updates[index][1], Use::Update, now);
        }
        match how {
            Use::Write => self.writes[index] = now,
            Use::Read => order.keep(space, pair_mut(&mut self.reads, index), now),
            Use::Update => order.keep(space, pair_mut(&mut self.updates, index), now),
        }
    }
}

impl Pages {
    /// The first `reach` pages are found in a table, and the others by a hash.
    pub(super) fn new(reach: u64) -> Self {
        Pages { shift: 2, near: Vec::new(), reach, far: HashMap::new(), all: Vec::new() }
    }

    /// The bits of a cell.
    #[inline(always)]
    pub(super) fn mask(&self) -> u64 {
        (1 << (8 << self.shift)) - 1
    }

    #[inline(always)]
    pub(super) fn cells(&self, at: u64, len: u64) -> Range<u64> {
        at >> self.shift..((at + len - 1) >> self.shift) + 1
    }

    #[inline(always)]
    pub(super) fn find(&self, number: u64) -> Option<usize> {
        let place = if number < self.near.len() as u64 {
            self.near[number as usize]
        } else if number < self.reach {
            0
        } else {
            self.far.get(&number).map_or(0, |&place| place)
        };
        if place == 0 { None } else { Some(place as usize - 1) }
    }

    pub(super) fn insert(&mut self, page: Page) -> usize {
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
    pub(super) fn open(&mut self, cell: u64) -> (&mut Page, usize) {
        let number = cell / CELLS as u64;
        let place = match self.find(number) {
            Some(place) => place,
            None => self.create(number),
        };
        (&mut self.all[place], cell as usize % CELLS)
    }

    #[inline(always)]
    pub(super) fn value(&self, cell: u64) -> Option<u32> {
        let (page, index) = (&self.all[self.find(cell / CELLS as u64)?], cell as usize % CELLS);
        if page.written >> index & 1 == 1 { Some(page.values[index]) } else { None }
    }

    /// Whether the launch has written all of `len` bytes at `at`.
    pub fn has(&self, at: u64, len: u64) -> bool {
        let (Range { start: mut cell, end }, size) = (self.cells(at, len), CELLS as u64);
        while cell < end {
            let count = (size - cell % size).min(end - cell);
            let page = self.find(cell / size).map_or(0, |place| self.all[place].written);
            if u64::from((page >> (cell % size)).trailing_ones()) < count {
                return false;
            }
            cell += count;
        }
        true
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
                let (to, mut at) = (&mut memory.bytes[bytes.clone()], 0);
                while at < to.len() {
                    let value = page.values[first + (at >> self.shift)];
                    if width == 4 && at + 4 <= to.len() {
                        [to[at], to[at + 1], to[at + 2], to[at + 3]] = value.to_le_bytes();
                        at += 4;
                    } else {
                        to[at] = (value >> (8 * (at % width))) as u8;
                        at += 1;
                    }
                }
                if let Some(unwritten) = &mut memory.unwritten {
                    unwritten.set(bytes, false);
                }
            }
        }
    }
}
