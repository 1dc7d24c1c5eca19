//! What a value or a variable holds, and the state of an invocation.

use std::collections::BTreeSet;
use std::rc::Rc;

use cera_ir::index::{Atom, Cond, Poly, Range, Source, Terms, range_of};
use naga::{ArraySize, Module, Scalar, ScalarKind, TypeInner};

use super::trace::Origins;
use crate::logic::Context;

/// An array of more integers than this is not followed.
const MOST_LEAVES: usize = 64;

/// An integer. Sums and products commute with wrap-around, so that is put off until it matters.
#[derive(Clone, Debug, PartialEq)]
pub struct Int {
    /// Equal to the value modulo the size of its type.
    pub poly: Poly,
    pub ty: Scalar,
    /// Whether `poly` is the value itself, wherever this can be reached.
    pub exact: bool,
}

impl Int {
    pub fn exact(poly: impl Into<Poly>, ty: Scalar) -> Self {
        Int { poly: poly.into(), ty, exact: true }
    }
}

pub fn modulus(ty: Scalar) -> i128 {
    1 << (8 * ty.width.min(8))
}

/// A symbolic value.
#[derive(Clone, Debug, PartialEq)]
pub enum Sym {
    Int(Int),
    Bool(Cond),
    /// A vector, array or struct that has an integer or a `bool` in it.
    Parts(Rc<[Sym]>),
    /// Anything that is not followed. Whatever is taken out of it is arbitrary.
    Other,
}

impl Sym {
    pub fn zero(module: &Module, ty: &TypeInner) -> Sym {
        let parts: Vec<Sym> = match *ty {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => {
                return match scalar.kind {
                    ScalarKind::Uint | ScalarKind::Sint => Sym::Int(Int::exact(0, scalar)),
                    ScalarKind::Bool => Sym::Bool(Cond::FALSE),
                    _ => Sym::Other,
                };
            }
            TypeInner::Vector { size, scalar } => {
                vec![Sym::zero(module, &TypeInner::Scalar(scalar)); size as usize]
            }
            TypeInner::Array { base, size: ArraySize::Constant(len), .. } => {
                let (element, len) =
                    (Sym::zero(module, &module.types[base].inner), len.get() as usize);
                let followed =
                    (1..=MOST_LEAVES).contains(&element.leaves().len().saturating_mul(len));
                if followed { vec![element; len] } else { Vec::new() }
            }
            TypeInner::Struct { ref members, .. } => members
                .iter()
                .map(|member| Sym::zero(module, &module.types[member.ty].inner))
                .collect(),
            _ => Vec::new(),
        };
        match parts.iter().all(|part| *part == Sym::Other) {
            true => Sym::Other,
            false => Sym::Parts(parts.into()),
        }
    }

    /// Its integers and `bool`s, in order.
    pub fn leaves(&self) -> Vec<&Sym> {
        match self {
            Sym::Int(_) | Sym::Bool(_) => vec![self],
            Sym::Parts(parts) => parts.iter().flat_map(Sym::leaves).collect(),
            Sym::Other => Vec::new(),
        }
    }

    pub fn map_leaves(&self, change: &mut dyn FnMut(&Sym) -> Sym) -> Sym {
        match self {
            Sym::Int(_) | Sym::Bool(_) => change(self),
            Sym::Parts(parts) => {
                Sym::Parts(parts.iter().map(|part| part.map_leaves(change)).collect())
            }
            Sym::Other => Sym::Other,
        }
    }

    /// The atoms that an integer or a `bool` depends on.
    pub fn support(&self, terms: &mut Terms) -> BTreeSet<Atom> {
        match self {
            Sym::Int(int) => terms.poly_support(&int.poly),
            Sym::Bool(cond) => (*terms.support(*cond)).clone(),
            _ => BTreeSet::new(),
        }
    }

    /// Any value of the same type.
    pub fn havoc(&self, terms: &mut Terms, source: Source) -> Sym {
        self.map_leaves(&mut |leaf| match leaf {
            Sym::Int(int) => Sym::Int(Int::exact(terms.free(source, range_of(int.ty)), int.ty)),
            _ => {
                let flag = terms.free(source, Range::new(0, 1));
                Sym::Bool(terms.le(1, flag))
            }
        })
    }

