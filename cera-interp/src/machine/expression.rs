//! Evaluates expressions on concrete values.

use naga::{
    ArraySize, BinaryOperator, Expression, Handle, Literal, MathFunction, RelationalFunction,
    Scalar, ScalarKind, Span, TypeInner, UnaryOperator,
};

use super::{Frame, Machine};
use crate::random::Random;
use crate::trial::{End, Fault, Property, Site};
use crate::value::{self, Pointer, Root, Value};

impl<'a> Machine<'a> {
    pub(super) fn value(
        &mut self,
        frame: &Frame<'a>,
        handle: Handle<Expression>,
    ) -> Result<Value, End> {
        match frame.values.get(handle.index()) {
            Some(Some(value)) => Ok(value.clone()),
            _ => self.evaluate(frame, handle),
        }
    }

    pub(super) fn constant(&mut self, handle: Handle<Expression>) -> Result<Value, End> {
        let expressions = &self.program.module.global_expressions;
        let frame = Frame {
            expressions,
            function: None,
            arguments: Vec::new(),
            values: Vec::new(),
            cells: 0,
        };
        self.evaluate(&frame, handle)
    }

    fn override_value(&mut self, handle: Handle<naga::Override>) -> Result<Value, End> {
        let program = self.program;
        let item = &program.module.overrides[handle];
        let slot = program.contract.override_slots().find(|(listed, _)| Some(listed.id) == item.id);
        match (slot, item.init, program.module.types[item.ty].inner.scalar()) {
            (Some((_, offset)), _, Some(ty)) => Ok(read(&self.trial.arguments, offset.into(), ty)),
            (None, Some(init), _) => self.constant(init),
            _ => Ok(Value::Unknown),
        }
    }

    pub(super) fn evaluate(
        &mut self,
        frame: &Frame<'a>,
        handle: Handle<Expression>,
    ) -> Result<Value, End> {
        self.spend()?;
        let (module, ty) = (self.program.module, frame.ty(self.program, handle));
        let span = frame.expressions.get_span(handle);
        let pointer =
            |root| Value::Pointer(Pointer { root, path: Vec::new(), offset: 0, stray: None });
        Ok(match frame.expressions[handle] {
            Expression::Literal(literal) => match literal {
                Literal::Bool(value) => Value::Bool(value),
                Literal::U16(value) => Value::Int(value.into()),
                Literal::I16(value) => Value::Int(value.into()),
                Literal::U32(value) => Value::Int(value.into()),
                Literal::I32(value) => Value::Int(value.into()),
                Literal::U64(value) => Value::Int(value.into()),
                Literal::I64(value) => Value::Int(value.into()),
                Literal::F16(value) => Value::Float(value.into()),
                Literal::F32(value) => Value::Float(value.into()),
                Literal::F64(value) => Value::Float(value),
                Literal::AbstractInt(_) | Literal::AbstractFloat(_) => Value::Unknown,
            },
            Expression::Constant(item) => self.constant(module.constants[item].init)?,
            Expression::Override(item) => self.override_value(item)?,
            Expression::ZeroValue(_) => value::zero(module, ty),
            Expression::FunctionArgument(index) => frame.arguments[index as usize].clone(),
            Expression::LocalVariable(local) => pointer(Root::Cell(frame.cells + local.index())),
            Expression::GlobalVariable(global) => match module.global_variables[global].space {
                naga::AddressSpace::Private => pointer(Root::Cell(global.index())),
                _ => pointer(Root::Global(global)),
            },
            Expression::Compose { ref components, .. } => {
                let mut parts = Vec::new();
                for &component in components {
                    let lanes = match (ty, frame.ty(self.program, component)) {
                        (TypeInner::Vector { .. }, TypeInner::Vector { size, .. }) => {
                            Some(*size as usize)
                        }
                        _ => None,
                    };
                    let part = self.value(frame, component)?;
                    match lanes {
                        Some(count) => {
                            parts.extend((0..count).map(|index| lane(&part, index).clone()))
                        }
                        None => parts.push(part),
                    }
                }
                Value::Parts(parts)
            }
            Expression::Splat { size, value } => {
                Value::Parts(vec![self.value(frame, value)?; size as usize])
            }
            Expression::Swizzle { size, vector, pattern } => {
                let vector = self.value(frame, vector)?;
                Value::Parts(
                    pattern[..size as usize]
                        .iter()
                        .map(|&at| lane(&vector, at as usize).clone())
                        .collect(),
                )
            }
            Expression::Access { base, index } => match self.value(frame, index)? {
                Value::Int(index) => self.access(frame, base, index, span)?,
                _ => return Err(End::Lost),
            },
            Expression::AccessIndex { base, index } => {
                self.access(frame, base, index.into(), span)?
            }
            Expression::Load { pointer } => self.load(frame, pointer, ty)?,
            Expression::ArrayLength(pointer) => {
                match (self.value(frame, pointer)?, self.indexed(frame, pointer)) {
                    (Value::Pointer(pointer), TypeInner::Array { stride, .. }) => {
                        Value::Int(self.elements(&pointer, stride).max(1))
                    }
                    _ => Value::Unknown,
                }
            }
            Expression::Relational {
                fun: fun @ (RelationalFunction::All | RelationalFunction::Any),
                argument,
            } => {
                let op = if fun == RelationalFunction::All {
                    BinaryOperator::And
                } else {
                    BinaryOperator::InclusiveOr
                };
                match self.value(frame, argument)? {
                    Value::Parts(lanes) => lanes
                        .into_iter()
                        .reduce(|a, b| value::binary(op, &a, &b, Scalar::BOOL))
                        .unwrap_or(Value::Unknown),
                    scalar => scalar,
                }
            }
            ref expression => self.lanewise(frame, expression, ty, span)?,
        })
    }

