//! Passes no pointer to a part of a variable to a function, which naga cannot write as SPIR-V.
//!
//! The part is copied to a variable of its own and back. WGSL's rules on aliasing hide that.

use naga::{
    AddressSpace, Arena, Expression, Function, GlobalVariable, LocalVariable, Module, Span,
    Statement, TypeInner,
};

use crate::ir::{self, Body, Rewrite};

/// Whether there was such a pointer.
pub(super) fn copy_parts(module: &mut Module) -> bool {
    let arguments = || module.functions.iter().flat_map(|(_, function)| &function.arguments);
    if !arguments().any(|it| matches!(module.types[it.ty].inner, TypeInner::Pointer { .. })) {
        return false;
    }
    let mut globals = module.global_variables.clone();
    let rewritten: Vec<Option<Function>> = ir::functions(module)
        .map(|function| {
            let mut pass = Lend { module, function, globals: &mut globals, has_copied: false };
            Some(ir::rewrite(function, &mut pass)).filter(|_| pass.has_copied)
        })
        .collect();
    let changed = rewritten.iter().any(Option::is_some);
    module.global_variables = globals;
    for (function, new) in ir::functions_mut(module).zip(rewritten) {
        if let Some(new) = new {
            *function = new;
        }
    }
    changed
}

struct Lend<'a> {
    module: &'a Module,
    function: &'a Function,
    globals: &'a mut Arena<GlobalVariable>,
    has_copied: bool,
}

impl Lend<'_> {
    /// A new variable that a `pointer` of this type can point to.
    fn stand_in(&mut self, body: &mut Body, pointer: &TypeInner) -> Option<Expression> {
        let (&TypeInner::Pointer { base: ty, space }, name) = (pointer, Some("lent".to_owned()))
        else {
            return None;
        };
        match space {
            AddressSpace::Function => {
                let local = LocalVariable { name, ty, init: None };
                Some(Expression::LocalVariable(
                    body.function.local_variables.append(local, Span::UNDEFINED),
                ))
            }
            AddressSpace::Private => {
                let memory_decorations = naga::MemoryDecorations::empty();
                let global = GlobalVariable {
                    name,
                    space,
                    binding: None,
                    ty,
                    init: None,
                    memory_decorations,
                };
                Some(Expression::GlobalVariable(self.globals.append(global, Span::UNDEFINED)))
            }
            _ => None,
        }
    }
}

impl Rewrite for Lend<'_> {
    fn statement(&mut self, body: &mut Body, old: &Statement, mut new: Statement) {
        let copy = |body: &mut Body, from, pointer| {
            let value = body.add(Expression::Load { pointer: from });
            body.push(Statement::Store { pointer, value });
        };
        let mut lent = Vec::new();
        if let (
            Statement::Call { function, arguments: given, .. },
            Statement::Call { arguments, .. },
        ) = (old, &mut new)
        {
            let parameters = &self.module.functions[*function].arguments;
            for ((&given, argument), parameter) in given.iter().zip(arguments).zip(parameters) {
                if matches!(
                    self.function.expressions[given],
                    Expression::Access { .. } | Expression::AccessIndex { .. }
                ) && let Some(variable) =
                    self.stand_in(body, &self.module.types[parameter.ty].inner)
                {
                    let variable = body.add(variable);
                    copy(body, *argument, variable);
                    lent.push((variable, std::mem::replace(argument, variable)));
                }
            }
        }
        body.push(new);
        self.has_copied |= !lent.is_empty();
        lent.into_iter().for_each(|(variable, part)| copy(body, variable, part));
    }
}
