//! Declarations that naga's writer leaves out.

use std::collections::HashMap;

use naga::valid::FunctionInfo;
use naga::{Expression, Handle, Module, Scalar, Span, Statement, Type, TypeInner};

use crate::Diagnostic;
use crate::ir::{self, Body, Rewrite};

/// Adds to the module's types those that need an `enable`, which the writer looks for only there.
pub(super) fn extensions(module: &mut Module) {
    let in_functions = ir::functions(module).flat_map(|function| function.expressions.iter());
    let needed =
        in_functions.chain(module.global_expressions.iter()).filter_map(|(_, expression)| {
            let scalar = match *expression {
                Expression::Literal(literal) => literal.scalar(),
                Expression::As { target, .. } => target,
                Expression::CooperativeLoad { columns, rows, role, .. } => {
                    return Some(TypeInner::CooperativeMatrix {
                        columns,
                        rows,
                        scalar: Scalar::F32,
                        role,
                    });
                }
                _ => return None,
            };
            (scalar.width == 2 || scalar == Scalar::F64).then_some(TypeInner::Scalar(scalar))
        });
    for inner in needed.collect::<Vec<_>>() {
        ir::add_type(module, inner);
    }
}

/// Gives a struct of our own to each result of `modf`, `frexp` or a compare-exchange whose type
/// must be written, as that of a `var` must. WGSL's own structs for them have no name.
pub(super) fn result_structs(module: &mut Module) -> Result<(), Diagnostic> {
    let mut twins = HashMap::new();
    let unnamed: Vec<Handle<Type>> =
        module.special_types.predeclared_types.values().copied().collect();
    let holds = |mut ty: Handle<Type>, wanted| loop {
        match module.types[ty].inner {
            TypeInner::Array { base, .. } => ty = base,
            _ => break ty == wanted,
        }
    };
    let written = written_types(module);
    let needed: Vec<_> =
        unnamed.into_iter().filter(|&it| written.iter().any(|&ty| holds(ty, it))).collect();
    if needed.is_empty() {
        return Ok(());
    }
    let info = ir::infer_types(module)?;
    for ty in needed {
        let name = module.types[ty].name.as_ref().map(|name| format!("Kept{name}"));
        let twin = Type { name, inner: module.types[ty].inner.clone() };
        twins.insert(ty, module.types.insert(twin, Span::UNDEFINED));
    }
    let arrays: Vec<_> =
        module.types.iter().map(|(handle, ty)| (handle, ty.inner.clone())).collect();
    for (handle, inner) in arrays {
        if let TypeInner::Array { base, size, stride } = inner
            && let Some(&base) = twins.get(&base)
        {
            twins.insert(handle, ir::add_type(module, TypeInner::Array { base, size, stride }));
        }
    }

    let rewritten = ir::typed_functions(module, &info).map(|(function, info)| {
        let mut function =
            ir::rewrite(function, &mut Twins { module, function, info, twins: &twins });
        for (_, local) in function.local_variables.iter_mut() {
            local.ty = twins.get(&local.ty).copied().unwrap_or(local.ty);
        }
        for (_, expression) in function.expressions.iter_mut() {
            if let Expression::Compose { ty, .. } | Expression::ZeroValue(ty) = expression {
                *ty = twins.get(ty).copied().unwrap_or(*ty);
            }
        }
        function
    });
    let rewritten = rewritten.collect();
    ir::replace_functions(module, rewritten);
    Ok(())
}

/// The types that the writer spells out within functions.
fn written_types(module: &Module) -> Vec<Handle<Type>> {
    let of_function = |function: &naga::Function| {
        let made = function.expressions.iter().filter_map(|(_, expression)| match *expression {
            Expression::Compose { ty, .. } | Expression::ZeroValue(ty) => Some(ty),
            _ => None,
        });
        made.chain(function.local_variables.iter().map(|(_, local)| local.ty)).collect::<Vec<_>>()
    };
    ir::functions(module).flat_map(of_function).collect()
}

/// Copies each such result into its twin.
struct Twins<'a> {
    module: &'a Module,
    function: &'a naga::Function,
    info: &'a FunctionInfo,
    twins: &'a HashMap<Handle<Type>, Handle<Type>>,
}

impl Twins<'_> {
    fn copy(
        &self,
        body: &mut Body,
        old: Handle<Expression>,
        result: Handle<Expression>,
    ) -> Handle<Expression> {
        let twin = self.info[old].ty.handle().and_then(|ty| self.twins.get(&ty));
        let Some(&ty) = twin else { return result };
        let parts = 0..self.module.types[ty].inner.components().unwrap_or(0);
        let components = parts.map(|index| body.part(result, index)).collect();
        body.add(Expression::Compose { ty, components })
    }
}

impl Rewrite for Twins<'_> {
    fn expression(
        &mut self,
        body: &mut Body,
        old: Handle<Expression>,
        new: Expression,
    ) -> Handle<Expression> {
        let is_call = matches!(new, Expression::Math { .. });
        let result = body.add(new);
        if is_call { self.copy(body, old, result) } else { result }
    }

    fn statement(&mut self, body: &mut Body, old: &Statement, new: Statement) {
        body.push(new);
        if let Statement::Atomic { result: Some(old), .. } = *old {
            let result = body.copy_of(self.function, old);
            let copy = self.copy(body, old, result);
            body.replace(old, copy);
        }
    }
}
