//! Finds the variables of a loop that go round a few values, as the sides of a ping-pong buffer do.
//!
//! The probe's back edge gives each variable's next value in terms of this iteration's. Starting
//! from the loop's entry, that is applied until the values are those of the entry again. Then the
//! variable is a function of `count`, and needs no invariant.
//!
//! ```text
//! var from = 0u;  var to = n;                     (0, n), (n, 0), (0, n)
//! loop { …  let t = from; from = to; to = t; }    from = 0 if count % 2 = 0, else n
//! ```

use std::collections::BTreeSet;

use cera_ir::index::{Atom, Poly, Substitution};

use super::Executor;
use super::loops::{Loop, Variable};
use super::value::Sym;

/// The longest cycle.
const MOST_PERIOD: usize = 4;

impl Executor<'_, '_> {
    /// The values of variable `index` in each iteration of its cycle, if it has one. The current
    /// state is the loop's entry.
    pub(super) fn cycle(
        &mut self,
        code: &Loop,
        all: &[Variable],
        index: usize,
    ) -> Option<Vec<Poly>> {
        let variable = &all[index];
        (variable.is_live && variable.step.is_none() && !variable.controls_exit).then_some(())?;
        // It comes first, and then all that it is computed from.
        let mut group = vec![variable];
        for position in 0..MOST_PERIOD {
            let Some(member) = group.get(position) else { break };
            let support: BTreeSet<Atom> = member.next.support(&mut self.logic.terms);
            let terms = &self.logic.terms;
            for &atom in support.range(code.fork.horizon..).filter(|&&atom| terms.is_local(atom)) {
                let source = all.iter().find(|it| it.atom == atom)?;
                group.extend(group.iter().all(|it| it.atom != atom).then_some(source));
            }
        }
        (group.len() <= MOST_PERIOD).then_some(())?;

        let start: Vec<Poly> = group.iter().map(|it| self.number(&it.start)).collect();
        let (mut values, mut cycle) = (start.clone(), Vec::new());
        while cycle.len() < MOST_PERIOD {
            cycle.push(values[0].clone());
            let now = group.iter().map(|it| it.atom).zip(values);
            let mut now = Substitution::of(now);
            let next = group.iter().map(|member| match &member.next {
                Sym::Int(int) => {
                    let poly = now.poly(&mut self.logic.terms, &int.poly);
                    let is_exact = start.contains(&poly)
                        && group
                            .iter()
                            .all(|it| matches!(&it.start, Sym::Int(other) if other.ty == int.ty));
                    if is_exact {
                        Some(poly)
                    } else {
                        Some(self.int(poly, int.ty)).filter(|it| it.exact).map(|it| it.poly)
                    }
                }
                &Sym::Bool(cond) => {
                    let cond = now.cond(&mut self.logic.terms, cond);
                    Some(self.logic.terms.indicator(cond))
                }
                _ => None,
            });
            values = next.collect::<Option<_>>()?;
            if values == start {
                return Some(cycle);
            }
        }
        None
    }

    /// The one of `cycle` that iteration `count` has.
    pub(super) fn in_turn(&mut self, cycle: &[Poly], count: Atom) -> Poly {
        let terms = &mut self.logic.terms;
        let turn = terms.divide(&count.into(), &(cycle.len() as i128).into()).1;
        let (last, earlier) = cycle.split_last().expect("a cycle has a value");
        earlier.iter().enumerate().rev().fold(last.clone(), |later, (position, value)| {
            let is_due = terms.le(&turn, position as i128);
            terms.choose(is_due, value, &later)
        })
    }
}
