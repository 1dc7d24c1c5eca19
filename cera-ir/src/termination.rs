//! The one argument that a loop ends. The runtime drops wgpu's loop counters on the strength of it.
//!
//! A *measure* is an integer or a `bool` that the loop carries, with a direction. Compare the value
//! that it has when an iteration begins with the one that the iteration passes to the next, both as
//! the device holds them: after any wrap-around, and signed if the type is. It *advances* if it has
//! moved in its direction, and *retreats* if it has moved against it. A step that wraps is a retreat.
//!
//! > A loop ends if it has a set of measures of which, in every iteration that is followed by
//! > another, none retreats and at least one advances.
//!
//! For each has finitely many values, so the sum of their distances from their ends is a ranking
//! function. `for (var i = 0u; i < n; i += 256u)` has the set {`i` rising} if `n + 255` fits a `u32`.
//! A bisection has {`lo` rising, `hi` falling}.
//!
//! [`ends`] picks the sets, and a [`Judge`] decides the comparisons: by ranges in the macro, and by
//! the solver in the prover. A judge may also follow a loop through [`MOST_UNROLLED`] iterations,
//! and needs no argument if it finds that no path repeats.

use naga::{ScalarKind, TypeInner};

use crate::{Nest, OpId};

/// How many iterations a judge follows one by one: enough to halve any `u32` down to zero.
pub const MOST_UNROLLED: usize = 34;

/// A carried value, and the way that it should move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Measure {
    /// Its position in [`Nest::carried`], and so in the values of each jump that repeats the loop.
    pub carried: usize,
    /// Whether it advances by growing. `true` is greater than `false`.
    pub rises: bool,
}

/// Decides comparisons for an arbitrary iteration of one loop that is followed by another.
pub trait Judge {
    /// The launches for which something is shown.
    type Condition;

    /// Whether `measure` is shown never to retreat, in any launch that a condition can admit.
    fn never_retreats(&mut self, measure: Measure) -> bool;

    /// When at least one of `measures` is shown to advance. Which one may differ by iteration.
    fn one_advances(&mut self, measures: &[Measure]) -> Option<Self::Condition>;

    /// `shown`, widened by the launches that `more` shows. It need not be asked if there are none
    /// to gain.
    fn or_else(
        &mut self,
        shown: Self::Condition,
        more: impl FnOnce(&mut Self) -> Option<Self::Condition>,
    ) -> Self::Condition;
}

/// The launches in which the loop `op` is shown to end, provided that each of its iterations does.
pub fn ends<J: Judge>(nest: &Nest, op: OpId, judge: &mut J) -> Option<J::Condition> {
    let is_finite = |&carried: &usize| {
        let ty = nest.ty(nest.carried(op)[carried].value);
        matches!(ty, TypeInner::Scalar(scalar)
            if matches!(scalar.kind, ScalarKind::Uint | ScalarKind::Sint | ScalarKind::Bool))
    };
    ends_among((0..nest.carried(op).len()).filter(is_finite), judge)
}

/// As [`ends`], for a judge that numbers the integers and `bool`s of a loop itself. The prover also
/// follows the elements of an invocation's own short arrays.
pub fn ends_among<J: Judge>(
    candidates: impl Iterator<Item = usize>,
    judge: &mut J,
) -> Option<J::Condition> {
    let (mut steady, mut others) = (Vec::new(), Vec::new());
    for carried in candidates {
        let both = [true, false].map(|rises| Measure { carried, rises });
        match both.into_iter().find(|&measure| judge.never_retreats(measure)) {
            Some(measure) => steady.push(measure),
            None => others.extend(both),
        }
    }
    let together = if steady.is_empty() { None } else { judge.one_advances(&steady) };
    // A measure that advances every time does not retreat, so it is a set by itself.
    others.into_iter().fold(together, |shown, measure| match shown {
        Some(shown) => Some(judge.or_else(shown, |judge| judge.one_advances(&[measure]))),
        None => judge.one_advances(&[measure]),
    })
}
