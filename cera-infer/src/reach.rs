//! How far an index reaches, as digits with their strides.
//!
//! A *fact* is a polynomial that is not negative: a guard, or what an atom's definition says. Adding
//! a multiple of one to the index cancels some varying terms and can only raise it, as in
//! Fourier–Motzkin elimination. The multiple is a stride, and the fact's fixed part the digit's most.
//!
//! ```text
//! index   n*row + lane + 256*lap
//! + 1 * (n - 1 - lane - 256*lap)       an axis of stride 1 and extent n
//! + n * (rows - 1 - row)               an axis of stride n and extent rows
//! ```
//!
//! Several facts may serve, so the result is a few layouts, of which none is always beyond another.

use std::collections::{BTreeMap, HashMap};

use cera_ir::index::{Atom, Definition, Monomial, Poly};

use crate::algebra::{Algebra, Role, is_zero, quotient, rising};

/// The most layouts that are kept of one index, and the most facts that are tried on it.
const BREADTH: usize = 3;
/// The most partial indices that are looked at for one access.
const FUEL: u32 = 400;

/// A digit of an index.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    pub stride: Poly,
    pub most: Poly,
    /// Whether it counts down from a start that lies in the layout's offset.
    pub falls: bool,
}

/// An index is at most `offset` and each axis's `stride*most`.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    pub axes: Vec<Axis>,
    pub offset: Poly,
}

impl Layout {
    /// The greatest index and one.
    pub fn end(&self) -> Poly {
        self.axes.iter().fold(&self.offset + 1, |sum, axis| sum + &axis.stride * &axis.most)
    }

    fn with(mut self, axis: &Axis) -> Self {
        match self.axes.iter_mut().find(|known| known.stride == axis.stride) {
            Some(known) => {
                known.most = &known.most + &axis.most;
                known.falls |= axis.falls;
            }
            None => self.axes.push(axis.clone()),
        }
        self
    }
}

/// The end of each atom that only the header bounds: an id, or what a buffer holds.
pub type Ends<'a> = &'a dyn Fn(&Role) -> Option<Poly>;

/// The layouts of `index` where `facts` hold, the likeliest first. There are none if it has no bound.
pub fn layouts(algebra: &mut Algebra, ends: Ends, index: &Poly, facts: &[Poly]) -> Vec<Layout> {
    let (facts, known) = (facts.to_vec(), HashMap::new());
    Search { algebra, ends, facts, known, fuel: &mut { FUEL } }.layouts(index)
}

/// One step of the elimination: the index is at most `rest` and `axis`.
struct Move {
    axis: Axis,
    rest: Poly,
}

struct Search<'a> {
    algebra: &'a mut Algebra,
    ends: Ends<'a>,
    facts: Vec<Poly>,
    known: HashMap<Poly, Vec<Layout>>,
    fuel: &'a mut u32,
}

