//! The walk over the code.

use std::collections::HashMap;
use std::rc::Rc;

use cera_contract::Contract;
use naga::{Literal, MathFunction, Scalar, TypeInner, UnaryOperator};

use super::arithmetic::{Arithmetic, not};
use super::bound::{Bound, Range};
use super::facts::{Arrival, Facts, Int, Known, Step};
use super::inputs;
use super::judge::Iteration;
use crate::termination::{self, MOST_UNROLLED};
use crate::{Def, Kind, Nest, OpId, Operator, RegionId, Target, Value, VariableId};

/// The ops that a walk for termination may visit. Loops that are unrolled within each other
/// multiply them.
const FUEL: u32 = 600_000;

/// What a walk is for.
pub(super) enum Goal {
    /// To show that each loop ends, or else to stop. Only `wanted` values are followed.
    Termination { wanted: Vec<bool> },
    /// To visit each op once, and keep the facts at those that have a place.
    Ranges { facts: HashMap<OpId, Facts> },
}

/// Its methods return `None` when a loop that must be shown to end is not.
pub(super) struct Walk<'a> {
    nest: &'a Nest,
    contract: Option<&'a Contract>,
    params: Vec<VariableId>,
    pub goal: Goal,
    /// By value, what it was when it was last defined.
    pub known: Vec<Known>,
    /// Under these, each loop so far ends.
    pub conditions: Vec<Bound>,
    math: Arithmetic,
    fuel: u32,
}

/// The jumps that leave some code, merged by target.
#[derive(Default)]
pub(super) struct Exits(Vec<(Target, Arrival)>);

impl Exits {
    fn take(&mut self, target: Target) -> Option<Arrival> {
        let position = self.0.iter().position(|exit| exit.0 == target)?;
        Some(self.0.swap_remove(position).1)
    }
}

impl<'a> Walk<'a> {
    pub fn new(nest: &'a Nest, contract: Option<&'a Contract>, goal: Goal) -> Self {
        Walk {
            nest,
            contract,
            params: contract
                .map_or(Vec::new(), |contract| inputs::params_variables(nest, contract)),
            goal,
            known: vec![Known::Nothing; nest.values.len()],
            conditions: Vec::new(),
            math: Arithmetic::default(),
            fuel: FUEL,
        }
    }

    fn absorb(&mut self, exits: &mut Exits, more: Exits) {
        for (target, mut arrival) in more.0 {
            if let Some(earlier) = exits.take(target) {
                arrival = self.math.ids.merge(earlier, arrival);
            }
            exits.0.push((target, arrival));
        }
    }

    pub fn region(&mut self, region: RegionId, mut facts: Facts) -> Option<Exits> {
        let (nest, mut exits) = (self.nest, Exits::default());
        for &op in &nest[region].ops {
            if let Goal::Termination { .. } = self.goal {
                self.fuel = self.fuel.checked_sub(1)?;
            }
            let mut inner = match nest[op].kind {
                Kind::If { condition, accept, reject } => {
                    let (condition, mut both) = (self.value(condition), Exits::default());
                    for (arm, outcome) in [(accept, true), (reject, false)] {
                        if let Some(facts) = facts.given(&condition, outcome) {
                            let one = self.region(arm, facts)?;
                            self.absorb(&mut both, one);
                        }
                    }
                    both
                }
                Kind::Block { body } => self.region(body, facts)?,
                Kind::Loop { ref carried, body } => {
                    let values = carried.iter().map(|it| self.value(it.start)).collect();
                    self.repeat(op, body, Arrival { facts, values })?
                }
                _ => {
                    self.simple(op, &facts);
                    continue;
                }
            };
            let onward = inner.take(Target::After(op));
            self.absorb(&mut exits, inner);
            let Some(onward) = onward else { return Some(exits) };
            nest[op].results.iter().zip(onward.values).for_each(|(&phi, it)| self.define(phi, it));
            facts = onward.facts;
        }
        let jump = &nest[region].jump;
        if let Target::After(_) | Target::Repeat(_) = jump.target {
            let values = jump.values.iter().map(|&value| self.value(value)).collect();
            self.absorb(&mut exits, Exits(vec![(jump.target, Arrival { facts, values })]));
        }
        Some(exits)
    }

    /// The loop `op`: by the termination argument, or failing that iteration by iteration.
    fn repeat(&mut self, op: OpId, body: RegionId, mut entry: Arrival) -> Option<Exits> {
        let kept = self.conditions.len();
        if let Some(exits) = self.any_iteration(op, body, &entry) {
            return Some(exits);
        }
        self.conditions.truncate(kept);
        let mut exits = Exits::default();
        for _ in 0..MOST_UNROLLED {
            let carried = self.nest.carried(op).iter();
            carried.zip(entry.values).for_each(|(carried, it)| self.define(carried.value, it));
            let mut own = self.region(body, entry.facts)?;
            let again = own.take(Target::Repeat(op));
            self.absorb(&mut exits, own);
            let Some(again) = again else { return Some(exits) };
            entry = again;
        }
        None
    }

    fn any_iteration(&mut self, op: OpId, body: RegionId, entry: &Arrival) -> Option<Exits> {
        let now = self.nest.carried(op).iter().map(|carried| {
            let known = self.signedness(carried.value).map_or(Known::Nothing, |signed| {
                let id = self.math.ids.fresh();
                let steps = vec![(id, Step::Add(Range::exactly(0)))];
                Known::Int(Rc::new(Int { id, signed, range: Range::of_type(signed), steps }))
            });
            self.define(carried.value, known.clone());
            known
        });
        let now: Vec<Known> = now.collect();
        let mut exits = self.region(body, entry.facts.clone())?;
        if let (Some(again), Goal::Termination { .. }) =
            (exits.take(Target::Repeat(op)), &self.goal)
        {
            let mut iteration = Iteration { entry, now: &now, again: &again };
            let condition = termination::ends(self.nest, op, &mut iteration)?;
            if condition.constant() != Some(1) && !self.conditions.contains(&condition) {
                self.conditions.push(condition);
            }
        }
        Some(exits)
    }

