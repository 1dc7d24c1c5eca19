//! Decides the comparisons of the [termination argument](crate::termination) by ranges.

use super::bound::{Bound, Range, limits};
use super::facts::{Arrival, Int, Known, Step};
use crate::termination::{Judge, Measure};

/// An arbitrary iteration that is followed by another.
pub(super) struct Iteration<'a> {
    /// The way into the loop.
    pub entry: &'a Arrival,
    /// What the loop carries into this iteration, of which nothing was assumed.
    pub now: &'a [Known],
    /// The way into the next.
    pub again: &'a Arrival,
}

impl Judge for Iteration<'_> {
    /// An expression of the contract's symbols that is 1 or 0.
    type Condition = Bound;

    /// Where paths meet, ranges forget which of them took which step. So they could not tell that
    /// one of several measures advances, and each is tried alone.
    fn never_retreats(&mut self, _: Measure) -> bool {
        false
    }

    fn one_advances(&mut self, measures: &[Measure]) -> Option<Bound> {
        let each = measures.iter().filter_map(|&measure| self.advances(measure));
        each.reduce(|any, one| any.or(&one)).filter(|condition| condition.constant() != Some(0))
    }

    fn or_else(&mut self, shown: Bound, more: impl FnOnce(&mut Self) -> Option<Bound>) -> Bound {
        match shown.constant().map_or_else(|| more(self), |_| None) {
            Some(more) => shown.or(&more),
            None => shown,
        }
    }
}

impl Iteration<'_> {
    /// When the step of `measure` has its direction, and does not wrap.
    fn advances(&self, Measure { carried, rises }: Measure) -> Option<Bound> {
        let (Known::Int(now), Known::Int(next)) = (&self.now[carried], &self.again.values[carried])
        else {
            return None;
        };
        let (_, step) = next.steps.iter().find(|(origin, _)| *origin == now.id)?;
        let first = match &self.entry.values[carried] {
            Known::Int(first) => self.entry.facts.range(first),
            _ => Range::of_type(now.signed),
        };
        let (lo, hi) = self.bounds(now, &first, next);
        let (least, most) = limits(now.signed);
        let (least, most, one) = (Bound::from(least), Bound::from(most), Bound::from(1));
        match (step, rises) {
            // Where nothing bounds the value no launch has room for a step, though that may not show.
            (Step::Add(by), true) if hi != most => {
                Some(by.lo.at_least(&one).and(&hi.add(&by.hi).at_most(&most)))
            }
            (Step::Add(by), false) if lo != least => {
                Some(by.hi.at_most(&(-1).into()).and(&lo.add(&by.lo).at_least(&least)))
            }
            (Step::Shrink, false) => Some(lo.at_least(&one)),
            // It starts above zero, and so stays there for as long as it does not wrap.
            (Step::Scale(factor), true) => {
                Some(first.lo.at_least(&one).and(&hi.mul(&(*factor).into()).at_most(&most)))
            }
            _ => None,
        }
    }

    /// The least and the most that `now` can be. If no guard says, it is still `first` or what an
    /// iteration passed on, which bounds it where the guard tests the new value, as in a do-while.
    fn bounds(&self, now: &Int, first: &Range, next: &Int) -> (Bound, Bound) {
        let guarded = self.again.facts.range(now);
        let passed = first.union(&self.again.facts.range(next));
        let (least, most) = limits(now.signed);
        (
            if guarded.lo.most > least { guarded.lo } else { passed.lo },
            if guarded.hi.least < most { guarded.hi } else { passed.hi },
        )
    }
}