    fn lanewise(
        &mut self,
        frame: &Frame<'a>,
        expression: &Expression,
        ty: &TypeInner,
        span: Span,
    ) -> Result<Value, End> {
        let handles = match *expression {
            Expression::Unary { expr, .. }
            | Expression::As { expr, .. }
            | Expression::Bitcast { expr, .. } => vec![expr],
            Expression::Binary { left, right, .. } => vec![left, right],
            Expression::Select { condition, accept, reject } => vec![condition, accept, reject],
            Expression::Math { arg, arg1, arg2, .. } => {
                [Some(arg), arg1, arg2].into_iter().flatten().collect()
            }
            _ => Vec::new(),
        };
        let operands = handles.iter().map(|&handle| self.value(frame, handle));
        let operands: Vec<Value> = operands.collect::<Result<_, _>>()?;
        let Some(scalar) = ty.scalar() else { return Ok(Value::Unknown) };
        if let (
            Expression::Math { fun: MathFunction::Dot, .. },
            [Value::Parts(a), Value::Parts(b)],
        ) = (expression, &operands[..])
        {
            let products =
                a.iter().zip(b).map(|(a, b)| value::binary(BinaryOperator::Multiply, a, b, scalar));
            return Ok(products
                .reduce(|a, b| value::binary(BinaryOperator::Add, &a, &b, scalar))
                .unwrap_or(Value::Unknown));
        }
        let fits = |handle: &Handle<Expression>| match frame.ty(self.program, *handle) {
            TypeInner::Scalar(_) => {
                !matches!(expression, Expression::Bitcast { .. })
                    || matches!(ty, TypeInner::Scalar(_))
            }
            operand @ TypeInner::Vector { .. } => {
                matches!(ty, TypeInner::Vector { .. }) && operand.components() == ty.components()
            }
            _ => false,
        };
        if !handles.iter().all(fits) {
            return Ok(Value::Unknown);
        }
        let mut one = |index| {
            let operands: Vec<&Value> =
                operands.iter().map(|operand| lane(operand, index)).collect();
            self.scalar(expression, &operands, scalar, span)
        };
        match *ty {
            TypeInner::Vector { size, .. } => {
                (0..size as usize).map(one).collect::<Result<_, _>>().map(Value::Parts)
            }
            _ => one(0),
        }
    }

