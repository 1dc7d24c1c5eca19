//! Polynomials over what a launch fixes and what varies within it.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use cera_ir::index::{Atom, Cond, Definition, Monomial, Poly, Range, Source, Terms, gcd, without};

/// What a free atom stands for. None is negative.
#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// A value that the header can name, and its default if it is an override.
    Symbol(String, Option<i128>),
    /// The workgroup's id along an axis.
    Group(usize),
    /// The number of workgroups along an axis.
    Groups(usize),
    /// An invocation's place in its workgroup along one axis, which has this size.
    Lane(Poly),
    /// How often a loop has gone round.
    Lap,
    /// An element of the binding at this place.
    Loaded(usize),
    /// Any other integer.
    Unknown,
}

/// How many launches two polynomials are compared in. In the first [`TYPICAL`] no size is tiny.
const SAMPLES: usize = 32;
const TYPICAL: usize = 20;

/// The most facts of one condition from which further ones are drawn.
const MOST_FACTS: usize = 16;

type Samples = Rc<[i128; SAMPLES]>;

/// The terms of one inference.
///
/// An atom is *fixed* if a header can spell it, and *varies* otherwise.
#[derive(Default)]
pub struct Algebra {
    pub terms: Terms,
    roles: BTreeMap<Atom, Role>,
    /// Fixed quotients that a `Requires:` line will make exact.
    pub exact: Vec<Atom>,
    /// Quotients that were made by rounding up, though they may not look it.
    ceilings: Vec<Atom>,
    is_fixed: RefCell<HashMap<Atom, bool>>,
    samples: RefCell<HashMap<Atom, Samples>>,
}

impl Algebra {
    /// A new atom, below `end` if that is a number.
    pub fn free(&mut self, role: Role, end: Option<i128>) -> Atom {
        let atom = self.terms.free(Source::Launch, Range::new(0, end.unwrap_or(1 << 32) - 1));
        self.roles.insert(atom, role);
        atom
    }

    /// The one atom that has `role`.
    pub fn the(&mut self, role: Role) -> Atom {
        let known = self.roles.iter().find(|it| *it.1 == role).map(|it| *it.0);
        known.unwrap_or_else(|| self.free(role, None))
    }

    pub fn rename(&mut self, symbol: Atom, name: String) {
        self.roles.insert(symbol, Role::Symbol(name, None));
    }

    pub fn role(&self, atom: Atom) -> Option<&Role> {
        self.roles.get(&atom)
    }

    /// Each symbol, in the order of their making.
    pub fn symbols(&self) -> impl Iterator<Item = (Atom, &str)> {
        self.roles.iter().filter_map(|(atom, role)| match role {
            Role::Symbol(name, _) => Some((*atom, name.as_str())),
            _ => None,
        })
    }

    pub fn is_fixed(&self, atom: Atom) -> bool {
        if let Some(&known) = self.is_fixed.borrow().get(&atom) {
            return known;
        }
        let is_fixed = match self.terms.definition(atom) {
            Definition::Free(_) => matches!(self.role(atom), Some(Role::Symbol(..))),
            Definition::Quotient(a, b) | Definition::Remainder(a, b) => {
                self.all_fixed(a) && self.all_fixed(b)
            }
            Definition::Choice(_, a, b) => {
                self.extreme(atom).is_some() && self.all_fixed(a) && self.all_fixed(b)
            }
            Definition::Function(..) | Definition::Element(..) => false,
        };
        self.is_fixed.borrow_mut().insert(atom, is_fixed);
        is_fixed
    }

    pub fn all_fixed(&self, poly: &Poly) -> bool {
        poly.atoms().all(|atom| self.is_fixed(atom))
    }

    /// The fixed terms of `poly`, and the others.
    pub fn split(&self, poly: &Poly) -> (Poly, Poly) {
        let fixed = kept(poly, |monomial, _| monomial.iter().all(|&atom| self.is_fixed(atom)));
        (fixed.clone(), poly - fixed)
    }

    /// The terms of `poly` that vary, as each product of varying atoms with its fixed coefficient.
    pub fn digits(&self, poly: &Poly) -> BTreeMap<Monomial, Poly> {
        let mut digits = BTreeMap::<Monomial, Poly>::new();
        for (monomial, by) in poly.terms() {
            let (fixed, varying): (Monomial, Monomial) =
                monomial.iter().partition(|&&atom| self.is_fixed(atom));
            if !varying.is_empty() {
                let sum = digits.entry(varying).or_insert_with(|| 0.into());
                *sum = &*sum + Poly::term(&fixed, *by);
            }
        }
        digits
    }