    /// Whether `value` is an `i32` (true) or a `u32` (false).
    fn signedness(&self, value: Value) -> Option<bool> {
        match *self.nest.ty(value) {
            TypeInner::Scalar(Scalar::I32) => Some(true),
            TypeInner::Scalar(Scalar::U32) => Some(false),
            _ => None,
        }
    }

    fn is_wanted(&self, value: Value) -> bool {
        !matches!(&self.goal, Goal::Termination { wanted } if !wanted[value.index()])
    }

    /// An unknown integer gets an identity, so that guards can bound it.
    fn define(&mut self, value: Value, known: Known) {
        self.known[value.index()] = match (known, self.signedness(value)) {
            _ if !self.is_wanted(value) => Known::Nothing,
            (Known::Nothing, Some(signed)) => self.math.ids.int(signed, Range::of_type(signed)),
            (known, _) => known,
        };
    }

    /// A value that no op defines is worked out at its first use.
    fn value(&mut self, value: Value) -> Known {
        if let Known::Nothing = self.known[value.index()] {
            let known = match self.nest[value].def {
                Def::Literal(Literal::U32(it)) => self.math.literal(false, it.into()),
                Def::Literal(Literal::I32(it)) => self.math.literal(true, it.into()),
                Def::Literal(Literal::Bool(it)) => {
                    Known::Flag(Rc::new([!it, it].map(|possible| possible.then(Facts::default))))
                }
                Def::BuiltIn(which, axis) => {
                    let range = inputs::built_in(self.nest, self.contract, which, axis);
                    self.math.ids.int(false, range.unwrap_or(Range::of_type(false)))
                }
                _ => Known::Nothing,
            };
            self.known[value.index()] = known;
        }
        self.known[value.index()].clone()
    }

    /// An op that has no regions.
    fn simple(&mut self, op: OpId, facts: &Facts) {
        let nest = self.nest;
        if let (Goal::Ranges { facts: kept }, Some(place)) = (&mut self.goal, nest[op].kind.place())
        {
            kept.insert(op, facts.clone());
            place.path.iter().for_each(|step| _ = self.value(step.index));
        }
        let Some(&result) = nest[op].results.first().filter(|&&it| self.is_wanted(it)) else {
            return;
        };
        let signed = self.signedness(result);
        let known = match (signed.and_then(|signed| self.input(op, result, signed)), &nest[op].kind)
        {
            (Some(range), _) => self.math.ids.int(signed == Some(true), range),
            (None, Kind::Pure { operator, operands }) => {
                self.pure(*operator, operands, signed, facts)
            }
            _ => Known::Nothing,
        };
        self.define(result, known);
    }

    /// The range of the integer `result`, if the launch decides it.
    fn input(&self, op: OpId, result: Value, signed: bool) -> Option<Range> {
        match self.nest[op].kind {
            // No back end of wgpu binds more bytes than a `u32` counts.
            Kind::Length { ref place } => match self.nest.steps(place).1 {
                TypeInner::Array { stride, .. } => {
                    Some(Range::new(0, i128::from(u32::MAX.checked_div(stride)?)))
                }
                _ => None,
            },
            Kind::Pure { operator: Operator::Override(item), .. } => {
                inputs::override_value(self.contract?, self.listed(item)?, signed)
            }
            _ => {
                let origin = self.nest.origin(result).filter(|it| self.params.contains(&it.0))?;
                let contract = self.contract?;
                inputs::param(contract, self.nest.param_offset(contract, origin)?, signed)
            }
        }
    }

    /// The contract's entry for an override. A launch sets no other.
    fn listed(&self, item: naga::Handle<naga::Override>) -> Option<&'a cera_contract::Override> {
        let id = self.nest.module.overrides[item].id;
        self.contract?.overrides.iter().find(|listed| Some(listed.id) == id)
    }

    fn pure(
        &mut self,
        operator: Operator,
        operands: &[Value],
        signed: Option<bool>,
        facts: &Facts,
    ) -> Known {
        if operator == Operator::Compose {
            return Known::Nothing;
        }
        let operands: Vec<Known> = operands.iter().map(|&operand| self.value(operand)).collect();
        match (operator, &operands[..], signed) {
            (Operator::Binary(op), [a, b], _) => self.math.binary(op, a, b, facts),
            (Operator::Unary(UnaryOperator::LogicalNot), [Known::Flag(flag)], _) => {
                Known::Flag(Rc::new(not((**flag).clone())))
            }
            (Operator::Convert | Operator::Bitcast, [Known::Int(int)], Some(signed)) => {
                self.math.cast(int, signed, facts)
            }
            (Operator::Select, [_, a, b], _) => self.math.ids.merge_values((a, facts), (b, facts)),
            (
                Operator::Math(function @ (MathFunction::Min | MathFunction::Max)),
                [Known::Int(a), Known::Int(b)],
                _,
            ) => {
                let pick = if function == MathFunction::Min { Bound::min } else { Bound::max };
                let (x, y) = (facts.range(a), facts.range(b));
                self.math.ids.int(a.signed, Range::new(pick(&x.lo, &y.lo), pick(&x.hi, &y.hi)))
            }
            (Operator::Override(item), [default], _)
                if self.contract.is_some() && self.listed(item).is_none() =>
            {
                default.clone()
            }
            _ => Known::Nothing,
        }
    }
}
