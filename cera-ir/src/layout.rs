//! The parts of types, and where a place lies in its variable.

use naga::{
    AddressSpace, ArraySize, BuiltIn, GlobalVariable, Handle, Module, Scalar, ScalarKind,
    StorageAccess, TypeInner,
};

use crate::{Def, Kind, Nest, Operator, Place, Step, Value, Variable, VariableId};

/// The number of parts of a vector, a matrix, a struct or an array whose length is a number.
pub fn part_count(ty: &TypeInner) -> Option<u32> {
    match *ty {
        TypeInner::Vector { size, .. } | TypeInner::Matrix { columns: size, .. } => {
            Some(size.into())
        }
        TypeInner::Array { size: ArraySize::Constant(len), .. } => Some(len.get()),
        TypeInner::Struct { ref members, .. } => Some(members.len() as u32),
        _ => None,
    }
}

/// The byte offset and the type of part `index` of a value of type `ty`, if it can have that part.
pub fn part(module: &Module, ty: &TypeInner, index: u32) -> Option<(u32, TypeInner)> {
    let (stride, part) = match *ty {
        _ if part_count(ty).is_some_and(|count| index >= count) => return None,
        TypeInner::Vector { scalar, .. } => (scalar.width.into(), TypeInner::Scalar(scalar)),
        TypeInner::Matrix { rows, scalar, .. } => {
            let stride = u32::from(rows).next_power_of_two() * u32::from(scalar.width);
            (stride, TypeInner::Vector { size: rows, scalar })
        }
        TypeInner::Array { base, stride, .. } => (stride, module.types[base].inner.clone()),
        TypeInner::Struct { ref members, .. } => {
            let member = &members[index as usize];
            return Some((member.offset, module.types[member.ty].inner.clone()));
        }
        _ => return None,
    };
    Some((index.checked_mul(stride)?, part))
}

/// Whether a built-in input is a vector of three, and not a scalar.
pub fn has_axes(which: BuiltIn) -> bool {
    use BuiltIn::{
        GlobalInvocationId, LocalInvocationId, NumWorkGroups, WorkGroupId, WorkGroupSize,
    };
    matches!(
        which,
        GlobalInvocationId | LocalInvocationId | WorkGroupId | WorkGroupSize | NumWorkGroups
    )
}

impl Variable {
    /// Whether nothing can change it during a launch.
    pub fn is_read_only(&self) -> bool {
        match self.space {
            AddressSpace::Uniform | AddressSpace::Immediate => true,
            AddressSpace::Storage { access } => access == StorageAccess::LOAD,
            _ => false,
        }
    }
}

impl Nest {
    /// The group and the index at which `global` is bound, if it is.
    pub fn slot(&self, global: Option<Handle<GlobalVariable>>) -> Option<(u32, u32)> {
        self.module.global_variables[global?].binding.map(|it| (it.group, it.binding))
    }

    /// The workgroup's size along each axis, unless an override decides it.
    pub fn workgroup_size(&self) -> [Option<u32>; 3] {
        let entry = &self.module.entry_points[0];
        let overrides = entry.workgroup_size_overrides.unwrap_or_default();
        [0, 1, 2].map(|axis| overrides[axis].is_none().then_some(entry.workgroup_size[axis]))
    }

    /// The type of `value`, if it is one integer.
    pub fn integer_type(&self, value: Value) -> Option<Scalar> {
        match *self.ty(value) {
            TypeInner::Scalar(
                scalar @ Scalar { kind: ScalarKind::Uint | ScalarKind::Sint, .. },
            ) => Some(scalar),
            _ => None,
        }
    }

    /// The number that `value` is, if it is a literal that can be an index.
    pub fn position(&self, value: Value) -> Option<u32> {
        self.integer(value)?.try_into().ok()
    }

    /// Each step of `place` with the type that it selects from, which has its bound, and then the
    /// type of the place itself.
    pub fn steps(&self, place: &Place) -> (Vec<(Step, TypeInner)>, TypeInner) {
        let mut ty = self.module.types[self[place.root].ty].inner.clone();
        let steps = place.path.iter().map(|&step| {
            let is_struct = matches!(ty, TypeInner::Struct { .. });
            let member = self.position(step.index).filter(|_| is_struct).unwrap_or(0);
            let (_, inner) =
                part(&self.module, &ty, member).expect("a place has each of its parts");
            (step, std::mem::replace(&mut ty, inner))
        });
        (steps.collect(), ty)
    }

    /// The byte offset of `place` in its variable and its type, if every index is a literal.
    pub fn offset(&self, place: &Place) -> Option<(u32, TypeInner)> {
        let whole = (0u32, self.module.types[self[place.root].ty].inner.clone());
        place.path.iter().try_fold(whole, |(offset, ty), step| {
            let (further, ty) = part(&self.module, &ty, self.position(step.index)?)?;
            Some((offset.checked_add(further)?, ty))
        })
    }

    /// The variable and the byte offset from which `value` was loaded, alone or as a part of
    /// something larger, if that is one fixed place. This is how a param is recognised.
    pub fn origin(&self, value: Value) -> Option<(VariableId, u32)> {
        let Def::Result(op) = self[value].def else { return None };
        match &self[op].kind {
            Kind::Load { place } => Some((place.root, self.offset(place)?.0)),
            Kind::Pure { operator: Operator::Extract(index), operands } => {
                let (root, offset) = self.origin(operands[0])?;
                let (further, _) = part(&self.module, self.ty(operands[0]), *index)?;
                Some((root, offset.checked_add(further)?))
            }
            _ => None,
        }
    }
}