    /// If `atom` is the lesser or the greater of two values: whether it is the lesser, and the two.
    pub fn extreme(&self, atom: Atom) -> Option<(bool, [Poly; 2])> {
        let Definition::Choice(cond, a, b) = self.terms.definition(atom) else { return None };
        let test = self.terms.literal(*cond)?;
        let orders = |low: &Poly, high: &Poly| {
            [high - low, high - low - 1].iter().any(|margin| margin.reduced() == test)
        };
        (orders(a, b) || orders(b, a)).then(|| (orders(a, b), [a.clone(), b.clone()]))
    }

    /// The polynomials that `cond` says are not negative. `i < min(a, b)` says it of three.
    pub fn facts(&self, cond: Cond) -> Vec<Poly> {
        let conjuncts = self.terms.conjuncts(cond).into_iter();
        let mut facts: Vec<Poly> = conjuncts.filter_map(|it| self.terms.literal(it)).collect();
        let mut at = 0;
        while let Some(fact) = facts.get(at).filter(|_| at < MOST_FACTS).cloned() {
            let loose = fact.terms().iter().find_map(|(monomial, by)| {
                let atom =
                    *monomial.first().filter(|&&it| monomial.len() == 1 && !self.is_fixed(it))?;
                let (_, arms) = self.extreme(atom).filter(|it| it.0 == (*by > 0))?;
                Some(arms.map(|arm| &fact + (arm - atom) * *by))
            });
            facts.extend(loose.into_iter().flatten().filter(Poly::is_tame));
            // `i / n < m` is `i < m*n`.
            let (fixed, varying) = self.split(&fact);
            if let Some(atom) = (-&varying).as_atom()
                && let Definition::Quotient(whole, by) = self.terms.definition(atom)
                && self.all_fixed(by)
            {
                facts.extend(Some((fixed + 1) * by - 1 - whole).filter(Poly::is_tame));
            }
            at += 1;
        }
        facts
    }

    /// `a / b`, rounded down.
    pub fn floor(&mut self, a: &Poly, b: &Poly) -> Poly {
        quotient(a, b).unwrap_or_else(|| self.terms.divide(a, b).0)
    }

    /// `a / b`, rounded up.
    pub fn ceil(&mut self, a: &Poly, b: &Poly) -> Poly {
        if let Some(exact) = quotient(a, b) {
            return exact;
        }
        // `ceil(ceil(x / c) / b)` is `ceil(x / (c*b))`, and a common factor cancels.
        if let Some((x, c)) = a.as_atom().and_then(|atom| self.rounded_up(atom)) {
            return self.ceil(&x, &(c * b));
        }
        let common = common_factor(&[a, b]);
        let [a, b] = [a, b].map(|it| quotient(it, &common).expect("it is a factor"));
        let raised = &a + &b - 1;
        let mut result = self.floor(&raised, &b);
        // The algebra would make `(n - k) / 32 + 1` of `ceil((n - k + 1) / 32)`.
        if result.offset() != 0 && result.variable_terms().len() == 1 {
            let range = self.terms.range(&result);
            result = self.terms.define(Definition::Quotient(raised, b), range, |_, _| Cond::TRUE);
        }
        if a.terms().len() > 1 {
            self.ceilings.extend(result.as_atom());
        }
        result
    }

    /// `(x, b)`, if `atom` is `ceil(x / b)`.
    pub fn rounded_up(&self, atom: Atom) -> Option<(Poly, Poly)> {
        let Definition::Quotient(a, b) = self.terms.definition(atom) else { return None };
        let x = a - b + 1;
        (x.terms().len() < a.terms().len() || self.ceilings.contains(&atom)).then(|| (x, b.clone()))
    }

    /// `a / b`, which every launch will have to make exact.
    pub fn exactly(&mut self, a: &Poly, b: &Poly) -> Poly {
        let result = self.floor(a, b);
        let is_new = |atom: &Atom| !self.terms.is_free(*atom) && !self.exact.contains(atom);
        let atom = result.as_atom().filter(|_| quotient(a, b).is_none()).filter(is_new);
        self.exact.extend(atom);
        result
    }

    /// `poly` with `a` for each `(a / b)*b` that is exact.
    pub fn tidy(&self, poly: &Poly) -> Poly {
        self.exact.iter().fold(poly.clone(), |poly, &atom| {
            let Definition::Quotient(a, b) = self.terms.definition(atom) else { return poly };
            let (times, rest) = divide(&poly, &(b * atom));
            times * a + rest
        })
    }

    /// Whether `a <= b` in each of a few launches. The prover has the last word.
    pub fn at_most(&self, a: &Poly, b: &Poly) -> bool {
        self.values(&self.tidy(&(b - a))).iter().all(|&margin| margin >= 0)
    }

