//! Floats that are made from constant bits, as `bitcast<f32>(0xff800000u)` is.
//!
//! WGSL evaluates such an expression when it compiles, and an infinity or a NaN is then an error. naga
//! leaves it for run time, and so does everyone once the bits have gone through a variable.

use std::collections::{HashMap, HashSet};

use naga::{
    Expression, Function, Handle, MathFunction, Module, Scalar, ScalarKind, Type, TypeInner,
};

use crate::Diagnostic;
use crate::ir::{self, Body, Rewrite};

pub(super) fn delay_bits(module: &mut Module) -> Result<bool, Diagnostic> {
    let found: Vec<_> = ir::functions(module).map(|function| find(module, function)).collect();
    if found.iter().all(Vec::is_empty) {
        return Ok(false);
    }
    let (old, info) = (module.clone(), ir::infer_types(module)?);
    let rewritten = ir::typed_functions(&old, &info).zip(found).map(|((function, info), found)| {
        let typed = found.into_iter().map(|(float, bits)| {
            (float, ir::add_type(module, info[bits].ty.inner_with(&old.types).clone()))
        });
        let mut pass = Delay(typed.collect());
        (!pass.0.is_empty()).then(|| ir::rewrite(function, &mut pass))
    });
    let rewritten = rewritten.collect();
    Ok(super::replace(module, rewritten))
}

/// Each such float that may not be finite, and its bits.
fn find(module: &Module, function: &Function) -> Vec<(Handle<Expression>, Handle<Expression>)> {
    let (mut constant, mut found) = (HashSet::new(), Vec::new());
    for (handle, expression) in function.expressions.iter() {
        if !ir::is_constant(expression, &constant) {
            continue;
        }
        match *expression {
            Expression::Math { fun: MathFunction::Unpack2x16float, arg, .. } => {
                found.push((handle, arg))
            }
            Expression::Bitcast { expr, ty }
                if may_not_be_finite(module, &function.expressions[expr], ty) =>
            {
                found.push((handle, expr));
            }
            // A `let` is a run-time value.
            _ if function.named_expressions.contains_key(&handle) => {}
            _ => _ = constant.insert(handle),
        }
    }
    found
}

fn may_not_be_finite(module: &Module, bits: &Expression, ty: Handle<Type>) -> bool {
    match (&module.types[ty].inner, ir::integer(module, bits)) {
        (TypeInner::Scalar(Scalar::F32), Some(bits)) => !f32::from_bits(bits as u32).is_finite(),
        (inner, _) => inner.scalar_kind() == Some(ScalarKind::Float),
    }
}

/// The floats, each with the type of its bits.
struct Delay(HashMap<Handle<Expression>, Handle<Type>>);

impl Rewrite for Delay {
    fn expression(
        &mut self,
        body: &mut Body,
        old: Handle<Expression>,
        mut new: Expression,
    ) -> Handle<Expression> {
        if let Some(&ty) = self.0.get(&old)
            && let Expression::Bitcast { expr: bits, .. } | Expression::Math { arg: bits, .. } =
                &mut new
        {
            let pointer = super::variable(body, "bits", ty, *bits);
            *bits = body.add(Expression::Load { pointer });
        }
        body.add(new)
    }
}
