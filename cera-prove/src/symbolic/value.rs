//! What an expression or a variable holds, and the state of an invocation.

use std::rc::Rc;

use naga::{ArraySize, GlobalVariable, Handle, Module, Scalar, ScalarKind, Span, TypeInner};

use crate::logic::{Cond, Context, Poly, Range, Source, Terms};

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

/// The values of an integer type.
pub fn range_of(ty: Scalar) -> Range {
    let count = modulus(ty);
    match ty.kind {
        ScalarKind::Uint => Range::new(0, count - 1),
        _ => Range::new(-count / 2, count / 2 - 1),
    }
}

pub fn modulus(ty: Scalar) -> i128 {
    1 << (8 * ty.width.min(8))
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Int(Int),
    Bool(Cond),
    /// A vector, array or struct that has an integer or a `bool` in it.
    Parts(Rc<[Value]>),
    Pointer(Rc<Place>),
    /// Anything that is not followed. Whatever is taken out of it is arbitrary.
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub root: Root,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Root {
    /// A variable of this invocation alone, by its place in [`State::cells`].
    Cell(usize),
    Global(Handle<GlobalVariable>),
}

/// One index on the way to a place. It is checked when the place is used.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub index: Int,
    /// The type that is indexed.
    pub of: TypeInner,
    pub span: Span,
}

impl Value {
    pub fn zero(module: &Module, ty: &TypeInner) -> Value {
        let parts: Vec<Value> = match *ty {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => {
                return match scalar.kind {
                    ScalarKind::Uint | ScalarKind::Sint => Value::Int(Int::exact(0, scalar)),
                    ScalarKind::Bool => Value::Bool(Cond::FALSE),
                    _ => Value::Other,
                };
            }
            TypeInner::Vector { size, scalar } => {
                vec![Value::zero(module, &TypeInner::Scalar(scalar)); size as usize]
            }
            TypeInner::Array { base, size: ArraySize::Constant(len), .. } => {
                let (element, len) =
                    (Value::zero(module, &module.types[base].inner), len.get() as usize);
                let followed =
                    (1..=MOST_LEAVES).contains(&element.leaves().len().saturating_mul(len));
                if followed { vec![element; len] } else { Vec::new() }
            }
            TypeInner::Struct { ref members, .. } => members
                .iter()
                .map(|member| Value::zero(module, &module.types[member.ty].inner))
                .collect(),
            _ => Vec::new(),
        };
        match parts.iter().all(|part| *part == Value::Other) {
            true => Value::Other,
            false => Value::Parts(parts.into()),
        }
    }

    /// Its integers and `bool`s, in order.
    pub fn leaves(&self) -> Vec<&Value> {
        match self {
            Value::Int(_) | Value::Bool(_) => vec![self],
            Value::Parts(parts) => parts.iter().flat_map(Value::leaves).collect(),
            Value::Pointer(_) | Value::Other => Vec::new(),
        }
    }

    pub fn map_leaves(&self, change: &mut dyn FnMut(&Value) -> Value) -> Value {
        match self {
            Value::Int(_) | Value::Bool(_) => change(self),
            Value::Parts(parts) => {
                Value::Parts(parts.iter().map(|part| part.map_leaves(change)).collect())
            }
            Value::Pointer(_) | Value::Other => Value::Other,
        }
    }

    /// Any value of the same shape.
    pub fn scrambled(&self, terms: &mut Terms, source: Source) -> Value {
        self.map_leaves(&mut |leaf| match leaf {
            Value::Int(int) => Value::Int(Int::exact(terms.free(source, range_of(int.ty)), int.ty)),
            _ => {
                let flag = terms.free(source, Range::new(0, 1));
                Value::Bool(terms.le(1, flag))
            }
        })
    }

    /// `new` in this value's shape. A variable keeps its shape, so its leaves can be paired up.
    pub fn replaced(&self, terms: &mut Terms, new: &Value) -> Value {
        match (self, new) {
            (Value::Int(_), Value::Int(_)) | (Value::Bool(_), Value::Bool(_)) => new.clone(),
            (Value::Parts(old), Value::Parts(new)) if old.len() == new.len() => Value::Parts(
                old.iter().zip(&**new).map(|(old, new)| old.replaced(terms, new)).collect(),
            ),
            _ => self.scrambled(terms, Source::Data),
        }
    }

    pub fn choose(terms: &mut Terms, cond: Cond, a: &Value, b: &Value) -> Value {
        match (a, b) {
            _ if a == b => a.clone(),
            (Value::Int(a), Value::Int(b)) => {
                let poly = terms.choose(cond, &a.poly, &b.poly);
                Value::Int(Int { poly, ty: a.ty, exact: a.exact && b.exact })
            }
            (Value::Bool(a), Value::Bool(b)) => Value::Bool(terms.choose_cond(cond, *a, *b)),
            (Value::Parts(a), Value::Parts(b)) if a.len() == b.len() => Value::Parts(
                a.iter().zip(&**b).map(|(a, b)| Value::choose(terms, cond, a, b)).collect(),
            ),
            _ => Value::Other,
        }
    }

    /// Part `index` of a vector, or a scalar itself.
    pub fn lane(&self, index: usize) -> &Value {
        match self {
            Value::Parts(parts) => parts.get(index).unwrap_or(&Value::Other),
            _ => self,
        }
    }
}

/// All the ways of getting to one point of the code.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub context: Context,
    /// The private globals, then the locals and the result of each function on the stack.
    pub cells: Vec<Value>,
}

impl State {
    pub fn dead() -> Self {
        State { context: Context { path: vec![Cond::FALSE], facts: Vec::new() }, cells: Vec::new() }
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
            _ => State { context: self.context.with([cond]), cells: self.cells.clone() },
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
        let cells = self.cells.iter().zip(&other.cells);
        State { context: a, cells: cells.map(|(a, b)| Value::choose(terms, first, a, b)).collect() }
    }

    pub fn merge_all(states: Vec<State>, terms: &mut Terms) -> State {
        states.into_iter().rev().fold(State::dead(), |later, state| state.merge(later, terms))
    }
}