    /// The same, among launches in which no size is tiny.
    pub fn typically_at_most(&self, a: &Poly, b: &Poly) -> bool {
        self.values(&self.tidy(&(b - a)))[..TYPICAL].iter().all(|&margin| margin >= 0)
    }

    /// The greater of two fixed values.
    pub fn max(&mut self, a: &Poly, b: &Poly) -> Poly {
        match (self.at_most(b, a), self.at_most(a, b)) {
            (true, _) => a.clone(),
            (_, true) => b.clone(),
            _ => self.terms.max(a, b),
        }
    }

    fn values(&self, poly: &Poly) -> [i128; SAMPLES] {
        let mut sum = [0i128; SAMPLES];
        for (monomial, by) in poly.terms() {
            let factors: Vec<Samples> = monomial.iter().map(|&atom| self.sampled(atom)).collect();
            for (at, sum) in sum.iter_mut().enumerate() {
                let term = factors.iter().fold(*by, |so_far, it| so_far.saturating_mul(it[at]));
                *sum = sum.saturating_add(term);
            }
        }
        sum
    }

    fn sampled(&self, atom: Atom) -> Samples {
        if let Some(known) = self.samples.borrow().get(&atom) {
            return Rc::clone(known);
        }
        let both = |a, b, op: fn(i128, i128) -> i128| {
            let (a, b) = (self.values(a), self.values(b));
            std::array::from_fn(|at| op(a[at], b[at]))
        };
        let samples = Rc::new(match (self.terms.definition(atom), self.role(atom)) {
            (Definition::Quotient(a, b), _) => both(a, b, |a, b| a.div_euclid(b.max(1))),
            (Definition::Remainder(a, b), _) => both(a, b, |a, b| a.rem_euclid(b.max(1))),
            (Definition::Choice(_, a, b), _) => match self.extreme(atom) {
                Some((true, _)) => both(a, b, i128::min),
                _ => both(a, b, i128::max),
            },
            (_, Some(&Role::Symbol(_, Some(default)))) if default > 0 => [default; SAMPLES],
            _ => std::array::from_fn(|at| sample(atom, at)),
        });
        self.samples.borrow_mut().insert(atom, Rc::clone(&samples));
        samples
    }
}

/// A size for `atom` in launch `at`, of any magnitude that is usual there.
fn sample(atom: Atom, at: usize) -> i128 {
    let mix = |bits: u64| (bits ^ bits >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = mix(mix(mix(u64::from(atom.0) << 8 | at as u64))) >> 16;
    let (least, span) = if at < TYPICAL { (16, 16 << (bits % 12)) } else { (1, 1 + bits % 8) };
    (least + (bits >> 8) % span).into()
}

/// The terms of `poly` that pass `test`.
pub fn kept(poly: &Poly, test: impl Fn(&[Atom], i128) -> bool) -> Poly {
    poly.terms().iter().filter(|(monomial, by)| test(monomial, *by)).cloned().collect()
}

/// The positive terms of `poly`.
pub fn rising(poly: &Poly) -> Poly {
    kept(poly, |_, by| by > 0)
}

pub fn is_zero(poly: &Poly) -> bool {
    poly.terms().is_empty()
}

/// Whether `extent` is a size less a number.
pub fn is_short(extent: &Poly) -> bool {
    extent.offset() < 0 && extent.terms().len() == 2
}

/// Long division: `(q, r)` with `a = q*b + r`, where the leading term of `b` divides none of `r`.
pub fn divide(a: &Poly, b: &Poly) -> (Poly, Poly) {
    let (mut times, mut rest) = (Poly::from(0), a.clone());
    let Some((lead, by)) = b.terms().last() else { return (times, rest) };
    loop {
        let (step, _) = rest.split(lead, *by);
        if is_zero(&step) || !step.is_tame() {
            return (times, rest);
        }
        (rest, times) = (rest - &step * b, times + step);
    }
}

/// `a / b`, if that is a polynomial.
pub fn quotient(a: &Poly, b: &Poly) -> Option<Poly> {
    let (times, rest) = divide(a, b);
    (is_zero(&rest) && !is_zero(b)).then_some(times)
}

/// The greatest term that divides every term of `polys`.
pub fn common_factor(polys: &[&Poly]) -> Poly {
    let terms = polys.iter().flat_map(|poly| poly.terms()).cloned();
    let common = terms.reduce(|(mut monomial, by), (mut other, other_by)| {
        monomial.retain(|atom| without(&other, &[*atom]).map(|rest| other = rest).is_some());
        (monomial, gcd(by, other_by))
    });
    common.map_or(1.into(), |(monomial, by)| Poly::term(&monomial, by.abs()))
}
