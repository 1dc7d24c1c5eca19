//! The code's constants and overrides, as the contract's expressions.

use std::collections::BTreeSet;

use cera_contract::{Expr, Override, Scalar};
use naga::{ArraySize, Expression, Handle, Literal, Module, TypeInner};

use super::code::Code;
use super::layout;
use crate::arithmetic::{self, Integer};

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
    arithmetic::global(module, handle, &|item| item.name.clone()).and_then(Integer::into_expr)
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
