//! The buffer of `u32`s to which a device writes what a launch prints.
//!
//! It has the words named here, then one word for each site, then the records. A record is a site,
//! an invocation's number, and the words of each value. That number counts the launch's
//! invocations in their [`order`](super::order).

use super::{FailedAssert, Line, Site};

shared! {
    /// From the host: the workgroup size in x, and in the next word in y.
    SIZE = 0;
    /// From the host: how many records fit.
    CAPACITY = 2;
    /// From the host: the most lines that one invocation records.
    LINES = 3;
    /// From the host: the last invocation that records any.
    LAST = 4;
    /// The records that were asked for. It stops growing soon after [`CAPACITY`].
    USED = 5;
    /// The lines that were printed, recorded or not: the low word, and then the high one.
    TOTAL = 6;
    /// The invocations along x, and in the next word along y.
    SIDES = 8;
    /// For each site, the inverted number of the first invocation whose first failed assert it is,
    /// or else 0.
    FAILURES = 10;
}

/// Where the records lie.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The first word of the first. What comes before is the *head*.
    pub records: u32,
    /// The words of each.
    pub record_words: u32,
}

impl Layout {
    /// That of a kernel with these `sites`.
    pub fn of(sites: &[Site]) -> Self {
        let words =
            |site: &Site| site.arguments.iter().map(|ty| ty.size().div_ceil(4)).sum::<u32>();
        let record_words = 2 + sites.iter().map(words).max().unwrap_or(0);
        Layout { records: FAILURES + sites.len() as u32, record_words }
    }
}

/// The head of a log, after a launch.
#[derive(Clone, Copy, Debug)]
pub struct Head<'a> {
    /// The kernel's sites.
    pub sites: &'a [Site],
    /// Its words.
    pub words: &'a [u32],
}

impl Head<'_> {
    /// One of its words.
    pub fn word(&self, at: u32) -> u32 {
        self.words[at as usize]
    }

    /// How many lines the launch printed.
    pub fn total(&self) -> u64 {
        u64::from(self.word(TOTAL + 1)) << 32 | u64::from(self.word(TOTAL))
    }

    /// The first failed assert of the first invocation that has one.
    pub fn failure(&self, kernel: &str) -> Option<FailedAssert> {
        let failures = self.words[FAILURES as usize..].iter().zip(self.sites);
        let (&inverted, site) = failures.filter(|it| *it.0 != 0).max_by_key(|it| it.0)?;
        Some(site.failed(kernel, self.global_id(!inverted)))
    }

    /// The number of the invocation that wrote `record`.
    pub fn invocation(record: &[u32]) -> u32 {
        record[1]
    }

    /// What `record` says.
    pub fn line(&self, record: &[u32]) -> Option<Line> {
        let site = self.sites.get(record[0] as usize)?;
        let mut words = record[2..].iter().copied().map(u64::from);
        let mut next = || words.next().unwrap_or(0);
        let bits =
            site.arguments.iter().map(|ty| next() | if ty.size() == 8 { next() << 32 } else { 0 });
        site.print(self.global_id(Self::invocation(record)), bits)
    }

    fn global_id(&self, number: u32) -> [u32; 3] {
        let [x, y] = [SIDES, SIDES + 1].map(|at| self.word(at).max(1));
        [number % x, number / x % y, number / x / y]
    }
}
