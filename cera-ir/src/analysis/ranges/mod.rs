//! A range for each 32-bit integer, with no solver.
//!
//! This is abstract interpretation over intervals whose ends are expressions of the contract's
//! symbols, so what it finds is something that each launch can evaluate: `while i < n { i += 256 }`
//! ends if `n + 255 <= 4294967295`.
//!
//! One walk follows the code with the *facts* of the path: what its branches have shown of each
//! integer. A loop is walked once, for an arbitrary iteration, in which each carried value starts as
//! anything and each sum remembers its *step* from that. Memory other than the params holds any
//! value. Whatever is not understood is unknown, and so can cost a claim but never falsify one.

mod arithmetic;
mod bound;
mod facts;
mod inputs;
mod judge;
mod walk;

use std::collections::HashMap;

use cera_contract::{Contract, Expr};

use self::bound::{Bound, Range};
use self::facts::{Facts, Known};
pub(super) use self::inputs::launch_value;
use self::walk::{Goal, Walk};
use super::dependence::Dependences;
use crate::{Nest, OpId, Value};

/// Conditions under which every loop ends, if any are found. With none, every launch will do.
///
/// They assume a launch that has passed validation, with the dispatch that the contract gives.
pub fn loops_end_if(nest: &Nest, contract: &Contract) -> Option<Vec<Expr>> {
    // Most integers are indices, and arithmetic on their bounds is most of the cost.
    let wanted = Dependences::of(nest).behind_conditions();
    let mut walk = Walk::new(nest, Some(contract), Goal::Termination { wanted });
    let shown = walk.region(nest.body, Facts::default());
    let conditions = shown.map(|_| walk.conditions.into_iter().map(Bound::into_expr).collect());
    tracing::debug!(
        entry = contract.entry,
        pass = "ranges",
        ends = conditions.is_some(),
        "ran a pass"
    );
    conditions
}

/// The ranges of a nest's integers.
pub struct Ranges {
    known: Vec<Known>,
    /// Those of each op that has a place and can be reached.
    facts: HashMap<OpId, Facts>,
}

impl Ranges {
    /// With no `contract`, nothing is known of the params, the overrides or the dispatch.
    pub fn of(nest: &Nest, contract: Option<&Contract>) -> Ranges {
        let mut walk = Walk::new(nest, contract, Goal::Ranges { facts: HashMap::new() });
        walk.region(nest.body, Facts::default());
        let Goal::Ranges { facts } = walk.goal else { unreachable!("a walk keeps its goal") };
        Ranges { known: walk.known, facts }
    }

    /// The least and the most that `index` is when `op`, which has a place, uses it. It is `None`
    /// if `op` is never reached or `index` is no 32-bit integer.
    pub fn at(&self, op: OpId, index: Value) -> Option<(Expr, Expr)> {
        let Known::Int(int) = &self.known[index.index()] else { return None };
        let Range { lo, hi } = self.facts.get(&op)?.range(int);
        Some((lo.into_expr(), hi.into_expr()))
    }
}
