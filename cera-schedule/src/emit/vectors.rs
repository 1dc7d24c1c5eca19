//! Buffers of scalars that are declared as buffers of vectors.
//!
//! An index `4*q + 1` becomes lane 1 of vector `q`, and value numbering then leaves one load for four.
//! A store to a lane may rewrite its whole vector, so stores are gathered until they fill one.

use cera_ir::index::{Cond, Poly, Range};
use cera_ir::{OpId, Operator, Value, VariableId};
use naga::{ArraySize, BinaryOperator, Handle, Scalar, Type, TypeInner, VectorSize};

use super::Emitter;
use super::code::Code;
use super::values::Known;
use crate::plan::WIDTH;
use crate::shape::{Refusal, refuse};

/// A vector of which some lanes have been stored.
pub struct Gathered {
    store: OpId,
    vector: Poly,
    mask: Cond,
    lanes: [Option<Value>; WIDTH as usize],
}

/// The quotient and the remainder by [`WIDTH`], if the remainder is one number.
pub fn quarter(index: &Poly) -> Option<(Poly, u32)> {
    let lane = index.offset().rem_euclid(WIDTH);
    Some(((index - lane).divided_by(&WIDTH.into())?, lane as u32))
}

impl Code {
    pub fn vector(&mut self, scalar: Handle<Type>) -> Handle<Type> {
        let scalar = self.nest().module.types[scalar].inner.scalar().expect("it is a number");
        self.builder.ty(TypeInner::Vector { size: VectorSize::Quad, scalar })
    }

    /// Declares `root`, which is one array of scalars, as an array of vectors.
    pub fn widen(&mut self, root: VariableId) {
        let (mut ty, types) = (self.nest()[root].ty, &self.nest().module.types);
        while let TypeInner::Struct { members, .. } = &types[ty].inner {
            ty = members[0].ty;
        }
        let TypeInner::Array { base, stride, .. } = types[ty].inner else {
            unreachable!("the survey has seen that it can be widened")
        };
        let (base, size, stride) = (self.vector(base), ArraySize::Dynamic, stride * WIDTH as u32);
        let (ty, nest) =
            (self.builder.ty(TypeInner::Array { base, size, stride }), &mut self.builder.nest);
        nest[root].ty = ty;
        let global = nest[root].global.expect("it is a buffer");
        nest.module.global_variables[global].ty = ty;
    }

    /// Lane `lane` of `vector`.
    pub fn lane(&mut self, vector: Value, lane: u32) -> Value {
        let ty = self.builder.part_type(self.nest()[vector].ty, lane);
        self.pure(Operator::Extract(lane), vec![vector], ty)
    }
}

impl Emitter<'_> {
    /// The type of a vector of the wide buffer `root`, and how many it has.
    fn vectors_of(&self, root: VariableId) -> (Handle<Type>, i128) {
        let nest = self.out.code.nest();
        match (&nest.module.types[nest[root].ty].inner, self.bytes(root)) {
            (&TypeInner::Array { base, stride, .. }, Some(bytes)) => {
                (base, bytes / i128::from(stride))
            }
            _ => unreachable!("it has been widened"),
        }
    }

    /// The vector and the lane that the last of `indices` selects, if the lane is known.
    fn locate(&self, indices: &[Known]) -> Option<(Poly, u32)> {
        let Some(Known::Int(index, _)) = indices.last() else { return None };
        // Else it might wrap around into the buffer, and its quotient not.
        let is_exact = self.out.terms.range(index).within(Range::new(-1 << 31, u32::MAX.into()));
        quarter(index).filter(|_| is_exact)
    }

    /// As [`input`](Self::input), for a wide buffer.
    pub(super) fn wide_input(
        &mut self,
        root: VariableId,
        indices: &[Known],
        may_skip: bool,
    ) -> Value {
        let (ty, count) = self.vectors_of(root);
        let within = |this: &mut Self, index, length: i128| match may_skip {
            true => this.clamped(index, &length.into()),
            false => index,
        };
        if let Some((vector, lane)) = self.locate(indices) {
            let vector = within(self, Known::Int(vector, Scalar::U32), count);
            let place = self.place(root, &[vector]);
            let vector = self.out.code.input(place, ty);
            return self.out.code.lane(vector, lane);
        }
        let index = match within(self, indices[indices.len() - 1].clone(), count * WIDTH) {
            Known::Int(index, _) => self.out.word(&index),
            other => self.out.value(&other),
        };
        let code = &mut self.out.code;
        let scalar = code.nest().integer_type(index).expect("an index is an integer");
        let width =
            code.builder.literal(naga::Literal::new(WIDTH as u8, scalar).expect("it has one"));
        let path = [BinaryOperator::Divide, BinaryOperator::Modulo]
            .map(|op| Known::Opaque(code.binary(op, [index, width], scalar)));
        let (ty, place) = (code.builder.part_type(ty, 0), self.place(root, &path));
        self.out.code.input(place, ty)
    }

    /// Loads from a wide buffer that is written.
    pub(super) fn wide_read(
        &mut self,
        root: VariableId,
        indices: &[Known],
        ty: Handle<Type>,
        guard: Option<Value>,
    ) -> Result<Value, Refusal> {
        if self.is_dry {
            let zero = self.out.code.builder.zero(ty);
            // It only has to be something of which nothing is known.
            return Ok(self.out.code.builder.value(ty, self.out.code.nest()[zero].def));
        }
        self.expect_whole_vectors()?;
        let Some((vector, lane)) = self.locate(indices) else { return split_vector() };
        let place = self.place(root, &[Known::Int(vector, Scalar::U32)]);
        let vector = self.out.code.load(place, self.vectors_of(root).0, guard);
        Ok(self.out.code.lane(vector, lane))
    }

    /// Makes `store`, which is to a wide buffer, once its vector is whole.
    pub(super) fn wide_write(
        &mut self,
        store: OpId,
        indices: &[Known],
        value: Value,
        mask: Cond,
    ) -> Result<(), Refusal> {
        if self.is_dry {
            return Ok(());
        }
        let Some((vector, lane)) = self.locate(indices) else { return split_vector() };
        // Two stores to one element must keep their order.
        if self
            .gathered
            .iter()
            .any(|it| it.store != store || it.vector == vector && it.mask != mask)
        {
            return split_vector();
        }
        let at = self.gathered.iter().position(|it| it.vector == vector).unwrap_or_else(|| {
            self.gathered.push(Gathered { store, vector, mask, lanes: Default::default() });
            self.gathered.len() - 1
        });
        self.gathered[at].lanes[lane as usize] = Some(value);
        if let Some(lanes) = self.gathered[at].lanes.into_iter().collect() {
            let root = self.nest[store].kind.place().expect("a store has a place").root;
            let vector = Known::Int(self.gathered.remove(at).vector, Scalar::U32);
            let value = self.out.code.pure(Operator::Compose, lanes, self.vectors_of(root).0);
            let (place, guard) = (self.place(root, &[vector]), self.out.guard(mask));
            self.out.code.store(place, value, guard);
        }
        Ok(())
    }

    /// No store may wait past this point.
    pub(super) fn expect_whole_vectors(&self) -> Result<(), Refusal> {
        if self.is_dry || self.gathered.is_empty() { Ok(()) } else { split_vector() }
    }
}

fn split_vector<T>() -> Result<T, Refusal> {
    refuse("it stores a part of a vector")
}
