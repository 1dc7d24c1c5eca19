//! Takes out the prints and asserts, and the work that only fed them.

use std::collections::HashSet;

use naga::compact::{KeepUnused, compact};
use naga::{AddressSpace, Arena, Block, Expression, Function, Module, Span};

use super::liveness::{Node, only_for_prints};
use crate::{Diagnostic, ir};

/// `printing` without them. It declares the same bindings and overrides, as its contract is the same.
///
/// With `inputs_by_use`, the entry point's arguments were made for the built-ins that the source
/// reads, and so are work too.
pub(in crate::passes) fn strip(
    printing: &Module,
    inputs_by_use: bool,
) -> Result<Module, Diagnostic> {
    let dead = only_for_prints(printing, &ir::infer_types(printing)?);
    let mut module = printing.clone();
    for (at, function) in ir::functions_mut(&mut module).enumerate() {
        sweep(&mut function.body, at, &mut 0, &dead);
        function.named_expressions.retain(|&it, _| !dead.contains(&Node::Expression(at, it)));
        drop_locals(function, at, &dead);
    }

    // naga keeps what a named expression mentions. The names are taken away again afterwards.
    let bound = module
        .global_variables
        .iter()
        .filter(|(_, global)| global.binding.is_some() || global.space == AddressSpace::Immediate);
    let interface = bound.map(|(global, _)| Expression::GlobalVariable(global));
    let overrides = module.overrides.iter().map(|(item, _)| Expression::Override(item));
    let entry = &mut module.entry_points[0].function;
    let (named, used) = (entry.named_expressions.len(), arguments_in_use(entry));
    for mention in interface.chain(overrides) {
        let mention = entry.expressions.append(mention, Span::UNDEFINED);
        entry.named_expressions.insert(mention, String::new());
    }
    compact(&mut module, KeepUnused::No);
    let entry = &mut module.entry_points[0].function;
    entry.named_expressions.truncate(named);
    if inputs_by_use {
        drop_arguments(entry, &(&used - &arguments_in_use(entry)));
    }
    Ok(module)
}

/// Removes the dead statements of `block`. `count` numbers them as [`Node::Statement`] does.
fn sweep(block: &mut Block, at: usize, count: &mut usize, dead: &HashSet<Node>) {
    for (mut statement, span) in std::mem::take(block).span_into_iter() {
        let node = Node::Statement(at, *count);
        *count += 1;
        ir::blocks_mut(&mut statement).into_iter().for_each(|it| sweep(it, at, count, dead));
        if !dead.contains(&node) {
            block.push(statement, span);
        }
    }
}

/// naga's compaction keeps every local. An expression that names a dead one is dead itself.
fn drop_locals(function: &mut Function, at: usize, dead: &HashSet<Node>) {
    let mut kept = Arena::new();
    let moved: Vec<_> = (function.local_variables.drain())
        .map(|(old, local, span)| {
            (!dead.contains(&Node::Local(at, old))).then(|| kept.append(local, span))
        })
        .collect();
    function.local_variables = kept;
    for (_, expression) in function.expressions.iter_mut() {
        if let Expression::LocalVariable(local) = expression {
            *local = moved[local.index()].unwrap_or(*local);
        }
    }
}

fn arguments_in_use(function: &Function) -> HashSet<u32> {
    let used = function.expressions.iter().filter_map(|(_, expression)| match *expression {
        Expression::FunctionArgument(position) => Some(position),
        _ => None,
    });
    used.collect()
}

fn drop_arguments(function: &mut Function, unused: &HashSet<u32>) {
    let mut positions = 0..;
    function.arguments.retain(|_| positions.next().is_some_and(|it| !unused.contains(&it)));
    for (_, expression) in function.expressions.iter_mut() {
        if let Expression::FunctionArgument(position) = expression {
            *position -= unused.iter().filter(|&gone| gone < position).count() as u32;
        }
    }
}
