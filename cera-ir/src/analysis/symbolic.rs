//! Values in the index algebra.
//!
//! An integer becomes a polynomial that equals it modulo the size of its type. Sums and products
//! keep that true as they are. Any other operator needs the value itself, and so takes
//! [`Terms::wrap`] of its operands, which changes nothing where their ranges show no wrap-around.

use std::collections::HashMap;

use naga::{
    BinaryOperator as Op, BuiltIn, Literal, MathFunction, RelationalFunction, Scalar, TypeInner,
    UnaryOperator,
};

use crate::index::{Atom, Cond, Poly, Range, Source, Terms, range_of};
use crate::{Def, Kind, Nest, OpId, Operator, Value, VariableId};

pub(super) struct Symbolic<'a> {
    nest: &'a Nest,
    pub terms: Terms,
    /// The value that each free atom stands for.
    pub atoms: HashMap<Atom, Value>,
    polys: HashMap<Value, Poly>,
    conds: HashMap<Value, Cond>,
    /// The first load of each fixed place in read-only memory. Later ones give the same.
    loads: HashMap<(VariableId, u32, Scalar), Poly>,
    /// Whether to suppose that nothing wraps, and that no division is by 0 or of a negative number.
    pub is_ideal: bool,
}

impl<'a> Symbolic<'a> {
    pub fn new(nest: &'a Nest) -> Self {
        let (terms, atoms, polys, conds, loads) = Default::default();
        Symbolic { nest, terms, atoms, polys, conds, loads, is_ideal: false }
    }

    fn free(&mut self, value: Value, source: Source, range: Range) -> Poly {
        let atom = self.terms.free(source, range);
        self.atoms.insert(atom, value);
        atom.into()
    }

    /// The polynomial of an integer. It is a new atom if nothing else has been made of it.
    pub fn poly(&mut self, value: Value) -> Poly {
        if let Some(known) =
            self.nest.integer(value).map(Poly::from).or_else(|| self.polys.get(&value).cloned())
        {
            return known;
        }
        let (nest, ty) = (self.nest, self.nest.integer_type(value).expect("it is an integer"));
        let origin = nest.origin(value).filter(|it| nest[it.0].is_read_only());
        let place = origin.map(|(root, offset)| (root, offset, ty));
        if let Some(known) = place.and_then(|place| self.loads.get(&place)) {
            return known.clone();
        }
        let size = nest.workgroup_size().map(|size| size.map(i128::from));
        let count = match nest[value].def {
            Def::BuiltIn(BuiltIn::LocalInvocationId, axis) => size[axis],
            Def::BuiltIn(BuiltIn::LocalInvocationIndex, _) => size.into_iter().product(),
            _ => None,
        };
        let source = if place.is_some() { Source::Launch } else { self.source(value) };
        let poly =
            self.free(value, source, count.map_or(range_of(ty), |count| Range::new(0, count - 1)));
        self.loads.extend(place.map(|place| (place, poly.clone())));
        self.polys.insert(value, poly.clone());
        poly
    }

    fn source(&self, value: Value) -> Source {
        match self.nest[value].def {
            Def::Carried(_) => Source::Control,
            Def::Result(op) => match self.nest[op].kind {
                Kind::Length { .. } | Kind::Pure { operator: Operator::Override(_), .. } => {
                    Source::Launch
                }
                ref kind if kind.has_regions() => Source::Control,
                _ => Source::Data,
            },
            _ => Source::Launch,
        }
    }

    /// The integer as the device holds it.
    fn exact(&mut self, value: Value) -> Option<Poly> {
        let range = range_of(self.nest.integer_type(value)?);
        let poly = self.poly(value);
        Some(if self.is_ideal { poly } else { self.terms.wrap(&poly, range) })
    }

    /// The condition that a `bool` is true.
    pub fn cond(&mut self, value: Value) -> Cond {
        if let Def::Literal(Literal::Bool(it)) = self.nest[value].def {
            return it.into();
        }
        self.conds.get(&value).copied().unwrap_or_else(|| {
            let bit = self.free(value, self.source(value), Range::new(0, 1));
            let cond = self.terms.le(1, bit);
            self.conds.insert(value, cond);
            cond
        })
    }

    fn is_bool(&self, value: Value) -> bool {
        *self.nest.ty(value) == TypeInner::Scalar(Scalar::BOOL)
    }

    /// Works out the results of `op`, once those of all ops before it and inside it are.
    pub fn evaluate(&mut self, op: OpId) {
        let nest = self.nest;
        match nest[op].kind {
            Kind::Pure { operator, ref operands } => {
                self.define(nest[op].results[0], operator, operands)
            }
            Kind::If { condition, accept, reject } if nest.guard(op).is_none() => {
                for (position, &result) in nest[op].results.iter().enumerate() {
                    let [a, b] = [accept, reject].map(|arm| nest[arm].jump.values[position]);
                    self.define(result, Operator::Select, &[condition, a, b]);
                }
            }
            _ => {}
        }
    }

    fn define(&mut self, result: Value, operator: Operator, operands: &[Value]) {
        if self.is_bool(result) {
            let cond = self.test(operator, operands);
            self.conds.extend(cond.map(|cond| (result, cond)));
        } else if let Some(ty) = self.nest.integer_type(result) {
            let mut poly = self.number(operator, operands, ty).filter(Poly::is_tame);
            if self.is_ideal {
                // Compilers write `i - 1` as `i + 4294967295`.
                let signed = |by: i128| if by >> 31 == 1 { by - (1 << 32) } else { by };
                poly = poly.map(|poly| poly.map_coefficients(signed));
            }
            self.polys.extend(poly.map(|poly| (result, poly)));
        }
    }

