//! Inverts an index: finds ids and iteration counts with which a store hits a given element.
//!
//! An index is a sum of `stride * unknown`. For positive strides, division from the largest stride
//! down gives values that add up to any number, and leaves each time a rest below that stride. No
//! more than this is assumed of them. Whether they are ids that exist is part of the goal, so a poor
//! guess at the order of the strides loses a proof and makes no false one.
//!
//! An unknown may be a quotient or a remainder. Then the two give an equation for their dividend:
//!
//! ```text
//! y[id % cols * rows + id / cols]      digits (r, c)      id / cols = r,  id % cols = c
//!                                                         id = r*cols + c = 256*g + l
//! ```

use std::collections::{BTreeMap, BTreeSet};

use cera_ir::index::{Atom, Cond, Definition, Poly, Range, Source, Substitution, Terms};

use super::Writer;
use crate::joint::{Joint, digits};
use crate::symbolic::trace::{Repetition, Trace};

pub(super) struct Witness {
    /// What defines the values. It can be met for every element.
    pub given: Vec<Cond>,
    /// That they are those of an invocation that makes the store, to that element.
    pub goal: Cond,
}

/// The part of a store that is not inverted, as it has been [enumerated](super::tile).
pub(super) struct Kept<'a> {
    /// The ids and counts that keep their atoms.
    pub atoms: &'a BTreeSet<Atom>,
    /// By digit, what they add to it.
    pub offsets: &'a [Poly],
    /// By digit, how many offsets from 0 up have been seen.
    pub sides: &'a [i128],
}

struct Inversion<'a> {
    terms: &'a mut Terms,
    trace: &'a Trace,
    /// The free atoms that may be given any value.
    choices: &'a BTreeSet<Atom>,
    values: BTreeMap<Atom, Poly>,
    given: Vec<Cond>,
    needed: Vec<Cond>,
    /// Each of these, once its atoms have their values, must equal the other.
    equations: Vec<(Poly, Poly)>,
}

impl Joint<'_, '_> {
    /// The free atoms that say which invocation makes a store of `writer`, and when.
    pub(super) fn choices(&self, writer: &Writer) -> BTreeSet<Atom> {
        let ids = self.launch.group_id.iter().chain(&self.launch.local_id).flat_map(Poly::atoms);
        let counts = writer.accesses[0].loops.iter().map(|&id| self.trace.loops[id].count);
        ids.chain(counts).chain(writer.wildcards.iter().copied()).collect()
    }

    /// A way for `writer` to store to the element that has these digits.
    pub(super) fn witness(
        &mut self,
        writer: &Writer,
        digits: &[Poly],
        kept: Option<Kept>,
    ) -> Option<Witness> {
        let (trace, choices) = (self.trace, &self.choices(writer));
        let (terms, (values, given, needed, equations)) =
            (&mut self.logic.terms, Default::default());
        let mut inversion = Inversion { terms, trace, choices, values, given, needed, equations };
        for (position, (index, digit)) in writer.digits.iter().zip(digits).enumerate() {
            let offset = kept.as_ref().map(|kept| (&kept.offsets[position], kept.sides[position]));
            inversion.solve(index, digit, offset)?;
        }
        inversion.solve_divisions()?;
        let Inversion { mut values, given, mut needed, equations, .. } = inversion;
        for &atom in kept.iter().flat_map(|kept| kept.atoms) {
            values.entry(atom).or_insert(atom.into());
        }
        needed.push(self.makes(writer, values, equations));
        Some(Witness { given, goal: self.logic.terms.all(needed) })
    }

    /// That `values` are ids and counts with which `writer` makes a store, and with which the
    /// first of each of `equations` equals the second. A choice that has no value is 0.
    pub(super) fn makes(
        &mut self,
        writer: &Writer,
        mut values: BTreeMap<Atom, Poly>,
        equations: Vec<(Poly, Poly)>,
    ) -> Cond {
        let (launch, trace, choices) = (self.launch, self.trace, self.choices(writer));
        let (terms, mut needed) = (&mut self.logic.terms, Vec::new());
        for atom in choices {
            // Terms were simplified by the atom's range.
            needed
                .push(terms.within(values.entry(atom).or_insert(0.into()), terms.atom_range(atom)));
        }
        let ids = launch
            .group_id
            .iter()
            .zip(&launch.groups)
            .chain(launch.local_id.iter().zip(&launch.size));
        for (id, count) in ids {
            needed.extend(id.as_atom().map(|id| terms.lt(&values[&id], count)));
        }

        let mut chosen = choosing(trace, values.clone());
        for (poly, target) in equations {
            let value = chosen.poly(terms, &poly);
            needed.push(terms.eq(value, target));
        }
        let ways = writer.accesses.iter().map(|access| {
            let way = chosen.conds(terms, &access.known().path);
            terms.all(way)
        });
        let ways: Vec<Cond> = ways.collect();
        needed.push(terms.any(ways));
        let loops = writer.accesses[0].loops.iter();
        needed.extend(loops.map(|&id| gets_as_far(terms, trace, &trace.loops[id], &values)));
        terms.all(needed)
    }
}

/// Whatever moves and is not among `values` is not ours to choose, so it becomes any value.
fn choosing(trace: &Trace, values: BTreeMap<Atom, Poly>) -> Substitution<'_> {
    Substitution::renaming(|atom| trace.moves(atom)).assigning(values)
}

