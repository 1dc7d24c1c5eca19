//! Expressions, but for the built-in functions.

use naga::{
    BinaryOperator, Expression, Handle, Literal, Override, RelationalFunction, Scalar, ScalarKind,
    TypeInner,
};

use super::{Compiler, Frame, Result, Value, unsupported};
use crate::code::{Constant, Int, Op, Place, Reg, Root};
use crate::maps::{self, Map};

impl<'a> Compiler<'a> {
    /// What `of` stands for. One that no `Emit` has computed is constant, or names something.
    pub(super) fn value(&mut self, frame: &mut Frame<'a>, of: Handle<Expression>) -> Result<Value> {
        let known = match frame.function {
            Some(_) => frame.values[of.index()].as_ref(),
            None => self.global_values.get(&of),
        };
        if let Some(value) = known {
            return Ok(value.clone());
        }
        let value = self.hoisted(|this| this.expression(frame, of))?;
        match frame.function {
            Some(_) => frame.values[of.index()] = Some(value.clone()),
            None => drop(self.global_values.insert(of, value.clone())),
        }
        Ok(value)
    }

    pub(super) fn registers(
        &mut self,
        frame: &mut Frame<'a>,
        of: Handle<Expression>,
    ) -> Result<Reg> {
        match self.value(frame, of)? {
            Value::Registers(first) => Ok(first),
            Value::Place(_) => unsupported("this operand", frame.expressions.get_span(of)),
        }
    }

    /// The register of each scalar of `of`.
    pub(super) fn each(
        &mut self,
        frame: &mut Frame<'a>,
        of: Handle<Expression>,
    ) -> Result<Vec<Reg>> {
        let first = self.registers(frame, of)?;
        Ok((first..first + self.len(self.ty(frame, of))? as Reg).collect())
    }

    pub(super) fn int(&mut self, frame: &mut Frame<'a>, of: Handle<Expression>) -> Result<Int> {
        Ok(Int { reg: self.registers(frame, of)?, ty: self.scalar(frame, of)? })
    }

    /// The value of one of the module's constant expressions.
    pub(super) fn global_value(&mut self, of: Handle<Expression>) -> Result<Reg> {
        self.registers(&mut Frame::new(&self.module.global_expressions, Vec::new()), of)
    }

    pub(super) fn override_value(&mut self, handle: Handle<Override>) -> Result<Reg> {
        let (module, item) = (self.module, &self.module.overrides[handle]);
        let slot = self.contract.override_slots().find(|(listed, _)| Some(listed.id) == item.id);
        match (slot, item.init) {
            (Some((listed, offset)), _) => {
                let reg = self.constant(Constant::Argument(offset, listed.ty.size().min(4) as u8));
                if module.types[item.ty].inner.scalar() != Some(Scalar::BOOL) {
                    return Ok(reg);
                }
                self.hoisted(|this| this.map(maps::CONVERT, Scalar::U32, Scalar::BOOL, &[reg]))
            }
            (None, Some(init)) => self.global_value(init),
            (None, None) => {
                unsupported("an override with no value", module.overrides.get_span(handle))
            }
        }
    }

