//! Which memory has a shadow, and how fine it is.

use std::collections::{HashMap, HashSet};

use cera_contract::Contract;
use naga::{
    AddressSpace, Barrier, Block, GlobalVariable, Handle, Module, Statement, Type, TypeInner,
};

use crate::ir;

pub(super) struct Watched {
    /// Each buffer's place among the contract's bindings.
    pub bindings: HashMap<Handle<GlobalVariable>, usize>,
    /// See [`cera_contract::Sanitized`] for these three.
    pub cell_sizes: Vec<Option<u32>>,
    pub cell_words: u32,
    pub shared_cell_size: Option<u32>,
    /// The workgroup variables, in the order of their shadows.
    pub shared: Vec<Handle<GlobalVariable>>,
}

impl Watched {
    pub fn new(module: &Module, contract: &Contract) -> Self {
        // What a function does through a pointer argument cannot be traced to a variable.
        let mut escaped = HashSet::new();
        let mut storage_barriers = false;
        let plain = module.functions.iter().map(|(_, function)| function);
        for function in plain.chain(module.entry_points.iter().map(|entry| &entry.function)) {
            visit(&function.body, &mut |statement| match statement {
                Statement::Call { arguments, .. } => {
                    escaped
                        .extend(arguments.iter().filter_map(|&argument| root(function, argument)));
                }
                Statement::ControlBarrier(flags) | Statement::MemoryBarrier(flags) => {
                    storage_barriers |= flags.contains(Barrier::STORAGE);
                }
                _ => {}
            });
        }

        let mut bindings = HashMap::new();
        let cell_sizes = contract.bindings.iter().enumerate().map(|(place, binding)| {
            let global = binding
                .buffer()
                .and(ir::global_at(module, Some((binding.group, binding.index))))?;
            bindings.insert(global, place);
            let watched = binding.access.writes() && !escaped.contains(&global);
            watched.then(|| finest(module, module.global_variables[global].ty))
        });
        let cell_sizes = cell_sizes.collect();
        let shared = module
            .global_variables
            .iter()
            .filter(|(_, global)| global.space == AddressSpace::WorkGroup);
        let shared: Vec<_> = shared.map(|(handle, _)| handle).collect();
        let shared_cell_size =
            shared.iter().map(|&handle| finest(module, module.global_variables[handle].ty)).min();
        Watched {
            bindings,
            cell_sizes,
            cell_words: 1 + u32::from(storage_barriers),
            shared_cell_size,
            shared,
        }
    }
}

/// The global that `pointer` leads into, if it is such a pointer.
fn root(
    function: &naga::Function,
    pointer: Handle<naga::Expression>,
) -> Option<Handle<GlobalVariable>> {
    use naga::Expression::{Access, AccessIndex, GlobalVariable};
    match function.expressions[pointer] {
        GlobalVariable(global) => Some(global),
        Access { base, .. } | AccessIndex { base, .. } => root(function, base),
        _ => None,
    }
}

/// The size of the smallest scalar in `ty`, and at most 4.
fn finest(module: &Module, ty: Handle<Type>) -> u32 {
    let size = match &module.types[ty].inner {
        TypeInner::Array { base, .. } => Some(finest(module, *base)),
        TypeInner::Struct { members, .. } => {
            members.iter().map(|member| finest(module, member.ty)).min()
        }
        other => other.scalar_width().map(u32::from),
    };
    size.unwrap_or(4).min(4)
}

fn visit(block: &Block, each: &mut dyn FnMut(&Statement)) {
    for statement in block {
        each(statement);
        match statement {
            Statement::Block(inner) => visit(inner, each),
            Statement::If { accept: a, reject: b, .. }
            | Statement::Loop { body: a, continuing: b, .. } => {
                visit(a, each);
                visit(b, each);
            }
            Statement::Switch { cases, .. } => {
                cases.iter().for_each(|case| visit(&case.body, each))
            }
            _ => {}
        }
    }
}
