//! Runs regions for all lanes at once. Both arms of a branch are written, one after the other.
//!
//! A jump takes its lanes out of the masks until its target ends. There each result is selected by
//! the masks of the jumps that arrive.

use cera_ir::index::Cond;
use cera_ir::{Kind, OpId, Operator, RegionId, Target, Value};
use naga::{Barrier, Literal, Scalar, ScalarKind, TypeInner};

use super::Emitter;
use super::values::Known;
use crate::shape::{Refusal, refuse};

/// The most ops that are written. A driver takes seconds over more.
const MOST_OPS: usize = 80_000;

/// By value and by lane.
pub type Passed = Vec<Vec<Known>>;

pub struct Arrival {
    target: Target,
    pub masks: Vec<Cond>,
    passed: Passed,
}

impl Emitter<'_> {
    pub(super) fn is_idle(&self) -> bool {
        self.masks.iter().all(|&mask| mask == Cond::FALSE)
    }

    /// Runs `region`. If it is the body of a loop and some lane repeats, gives what they carry on.
    pub(super) fn region(&mut self, region: RegionId) -> Result<Option<Passed>, Refusal> {
        let nest = self.nest;
        for &op in &nest[region].ops {
            if self.is_idle() {
                return Ok(None);
            } else if self.out.code.nest().ops.len() > MOST_OPS {
                return refuse("its code would be too long");
            }
            self.op(op)?;
        }
        let jump = &nest[region].jump;
        if self.is_idle() {
            return Ok(None);
        }
        let passed =
            jump.values.iter().map(|&value| self.operand(value)).collect::<Result<_, _>>()?;
        if matches!(jump.target, Target::Repeat(_)) {
            return Ok(Some(passed));
        }
        self.arrivals.push(Arrival { target: jump.target, masks: self.masks.clone(), passed });
        Ok(None)
    }

    fn op(&mut self, op: OpId) -> Result<(), Refusal> {
        let nest = self.nest;
        let results = match &nest[op].kind {
            Kind::Pure { operator, operands } => self.pure(op, *operator, operands)?,
            Kind::Load { place } => self.load(op, place)?,
            Kind::Length { place } => vec![self.length(place); self.lanes.len()],
            Kind::Store { place, value } => return self.store(op, place, *value),
            &Kind::Barrier { memory, waits } => {
                if self.masks.iter().any(|&mask| mask != Cond::TRUE) {
                    return refuse("a barrier is under a condition");
                }
                self.recorder.phase += usize::from(waits && memory.contains(Barrier::WORK_GROUP));
                self.out.code.barrier(memory, waits);
                return self.expect_whole_vectors();
            }
            Kind::If { .. } | Kind::Block { .. } | Kind::Loop { .. } => return self.compound(op),
            Kind::Atomic { .. } => return refuse("it uses atomics"),
            _ => return refuse("it uses textures, subgroups or a uniform load"),
        };
        self.values[nest[op].results[0].index()] = results;
        Ok(())
    }

    fn pure(
        &mut self,
        op: OpId,
        operator: Operator,
        operands: &[Value],
    ) -> Result<Vec<Known>, Refusal> {
        let result = self.nest[op].results[0];
        let mut operands: Passed =
            operands.iter().map(|&it| self.operand(it)).collect::<Result<_, _>>()?;
        if let Operator::Override(item) = operator {
            let id = self.nest.module.overrides[item].id;
            let set = self.shape.overrides.iter().find(|it| Some(it.0) == id).map(|it| it.1);
            let literal = set.and_then(|value| match *self.nest.ty(result) {
                TypeInner::Scalar(Scalar::U32) => Some(Literal::U32(value as u32)),
                TypeInner::Scalar(Scalar::I32) => Some(Literal::I32(value as i32)),
                TypeInner::Scalar(Scalar::BOOL) => Some(Literal::Bool(value != 0.0)),
                _ => None,
            });
            let default = operands.first().map(|it| it[0].clone());
            let default = default.filter(|it| {
                set.is_none() && matches!(it, Known::Int(poly, _) if poly.constant().is_some())
            });
            let known = literal.map(|it| self.out.literal(it)).or(default);
            let known =
                known.unwrap_or_else(|| self.out.apply(operator, &[], self.nest[result].ty));
            return Ok(vec![known; self.lanes.len()]);
        }

        if self.nest.ty(result).scalar_kind() == Some(ScalarKind::Float) {
            self.disguise_operands(op, &mut operands);
        }

        let mut results: Vec<Known> = Vec::new();
        for lane in 0..self.lanes.len() {
            let known = match results.last() {
                Some(last) if operands.iter().all(|it| it[lane] == it[lane - 1]) => last.clone(),
                _ => {
                    let operands: Vec<Known> = operands.iter().map(|it| it[lane].clone()).collect();
                    self.out.apply(operator, &operands, self.nest[result].ty)
                }
            };
            results.push(known);
        }
        Ok(results)
    }

    fn compound(&mut self, op: OpId) -> Result<(), Refusal> {
        let (entry, waiting) = (self.masks.clone(), self.arrivals.len());
        match self.nest[op].kind {
            Kind::If { condition, accept, reject } => {
                let conditions = self.operand(condition)?;
                for (arm, is_accept) in [(accept, true), (reject, false)] {
                    let masks = entry.iter().zip(&conditions).map(|(&mask, condition)| {
                        let &Known::Bool(cond) = condition else {
                            unreachable!("a condition is a `bool`")
                        };
                        self.out.terms.all([mask, if is_accept { cond } else { !cond }])
                    });
                    self.masks = masks.collect();
                    self.region(arm)?;
                }
            }
            Kind::Block { body } => drop(self.region(body)?),
            Kind::Loop { body, .. } => self.repeat(op, body)?,
            _ => unreachable!("it has regions"),
        }

        let arrived = self.arrivals.extract_if(waiting.., |it| it.target == Target::After(op));
        let arrived: Vec<Arrival> = arrived.collect();
        let results = &self.nest[op].results;
        let mut merged: Passed = vec![Vec::new(); results.len()];
        for (lane, &mask) in entry.iter().enumerate() {
            let mut ways: Vec<&Arrival> =
                arrived.iter().filter(|it| it.masks[lane] != Cond::FALSE).collect();
            let masks: Vec<Cond> = ways.iter().map(|it| it.masks[lane]).collect();
            // Unless some jump has gone further, whoever began the op gets behind it.
            let have_left = self.arrivals[waiting..].iter().any(|it| it.masks[lane] != Cond::FALSE);
            self.masks[lane] = if have_left { self.out.terms.any(masks) } else { mask };
            let Some(last) = ways.pop().or(arrived.first()) else { continue };
            let before = self.out.terms.conjuncts(mask);
            for (position, merged) in merged.iter_mut().enumerate() {
                merged.push(ways.iter().rev().fold(
                    last.passed[position][lane].clone(),
                    |later, way| {
                        let mut since = self.out.terms.conjuncts(way.masks[lane]);
                        since.retain(|cond| !before.contains(cond));
                        let cond = self.out.terms.all(since);
                        self.out.select(cond, &way.passed[position][lane], &later)
                    },
                ));
            }
        }
        results.iter().zip(merged).for_each(|(result, lanes)| self.values[result.index()] = lanes);
        Ok(())
    }
}
