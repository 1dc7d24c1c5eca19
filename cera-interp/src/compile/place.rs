//! Pointers, and the loads, stores and atomics that use them.

use cera_contract::Block;
use naga::{ArraySize, AtomicFunction, Expression, Handle, Scalar, ScalarKind, Span, TypeInner};

use super::types::byte_stride;
use super::{Compiler, Frame, Result, Value, unsupported};
use crate::code::{Atomic, Constant, Index, Int, Op, Place, Reg, Root, Transfer, Updates};
use crate::scalar::Combine;

impl<'a> Compiler<'a> {
    pub(super) fn place(&mut self, frame: &mut Frame<'a>, of: Handle<Expression>) -> Result<Place> {
        match self.value(frame, of)? {
            Value::Place(place) => Ok(place),
            Value::Registers(_) => unsupported("this pointer", frame.expressions.get_span(of)),
        }
    }

    /// The block of the params that `place` is in, if it is in one.
    fn block_of(&self, place: &Place) -> Option<Block> {
        self.code.blocks.get(place.variable()?.checked_sub(self.contract.bindings.len())?).copied()
    }

    /// The register with the length of `place`, a vector, a matrix or an array of type `ty`.
    pub(super) fn length(&mut self, place: &Place, ty: &TypeInner, span: Span) -> Result<Reg> {
        match (ty, ty.components(), place.variable()) {
            (_, Some(len), _) => Ok(self.literal(len.into())),
            (&TypeInner::Array { size: ArraySize::Pending(item), .. }, ..) => {
                let reg = self.override_value(item)?;
                let ty = self.module.types[self.module.overrides[item].ty].inner.scalar();
                self.code.override_lengths.extend(ty.map(|ty| Int { reg, ty }));
                Ok(reg)
            }
            (&TypeInner::Array { stride, .. }, _, Some(variable)) => {
                Ok(self.constant(Constant::Length { variable, offset: place.offset, stride }))
            }
            _ => unsupported("an array of bindings", span),
        }
    }

    /// Part `index` of `place`, which has type `ty`.
    pub(super) fn index(
        &mut self,
        mut place: Place,
        ty: &TypeInner,
        value: Int,
        span: Span,
    ) -> Result<Place> {
        let len = self.length(&place, ty, span)?;
        let stride = match place.root {
            Root::Registers(_) => self.register_stride(ty)?,
            Root::Variable(_) => byte_stride(ty),
        };
        let name = std::mem::take(&mut place.name);
        place.indices.push(Index { value, len, stride: stride.into(), span, name });
        Ok(Place { vector: vector_size(ty), ..place })
    }

    /// The same for an index that is constant.
    pub(super) fn part(
        &mut self,
        mut place: Place,
        ty: &TypeInner,
        index: u32,
        span: Span,
    ) -> Result<Place> {
        let types = &self.module.types;
        let bytes = match *ty {
            TypeInner::Struct { ref members, .. } => {
                // A header names a buffer's array, not the block around it.
                let member = &members[index as usize];
                if members.len() > 1 && !types[member.ty].inner.is_dynamically_sized(types) {
                    place.name += &format!(".{}", member.name.as_deref().unwrap_or("_"));
                }
                member.offset.into()
            }
            TypeInner::Vector { .. } => {
                place.name += [".x", ".y", ".z", ".w"][index as usize];
                u64::from(index * byte_stride(ty))
            }
            _ => {
                let start = u64::from(index) * u64::from(byte_stride(ty));
                let end = place.offset + start + u64::from(byte_stride(ty));
                let is_inside = match (ty, self.block_of(&place)) {
                    (TypeInner::Matrix { .. }, _) => true,
                    (TypeInner::Array { .. }, Some(block)) => end <= block.size.into(),
                    _ => place.variable().is_none(),
                };
                if !is_inside {
                    let value = Int { reg: self.literal(index.into()), ty: Scalar::U32 };
                    return self.index(place, ty, value, span);
                }
                place.name += &format!("[{index}]");
                start
            }
        };
        place.offset += match place.root {
            Root::Registers(_) => self.register_offset(ty, index)?.into(),
            Root::Variable(_) => bytes,
        };
        Ok(Place { vector: vector_size(ty), ..place })
    }

    /// Loads `result` from `place`.
    pub(super) fn load(
        &mut self,
        frame: &Frame<'a>,
        place: Place,
        result: Handle<Expression>,
        span: Span,
    ) -> Result<Reg> {
        let ty = self.ty(frame, result);
        let len = self.len(ty)?;
        let watch = self.watched.then(|| place.clone());
        let value = match (&place.root, self.block_of(&place)) {
            (Root::Registers(all), _) if place.indices.is_empty() => {
                let from = all.start + place.offset as Reg;
                if frame.used_up.contains(&result) {
                    return Ok(from);
                }
                let to = self.allocate(len)?;
                self.push(Op::Copy { to, from, len });
                to
            }
            (_, Some(block)) if place.indices.is_empty() => {
                let start = u64::from(block.offset) + place.offset;
                // Constants are allocated downwards.
                for &(offset, ty) in self.scalars(ty)?.iter().rev() {
                    self.constant(Constant::Param(start + u64::from(offset), ty.width));
                }
                self.code.registers.start
            }
            _ => {
                let (value, scalars) = (self.allocate(len)?, self.scalars(ty)?);
                self.note_widths(&place, scalars.iter().map(|it| it.1));
                let access = self.access(frame, place.variable(), span, Some(result));
                let load = Transfer { place, value, scalars, is_atomic: false, access };
                self.push(Op::Load(Box::new(load)));
                value
            }
        };
        watch.map_or(Ok(()), |place| self.watch_transfer("reads", place, value, ty, span))?;
        Ok(value)
    }

