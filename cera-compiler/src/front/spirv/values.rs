//! Results, constants and the names of types.
//!
//! WGSL evaluates an operation on constants when it compiles, and refuses an overflow, a zero divisor
//! or an index out of range even in code that never runs. It has no literal for an infinity. So such
//! a constant is *veiled*: it goes through a function that returns its argument.

use std::fmt;

use spirv::{Decoration, Op};

use super::Translator;
use super::body::{Body, Meaning, Mode};
use super::module::Module;
use super::refusal::{self, Result, damaged, feature};
use super::text::{Id, Instruction};
use super::types::{Kind, Length, Num, Ty, Type};

/// The longest text of a constant or a length. A few lines can double one again and again.
const MAX_TEXT: usize = 4 << 20;

/// An expression that can be repeated at no cost and with no effect. It prints as WGSL.
#[derive(Clone)]
pub(super) struct Value {
    pub text: String,
    pub ty: Ty,
}

impl Value {
    /// The value as a `to`.
    pub fn to(&self, to: Num) -> Result<String> {
        Ok(self.ty.num()?.convert(self, to))
    }

    /// The same bits, signed or unsigned. SPIR-V takes that from the instruction, not the type.
    pub fn read_as(&self, kind: Kind) -> Result<Value> {
        let to = self.ty.num()?.with(kind);
        Ok(Value { text: self.to(to)?, ty: to.into() })
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

pub(super) fn specialised_length() -> refusal::Refusal {
    feature("an array whose length cannot be computed from its specialisation constants")
        .help("compute the length from scalars, with no division by zero")
}

/// `items` with commas between them.
pub(super) fn list(items: impl IntoIterator<Item: fmt::Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Translator<'_> {
    /// What `id` stands for here.
    pub(super) fn meaning(&mut self, id: Id) -> Result<Meaning> {
        if !self.body.results.contains_key(&id) {
            let meaning = match self.module.constants.get(&id) {
                Some(constant) => Meaning::Value(self.constant(id, constant)?),
                None => self.variable(id)?,
            };
            self.body.results.insert(id, Ok(meaning));
        }
        self.body.mention(id);
        self.found.observed.extend(self.atomic_results.get(&id));
        self.body.results[&id].clone()
    }

    pub(super) fn value(&mut self, id: Id) -> Result<Value> {
        if let Meaning::Value(value) = self.meaning(id)? { Ok(value) } else { Err(damaged()) }
    }

    /// The operands of an operation, of which at least one is no constant to WGSL.
    pub(super) fn operands(&mut self, ids: &[Id]) -> Result<Vec<Value>> {
        let mut values: Vec<Value> = ids.iter().map(|&id| self.value(id)).collect::<Result<_>>()?;
        let is_literal = |value: &Value, id| {
            value.text != format!("v{id}") && self.module.constants.contains_key(id)
        };
        if values.iter().zip(ids).all(|(value, id)| is_literal(value, id))
            && let Some(first) = values.first_mut()
        {
            *first = self.veil(first)?;
        }
        Ok(values)
    }

    pub(super) fn veil(&mut self, value: &Value) -> Result<Value> {
        if self.body.mode == Mode::Inline {
            return Ok(value.clone());
        }
        let ty = self.type_name(&value.ty)?;
        let same = self.helper("same", &format!("(x: {ty}) -> {ty} {{ return x; }}"));
        Ok(Value { text: format!("{same}({value})"), ty: value.ty.clone() })
    }

    /// Whether `id` is a constant with a component whose bits pass `test`.
    pub(super) fn has_constant_part(&self, id: Id, test: &dyn Fn(u64) -> bool) -> bool {
        self.module.constants.get(&id).is_some_and(|it| match it.op {
            Op::Constant => Module::bits(it).is_some_and(test),
            Op::ConstantNull | Op::Undef => test(0),
            Op::ConstantComposite => {
                it.operands[2..].iter().any(|&part| self.has_constant_part(part, test))
            }
            _ => false,
        })
    }

    /// Makes `expression` the result `id`.
    pub(super) fn define(&mut self, id: Id, ty: &Ty, mut expression: String) -> Result<()> {
        self.module.vet(id, None)?;
        if self.module.has(id, Decoration::NoContraction) {
            expression = self.rounded(ty, expression)?;
        }
        if expression.len() > MAX_TEXT {
            return Err(feature("so large an expression"));
        }
        let name = self.type_name(ty)?;
        let text = self.body.bind(id, name, &expression);
        self.body.results.insert(id, Ok(Meaning::Value(Value { text, ty: ty.clone() })));
        Ok(())
    }

    /// A `precise` result, which the driver must not fuse or regroup with the next operation.
    ///
    /// WGSL cannot say that. So the result is combined with a zero that is known only at run time.
    fn rounded(&mut self, ty: &Ty, expression: String) -> Result<String> {
        let never = format!("({}.x == 0u)", self.input("num_workgroups"));
        Ok(match **ty {
            Type::Num(num @ Num { kind: Kind::Float, bits: 32, .. }) => {
                let bits = num.with(Kind::Uint);
                format!("bitcast<{num}>(bitcast<{bits}>({expression}) ^ {bits}(u32{never}))")
            }
            Type::Num(num @ Num { kind: Kind::Float, .. }) => {
                format!("select({expression}, {num}(), {never})")
            }
            Type::Matrix { columns, column } => {
                let whole = self.body.hold(expression);
                let columns =
                    (0..columns).map(|at| self.rounded(&column.into(), format!("{whole}[{at}]")));
                let columns: Vec<String> = columns.collect::<Result<_>>()?;
                format!("{}({})", self.type_name(ty)?, list(columns))
            }
            _ => expression,
        })
    }

    fn constant(&mut self, id: Id, it: &Instruction) -> Result<Value> {
        let ty = self.module.ty(it.operands[0])?;
        let text = match (it.op, &it.operands[2..]) {
            (Op::Constant | Op::ConstantTrue | Op::ConstantFalse, _) => {
                self.literal(ty.num()?, Module::bits(it).ok_or_else(damaged)?)?
            }
            (Op::ConstantNull | Op::Undef, _) => format!("{}()", self.type_name(&ty)?),
            (Op::ConstantComposite, parts) => self.composite_constant(id, &ty, parts)?,
            _ => return self.specialised(id, it),
        };
        Ok(Value { text, ty })
    }

    pub(super) fn literal(&mut self, num: Num, bits: u64) -> Result<String> {
        if let Some(literal) = num.literal(bits) {
            return Ok(literal);
        }
        let single = if num.bits == 32 { bits as u32 } else { (num.float(bits) as f32).to_bits() };
        let veiled = self.veil(&Value { text: format!("{single:#x}u"), ty: Num::U32.into() })?;
        Ok(Num::F32.convert(format_args!("bitcast<f32>({veiled})"), num))
    }

    /// An array or a struct is written once, at module scope, unless it holds a veiled value.
    fn composite_constant(&mut self, id: Id, ty: &Ty, parts: &[Id]) -> Result<String> {
        let name = format!("c{id}");
        if self.declared.contains(&name) {
            return Ok(name);
        }
        let parts: Vec<Value> =
            parts.iter().map(|&part| self.value(part)).collect::<Result<_>>()?;
        let text = format!("{}({})", self.type_name(ty)?, list(parts));
        if text.len() > MAX_TEXT {
            return Err(feature("so large a constant"));
        }
        if text.contains("same") || matches!(**ty, Type::Num(_) | Type::Matrix { .. }) {
            return Ok(text);
        }
        self.declare(&name, format!("const {name} = {text};"));
        Ok(name)
    }

    /// A value that depends on specialisation constants. In a function it is a `let`, so that it is
    /// computed as run-time values are.
    fn specialised(&mut self, id: Id, it: &Instruction) -> Result<Value> {
        let (ty, outer) = (self.module.ty(it.operands[0])?, self.body.mode);
        if outer == Mode::Here {
            self.body.mode = Mode::Prologue;
        }
        let computed = |op, rest: &[u32]| Instruction {
            op,
            operands: [&it.operands[..2], rest].concat(),
            line: None,
        };
        let plain = self.module.unwrapped(id);
        match (it.op, &it.operands[2..]) {
            _ if plain != id => {
                let value = self.value(plain)?.to(ty.num()?)?;
                self.define(id, &ty, value)?;
            }
            (Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse, _) => {
                let value = self.overridable(id)?.to(ty.num()?)?;
                self.define(id, &ty, ty.num()?.wrap(value))?;
            }
            (Op::SpecConstantComposite, parts) => {
                self.instruction(&computed(Op::CompositeConstruct, parts), (&[], &[]))?;
            }
            (Op::SpecConstantOp, [op, rest @ ..]) => {
                let op = Op::from_u32(*op).ok_or_else(damaged)?;
                // It stands for itself meanwhile, in case it is its own operand.
                self.body.results.insert(id, Err(damaged()));
                self.instruction(&computed(op, rest), (&[], &[]))?;
            }
            (op, _) => return Err(refusal::instruction(op)),
        }
        self.body.mode = outer;
        if self.body.results.contains_key(&id) { self.value(id) } else { Err(damaged()) }
    }

    /// The `override` for a specialisation constant.
    pub(super) fn overridable(&mut self, id: Id) -> Result<Value> {
        let constant_id = self.module.constant_id(id).ok_or_else(damaged)?;
        let (id, it) = self.module.specialisation(constant_id).ok_or_else(damaged)?;
        let (name, ty) = (format!("o{id}"), self.module.ty(it.operands[0])?);
        if !self.declared.contains(&name) {
            let num = ty.num()?;
            let default = Module::bits(it).and_then(|bits| num.literal(bits));
            let default = default.filter(|_| constant_id <= u16::MAX.into()).ok_or_else(|| {
                feature("a specialisation constant that is not finite, or whose id is above 65535,")
            })?;
            self.declare(&name, format!("@id({constant_id}) override {name}: {num} = {default};"));
            self.note_name(&name, id);
        }
        Ok(Value { text: name, ty })
    }

    /// An integer constant as WGSL takes it for a length or a size: a number, or of overrides.
    pub(super) fn size(&mut self, id: Id) -> Result<Value> {
        let id = self.module.unwrapped(id);
        if self.module.has(id, Decoration::SpecId) {
            return self.overridable(id);
        }
        let outer = std::mem::replace(&mut self.body, Body::inline());
        let value = self.value(id);
        self.body = outer;
        value
    }

    /// The WGSL type of values of `ty`.
    pub(super) fn type_name(&mut self, ty: &Type) -> Result<String> {
        Ok(match ty.usable()? {
            Type::Num(num) => num.to_string(),
            Type::Matrix { columns, column } => {
                format!("mat{columns}x{}<{}>", column.len, column.times(1))
            }
            Type::Array { len: Length::Specialised(_), .. } => return Err(specialised_length()),
            Type::Array { element, len, .. } => {
                let element = self.type_name(element)?;
                self.array_name(&element, *len)?
            }
            Type::Struct { id, members } => {
                let name = format!("S{id}");
                if !self.declared.contains(&name) {
                    let members =
                        members.iter().map(|member| Ok((None, self.type_name(&member.ty)?)));
                    let members: Vec<_> = members.collect::<Result<_>>()?;
                    let declaration = self.struct_declaration(&name, *id, None, &members);
                    self.declare(&name, declaration);
                }
                name
            }
            Type::Pointer { .. } => return Err(feature("a pointer that is chosen or stored")),
            _ => {
                return Err(feature(
                    "a texture or a sampler that is chosen, stored or in an array",
                ));
            }
        })
    }

    pub(super) fn array_name(&mut self, element: &str, len: Length) -> Result<String> {
        Ok(match len {
            Length::Fixed(len) => format!("array<{element}, {len}>"),
            Length::Specialised(id) => format!("array<{element}, {}>", self.size(id)?),
            Length::Runtime => format!("array<{element}>"),
        })
    }

    /// A struct called `name` for SPIR-V's struct `id`, after a gap of `lead` bytes. Each member has
    /// its `@size`, if it needs one, and its type.
    pub(super) fn struct_declaration(
        &mut self,
        name: &str,
        id: Id,
        lead: Option<u32>,
        members: &[(Option<u32>, String)],
    ) -> String {
        let mut fields: Vec<String> =
            lead.iter().map(|size| format!("@size({size}) gap: u32")).collect();
        for (index, (size, ty)) in (0..).zip(members) {
            let size = size.map_or(String::new(), |size| format!("@size({size}) "));
            fields.push(format!("{size}m{index}: {ty}"));
            let source = self.module.name(id, Some(index));
            self.names.extend(source.map(|source| (format!("{name}.m{index}"), source.to_owned())));
        }
        // WGSL has no empty struct.
        fields.extend(fields.is_empty().then(|| "gap: u32".to_owned()));
        self.names.extend(self.struct_name(id).map(|source| (name.to_owned(), source)));
        format!("struct {name} {{ {} }}", list(fields))
    }

    /// The source's name for a struct. slangc adds the layout that it is stored in.
    pub(super) fn struct_name(&self, id: Id) -> Option<String> {
        let name = self.module.name(id, None)?;
        Some(
            if self.is_slang {
                crate::front::slang::bare_struct_name(name).unwrap_or(name)
            } else {
                name
            }
            .to_owned(),
        )
    }
}