/// That an invocation with `values` comes to the iteration of `repetition` that they name: each one
/// before it takes the back edge.
pub(super) fn gets_as_far(
    terms: &mut Terms,
    trace: &Trace,
    repetition: &Repetition,
    values: &BTreeMap<Atom, Poly>,
) -> Cond {
    let earlier = Poly::from(terms.free(Source::Control, Range::NATURAL));
    let is_earlier = terms.lt(&earlier, &values[&repetition.count]);
    let mut outer = values.clone();
    outer.retain(|&atom, _| {
        terms.poly_support(&atom.into()).range(repetition.atoms.clone()).all(|&it| !trace.moves(it))
    });
    outer.insert(repetition.count, earlier);
    let goes_on = choosing(trace, outer).conds(terms, repetition.onward());
    let goes_on = terms.all(goes_on);
    terms.implies(is_earlier, goes_on)
}

impl Inversion<'_> {
    fn is_fixed(&self, atom: Atom) -> bool {
        !self.choices.contains(&atom) && self.trace.is_fixed(self.terms, atom)
    }

    /// `poly` with the values that atoms have so far, and with an arm that moves for each choice.
    fn unfolded(&self, poly: &Poly) -> Option<Poly> {
        let arm = |atom| match self.terms.definition(atom) {
            Definition::Choice(_, a, b) if !self.is_fixed(atom) => {
                Some(if a.atoms().all(|it| self.is_fixed(it)) { b.clone() } else { a.clone() })
            }
            _ => None,
        };
        let poly = (0..4).try_fold(poly.clone(), |poly, _| poly.substitute(&arm))?;
        poly.substitute(&|atom| self.values.get(&atom).cloned())
    }

    /// Gives the unknowns of `poly` values with which it is `target`. If it is `kept`, that part of
    /// `poly` is known to be the last rest, provided that this is below the number beside it.
    fn solve(&mut self, poly: &Poly, target: &Poly, kept: Option<(&Poly, i128)>) -> Option<()> {
        let offset = kept.map(|kept| kept.0);
        self.equations.push((poly.clone(), target.clone()));
        let poly = self.unfolded(&(poly - offset.map_or(0.into(), Poly::clone)))?;
        let mut strides = digits::strides(&poly, &|atom| self.is_fixed(atom));
        let mut rest = target - strides.remove([].as_slice()).unwrap_or(0.into());
        let unknowns = strides.into_iter().map(|(monomial, stride)| {
            let [atom] = monomial[..] else { return None };
            let is_division = matches!(
                self.terms.definition(atom),
                Definition::Quotient(..) | Definition::Remainder(..)
            );
            (is_division || self.choices.contains(&atom)).then_some((atom, stride))
        });
        let mut unknowns: Vec<(Atom, Poly)> = unknowns.collect::<Option<_>>()?;
        let falls = |it: &(Atom, Poly)| it.1.terms().last().is_some_and(|term| term.1 < 0);
        if offset.is_none() && !unknowns.is_empty() && unknowns.iter().all(falls) {
            unknowns.iter_mut().for_each(|it| it.1 = -&it.1);
            rest = -&rest;
        }
        unknowns.sort_by_key(|it| digits::magnitude(&it.1));
        let is_enumerated = |side: i128| match unknowns.first() {
            Some((_, least)) => *least == side.into(),
            None => poly == 0.into(),
        };
        kept.is_none_or(|(_, side)| is_enumerated(side)).then_some(())?;

        let terms = &mut *self.terms;
        let positive: Vec<Cond> = unknowns.iter().map(|it| terms.lt(0, &it.1)).collect();
        let (positive, mut facts) = (terms.all(positive), Vec::new());
        let whole = terms.range(&rest);
        let mut range = Range::new(whole.lo.min(0), whole.hi.max(0));
        while let Some((atom, stride)) = unknowns.pop() {
            if unknowns.is_empty() && stride == 1.into() && offset.is_none() {
                self.values.insert(atom, std::mem::replace(&mut rest, 0.into()));
                break;
            }
            let value = terms.free(Source::Control, range);
            self.values.insert(atom, value.into());
            rest = rest - &stride * value;
            facts.extend([terms.le(0, &rest), terms.lt(&rest, &stride)]);
            range = Range::new(0, terms.range(&stride).hi.max(0));
        }
        facts.extend(offset.map(|offset| terms.eq(&rest, offset)));
        let facts = terms.all(facts);
        self.given.push(terms.implies(positive, facts));
        self.needed.push(positive);
        Some(())
    }

    /// Solves for the dividend of each quotient or remainder that has a value, outermost first.
    fn solve_divisions(&mut self) -> Option<()> {
        let mut below = self.terms.horizon();
        while let Some((&atom, _)) = self.values.range(..below).next_back() {
            below = atom;
            let (Definition::Quotient(dividend, divisor)
            | Definition::Remainder(dividend, divisor)) = self.terms.definition(atom).clone()
            else {
                continue;
            };
            let (quotient, remainder) = self.terms.divide(&dividend, &divisor);
            let (quotient, remainder) = (quotient.as_atom()?, remainder.as_atom()?);
            divisor.atoms().all(|atom| self.is_fixed(atom)).then_some(())?;
            let [q, r] =
                [quotient, remainder].map(|it| self.values.entry(it).or_insert(0.into()).clone());
            self.needed.extend([self.terms.le(0, &r), self.terms.lt(&r, &divisor)]);
            self.solve(&dividend, &(q * divisor + r), None)?;
            below = quotient;
        }
        Some(())
    }
}
