//! What the values that a run does not follow are computed from.
//!
//! A test of floats is a free atom. Two invocations agree on it only if they agree on its inputs:
//!
//! ```text
//! x[j] > 0.0                 on j, as no launch changes x
//! f32(group.x) > 0.5         on group.x
//! sum > 0.0                  on more than is known, if a loop or a branch has made `sum`
//! ```

use std::collections::HashSet;

use cera_ir::index::{Atom, Poly};
use cera_ir::{Def, Kind, Value};
use naga::{AddressSpace, ScalarKind};

use super::Executor;
use super::trace::Inputs;
use super::value::Sym;

/// The most values that are looked through for one op.
const MOST_VALUES: usize = 256;

impl Executor<'_, '_> {
    /// Notes the inputs of the free atoms that were made, from `first` on, for `result`.
    pub(super) fn note_unknowns(&mut self, first: Atom, result: Value) {
        let terms = &self.logic.terms;
        let made = (first.0..terms.horizon().0).map(Atom).filter(|&atom| terms.is_local(atom));
        let made: Vec<Atom> = made.collect();
        if !made.is_empty() {
            let inputs = self.inputs_of(result);
            self.trace.unknowns.extend(made.into_iter().map(|atom| (atom, inputs.clone())));
        }
    }

    fn inputs_of(&mut self, result: Value) -> Option<Inputs> {
        let (nest, mut inputs) = (self.nest, Inputs::default());
        let (mut pending, mut seen) = (vec![result], HashSet::new());
        while let Some(value) = pending.pop() {
            if !seen.insert(value) {
                continue;
            }
            (seen.len() <= MOST_VALUES).then_some(())?;
            if let Some(integers) = self.followed(value).filter(|_| value != result) {
                inputs.integers.extend(integers);
                continue;
            }
            let op = match nest[value].def {
                Def::Literal(_) | Def::Zero | Def::Constant(_) => continue,
                Def::Result(op) => op,
                Def::BuiltIn(..) | Def::Resource(_) | Def::Carried(_) => return None,
            };
            match &nest[op].kind {
                Kind::Pure { operands, .. } => pending.extend(operands.iter().copied()),
                Kind::Length { .. } => {}
                Kind::Load { place } => {
                    let (variable, indices) =
                        (&nest[place.root], place.path.iter().map(|it| it.index));
                    let is_own =
                        matches!(variable.space, AddressSpace::WorkGroup | AddressSpace::Private);
                    let global = variable.global.filter(|_| !is_own)?;
                    if nest.slot(Some(global)).is_some_and(|it| self.slice.written.contains(&it)) {
                        let moving = indices.clone().filter(|&index| nest.integer(index).is_none());
                        let moving: Option<Vec<_>> = moving.map(|it| self.followed(it)).collect();
                        inputs.changing.push((global, moving?.concat()));
                    }
                    pending.extend(indices);
                }
                _ => return None,
            }
        }
        Some(inputs)
    }

    /// The numbers that `value` is, if the run has followed all of it.
    fn followed(&mut self, value: Value) -> Option<Vec<Poly>> {
        let kind = self.nest.ty(value).scalar_kind()?;
        let is_run = self.slice.has(value) || matches!(self.nest[value].def, Def::BuiltIn(..));
        let known = &self.values[value.index()];
        (is_run && kind != ScalarKind::Float && *known != Sym::Other).then_some(())?;
        let numbers = known.leaves().into_iter().map(|leaf| match leaf {
            Sym::Int(int) => Some(int.poly.clone()),
            Sym::Bool(cond) => Some(self.logic.terms.indicator(*cond)),
            _ => None,
        });
        numbers.collect()
    }
}
