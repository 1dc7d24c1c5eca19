//! Loads and stores.
//!
//! An input is loaded whatever the lane's mask, with its index clamped if that may be out of range.
//! Memory that is written is used only under the mask, and in the order of the old code.

use cera_ir::index::{Cond, Poly, Range};
use cera_ir::{Kind, OpId, Operator, Place, Step, Value, VariableId, part, part_count};
use naga::{AddressSpace, ArraySize, Handle, MathFunction, Scalar, Span, Type, TypeInner};

use super::Emitter;
use super::values::Known;
use crate::shape::{Refusal, refuse};
use crate::survey::{Access, Variable};

impl Emitter<'_> {
    /// By lane, the indices of `place`.
    fn indices(&mut self, place: &Place) -> Result<Vec<Vec<Known>>, Refusal> {
        if matches!(self.nest.steps(place).1, TypeInner::Atomic(_)) {
            return refuse("it uses atomics");
        }
        let steps: Vec<Vec<Known>> =
            place.path.iter().map(|it| self.operand(it.index)).collect::<Result<_, _>>()?;
        Ok((0..self.lanes.len())
            .map(|lane| steps.iter().map(|it| it[lane].clone()).collect())
            .collect())
    }

    pub(super) fn place(&mut self, root: VariableId, indices: &[Known]) -> Place {
        let path = indices
            .iter()
            .map(|index| Step { index: self.out.value(index), span: Span::UNDEFINED });
        Place { root, path: path.collect() }
    }

    /// The variable that `lane` uses for `root`.
    fn root(&mut self, root: VariableId, lane: usize) -> VariableId {
        let (variable, builder) = (&self.nest[root], &mut self.out.code.builder);
        if variable.global.is_some() {
            return root;
        }
        let copies = || {
            self.lanes
                .iter()
                .map(|_| builder.variable(variable.name.clone(), variable.ty))
                .collect()
        };
        self.locals.entry(root).or_insert_with(copies)[lane]
    }

    /// When `lane` may use `root`, which is written, if it gets here.
    fn may_use(&mut self, root: VariableId, lane: usize, mask: Cond) -> Cond {
        let is_buffer = matches!(self.nest[root].space, AddressSpace::Storage { .. });
        self.out.terms.all([mask, if is_buffer { self.lanes[lane].is_own } else { Cond::TRUE }])
    }

    /// The params that `root` holds, if it holds any.
    fn params(&self, root: VariableId) -> Option<&crate::Params> {
        self.shape.params.iter().find(|params| match params.slot {
            None => self.nest[root].space == AddressSpace::Immediate,
            slot => self.nest.slot(self.nest[root].global) == slot,
        })
    }

    fn is_input(&self, root: VariableId) -> bool {
        let is_buffer = matches!(self.nest[root].space, AddressSpace::Storage { .. });
        self.nest[root].is_read_only()
            || is_buffer && self.plan.is_some_and(|it| !it.survey.is_written(root))
    }

    pub(super) fn load(&mut self, op: OpId, place: &Place) -> Result<Vec<Known>, Refusal> {
        let (root, ty, indices) =
            (place.root, self.nest[self.nest[op].results[0]].ty, self.indices(place)?);
        if let Some((_, lanes)) = self.held.iter().find(|it| it.0 == root) {
            return Ok(lanes.clone());
        } else if self.params(root).is_none() {
            self.record(op, place, &indices[0]);
        }
        let mut results: Vec<Known> = Vec::new();
        for (lane, indices) in indices.iter().enumerate() {
            let value = if let Some(staged) = self.staged(op, lane, indices, ty)? {
                staged
            } else if self.is_input(root) {
                self.input(place, indices, ty, self.masks[lane] != Cond::TRUE)
            } else {
                self.read(root, lane, indices, ty, self.masks[lane])?
            };
            let fixed = self.params(root).and_then(|_| self.params_offset(place, indices));
            results.push(
                fixed
                    .and_then(|at| self.fixed(value, root, at))
                    .unwrap_or_else(|| self.out.known(value)),
            );
        }
        Ok(results)
    }

    /// Loads from the input at `place`, whose first steps have these indices. If the old code
    /// `may_skip` the load, they are brought into range.
    pub(super) fn input(
        &mut self,
        place: &Place,
        indices: &[Known],
        ty: Handle<Type>,
        may_skip: bool,
    ) -> Value {
        if self.wide.contains(&place.root) {
            return self.wide_input(place.root, indices, may_skip);
        }
        let mut indices = indices.to_vec();
        for (position, (_, of)) in self.nest.steps(place).0.iter().enumerate().take(indices.len()) {
            let length = match (of, part_count(of)) {
                _ if !may_skip => break,
                (_, Some(count)) => Known::Int(i128::from(count).into(), Scalar::U32),
                (TypeInner::Array { size: ArraySize::Dynamic, .. }, _) => {
                    self.length(&Place { root: place.root, path: place.path[..position].to_vec() })
                }
                _ => continue,
            };
            let Known::Int(length, _) = length else { unreachable!("a length is an integer") };
            indices[position] = self.clamped(indices[position].clone(), &length);
        }
        let place = self.place(place.root, &indices);
        self.out.code.input(place, ty)
    }

    /// `index`, or if that is not below `length`, one that is.
    pub(super) fn clamped(&mut self, index: Known, length: &Poly) -> Known {
        let least = self.out.terms.range(length).lo;
        match &index {
            Known::Int(poly, _) if !self.out.terms.range(poly).within(Range::new(0, least - 1)) => {
                let operands = vec![self.out.word(poly), self.out.word(&(length - 1))];
                let word = self.out.code.scalar(Scalar::U32);
                Known::Opaque(self.out.code.pure(Operator::Math(MathFunction::Min), operands, word))
            }
            _ => index,
        }
    }

    /// The size of the buffer `root`, if the shape fixes it.
    pub(super) fn bytes(&self, root: VariableId) -> Option<i128> {
        let slot = self.nest.slot(self.nest[root].global);
        self.shape.sizes.iter().find(|it| Some(it.0) == slot).map(|it| it.1.into())
    }

    fn params_offset(&self, place: &Place, indices: &[Known]) -> Option<u32> {
        let steps = self.nest.steps(place).0.into_iter().zip(indices);
        let offsets = steps.map(|((_, of), index)| {
            let index = self.out.exact(index)?.constant()?.try_into().ok()?;
            Some(part(&self.nest.module, &of, index)?.0)
        });
        offsets.sum()
    }

    /// `value`, which lies at `offset` in the params `root`, if the shape fixes some of it.
    fn fixed(&mut self, value: Value, root: VariableId, offset: u32) -> Option<Known> {
        let (module, words) = (&self.nest.module, &self.params(root)?.words);
        let (ty, inner) = (self.out.code.nest()[value].ty, self.out.code.nest().ty(value).clone());
        let span = offset..offset + inner.size(self.out.code.nest().module.to_ctx());
        let &(_, bits) = words.iter().find(|word| span.contains(&word.0))?;
        if let TypeInner::Scalar(scalar @ (Scalar::U32 | Scalar::I32)) = inner {
            if let (None, Known::Int(read, _)) = (&self.hidden_zero, self.out.known(value)) {
                self.hidden_zero = Some(read - i128::from(bits));
            }
            return self.out.int(i128::from(bits).into(), scalar);
        }
        let parts = (0..part_count(&inner)?).map(|index| {
            let read = self.out.part(&Known::Opaque(value), index);
            let value = self.out.value(&read);
            Some(self.fixed(value, root, offset + part(module, &inner, index)?.0).unwrap_or(read))
        });
        Some(Known::Parts(parts.collect::<Option<_>>()?, ty))
    }

    /// The length of the runtime array at `place`.
    pub(super) fn length(&mut self, place: &Place) -> Known {
        if let (Some(bytes), Some((start, TypeInner::Array { stride, .. }))) = (self.bytes(place.root), self.nest.offset(place))
            && let bytes = bytes - i128::from(start)
            // A buffer is padded to a whole word, and to one element.
            && bytes % 4 == 0 && bytes >= stride.into()
        {
            return Known::Int((bytes / i128::from(stride)).into(), Scalar::U32);
        }
        let members = place.path.iter().map(|step| self.nest.integer(step.index).unwrap_or(0));
        let members: Vec<Known> = members.map(|it| Known::Int(it.into(), Scalar::U32)).collect();
        let place = self.place(place.root, &members);
        let length = self.out.code.length(place);
        self.out.known(length)
    }

    pub(super) fn store(&mut self, op: OpId, place: &Place, value: Value) -> Result<(), Refusal> {
        let (indices, values) = (self.indices(place)?, self.operand(value)?);
        self.record(op, place, &indices[0]);
        let held = self.held.iter().position(|it| it.0 == place.root);
        for (lane, (indices, value)) in indices.iter().zip(&values).enumerate() {
            match held {
                Some(held) => {
                    let old = &mut self.held[held].1[lane];
                    *old = self.out.select(self.masks[lane], value, old);
                }
                None => self.write(op, lane, indices, value, self.masks[lane])?,
            }
        }
        Ok(())
    }

    /// Loads for `lane` from memory that is written, where `mask` holds.
    fn read(
        &mut self,
        root: VariableId,
        lane: usize,
        indices: &[Known],
        ty: Handle<Type>,
        mask: Cond,
    ) -> Result<Value, Refusal> {
        let (root, mask) = (self.root(root, lane), self.may_use(root, lane, mask));
        let guard = self.out.guard(mask);
        if self.wide.contains(&root) {
            return self.wide_read(root, indices, ty, guard);
        }
        let place = self.place(root, indices);
        Ok(self.out.code.load(place, ty, guard))
    }

    /// Makes the store `op` for `lane`, where `mask` holds.
    fn write(
        &mut self,
        op: OpId,
        lane: usize,
        indices: &[Known],
        value: &Known,
        mask: Cond,
    ) -> Result<(), Refusal> {
        let root = self.nest[op].kind.place().expect("a store has a place").root;
        let (root, mask) = (self.root(root, lane), self.may_use(root, lane, mask));
        if mask == Cond::FALSE {
            return Ok(());
        }
        let value = self.out.value(value);
        if self.wide.contains(&root) {
            return self.wide_write(op, indices, value, mask);
        }
        let (place, guard) = (self.place(root, indices), self.out.guard(mask));
        self.out.code.store(place, value, guard);
        Ok(())
    }

    /// The indices of `access` for `lane`. They depend on the axes alone.
    fn own_indices(&self, access: &Access, lane: usize) -> Vec<Known> {
        let place = self.nest[access.op].kind.place().expect("an access has a place");
        let steps = place.path.iter().zip(&access.steps).map(|(step, (index, _))| {
            let terms = index.terms.iter().map(|&(variable, by)| match variable {
                Variable::Axis(axis) => &self.lanes[lane].coordinates[axis] * by,
                _ => unreachable!("a held element does not move"),
            });
            let literal = self.nest.integer(step.index).map(Poly::from);
            Known::Int(
                literal.unwrap_or_else(|| terms.fold(index.offset.into(), |sum, it| sum + it)),
                Scalar::U32,
            )
        });
        steps.collect()
    }

    /// Keeps the element that `store` writes in a register from here on.
    pub(super) fn hold(&mut self, store: &Access) -> Result<(), Refusal> {
        let Kind::Store { value, .. } = self.nest[store.op].kind else {
            unreachable!("it is a store")
        };
        let lanes = (0..self.lanes.len()).map(|lane| {
            let (indices, ty) = (self.own_indices(store, lane), self.nest[value].ty);
            let old = self.read(store.root, lane, &indices, ty, Cond::TRUE)?;
            Ok(self.out.known(old))
        });
        let lanes = lanes.collect::<Result<_, _>>()?;
        self.held.push((store.root, lanes));
        Ok(())
    }

    /// Stores what has been held.
    pub(super) fn release(&mut self, store: &Access) -> Result<(), Refusal> {
        let lanes = self.held.iter().filter(|it| it.0 == store.root).flat_map(|it| it.1.clone());
        lanes.collect::<Vec<_>>().iter().enumerate().try_for_each(|(lane, value)| {
            self.write(store.op, lane, &self.own_indices(store, lane), value, Cond::TRUE)
        })
    }
}
