//! Keeps from the driver what it could not see in the kernel as written.
//!
//! Drivers fold and fuse float arithmetic, and round differently when they do:
//!
//! ```text
//! x / f32(n)                  becomes a product with another reciprocal, once n is a literal
//! exp(f32(k))                 is worked out on the host, once the loop over k is written out
//! 0.0 + a*b + c*d             loses its zero, and then either product may be the one that is fused
//! x[k] - sum / n              is fused too, once no loop lies between the quotient and the difference
//! ```
//!
//! So such a value is joined with a zero that only the launch knows: a param, less its value.

use std::collections::{BTreeSet, HashSet};

use cera_ir::{Def, Kind, Nest, OpId, Operator, Target, Value};
use naga::{BinaryOperator, ScalarKind};

use super::Emitter;
use super::values::Known;

/// Whether the driver cannot work out the integers that `pending` come from, even if it unrolls loops.
fn are_unknown(nest: &Nest, mut pending: Vec<Value>) -> bool {
    let mut seen = HashSet::new();
    while let Some(value) = pending.pop() {
        match nest[value].def {
            _ if nest.ty(value).scalar_kind() == Some(ScalarKind::Float) || !seen.insert(value) => {
            }
            Def::Result(op) => match &nest[op].kind {
                Kind::Pure { operands, .. } => pending.extend(operands),
                kind if kind.has_regions() => {
                    let jumps = nest.jumps_to(Target::After(op)).into_iter();
                    pending.extend(jumps.flat_map(|it| nest[it].jump.values.iter().copied()));
                    kind.uses(|it| pending.push(it));
                }
                _ => return true,
            },
            Def::Carried(op) => {
                pending.extend(
                    nest.carried(op).iter().filter(|it| it.value == value).map(|it| it.start),
                );
                pending.extend(exit_tests(nest, op));
            }
            Def::BuiltIn(..) => return true,
            _ => {}
        }
    }
    false
}

/// The conditions of the guards in the body of the loop `op`.
fn exit_tests(nest: &Nest, op: OpId) -> impl Iterator<Item = Value> {
    let ops = nest[op].kind.regions().flat_map(|body| &nest[body].ops);
    ops.filter_map(|&it| Some(nest.guard(it)?.0))
}

impl Emitter<'_> {
    /// Disguises the constant integers among the `operands` of `op`, which gives floats.
    pub(super) fn disguise_operands(&mut self, op: OpId, operands: &mut [Vec<Known>]) {
        let (Some(zero), Kind::Pure { operands: old, .. }) =
            (&self.hidden_zero, &self.nest[op].kind)
        else {
            return;
        };
        for (&old, lanes) in old.iter().zip(operands) {
            let is_constant =
                |it: &Known| matches!(it, Known::Int(poly, _) if poly.constant().is_some());
            if lanes.iter().any(is_constant) && are_unknown(self.nest, vec![old]) {
                for lane in lanes.iter_mut().filter(|it| is_constant(it)) {
                    if let Known::Int(poly, _) = lane {
                        *poly = &*poly + zero;
                    }
                }
            }
        }
    }

    /// Whether the loop `op` is being written with a count that the driver did not have before.
    fn reveals(&self, op: OpId) -> bool {
        self.plan.is_some()
            && !self.is_dry
            && are_unknown(self.nest, exit_tests(self.nest, op).collect())
    }

    /// Disguises the products from before the loop `op` that it adds to something. Gives what they were.
    pub(super) fn disguise_products(&mut self, op: OpId) -> Vec<(Value, Vec<Known>)> {
        use BinaryOperator::{Add, Divide, Multiply, Subtract};
        let (nest, mut made, mut terms) = (self.nest, HashSet::new(), BTreeSet::new());
        for body in nest[op].kind.regions().filter(|_| self.reveals(op)) {
            nest.walk(body, &mut |inner| {
                made.extend(nest[inner].results.iter().copied());
                if let Kind::Pure { operator: Operator::Binary(Add | Subtract), operands } =
                    &nest[inner].kind
                {
                    terms.extend(operands.iter().copied());
                }
            });
        }
        terms.retain(|it| {
            !made.contains(it)
                && matches!(nest.pure(*it), Some((Operator::Binary(Multiply | Divide), _)))
        });
        let disguise = |term: Value| {
            let lanes = self.values[term.index()].clone();
            self.values[term.index()] = lanes.iter().map(|it| self.less_zero(it)).collect();
            (term, lanes)
        };
        terms.into_iter().map(disguise).collect()
    }

    /// Disguises the constant floats with which the loop `op` `starts`.
    pub(super) fn disguise_starts(&mut self, op: OpId, starts: &mut [Vec<Known>]) {
        if self.reveals(op) {
            let mut held = std::mem::take(&mut self.held);
            for known in starts.iter_mut().chain(held.iter_mut().map(|it| &mut it.1)).flatten() {
                *known = self.disguised(known);
            }
            self.held = held;
        }
    }

    /// `known`, with each float in it that is a constant disguised.
    fn disguised(&mut self, known: &Known) -> Known {
        let value = match known {
            Known::Parts(parts, ty) => {
                return Known::Parts(parts.iter().map(|it| self.disguised(it)).collect(), *ty);
            }
            &Known::Opaque(value) => value,
            _ => return known.clone(),
        };
        let nest = self.out.code.nest();
        match (nest[value].def, nest[value].ty, cera_ir::part_count(nest.ty(value))) {
            (Def::Literal(_), ..) => self.less_zero(known),
            (Def::Zero | Def::Constant(_), ty, Some(count)) => {
                let parts = (0..count).map(|index| {
                    let part = self.out.code.builder.known_part(value, index);
                    let part = part
                        .map(|it| self.out.known(it))
                        .unwrap_or_else(|| self.out.part(known, index));
                    self.disguised(&part)
                });
                Known::Parts(parts.collect(), ty)
            }
            _ => known.clone(),
        }
    }

    /// If `known` is a float or a vector of them, that less the hidden zero. Even -0.0 stays as it is.
    fn less_zero(&mut self, known: &Known) -> Known {
        let (&Known::Opaque(value), Some(zero)) = (known, &self.hidden_zero) else {
            return known.clone();
        };
        let (ty, inner) = (self.out.code.nest()[value].ty, self.out.code.nest().ty(value));
        let Some((size, scalar)) =
            inner.vector_size_and_scalar().filter(|it| it.1.kind == ScalarKind::Float)
        else {
            return known.clone();
        };
        let (zero, code) = (self.out.word(zero), &mut self.out.code);
        let float = code.scalar(scalar);
        let zero = code.pure(Operator::Convert, vec![zero], float);
        let zero =
            size.map_or(zero, |size| code.pure(Operator::Compose, vec![zero; size as usize], ty));
        Known::Opaque(code.pure(Operator::Binary(BinaryOperator::Subtract), vec![value, zero], ty))
    }
}
