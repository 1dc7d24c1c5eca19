//! Settles the easy goals without a solver: by intervals, and by subtracting known inequalities.

use std::collections::{BTreeMap, HashMap, HashSet};

use cera_ir::index::{Atom, Cond, Definition, Node, Poly, Range, Terms, without};

/// How far definitions and nested conditions are followed.
const DEPTH: u32 = 4;

/// The ranges found for atoms at each depth. Definitions share their parts.
type Seen = BTreeMap<(Atom, u32), Range>;

/// What a list of hypotheses plainly says.
#[derive(Default)]
pub(super) struct Known {
    conds: HashSet<Cond>,
    /// Polynomials that are not negative.
    literals: Vec<Poly>,
    bounds: HashMap<Atom, Range>,
}

impl Known {
    pub fn new(terms: &Terms, hypotheses: &[Cond]) -> Self {
        Known::default().with(terms, hypotheses)
    }

    /// What is known once `hypotheses` are added.
    pub fn with(&self, terms: &Terms, hypotheses: &[Cond]) -> Self {
        let mut known = Known {
            conds: self.conds.clone(),
            literals: self.literals.clone(),
            bounds: self.bounds.clone(),
        };
        let mut pending = hypotheses.to_vec();
        while let Some(cond) = pending.pop() {
            match terms.node(cond.node) {
                _ if !known.conds.insert(cond) => {}
                Node::All(parts) if !cond.negated => pending.extend(parts),
                _ => known.literals.extend(terms.literal(cond)),
            }
        }
        let new = known.literals[self.literals.len()..].to_vec();
        for literal in new.iter().rev().chain(&new) {
            known.tighten(terms, literal);
        }
        known
    }

    /// Bounds each atom that stands alone in `literal` by the rest of it.
    fn tighten(&mut self, terms: &Terms, literal: &Poly) {
        for (index, (monomial, by)) in literal.terms().iter().enumerate() {
            let [atom] = monomial[..] else { continue };
            let mut seen = Seen::new();
            let mut others = literal.terms().to_vec();
            others.remove(index);
            let rest = Range::of(&others, &mut |atom| self.refined(terms, atom, DEPTH, &mut seen));
            let Some(most) = rest.upper().map(|most| most.div_euclid(by.abs())) else { continue };
            let bound = match *by > 0 {
                true => Range::new(-most, i128::MAX),
                false => Range::new(i128::MIN, most),
            };
            self.bounds.insert(atom, self.atom_range(terms, atom).meet(bound));
        }
    }

    fn atom_range(&self, terms: &Terms, atom: Atom) -> Range {
        self.bounds.get(&atom).copied().unwrap_or_else(|| terms.atom_range(atom))
    }

    /// The range of `atom`, narrowed by `depth` levels of definitions.
    fn refined(&self, terms: &Terms, atom: Atom, depth: u32, seen: &mut Seen) -> Range {
        let range = self.atom_range(terms, atom);
        let (a, b, combine): (_, _, fn(Range, Range) -> Range) = match terms.definition(atom) {
            _ if depth == 0 => return range,
            Definition::Quotient(a, b) => (a, b, Range::quotient),
            Definition::Remainder(a, b) => (a, b, Range::remainder),
            Definition::Choice(_, a, b) => (a, b, Range::join),
            Definition::Free(_) | Definition::Function(..) | Definition::Element(..) => {
                return range;
            }
        };
        if let Some(&known) = seen.get(&(atom, depth)) {
            return known;
        }
        let [a, b] = [a, b].map(|poly| {
            Range::of(poly.terms(), &mut |atom| self.refined(terms, atom, depth - 1, seen))
        });
        *seen.entry((atom, depth)).or_insert(range.meet(combine(a, b)))
    }

    pub fn range(&self, terms: &Terms, poly: &Poly) -> Range {
        let mut seen = Seen::new();
        Range::of(poly.terms(), &mut |atom| self.refined(terms, atom, DEPTH, &mut seen))
    }

    pub fn implies(&self, terms: &Terms, goal: Cond) -> bool {
        self.conds.contains(&Cond::FALSE) || self.holds(terms, goal, DEPTH)
    }

    fn holds(&self, terms: &Terms, goal: Cond, depth: u32) -> bool {
        let part_holds = |part: Cond| depth > 0 && self.holds(terms, part, depth - 1);
        match terms.node(goal.node) {
            _ if self.conds.contains(&goal) => true,
            Node::All(parts) if goal.negated => parts.iter().any(|&part| part_holds(!part)),
            Node::All(parts) => parts.iter().all(|&part| part_holds(part)),
            Node::NotNegative(_) => {
                terms.literal(goal).is_some_and(|poly| self.not_negative(terms, &poly, &mut 24))
            }
        }
    }

    /// Cancels the goal's latest negative term against a known inequality, until intervals do.
    fn not_negative(&self, terms: &Terms, goal: &Poly, fuel: &mut u32) -> bool {
        if self.range(terms, goal).lo >= 0 {
            return true;
        }
        let natural = |atoms: &[Atom]| atoms.iter().all(|&x| self.atom_range(terms, x).lo >= 0);
        let mut variable = goal.variable_terms().iter().rev();
        let worst = variable.clone().find(|term| term.1 < 0).or(variable.next());
        let Some((monomial, by)) = worst.filter(|_| goal.is_tame()) else { return false };
        let below_divisor = monomial.iter().filter_map(|&atom| match terms.definition(atom) {
            Definition::Remainder(_, divisor) if self.range(terms, divisor).lo > 0 => {
                Some(divisor - atom - 1)
            }
            _ => None,
        });
        let below_divisor: Vec<Poly> = below_divisor.collect();
        for fact in below_divisor.iter().chain(self.literals.iter().rev()) {
            // A fact bounds its latest term, or the very term in question.
            let same = fact.terms().iter().find(|term| term.0 == *monomial);
            let Some((lead, scale)) = same.or(fact.variable_terms().last()) else { continue };
            if (*scale < 0) != (*by < 0) || by % scale != 0 {
                continue;
            }
            let Some(cofactor) = without(monomial, lead) else { continue };
            if *fuel == 0 {
                return false;
            }
            if natural(&cofactor) && fact.is_tame() {
                *fuel -= 1;
                let rest = goal - Poly::term(&cofactor, by / scale) * fact;
                if self.not_negative(terms, &rest, fuel) {
                    return true;
                }
            }
        }
        false
    }
}
