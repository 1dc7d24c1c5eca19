//! Shows, with no solver, that one store writes every element of a buffer.
//!
//! The *digits* of a launch are its workgroup ids, its local ids, and the iteration of each loop
//! around the store. They take their values independently. A *span* is a sum of digits that takes
//! every value below some *extent*, each time with the guards true that the span has consumed.
//!
//! Each digit starts as a span. Spans join as the places of a mixed-radix number do: if `a` spans
//! `A`, `b` spans `B` and `c <= A`, then `a + c*b` spans `c*B`. A guard joins the spans that it
//! mentions, and cuts the extent. At last the index joins those that it mentions.
//!
//! ```text
//! if row >= rows { return; }                 row          spans  min(groups, rows)
//! for (var i = lane; i < n; i += 64) {       lane + 64*t  spans  n, if 64 <= 64
//!     y[row*n + i] = …;                      the index    spans  n*min(groups, rows), if n <= n
//! }
//! ```
//!
//! What depends on the launch is left as conditions, for the runtime to evaluate. A form that is
//! not understood gives no answer. That every loop ends is taken for granted.

use std::collections::{BTreeSet, HashMap};

use cera_contract::{Binding, Contract, Expr, Op};
use naga::{BinaryOperator, BuiltIn, TypeInner};

use super::accesses::{self, Access};
use super::fixed;
use super::ranges::launch_value;
use super::symbolic::Symbolic;
use crate::index::{Atom, Poly, Range, Source};
use crate::{Def, Kind, Nest, OpId};

/// The most stores to one buffer that are tried.
const MOST_STORES: usize = 8;
/// The extent of a loop's iteration before its test is consumed.
const ENDLESS: i128 = 1 << 32;

/// For each of `outputs`, lists of conditions. A validated, direct launch that meets all of one
/// list writes every byte of that buffer.
pub fn coverage(nest: &Nest, contract: &Contract, outputs: &[&Binding]) -> Vec<Vec<Vec<Expr>>> {
    let (rows, mut symbolic) = accesses::table(nest);
    let lists = outputs.iter().map(|binding| {
        let is_at = |row: &&Access| {
            nest.slot(nest[row.root].global) == Some((binding.group, binding.index))
        };
        let lists = rows.iter().filter(is_at).take(MOST_STORES).filter_map(|row| {
            let (images, sizes, spans, conditions) = Default::default();
            let symbolic = &mut symbolic;
            Store { nest, contract, symbolic, images, sizes, spans, conditions }
                .covers(row, binding)
        });
        lists.collect()
    });
    lists.collect()
}

struct Span {
    sum: Poly,
    /// A digit that `sum` has once.
    lowest: Atom,
    extent: Expr,
}

struct Store<'a, 'n> {
    nest: &'a Nest,
    contract: &'a Contract,
    symbolic: &'a mut Symbolic<'n>,
    /// The code's ids and counters, in digits.
    images: HashMap<Atom, Poly>,
    /// The atoms that stand for a workgroup size which is no literal.
    sizes: HashMap<Atom, Expr>,
    spans: Vec<Span>,
    conditions: Vec<Expr>,
}

