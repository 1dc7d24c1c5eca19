//! True statements about products, for a solver that sees each monomial as one more variable.
//!
//! Nearly all have one form: a factor that is not negative keeps the sign of what it multiplies.
//! Taking a buffer's extents out of `length - index` one by one, they reduce a flat index to
//! "each axis index is below its extent".

use std::collections::{BTreeMap, BTreeSet};

use cera_ir::index::{Atom, Cond, Definition, Monomial, Node, Poly, Terms, without};

use super::quick::Known;

/// The most sign lemmas in one query.
const MOST: usize = 700;

struct Lemmas<'a> {
    terms: &'a mut Terms,
    known: &'a Known,
    factored: BTreeSet<Poly>,
    signs: BTreeSet<(Monomial, Poly)>,
    found: Vec<Cond>,
}

/// Lemmas for proving `goal`. `wide` adds those that are rarely needed.
pub(super) fn lemmas(
    terms: &mut Terms,
    known: &Known,
    [axioms, hypotheses]: [&[Cond]; 2],
    goal: Cond,
    wide: bool,
) -> Vec<Cond> {
    let wanted = polynomials(terms, &[goal]);
    let local = [hypotheses, &[goal]].concat();
    let all = polynomials(terms, &[axioms, &local].concat());
    let stated = products(&all);
    // The axioms speak of every buffer. Those about the others would crowd out what is needed.
    let atoms = terms.reach(&local, &[]).1;
    let strangers = |poly: &Poly| factors(poly).difference(&atoms).count();
    let mut near: Vec<Poly> = all.into_iter().filter(|poly| wide || strangers(poly) <= 1).collect();
    near.sort_by_key(|poly| std::cmp::Reverse(strangers(poly)));

    let (factored, signs) = Default::default();
    let mut lemmas = Lemmas { terms, known, factored, signs, found: Vec::new() };
    wanted.iter().rev().for_each(|poly| lemmas.factor(poly));
    let cofactors: Vec<Poly> = lemmas.factored.iter().cloned().collect();
    let mut met = &products(&near) | &products(&cofactors);
    lemmas.bound_quotients(&mut met);
    lemmas.compare(&met, 1);
    if wide {
        lemmas.combine(&wanted, &near);
        lemmas.compare(&met, usize::MAX);
        near.iter().rev().for_each(|poly| lemmas.factor(poly));
    }
    let mut pending = &stated | &products(&polynomials(lemmas.terms, &lemmas.found));
    while let Some(monomial) = pending.pop_last() {
        for &factor in &monomial {
            let rest = without(&monomial, &[factor]).unwrap_or_default();
            lemmas.bound(factor, &Poly::term(&rest, 1));
            // A part of a monomial sorts before it, so each is met once.
            if rest.len() > 1 {
                pending.insert(rest);
            }
        }
    }
    lemmas.found
}

fn polynomials(terms: &Terms, conds: &[Cond]) -> Vec<Poly> {
    let nodes = terms.reach(conds, &[]).0.into_iter();
    nodes
        .filter_map(|node| match terms.node(node) {
            Node::NotNegative(poly) => Some(poly.clone()),
            Node::All(_) => None,
        })
        .collect()
}

fn products(polys: &[Poly]) -> BTreeSet<Monomial> {
    let terms = polys.iter().flat_map(Poly::terms);
    terms.filter(|term| term.0.len() > 1).map(|term| term.0.clone()).collect()
}

fn factors(poly: &Poly) -> BTreeSet<Atom> {
    poly.terms().iter().filter(|term| term.0.len() > 1).flat_map(|term| term.0.clone()).collect()
}

