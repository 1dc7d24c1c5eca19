//! How values lie in registers and in memory.

use naga::{ArraySize, Expression, Handle, Scalar, Span, TypeInner};

use super::{Compiler, Frame, MOST_REGISTERS, Result, unsupported};
use crate::code::SUBGROUP;

impl<'a> Compiler<'a> {
    pub(super) fn ty(&self, frame: &Frame<'a>, handle: Handle<Expression>) -> &'a TypeInner {
        let resolution = frame.function.map_or_else(|| &self.info[handle], |it| &it.2[handle].ty);
        resolution.inner_with(&self.module.types)
    }

    /// The type of `handle`, or of what it points to.
    pub(super) fn pointee(&self, frame: &Frame<'a>, handle: Handle<Expression>) -> TypeInner {
        let ty = self.ty(frame, handle);
        let pointee = ty.pointer_base_type();
        pointee.as_ref().map_or(ty, |pointee| pointee.inner_with(&self.module.types)).clone()
    }

    /// The type of the scalars of `handle`, which is no array and no struct.
    pub(super) fn scalar(&self, frame: &Frame<'a>, handle: Handle<Expression>) -> Result<Scalar> {
        match self.ty(frame, handle).scalar() {
            Some(scalar) => Ok(scalar),
            None => unsupported("this operand", frame.expressions.get_span(handle)),
        }
    }

    /// The registers that a value of type `ty` takes.
    pub(super) fn len(&self, ty: &TypeInner) -> Result<u32> {
        let of = |ty: Handle<naga::Type>| self.len(&self.module.types[ty].inner).map(u64::from);
        let len = match *ty {
            TypeInner::Scalar(_) | TypeInner::Atomic(_) => 1,
            TypeInner::Vector { size, .. } => size as u64,
            TypeInner::Matrix { columns, rows, .. } => columns as u64 * rows as u64,
            TypeInner::CooperativeMatrix { columns, rows, .. } => {
                columns as u64 * rows as u64 / SUBGROUP as u64
            }
            TypeInner::Array { base, size: ArraySize::Constant(len), .. } => {
                of(base)? * u64::from(len.get())
            }
            TypeInner::Struct { ref members, .. } => {
                members.iter().map(|member| of(member.ty)).sum::<Result<u64>>()?
            }
            _ => return unsupported("ray queries", Span::UNDEFINED),
        };
        if len > MOST_REGISTERS {
            return unsupported("a value of so many scalars", Span::UNDEFINED);
        }
        Ok(len as u32)
    }

    /// The byte offset and the type of the scalar in each register of a value of type `ty`.
    pub(super) fn scalars(&self, ty: &TypeInner) -> Result<Vec<(u32, Scalar)>> {
        let mut scalars = Vec::with_capacity(self.len(ty)? as usize);
        self.add_scalars(ty, 0, &mut scalars);
        Ok(scalars)
    }

    fn add_scalars(&self, ty: &TypeInner, start: u32, all: &mut Vec<(u32, Scalar)>) {
        let types = &self.module.types;
        match *ty {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => all.push((start, scalar)),
            TypeInner::CooperativeMatrix { columns, rows, scalar, .. } => {
                all.extend(vec![(start, scalar); columns as usize * rows as usize / SUBGROUP]);
            }
            TypeInner::Struct { ref members, .. } => {
                for member in members {
                    self.add_scalars(&types[member.ty].inner, start + member.offset, all);
                }
            }
            _ => {
                let Some((count, part)) = ty.components().zip(ty.component_type(0)) else { return };
                for index in 0..count {
                    self.add_scalars(part.inner_with(types), start + index * byte_stride(ty), all);
                }
            }
        }
    }

    /// The registers from one part of a vector, a matrix or an array to the next.
    pub(super) fn register_stride(&self, ty: &TypeInner) -> Result<u32> {
        match *ty {
            TypeInner::Matrix { rows, .. } => Ok(rows as u32),
            TypeInner::Array { base, .. } => self.len(&self.module.types[base].inner),
            _ => Ok(1),
        }
    }

    /// The registers before part `index` of a value of type `ty`.
    pub(super) fn register_offset(&self, ty: &TypeInner, index: u32) -> Result<u32> {
        match ty {
            TypeInner::Struct { members, .. } => (members[..index as usize].iter())
                .map(|member| self.len(&self.module.types[member.ty].inner))
                .sum(),
            _ => Ok(index * self.register_stride(ty)?),
        }
    }
}

/// The bytes from one part of a vector, a matrix or an array to the next.
pub fn byte_stride(ty: &TypeInner) -> u32 {
    match *ty {
        TypeInner::Vector { scalar, .. } => scalar.width.into(),
        TypeInner::Matrix { rows, scalar, .. } => {
            u32::from(rows).next_power_of_two() * u32::from(scalar.width)
        }
        TypeInner::Array { stride, .. } => stride,
        _ => 0,
    }
}
