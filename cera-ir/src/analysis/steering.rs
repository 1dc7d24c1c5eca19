//! Finds the data that decide how long a kernel runs. A trial may put noise in place of all the rest.
//!
//! This is the backward slice of the loops. In
//! `for (var j = start[row]; j < start[row + 1]; j++) { sum += x[j]; }` the body depends on the
//! condition that breaks out of it, and so on `j` and `start`, but not on `x`.

use cera_contract::{Binding, Contract, Steering};
use naga::ScalarKind;

use super::dependence::Dependences;
use crate::{Nest, Value, VariableId};

/// The bindings on which it may depend whether a loop runs, and how often.
pub fn steering(nest: &Nest, contract: &Contract) -> Steering {
    let graph = Dependences::of(nest);
    let slice = graph.behind(graph.loops.clone());
    // What is no buffer of the code's is not followed, and so counts.
    let steers = |binding: &&Binding| {
        let slot = Some((binding.group, binding.index));
        let position =
            nest.variables.iter().position(|variable| nest.slot(variable.global) == slot);
        position.is_none_or(|position| slice[graph.variable(VariableId(position as u32))])
    };
    let mut values = (0..nest.values.len() as u32).map(Value).filter(|value| slice[value.index()]);
    Steering {
        bindings: contract.bindings.iter().filter(steers).map(|it| it.name.clone()).collect(),
        floats: values.any(|value| nest.ty(value).scalar_kind() == Some(ScalarKind::Float)),
    }
}
