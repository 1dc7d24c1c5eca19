//! Which values are the same in a whole workgroup, and which ops all of it reaches together.
//!
//! Whatever depends on a *source* is divergent, and the rest is uniform. The sources are those of
//! the WGSL standard: an invocation's own ids, memory that can be written, and subgroup operations.
//! No arithmetic is looked into, so `id - id` is divergent.
//!
//! Lifting has already told apart what the standard lumps together, so a browser is stricter in
//! four ways. It takes a `var<private>` for a source, a vector or a struct for one value, and an
//! assignment under a divergent condition for divergent even if it changes nothing; and after a
//! divergent `continue` it takes the whole loop for divergent.

use naga::{BuiltIn, ImageClass, StorageAccess, TypeInner};

use super::dependence::{Dependences, Node};
use crate::{Def, Effect, Kind, Nest, OpId, Value, VariableId};

/// The uniformity of a nest's values and ops.
pub struct Uniformity {
    /// By node of the dependence graph.
    is_divergent: Vec<bool>,
    controls: Vec<Node>,
}

impl Uniformity {
    /// One pass forward from the sources.
    pub fn of(nest: &Nest) -> Uniformity {
        let graph = Dependences::of(nest);
        let kind = |value: Value| match nest[value].def {
            Def::Result(op) => Some(&nest[op].kind),
            _ => None,
        };
        let is_source = |&value: &Value| match (nest[value].def, kind(value)) {
            (Def::BuiltIn(which, _), _) => !matches!(
                which,
                BuiltIn::WorkGroupId
                    | BuiltIn::WorkGroupSize
                    | BuiltIn::NumWorkGroups
                    | BuiltIn::NumSubgroups
                    | BuiltIn::SubgroupSize
            ),
            (_, Some(Kind::Opaque { effect: Effect::Subgroup, .. })) => true,
            (_, Some(Kind::Opaque { effect: Effect::TextureRead, operands, .. })) => matches!(
                nest.ty(operands[0]),
                TypeInner::Image { class: ImageClass::Storage { access, .. }, .. }
                    if *access != StorageAccess::LOAD
            ),
            _ => false,
        };
        let values = || (0..nest.values.len() as u32).map(Value);
        let variables = (0..nest.variables.len() as u32).map(VariableId);
        let memory = variables.filter(|&it| !nest[it].is_read_only()).map(|it| graph.variable(it));
        let sources = values().filter(is_source).map(Value::index).chain(memory).collect();
        let cut: Vec<bool> =
            values().map(|it| matches!(kind(it), Some(Kind::UniformLoad { .. }))).collect();
        Uniformity { is_divergent: graph.ahead_of(sources, &cut), controls: graph.controls }
    }

    /// Whether `value` is the same for all invocations of a workgroup that compute it.
    pub fn is_uniform(&self, value: Value) -> bool {
        !self.is_divergent[value.index()]
    }

    /// Whether all invocations of a workgroup run `op`, equally often, as a barrier needs.
    pub fn runs_together(&self, op: OpId) -> bool {
        !self.is_divergent[self.controls[op.index()]]
    }
}
