//! A module's declarations, and its functions cut into blocks.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use spirv::{
    BuiltIn, Decoration, Dim, ExecutionMode, ExecutionModel, ImageFormat, Op, StorageClass,
};

use super::refusal::{Result, buffer_pointer, damaged, feature};
use super::text::{Id, Instruction, string};
use super::types::{Image, Kind, Length, MatrixLayout, Member, Num, Ty, Type};

/// The decorations that are carried over, and those that promise something which we do not use.
const DECORATIONS: [Decoration; 28] = {
    use Decoration::*;
    [
        Aliased,
        ArrayStride,
        Binding,
        Block,
        BufferBlock,
        BuiltIn,
        Coherent,
        ColMajor,
        Component,
        CounterBuffer,
        DescriptorSet,
        FPFastMathMode,
        MatrixStride,
        NoContraction,
        NoSignedWrap,
        NoUnsignedWrap,
        NonReadable,
        NonUniform,
        NonWritable,
        Offset,
        RelaxedPrecision,
        Restrict,
        RowMajor,
        SpecId,
        Uniform,
        UserSemantic,
        UserTypeGOOGLE,
        Volatile,
    ]
};

pub(super) const SIZE_NAMES: [&str; 3] = ["local_size_x", "local_size_y", "local_size_z"];

#[derive(Default)]
pub(super) struct Module<'a> {
    types: HashMap<Id, Ty>,
    /// The instruction that defines each constant, specialisation constant or undefined value.
    pub constants: BTreeMap<Id, &'a Instruction>,
    pub variables: BTreeMap<Id, Variable>,
    pub functions: HashMap<Id, Function<'a>>,
    /// The compute entry points.
    pub entries: Vec<EntryPoint<'a>>,
    /// The names of the extended instruction sets.
    pub sets: HashMap<Id, String>,
    /// The formats of prints.
    pub strings: HashMap<Id, String>,
    /// Where each pointer leads.
    pub classes: HashMap<Id, StorageClass>,
    /// By result and, for a struct, member.
    names: HashMap<(Id, Option<u32>), String>,
    decorations: HashMap<(Id, Option<u32>), Vec<&'a [u32]>>,
}

/// A variable at module scope.
#[derive(Clone)]
pub(super) struct Variable {
    /// That of a storage buffer is `StorageBuffer` in every version of SPIR-V.
    pub class: StorageClass,
    pub ty: Ty,
    pub initialiser: Option<Id>,
    /// Its group and index.
    pub slot: Option<(u32, u32)>,
}

#[derive(Default)]
pub(super) struct Function<'a> {
    pub result: Id,
    /// The type and the name of each.
    pub parameters: Vec<(Id, Id)>,
    pub first: Id,
    /// By label. Each ends in its terminator.
    pub blocks: HashMap<Id, &'a [Instruction]>,
}

pub(super) struct EntryPoint<'a> {
    pub function: Id,
    pub name: String,
    pub modes: Vec<(ExecutionMode, &'a [u32])>,
}

impl<'a> Module<'a> {
    pub fn read(instructions: &'a [Instruction]) -> Result<Self> {
        let mut module = Module::default();
        let first_function = instructions.iter().position(|it| it.op == Op::Function);
        let (head, code) = instructions.split_at(first_function.unwrap_or(instructions.len()));
        head.iter().try_for_each(|it| module.declare(it))?;
        for function in code.split_inclusive(|it| it.op == Op::FunctionEnd) {
            module.function(function)?;
        }
        Ok(module)
    }

