//! Which memory has a shadow, and how fine it is.

use std::collections::{HashMap, HashSet};

use cera_contract::Contract;
use naga::valid::ModuleInfo;
use naga::{
    AddressSpace, Barrier, Expression, GlobalVariable, Handle, Module, Statement, Type, TypeInner,
    VectorSize,
};

use crate::ir;

pub(crate) struct Watched {
    /// Each buffer's place among the contract's bindings.
    pub bindings: HashMap<Handle<GlobalVariable>, usize>,
    /// See [`cera_contract::Sanitized`] for these three.
    pub cell_sizes: Vec<Option<u32>>,
    pub cell_words: u32,
    pub shared_cell_size: Option<u32>,
    /// The workgroup variables in the order of their shadows, each with its own cell size.
    pub shared: Vec<(Handle<GlobalVariable>, u32)>,
}

impl Watched {
    pub fn new(module: &Module, info: &ModuleInfo, contract: &Contract) -> Self {
        // What a function does through a pointer argument cannot be traced to a variable.
        let mut escaped = HashSet::new();
        let mut storage_barriers = false;
        // A cell is as large as the smallest unit in which its variable is used.
        let mut units: HashMap<Handle<GlobalVariable>, u32> = HashMap::new();
        for (function, info) in ir::typed_functions(module, info) {
            let loads =
                function.expressions.iter().filter_map(|(_, expression)| match *expression {
                    Expression::Load { pointer } => Some(pointer),
                    Expression::CooperativeLoad { data, .. } => Some(data.pointer),
                    _ => None,
                });
            let mut pointers: Vec<_> = loads.collect();
            ir::statements(&function.body).for_each(|(statement, _)| match statement {
                Statement::Store { pointer, .. } | Statement::Atomic { pointer, .. } => {
                    pointers.push(*pointer)
                }
                Statement::CooperativeStore { data, .. } => pointers.push(data.pointer),
                Statement::Call { arguments, .. } => {
                    escaped.extend(
                        arguments.iter().filter_map(|&argument| global_of(function, argument)),
                    );
                }
                Statement::ControlBarrier(flags) | Statement::MemoryBarrier(flags) => {
                    storage_barriers |= flags.contains(Barrier::STORAGE);
                }
                _ => {}
            });
            for pointer in pointers {
                let target = info[pointer].ty.inner_with(&module.types).pointer_base_type();
                if let Some((global, target)) = global_of(function, pointer).zip(target) {
                    let size = unit(module, target.inner_with(&module.types));
                    units
                        .entry(global)
                        .and_modify(|least| *least = size.min(*least))
                        .or_insert(size);
                }
            }
        }
        let cell_size = |global| units.get(&global).copied().unwrap_or(4);

        let mut bindings = HashMap::new();
        let cell_sizes = contract.bindings.iter().enumerate().map(|(place, binding)| {
            let global = binding
                .buffer()
                .and(ir::global_at(module, Some((binding.group, binding.index))))?;
            bindings.insert(global, place);
            (binding.access.writes() && !escaped.contains(&global)).then(|| cell_size(global))
        });
        let cell_sizes = cell_sizes.collect();
        let shared = module
            .global_variables
            .iter()
            .filter(|(_, global)| global.space == AddressSpace::WorkGroup);
        let shared: Vec<_> = shared.map(|(handle, _)| (handle, cell_size(handle))).collect();
        let shared_cell_size = shared.iter().map(|&(_, size)| size).min();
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
fn global_of(
    function: &naga::Function,
    pointer: Handle<Expression>,
) -> Option<Handle<GlobalVariable>> {
    match function.expressions[ir::root(function, pointer)] {
        Expression::GlobalVariable(global) => Some(global),
        _ => None,
    }
}

/// The most bytes, up to 16, that both the size and the alignment of `ty` are multiples of.
fn unit(module: &Module, ty: &TypeInner) -> u32 {
    let of = |ty: Handle<Type>| unit(module, &module.types[ty].inner);
    let size = match ty {
        TypeInner::Vector { size: VectorSize::Bi | VectorSize::Quad, .. } => {
            Some(ty.size(module.to_ctx()))
        }
        TypeInner::Array { base, .. } => Some(of(*base)),
        TypeInner::Struct { members, .. } => members.iter().map(|member| of(member.ty)).min(),
        TypeInner::Atomic(scalar) => Some(scalar.width.into()),
        other => other.scalar_width().map(u32::from),
    };
    size.unwrap_or(4).min(16)
}