    fn scalar(
        &mut self,
        expression: &Expression,
        operands: &[&Value],
        ty: Scalar,
        span: Span,
    ) -> Result<Value, End> {
        Ok(match (expression, operands) {
            (Expression::Unary { op: UnaryOperator::BitwiseNot, .. }, [Value::Int(a)]) => {
                Value::Int(value::wrap(!a, ty))
            }
            (Expression::Unary { .. }, [Value::Int(a)]) => Value::Int(value::wrap(-a, ty)),
            (Expression::Unary { .. }, [Value::Float(a)]) => Value::Float(-a),
            (Expression::Unary { .. }, [Value::Bool(a)]) => Value::Bool(!a),
            (Expression::As { .. }, [a]) => value::convert(a, ty),
            (Expression::Bitcast { .. }, [a]) => value::bitcast(a, ty),
            (&Expression::Binary { op, .. }, [a, b]) => {
                if let (
                    BinaryOperator::Divide | BinaryOperator::Modulo,
                    Value::Int(a),
                    Value::Int(b),
                ) = (op, a, b)
                    && value::bad_division(*a, *b, ty)
                {
                    let site = Site { property: Property::Division, span };
                    self.report(Fault { site, what: format!("divides {a} by {b}") })?;
                }
                value::binary(op, a, b, ty)
            }
            (Expression::Select { .. }, [Value::Bool(cond), a, b]) => {
                (*if *cond { a } else { b }).clone()
            }
            (&Expression::Math { fun, .. }, _) => value::math(fun, operands, ty),
            _ => Value::Unknown,
        })
    }

    /// The type of `base`, or of what it points to.
    fn indexed(&self, frame: &Frame<'a>, base: Handle<Expression>) -> TypeInner {
        let ty = frame.ty(self.program, base);
        let pointee = ty.pointer_base_type();
        pointee
            .as_ref()
            .map_or(ty, |pointee| pointee.inner_with(&self.program.module.types))
            .clone()
    }

    /// The length of the runtime array that starts at `pointer`.
    fn elements(&self, pointer: &Pointer, stride: u32) -> i128 {
        let Root::Global(global) = pointer.root else { return 0 };
        let bytes = match self.program.binding(global) {
            Some((index, binding)) => {
                binding.buffer().map_or(0, |layout| layout.byte_size(self.trial.lens[index]))
            }
            None => self.trial.plan.params.len() as u64,
        };
        // The last word of a buffer of bytes or halves is bound whole.
        let bytes = if stride == 4 { bytes.next_multiple_of(4) } else { bytes };
        (bytes.saturating_sub(pointer.offset) / u64::from(stride)).into()
    }

    fn access(
        &mut self,
        frame: &Frame<'a>,
        base: Handle<Expression>,
        index: i128,
        span: Span,
    ) -> Result<Value, End> {
        let (of, value) = (self.indexed(frame, base), self.value(frame, base)?);
        let extent = match (&of, &value) {
            (TypeInner::Array { size: ArraySize::Pending(len), .. }, _) => {
                match self.override_value(*len)? {
                    // No pipeline is made with an empty array.
                    Value::Int(len) if len > 0 => len,
                    _ => return Err(End::Lost),
                }
            }
            (
                TypeInner::Array { size: ArraySize::Dynamic, stride, .. },
                Value::Pointer(pointer),
            ) => self.elements(pointer, *stride),
            _ => of.components().ok_or(End::Lost)?.into(),
        };
        let stray = (!(0..extent).contains(&index)).then(|| Fault {
            site: Site { property: Property::Bounds, span },
            what: format!("{}[{index}] of {extent}", self.name(frame, base)),
        });
        let index = index.min(extent - 1).max(0) as usize;
        let Value::Pointer(mut pointer) = value else {
            if let Some(fault) = stray {
                self.report(Fault { what: format!("reads {}", fault.what), ..fault })?;
            }
            return Ok(lane(&value, index).clone());
        };
        pointer.offset += match of {
            TypeInner::Array { stride, .. } => index as u64 * u64::from(stride),
            _ => {
                value::part(self.program.module, &of, index as u32).map_or(0, |part| part.0.into())
            }
        };
        pointer.path.push(index);
        pointer.stray = pointer.stray.or(stray.map(Box::new));
        Ok(Value::Pointer(pointer))
    }