    fn declare(&mut self, it: &'a Instruction) -> Result<()> {
        match (it.op, &it.operands[..]) {
            (Op::Capability | Op::Extension | Op::MemoryModel, _) => {}
            (Op::ExtInstImport, &[id, ref name @ ..]) => drop(self.sets.insert(id, string(name))),
            (Op::String, &[id, ref text @ ..]) => drop(self.strings.insert(id, string(text))),
            (Op::EntryPoint, &[model, function, ref name @ ..]) => {
                let entry = EntryPoint { function, name: string(name), modes: Vec::new() };
                self.entries.extend((model == ExecutionModel::GLCompute as u32).then_some(entry));
            }
            (Op::ExecutionMode | Op::ExecutionModeId, &[function, mode, ref operands @ ..]) => {
                let mode = ExecutionMode::from_u32(mode).ok_or_else(damaged)?;
                let entries = self.entries.iter_mut().filter(|it| it.function == function);
                entries.for_each(|entry| entry.modes.push((mode, operands)));
            }
            (Op::Name, &[id, ref name @ ..]) => drop(self.names.insert((id, None), string(name))),
            (Op::MemberName, &[id, member, ref name @ ..]) => {
                self.names.insert((id, Some(member)), string(name));
            }
            (Op::Decorate | Op::DecorateId | Op::DecorateString, &[id, ref rest @ ..]) => {
                self.decorations.entry((id, None)).or_default().push(rest);
            }
            (Op::MemberDecorate | Op::MemberDecorateString, &[id, member, ref rest @ ..]) => {
                self.decorations.entry((id, Some(member))).or_default().push(rest);
            }
            (Op::Variable, &[ty, id, _, ref initialiser @ ..]) => {
                let ty = self.ty(ty)?;
                let (mut class, ty) = match &*ty {
                    Type::Pointer { class, to } => (*class, Rc::clone(to)),
                    _ => (StorageClass::Private, ty),
                };
                if matches!(*ty, Type::Struct { id, .. } if self.has(id, Decoration::BufferBlock)) {
                    class = StorageClass::StorageBuffer;
                }
                let number = |decoration| self.number((id, None), decoration);
                let group = number(Decoration::DescriptorSet).unwrap_or(0);
                let slot = number(Decoration::Binding).map(|index| (group, index));
                let initialiser = initialiser.first().copied();
                self.classes.insert(id, class);
                self.variables.insert(id, Variable { class, ty, initialiser, slot });
            }
            (Op::ExtInst | Op::ExtInstWithForwardRefsKHR, _) => {}
            (op, &[id, ref operands @ ..]) if format!("{op:?}").starts_with("Type") => {
                let ty = self.vet(id, None).and_then(|()| self.new_type(op, id, operands));
                self.types.insert(id, Rc::new(ty.unwrap_or_else(Type::Refused)));
            }
            // Each constant may refer only to those before it, so none can refer to itself.
            (_, &[_, id, ..]) if !self.constants.contains_key(&id) => {
                let parts = match it.op {
                    Op::ConstantComposite | Op::SpecConstantComposite => &it.operands[2..],
                    Op::SpecConstantOp => it.operands.get(3..4).unwrap_or_default(),
                    _ => &[],
                };
                if !parts.iter().all(|part| self.constants.contains_key(part)) {
                    return Err(damaged());
                }
                self.constants.insert(id, it);
            }
            _ => return Err(damaged()),
        }
        Ok(())
    }

