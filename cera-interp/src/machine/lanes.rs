//! The lanes that run, and those that wait.

use std::ops::Range;

use crate::memory::MOST_LANES;

/// 0, 1, 2…, to copy from.
static NUMBERS: [usize; MOST_LANES] = {
    let (mut numbers, mut lane) = ([0; MOST_LANES], 0);
    while lane < MOST_LANES {
        numbers[lane] = lane;
        lane += 1;
    }
    numbers
};

/// A bit for each lane.
#[derive(Clone, Copy, PartialEq)]
pub struct Mask([u64; MOST_LANES / 64]);

/// The lanes that run, in three forms. There is at least one.
pub struct Active {
    pub mask: Mask,
    pub list: Vec<usize>,
    pub runs: Vec<Range<usize>>,
    /// The words of a mask that the workgroup needs.
    words: usize,
}

impl Active {
    pub fn all(lanes: usize) -> Self {
        let mut mask = Mask::EMPTY;
        for (word, first) in mask.0.iter_mut().zip((0..lanes).step_by(64)) {
            *word = u64::MAX >> (first + 64).saturating_sub(lanes);
        }
        Active {
            mask,
            list: NUMBERS[..lanes].to_vec(),
            runs: std::iter::once(0..lanes).collect(),
            words: lanes.div_ceil(64),
        }
    }

    fn set(&mut self, mask: Mask) {
        self.mask = mask;
        self.list.clear();
        self.runs.clear();
        for (index, &(mut word)) in mask.0[..self.words].iter().enumerate() {
            while word != 0 {
                let low = word.trailing_zeros() as usize;
                let count = (word >> low).trailing_ones() as usize;
                word &= !(u64::MAX >> (64 - count) << low);
                let run = 64 * index + low..64 * index + low + count;
                self.list.extend_from_slice(&NUMBERS[run.clone()]);
                match self.runs.last_mut() {
                    Some(last) if last.end == run.start => last.end = run.end,
                    _ => self.runs.push(run),
                }
            }
        }
    }

    /// Those in which `conditions` is `when`, and their number.
    pub fn those(&self, conditions: &[u64], when: bool) -> (Mask, usize) {
        let (mut mask, mut count) = (Mask::EMPTY, 0);
        for run in &self.runs {
            let mut lane = run.start;
            while lane < run.end {
                let (index, mut word) = (lane / 64, 0u64);
                let end = run.end.min(64 * index + 64);
                while lane < end {
                    word |= (((conditions[lane] != 0) == when) as u64) << (lane % 64);
                    lane += 1;
                }
                mask.0[index] |= word;
                count += word.count_ones() as usize;
            }
        }
        (mask, count)
    }

    /// Those of each subgroup that has any.
    pub fn subgroups(&self, size: usize) -> impl Iterator<Item = &[usize]> {
        self.list.chunk_by(move |a, b| a / size == b / size)
    }
}

impl Mask {
    const EMPTY: Mask = Mask([0; MOST_LANES / 64]);

    pub fn has(&self, lane: usize) -> bool {
        self.0[lane / 64] >> (lane % 64) & 1 == 1
    }

    /// The lanes of only one of the two, which serves for a sum and for a difference.
    fn toggled(mut self, other: &Mask) -> Mask {
        let mut index = 0;
        while index < self.0.len() {
            self.0[index] ^= other.0[index];
            index += 1;
        }
        self
    }
}

/// Each op at which lanes wait, the one furthest down first.
#[derive(Default)]
pub struct Waiting(Vec<(usize, Mask)>);

impl Waiting {
    /// Makes the lanes active that wait at `op`.
    #[inline(always)]
    pub fn join(&mut self, op: usize, active: &mut Active) {
        if let [.., (at, mask)] = &self.0[..]
            && *at == op
        {
            active.set(active.mask.toggled(mask));
            self.0.pop();
        }
    }

    fn add(&mut self, op: usize, mask: Mask) {
        match self.0.binary_search_by(|(at, _)| op.cmp(at)) {
            Ok(place) => self.0[place].1 = mask.toggled(&self.0[place].1),
            Err(place) => self.0.insert(place, (op, mask)),
        }
    }

    /// Sends all active lanes `to` an op, and gives the one that runs next.
    pub fn jump(&mut self, active: &mut Active, to: usize) -> usize {
        let Some((next, mask)) = self.0.pop_if(|(at, _)| *at < to) else { return to };
        self.add(to, active.mask);
        active.set(mask);
        next
    }

    /// The same for some lanes, while the others go on at `next`.
    pub fn branch(
        &mut self,
        active: &mut Active,
        (going, count): (Mask, usize),
        next: usize,
        to: usize,
    ) -> usize {
        if count == active.list.len() {
            return self.jump(active, to);
        }
        if count > 0 {
            self.add(to, going);
            active.set(active.mask.toggled(&going));
        }
        next
    }
}
