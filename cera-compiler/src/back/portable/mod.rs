//! Rewrites valid code that Chrome's or Direct3D's compilers refuse. Each rewrite keeps the meaning, and
//! leaves alone a module that does not need it. `.ci/compilers` puts them to those compilers.
//!
//! | module | what is refused | by |
//! |---|---|---|
//! | `subgroups` | a subgroup built-in in a struct; `&`, `\|` and `^` of a subgroup's signed integers | DXC |
//! | `floats` | a constant expression that gives an infinity or a NaN | Tint |
//! | `returns` | a barrier that depends on the result of a function with several `return`s | FXC |
//! | `bounds` | a barrier in a loop whose bound, a uniform, is also that of an inner loop | FXC |
//! | `components` | a store to a vector or a matrix at a computed index | FXC |
//! | `structs` | the same to an array in a struct | FXC |
//! | `literals` | naga's digits for the largest `f32` | Tint |

mod bounds;
mod components;
mod floats;
pub(super) mod literals;
mod returns;
mod structs;
mod subgroups;
#[cfg(test)]
mod tests;

use naga::{
    AddressSpace, Expression, Function, Handle, LocalVariable, Module, Span, Statement, Type,
    TypeInner,
};

use crate::Diagnostic;
use crate::ir::{self, Body, Index};

/// `module`, which has had its [mends](super::mend), as they all take it, if that is another.
pub(super) fn portable(module: &Module) -> Result<Option<Module>, Diagnostic> {
    let mut new = module.clone();
    let changed = [
        subgroups::separate_inputs(&mut new),
        subgroups::unsign_bits(&mut new)?,
        floats::delay_bits(&mut new)?,
        returns::merge(&mut new),
        bounds::separate(&mut new)?,
        components::select(&mut new)?,
        structs::enclose(&mut new)?,
    ];
    Ok(changed.contains(&true).then_some(new))
}

/// Puts each function that was `rewritten` in its place, in the order of [`ir::functions`], and says
/// whether any was.
fn replace(module: &mut Module, rewritten: Vec<Option<Function>>) -> bool {
    let pairs = ir::functions_mut(module).zip(rewritten);
    pairs.filter_map(|(function, new)| new.map(|new| *function = new)).count() > 0
}

fn has(module: &Module, is_meant: impl Fn(&Statement) -> bool) -> bool {
    let mut all = ir::functions(module).flat_map(|function| ir::statements(&function.body));
    all.any(|(statement, _)| is_meant(statement))
}

fn is_barrier(statement: &Statement) -> bool {
    use Statement::{ControlBarrier, MemoryBarrier, WorkGroupUniformLoad};
    matches!(statement, ControlBarrier(_) | MemoryBarrier(_) | WorkGroupUniformLoad { .. })
}

/// A pointer to a new variable, which is set to `value` here.
fn variable(
    body: &mut Body,
    name: &str,
    ty: Handle<Type>,
    value: Handle<Expression>,
) -> Handle<Expression> {
    let local = LocalVariable { name: Some(name.to_owned()), ty, init: None };
    let local = body.function.local_variables.append(local, Span::UNDEFINED);
    let pointer = body.add(Expression::LocalVariable(local));
    body.push(Statement::Store { pointer, value });
    pointer
}

/// The pointer of each store in `function`.
fn stored_to(function: &Function) -> impl Iterator<Item = Handle<Expression>> {
    ir::statements(&function.body).filter_map(|(statement, _)| match *statement {
        Statement::Store { pointer, .. } => Some(pointer),
        _ => None,
    })
}

/// For each store at a computed index to an invocation's own memory, the type of its variable.
fn computed_stores(module: &Module, function: &Function) -> impl Iterator<Item = Handle<Type>> {
    let is_computed = |&pointer: &Handle<Expression>| {
        ir::steps(function, pointer).any(|step| matches!(step.index, Index::Computed(_)))
    };
    stored_to(function)
        .filter(is_computed)
        .filter_map(|it| own_memory(module, function, ir::root(function, it)))
}

/// The type of the variable that `root` is or points to, if it is an invocation's own.
fn own_memory(
    module: &Module,
    function: &Function,
    root: Handle<Expression>,
) -> Option<Handle<Type>> {
    let (ty, space) = match function.expressions[root] {
        Expression::LocalVariable(local) => {
            (function.local_variables[local].ty, AddressSpace::Function)
        }
        Expression::GlobalVariable(it) => {
            (module.global_variables[it].ty, module.global_variables[it].space)
        }
        Expression::FunctionArgument(at) => {
            match module.types[function.arguments[at as usize].ty].inner {
                TypeInner::Pointer { base, space } => (base, space),
                _ => return None,
            }
        }
        _ => return None,
    };
    matches!(space, AddressSpace::Function | AddressSpace::Private).then_some(ty)
}
