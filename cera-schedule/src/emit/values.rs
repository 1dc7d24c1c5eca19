//! Values as far as they are known, and the ops that compute them once they are needed.
//!
//! A 32-bit integer is a sum of atoms that equals it modulo 2³², and a `bool` is a condition on such
//! sums. No op is written for either until an access or a float needs it. So equal indices meet
//! however they were spelt, and a test that ranges decide leaves nothing behind.

use std::collections::HashMap;
use std::rc::Rc;

use cera_ir::index::{Atom, Cond, Definition, Node, Poly, Range, Source, Terms, range_of};
use cera_ir::{Operator, Value, part_count};
use naga::{BinaryOperator, Handle, Literal, Scalar, Type, TypeInner, UnaryOperator};

use super::code::Code;

#[derive(Clone, Debug, PartialEq)]
pub enum Known {
    Int(Poly, Scalar),
    Bool(Cond),
    Parts(Rc<[Known]>, Handle<Type>),
    Opaque(Value),
}

pub struct Values {
    pub code: Code,
    pub terms: Terms,
    /// The bits of each atom that has been computed, as a `u32`.
    words: HashMap<Atom, Value>,
    /// The `bool` behind each atom that is 0 or 1.
    flags: HashMap<Atom, Value>,
    conds: HashMap<Cond, Value>,
    seen: HashMap<Value, Known>,
    /// Each division that has been written, with its dividend and its divisor.
    pub divisions: Vec<(Value, Poly, i128)>,
}

impl Values {
    pub fn new(code: Code) -> Self {
        let (terms, words, flags, conds, seen, divisions) = Default::default();
        Values { code, terms, words, flags, conds, seen, divisions }
    }

    /// An atom for `word`, a `u32` that holds a number in `range`.
    pub fn atom(&mut self, word: Value, range: Range) -> Poly {
        if range.lo == range.hi {
            return range.lo.into();
        }
        let atom = self.terms.free(Source::Data, range);
        self.words.insert(atom, word);
        atom.into()
    }

    /// What is known of a value of the new code from its type alone.
    pub fn known(&mut self, value: Value) -> Known {
        if let Some(known) = self.seen.get(&value) {
            return known.clone();
        }
        let known = match *self.code.nest().ty(value) {
            TypeInner::Scalar(ty @ (Scalar::U32 | Scalar::I32)) => {
                let word = self.cast(value, Scalar::U32);
                Known::Int(self.atom(word, range_of(ty)), ty)
            }
            TypeInner::Scalar(Scalar::BOOL) => {
                let flag = self.terms.free(Source::Data, Range::new(0, 1));
                let cond = self.terms.le(1, flag);
                self.flags.insert(flag, value);
                self.conds.insert(cond, value);
                Known::Bool(cond)
            }
            _ => return Known::Opaque(value),
        };
        self.seen.insert(value, known.clone());
        known
    }

    pub fn literal(&mut self, literal: Literal) -> Known {
        match literal {
            Literal::U32(value) => Known::Int(i128::from(value).into(), Scalar::U32),
            Literal::I32(value) => Known::Int(i128::from(value).into(), Scalar::I32),
            Literal::Bool(value) => Known::Bool(value.into()),
            other => Known::Opaque(self.code.builder.literal(other)),
        }
    }

    /// The value of the new code that is `known`.
    pub fn value(&mut self, known: &Known) -> Value {
        match known {
            Known::Int(poly, Scalar::I32) if let Some(value) = poly.constant() => {
                self.code.builder.literal(Literal::I32(value as i32))
            }
            Known::Int(poly, ty) => {
                let word = self.word(poly);
                self.cast(word, *ty)
            }
            Known::Bool(cond) => self.condition(*cond),
            Known::Parts(parts, ty) => {
                let parts = parts.iter().map(|part| self.value(part)).collect();
                self.code.pure(Operator::Compose, parts, *ty)
            }
            Known::Opaque(value) => *value,
        }
    }

    fn cast(&mut self, value: Value, to: Scalar) -> Value {
        let (ty, nest) = (self.code.scalar(to), self.code.nest());
        match nest.pure(value) {
            _ if nest[value].ty == ty || *nest.ty(value) == TypeInner::Scalar(to) => value,
            Some((Operator::Bitcast, &[inner])) if nest[inner].ty == ty => inner,
            _ => self.code.pure(Operator::Bitcast, vec![value], ty),
        }
    }

    /// `poly` modulo 2³². The oldest atoms are added first, and the constant last, so that indices
    /// share their partial sums.
    pub fn word(&mut self, poly: &Poly) -> Value {
        let mut sum = None;
        for (monomial, by) in poly.variable_terms() {
            let mut term = self.atom_word(monomial[0]);
            if by.abs() != 1 {
                let factor = self.code.word(by.abs());
                term = self.code.binary(BinaryOperator::Multiply, [term, factor], Scalar::U32);
            }
            let op = if *by < 0 { BinaryOperator::Subtract } else { BinaryOperator::Add };
            let so_far = sum.or_else(|| (*by < 0).then(|| self.code.word(0)));
            sum = Some(so_far.map_or(term, |sum| self.code.binary(op, [sum, term], Scalar::U32)));
        }
        let offset = poly.offset();
        match sum {
            None => self.code.word(offset),
            Some(sum) if offset == 0 => sum,
            Some(sum) => {
                let op = if offset < 0 { BinaryOperator::Subtract } else { BinaryOperator::Add };
                let size = self.code.word(offset.abs());
                self.code.binary(op, [sum, size], Scalar::U32)
            }
        }
    }