    /// `new`, with havoc for each leaf of this value that it lacks. So two values of one type can
    /// be paired up leaf by leaf.
    pub fn replaced(&self, terms: &mut Terms, new: &Sym) -> Sym {
        match (self, new) {
            (Sym::Int(_), Sym::Int(_)) | (Sym::Bool(_), Sym::Bool(_)) => new.clone(),
            (Sym::Parts(old), Sym::Parts(new)) if old.len() == new.len() => Sym::Parts(
                old.iter().zip(&**new).map(|(old, new)| old.replaced(terms, new)).collect(),
            ),
            _ => self.havoc(terms, Source::Data),
        }
    }

    pub fn choose(terms: &mut Terms, cond: Cond, a: &Sym, b: &Sym) -> Sym {
        match (a, b) {
            _ if a == b => a.clone(),
            (Sym::Int(a), Sym::Int(b)) => {
                let poly = terms.choose(cond, &a.poly, &b.poly);
                Sym::Int(Int { poly, ty: a.ty, exact: a.exact && b.exact })
            }
            (Sym::Bool(a), Sym::Bool(b)) => Sym::Bool(terms.choose_cond(cond, *a, *b)),
            (Sym::Parts(a), Sym::Parts(b)) if a.len() == b.len() => Sym::Parts(
                a.iter().zip(&**b).map(|(a, b)| Sym::choose(terms, cond, a, b)).collect(),
            ),
            _ => Sym::Other,
        }
    }

    /// Part `index` of a vector, or a scalar itself.
    pub fn lane(&self, index: usize) -> &Sym {
        match self {
            Sym::Parts(parts) => parts.get(index).unwrap_or(&Sym::Other),
            _ => self,
        }
    }
}

/// All the ways of getting to one point of the code.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub context: Context,
    /// What each variable of [`Slice::memory`](super::Slice::memory) holds.
    pub cells: Vec<Sym>,
    /// What a jump passes to its target, while it is on its way.
    pub passed: Vec<Sym>,
    /// By [`Memory`](super::trace::Memory), what last happened that orders it.
    pub origins: [Origins; 3],
}

impl State {
    pub fn dead() -> Self {
        State {
            context: Context { path: vec![Cond::FALSE], facts: Vec::new() },
            ..State::default()
        }
    }

    pub fn is_dead(&self) -> bool {
        self.context.path.last() == Some(&Cond::FALSE)
    }

    pub fn branch(&self, cond: Cond) -> State {
        match cond {
            Cond::TRUE => self.clone(),
            _ if cond == Cond::FALSE || self.is_dead() || self.context.path.contains(&!cond) => {
                State::dead()
            }
            _ => State {
                context: self.context.with([cond]),
                cells: self.cells.clone(),
                passed: Vec::new(),
                origins: self.origins.clone(),
            },
        }
    }

    /// The state after either of two, which no execution has in common.
    pub fn merge(self, other: State, terms: &mut Terms) -> State {
        if self.is_dead() || other.is_dead() {
            return if self.is_dead() { other } else { self };
        }
        let shared = |a: &[Cond], b: &[Cond]| a.iter().zip(b).take_while(|(a, b)| a == b).count();
        let (mut a, mut b) = (self.context, other.context);
        let (path, facts) = (shared(&a.path, &b.path), shared(&a.facts, &b.facts));
        let (first, second) = (terms.all(a.path.drain(path..)), terms.all(b.path.drain(path..)));
        a.path.extend(Some(terms.any([first, second])).filter(|&either| either != Cond::TRUE));
        a.facts[facts..].iter_mut().for_each(|fact| *fact = terms.implies(first, *fact));
        a.facts.extend(b.facts[facts..].iter().map(|&fact| terms.implies(second, fact)));
        let [cells, passed] =
            [(self.cells, other.cells), (self.passed, other.passed)].map(|(a, b)| {
                assert_eq!(a.len(), b.len(), "states that meet hold the same values");
                a.iter().zip(&b).map(|(a, b)| Sym::choose(terms, first, a, b)).collect()
            });
        let mut origins = self.origins;
        for (ours, theirs) in origins.iter_mut().zip(other.origins).filter(|(a, b)| **a != *b) {
            ours.iter_mut().for_each(|(_, cond)| *cond = terms.all([first, *cond]));
            for (origin, cond) in theirs {
                let cond = terms.all([second, cond]);
                match ours.iter_mut().find(|known| known.0 == origin) {
                    Some(known) => known.1 = terms.any([known.1, cond]),
                    None => ours.push((origin, cond)),
                }
            }
            ours.retain(|(_, cond)| *cond != Cond::FALSE);
        }
        State { context: a, cells, passed, origins }
    }

    pub fn merge_all(states: Vec<State>, terms: &mut Terms) -> State {
        states.into_iter().rev().fold(State::dead(), |later, state| state.merge(later, terms))
    }
}
