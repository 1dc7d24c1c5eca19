//! Checks the rules of the IR, on which every analysis relies without looking.

use naga::{Scalar, ScalarKind, Span, TypeInner};

use crate::{Def, Kind, Nest, OpId, Operator, Place, RegionId, Target, Value, part, part_count};

/// A rule of the IR that a nest breaks.
#[derive(Clone, Debug, thiserror::Error)]
#[error("its IR breaks a rule: {rule}")]
pub struct Malformed {
    /// The rule.
    pub rule: &'static str,
    /// The op that breaks it.
    pub span: Span,
}

/// Checks scopes, jumps, and the types of places and φs. Those of operators are naga's to check,
/// when the nest is lowered.
pub fn verify(nest: &Nest) -> Result<(), Malformed> {
    let mut verifier = Verifier {
        nest,
        in_scope: vec![false; nest.values.len()],
        states: vec![State::Ahead; nest.ops.len()],
        span: Span::UNDEFINED,
    };
    verifier.region(nest.body, None)
}

/// How far the walk has come with an op.
#[derive(Clone, Copy, PartialEq)]
enum State {
    Ahead,
    Inside { is_left: bool },
    Behind,
}

struct Verifier<'a> {
    nest: &'a Nest,
    in_scope: Vec<bool>,
    states: Vec<State>,
    span: Span,
}

impl Verifier<'_> {
    fn require(&self, holds: bool, rule: &'static str) -> Result<(), Malformed> {
        if holds { Ok(()) } else { Err(Malformed { rule, span: self.span }) }
    }

    fn sees(&self, value: Value) -> bool {
        self.in_scope[value.index()]
            || !matches!(self.nest[value].def, Def::Result(_) | Def::Carried(_))
    }

    fn define(&mut self, value: Value, def: Def) -> Result<(), Malformed> {
        let is_new = !std::mem::replace(&mut self.in_scope[value.index()], true);
        self.require(is_new && self.nest[value].def == def, "a value is defined once, by its op")
    }

    fn region(&mut self, region: RegionId, owner: Option<OpId>) -> Result<(), Malformed> {
        let nest = self.nest;
        let (ops, jump) = (&nest[region].ops, &nest[region].jump);
        let mut goes_on = true;
        for &op in ops {
            self.require(goes_on, "no op follows one that is never left")?;
            goes_on = self.op(op)?;
        }
        self.require(
            goes_on != (jump.target == Target::Unreachable),
            "only a dead end is unreachable",
        )?;
        let is_loop = owner.filter(|&op| matches!(nest[op].kind, Kind::Loop { .. }));
        let repeats = if let Target::Repeat(op) = jump.target { Some(op) } else { None };
        self.require(is_loop == repeats, "a loop is repeated by its body, and by nothing else")?;
        let phis: Vec<Value> = match jump.target {
            Target::After(op) => {
                let encloses = matches!(self.states[op.index()], State::Inside { .. });
                let is_if = matches!(nest[op].kind, Kind::If { .. });
                self.require(
                    encloses && (!is_if || owner == Some(op)),
                    "a jump leaves an enclosing op",
                )?;
                self.states[op.index()] = State::Inside { is_left: true };
                nest[op].results.clone()
            }
            Target::Repeat(op) => nest.carried(op).iter().map(|it| it.value).collect(),
            Target::Return | Target::Unreachable => Vec::new(),
        };
        self.require(
            jump.values.iter().all(|&value| self.sees(value)),
            "a value is used in its scope",
        )?;
        let fit =
            phis.iter().zip(&jump.values).all(|(&phi, &value)| nest.ty(phi) == nest.ty(value));
        self.require(fit && phis.len() == jump.values.len(), "a jump has its target's types")?;
        for &op in ops {
            nest[op].results.iter().for_each(|result| self.in_scope[result.index()] = false);
        }
        Ok(())
    }

    /// Returns whether control can get behind `op`.
    fn op(&mut self, op: OpId) -> Result<bool, Malformed> {
        let nest = self.nest;
        let (kind, results) = (&nest[op].kind, &nest[op].results);
        self.span = nest[op].span;
        self.require(self.states[op.index()] == State::Ahead, "an op is in one region")?;
        let mut sees_all = true;
        kind.uses(|value| sees_all &= self.sees(value));
        self.require(sees_all, "a value is used in its scope")?;
        self.require(self.is_well_typed(op), "an op has operands and results of its types")?;

        let has_regions = kind.has_regions();
        self.states[op.index()] = State::Inside { is_left: !has_regions };
        if has_regions {
            nest.carried(op).iter().try_for_each(|it| self.define(it.value, Def::Carried(op)))?;
            kind.regions().try_for_each(|region| self.region(region, Some(op)))?;
            nest.carried(op).iter().for_each(|it| self.in_scope[it.value.index()] = false);
        }
        let state = std::mem::replace(&mut self.states[op.index()], State::Behind);
        results.iter().try_for_each(|&result| self.define(result, Def::Result(op)))?;
        Ok(state == State::Inside { is_left: true })
    }

    fn is_well_typed(&self, op: OpId) -> bool {
        let nest = self.nest;
        let result = match nest[op].results[..] {
            [result] => Some(nest.ty(result)),
            _ => None,
        };
        let holds = |place, ty: &TypeInner| {
            self.type_of(place).is_some_and(|own| match own {
                TypeInner::Atomic(scalar) => *ty == TypeInner::Scalar(scalar),
                own => own == *ty,
            })
        };
        match &nest[op].kind {
            Kind::Load { place } => result.is_some_and(|ty| holds(place, ty)),
            Kind::Store { place, value } => holds(place, nest.ty(*value)),
            Kind::Pure { operator: Operator::Compose, operands } => {
                result.and_then(part_count) == Some(operands.len() as u32)
            }
            Kind::Pure { .. } => result.is_some(),
            Kind::If { condition, .. } => *nest.ty(*condition) == TypeInner::Scalar(Scalar::BOOL),
            Kind::Loop { carried, .. } => {
                carried.iter().all(|it| nest.ty(it.value) == nest.ty(it.start))
            }
            other => other.place().is_none_or(|place| self.type_of(place).is_some()),
        }
    }

    fn type_of(&self, place: &Place) -> Option<TypeInner> {
        let nest = self.nest;
        let whole = nest.module.types[nest[place.root].ty].inner.clone();
        place.path.iter().try_fold(whole, |ty, step| {
            let member = match (&ty, nest.ty(step.index).scalar_kind()?) {
                (TypeInner::Struct { .. }, _) => nest.position(step.index)?,
                (_, ScalarKind::Uint | ScalarKind::Sint) => 0,
                _ => return None,
            };
            Some(part(&nest.module, &ty, member)?.1)
        })
    }
}
