//! Making, picking from and choosing between vectors, matrices, arrays and structs.

use spirv::Op;

use super::Translator;
use super::body::Meaning;
use super::memory::Index;
use super::refusal::{Result, damaged};
use super::types::{Ty, Type};
use super::values::{Value, list};

impl Translator<'_> {
    /// Translates an instruction that only moves values about, or says that `op` is none.
    pub(super) fn composite(&mut self, op: Op, operands: &[u32]) -> Result<bool> {
        let &[ty, id, ref rest @ ..] = operands else { return Ok(false) };
        let ty = self.module.ty(ty);
        let expression = match (op, rest) {
            (Op::Undef, []) => format!("{}()", self.type_name(&*ty.clone()?)?),
            (Op::Phi, _) => {
                let declaration = format!("var p{id}: {};", self.type_name(&*ty.clone()?)?);
                if !self.body.results.contains_key(&id) {
                    self.body.prologue.push((declaration, self.body.line.clone()));
                }
                format!("p{id}")
            }
            (Op::CopyObject | Op::ExpectKHR, &[of, ..]) => match self.meaning(of)? {
                Meaning::Value(value) => value.text,
                other => {
                    self.body.results.insert(id, Ok(other));
                    return Ok(true);
                }
            },
            (Op::CopyLogical, &[of]) => {
                let value = self.value(of)?;
                self.copy_as(value, &ty.clone()?)?
            }
            (Op::CompositeConstruct, parts) => {
                let parts: Vec<Value> =
                    parts.iter().map(|&part| self.value(part)).collect::<Result<_>>()?;
                format!("{}({})", self.type_name(&*ty.clone()?)?, list(parts))
            }
            (Op::CompositeExtract, &[of, ref indices @ ..]) => part(self.value(of)?, indices)?.text,
            (Op::VectorExtractDynamic, &[of, index]) => {
                let vector = self.value(of)?;
                format!("{vector}{}", self.index(index, &vector.ty)?.selector(&vector.ty))
            }
            (Op::CompositeInsert, &[new, of, ref indices @ ..]) => {
                let copy = self.copy_of(of)?;
                let assignment =
                    format!("{} = {};", part(copy.clone(), indices)?, self.value(new)?);
                self.body.push(assignment);
                copy.text
            }
            (Op::VectorInsertDynamic, &[of, new, index]) => {
                let copy = self.copy_of(of)?;
                let selector = self.index(index, &copy.ty)?.selector(&copy.ty);
                let assignment = format!("{copy}{selector} = {};", self.value(new)?);
                self.body.push(assignment);
                copy.text
            }
            (Op::VectorShuffle, &[a, b, ref picks @ ..]) => {
                let (a, b) = (self.value(a)?, self.value(b)?);
                let len = a.ty.num()?.len;
                let components = picks.iter().map(|&pick| match pick {
                    u32::MAX => format!("{a}[0]"),
                    _ if pick < len => format!("{a}[{pick}]"),
                    _ => format!("{b}[{}]", pick - len),
                });
                format!("{}({})", ty.clone()?.num()?, list(components))
            }
            (Op::Select, &[condition, accept, reject]) => {
                self.type_name(&*ty.clone()?)?;
                let (condition, accept) = (self.value(condition)?, self.value(accept)?);
                if let Type::Num(_) = *accept.ty {
                    format!("select({}, {accept}, {condition})", self.value(reject)?)
                } else {
                    let copy = self.copy_of(reject)?;
                    self.body.push(format!("if {condition} {{ {copy} = {accept}; }}"));
                    copy.text
                }
            }
            _ => return Ok(false),
        };
        self.define(id, &ty?, expression)?;
        Ok(true)
    }

    /// A variable that starts as the result `id`.
    fn copy_of(&mut self, id: u32) -> Result<Value> {
        let (Value { text, ty }, name) = (self.value(id)?, self.body.temporary());
        self.body.push(format!("var {name} = {text};"));
        Ok(Value { text: name, ty })
    }

    /// `value` as a `to`, which differs from its type only in the identity of its structs.
    fn copy_as(&mut self, value: Value, to: &Ty) -> Result<String> {
        self.spend()?;
        if self.type_name(&value.ty)? == self.type_name(to)? {
            return Ok(value.text);
        }
        self.assemble(to, |this, index| {
            let fixed = if let Index::Fixed(at) = index { Some(at) } else { None };
            let text = format!("{value}{}", index.selector(&value.ty));
            this.copy_as(Value { text, ty: value.ty.part(fixed)? }, &to.part(fixed)?)
        })
    }
}

fn part(whole: Value, indices: &[u32]) -> Result<Value> {
    indices.iter().try_fold(whole, |whole, &index| {
        if whole.ty.parts().is_some_and(|len| index >= len) {
            return Err(damaged());
        }
        let text = format!("{whole}{}", Index::Fixed(index).selector(&whole.ty));
        Ok(Value { text, ty: whole.ty.part(Some(index))? })
    })
}