    fn new_type(&self, op: Op, id: Id, operands: &[u32]) -> Result<Type> {
        let scalar = |kind, bits| Type::Num(Num { kind, bits, len: 1 });
        let stride = self.number((id, None), Decoration::ArrayStride);
        Ok(match (op, operands) {
            (Op::TypeVoid | Op::TypeFunction, _) => Type::Void,
            (Op::TypeBool, _) => Type::Num(Num::BOOL),
            (Op::TypeInt, &[bits @ (8 | 16 | 32 | 64), 0]) => scalar(Kind::Uint, bits),
            (Op::TypeInt, &[bits @ (8 | 16 | 32 | 64), _]) => scalar(Kind::Sint, bits),
            (Op::TypeFloat, &[bits @ (16 | 32 | 64)]) => scalar(Kind::Float, bits),
            (Op::TypeFloat, _) => return Err(feature("a bfloat16 or an 8-bit float")),
            (Op::TypeVector, &[of, len @ 2..=4]) => Type::Num(self.ty(of)?.num()?.times(len)),
            (Op::TypeMatrix, &[of, columns @ 2..=4]) => {
                Type::Matrix { columns, column: self.ty(of)?.num()? }
            }
            (Op::TypeArray, &[of, len]) => {
                let len = match self.integer(len) {
                    Some(fixed @ 1..0x8000_0000) => Length::Fixed(fixed),
                    Some(fixed) => {
                        return Err(feature(format!("an array of length {}", fixed.cast_signed()))
                            .help("if specialisation constants give it, set them by defines of their names"));
                    }
                    None => Length::Specialised(len),
                };
                Type::Array { element: self.ty(of)?, len, stride }
            }
            (Op::TypeRuntimeArray, &[of]) => {
                Type::Array { element: self.ty(of)?, len: Length::Runtime, stride }
            }
            (Op::TypeStruct, members) => {
                let members = (0..).zip(members).map(|(index, &ty)| {
                    self.vet(id, Some(index))?;
                    let key = (id, Some(index));
                    let matrices = MatrixLayout {
                        stride: self.number(key, Decoration::MatrixStride),
                        row_major: self.decoration(key, Decoration::RowMajor).is_some(),
                    };
                    let offset = self.number(key, Decoration::Offset);
                    Ok(Member { ty: self.ty(ty)?, offset, matrices })
                });
                Type::Struct { id, members: members.collect::<Result<_>>()? }
            }
            (Op::TypePointer, &[class, to])
                if class != StorageClass::PhysicalStorageBuffer as u32 =>
            {
                let class = StorageClass::from_u32(class).ok_or_else(damaged)?;
                Type::Pointer { class, to: self.ty(to)? }
            }
            (Op::TypePointer | Op::TypeForwardPointer, _) => return Err(buffer_pointer()),
            (Op::TypeImage, &[texel, dim, depth, arrayed, multisampled, sampled, format, ..]) => {
                let format = ImageFormat::from_u32(format).ok_or_else(damaged)?;
                Type::Image(Image {
                    texel: self.ty(texel)?.num()?,
                    dim: Dim::from_u32(dim).ok_or_else(damaged)?,
                    depth: depth == 1,
                    arrayed: arrayed != 0,
                    multisampled: multisampled != 0,
                    storage: (sampled == 2).then_some(format),
                })
            }
            (Op::TypeSampler, _) => Type::Sampler,
            (Op::TypeSampledImage, &[image]) => match self.ty(image)?.usable()? {
                Type::Image(image) => Type::Combined(*image),
                _ => return Err(damaged()),
            },
            (Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV, _) => {
                return Err(feature("this cooperative matrix (`coopmat`, `CoopMat`)")
                    .help("write the kernel in WGSL, with `enable wgpu_cooperative_matrix;`"));
            }
            (Op::TypeRayQueryKHR | Op::TypeAccelerationStructureKHR, _) => {
                return Err(feature("a ray query"));
            }
            _ => return Err(feature(format!("a value of SPIR-V's `Op{op:?}`"))),
        })
    }

    fn function(&mut self, code: &'a [Instruction]) -> Result<()> {
        let [Instruction { op: Op::Function, operands, .. }, code @ .., _] = code else {
            return Err(damaged());
        };
        let &[result, id, ..] = &operands[..] else { return Err(damaged()) };
        let mut function = Function { result, ..Function::default() };
        for (at, it) in code.iter().enumerate() {
            match (it.op, &it.operands[..]) {
                (Op::FunctionParameter, &[ty, id]) => function.parameters.push((ty, id)),
                (Op::Label, &[label]) => {
                    let rest = &code[at + 1..];
                    let len = rest.iter().position(|it| it.op == Op::Label).unwrap_or(rest.len());
                    if function.blocks.is_empty() {
                        function.first = label;
                    }
                    function.blocks.insert(label, &rest[..len]);
                }
                (
                    Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject,
                    &[_, id, base, ..],
                ) => {
                    if let Some(&class) = self.classes.get(&base) {
                        self.classes.insert(id, class);
                    }
                }
                _ => {}
            }
        }
        self.functions.insert(id, function);
        Ok(())
    }

    pub fn ty(&self, id: Id) -> Result<Ty> {
        self.types.get(&id).cloned().ok_or_else(damaged)
    }