    fn atom_word(&mut self, atom: Atom) -> Value {
        if let Some(&word) = self.words.get(&atom) {
            return word;
        }
        let definition = self.terms.definition(atom).clone();
        let word = match &definition {
            Definition::Quotient(a, b) | Definition::Remainder(a, b) => {
                let is_quotient = matches!(definition, Definition::Quotient(..));
                let op = if is_quotient { BinaryOperator::Divide } else { BinaryOperator::Modulo };
                let operands = [a, b].map(|it| self.word(it));
                let word = self.code.binary(op, operands, Scalar::U32);
                self.divisions.push((word, a.clone(), b.offset()));
                word
            }
            Definition::Choice(cond, a, b) => {
                let arms = [a, b].map(|it| self.word(it));
                self.select_values(*cond, arms)
            }
            _ => {
                let (one, zero, ty) =
                    (self.code.word(1), self.code.word(0), self.code.scalar(Scalar::U32));
                self.code.pure(Operator::Select, vec![self.flags[&atom], one, zero], ty)
            }
        };
        self.words.insert(atom, word);
        word
    }

    /// Each comparison in `cond` must be of a sum that fits an `i32`.
    pub fn condition(&mut self, cond: Cond) -> Value {
        if let Some(&known) = self.conds.get(&cond) {
            return known;
        }
        let value = match self.terms.node(cond.node).clone() {
            _ if cond.node == Cond::TRUE.node => {
                self.code.builder.literal(Literal::Bool(cond == Cond::TRUE))
            }
            Node::NotNegative(poly) if !self.conds.contains_key(&!cond) => {
                let sum = self.value(&Known::Int(&poly - poly.offset(), Scalar::I32));
                let end = self.code.builder.literal(Literal::I32(-poly.offset() as i32));
                let op =
                    if cond.negated { BinaryOperator::Less } else { BinaryOperator::GreaterEqual };
                self.code.binary(op, [sum, end], Scalar::BOOL)
            }
            Node::All(parts) if !cond.negated => {
                let parts: Vec<Value> =
                    parts.into_iter().map(|part| self.condition(part)).collect();
                let both = |a, b| self.code.binary(BinaryOperator::And, [a, b], Scalar::BOOL);
                parts.into_iter().reduce(both).expect("only `TRUE` has no part")
            }
            _ => {
                let (opposite, ty) = (self.condition(!cond), self.code.scalar(Scalar::BOOL));
                self.code.pure(Operator::Unary(UnaryOperator::LogicalNot), vec![opposite], ty)
            }
        };
        self.conds.insert(cond, value);
        value
    }

    /// `cond` as the guard of an op, which needs none if it always holds.
    pub fn guard(&mut self, cond: Cond) -> Option<Value> {
        (cond != Cond::TRUE).then(|| self.condition(cond))
    }

    fn select_values(&mut self, cond: Cond, [a, b]: [Value; 2]) -> Value {
        let (cond, [a, b]) = if cond.negated { (!cond, [b, a]) } else { (cond, [a, b]) };
        let (condition, ty) = (self.condition(cond), self.code.nest()[a].ty);
        self.code.pure(Operator::Select, vec![condition, a, b], ty)
    }

    /// `a` where `cond` holds, else `b`.
    pub fn select(&mut self, cond: Cond, a: &Known, b: &Known) -> Known {
        let ty = match (a, b) {
            _ if cond == Cond::TRUE || a == b => return a.clone(),
            _ if cond == Cond::FALSE => return b.clone(),
            (&Known::Bool(a), &Known::Bool(b)) => {
                return Known::Bool(self.terms.choose_cond(cond, a, b));
            }
            (Known::Int(x, ty), Known::Int(y, _)) if self.is_small(x) && self.is_small(y) => {
                return Known::Int(self.terms.choose(cond, x, y), *ty);
            }
            (Known::Parts(_, ty), _) => Some(*ty),
            (&Known::Opaque(value), _) => Some(self.code.nest()[value].ty),
            _ => None,
        };
        let whole = ty.map(|ty| (ty, &self.code.nest().module.types[ty].inner));
        let whole = whole.filter(|(_, inner)| !matches!(inner, TypeInner::Vector { .. }));
        match whole.and_then(|(ty, inner)| Some((ty, part_count(inner)?))) {
            Some((ty, count)) => {
                let parts = (0..count).map(|index| {
                    let [a, b] = [a, b].map(|it| self.part(it, index));
                    self.select(cond, &a, &b)
                });
                Known::Parts(parts.collect(), ty)
            }
            None => {
                let arms = [a, b].map(|it| self.value(it));
                let value = self.select_values(cond, arms);
                self.known(value)
            }
        }
    }

    /// Whether `poly` and the difference of two such fit an `i32`, with or without their constants.
    pub fn is_small(&self, poly: &Poly) -> bool {
        const SMALL: Range = Range { lo: 1 - (1 << 30), hi: (1 << 30) - 1 };
        let range = self.terms.range(poly);
        range.within(SMALL)
            && Range::new(range.lo - poly.offset(), range.hi - poly.offset()).within(SMALL)
    }

    /// Part `index` of `whole`, which has it.
    pub fn part(&mut self, whole: &Known, index: u32) -> Known {
        if let Known::Parts(parts, _) = whole {
            return parts[index as usize].clone();
        }
        let whole = self.value(whole);
        let ty = self.code.builder.part_type(self.code.nest()[whole].ty, index);
        let part = self.code.pure(Operator::Extract(index), vec![whole], ty);
        self.known(part)
    }
}
