//! Rewrites IR that WGSL cannot say, or that naga's writer would say with another meaning.

use naga::{Expression, Function, GlobalVariable, Handle, Module, Scalar, Statement, TypeInner};

use crate::ir::{self, Body, Rewrite};

/// Sets in each entry point the private variables that start as an expression of overrides, on
/// which the writer panics.
pub(super) fn initialise_in_entry_points(module: &mut Module) {
    let arena = &module.global_expressions;
    let mut is_writable: Vec<bool> = Vec::new();
    for (_, expression) in arena.iter() {
        let is_value = expression.needs_pre_emit()
            || matches!(expression, Expression::Compose { .. } | Expression::Splat { .. });
        is_writable
            .push(is_value && ir::operands(expression).all(|operand| is_writable[operand.index()]));
    }
    let computed = module.global_variables.iter_mut().filter_map(|(handle, global)| {
        Some((handle, global.init.take_if(|init| !is_writable[init.index()])?))
    });
    let mut pass = Initialise { arena, computed: computed.collect() };
    if pass.computed.is_empty() {
        return;
    }
    for entry in &mut module.entry_points {
        entry.function = ir::rewrite(&entry.function, &mut pass);
    }
}

struct Initialise<'a> {
    arena: &'a naga::Arena<Expression>,
    computed: Vec<(Handle<GlobalVariable>, Handle<Expression>)>,
}

impl Rewrite for Initialise<'_> {
    fn begin(&mut self, body: &mut Body) {
        for &(global, init) in &self.computed {
            let pointer = body.add(Expression::GlobalVariable(global));
            let value = body.import(self.arena, init);
            body.push(Statement::Store { pointer, value });
        }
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