    /// The bits of a scalar constant, or of a specialisation constant's default.
    pub fn bits(it: &Instruction) -> Option<u64> {
        match (it.op, it.operands.get(2..)?) {
            (Op::Constant | Op::SpecConstant, &[low]) => Some(low.into()),
            (Op::Constant | Op::SpecConstant, &[low, high]) => {
                Some(u64::from(high) << 32 | u64::from(low))
            }
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => Some(1),
            (Op::ConstantFalse | Op::SpecConstantFalse, _) => Some(0),
            _ => None,
        }
    }

    /// The value of `id`, if it is a fixed integer that fits.
    pub fn integer(&self, id: Id) -> Option<u32> {
        let constant = self.constants.get(&id).filter(|it| it.op == Op::Constant)?;
        Self::bits(constant)?.try_into().ok()
    }

    /// Looks through what glslang wraps around a constant: picking a part, and adding 0 to convert.
    pub fn unwrapped(&self, id: Id) -> Id {
        let constants = &self.constants;
        let inner = || match *constants
            .get(&id)
            .filter(|it| it.op == Op::SpecConstantOp)?
            .operands
            .get(2..)?
        {
            [op, whole, part] if op == Op::CompositeExtract as u32 => {
                let whole =
                    constants.get(&whole).filter(|it| it.op == Op::SpecConstantComposite)?;
                whole.operands.get(2 + part as usize).copied()
            }
            [op, value, zero] if op == Op::IAdd as u32 => {
                (self.integer(zero) == Some(0)).then_some(value)
            }
            _ => None,
        };
        inner().map_or(id, |inner| self.unwrapped(inner))
    }

    /// The `constant_id` of a specialisation constant.
    pub fn constant_id(&self, id: Id) -> Option<u32> {
        self.number((id, None), Decoration::SpecId)
    }

    /// Of the constants that share `constant_id`, the one that the user named has the meant default.
    pub fn specialisation(&self, constant_id: u32) -> Option<(Id, &'a Instruction)> {
        let sharing = self.constants.iter().map(|(&id, &it)| (id, it));
        let sharing = sharing.filter(|&(id, _)| self.constant_id(id) == Some(constant_id));
        sharing.min_by_key(|&(id, _)| self.name(id, None).is_none())
    }

    /// The three constants of GLSL's `gl_WorkGroupSize`.
    pub fn workgroup_size(&self) -> Option<&'a [Id]> {
        let is_size = |id| {
            self.number((id, None), Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32)
        };
        self.constants.iter().find(|&(&id, _)| is_size(id)).map(|(_, it)| &it.operands[2..])
    }

    /// What GLSL calls the axis of the workgroup size that the constant `id` is.
    pub fn size_name(&self, id: Id) -> Option<&'static str> {
        let mut axes = self.workgroup_size()?.iter().zip(SIZE_NAMES);
        axes.find(|&(&axis, _)| axis == id).map(|(_, name)| name)
    }

    /// The source's name for a result or a member.
    pub fn name(&self, id: Id, member: Option<u32>) -> Option<&str> {
        self.names.get(&(id, member)).map(String::as_str).filter(|name| !name.is_empty())
    }

    /// The operands of a decoration of a result or a member.
    pub fn decoration(&self, of: (Id, Option<u32>), which: Decoration) -> Option<&'a [u32]> {
        self.decorations.get(&of)?.iter().find_map(|it| it.strip_prefix(&[which as u32]))
    }

    pub fn number(&self, of: (Id, Option<u32>), which: Decoration) -> Option<u32> {
        self.decoration(of, which)?.first().copied()
    }

    pub fn has(&self, id: Id, which: Decoration) -> bool {
        self.decoration((id, None), which).is_some()
    }

    /// Refuses any decoration of a result or a member that would be lost.
    pub fn vet(&self, id: Id, member: Option<u32>) -> Result<()> {
        for words in self.decorations.get(&(id, member)).into_iter().flatten() {
            let which =
                words.first().and_then(|&it| Decoration::from_u32(it)).ok_or_else(damaged)?;
            if !DECORATIONS.contains(&which) {
                return Err(feature(format!("the qualifier that SPIR-V calls `{which:?}`")));
            }
        }
        Ok(())
    }
}
