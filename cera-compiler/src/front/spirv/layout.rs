//! How a variable lies in memory, and a WGSL type that lies the same way.
//!
//! | SPIR-V has | WGSL gets |
//! |---|---|
//! | a gap after a member | a `@size` |
//! | a wider stride, as in std140 | an array of padded structs |
//! | a vector that is not aligned, or has an atomic component | an array of scalars |
//! | a matrix with a wider stride, or stored by rows | an array of its columns, or of its rows |
//! | atomic operations on a plain scalar | an `atomic` |
//!
//! Where none of that will do, as for narrow integers, the whole buffer is an array of words.

use std::rc::Rc;

use cera_contract as host;
use spirv::StorageClass;

use super::Translator;
use super::refusal::{Result, damaged, feature};
use super::text::Id;
use super::types::{Kind, Length, MatrixLayout, Member, Num, Ty, Type};
use super::values::specialised_length;
use crate::front::{BufferNotes, Contents};

/// The most parts of one variable's type, where the elements of an array count once.
const MAX_PARTS: usize = 1 << 16;

/// A type as it is stored.
pub(super) struct Stored {
    pub form: Form,
    pub wgsl: String,
    /// Whether that is also the type of its values, so that it can be loaded whole.
    pub is_plain: bool,
    pub size: u32,
    align: u32,
    /// The alignment that it has in the source, where a vector is not split for its atomics.
    source_align: u32,
}

pub(super) enum Form {
    /// `atomic` is the type inside the `atomic`, if it is one.
    Scalar {
        num: Num,
        atomic: Option<Num>,
    },
    Items {
        role: Role,
        element: Rc<Stored>,
        len: Length,
        stride: u32,
        is_padded: bool,
    },
    /// With their offsets.
    Members {
        id: Id,
        members: Vec<(u32, Rc<Stored>)>,
    },
}

/// What a sequence of items is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Vector,
    Columns,
    Rows,
    Array,
}

/// Lays out one variable.
pub(super) struct Layout<'t, 'a> {
    translator: &'t mut Translator<'a>,
    class: StorageClass,
    /// The structs that the stored types name, and their declarations.
    pub structs: Vec<(String, String)>,
    /// Whether WGSL takes those stored types in the variable's address space.
    pub is_typed: bool,
    /// Whether a scalar is smaller than a word.
    pub has_small_scalars: bool,
    parts: usize,
}

/// What a part inherits from its place in the whole.
#[derive(Clone, Copy)]
struct Within<'p> {
    /// Its address is a multiple of this, at the least.
    align: u32,
    matrices: MatrixLayout,
    /// The members that lead from here to each scalar which is used atomically.
    atomics: &'p [&'p [u32]],
}

impl Within<'_> {
    fn moved_by(self, bytes: Option<u32>) -> Self {
        let zeros = bytes.map_or(u32::BITS, u32::trailing_zeros);
        Within { align: 1 << zeros.min(self.align.ilog2()), ..self }
    }
}

impl<'t, 'a> Layout<'t, 'a> {
    pub fn new(translator: &'t mut Translator<'a>, class: StorageClass) -> Self {
        let (structs, parts) = (Vec::new(), 0);
        Layout { translator, class, structs, is_typed: true, has_small_scalars: false, parts }
    }

    pub fn of(&mut self, ty: &Ty, atomics: &[&[u32]]) -> Result<Rc<Stored>> {
        self.stored(ty, Within { align: 256, matrices: MatrixLayout::default(), atomics })
    }

    fn stored(&mut self, ty: &Ty, within: Within<'_>) -> Result<Rc<Stored>> {
        self.parts += 1;
        if self.parts > MAX_PARTS {
            return Err(feature(format!("a type of more than {MAX_PARTS} parts")));
        }
        let stored = match *ty.usable()? {
            Type::Num(num @ Num { len: 1, .. }) => self.scalar(num, !within.atomics.is_empty()),
            Type::Num(num) => {
                let mut stored = self.items(
                    Role::Vector,
                    &num.times(1).into(),
                    Length::Fixed(num.len),
                    Some(num.bytes()),
                    within,
                )?;
                let align = num.len.next_power_of_two() * num.bytes();
                if align <= within.align {
                    stored.source_align = align;
                }
                if within.atomics.is_empty() && align <= within.align {
                    (stored.wgsl, stored.align, stored.is_plain) = (num.to_string(), align, true);
                }
                stored
            }
            Type::Matrix { columns, column } => self.matrix(columns, column, within)?,
            Type::Array { ref element, len, stride } => {
                self.items(Role::Array, element, len, stride, within)?
            }
            Type::Struct { id, ref members } => self.members(ty, id, members, within)?,
            _ => return Err(damaged()),
        };
        let (is_array, is_struct) =
            (stored.wgsl.starts_with("array"), matches!(**ty, Type::Struct { .. }));
        self.is_typed &= match (self.class, &stored.form) {
            (StorageClass::PushConstant, _) => !is_array,
            (StorageClass::Uniform, Form::Items { stride, .. }) if is_array => {
                stride % 16 == 0 && within.align >= 16
            }
            (StorageClass::Uniform, _) => !is_struct || within.align >= 16,
            _ => true,
        };
        Ok(Rc::new(stored))
    }