    pub(super) fn expression(
        &mut self,
        frame: &mut Frame<'a>,
        handle: Handle<Expression>,
    ) -> Result<Value> {
        let (ty, span) = (self.ty(frame, handle), frame.expressions.get_span(handle));
        let expressions = frame.expressions;
        let first = match expressions[handle] {
            Expression::Literal(literal) => self.literal(bits(literal)),
            Expression::Constant(item) => self.global_value(self.module.constants[item].init)?,
            Expression::Override(item) => self.override_value(item)?,
            Expression::ZeroValue(_) => self.hoisted(|this| this.allocate(this.len(ty)?))?,
            Expression::FunctionArgument(index) => {
                return Ok(frame.arguments[index as usize].clone());
            }
            Expression::LocalVariable(local) => {
                return Ok(Value::Place(frame.locals[local.index()].clone()));
            }
            Expression::GlobalVariable(global) => {
                return match self.globals.get(&global) {
                    Some(place) => Ok(Value::Place(place.clone())),
                    None => unsupported("a global that the contract does not bind", span),
                };
            }
            Expression::Compose { ref components, .. } => {
                let parts = components.iter().map(|&part| {
                    Ok((self.registers(frame, part)?, self.len(self.ty(frame, part))?))
                });
                let parts = parts.collect::<Result<Vec<_>>>()?;
                self.join(&parts)?
            }
            Expression::Splat { size, value } => {
                let scalar = self.registers(frame, value)?;
                self.gather(&[scalar; 4][..size as usize])?
            }
            Expression::Swizzle { size, vector, pattern } => {
                let first = self.registers(frame, vector)?;
                self.gather(&pattern.map(|at| first + at as Reg)[..size as usize])?
            }
            Expression::AccessIndex { base, index } => {
                let of = self.pointee(frame, base);
                match self.value(frame, base)? {
                    Value::Place(place) => {
                        return self.part(place, &of, index, span).map(Value::Place);
                    }
                    Value::Registers(first) => first + self.register_offset(&of, index)? as Reg,
                }
            }
            Expression::Access { base, index } => {
                let (of, index) = (self.pointee(frame, base), self.int(frame, index)?);
                match self.value(frame, base)? {
                    Value::Place(place) => {
                        return self.index(place, &of, index, span).map(Value::Place);
                    }
                    Value::Registers(first) => {
                        let root = Root::Registers(first..first + self.len(&of)? as Reg);
                        let whole = Place::new(root, &self.name(frame, base));
                        let place = self.index(whole, &of, index, span)?;
                        self.load(frame, place, handle, span)?
                    }
                }
            }
            Expression::Load { pointer } => {
                let place = self.place(frame, pointer)?;
                self.load(frame, place, handle, span)?
            }
            Expression::ArrayLength(pointer) => {
                let place = self.place(frame, pointer)?;
                let len = self.length(&place, &self.pointee(frame, pointer), span)?;
                // No buffer that is bound is empty.
                let operands = [len, self.literal(1)];
                self.hoisted(|this| this.math(naga::MathFunction::Max, Scalar::U32, &operands))?
            }
            Expression::Unary { op, expr } => {
                let map = maps::unary(op, self.scalar(frame, expr)?);
                self.componentwise(frame, map, &[expr], handle)?
            }
            Expression::Binary { op, left, right } => {
                let first = self.operator(frame, op, [left, right], handle)?;
                self.watch_result(frame, first, handle, &[left, right])?
            }
            Expression::Select { condition, accept, reject } => {
                self.componentwise(frame, maps::SELECT, &[accept, reject, condition], handle)?
            }
            Expression::Relational { fun, argument } => {
                let fold = match fun {
                    RelationalFunction::All => BinaryOperator::And,
                    RelationalFunction::Any => BinaryOperator::InclusiveOr,
                    RelationalFunction::IsNan | RelationalFunction::IsInf => {
                        let is_nan = fun == RelationalFunction::IsNan;
                        let map = if is_nan { maps::IS_NAN } else { maps::IS_INFINITE };
                        let first = self.componentwise(frame, map, &[argument], handle);
                        return first.map(Value::Registers);
                    }
                };
                let parts = self.each(frame, argument)?;
                self.fold(fold, Scalar::BOOL, &parts)?
            }
            Expression::Math { fun, arg, arg1, arg2, arg3 } => {
                let arguments: Vec<_> =
                    [Some(arg), arg1, arg2, arg3].into_iter().flatten().collect();
                let first = self.builtin(frame, fun, &arguments, handle)?;
                self.watch_result(frame, first, handle, &arguments)?
            }
            Expression::As { expr, .. } => {
                let first = self.componentwise(frame, maps::CONVERT, &[expr], handle)?;
                self.watch_result(frame, first, handle, &[expr])?
            }
            Expression::Bitcast { expr, .. } => {
                let (from, to) = (self.scalar(frame, expr)?, self.scalar(frame, handle)?);
                let parts = self.each(frame, expr)?;
                let parts = self.recut(&parts, from.width, to.width)?;
                self.gather(&parts)?
            }
            _ => self.resource_expression(frame, handle)?,
        };
        Ok(Value::Registers(first))
    }

