//! What naga's HLSL gets wrong about subgroups.

use naga::valid::FunctionInfo;
use naga::{
    Binding, BuiltIn, Expression, Function, FunctionArgument, Handle, Module, ScalarKind,
    Statement, SubgroupOperation, Type, TypeInner,
};

use crate::Diagnostic;
use crate::ir::{self, Body, Rewrite};

/// Gives each member of an entry point's structs an argument of its own, if one of them is a subgroup
/// built-in. naga looks for those only among the arguments.
pub(super) fn separate_inputs(module: &mut Module) -> bool {
    use BuiltIn::{NumSubgroups, SubgroupId, SubgroupInvocationId, SubgroupSize};
    let mut changed = false;
    for index in 0..module.entry_points.len() {
        let function = &module.entry_points[index].function;
        let mut all = function.arguments.iter().flat_map(|it| members(module, it.ty));
        if all.any(|member| {
            matches!(
                member.binding,
                Some(Binding::BuiltIn(
                    NumSubgroups | SubgroupId | SubgroupInvocationId | SubgroupSize
                ))
            )
        }) {
            let new = ir::rewrite(function, &mut Separate { module, function });
            (module.entry_points[index].function, changed) = (new, true);
        }
    }
    changed
}

fn members(module: &Module, ty: Handle<Type>) -> &[naga::StructMember] {
    match &module.types[ty].inner {
        TypeInner::Struct { members, .. } => members,
        _ => &[],
    }
}

struct Separate<'a> {
    module: &'a Module,
    function: &'a Function,
}

impl Rewrite for Separate<'_> {
    fn begin(&mut self, body: &mut Body) {
        let add = |body: &mut Body, argument| {
            body.function.arguments.push(argument);
            body.add(Expression::FunctionArgument(body.function.arguments.len() as u32 - 1))
        };
        let values = std::mem::take(&mut body.function.arguments).into_iter().map(|argument| {
            let (ty, members) = (argument.ty, members(self.module, argument.ty));
            if members.is_empty() {
                return add(body, argument);
            }
            let components =
                members.iter().cloned().map(|naga::StructMember { name, ty, binding, .. }| {
                    add(body, FunctionArgument { name, ty, binding })
                });
            let components = components.collect();
            body.add(Expression::Compose { ty, components })
        });
        let values: Vec<_> = values.collect();
        for (old, expression) in self.function.expressions.iter() {
            if let Expression::FunctionArgument(position) = *expression {
                body.replace(old, values[position as usize]);
            }
        }
    }
}

/// Does a subgroup's `&`, `|` and `^` on unsigned integers, the only ones that HLSL has them for.
pub(super) fn unsign_bits(module: &mut Module) -> Result<bool, Diagnostic> {
    if !super::has(module, |statement| bitwise_result(statement).is_some()) {
        return Ok(false);
    }
    let (old, info) = (module.clone(), ir::infer_types(module)?);
    let rewritten = ir::typed_functions(&old, &info).map(|(function, info)| {
        let mut pass = Unsign { module, info, changed: false };
        Some(ir::rewrite(function, &mut pass)).filter(|_| pass.changed)
    });
    let rewritten = rewritten.collect();
    Ok(super::replace(module, rewritten))
}

fn bitwise_result(statement: &Statement) -> Option<Handle<Expression>> {
    use SubgroupOperation::{And, Or, Xor};
    match *statement {
        Statement::SubgroupCollectiveOperation { op: And | Or | Xor, result, .. } => Some(result),
        _ => None,
    }
}

struct Unsign<'a> {
    module: &'a mut Module,
    info: &'a FunctionInfo,
    changed: bool,
}

impl Unsign<'_> {
    /// The type of `value` and its unsigned twin, if it is signed.
    fn types(&mut self, value: Handle<Expression>) -> Option<[Handle<Type>; 2]> {
        let signed = self.info[value].ty.inner_with(&self.module.types).clone();
        let mut unsigned = signed.clone();
        match &mut unsigned {
            TypeInner::Scalar(scalar) | TypeInner::Vector { scalar, .. }
                if scalar.kind == ScalarKind::Sint =>
            {
                scalar.kind = ScalarKind::Uint;
            }
            _ => return None,
        }
        Some([signed, unsigned].map(|inner| ir::add_type(self.module, inner)))
    }
}

impl Rewrite for Unsign<'_> {
    fn statement(&mut self, body: &mut Body, old: &Statement, mut new: Statement) {
        if let Some(old) = bitwise_result(old)
            && let Some([signed, ty]) = self.types(old)
            && let Statement::SubgroupCollectiveOperation { argument, result, .. } = &mut new
        {
            let expr = *result;
            *argument = body.add(Expression::Bitcast { expr: *argument, ty });
            body.function.expressions[expr] = Expression::SubgroupOperationResult { ty };
            body.push(new);
            let value = body.add(Expression::Bitcast { expr, ty: signed });
            body.replace(old, value);
            self.changed = true;
        } else {
            body.push(new);
        }
    }
}
