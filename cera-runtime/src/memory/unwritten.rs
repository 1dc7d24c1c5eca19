//! The bytes of a buffer that nothing has written yet.
//!
//! Only a buffer that [`scratch`](crate::Gpu::scratch) makes under the sanitizer starts with any, and
//! a copy passes them on. A byte counts as written whenever there is doubt.

use std::ops::Range;
use std::sync::Mutex;

use super::Region;
use crate::device::lock;

/// Ranges of bytes in ascending order, none of them empty.
pub(crate) type Gaps = Vec<Range<u64>>;

/// An allocation's gaps. It has `None` once work that we do not see may write it.
#[derive(Debug)]
pub(super) struct Unwritten(Mutex<Option<Gaps>>);

impl Unwritten {
    pub fn new(is_ours: bool) -> Self {
        Unwritten(Mutex::new(is_ours.then(Gaps::new)))
    }

    pub fn give_up(&self) {
        *lock(&self.0) = None;
    }
}

impl Region<'_> {
    /// Its unwritten bytes, counted from its start.
    pub(crate) fn gaps(self) -> Gaps {
        let all = lock(&self.allocation.unwritten.0);
        let inside =
            clipped(all.as_deref().unwrap_or_default(), self.offset..self.offset + self.size);
        inside.map(|gap| gap.start - self.offset..gap.end - self.offset).collect()
    }

    /// Notes that all of it is written, but for `gaps`.
    pub(crate) fn set_gaps(self, gaps: &[Range<u64>]) {
        let Some(all) = &mut *lock(&self.allocation.unwritten.0) else { return };
        let own = clipped(gaps, 0..self.size);
        let own = own.map(|gap| gap.start + self.offset..gap.end + self.offset);
        let after = clipped(all, self.offset + self.size..u64::MAX);
        *all = clipped(all, 0..self.offset).chain(own).chain(after).collect();
    }
}

fn clipped(gaps: &[Range<u64>], to: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let parts = gaps.iter().map(move |gap| gap.start.max(to.start)..gap.end.min(to.end));
    parts.filter(|part| !part.is_empty())
}