    pub(super) fn store(
        &mut self,
        frame: &mut Frame<'a>,
        pointer: Handle<Expression>,
        stored: Handle<Expression>,
        span: Span,
    ) -> Result<()> {
        let (place, value) = (self.place(frame, pointer)?, self.registers(frame, stored)?);
        let ty = self.ty(frame, stored);
        if self.watched {
            self.step(span, vec![(place.clone(), value, ty.clone())]);
            self.watch_transfer("writes", place.clone(), value, ty, span)?;
        }
        if let Root::Registers(all) = &place.root {
            if self.steering_variables.contains(all) {
                let outside = self.open_loops.iter().filter(|(_, top)| all.start < *top);
                for &(id, _) in outside {
                    if !self.code.loops[id].contains(all) {
                        self.code.loops[id].push(all.clone());
                    }
                }
            }
            if place.indices.is_empty() {
                let (to, len) = (all.start + place.offset as Reg, self.len(ty)?);
                if len > 1 || !self.redirect(frame, stored, value, to) {
                    self.push(Op::Copy { to, from: value, len });
                }
                return Ok(());
            }
        }
        let scalars = self.scalars(ty)?;
        let is_atomic = self.ty(frame, pointer).is_atomic_pointer(&self.module.types);
        self.note_widths(&place, scalars.iter().map(|it| it.1));
        if let Some(variable) = place.variable() {
            let updates = if is_atomic { Updates::Ordered } else { Updates::None };
            self.note_write(variable, span, updates);
        }
        let access = self.access(frame, place.variable(), span, None);
        self.push(Op::Store(Box::new(Transfer { place, value, scalars, is_atomic, access })));
        Ok(())
    }

    pub(super) fn atomic(
        &mut self,
        frame: &mut Frame<'a>,
        [pointer, operand]: [Handle<Expression>; 2],
        function: AtomicFunction,
        result: Option<Handle<Expression>>,
        span: Span,
    ) -> Result<Option<Reg>> {
        let (place, value) = (self.place(frame, pointer)?, self.registers(frame, operand)?);
        let Some(variable) = place.variable() else { return unsupported("this atomic", span) };
        let (ty, combine) = (self.scalar(frame, operand)?, Combine::from(function));
        let compare = match function {
            AtomicFunction::Exchange { compare: Some(it) } => Some(self.registers(frame, it)?),
            _ => None,
        };
        let is_used = frame.function.zip(result).is_some_and(|((_, function, info), result)| {
            info[result].ref_count > 0 || function.named_expressions.contains_key(&result)
        });
        // A front end stores a byte or a half into its word with an `and` and an `or`.
        let layout = self.contract.bindings.get(variable).and_then(|it| it.buffer());
        let is_packed =
            layout.is_some_and(|it| it.element.scalars().any(|it| it.scalar.size() < 4));
        let only_stores = match combine {
            Combine::And | Combine::Or => is_packed,
            _ => combine == Combine::Replace && compare.is_none(),
        };
        self.note_write(variable, span, updates(combine, ty, is_used));
        self.code.variables[variable].is_swapped |= compare.is_some();
        let access = self.access(frame, Some(variable), span, result);
        let result = result.map(|it| self.allocate(self.len(self.ty(frame, it))?)).transpose()?;
        let reads = is_used || !only_stores;
        let atomic = Atomic { place, combine, ty, value, compare, result, reads, access };
        self.push(Op::Atomic(Box::new(atomic)));
        Ok(result)
    }

    pub(super) fn note_widths(&mut self, place: &Place, types: impl Iterator<Item = Scalar>) {
        if let Some(variable) = place.variable() {
            let narrowest = &mut self.code.variables[variable].narrowest;
            *narrowest = types.fold(*narrowest, |least, ty| least.min(ty.width));
        }
    }

    pub(super) fn note_write(&mut self, variable: usize, span: Span, updates: Updates) {
        let variable = &mut self.code.variables[variable];
        variable.written.get_or_insert(span);
        variable.updates = variable.updates.and(updates);
    }
}

/// What one atomic does to the freedom of order.
pub fn updates(combine: Combine, ty: Scalar, is_result_used: bool) -> Updates {
    match combine {
        _ if is_result_used || ty.width != 4 || ty.kind == ScalarKind::Float => Updates::Ordered,
        Combine::Replace => Updates::Ordered,
        Combine::Subtract => Updates::Commute(Combine::Add, ty),
        _ => Updates::Commute(combine, ty),
    }
}

fn vector_size(ty: &TypeInner) -> Option<u8> {
    match *ty {
        TypeInner::Vector { size, scalar } => Some(size as u8 * scalar.width),
        _ => None,
    }
}
