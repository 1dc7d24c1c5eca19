//! Recognises counted loops, however their language spells them.

use naga::{BinaryOperator, UnaryOperator};

use crate::{Def, Kind, Nest, OpId, Operator, Target, Value};

/// A loop that is `for (var i = start; i test end; i = i advance step)`, and has no other way out.
///
/// This is its form alone. Whether `i` wraps, and so whether it ends, is for
/// [`termination`](crate::termination) to say.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Counted {
    /// The position of `i` in [`Nest::carried`], which also has its start.
    pub counter: usize,
    /// The comparison with which an iteration goes on.
    pub test: BinaryOperator,
    /// The same in every iteration, though it may be computed or loaded again in each.
    pub end: Value,
    /// How an iteration moves `i`.
    pub advance: BinaryOperator,
    /// As `end`.
    pub step: Value,
}

/// How many ops deep an end or a step is followed.
const MOST_DEPTH: u32 = 8;

impl Nest {
    /// The count of the loop `op`, if it has one.
    pub fn counted(&self, op: OpId) -> Option<Counted> {
        let Kind::Loop { ref carried, body } = self[op].kind else { return None };
        // What comes before the test runs once more than the rest, so it must have no effect.
        let is_quiet = |&it: &OpId| {
            matches!(self[it].kind, Kind::Pure { .. } | Kind::Load { .. } | Kind::Length { .. })
        };
        let guard = *self[body].ops.iter().find(|&it| !is_quiet(it))?;
        let (condition, goes_on) = self.guard(guard)?;
        let mut inside = vec![op];
        self.walk(body, &mut |inner| inside.push(inner));
        inside.sort_unstable();
        let is_inside = |other: OpId| inside.binary_search(&other).is_ok();

        let regions = inside.iter().flat_map(|&inner| self[inner].kind.regions());
        let mut exits = regions.filter(|&region| match self[region].jump.target {
            Target::After(other) => other == op || !is_inside(other),
            other => other == Target::Return,
        });
        let (exit, None) = (exits.next()?, exits.next()) else { return None };
        let is_guards = self[guard].kind.regions().any(|arm| arm == exit);
        if !is_guards || self[exit].jump.target != Target::After(op) || !self[exit].ops.is_empty() {
            return None;
        }

        let (test, left, right) = self.comparison(condition, goes_on)?;
        [(test, left, right), (mirrored(test), right, left)].into_iter().find_map(
            |(test, i, end)| {
                let counter = carried.iter().position(|it| it.value == i)?;
                let (Operator::Binary(advance), &[a, b]) =
                    self.pure(self[body].jump.values[counter])?
                else {
                    return None;
                };
                let commutes = matches!(advance, BinaryOperator::Add | BinaryOperator::Multiply);
                let step = if a == i { b } else { Some(a).filter(|_| commutes && b == i)? };
                let are_fixed =
                    [end, step].iter().all(|&it| self.is_invariant(it, &is_inside, MOST_DEPTH));
                are_fixed.then_some(Counted { counter, test, end, advance, step })
            },
        )
    }

    /// The comparison of integers that holds exactly if `condition` is `outcome`.
    fn comparison(
        &self,
        condition: Value,
        outcome: bool,
    ) -> Option<(BinaryOperator, Value, Value)> {
        use BinaryOperator::{Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual};
        match self.pure(condition)? {
            (Operator::Unary(UnaryOperator::LogicalNot), &[inner]) => {
                self.comparison(inner, !outcome)
            }
            (Operator::Binary(test), &[a, b]) if self.integer_type(a).is_some() => {
                let pairs = [(Less, GreaterEqual), (Greater, LessEqual), (Equal, NotEqual)];
                let mut pairs = pairs.into_iter().flat_map(|(x, y)| [(x, y), (y, x)]);
                let (_, opposite) = pairs.find(|pair| pair.0 == test)?;
                Some((if outcome { test } else { opposite }, a, b))
            }
            _ => None,
        }
    }

    fn is_invariant(&self, value: Value, is_inside: &dyn Fn(OpId) -> bool, depth: u32) -> bool {
        let op = match self[value].def {
            Def::Result(op) if is_inside(op) => op,
            Def::Carried(op) => return !is_inside(op),
            _ => return true,
        };
        let mut is_fixed = depth > 0
            && match &self[op].kind {
                Kind::Pure { .. } | Kind::Length { .. } => true,
                Kind::Load { place } => self[place.root].is_read_only(),
                _ => false,
            };
        self[op].kind.uses(|it| is_fixed = is_fixed && self.is_invariant(it, is_inside, depth - 1));
        is_fixed
    }
}

/// The comparison that says of `b` and `a` what `test` says of `a` and `b`.
fn mirrored(test: BinaryOperator) -> BinaryOperator {
    match test {
        BinaryOperator::Less => BinaryOperator::Greater,
        BinaryOperator::Greater => BinaryOperator::Less,
        BinaryOperator::LessEqual => BinaryOperator::GreaterEqual,
        BinaryOperator::GreaterEqual => BinaryOperator::LessEqual,
        other => other,
    }
}
