//! Rewrites IR that WGSL cannot say, or that naga's writer would say with another meaning.

use std::collections::HashSet;

use naga::proc::Layouter;
use naga::valid::FunctionInfo;
use naga::{Expression, Function, Handle, Module, Scalar, Span, StructMember, Type, TypeInner};

use crate::Diagnostic;
use crate::ir::{self, Body, Rewrite};

/// Wraps in a struct the elements of each array whose stride is wider than WGSL's own, as that of a
/// `float[4]` in a std140 block is.
pub(super) fn pad_arrays(module: &mut Module) -> Result<(), Diagnostic> {
    let mut layouter = Layouter::default();
    layouter
        .update(module.to_ctx())
        .map_err(|error| ir::failure("cannot lay out the shader's types", &error))?;
    let is_wide = |ty: &Type| matches!(ty.inner, TypeInner::Array { base, stride, .. } if stride > layouter[base].to_stride());
    let wide: HashSet<Handle<Type>> =
        module.types.iter().filter(|(_, ty)| is_wide(ty)).map(|(handle, _)| handle).collect();
    if wide.is_empty() {
        return Ok(());
    }

    let info = ir::infer_types(module)?;
    let rewritten = ir::typed_functions(module, &info)
        .map(|(function, info)| {
            ir::rewrite(function, &mut Unwrap { module, function, info, wide: &wide })
        })
        .collect();
    ir::replace_functions(module, rewritten);
    let bound = module.global_variables.iter().filter(|(_, global)| is_shared(global.space));
    for (handle, ty) in bound.map(|(handle, global)| (handle, global.ty)).collect::<Vec<_>>() {
        module.global_variables[handle].ty = ir::map_type(module, ty, &mut |module, inner| {
            if let TypeInner::Array { base, stride, .. } = inner
                && layouter.update(module.to_ctx()).is_ok()
                && *stride > layouter[*base].to_stride()
            {
                let members = vec![StructMember {
                    name: Some("value".to_owned()),
                    ty: *base,
                    binding: None,
                    offset: 0,
                }];
                let inner = TypeInner::Struct { members, span: *stride };
                *base = module
                    .types
                    .insert(Type { name: Some("Padded".to_owned()), inner }, Span::UNDEFINED);
            }
        });
    }
    Ok(())
}

fn is_shared(space: naga::AddressSpace) -> bool {
    use naga::AddressSpace::{Immediate, Storage, Uniform};
    matches!(space, Uniform | Storage { .. } | Immediate)
}

/// Steps into the wrapper after each index into a padded array.
struct Unwrap<'a> {
    module: &'a Module,
    function: &'a Function,
    info: &'a FunctionInfo,
    wide: &'a HashSet<Handle<Type>>,
}

impl Rewrite for Unwrap<'_> {
    fn expression(
        &mut self,
        body: &mut Body,
        old: Handle<Expression>,
        new: Expression,
    ) -> Handle<Expression> {
        let element = body.add(new);
        if let Expression::Access { base, .. } | Expression::AccessIndex { base, .. } =
            self.function.expressions[old]
            && let TypeInner::Pointer { base: array, space } =
                *self.info[base].ty.inner_with(&self.module.types)
            && is_shared(space)
            && self.wide.contains(&array)
        {
            return body.part(element, 0);
        }
        element
    }
}

/// Keeps each `let` of a literal, constant or override a `let`.
///
/// The writer inlines them, and so turns run-time arithmetic into a constant expression, where
/// overflow, a zero divisor or the bits of an infinity are errors.
pub(super) fn pin_named_constants(module: &mut Module) {
    let scalar_of = |module: &Module, expression: &Expression| {
        let ty = match *expression {
            Expression::Literal(literal) => return Some(literal.scalar()),
            Expression::Constant(handle) => module.constants[handle].ty,
            Expression::Override(handle) => module.overrides[handle].ty,
            _ => return None,
        };
        match module.types[ty].inner {
            TypeInner::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    };
    let rewritten: Vec<Option<Function>> = ir::functions(module)
        .map(|function| {
            let named = function.named_expressions.keys();
            let pinned = named.filter_map(|&handle| {
                Some((handle, scalar_of(module, &function.expressions[handle])?))
            });
            let mut pass = Pin { function, pinned: pinned.collect() };
            (!pass.pinned.is_empty()).then(|| ir::rewrite(function, &mut pass))
        })
        .collect();
    for (function, new) in ir::functions_mut(module).zip(rewritten) {
        if let Some(new) = new {
            *function = new;
        }
    }
}

struct Pin<'a> {
    function: &'a Function,
    pinned: Vec<(Handle<Expression>, Scalar)>,
}

impl Rewrite for Pin<'_> {
    fn begin(&mut self, body: &mut Body) {
        for &(old, scalar) in &self.pinned {
            let value = body.copy_of(self.function, old);
            let pinned = body.convert(value, scalar);
            body.replace(old, pinned);
        }
    }
}

/// Makes a `let` of every so many levels of an expression, and says whether there was need to.
///
/// The writer puts each operator in brackets, so a long sum nests more deeply than naga can read.
pub(super) fn name_deep_expressions(module: &mut Module) -> bool {
    const LEVELS: usize = 32;
    let mut named = false;
    for function in ir::functions_mut(module) {
        let mut depths: Vec<usize> = Vec::new();
        for (handle, expression) in function.expressions.iter() {
            let below = ir::operands(expression).map(|operand| depths[operand.index()]).max();
            let mut depth = below.map_or(0, |below| below + 1);
            let is_operator =
                matches!(expression, Expression::Binary { .. } | Expression::Unary { .. });
            if depth >= LEVELS && is_operator {
                function.named_expressions.entry(handle).or_insert_with(|| "part".to_owned());
                (depth, named) = (0, true);
            }
            depths.push(depth);
        }
    }
    named
}
