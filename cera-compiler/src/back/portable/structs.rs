//! Stores at a computed index to an array in a struct, in an invocation's own memory.
//!
//! FXC has an address for the element only if the variable is itself an array. So each variable of such a
//! struct becomes an array of one, which costs no copy, and `stack.items[i]` becomes `stack[0].items[i]`.
//! Pointers follow, as the mends have left no argument that points to a part of a variable.

use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroU32;

use naga::proc::Layouter;
use naga::{
    AddressSpace, Arena, ArraySize, Expression, Function, Handle, Module, Span, Statement, Type,
    TypeInner,
};

use super::{computed_stores, own_memory};
use crate::Diagnostic;
use crate::ir::{self, Body, Rewrite};

/// Each such struct, and its array.
type Arrays = BTreeMap<Handle<Type>, Handle<Type>>;

pub(super) fn enclose(module: &mut Module) -> Result<bool, Diagnostic> {
    let structs = ir::functions(module).flat_map(|function| computed_stores(module, function));
    let structs: Vec<_> =
        structs.filter(|&ty| matches!(module.types[ty].inner, TypeInner::Struct { .. })).collect();
    if structs.is_empty() {
        return Ok(false);
    }
    let (old, mut layouter) = (module.clone(), Layouter::default());
    layouter
        .update(old.to_ctx())
        .map_err(|error| ir::failure("cannot lay out the shader's types", &error))?;
    let arrays = structs.into_iter().map(|base| {
        let (size, stride) = (ArraySize::Constant(NonZeroU32::MIN), layouter[base].to_stride());
        (base, ir::add_type(module, TypeInner::Array { base, size, stride }))
    });
    let arrays: Arrays = arrays.collect();
    for (_, global) in
        module.global_variables.iter_mut().filter(|it| it.1.space == AddressSpace::Private)
    {
        if let Some(&ty) = arrays.get(&global.ty) {
            let init = global.init.map(|init| array_of(&mut module.global_expressions, ty, init));
            (global.ty, global.init) = (ty, init);
        }
    }
    let rewritten = ir::functions(&old).map(|function| {
        let mut pass = Enclose { old: &old, function, arrays: &arrays, wholes: HashMap::new() };
        let mut new = ir::rewrite(function, &mut pass);
        for argument in &mut new.arguments {
            if let TypeInner::Pointer {
                base,
                space: space @ (AddressSpace::Function | AddressSpace::Private),
            } = old.types[argument.ty].inner
                && let Some(&base) = arrays.get(&base)
            {
                argument.ty = ir::add_type(module, TypeInner::Pointer { base, space });
            }
        }
        new
    });
    let rewritten = rewritten.collect();
    ir::replace_functions(module, rewritten);
    Ok(true)
}

fn array_of(
    arena: &mut Arena<Expression>,
    ty: Handle<Type>,
    only: Handle<Expression>,
) -> Handle<Expression> {
    arena.append(Expression::Compose { ty, components: vec![only] }, Span::UNDEFINED)
}

struct Enclose<'a> {
    old: &'a Module,
    function: &'a Function,
    arrays: &'a Arrays,
    /// For the pointer to each struct, that to its array.
    wholes: HashMap<Handle<Expression>, Handle<Expression>>,
}

impl Rewrite for Enclose<'_> {
    fn begin(&mut self, body: &mut Body) {
        for (local, variable) in self.function.local_variables.iter() {
            let Some(&ty) = self.arrays.get(&variable.ty) else { continue };
            let Function { local_variables, expressions, .. } = &mut body.function;
            let local = &mut local_variables[local];
            (local.ty, local.init) = (ty, local.init.map(|init| array_of(expressions, ty, init)));
        }
        for (old, _) in self.function.expressions.iter() {
            if own_memory(self.old, self.function, old)
                .is_some_and(|ty| self.arrays.contains_key(&ty))
            {
                let whole = body.copy_of(self.function, old);
                let part = body.part(whole, 0);
                body.replace(old, part);
                self.wholes.insert(part, whole);
            }
        }
    }

    fn statement(&mut self, body: &mut Body, _: &Statement, mut new: Statement) {
        if let Statement::Call { arguments, .. } = &mut new {
            arguments.iter_mut().for_each(|it| *it = self.wholes.get(it).copied().unwrap_or(*it));
        }
        body.push(new);
    }
}
