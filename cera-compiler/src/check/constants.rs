//! The code's constants and overrides, as the contract's expressions.

use std::collections::BTreeSet;

use cera_contract::{Expr, Op, Override, Scalar};
use naga::{
    ArraySize, BinaryOperator, Expression, Handle, Literal, MathFunction, Module, TypeInner,
};

use super::code::Code;
use super::layout;

/// The most nodes of an override's expression that are translated.
const MAX_NODES: usize = 256;

/// The value of an integer literal.
pub(super) fn integer(expression: &Expression) -> Option<i128> {
    Some(match *expression {
        Expression::Literal(Literal::U32(value)) => value.into(),
        Expression::Literal(Literal::I32(value)) => value.into(),
        Expression::Literal(Literal::U16(value)) => value.into(),
        Expression::Literal(Literal::I16(value)) => value.into(),
        Expression::Literal(Literal::U64(value)) => value.into(),
        Expression::Literal(Literal::I64(value) | Literal::AbstractInt(value)) => value.into(),
        Expression::Literal(Literal::Bool(value)) => value.into(),
        _ => return None,
    })
}

fn number(module: &Module, handle: Handle<Expression>) -> Option<f64> {
    match module.global_expressions[handle] {
        Expression::Literal(Literal::F32(value)) => Some(value.into()),
        Expression::Literal(Literal::F16(value)) => Some(value.into()),
        Expression::Literal(Literal::F64(value) | Literal::AbstractFloat(value)) => Some(value),
        Expression::ZeroValue(_) => Some(0.0),
        Expression::Constant(constant) => number(module, module.constants[constant].init),
        ref other => integer(other).map(|value| value as f64),
    }
}

/// An integer expression of the module's scope. Named overrides stay symbols.
pub(super) fn expr(module: &Module, handle: Handle<Expression>) -> Option<Expr> {
    translate(module, handle, &mut 0)
}

fn translate(module: &Module, handle: Handle<Expression>, nodes: &mut usize) -> Option<Expr> {
    *nodes += 1;
    if *nodes > MAX_NODES {
        return None;
    }
    let mut inner = |handle| translate(module, handle, nodes);
    let (op, left, right) = match module.global_expressions[handle] {
        Expression::ZeroValue(_) => return Some(Expr::Int(0)),
        Expression::Constant(constant) => return inner(module.constants[constant].init),
        Expression::As { expr, target } if target.kind != naga::ScalarKind::Float => {
            return inner(expr);
        }
        Expression::Override(item) => {
            let item = &module.overrides[item];
            return item.name.as_ref().map(Expr::symbol).or_else(|| inner(item.init?));
        }
        Expression::Math { fun: MathFunction::Min, arg, arg1, .. } => (Op::Min, arg, arg1?),
        Expression::Math { fun: MathFunction::Max, arg, arg1, .. } => (Op::Max, arg, arg1?),
        Expression::Binary {
            op: op @ (BinaryOperator::ShiftLeft | BinaryOperator::ShiftRight),
            left,
            right,
        } => {
            let power = 1i128.checked_shl(
                u32::try_from(inner(right)?.constant()?).ok().filter(|&by| by < 64)?,
            )?;
            let op = if op == BinaryOperator::ShiftLeft { Op::Mul } else { Op::Div };
            return Some(Expr::binary(op, inner(left)?, Expr::Int(power)));
        }
        Expression::Binary { op, left, right } => {
            let op = match op {
                BinaryOperator::Add => Op::Add,
                BinaryOperator::Subtract => Op::Sub,
                BinaryOperator::Multiply => Op::Mul,
                BinaryOperator::Divide => Op::Div,
                BinaryOperator::Modulo => Op::Rem,
                _ => return None,
            };
            (op, left, right)
        }
        ref other => return integer(other).map(Expr::Int),
    };
    Some(Expr::binary(op, inner(left)?, inner(right)?))
}

/// An override that the caller can set. There is none for one that the code derives from others.
pub(super) fn settable(module: &Module, item: &naga::Override) -> Option<Override> {
    let default = match item.init {
        Some(init) => Some(number(module, init)?),
        None => None,
    };
    let ty: Scalar = layout::scalar(module.types[item.ty].inner.scalar()?)?;
    Some(Override { name: item.name.clone()?, id: item.id?, ty, default })
}

/// The overrides that the entry point depends on.
pub(super) fn used_overrides(code: &Code<'_>) -> BTreeSet<Handle<naga::Override>> {
    let module = code.module;
    let mut overrides = Vec::new();
    let mut pending: Vec<Handle<Expression>> = module.entry_points[code.entry.index]
        .workgroup_size_overrides
        .iter()
        .flatten()
        .flatten()
        .copied()
        .collect();
    for (_, global) in code.globals() {
        pending.extend(global.init);
        if let TypeInner::Array { size: ArraySize::Pending(size), .. } =
            module.types[global.ty].inner
        {
            overrides.push(size);
        }
    }
    for (_, expression) in code.bodies.iter().flat_map(|body| body.function.expressions.iter()) {
        if let Expression::Override(item) = *expression {
            overrides.push(item);
        }
    }
    let (mut used, mut seen) = (BTreeSet::new(), BTreeSet::new());
    loop {
        for item in overrides.drain(..) {
            used.insert(item);
            pending.extend(module.overrides[item].init);
        }
        let Some(handle) = pending.pop() else { return used };
        if !seen.insert(handle) {
            continue;
        }
        match module.global_expressions[handle] {
            Expression::Override(item) => overrides.push(item),
            Expression::Compose { ref components, .. } => pending.extend(components),
            Expression::Splat { value: one, .. }
            | Expression::Swizzle { vector: one, .. }
            | Expression::AccessIndex { base: one, .. }
            | Expression::Unary { expr: one, .. }
            | Expression::As { expr: one, .. }
            | Expression::Bitcast { expr: one, .. }
            | Expression::Relational { argument: one, .. } => pending.push(one),
            Expression::Access { base: left, index: right }
            | Expression::Binary { left, right, .. } => pending.extend([left, right]),
            Expression::Select { condition, accept, reject } => {
                pending.extend([condition, accept, reject])
            }
            Expression::Math { arg, arg1, arg2, arg3, .. } => {
                pending.extend([Some(arg), arg1, arg2, arg3].into_iter().flatten())
            }
            _ => {}
        }
    }
}
