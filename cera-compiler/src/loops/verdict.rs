//! When one variable makes a loop end.

use super::bound::{Bound, Range, limits};
use super::state::{Int, State, Step, Value, Var};

/// The condition under which every iteration that is followed by another moves `var` the same way.
///
/// `start` is its value when the iteration began, `before` the state in front of the loop, and
/// `again` the state in which the next iteration begins.
pub(super) fn moves_on(var: Var, start: &Int, before: &State, again: &State) -> Bound {
    let Some(Value::Int(next)) = again.vars.get(&var) else { return 0.into() };
    let Some((_, step)) = next.steps.iter().find(|(origin, _)| *origin == start.id) else {
        return 0.into();
    };
    let first = match before.vars.get(&var) {
        Some(Value::Int(first)) => before.facts.range(first),
        _ => Range::of_type(start.signed),
    };
    // It began as the loop found it or as an iteration left it, which bounds it where the guard
    // tests the new value, as in a do-while.
    let guarded = again.facts.range(start);
    let carried = first.union(&again.facts.range(next));
    let (least, most) = limits(start.signed);
    let lo = if guarded.lo.most > least { guarded.lo } else { carried.lo };
    let hi = if guarded.hi.least < most { guarded.hi } else { carried.hi };
    let (least, most, one) = (Bound::from(least), Bound::from(most), Bound::from(1));

    match step {
        Step::Add(by) => {
            let rises = by.lo.at_least(&one).and(&hi.add(&by.hi).at_most(&most));
            let falls = by.hi.at_most(&(-1).into()).and(&lo.add(&by.lo).at_least(&least));
            // Where nothing bounds the variable, no launch meets these, though that may not show.
            let possible = |condition: Bound, room: bool| if room { condition } else { 0.into() };
            possible(rises, hi != most).or(&possible(falls, lo != least))
        }
        Step::Shrink => lo.at_least(&one),
        // It starts above zero, and so stays there for as long as it does not wrap.
        Step::Scale(factor) => {
            first.lo.at_least(&one).and(&hi.mul(&(*factor).into()).at_most(&most))
        }
    }
}