impl Lemmas<'_> {
    /// `factor >= 0` and `poly >= 0` give `factor * poly >= 0`.
    fn keeps_sign(&mut self, factor: &Poly, poly: &Poly) {
        let premises = [factor, poly].map(|poly| !self.terms.not_negative(poly));
        let conclusion = self.terms.not_negative(&(poly * factor));
        self.found.push(self.terms.any(premises.into_iter().chain([conclusion])));
    }

    /// Multiplies whichever holds of `poly >= 0` and its opposite by `factor`.
    fn multiply(&mut self, factor: &[Atom], poly: &Poly) {
        let (poly, opposite) = (poly.reduced(), (-poly - 1).reduced());
        let key = (factor.to_vec(), (&poly).min(&opposite).clone());
        if self.signs.len() < MOST && self.signs.insert(key) {
            let factor = Poly::term(factor, 1);
            self.keeps_sign(&factor, &poly);
            self.keeps_sign(&factor, &opposite);
        }
    }

    fn take_out(&mut self, factor: Atom, cofactor: &Poly) {
        let signs = |positive| cofactor.terms().iter().any(|term| (term.1 > 0) == positive);
        if signs(true) && signs(false) && cofactor.constant().is_none() {
            self.multiply(&[factor], cofactor);
            self.multiply(&[factor], &(cofactor - 1));
            self.factor(cofactor);
        }
    }

    /// Horner's scheme, in every order.
    fn factor(&mut self, poly: &Poly) {
        if self.signs.len() < MOST && self.factored.insert(poly - poly.offset()) {
            for factor in factors(poly) {
                self.take_out(factor, &poly.split(&[factor], 1).0);
            }
        }
    }

    /// Orders `factor * a` and `factor * b` as `a` and `b` are ordered.
    fn order(&mut self, factor: &[Atom], a: &[Atom], b: &[Atom]) {
        let difference = Poly::term(a, 1) - Poly::term(b, 1);
        self.multiply(factor, &difference);
        self.multiply(factor, &(difference - 1));
    }

    /// From `n < m*d` to `n / d < m`, down a chain of divisions. Each `m` joins the products.
    fn bound_quotients(&mut self, products: &mut BTreeSet<Monomial>) {
        let atoms: BTreeSet<Atom> = products.iter().flatten().copied().collect();
        for quotient in atoms {
            let Definition::Quotient(_, divisor) = self.terms.definition(quotient) else {
                continue;
            };
            let [(divisor, _)] = divisor.variable_terms().to_vec().try_into().unwrap_or_default();
            for product in products.clone().iter().filter(|_| !divisor.is_empty()) {
                if let Some(rest) = without(product, &divisor).filter(|it| !it.contains(&quotient))
                {
                    self.order(&divisor, &[quotient], &rest);
                    products.extend((rest.len() > 1).then_some(rest));
                }
            }
        }
    }

    /// Orders the products that share factors, and have at most `most` others each.
    fn compare(&mut self, products: &BTreeSet<Monomial>, most: usize) {
        for (index, a) in products.iter().enumerate().rev() {
            for b in products.iter().take(index) {
                let (mut shared, mut only_a, mut only_b) = (Vec::new(), Vec::new(), b.clone());
                for &atom in a {
                    match only_b.iter().position(|&other| other == atom) {
                        Some(at) => shared.push(only_b.remove(at)),
                        None => only_a.push(atom),
                    }
                }
                let sizes = [only_a.len(), only_b.len()];
                if !shared.is_empty() && sizes.iter().all(|size| (1..=most).contains(size)) {
                    self.order(&shared, &only_a, &only_b);
                }
            }
        }
    }

    /// Multiplies hypotheses by the goal's factors, and compares the cofactors of the two.
    fn combine(&mut self, wanted: &[Poly], all: &[Poly]) {
        let mut cofactors: BTreeMap<Atom, BTreeSet<Poly>> = BTreeMap::new();
        for poly in wanted.iter().chain(&self.factored) {
            for factor in factors(poly) {
                cofactors.entry(factor).or_default().insert(poly.split(&[factor], 1).0);
            }
        }
        for (factor, cofactors) in cofactors.into_iter().rev() {
            for poly in all.iter().rev() {
                let mut terms = poly.variable_terms().iter();
                if terms.any(|term| cofactors.iter().any(|other| other.coefficient(&term.0) != 0)) {
                    self.multiply(&[factor], poly);
                }
                let theirs = poly.split(&[factor], 1).0;
                for ours in cofactors.iter().filter(|_| theirs.constant().is_none()) {
                    self.take_out(factor, &(ours - &theirs));
                    self.take_out(factor, &(ours + &theirs));
                }
            }
        }
    }

    /// Bounds `factor * rest` by the ends of the factor's range, and by 0 and 1.
    fn bound(&mut self, factor: Atom, rest: &Poly) {
        let factor = Poly::from(factor);
        let range = self.known.range(self.terms, &factor);
        let small = |end: &i128| end.abs() <= 1 << 20;
        let lower =
            range.lower().filter(small).into_iter().chain([1].into_iter().filter(|_| range.lo < 1));
        let upper =
            range.upper().filter(small).into_iter().chain([0].into_iter().filter(|_| range.lo < 1));
        let mut margins: Vec<Poly> = lower.map(|lo| &factor - lo).collect();
        margins.extend(upper.map(|hi| -&factor + hi));
        if range.lo < 0 {
            margins.push(factor);
        }
        margins.iter().for_each(|margin| self.keeps_sign(margin, rest));
    }
}
