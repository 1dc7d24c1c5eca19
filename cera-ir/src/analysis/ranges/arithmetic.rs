//! Operators on values.

use std::collections::HashMap;
use std::rc::Rc;

use naga::BinaryOperator as Op;

use super::bound::Range;
use super::facts::{Facts, Flag, Id, Ids, Int, Known, Step, either};

/// Applies operators, and gives equal sums one [`Id`]: a guard on `i + 4` then bounds `i += 4`.
#[derive(Default)]
pub(super) struct Arithmetic {
    pub ids: Ids,
    literals: HashMap<i128, Id>,
    sums: HashMap<(Id, Id, bool), Id>,
}

impl Arithmetic {
    pub fn literal(&mut self, signed: bool, value: i128) -> Known {
        let id = *self.literals.entry(value).or_insert_with(|| self.ids.fresh());
        Known::Int(Rc::new(Int { id, signed, range: Range::exactly(value), steps: Vec::new() }))
    }

    /// The same 32 bits as an `i32` or a `u32`.
    pub fn cast(&mut self, int: &Rc<Int>, signed: bool, facts: &Facts) -> Known {
        if int.signed == signed {
            return Known::Int(Rc::clone(int));
        }
        self.ids.int(signed, facts.range(int).wrapped(signed))
    }

    pub fn binary(&mut self, op: Op, left: &Known, right: &Known, facts: &Facts) -> Known {
        let flag = match (op, left, right) {
            (_, Known::Int(a), Known::Int(b)) => match compare(op, a, b, facts) {
                Some(flag) => flag,
                None => return self.integer(op, a, b, facts),
            },
            (Op::LogicalAnd | Op::And, Known::Flag(_), _)
            | (Op::LogicalAnd | Op::And, _, Known::Flag(_)) => and(left.flag(), right.flag()),
            (Op::LogicalOr | Op::InclusiveOr, Known::Flag(_), _)
            | (Op::LogicalOr | Op::InclusiveOr, _, Known::Flag(_)) => {
                not(and(not(left.flag()), not(right.flag())))
            }
            _ => return Known::Nothing,
        };
        Known::Flag(Rc::new(flag))
    }

    fn integer(&mut self, op: Op, a: &Int, b: &Int, facts: &Facts) -> Known {
        let (x, mut y) = (facts.range(a), facts.range(b));
        let op = match (op, y.constant()) {
            (Op::ShiftLeft | Op::ShiftRight, Some(bits @ 0..=30)) => {
                y = Range::exactly(1 << bits);
                if op == Op::ShiftLeft { Op::Multiply } else { Op::Divide }
            }
            _ => op,
        };
        let natural = x.lo.least >= 0 && y.lo.least >= 0;
        let range = match op {
            Op::Add => x.add(&y).wrapped(a.signed),
            Op::Subtract => x.sub(&y).wrapped(a.signed),
            Op::Multiply if natural => {
                Range::new(x.lo.mul(&y.lo), x.hi.mul(&y.hi)).wrapped(a.signed)
            }
            Op::Divide if natural => Range::new(x.lo.div(&y.hi), x.hi.div(&y.lo)),
            Op::Modulo | Op::And if natural => Range::new(0, x.hi.min(&y.hi)),
            Op::ShiftRight if natural => Range::new(0, x.hi.clone()),
            _ => Range::of_type(a.signed),
        };

        let moved = |int: &Int, by: &dyn Fn(&Range) -> Range| -> Vec<(Id, Step)> {
            let sums = int.steps.iter().filter_map(|(origin, step)| match step {
                Step::Add(delta) => Some((*origin, Step::Add(by(delta)))),
                _ => None,
            });
            sums.collect()
        };
        let steps = match (op, x.constant(), y.constant()) {
            (Op::Add, ..) => {
                [moved(a, &|delta| delta.add(&y)), moved(b, &|delta| delta.add(&x))].concat()
            }
            (Op::Subtract, ..) => moved(a, &|delta| delta.sub(&y)),
            (Op::Divide, _, Some(2..)) => vec![(a.id, Step::Shrink)],
            (Op::Multiply, _, Some(factor @ 2..)) => vec![(a.id, Step::Scale(factor))],
            (Op::Multiply, Some(factor @ 2..), _) => vec![(b.id, Step::Scale(factor))],
            _ => Vec::new(),
        };
        let id = match op {
            Op::Add => *self.sums.entry((a.id, b.id, a.signed)).or_insert_with(|| self.ids.fresh()),
            _ => self.ids.fresh(),
        };
        Known::Int(Rc::new(Int { id, signed: a.signed, range, steps }))
    }
}

pub(super) fn not([if_false, if_true]: Flag) -> Flag {
    [if_true, if_false]
}

fn and([a_false, a_true]: Flag, [b_false, b_true]: Flag) -> Flag {
    [either(a_false, b_false), a_true.zip(b_true).and_then(|(a, b)| a.and(&b))]
}

/// The outcomes of a comparison, or `None` if `op` is not one.
fn compare(op: Op, a: &Int, b: &Int, facts: &Facts) -> Option<Flag> {
    // What `small + gap <= large` shows.
    let ordered = |small: &Int, gap: i128, large: &Int| {
        let (x, y) = (facts.range(small), facts.range(large));
        let below = x.intersection(&Range::new(x.lo.clone(), y.hi.sub(&gap.into())));
        let above = y.intersection(&Range::new(x.lo.add(&gap.into()), y.hi.clone()));
        Facts::default().with(small.id, &below)?.with(large.id, &above)
    };
    let less = |a, b| [ordered(b, 0, a), ordered(a, 1, b)];
    let equal = || and(not(less(a, b)), not(less(b, a)));
    Some(match op {
        Op::Less => less(a, b),
        Op::Greater => less(b, a),
        Op::GreaterEqual => not(less(a, b)),
        Op::LessEqual => not(less(b, a)),
        Op::Equal => equal(),
        Op::NotEqual => not(equal()),
        _ => return None,
    })
}
