//! Adds a library of ours, written in WGSL, to a user's module.

use std::collections::HashMap;

use naga::{Block, Expression, Function, Handle, Module, Span, Statement, Type, TypeInner};

/// Copies the functions and variables of `library` into `module`, and returns its functions by name.
///
/// The library has no struct, named constant, override or initialised global.
pub(crate) fn link(module: &mut Module, library: &Module) -> HashMap<String, Handle<Function>> {
    let mut types: Vec<Handle<Type>> = Vec::new();
    for (_, ty) in library.types.iter() {
        let mut ty = ty.clone();
        if let TypeInner::Array { base, .. } | TypeInner::Pointer { base, .. } = &mut ty.inner {
            *base = types[base.index()];
        }
        types.push(module.types.insert(ty, Span::UNDEFINED));
    }
    let globals = library.global_variables.iter().map(|(_, global)| {
        let global = naga::GlobalVariable { ty: types[global.ty.index()], ..global.clone() };
        module.global_variables.append(global, Span::UNDEFINED)
    });
    let globals: Vec<_> = globals.collect();

    // A function may call only those before it, so the library's come first. They keep their handles.
    let mut own = module.functions.take();
    let mut by_name = HashMap::new();
    for (_, function) in library.functions.iter() {
        let mut function = function.clone();
        let arguments = function.arguments.iter_mut().map(|argument| &mut argument.ty);
        let locals = function.local_variables.iter_mut().map(|(_, local)| &mut local.ty);
        let result = function.result.iter_mut().map(|result| &mut result.ty);
        arguments.chain(locals).chain(result).for_each(|ty| *ty = types[ty.index()]);
        for (_, expression) in function.expressions.iter_mut() {
            match expression {
                Expression::GlobalVariable(global) => *global = globals[global.index()],
                Expression::ZeroValue(ty)
                | Expression::Compose { ty, .. }
                | Expression::Bitcast { ty, .. }
                | Expression::AtomicResult { ty, .. } => *ty = types[ty.index()],
                _ => {}
            }
        }
        by_name.insert(
            function.name.clone().unwrap_or_default(),
            module.functions.append(function, Span::UNDEFINED),
        );
    }

    let moved: Vec<_> =
        own.drain().map(|(_, function, span)| module.functions.append(function, span)).collect();
    for function in super::functions_mut(module).skip(library.functions.len()) {
        for (_, expression) in function.expressions.iter_mut() {
            if let Expression::CallResult(callee) = expression {
                *callee = moved[callee.index()];
            }
        }
        move_calls(&mut function.body, &moved);
    }
    by_name
}

fn move_calls(block: &mut Block, moved: &[Handle<Function>]) {
    for statement in block.iter_mut() {
        if let Statement::Call { function, .. } = statement {
            *function = moved[function.index()];
        }
        super::blocks_mut(statement).into_iter().for_each(|inner| move_calls(inner, moved));
    }
}
