//! Which atomics in workgroup memory need a barrier between them.
//!
//! Updates give one result in any order. A load among them gets a part of that result, and a store
//! among them loses a part: a histogram needs a barrier after its clear, and another before it is
//! read. Two idioms mix them on purpose, and race with nothing:
//!
//! - A *peek* is a load that a write of the same variable follows, with no barrier between. It starts
//!   a compare-and-swap loop, or saves an `atomicMax` that would change nothing.
//! - A store to a variable that is also exchanged releases a *lock*.

use std::collections::HashSet;

use naga::{
    AtomicFunction, Barrier, Expression, Function, GlobalVariable, Handle, Module, Statement,
};

use super::watched::global_of;
use crate::ir;

/// The accesses that need no barrier among themselves, in the order that `checks.wgsl` has.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Crowd {
    Loads,
    Stores,
    Updates,
}

pub(super) struct Atomics {
    /// The variables that are exchanged.
    pub locks: HashSet<Handle<GlobalVariable>>,
}

impl Atomics {
    pub fn new(module: &Module) -> Self {
        let exchanged = ir::functions(module).flat_map(|function| {
            ir::statements(&function.body).filter_map(|(statement, _)| match *statement {
                Statement::Atomic { pointer, fun: AtomicFunction::Exchange { .. }, .. } => {
                    global_of(function, pointer)
                }
                _ => None,
            })
        });
        Atomics { locks: exchanged.collect() }
    }
}

/// The loads of `function` that are peeks, if they are atomic.
pub(super) fn peeks(function: &Function) -> HashSet<Handle<Expression>> {
    let (mut peeks, mut since_barrier) = (HashSet::new(), Vec::new());
    for (statement, _) in ir::statements(&function.body) {
        match *statement {
            Statement::Emit(ref range) => {
                since_barrier.extend(range.clone().filter_map(|load| {
                    let Expression::Load { pointer } = function.expressions[load] else {
                        return None;
                    };
                    Some((load, global_of(function, pointer)?))
                }));
            }
            Statement::Store { pointer, .. } | Statement::Atomic { pointer, .. } => {
                if let Some(written) = global_of(function, pointer) {
                    let loads = since_barrier.extract_if(.., |(_, global)| *global == written);
                    peeks.extend(loads.map(|(load, _)| load));
                }
            }
            Statement::ControlBarrier(flags) if flags.contains(Barrier::WORK_GROUP) => {
                since_barrier.clear()
            }
            _ => {}
        }
    }
    peeks
}
