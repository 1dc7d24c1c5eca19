//! How many kernels have each verdict.

use std::fmt;

use cera_contract::Verdict;

/// How many kernels have each verdict as their worst. It prints as a line for a person.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// Those that are proved on every property.
    pub proved: usize,
    /// Those that are, but for lines with a `cera: allow` comment.
    pub allowed: usize,
    /// Those with a property that is neither proved nor refuted.
    pub unknown: usize,
    /// Those that a valid launch breaks.
    pub refuted: usize,
    /// Those that lack a verdict on some property, and are not known to be unknown or refuted.
    pub not_judged: usize,
}

impl FromIterator<Option<Verdict>> for Tally {
    fn from_iter<I: IntoIterator<Item = Option<Verdict>>>(verdicts: I) -> Self {
        let mut tally = Tally::default();
        for verdict in verdicts {
            *match verdict {
                Some(Verdict::Proved) => &mut tally.proved,
                Some(Verdict::Allowed) => &mut tally.allowed,
                Some(Verdict::Unknown) => &mut tally.unknown,
                Some(Verdict::Refuted) => &mut tally.refuted,
                None => &mut tally.not_judged,
            } += 1;
        }
        tally
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Tally { proved, allowed, unknown, refuted, not_judged } = *self;
        write!(f, "{proved} proved, {allowed} allowed, {unknown} unknown, {refuted} refuted")?;
        if not_judged > 0 { write!(f, ", {not_judged} not judged") } else { Ok(()) }
    }
}