impl Store<'_, '_> {
    fn covers(mut self, row: &Access, binding: &Binding) -> Option<Vec<Expr>> {
        let (nest, layout) = (self.nest, binding.buffer()?);
        let Kind::Store { value, .. } = nest[row.op].kind else { return None };
        let is_wrapped =
            matches!(nest.module.types[nest[row.root].ty].inner, TypeInner::Struct { .. });
        let is_dense = matches!(nest.ty(value), TypeInner::Scalar(_) | TypeInner::Vector { .. });
        let size = nest.ty(value).size(nest.module.to_ctx());
        let is_element =
            row.indices.len() == 1 + usize::from(is_wrapped) && layout.head_size() == 0;
        (is_dense && is_element && layout.code_stride == Some(size)).then_some(())?;

        // An id has an atom only once something has asked for it, as a loop's start may.
        let loops = row.loops.iter().map(|&op| self.counter(op)).collect::<Option<Vec<_>>>()?;
        self.add_ids()?;
        for [counter, start, step] in loops {
            let iteration = self.digit(Expr::Int(ENDLESS));
            let (start, step) = (self.in_digits(&start)?, self.in_digits(&step)?);
            (self.is_natural(&start) && self.is_natural(&step)).then_some(())?;
            self.images.insert(counter.as_atom()?, start + step * iteration);
        }
        let terms = &self.symbolic.terms;
        let guards = row.guard.iter().flat_map(|&cond| terms.conjuncts(cond));
        let margins = guards.filter(|&cond| cond != true.into());
        let margins = margins.map(|cond| self.margin(&terms.literal(cond)?));
        let mut margins = margins.collect::<Option<Vec<_>>>()?;
        margins.sort_by_key(|(sum, _)| sum.terms().len());
        for (sum, most) in margins {
            self.guard(&sum, &most)?;
        }

        let index = self.in_digits(&row.indices.last()?.poly)?;
        let extent = match index.constant() {
            Some(0) => Expr::Int(1),
            _ => self.join(&index).filter(|(_, scale)| scale.constant() == Some(1))?.0.extent,
        };
        let len = Expr::Len(binding.name.clone());
        // Below this, an `i32` holds the index too.
        self.require(len.clone(), Expr::Int(1 << 31));
        self.require(times(len, layout.stride.into()), times(extent, size.into()));
        for Span { extent, .. } in std::mem::take(&mut self.spans) {
            self.require(1.into(), extent);
        }
        // They are kept as text, whose size has a limit.
        self.conditions.iter().map(|condition| condition.to_string().parse().ok()).collect()
    }

    fn digit(&mut self, extent: Expr) -> Poly {
        if extent == Expr::Int(1) {
            return 0.into();
        }
        let lowest = self.symbolic.terms.free(Source::Control, Range::NATURAL);
        self.spans.push(Span { sum: lowest.into(), lowest, extent });
        lowest.into()
    }

    fn add_ids(&mut self) -> Option<()> {
        let contract = self.contract;
        let groups = contract.dispatch.clone()?.map(|count| self.digit(count));
        let lanes = contract.workgroup_size.clone().map(|size| self.digit(size));
        let sizes = contract.workgroup_size.clone().map(|size| match size.constant() {
            Some(size) => Poly::from(size),
            None => {
                let atom = self.symbolic.terms.free(Source::Launch, Range::NATURAL);
                self.sizes.insert(atom, size);
                atom.into()
            }
        });
        for (&atom, &value) in &self.symbolic.atoms {
            let Def::BuiltIn(which, axis) = self.nest[value].def else { continue };
            let image = match which {
                BuiltIn::WorkGroupId => groups[axis].clone(),
                BuiltIn::LocalInvocationId => lanes[axis].clone(),
                BuiltIn::GlobalInvocationId => &groups[axis] * &sizes[axis] + &lanes[axis],
                BuiltIn::LocalInvocationIndex => {
                    (&lanes[2] * &sizes[1] + &lanes[1]) * &sizes[0] + &lanes[0]
                }
                _ => continue,
            };
            self.images.insert(atom, image);
        }
        Some(())
    }

    /// A loop's counter, start and step. Its test is among the guards, and as the counter only
    /// rises, an iteration that passes it follows others that did.
    fn counter(&mut self, op: OpId) -> Option<[Poly; 3]> {
        use BinaryOperator::{Add, Less, LessEqual};
        let counted = self.nest.counted(op)?;
        matches!((counted.test, counted.advance), (Less | LessEqual, Add)).then_some(())?;
        let counter = self.nest.carried(op)[counted.counter];
        Some([counter.value, counter.start, counted.step].map(|it| self.symbolic.poly(it)))
    }

    fn in_digits(&self, poly: &Poly) -> Option<Poly> {
        poly.substitute(&|atom| self.images.get(&atom).cloned())
    }