    fn test(&mut self, operator: Operator, operands: &[Value]) -> Option<Cond> {
        if let (Operator::Relational(function), &[vector]) = (operator, operands)
            && let Some((Operator::Compose, parts)) = self.nest.pure(vector)
            && parts.iter().all(|&part| self.is_bool(part))
        {
            let conds: Vec<Cond> = parts.iter().map(|&part| self.cond(part)).collect();
            return match function {
                RelationalFunction::All => Some(self.terms.all(conds)),
                RelationalFunction::Any => Some(self.terms.any(conds)),
                _ => None,
            };
        }
        if operands.iter().all(|&operand| self.is_bool(operand)) {
            let conds: Vec<Cond> = operands.iter().map(|&operand| self.cond(operand)).collect();
            return match (operator, &conds[..]) {
                (Operator::Unary(UnaryOperator::LogicalNot), &[a]) => Some(!a),
                (Operator::Binary(Op::LogicalAnd | Op::And), _) => Some(self.terms.all(conds)),
                (Operator::Binary(Op::LogicalOr | Op::InclusiveOr), _) => {
                    Some(self.terms.any(conds))
                }
                (Operator::Select, &[cond, a, b]) => Some(self.terms.choose_cond(cond, a, b)),
                _ => None,
            };
        }
        let (Operator::Binary(op), &[a, b]) = (operator, operands) else { return None };
        let (a, b) = (self.exact(a)?, self.exact(b)?);
        Some(match op {
            Op::Less => self.terms.lt(a, b),
            Op::LessEqual => self.terms.le(a, b),
            Op::Greater => self.terms.lt(b, a),
            Op::GreaterEqual => self.terms.le(b, a),
            Op::Equal => self.terms.eq(a, b),
            Op::NotEqual => !self.terms.eq(a, b),
            _ => return None,
        })
    }

    fn number(&mut self, operator: Operator, operands: &[Value], ty: Scalar) -> Option<Poly> {
        // The coefficients of wider integers would not fit.
        let is_narrow = |&it: &Value| {
            self.is_bool(it) || self.nest.integer_type(it).is_some_and(|it| it.width <= 4)
        };
        if ty.width > 4 || !operands.iter().all(is_narrow) {
            return None;
        }
        Some(match (operator, operands) {
            (Operator::Binary(op), &[a, b]) => self.binary(op, a, b, ty)?,
            (Operator::Unary(UnaryOperator::Negate), &[a]) => -&self.poly(a),
            (Operator::Unary(UnaryOperator::BitwiseNot), &[a]) => -&self.poly(a) - 1,
            (Operator::Convert | Operator::Bitcast, &[a]) => match self.nest.integer_type(a) {
                Some(from) if from.width == ty.width => self.poly(a),
                Some(_) => self.exact(a)?,
                None => {
                    let cond = self.cond(a);
                    self.terms.indicator(cond)
                }
            },
            (Operator::Select, &[cond, a, b]) => {
                let (cond, a, b) = (self.cond(cond), self.poly(a), self.poly(b));
                self.terms.choose(cond, &a, &b)
            }
            (Operator::Math(function @ (MathFunction::Min | MathFunction::Max)), &[a, b]) => {
                let (a, b) = (self.exact(a)?, self.exact(b)?);
                if function == MathFunction::Min {
                    self.terms.min(&a, &b)
                } else {
                    self.terms.max(&a, &b)
                }
            }
            (Operator::Math(MathFunction::Clamp), &[a, low, high]) => {
                let (a, low, high) = (self.exact(a)?, self.exact(low)?, self.exact(high)?);
                let raised = self.terms.max(&a, &low);
                self.terms.min(&raised, &high)
            }
            _ => return None,
        })
    }

    fn binary(&mut self, op: Op, a: Value, b: Value, ty: Scalar) -> Option<Poly> {
        let literal = self.nest.integer(b);
        let power = literal.map(|count| 1i128 << count.rem_euclid(8 * i128::from(ty.width)));
        Some(match op {
            Op::Add => self.poly(a) + self.poly(b),
            Op::Subtract => self.poly(a) - self.poly(b),
            Op::Multiply => self.poly(a) * self.poly(b),
            Op::ShiftLeft => self.poly(a) * power?,
            Op::ShiftRight => {
                let a = self.exact(a)?;
                self.terms.divide(&a, &power?.into()).0
            }
            Op::And => {
                let modulus =
                    literal.map(|mask| mask + 1).filter(|&it| it > 0 && it.count_ones() == 1)?;
                let a = self.poly(a);
                self.terms.divide(&a, &modulus.into()).1
            }
            Op::Divide | Op::Modulo => {
                let (a, b) = (self.exact(a)?, self.exact(b)?);
                if self.is_ideal {
                    let (quotient, remainder) = self.terms.divide(&a, &b);
                    return Some(if op == Op::Divide { quotient } else { remainder });
                }
                let signs = [&a, &b].map(|it| self.terms.not_negative(it));
                let (quotient, remainder) = self.terms.divide_towards_zero(&a, &b, signs);
                // WGSL defines a division by 0, and the algebra does not.
                let by_zero = self.terms.eq(&b, 0);
                match op {
                    Op::Divide => self.terms.choose(by_zero, &a, &quotient),
                    _ => remainder,
                }
            }
            _ => return None,
        })
    }
}