    fn scalar(&mut self, num: Num, is_atomic: bool) -> Stored {
        self.has_small_scalars |= num.bits < 32;
        self.is_typed &= !num.is_narrow();
        // wgpu has atomic floats only in buffers.
        let is_bits = num.kind == Kind::Float && self.class == StorageClass::Workgroup;
        let atomic = is_atomic.then(|| if is_bits { num.with(Kind::Uint) } else { num });
        Stored {
            form: Form::Scalar { num, atomic },
            wgsl: atomic.map_or(num.to_string(), |held| format!("atomic<{held}>")),
            is_plain: !is_atomic,
            size: num.bytes(),
            align: num.bytes(),
            source_align: num.bytes(),
        }
    }

    fn matrix(&mut self, columns: u32, column: Num, within: Within<'_>) -> Result<Stored> {
        let (role, len, vector) = match within.matrices.row_major {
            true => (Role::Rows, column.len, column.times(columns)),
            false => (Role::Columns, columns, column),
        };
        let mut stored =
            self.items(role, &vector.into(), Length::Fixed(len), within.matrices.stride, within)?;
        if matches!(&stored.form, Form::Items { element, is_padded: false, .. } if element.is_plain)
        {
            stored.wgsl =
                self.translator.type_name(&Type::Matrix { columns: len, column: vector })?;
            stored.is_plain = role == Role::Columns;
        }
        Ok(stored)
    }

    fn items(
        &mut self,
        role: Role,
        of: &Ty,
        len: Length,
        stride: Option<u32>,
        within: Within<'_>,
    ) -> Result<Stored> {
        let element = self.stored(of, within.moved_by(stride))?;
        let natural = element.size.next_multiple_of(element.align);
        let stride = stride.unwrap_or(natural);
        self.is_typed &= stride >= natural;
        let (mut name, is_padded) = (element.wgsl.clone(), stride > natural);
        if is_padded {
            name = self.translator.fresh_name("Padded");
            self.translator.names.insert(name.clone(), "Padded".to_owned());
            let declaration =
                format!("struct {name} {{ @size({stride}) value: {} }}", element.wgsl);
            self.structs.push((name.clone(), declaration));
        }
        let count = if let Length::Fixed(count) = len { count } else { 1 };
        Ok(Stored {
            wgsl: self.translator.array_name(&name, len)?,
            is_plain: role == Role::Array && element.is_plain && !is_padded,
            size: stride.checked_mul(count).filter(|&size| size < 1 << 31).ok_or_else(too_large)?,
            align: element.align,
            source_align: element.source_align,
            form: Form::Items { role, element, len, stride, is_padded },
        })
    }

    fn members(&mut self, ty: &Ty, id: Id, of: &[Member], within: Within<'_>) -> Result<Stored> {
        let (mut members, mut fields) =
            (Vec::<(u32, Rc<Stored>)>::new(), Vec::<(Option<u32>, String)>::new());
        let (mut end, mut align, mut lead) = (0u32, 1, None);
        for (index, member) in (0..).zip(of) {
            let atomics: Vec<&[u32]> =
                within.atomics.iter().filter_map(|path| path.strip_prefix(&[index])).collect();
            let within = Within { matrices: member.matrices, atomics: &atomics, ..within };
            let stored = self.stored(&member.ty, within.moved_by(member.offset))?;
            let natural = end.next_multiple_of(stored.align);
            let offset = member.offset.unwrap_or(natural);
            self.is_typed &= offset >= natural;
            match members.last().zip(fields.last_mut()) {
                Some(((before, _), (size, _))) if offset > natural => *size = Some(offset - before),
                None if offset > 0 => {
                    self.is_typed &= offset % 4 == 0 && within.align >= 4;
                    (lead, align) = (Some(offset), align.max(4));
                }
                _ => {}
            }
            // A struct in a uniform takes up a multiple of 16 bytes.
            if let Some((before, last)) = members.last()
                && self.class == StorageClass::Uniform
                && matches!(last.form, Form::Members { .. })
            {
                self.is_typed &= offset.saturating_sub(*before) >= last.size.next_multiple_of(16);
            }
            let reach =
                offset.checked_add(stored.size).filter(|&it| it < 1 << 31).ok_or_else(too_large)?;
            (end, align) = (end.max(reach), align.max(stored.align));
            fields.push((None, stored.wgsl.clone()));
            members.push((offset, stored));
        }
        let is_plain = lead.is_none()
            && fields.iter().all(|(size, _)| size.is_none())
            && members.iter().all(|(_, member)| member.is_plain);
        let wgsl = if is_plain {
            self.translator.type_name(ty)?
        } else {
            let name = self.translator.fresh_name("Stored");
            let declaration = self.translator.struct_declaration(&name, id, lead, &fields);
            self.structs.push((name.clone(), declaration));
            name
        };
        let size = end.next_multiple_of(align);
        let source_align =
            members.iter().map(|(_, member)| member.source_align).fold(align, u32::max);
        Ok(Stored {
            form: Form::Members { id, members },
            wgsl,
            is_plain,
            size,
            align,
            source_align,
        })
    }
}

