//! The IR's types as the contract's, without the wrappers that compilers add.

use cera_contract::{Field, Scalar, Struct, Type};
use naga::{ArraySize, GlobalVariable, Handle, Module, TypeInner};

pub(super) use crate::front::Contents;
use crate::front::Unit;
pub(super) use crate::ir::scalar;

/// The most members that one type may have, nested ones included.
const MAX_MEMBERS: usize = 4096;
/// The deepest that types may nest.
const MAX_DEPTH: usize = 32;

impl Contents {
    /// What the source says that a buffer holds. The error says what about it is not supported.
    pub(crate) fn of(unit: &Unit, global: Handle<GlobalVariable>) -> Result<Self, String> {
        let reflected = Self::in_ir(&unit.module, unit.module.global_variables[global].ty)?;
        Ok(unit.contents.get(&global).cloned().unwrap_or(reflected))
    }

    /// Reflects a buffer's type in the IR, which may be mere words.
    pub fn in_ir(module: &Module, ty: Handle<naga::Type>) -> Result<Self, String> {
        let mut reflector = Reflector { module, members: 0 };
        let (mut inner, mut fields, mut offset) = (&module.types[ty].inner, Vec::new(), 0);
        if let TypeInner::Struct { members, .. } = inner
            && let Some((last, before)) = members.split_last()
            && module.types[last.ty].inner.is_dynamically_sized(&module.types)
        {
            fields = reflector.fields(before, 0)?;
            (inner, offset) = (&module.types[last.ty].inner, last.offset);
        }
        let TypeInner::Array { base, size: ArraySize::Dynamic, stride } = *inner else {
            return reflector.reflect(ty, 0).map(Contents::Fixed);
        };
        let head =
            (offset > 0).then(|| Struct { name: type_name(module, ty), size: offset, fields });
        Ok(Contents::Runtime { head, element: reflector.reflect(base, 0)?, stride })
    }

    /// The fewest bytes that it can be bound to.
    pub fn min_size(&self) -> u32 {
        match self {
            Contents::Fixed(ty) => ty.size(),
            Contents::Runtime { head, stride, .. } => {
                stride.saturating_add(head.as_ref().map_or(0, |head| head.size))
            }
        }
    }
}

impl std::fmt::Display for Contents {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Contents::Fixed(ty) => write!(f, "{ty}"),
            Contents::Runtime { head: Some(head), .. } => f.write_str(&head.name),
            Contents::Runtime { element, .. } => write!(f, "array<{element}>"),
        }
    }
}

struct Reflector<'a> {
    module: &'a Module,
    members: usize,
}

impl Reflector<'_> {
    fn reflect(&mut self, ty: Handle<naga::Type>, depth: usize) -> Result<Type, String> {
        self.members += 1;
        if self.members > MAX_MEMBERS || depth > MAX_DEPTH {
            return Err(format!(
                "its type has more than {MAX_MEMBERS} members or {MAX_DEPTH} levels"
            ));
        }
        let unsupported = || "its type cannot be shared with the host".to_owned();
        let known = |of| scalar(of).ok_or_else(unsupported);
        Ok(match self.module.types[ty].inner {
            TypeInner::Scalar(of) | TypeInner::Atomic(of) => Type::Scalar(known(of)?),
            TypeInner::Vector { size, scalar } => {
                Type::Vector { scalar: known(scalar)?, len: size.into() }
            }
            TypeInner::Matrix { columns, rows, scalar } => {
                Type::Matrix { scalar: known(scalar)?, columns: columns.into(), rows: rows.into() }
            }
            TypeInner::Array { base, size: ArraySize::Constant(len), stride } => Type::Array {
                element: Box::new(self.reflect(base, depth + 1)?),
                len: len.get(),
                stride,
            },
            TypeInner::Struct { ref members, span } => {
                let whole = Struct {
                    name: type_name(self.module, ty),
                    size: span,
                    fields: self.fields(members, depth)?,
                };
                unwrap_slang(&whole).unwrap_or(Type::Struct(whole))
            }
            TypeInner::BindingArray { .. } => {
                return Err("arrays of bindings are not supported".to_owned());
            }
            _ => return Err(unsupported()),
        })
    }

    fn fields(
        &mut self,
        members: &[naga::StructMember],
        depth: usize,
    ) -> Result<Vec<Field>, String> {
        let fields = members.iter().enumerate().map(|(index, member)| {
            let name = member.name.clone().unwrap_or_else(|| format!("member{index}"));
            Ok(Field { name, ty: self.reflect(member.ty, depth + 1)?, offset: member.offset })
        });
        fields.collect()
    }
}

fn type_name(module: &Module, ty: Handle<naga::Type>) -> String {
    module.types[ty]
        .name
        .clone()
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| format!("Struct{}", ty.index()))
}

/// The array or matrix that Slang has put in a struct, with each element widened to its stride.
/// Only the struct's name still has the source's type: `_Array_std140_float3`, `_MatrixStorage_float3x4`.
fn unwrap_slang(wrapper: &Struct) -> Option<Type> {
    let [Field { ty: Type::Array { element, len, stride }, offset: 0, .. }] = &wrapper.fields[..]
    else {
        return None;
    };
    let digit = |text: &str| text.chars().next()?.to_digit(10);
    let array =
        |element| Some(Type::Array { element: Box::new(element), len: *len, stride: *stride });
    if let Some(name) = wrapper.name.strip_prefix("_MatrixStorage_") {
        let Type::Vector { scalar, .. } = **element else { return None };
        let (before, after) = name.split_once('x')?;
        let rows = if name.contains("ColMajor") {
            digit(before.get(before.len().checked_sub(1)?..)?)
        } else {
            digit(after)
        }?;
        let matrix = Type::Matrix { scalar, columns: *len, rows };
        return if matrix.size() == wrapper.size {
            Some(matrix)
        } else {
            array(Type::Vector { scalar, len: rows })
        };
    }
    let (_, name) = wrapper.name.strip_prefix("_Array_")?.split_once('_')?;
    match **element {
        Type::Vector { scalar, .. } if name.starts_with("vector") => {
            array(Type::Vector { scalar, len: digit(name.split_once("x2C")?.1)? })
        }
        Type::Vector { scalar, .. } => array(Type::Scalar(scalar)),
        _ => array((**element).clone()),
    }
}

/// The one member of a struct that has no other, as a GLSL block often is.
pub(super) fn sole_member(ty: &Type) -> Option<&Type> {
    match ty {
        Type::Struct(Struct { fields, .. }) if fields.len() == 1 && fields[0].offset == 0 => {
            Some(&fields[0].ty)
        }
        _ => None,
    }
}

/// The offset and type of the first `limit` scalars of `ty`.
pub(super) fn words(ty: &Type, limit: usize) -> Vec<(u32, Scalar)> {
    ty.scalars().take(limit).map(|leaf| (leaf.offset, leaf.scalar)).collect()
}