    /// `map` of each component of `operands`. A scalar among them serves every component.
    pub(super) fn componentwise(
        &mut self,
        frame: &mut Frame<'a>,
        map: Map,
        operands: &[Handle<Expression>],
        result: Handle<Expression>,
    ) -> Result<Reg> {
        let (ty, to) = (self.scalar(frame, operands[0])?, self.scalar(frame, result)?);
        let operands = operands.iter().map(|&operand| self.each(frame, operand));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let parts = (0..self.len(self.ty(frame, result))? as usize).map(|index| {
            let from: Vec<Reg> = operands.iter().map(|parts| parts[index % parts.len()]).collect();
            self.map(map, ty, to, &from)
        });
        let parts = parts.collect::<Result<Vec<_>>>()?;
        self.gather(&parts)
    }

    fn operator(
        &mut self,
        frame: &mut Frame<'a>,
        op: BinaryOperator,
        [left, right]: [Handle<Expression>; 2],
        result: Handle<Expression>,
    ) -> Result<Reg> {
        use TypeInner::{Matrix, Vector};
        let (ty, span) = (self.scalar(frame, left)?, frame.expressions.get_span(result));
        let (a, b) = (self.each(frame, left)?, self.each(frame, right)?);
        match (op, self.ty(frame, left), self.ty(frame, right)) {
            (
                BinaryOperator::Multiply,
                &Matrix { columns: inner, .. },
                Matrix { .. } | Vector { .. },
            )
            | (BinaryOperator::Multiply, &Vector { size: inner, .. }, Matrix { .. }) => {
                let parts = self.product(ty, &a, &b, inner as usize)?;
                return self.gather(&parts);
            }
            (BinaryOperator::Divide | BinaryOperator::Modulo, ..)
                if ty.kind != ScalarKind::Float =>
            {
                for index in 0..a.len().max(b.len()) {
                    self.push(Op::Divides {
                        a: a[index % a.len()],
                        b: b[index % b.len()],
                        ty,
                        span,
                    });
                }
            }
            _ => {}
        }
        self.componentwise(frame, maps::binary(op, ty), &[left, right], result)
    }

    /// What a person calls a value that is indexed.
    fn name(&self, frame: &Frame<'a>, of: Handle<Expression>) -> String {
        let function = frame.function.map(|it| it.1);
        if let Some(name) = function.and_then(|it| it.named_expressions.get(&of)) {
            return name.clone();
        }
        let name = match (&frame.expressions[of], frame.values.get(of.index())) {
            (_, Some(Some(Value::Place(place)))) if place.indices.is_empty() => {
                Some(place.name.clone())
            }
            (&Expression::Access { base, .. }, _) => Some(self.name(frame, base) + "[…]"),
            (&Expression::AccessIndex { base, index }, _) => match self.pointee(frame, base) {
                TypeInner::Struct { .. } => Some(self.name(frame, base)),
                _ => Some(format!("{}[{index}]", self.name(frame, base))),
            },
            (&Expression::Load { pointer }, _) => Some(self.name(frame, pointer)),
            (&Expression::Constant(item), _) => self.module.constants[item].name.clone(),
            _ => None,
        };
        name.unwrap_or_else(|| "element ".to_owned())
    }
}

fn bits(literal: Literal) -> u64 {
    match literal {
        Literal::Bool(value) => value.into(),
        Literal::U16(value) => value.into(),
        Literal::I16(value) => value.cast_unsigned().into(),
        Literal::U32(value) => value.into(),
        Literal::I32(value) => value.cast_unsigned().into(),
        Literal::U64(value) => value,
        Literal::I64(value) | Literal::AbstractInt(value) => value.cast_unsigned(),
        Literal::F16(value) => value.to_bits().into(),
        Literal::F32(value) => value.to_bits().into(),
        Literal::F64(value) | Literal::AbstractFloat(value) => value.to_bits(),
    }
}