    /// What a person calls the thing that is indexed.
    fn name(&self, frame: &Frame<'a>, handle: Handle<Expression>) -> String {
        let function = frame.function.map(|pair| pair.0);
        let name = match frame.expressions[handle] {
            Expression::GlobalVariable(global) => {
                return self.program.global_name(global).to_owned();
            }
            Expression::AccessIndex { base, index } => {
                return match self.indexed(frame, base) {
                    TypeInner::Struct { .. } => self.name(frame, base),
                    _ => format!("{}[{index}]", self.name(frame, base)),
                };
            }
            Expression::Access { base, .. } => return format!("{}[…]", self.name(frame, base)),
            Expression::Load { pointer } => return self.name(frame, pointer),
            Expression::Constant(item) => self.program.module.constants[item].name.clone(),
            Expression::LocalVariable(local) => {
                function.and_then(|it| it.local_variables[local].name.clone())
            }
            _ => function.and_then(|it| it.named_expressions.get(&handle).cloned()),
        };
        name.unwrap_or_else(|| "element ".to_owned())
    }

    /// The place that `handle` refers to, for an access that `verb` names.
    pub(super) fn follow(
        &mut self,
        frame: &Frame<'a>,
        handle: Handle<Expression>,
        verb: &str,
    ) -> Result<Pointer, End> {
        let Value::Pointer(mut pointer) = self.value(frame, handle)? else { return Err(End::Lost) };
        if let Some(fault) = pointer.stray.take() {
            self.report(Fault { site: fault.site, what: format!("{verb} {}", fault.what) })?;
        }
        Ok(pointer)
    }

    pub(super) fn load(
        &mut self,
        frame: &Frame<'a>,
        handle: Handle<Expression>,
        ty: &TypeInner,
    ) -> Result<Value, End> {
        let (pointer, module) = (self.follow(frame, handle, "reads")?, self.program.module);
        Ok(match pointer.root {
            Root::Cell(cell) => pointer
                .path
                .iter()
                .fold(&self.cells[cell], |value, &index| lane(value, index))
                .clone(),
            Root::Global(global) if self.program.params == Some(global) => {
                value::build(module, ty, pointer.offset, &|offset, ty| {
                    read(&self.trial.plan.params, offset, ty)
                })
            }
            Root::Global(global) => self.data(ty, (global.index() as u64) << 40 | pointer.offset),
        })
    }

    /// What memory holds at `address`: zeros, small numbers or any bits, as the trial says.
    pub(super) fn data(&self, ty: &TypeInner, address: u64) -> Value {
        let seed = self.trial.data;
        value::build(self.program.module, ty, address, &|address, ty| {
            let bits = if seed == 0 { 0 } else { Random(seed << 48 ^ address).bits() };
            match ty.kind {
                ScalarKind::Float => Value::Float(f64::from(bits as i8) / 16.0),
                _ => value::from_bits(if seed % 2 == 1 { bits % 4 } else { bits }, ty),
            }
        })
    }
}

fn lane(value: &Value, index: usize) -> &Value {
    match value {
        Value::Parts(parts) => parts.get(index).unwrap_or(&Value::Unknown),
        _ => value,
    }
}

fn read(bytes: &[u8], offset: u64, ty: Scalar) -> Value {
    let bytes = bytes.iter().skip(offset as usize).take(usize::from(ty.width).max(4));
    value::from_bits(bytes.rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)), ty)
}