impl Search<'_> {
    fn layouts(&mut self, index: &Poly) -> Vec<Layout> {
        let (offset, varying) = self.algebra.split(index);
        if is_zero(&varying) {
            return vec![Layout { axes: Vec::new(), offset }];
        }
        if !self.known.contains_key(&varying) && index.is_tame() && *self.fuel > 0 {
            *self.fuel -= 1;
            // Facts can lead in a circle.
            self.known.insert(varying.clone(), Vec::new());
            let found = self.eliminate(&varying);
            self.known.insert(varying.clone(), found);
        }
        let found = self.known.get(&varying).into_iter().flatten();
        found.map(|it| Layout { axes: it.axes.clone(), offset: &it.offset + &offset }).collect()
    }

    fn eliminate(&mut self, index: &Poly) -> Vec<Layout> {
        let digits = self.algebra.digits(index);
        let mut moves = self.by_guards(index, &digits);
        moves.sort_by_key(|it| it.rest.terms().len());
        let shorter = moves.partition_point(|it| it.rest.terms().len() < index.terms().len());
        let longer = moves.split_off(shorter);
        moves.truncate(BREADTH);

        let mut found = self.follow(moves);
        // Later atoms are made of earlier ones, which they may cancel.
        let (digit, by) = digits.last_key_value().expect("something varies");
        found.extend(self.by_definition(index, digit, by));
        if found.is_empty() {
            found = self.follow(longer.into_iter().take(BREADTH).collect());
        }
        self.best(found)
    }

    fn follow(&mut self, moves: Vec<Move>) -> Vec<Layout> {
        let mut found = Vec::new();
        for Move { axis, rest } in moves {
            found.extend(self.layouts(&rest).into_iter().map(|layout| layout.with(&axis)));
        }
        found
    }

    /// The layouts that no other undercuts. One that holds a size comes before a mere number.
    fn best(&self, found: Vec<Layout>) -> Vec<Layout> {
        let mut kept: Vec<(Poly, Layout)> = Vec::new();
        for layout in found {
            let end = self.algebra.tidy(&layout.end());
            // A test against the largest integer bounds nothing.
            let is_real = end.is_tame() && end.terms().iter().all(|term| term.1.abs() < 1 << 30);
            if is_real && !kept.iter().any(|other| self.algebra.at_most(&other.0, &end)) {
                kept.retain(|other| !self.algebra.at_most(&end, &other.0));
                kept.push((end, layout));
            }
        }
        let degree = |end: &Poly| end.terms().iter().map(|term| term.0.len()).max();
        kept.sort_by_key(|(end, layout)| {
            let numbers = layout.axes.iter().filter(|axis| axis.most.constant().is_some()).count();
            (end.constant().is_some(), numbers, end.terms().len(), degree(end))
        });
        kept.into_iter().map(|it| it.1).take(BREADTH).collect()
    }

    /// Adds `stride` times `fact` to `index`.
    fn add(&self, index: &Poly, stride: Poly, fact: &Poly, falls: bool) -> Move {
        let (most, varying) = self.algebra.split(fact);
        Move { rest: index + varying * &stride, axis: Axis { stride, most, falls } }
    }

    /// Each way in which a guard cancels a term that raises the index.
    fn by_guards(&mut self, index: &Poly, digits: &BTreeMap<Monomial, Poly>) -> Vec<Move> {
        let mut moves: Vec<Move> = Vec::new();
        for fact in self.facts.clone().iter().rev() {
            for (digit, by) in self.algebra.digits(&-fact) {
                let Some(stride) = digits.get(&digit).map(rising) else { continue };
                if is_zero(&stride) || rising(&by) != by {
                    continue;
                }
                let found = match (quotient(&stride, &by), quotient(&by, &stride)) {
                    (Some(stride), _) => Some(self.add(index, stride, fact, false)),
                    (_, Some(ratio)) => {
                        self.divided(fact, &ratio).map(|it| self.add(index, stride, &it, false))
                    }
                    _ => self.divided(fact, &by).map(|it| self.add(index, stride, &it, false)),
                };
                moves.extend(found.filter(|new| {
                    moves.iter().all(|old| old.rest != new.rest || old.axis != new.axis)
                }));
            }
        }
        moves
    }

    /// From `d < e`, the fact `d / by < ceil(e / by)`.
    fn divided(&mut self, fact: &Poly, by: &Poly) -> Option<Poly> {
        let (most, varying) = self.algebra.split(fact);
        let (digit, limit) = (rising(&-&varying), quotient(&rising(&varying), by)?);
        let part = match by.terms() {
            _ if by.constant().is_some() => self.algebra.floor(&digit, by),
            [(monomial, by)] => digit.split(monomial, *by).0,
            _ => return None,
        };
        Some(self.algebra.ceil(&(most + 1), by) - 1 + limit - part)
    }

    /// Replaces the latest atom of `digit`, whose coefficient is `by`, by what bounds it.
    fn by_definition(&mut self, index: &Poly, digit: &[Atom], by: &Poly) -> Vec<Layout> {
        let (atom, others) = (digit[0], Poly::term(&digit[1..], 1));
        let (up, down) = (rising(by), rising(&-by));
        let mut moves = Vec::new();
        if !is_zero(&up) {
            for most in self.above(atom) {
                moves.push(self.add(index, up.clone(), &((most - atom) * &others), false));
            }
            return self.follow(moves);
        }
        match (self.algebra.extreme(atom), self.algebra.terms.definition(atom).clone()) {
            (Some((false, arms)), _) if !arms.iter().any(is_zero) => {
                for least in arms {
                    moves.push(self.add(index, down.clone(), &((-&least + atom) * &others), true));
                }
            }
            (_, Definition::Choice(..)) => {
                let found = self.by_cases(atom, &|arm| {
                    index.substitute(&|it| (it == atom).then(|| arm.clone()))
                });
                if !found.is_empty() {
                    return found;
                }
            }
            (_, Definition::Quotient(a, b)) if let Some(stride) = quotient(&down, &b) => {
                let fact = (&b * atom - &a + &b - 1) * &others;
                moves.push(self.add(index, stride, &fact, true));
            }
            _ => {}
        }
        moves.push(self.add(index, down, &Poly::term(digit, 1), true));
        self.follow(moves)
    }

    /// Polynomials that `atom` does not exceed.
    fn above(&mut self, atom: Atom) -> Vec<Poly> {
        let totals = |layouts: Vec<Layout>| layouts.iter().map(|it| it.end() - 1).collect();
        match (self.algebra.terms.definition(atom).clone(), self.algebra.role(atom)) {
            (_, Some(Role::Lane(size))) => vec![size - 1],
            (_, Some(role)) => (self.ends)(role).map(|end| end - 1).into_iter().collect(),
            (Definition::Remainder(_, by), _) => vec![by - 1],
            (Definition::Quotient(dividend, by), _) if self.algebra.all_fixed(&by) => {
                let ends = self.layouts(&dividend).into_iter().map(|it| it.end());
                ends.collect::<Vec<_>>().iter().map(|end| self.parts(end, &by) - 1).collect()
            }
            _ if let Some((true, [a, b])) = self.algebra.extreme(atom) => {
                // Of `x` and `n - x`, one is at most half of `n`.
                let sum = Some(&a + &b).filter(|it| self.algebra.all_fixed(it));
                let half = sum.filter(|_| !self.algebra.all_fixed(&a));
                let half = half.map(|it| self.algebra.floor(&it, &2.into()));
                let mut arms: Vec<Poly> = half.into_iter().chain([a, b]).collect();
                arms.sort_by_key(|it| !self.algebra.all_fixed(it));
                arms
            }
            (Definition::Choice(..), _) => totals(self.by_cases(atom, &|arm| Some(arm.clone()))),
            _ => Vec::new(),
        }
    }

    /// How many parts of size `by` there are in `whole`.
    fn parts(&mut self, whole: &Poly, by: &Poly) -> Poly {
        let whole = self.algebra.tidy(whole);
        match by.as_atom().map(|atom| self.algebra.terms.definition(atom).clone()) {
            // With `by = whole / count`, the author means that there are `count`.
            Some(Definition::Quotient(dividend, count)) if dividend == whole => {
                self.algebra.exactly(&dividend, &count);
                count
            }
            _ => self.algebra.ceil(&whole, by),
        }
    }

    /// The layouts that hold of `index(arm)` for both arms of a choice, each under its condition.
    fn by_cases(&mut self, choice: Atom, index: &dyn Fn(&Poly) -> Option<Poly>) -> Vec<Layout> {
        let Definition::Choice(cond, a, b) = self.algebra.terms.definition(choice).clone() else {
            return Vec::new();
        };
        let [a, b] = [(cond, a), (!cond, b)].map(|(cond, arm)| {
            let facts = [self.facts.clone(), self.algebra.facts(cond)].concat();
            let (algebra, ends, known) = (&mut *self.algebra, self.ends, HashMap::new());
            let mut search = Search { algebra, ends, facts, known, fuel: self.fuel };
            index(&arm).map(|index| search.layouts(&index)).unwrap_or_default()
        });
        let covers = |layout: &&Layout, others: &[Layout]| {
            others.iter().any(|other| self.algebra.typically_at_most(&other.end(), &layout.end()))
        };
        let both = a.iter().filter(|it| covers(it, &b)).chain(b.iter().filter(|it| covers(it, &a)));
        let both: Vec<Layout> = both.cloned().collect();
        match (a.first(), b.first()) {
            (Some(a), Some(b)) if both.is_empty() => {
                let most = self.algebra.max(&a.end(), &b.end()) - 1;
                let axis = Axis { stride: 1.into(), most, falls: false };
                vec![Layout { axes: vec![axis], offset: 0.into() }]
            }
            _ => self.best(both),
        }
    }
}
