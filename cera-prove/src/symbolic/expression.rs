//! Evaluates expressions. One that is not modelled has any value of its type.

use naga::{
    BinaryOperator, BuiltIn, Expression, Handle, Literal, MathFunction, RelationalFunction, Scalar,
    ScalarKind, Span, TypeInner, UnaryOperator,
};

use super::value::{Int, Place, Root, Value};
use super::{Executor, Frame};
use crate::logic::{Cond, Poly, Range, Source};
use crate::slice::Node;

impl<'a> Executor<'a, '_> {
    /// The value of an expression that was emitted, or that needs no emitting.
    pub(super) fn value(&mut self, frame: &Frame<'a>, handle: Handle<Expression>) -> Value {
        match frame.values.get(handle.index()) {
            Some(Some(value)) => value.clone(),
            _ => self.evaluate(frame, handle),
        }
    }

    pub(super) fn integer(&mut self, frame: &Frame<'a>, handle: Handle<Expression>) -> Int {
        match self.value(frame, handle) {
            Value::Int(int) => int,
            _ => self.any_int(Scalar::I32, super::value::range_of(Scalar::I32)),
        }
    }

    pub(super) fn condition(&mut self, frame: &Frame<'a>, handle: Handle<Expression>) -> Cond {
        match self.value(frame, handle) {
            Value::Bool(cond) => cond,
            _ => self.coin(),
        }
    }

    /// A condition that may go either way.
    pub(super) fn coin(&mut self) -> Cond {
        let flag = self.logic.terms.free(Source::Control, Range::new(0, 1));
        self.logic.terms.le(1, flag)
    }

    /// The value of a constant or override expression.
    pub(super) fn constant(&mut self, handle: Handle<Expression>) -> Value {
        // A fault in one stops the pipeline from being made, so it is nothing to prove.
        let probing = std::mem::replace(&mut self.probing, true);
        let value = self.evaluate(&Frame::global(self.subject), handle);
        self.probing = probing;
        value
    }

    pub(super) fn override_value(&mut self, handle: Handle<naga::Override>) -> Value {
        let module = self.subject.module;
        let item = &module.overrides[handle];
        match (self.subject.override_slot(item.id), item.init, module.types[item.ty].inner.scalar())
        {
            (Some(slot), _, Some(scalar)) => self.slot(slot, scalar),
            // An override that no launch sets is derived from others.
            (None, Some(init), _) => self.constant(init),
            _ => Value::Other,
        }
    }

    /// A slot of the argument block, as the code's type `scalar`.
    pub(super) fn slot(&mut self, index: usize, scalar: Scalar) -> Value {
        let (slot, value) = (&self.subject.slots[index], self.launch.slots[index].clone());
        let signed = slot.range().0 < 0;
        match scalar.kind {
            ScalarKind::Bool => Value::Bool(self.logic.terms.lt(0, value)),
            ScalarKind::Uint | ScalarKind::Sint
                if slot.scalar.size() == u32::from(scalar.width) =>
            {
                let same = signed == (scalar.kind == ScalarKind::Sint);
                Value::Int(if same { self.tamed(value, scalar) } else { self.int(value, scalar) })
            }
            _ => Value::Other,
        }
    }

    pub(super) fn evaluate(&mut self, frame: &Frame<'a>, handle: Handle<Expression>) -> Value {
        self.steps += 1;
        let (expression, ty) = (&frame.expressions[handle], frame.ty(self.subject, handle));
        let span = frame.expressions.get_span(handle);
        let pointer = |root| Value::Pointer(Place { root, steps: Vec::new() }.into());
        let value = match *expression {
            Expression::Literal(literal) => self.literal(literal),
            Expression::Constant(item) => self.constant(self.subject.module.constants[item].init),
            Expression::Override(item) => self.override_value(item),
            Expression::ZeroValue(_) => Value::zero(self.subject.module, ty),
            Expression::FunctionArgument(index) => frame.arguments[index as usize].clone(),
            Expression::LocalVariable(local) => pointer(Root::Cell(frame.cells + local.index())),
            Expression::GlobalVariable(global) => pointer(self.root(global)),
            Expression::Compose { ref components, .. } => {
                let mut parts = Vec::new();
                for &component in components {
                    match self.value(frame, component) {
                        Value::Parts(lanes) if matches!(ty, TypeInner::Vector { .. }) => {
                            parts.extend(lanes.iter().cloned());
                        }
                        part => parts.push(part),
                    }
                }
                Value::Parts(parts.into())
            }
            Expression::Splat { size, value } => {
                Value::Parts(vec![self.value(frame, value); size as usize].into())
            }
            Expression::Swizzle { size, vector, pattern } => {
                let vector = self.value(frame, vector);
                let lanes = pattern[..size as usize].iter();
                Value::Parts(lanes.map(|&lane| vector.lane(lane as usize).clone()).collect())
            }
            Expression::Access { base, index } => {
                let index = self.integer(frame, index);
                self.access(frame, base, index, span)
            }
            Expression::AccessIndex { base, index } => {
                self.access(frame, base, Int::exact(i128::from(index), Scalar::U32), span)
            }
            Expression::Load { pointer } => self.load(frame, pointer, ty),
            Expression::ArrayLength(pointer) => self.array_length(frame, pointer),
            Expression::CooperativeLoad { columns, rows, ref data, .. } => {
                self.tile(frame, data, (columns as i128).max(rows as i128), span);
                Value::Other
            }
            Expression::ImageLoad { .. } => {
                self.texel(span);
                Value::Other
            }
            Expression::Relational {
                fun: fun @ (RelationalFunction::All | RelationalFunction::Any),
                argument,
            } => {
                let lanes = self.value(frame, argument);
                let conds = lanes.leaves().into_iter().filter_map(|lane| match lane {
                    Value::Bool(cond) => Some(*cond),
                    _ => None,
                });
                let terms = &mut self.logic.terms;
                Value::Bool(if fun == RelationalFunction::All {
                    terms.all(conds)
                } else {
                    terms.any(conds)
                })
            }
            // Whether or not its result matters, a division must have one.
            Expression::Binary { op: BinaryOperator::Divide | BinaryOperator::Modulo, .. } => {
                self.lanewise(frame, expression, ty, span)
            }
            _ if frame.function.is_some()
                && !self.subject.slice.has(Node::Value(frame.owner, handle)) =>
            {
                Value::Other
            }
            _ => self.lanewise(frame, expression, ty, span),
        };
        if ty.pointer_space().is_some()
            || matches!((&value, ty), (Value::Int(_), TypeInner::Scalar(_)))
        {
            return value;
        }
        let shape = Value::zero(self.subject.module, ty);
        match (ty.scalar_kind(), expression) {
            // A test on floats may go either way, but no index is read out of it.
            (Some(ScalarKind::Bool), Expression::Binary { .. } | Expression::Relational { .. })
                if value.leaves().is_empty() =>
            {
                shape.scrambled(&mut self.logic.terms, Source::Control)
            }
            _ => shape.replaced(&mut self.logic.terms, &value),
        }
    }

    fn literal(&mut self, literal: Literal) -> Value {
        let value: i128 = match literal {
            Literal::Bool(value) => return Value::Bool(value.into()),
            Literal::U16(value) => value.into(),
            Literal::I16(value) => value.into(),
            Literal::U32(value) => value.into(),
            Literal::I32(value) => value.into(),
            Literal::U64(value) => value.into(),
            Literal::I64(value) => value.into(),
            _ => return Value::Other,
        };
        Value::Int(self.int(value.into(), literal.scalar()))
    }

    /// The expressions that treat each lane of a vector alike.
    fn lanewise(
        &mut self,
        frame: &Frame<'a>,
        expression: &Expression,
        ty: &TypeInner,
        span: Span,
    ) -> Value {
        let operands = match *expression {
            Expression::Unary { expr, .. } | Expression::As { expr, .. } => vec![expr],
            Expression::Bitcast { expr, .. } => {
                let width = |ty: &TypeInner| ty.scalar().map(|scalar| scalar.width);
                if width(frame.ty(self.subject, expr)) == width(ty) {
                    vec![expr]
                } else {
                    Vec::new()
                }
            }
            Expression::Binary { left, right, .. } => vec![left, right],
            Expression::Select { condition, accept, reject } => vec![condition, accept, reject],
            Expression::Math { arg, arg1, arg2, .. } => {
                [Some(arg), arg1, arg2].into_iter().flatten().collect()
            }
            _ => Vec::new(),
        };
        let Some(scalar) = ty.scalar().filter(|scalar| scalar.kind != ScalarKind::Float) else {
            return Value::Other;
        };
        let operands: Vec<Value> =
            operands.iter().map(|&operand| self.value(frame, operand)).collect();
        let mut lane = |index| {
            let operands: Vec<&Value> =
                operands.iter().map(|operand| operand.lane(index)).collect();
            self.scalar(expression, &operands, scalar, span)
        };
        match *ty {
            TypeInner::Vector { size, .. } => Value::Parts((0..size as usize).map(lane).collect()),
            _ if operands.iter().all(|operand| !matches!(operand, Value::Parts(_))) => lane(0),
            _ => match (expression, &operands[..]) {
                (Expression::Math { fun: MathFunction::Dot, .. }, [a, b]) => {
                    let products = a.leaves().into_iter().zip(b.leaves()).map(|pair| match pair {
                        (Value::Int(a), Value::Int(b)) => Some(&a.poly * &b.poly),
                        _ => None,
                    });
                    let sum =
                        { products }.try_fold(Poly::from(0), |sum, product| Some(sum + product?));
                    sum.map_or(Value::Other, |sum| Value::Int(self.int(sum, scalar)))
                }
                _ => Value::Other,
            },
        }
    }

    fn scalar(
        &mut self,
        expression: &Expression,
        operands: &[&Value],
        ty: Scalar,
        span: Span,
    ) -> Value {
        let terms = &mut self.logic.terms;
        match (expression, operands) {
            (Expression::Unary { op, .. }, [Value::Int(a)]) => {
                let negated = -&a.poly - i128::from(*op == UnaryOperator::BitwiseNot);
                Value::Int(self.int(negated, ty))
            }
            (Expression::Unary { .. }, [Value::Bool(a)]) => Value::Bool(!*a),
            (Expression::As { .. }, [Value::Bool(a)]) if ty == Scalar::BOOL => Value::Bool(*a),
            (Expression::As { .. }, [Value::Bool(a)]) => {
                Value::Int(Int::exact(terms.indicator(*a), ty))
            }
            (Expression::As { .. }, [Value::Int(a)]) if ty == Scalar::BOOL => {
                let value = self.exact(a);
                Value::Bool(!self.logic.terms.eq(value, 0))
            }
            (Expression::As { .. } | Expression::Bitcast { .. }, [Value::Int(a)]) => {
                Value::Int(self.convert(a, ty))
            }
            (Expression::Binary { op, .. }, [Value::Int(a), Value::Int(b)]) => {
                self.binary(*op, a, b, span)
            }
            (Expression::Binary { op, .. }, [Value::Bool(a), Value::Bool(b)]) => {
                Value::Bool(match op {
                    BinaryOperator::And | BinaryOperator::LogicalAnd => terms.all([*a, *b]),
                    BinaryOperator::InclusiveOr | BinaryOperator::LogicalOr => terms.any([*a, *b]),
                    BinaryOperator::Equal => terms.choose_cond(*a, *b, !*b),
                    BinaryOperator::NotEqual | BinaryOperator::ExclusiveOr => {
                        terms.choose_cond(*a, !*b, *b)
                    }
                    _ => return Value::Other,
                })
            }
            (Expression::Select { .. }, [Value::Bool(cond), a, b]) => {
                Value::choose(terms, *cond, a, b)
            }
            (Expression::Math { fun, .. }, _) => {
                self.math(*fun, operands, ty, span).map_or(Value::Other, Value::Int)
            }
            _ => Value::Other,
        }
    }

    fn math(
        &mut self,
        fun: MathFunction,
        operands: &[&Value],
        ty: Scalar,
        span: Span,
    ) -> Option<Int> {
        let ints = operands.iter().map(|operand| match operand {
            Value::Int(int) => Some(int),
            _ => None,
        });
        let ints: Vec<&Int> = ints.collect::<Option<_>>()?;
        let bits = i128::from(ty.width) * 8;
        let value = match (fun, &ints[..]) {
            (MathFunction::Min | MathFunction::Max, [a, b]) => {
                let (a, b) = (self.exact(a), self.exact(b));
                let terms = &mut self.logic.terms;
                if fun == MathFunction::Min { terms.min(&a, &b) } else { terms.max(&a, &b) }
            }
            (MathFunction::Clamp, [a, low, high]) => {
                let [a, low, high] = [a, low, high].map(|int| self.exact(int));
                let raised = self.logic.terms.max(&a, &low);
                self.logic.terms.min(&raised, &high)
            }
            (MathFunction::Abs, [a]) => {
                let value = self.exact(a);
                let size = self.logic.terms.max(&value, &-&value);
                return Some(self.int(size, ty));
            }
            (MathFunction::ExtractBits, [a, from, count]) if ty == Scalar::U32 => {
                let (at, count) = (from.poly.constant()?, count.poly.constant()?);
                let mask = Int::exact((1 << count.min(bits)) - 1, ty);
                let shifted =
                    (at < bits).then(|| self.binary(BinaryOperator::ShiftRight, a, from, span));
                let Value::Int(shifted) = shifted? else { return None };
                let Value::Int(field) = self.binary(BinaryOperator::And, &shifted, &mask, span)
                else {
                    return None;
                };
                return Some(field);
            }
            (
                MathFunction::CountOneBits
                | MathFunction::CountLeadingZeros
                | MathFunction::CountTrailingZeros,
                _,
            ) => {
                return Some(self.any_int(ty, Range::new(0, bits)));
            }
            _ => return None,
        };
        Some(self.tamed(value, ty))
    }

    /// The value of one of the entry point's inputs.
    pub(super) fn input(
        &mut self,
        ty: Handle<naga::Type>,
        binding: Option<&naga::Binding>,
    ) -> Value {
        let (module, launch) = (self.subject.module, self.launch);
        let product = |a: &Poly, b: &Poly| Some(a * b).filter(Poly::is_tame);
        let [x, y, z] = &launch.local_id;
        let lanes = match (binding, &module.types[ty].inner) {
            (None, TypeInner::Struct { members, .. }) => {
                let members =
                    members.iter().map(|member| self.input(member.ty, member.binding.as_ref()));
                return Value::Parts(members.collect());
            }
            (Some(naga::Binding::BuiltIn(builtin)), _) => match builtin {
                BuiltIn::WorkGroupId => launch.group_id.to_vec(),
                BuiltIn::LocalInvocationId => launch.local_id.to_vec(),
                BuiltIn::NumWorkGroups => launch.groups.to_vec(),
                BuiltIn::WorkGroupSize => launch.size.to_vec(),
                BuiltIn::GlobalInvocationId => (0..3)
                    .map(|i| &launch.group_id[i] * &launch.size[i] + &launch.local_id[i])
                    .collect(),
                BuiltIn::LocalInvocationIndex => {
                    vec![(z * &launch.size[1] + y) * &launch.size[0] + x]
                }
                BuiltIn::SubgroupSize => vec![self.subgroup(0, None).0],
                BuiltIn::SubgroupInvocationId => vec![self.subgroup(0, None).1],
                BuiltIn::NumSubgroups | BuiltIn::SubgroupId => {
                    let [x, y, z] = &launch.size;
                    let (count, id) =
                        self.subgroup(1, product(x, y).and_then(|xy| product(&xy, z)));
                    vec![if *builtin == BuiltIn::SubgroupId { id } else { count }]
                }
                _ => Vec::new(),
            },
            _ => Vec::new(),
        };
        // Validation keeps every id within 32 bits.
        let lanes: Vec<Value> =
            lanes.into_iter().map(|lane| Value::Int(self.tamed(lane, Scalar::U32))).collect();
        let value = if let [only] = &lanes[..] { only.clone() } else { Value::Parts(lanes.into()) };
        let shape = Value::zero(module, &module.types[ty].inner);
        let unsigned = module.types[ty].inner.scalar() == Some(Scalar::U32);
        shape.replaced(&mut self.logic.terms, if unsigned { &value } else { &Value::Other })
    }

    /// A count and an id below it: of the lanes in a subgroup (0), or of the subgroups (1).
    ///
    /// WebGPU promises 4 to 128 lanes, and nothing of how a workgroup is divided among subgroups.
    fn subgroup(&mut self, level: usize, invocations: Option<Poly>) -> (Poly, Poly) {
        let (terms, facts) = (&mut self.logic.terms, &mut self.state.context.facts);
        let pair = self.subgroups[level].get_or_insert_with(|| {
            let range =
                if level == 0 { Range::new(4, 128) } else { Range::new(1, u32::MAX.into()) };
            let count = terms.free(Source::Launch, range);
            let id = terms.free(Source::Launch, Range::new(0, range.hi - 1));
            facts.push(terms.lt(id, count));
            facts.extend(invocations.map(|most| terms.le(count, most)));
            (count.into(), id.into())
        });
        pair.clone()
    }
}
