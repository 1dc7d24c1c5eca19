//! Rewrites the divisions of one flat index as a chain, in which each digit has one atom.
//!
//! ```text
//! id % w,  id / w % h,  id / (w*h)        the last becomes (id / w) / h
//! ```
//!
//! Nothing else would tell the solver that the three together determine `id`.

use std::collections::BTreeSet;

use cera_ir::index::{Atom, Definition, Poly, Substitution, Terms};

use crate::symbolic::trace::{Access, Step};

/// The most divisors in a chain.
const MOST_LINKS: usize = 8;

/// Rewrites `accesses` until no two divisions in the indices of stores share a dividend and a factor.
pub fn chain_divisions(terms: &mut Terms, accesses: &mut [Access]) {
    for _ in 0..MOST_LINKS {
        let stores = accesses.iter().filter(|it| it.mode.writes()).flat_map(Access::indices);
        let atoms: BTreeSet<Atom> = stores.flat_map(|index| terms.poly_support(index)).collect();
        let Some(values) = next_link(terms, &atoms) else { return };
        let mut chained = Substitution::of(values);
        for access in accesses.iter_mut() {
            for step in &mut access.steps {
                if let Step::Element(index, _) | Step::Lane(index, _) = step {
                    *index = chained.poly(terms, index);
                }
            }
            let context = &mut access.context;
            for conds in [&mut context.path, &mut context.facts, &mut access.in_range] {
                *conds = chained.conds(terms, conds);
            }
        }
    }
}

/// New values for a division among `atoms` whose divisor is a multiple of another's.
fn next_link(terms: &mut Terms, atoms: &BTreeSet<Atom>) -> Option<Vec<(Atom, Poly)>> {
    let divisions = atoms.iter().filter_map(|&atom| match terms.definition(atom) {
        // A remainder by 2³² is a wrap-around, and no digit.
        Definition::Quotient(dividend, by) if by.constant() < Some(1 << 32) => {
            Some((dividend.clone(), by.clone()))
        }
        _ => None,
    });
    let divisions: Vec<(Poly, Poly)> = divisions.collect();
    let mut pairs = divisions.iter().flat_map(|a| divisions.iter().map(move |b| (a, b)));
    let (dividend, small, large, factor) = pairs.find_map(|((a, small), (b, large))| {
        let factor = large.divided_by(small).filter(|_| a == b && small != large)?;
        let are_natural = [small, &factor].iter().all(|it| terms.range(it).lo >= 0);
        are_natural.then_some((a, small, large, factor))
    })?;

    let (quotient, remainder) = terms.divide(dividend, large);
    let (above, low) = terms.divide(dividend, small);
    let (high, middle) = terms.divide(&above, &factor);
    let mut values =
        vec![(quotient.as_atom()?, high), (remainder.as_atom()?, &middle * small + &low)];
    // The code may go on to divide the remainder.
    let (inner_quotient, inner_remainder) = terms.divide(&remainder, small);
    let inner = [(inner_quotient, middle), (inner_remainder, low)].into_iter();
    let inner = inner.filter_map(|(old, new)| Some((old.as_atom()?, new)));
    values.extend(
        inner.filter(|(atom, _)| atoms.contains(atom) && remainder.as_atom() != Some(*atom)),
    );
    Some(values)
}
