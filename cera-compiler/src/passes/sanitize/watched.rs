//! Which memory has a shadow, and how fine it is.

use std::collections::{HashMap, HashSet};

use cera_contract::{Access, Contract, Shadow};
use naga::valid::ModuleInfo;
use naga::{
    AddressSpace, Barrier, Expression, GlobalVariable, Handle, Module, Statement, Type, TypeInner,
    VectorSize,
};

use crate::ir;

pub(crate) struct Watched {
    /// Each buffer's place among the contract's bindings.
    pub bindings: HashMap<Handle<GlobalVariable>, usize>,
    /// See [`cera_contract::Sanitized`] for these four.
    pub shadows: Vec<Option<Shadow>>,
    pub cell_words: u32,
    pub shared_cell_size: Option<u32>,
    pub shared_cell_words: u32,
    /// How many statements [`is_barrier`] holds of.
    pub barriers: u32,
    /// The workgroup variables in the order of their shadows, each with its own cell size.
    pub shared: Vec<(Handle<GlobalVariable>, u32)>,
}

impl Watched {
    pub fn new(module: &Module, info: &ModuleInfo, contract: &Contract) -> Self {
        // What a function does through a pointer argument cannot be traced to a variable.
        let mut escaped = HashSet::new();
        let (mut storage_barriers, mut barriers) = (false, 0);
        let mut uses: HashMap<Handle<GlobalVariable>, Uses> = HashMap::new();
        for (function, info) in ir::typed_functions(module, info) {
            // Each pointer that is used, and whether it is read.
            let loads =
                function.expressions.iter().filter_map(|(_, expression)| match *expression {
                    Expression::Load { pointer } => Some((pointer, true)),
                    Expression::CooperativeLoad { data, .. } => Some((data.pointer, true)),
                    _ => None,
                });
            let mut pointers: Vec<_> = loads.collect();
            for (statement, _) in ir::statements(&function.body) {
                barriers += u32::from(is_barrier(statement));
                match statement {
                    Statement::Store { pointer, .. } => pointers.push((*pointer, false)),
                    Statement::Atomic { pointer, .. } => pointers.push((*pointer, true)),
                    Statement::CooperativeStore { data, .. } => {
                        pointers.push((data.pointer, false))
                    }
                    Statement::Call { arguments, .. } => {
                        escaped.extend(arguments.iter().filter_map(|&it| global_of(function, it)));
                    }
                    Statement::ControlBarrier(flags) | Statement::MemoryBarrier(flags) => {
                        storage_barriers |= flags.contains(Barrier::STORAGE);
                    }
                    _ => {}
                }
            }
            for (pointer, reads) in pointers {
                let target = info[pointer].ty.inner_with(&module.types).pointer_base_type();
                let Some((global, target)) = global_of(function, pointer).zip(target) else {
                    continue;
                };
                let target = target.inner_with(&module.types);
                let (uses, is_atomic) =
                    (uses.entry(global).or_default(), matches!(target, TypeInner::Atomic(_)));
                uses.unit = uses.unit.into_iter().chain([unit(module, target)]).min();
                uses.is_read |= reads;
                uses.is_read_plainly |= reads && !is_atomic;
                uses.has_atomics |= is_atomic;
            }
        }
        let uses = |global| uses.get(&global).copied().unwrap_or_default();
        let cell_size = |global| uses(global).unit.unwrap_or(4);

        let mut bindings = HashMap::new();
        let shadows = contract.bindings.iter().enumerate().map(|(place, binding)| {
            let global = binding
                .buffer()
                .and(ir::global_at(module, Some((binding.group, binding.index))))?;
            bindings.insert(global, place);
            let (writes, is_output) = (binding.access.writes(), binding.access == Access::Write);
            (!writes || !escaped.contains(&global)).then(|| Shadow {
                cell_size: cell_size(global),
                reads_contents: uses(global).is_read && !is_output,
                has_writers: writes,
                has_readers: writes && uses(global).is_read_plainly,
                is_covered: is_output,
            })
        });
        let shadows = shadows.collect();
        let shared = module
            .global_variables
            .iter()
            .filter(|(_, global)| global.space == AddressSpace::WorkGroup);
        let shared: Vec<_> = shared.map(|(handle, _)| (handle, cell_size(handle))).collect();
        // A writer and a crowd, or for an atomic three crowds.
        let words = shared.iter().map(|&(global, _)| if uses(global).has_atomics { 6 } else { 3 });
        Watched {
            bindings,
            shadows,
            cell_words: 1 + u32::from(storage_barriers),
            shared_cell_size: shared.iter().map(|&(_, size)| size).min(),
            shared_cell_words: words.max().unwrap_or(0),
            barriers,
            shared,
        }
    }
}

/// What the kernel does with one variable.
#[derive(Clone, Copy, Default)]
struct Uses {
    /// The smallest unit in which it is used. A cell is as large.
    unit: Option<u32>,
    is_read: bool,
    is_read_plainly: bool,
    has_atomics: bool,
}

/// Whether `statement` waits for the whole workgroup.
pub(super) fn is_barrier(statement: &Statement) -> bool {
    match *statement {
        Statement::ControlBarrier(flags) => !flags.contains(Barrier::SUB_GROUP),
        Statement::WorkGroupUniformLoad { .. } => true,
        _ => false,
    }
}

/// The global that `pointer` leads into, if it is such a pointer.
pub(super) fn global_of(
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
