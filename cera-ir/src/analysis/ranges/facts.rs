//! What is known at one point of the code, on all paths that reach it.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::bound::Range;

/// Names a run-time integer. It never changes, so what a branch has shown of it stays true.
pub(super) type Id = usize;

/// The ranges that branches have narrowed integers to.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Facts(BTreeMap<Id, Rc<Range>>);

impl Facts {
    /// These facts and one more, or `None` if that cannot be.
    pub fn with(mut self, id: Id, range: &Range) -> Option<Facts> {
        let range =
            self.0.get(&id).map_or_else(|| range.clone(), |known| known.intersection(range));
        let possible = !range.is_empty();
        self.0.insert(id, Rc::new(range));
        possible.then_some(self)
    }

    /// Both sets, or `None` if they contradict each other.
    pub fn and(&self, other: &Facts) -> Option<Facts> {
        other.0.iter().try_fold(self.clone(), |facts, (&id, range)| match facts.0.get(&id) {
            Some(known) if Rc::ptr_eq(known, range) => Some(facts),
            _ => facts.with(id, range),
        })
    }

    /// These facts where `condition` is `outcome`, unless it cannot be.
    pub fn given(&self, condition: &Known, outcome: bool) -> Option<Facts> {
        match condition {
            Known::Flag(flag) => self.and(flag[usize::from(outcome)].as_ref()?),
            _ => Some(self.clone()),
        }
    }

    /// What holds whichever of the two does.
    pub fn or(&self, other: &Facts) -> Facts {
        let shared = self.0.iter().filter_map(|(&id, a)| {
            let b = other.0.get(&id)?;
            Some((id, if Rc::ptr_eq(a, b) { Rc::clone(a) } else { Rc::new(a.union(b)) }))
        });
        Facts(shared.collect())
    }

    pub fn range(&self, int: &Int) -> Range {
        // A literal or a param is known exactly, and narrowing it would only lengthen its bounds.
        let known = self.0.get(&int.id).filter(|_| int.range.lo != int.range.hi);
        known.map_or_else(|| int.range.clone(), |known| int.range.intersection(known))
    }
}

/// [`Facts::or`], where `None` is a case that cannot happen.
pub(super) fn either(a: Option<Facts>, b: Option<Facts>) -> Option<Facts> {
    match (a, b) {
        (Some(a), Some(b)) => Some(a.or(&b)),
        (a, b) => a.or(b),
    }
}

/// How an integer follows from the value that a loop carried into an iteration.
#[derive(Clone)]
pub(super) enum Step {
    /// By adding a number of this range, modulo 2³².
    Add(Range),
    /// By a division by at least 2.
    Shrink,
    /// By a multiplication by this number, which is at least 2, modulo 2³².
    Scale(i128),
}

/// An `i32` or a `u32`.
pub(super) struct Int {
    pub id: Id,
    pub signed: bool,
    pub range: Range,
    /// Its step from each iteration's starting value that it follows from.
    pub steps: Vec<(Id, Step)>,
}

/// A `bool`: what holds if it is false and if it is true. `None` if it cannot be that.
pub(super) type Flag = [Option<Facts>; 2];

/// What is known of a value.
#[derive(Clone, Default)]
pub(super) enum Known {
    #[default]
    Nothing,
    Int(Rc<Int>),
    Flag(Rc<Flag>),
}

impl Known {
    pub fn flag(&self) -> Flag {
        match self {
            Known::Flag(flag) => (**flag).clone(),
            _ => [Some(Facts::default()), Some(Facts::default())],
        }
    }
}

/// The paths that take a jump: what holds on all of them, and the values that they pass.
pub(super) struct Arrival {
    pub facts: Facts,
    pub values: Vec<Known>,
}

/// Hands out [`Id`]s, and merges paths.
#[derive(Default)]
pub(super) struct Ids(Id);

impl Ids {
    pub fn fresh(&mut self) -> Id {
        self.0 += 1;
        self.0
    }

    /// An integer of which only the range is known.
    pub fn int(&mut self, signed: bool, range: Range) -> Known {
        Known::Int(Rc::new(Int { id: self.fresh(), signed, range, steps: Vec::new() }))
    }

    /// Where two jumps to one target meet.
    pub fn merge(&mut self, a: Arrival, b: Arrival) -> Arrival {
        let pairs = a.values.iter().zip(&b.values);
        let values = pairs.map(|(x, y)| self.merge_values((x, &a.facts), (y, &b.facts)));
        Arrival { values: values.collect(), facts: a.facts.or(&b.facts) }
    }

    /// One of two values, each with the facts of its path.
    pub fn merge_values(
        &mut self,
        (a, a_facts): (&Known, &Facts),
        (b, b_facts): (&Known, &Facts),
    ) -> Known {
        match (a, b) {
            (Known::Int(x), Known::Int(y)) if Rc::ptr_eq(x, y) => a.clone(),
            (Known::Flag(x), Known::Flag(y)) if Rc::ptr_eq(x, y) => a.clone(),
            (Known::Int(x), Known::Int(y)) => {
                let steps = x.steps.iter().filter_map(|(origin, step)| {
                    let (_, other) = y.steps.iter().find(|(other, _)| other == origin)?;
                    let step = match (step, other) {
                        (Step::Add(p), Step::Add(q)) => Step::Add(p.union(q)),
                        (Step::Shrink, Step::Shrink) => Step::Shrink,
                        (Step::Scale(p), Step::Scale(q)) => Step::Scale(*p.max(q)),
                        _ => return None,
                    };
                    Some((*origin, step))
                });
                Known::Int(Rc::new(Int {
                    id: if x.id == y.id { x.id } else { self.fresh() },
                    signed: x.signed,
                    range: a_facts.range(x).union(&b_facts.range(y)),
                    steps: steps.collect(),
                }))
            }
            // This is how `a && b` keeps its meaning: naga and Slang lower it to a branch with a result.
            (Known::Flag(_), _) | (_, Known::Flag(_)) => {
                let on_path =
                    |value: &Known, facts: &Facts| value.flag().map(|case| facts.and(&case?));
                let ([a_false, a_true], [b_false, b_true]) =
                    (on_path(a, a_facts), on_path(b, b_facts));
                Known::Flag(Rc::new([either(a_false, b_false), either(a_true, b_true)]))
            }
            _ => Known::Nothing,
        }
    }
}