    fn is_natural(&self, poly: &Poly) -> bool {
        let terms = &self.symbolic.terms;
        poly.terms().iter().all(|(_, by)| *by > 0)
            && poly.atoms().all(|atom| terms.atom_range(atom).lo >= 0)
    }

    /// `(sum, most)` such that `sum <= most` makes `poly` 0 or more. `most` holds no digit.
    ///
    /// A natural number that wraps around only gets smaller, so it stands for what the code has.
    fn margin(&self, poly: &Poly) -> Option<(Poly, Poly)> {
        let (mut sum, mut most) = (Poly::from(0), Poly::from(0));
        for (monomial, by) in poly.terms() {
            let term = Poly::term(monomial, *by);
            if self.expr(&term).is_some() {
                most = most + term;
                continue;
            }
            let wrapped = match monomial[..] {
                [atom] => self.symbolic.terms.unwrapped(atom),
                _ => None,
            };
            let image = self.in_digits(&wrapped.map_or(-&term, |inner| inner * -*by))?;
            (*by < 0 && self.is_natural(&image)).then_some(())?;
            for (monomial, by) in image.terms() {
                let term = Poly::term(monomial, *by);
                if self.expr(&term).is_some() { most = most - term } else { sum = sum + term }
            }
        }
        Some((sum, most))
    }

    fn guard(&mut self, sum: &Poly, most: &Poly) -> Option<()> {
        let most = self.expr(most)?;
        if sum.terms().is_empty() {
            self.require(0.into(), most);
            return Some(());
        }
        let (span, scale) = self.join(sum)?;
        let last = Expr::binary(Op::Div, most, self.expr(&scale)?);
        let extent = Expr::binary(Op::Min, span.extent, Expr::binary(Op::Add, last, 1.into()));
        self.spans.push(Span { extent, ..span });
        Some(())
    }

    /// Takes out the spans that `sum` is made of. It is their join, times a scale.
    fn join(&mut self, sum: &Poly) -> Option<(Span, Poly)> {
        let digits: BTreeSet<Atom> = sum.atoms().collect();
        let parts = self.spans.extract_if(.., |span| digits.contains(&span.lowest));
        let mut parts: Vec<_> = parts.map(|span| (sum.split(&[span.lowest], 1).0, span)).collect();
        let whole = parts.iter().fold(Poly::from(0), |whole, (by, span)| whole + by * &span.sum);
        (whole == *sum && parts.iter().all(|(by, _)| self.is_natural(by))).then_some(())?;
        // A wrong order only gives conditions that fail.
        parts.sort_by_key(|(by, _)| by.terms().iter().map(|(atoms, by)| (atoms.len(), *by)).max());

        let mut parts = parts.into_iter();
        let (scale, mut joined) = parts.next()?;
        self.expr(&scale)?;
        for (by, span) in parts {
            let radix = by.divided_by(&scale).filter(|it| self.is_natural(it))?;
            let count = self.expr(&radix)?;
            self.require(count.clone(), joined.extent);
            joined.extent = times(count, span.extent);
            joined.sum = joined.sum + radix * span.sum;
        }
        Some((joined, scale))
    }

    fn require(&mut self, left: Expr, right: Expr) {
        let condition = Expr::binary(Op::Le, left, right);
        if condition.constant() != Some(1) {
            self.conditions.push(condition);
        }
    }

    /// The value of `poly`, if the launch fixes it.
    fn expr(&self, poly: &Poly) -> Option<Expr> {
        fixed::expr(&self.symbolic.terms, poly, &|atom| match self.symbolic.atoms.get(&atom) {
            Some(&value) => launch_value(self.nest, self.contract, value),
            None => self.sizes.get(&atom).cloned(),
        })
    }
}

fn times(a: Expr, b: Expr) -> Expr {
    if a == Expr::Int(1) { b } else { Expr::binary(Op::Mul, a, b) }
}
