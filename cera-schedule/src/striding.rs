//! Finds a *grid-stride loop*, whose iterations can each become an invocation.
//!
//! ```text
//! for (i = id; i < n; i += 4096) { … }      with 4096 invocations
//! i = id; if i < n { … }                    with n
//! ```
//!
//! Whether the iterations are independent is then a question about invocations, which
//! [`legality`](crate::legality) answers.

use std::collections::HashSet;

use cera_ir::{Def, Kind, Nest, OpId, Value};
use naga::{BinaryOperator, BuiltIn};

/// Whether the loop `op` only counts up, makes all the stores, and is all that uses this
/// `component` of the ids, for its start. The survey knows that start and the step.
pub fn is_whole_kernel(nest: &Nest, op: OpId, component: usize) -> bool {
    let counts_up = nest.counted(op).is_some_and(|it| {
        it.advance == BinaryOperator::Add
            && matches!(it.test, BinaryOperator::Less | BinaryOperator::LessEqual)
    });
    let mut inside = HashSet::new();
    nest[op].kind.regions().for_each(|body| nest.walk(body, &mut |it| _ = inside.insert(it)));

    let (mut derived, mut is_all) = (HashSet::new(), true);
    let is_id = |derived: &HashSet<Value>, value: Value| match nest[value].def {
        Def::BuiltIn(BuiltIn::NumWorkGroups | BuiltIn::WorkGroupSize, _) => false,
        Def::BuiltIn(which, axis) => axis == component || !cera_ir::has_axes(which),
        _ => derived.contains(&value),
    };
    nest.walk(nest.body, &mut |other| {
        let (kind, mut uses_id) = (&nest[other].kind, false);
        kind.uses(|value| uses_id |= is_id(&derived, value));
        match kind {
            Kind::Pure { .. } if uses_id => derived.extend(&nest[other].results),
            Kind::Loop { .. } if other != op && !inside.contains(&other) => is_all = false,
            _ => is_all &= (other == op || !uses_id) && (inside.contains(&other) || !kind.writes()),
        }
    });
    // An id can also be passed on by a jump.
    nest.walk(nest.body, &mut |other| {
        let mut passed = nest[other].kind.regions().flat_map(|it| &nest[it].jump.values);
        is_all &= !passed.any(|&it| is_id(&derived, it));
    });
    counts_up && is_all && nest.carried(op).len() == 1
}
