//! Constants and overrides of the IR.

use cera_contract::{Op, Scalar};
use naga::{
    BinaryOperator, Expression, Handle, Literal, MathFunction, Module, Override, ScalarKind,
    TypeInner, UnaryOperator,
};

use super::Integer;

/// The most nodes that are followed. Overrides that each use the last twice have no end.
const MAX_NODES: usize = 256;

/// The contract's symbol for an override. One that has none is written out.
type Symbol<'a> = &'a dyn Fn(&Override) -> Option<String>;

/// An integer expression of the module's scope, if a contract can express it.
pub(crate) fn global(
    module: &Module,
    handle: Handle<Expression>,
    symbol: Symbol,
) -> Option<Integer> {
    Translator { module, symbol, nodes: 0 }.expression(handle)
}

/// The value of an integer override, if a contract can express it.
pub(crate) fn of_override(
    module: &Module,
    handle: Handle<Override>,
    symbol: Symbol,
) -> Option<Integer> {
    Translator { module, symbol, nodes: 0 }.named(handle)
}

struct Translator<'a> {
    module: &'a Module,
    symbol: Symbol<'a>,
    nodes: usize,
}

impl Translator<'_> {
    fn named(&mut self, handle: Handle<Override>) -> Option<Integer> {
        let item = &self.module.overrides[handle];
        match (self.symbol)(item) {
            Some(name) => Integer::symbol(&name, self.scalar(item.ty)?),
            None => self.expression(item.init?),
        }
    }

    fn scalar(&self, ty: Handle<naga::Type>) -> Option<Scalar> {
        let TypeInner::Scalar(scalar) = self.module.types[ty].inner else { return None };
        integer_type(scalar)
    }

    fn expression(&mut self, handle: Handle<Expression>) -> Option<Integer> {
        self.nodes += 1;
        if self.nodes > MAX_NODES {
            return None;
        }
        let module = self.module;
        match module.global_expressions[handle] {
            Expression::Literal(value) => literal(value),
            Expression::ZeroValue(ty) => Some(Integer::literal(0, Some(self.scalar(ty)?))),
            Expression::Constant(constant) => self.expression(module.constants[constant].init),
            Expression::Override(item) => self.named(item),
            Expression::As { expr, target } => {
                self.expression(expr)?.convert(integer_type(target)?)
            }
            Expression::Bitcast { expr, ty } => self.expression(expr)?.convert(self.scalar(ty)?),
            Expression::Unary { op: UnaryOperator::Negate, expr } => {
                self.expression(expr)?.negated()
            }
            Expression::Math { fun, arg, arg1: Some(second), arg2, .. } => {
                let (a, b) = (self.expression(arg)?, self.expression(second)?);
                match fun {
                    MathFunction::Min => a.apply(Op::Min, b),
                    MathFunction::Max => a.apply(Op::Max, b),
                    MathFunction::Clamp => {
                        a.apply(Op::Max, b)?.apply(Op::Min, self.expression(arg2?)?)
                    }
                    _ => None,
                }
            }
            Expression::Binary { op, left, right } => {
                let (a, b) = (self.expression(left)?, self.expression(right)?);
                match op {
                    BinaryOperator::Add => a.apply(Op::Add, b),
                    BinaryOperator::Subtract => a.apply(Op::Sub, b),
                    BinaryOperator::Multiply => a.apply(Op::Mul, b),
                    BinaryOperator::Divide => a.apply(Op::TruncDiv, b),
                    BinaryOperator::Modulo => a.apply(Op::TruncRem, b),
                    BinaryOperator::ShiftLeft => a.shifted_left(&b),
                    BinaryOperator::ShiftRight => a.shifted_right(&b),
                    BinaryOperator::And => a.masked(&b),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}

fn literal(literal: Literal) -> Option<Integer> {
    let value = match literal {
        Literal::AbstractInt(value) => return Some(Integer::literal(value.into(), None)),
        Literal::Bool(value) => value.into(),
        Literal::U16(value) => value.into(),
        Literal::I16(value) => value.into(),
        Literal::U32(value) => value.into(),
        Literal::I32(value) => value.into(),
        Literal::U64(value) => value.into(),
        Literal::I64(value) => value.into(),
        _ => return None,
    };
    Some(Integer::literal(value, Some(integer_type(literal.scalar())?)))
}

fn integer_type(scalar: naga::Scalar) -> Option<Scalar> {
    crate::ir::scalar(scalar).filter(|_| scalar.kind != ScalarKind::Float)
}