fn too_large() -> super::refusal::Refusal {
    feature("a type of 2 GiB or more")
}

impl Translator<'_> {
    /// A buffer as the host sees it.
    pub(super) fn contents(&self, block: &Stored) -> Result<Contents> {
        if let Form::Members { id, members } = &block.form
            && let Some(((offset, last), before)) = members.split_last()
            && let Form::Items { element, len: Length::Runtime, stride, .. } = &last.form
        {
            let head = (*offset > 0).then(|| self.host_struct(*id, before, *offset)).transpose()?;
            return Ok(Contents::Runtime {
                head,
                element: self.host_type(element)?,
                stride: *stride,
            });
        }
        self.host_type(block).map(Contents::Fixed)
    }

    pub(super) fn notes(&self, block: &Stored) -> BufferNotes {
        let mut notes = BufferNotes::default();
        if let Form::Members { id, members } = &block.form {
            let last = (members.len() as u32).checked_sub(1);
            notes.last_member = self.module.name(*id, last).map(str::to_owned);
        }
        self.find_columns(block, 0, &mut notes.column_matrices);
        notes
    }

    fn find_columns(&self, stored: &Stored, at: u32, found: &mut Vec<u32>) {
        match &stored.form {
            Form::Scalar { .. } => {}
            Form::Items { role, .. } if *role == self.by_columns() => found.push(at),
            Form::Items { element, .. } => self.find_columns(element, at, found),
            Form::Members { id, members } => {
                let name = self.module.name(*id, None).unwrap_or_default();
                if name.starts_with("_MatrixStorage_") && name.contains("ColMajor") {
                    found.push(at);
                }
                for (offset, member) in members {
                    self.find_columns(member, at.saturating_add(*offset), found);
                }
            }
        }
    }

    /// Slang's rows are SPIR-V's columns.
    fn by_columns(&self) -> Role {
        if self.is_slang { Role::Rows } else { Role::Columns }
    }

    fn host_type(&self, stored: &Stored) -> Result<host::Type> {
        Ok(match stored.form {
            Form::Scalar { num, .. } => host::Type::Scalar(host_scalar(num)?),
            Form::Items { role, ref element, len: Length::Fixed(len), stride, .. } => {
                match self.host_type(element)? {
                    host::Type::Scalar(scalar) if role == Role::Vector => {
                        host::Type::Vector { scalar, len }
                    }
                    host::Type::Vector { scalar, len: rows }
                        if role == self.by_columns()
                            && stride == rows.next_power_of_two() * scalar.size() =>
                    {
                        host::Type::Matrix { scalar, columns: len, rows }
                    }
                    element => host::Type::Array { element: Box::new(element), len, stride },
                }
            }
            Form::Items { .. } => return Err(specialised_length()),
            Form::Members { id, ref members } => match (&members[..], self.module.name(id, None)) {
                // slangc puts an array or a matrix in a struct of its own.
                ([(0, only)], Some(name))
                    if name.starts_with("_Array_") || name.starts_with("_MatrixStorage_") =>
                {
                    self.host_type(only)?
                }
                _ => host::Type::Struct(self.host_struct(
                    id,
                    members,
                    stored.size.next_multiple_of(stored.source_align),
                )?),
            },
        })
    }

    fn host_struct(
        &self,
        id: Id,
        members: &[(u32, Rc<Stored>)],
        size: u32,
    ) -> Result<host::Struct> {
        let fields = (0..).zip(members).map(|(index, (offset, stored))| {
            let name = self
                .module
                .name(id, Some(index))
                .map_or_else(|| format!("member{index}"), str::to_owned);
            Ok(host::Field { name, ty: self.host_type(stored)?, offset: *offset })
        });
        let mut fields: Vec<host::Field> = fields.collect::<Result<_>>()?;
        fields.sort_by_key(|field| field.offset);
        let name = self.struct_name(id).unwrap_or_else(|| format!("Struct{id}"));
        Ok(host::Struct { name, size, fields })
    }
}

fn host_scalar(num: Num) -> Result<host::Scalar> {
    use host::Scalar::*;
    let by_size = match num.kind {
        Kind::Uint => [U8, U16, U32, U64],
        Kind::Sint => [I8, I16, I32, I64],
        Kind::Float => [F16, F16, F32, F64],
        Kind::Bool => return Err(damaged()),
    };
    Ok(by_size[num.bytes().ilog2() as usize])
}
