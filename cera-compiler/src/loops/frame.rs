//! One call of a function: the values of its expressions, and its variables.

use std::rc::Rc;

use naga::valid::FunctionInfo;
use naga::{
    AddressSpace, Arena, Expression, Function, Handle, Literal, MathFunction, Scalar, TypeInner,
    UnaryOperator,
};

use super::Walk;
use super::arithmetic::not;
use super::bound::{Bound, Range};
use super::inputs::{self, signedness};
use super::state::{Facts, State, Value, Var};
use crate::ir;

pub(super) struct Frame<'a> {
    pub function: &'a Function,
    pub info: &'a FunctionInfo,
    pub depth: usize,
    pub arguments: Vec<Value>,
    pub values: Vec<Option<Value>>,
    /// The variable that each pointer argument leads into, where it is one that we follow.
    pub targets: Vec<Option<Place>>,
}

/// A variable, or some part of it.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub var: Var,
    pub whole: bool,
}

impl Walk<'_> {
    /// The function-space or private variable that `pointer` leads into.
    pub(super) fn place(&self, frame: &Frame, pointer: Handle<Expression>) -> Option<Place> {
        let var = match frame.function.expressions[pointer] {
            Expression::LocalVariable(local) => Var::Local(frame.depth, local),
            Expression::GlobalVariable(global)
                if self.module.global_variables[global].space == AddressSpace::Private =>
            {
                Var::Private(global)
            }
            Expression::FunctionArgument(index) => return *frame.targets.get(index as usize)?,
            Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => {
                return self.place(frame, base).map(|place| Place { whole: false, ..place });
            }
            _ => return None,
        };
        Some(Place { var, whole: true })
    }

    /// The value of an expression that has been emitted, or needs no `Emit`.
    pub(super) fn value(&mut self, frame: &mut Frame, handle: Handle<Expression>) -> Value {
        if let Some(value) = &frame.values[handle.index()] {
            return value.clone();
        }
        let value = match frame.function.expressions[handle] {
            Expression::FunctionArgument(index) => {
                frame.arguments.get(index as usize).cloned().unwrap_or_default()
            }
            ref leaf => self.leaf(leaf),
        };
        self.record(frame, handle, value)
    }

    /// Makes `value` that of `handle`. An unknown integer gets an identity, so that guards can bound it.
    pub(super) fn record(
        &mut self,
        frame: &mut Frame,
        handle: Handle<Expression>,
        value: Value,
    ) -> Value {
        let value = match (signedness(frame.info[handle].ty.inner_with(&self.module.types)), value)
        {
            (Some(signed), Value::Unknown) => self.math.ids.int(signed, Range::of_type(signed)),
            (_, value) => value,
        };
        frame.values[handle.index()] = Some(value.clone());
        value
    }

    pub(super) fn emit(&mut self, frame: &mut Frame, handle: Handle<Expression>, state: &State) {
        let function = frame.function;
        let value = match function.expressions[handle] {
            Expression::Load { pointer } => self.load(frame, pointer, state),
            Expression::ArrayLength(array) => {
                self.array_length(frame.info[array].ty.inner_with(&self.module.types))
            }
            Expression::Compose { ty, ref components } => {
                // A vector can also be composed of shorter vectors.
                let one_each =
                    self.module.types[ty].inner.components() == Some(components.len() as u32);
                let parts = components.iter().map(|&part| self.value(frame, part)).collect();
                if one_each { Value::Parts(parts) } else { Value::Unknown }
            }
            ref other => {
                self.operator(other, &state.facts, &mut |walk, operand| walk.value(frame, operand))
            }
        };
        self.record(frame, handle, value);
    }

    fn load(&mut self, frame: &Frame, pointer: Handle<Expression>, state: &State) -> Value {
        if let Some((global, offset, ty)) = ir::fixed_place(self.module, frame.function, pointer)
            && Some(global) == self.params
        {
            return inputs::param(self.module, self.contract, &ty, offset, &mut self.math.ids);
        }
        match (self.place(frame, pointer), &frame.function.expressions[pointer]) {
            (Some(Place { var, whole: true }), _) => {
                state.vars.get(&var).cloned().unwrap_or_default()
            }
            (Some(_), &Expression::AccessIndex { base, index }) => {
                self.load(frame, base, state).part(index as usize)
            }
            _ => Value::Unknown,
        }
    }

    /// No back end of wgpu binds more bytes than a `u32` counts.
    fn array_length(&mut self, pointer: &TypeInner) -> Value {
        match pointer.pointer_base_type().as_ref().map(|array| array.inner_with(&self.module.types))
        {
            Some(&TypeInner::Array { stride: stride @ 1.., .. }) => {
                self.math.ids.int(false, Range::new(0, i128::from(u32::MAX / stride)))
            }
            _ => Value::Unknown,
        }
    }

    /// An expression with no operands.
    fn leaf(&mut self, expression: &Expression) -> Value {
        let module = self.module;
        match *expression {
            Expression::Literal(Literal::U32(value)) => self.math.literal(false, value.into()),
            Expression::Literal(Literal::I32(value)) => self.math.literal(true, value.into()),
            Expression::Literal(Literal::Bool(value)) => {
                Value::Flag(Rc::new([!value, value].map(|possible| possible.then(Facts::default))))
            }
            Expression::ZeroValue(ty) => signedness(&module.types[ty].inner)
                .map_or(Value::Unknown, |signed| self.math.literal(signed, 0)),
            Expression::Constant(handle) => {
                self.constant(&module.global_expressions, module.constants[handle].init)
            }
            Expression::Override(handle) => {
                let item = &module.overrides[handle];
                let listed =
                    self.contract.overrides.iter().find(|listed| Some(listed.id) == item.id);
                match (listed, signedness(&module.types[item.ty].inner), item.init) {
                    (Some(listed), Some(signed), _) => {
                        inputs::override_value(self.contract, listed, signed, &mut self.math.ids)
                    }
                    (None, _, Some(init)) => self.constant(&module.global_expressions, init),
                    _ => Value::Unknown,
                }
            }
            _ => Value::Unknown,
        }
    }

    /// A tree of constants and overrides.
    pub(super) fn constant(
        &mut self,
        arena: &Arena<Expression>,
        handle: Handle<Expression>,
    ) -> Value {
        match &arena[handle] {
            _ if self.spend().is_none() => Value::Unknown,
            leaf if leaf.needs_pre_emit() => self.leaf(leaf),
            Expression::Compose { .. } => Value::Unknown,
            other => self.operator(other, &Facts::default(), &mut |walk, operand| {
                walk.constant(arena, operand)
            }),
        }
    }

    fn operator(
        &mut self,
        expression: &Expression,
        facts: &Facts,
        operand: &mut dyn FnMut(&mut Self, Handle<Expression>) -> Value,
    ) -> Value {
        let cast = |walk: &mut Self, value, to: &TypeInner| match (value, signedness(to)) {
            (Value::Int(int), Some(signed)) => walk.math.cast(&int, signed, facts),
            _ => Value::Unknown,
        };
        match *expression {
            Expression::AccessIndex { base, index } => operand(self, base).part(index as usize),
            Expression::Binary { op, left, right } => {
                let (left, right) = (operand(self, left), operand(self, right));
                self.math.binary(op, &left, &right, facts)
            }
            Expression::Unary { op: UnaryOperator::LogicalNot, expr } => {
                match operand(self, expr) {
                    Value::Flag(flag) => Value::Flag(Rc::new(not((*flag).clone()))),
                    _ => Value::Unknown,
                }
            }
            Expression::As { expr, target: target @ (Scalar::U32 | Scalar::I32) } => {
                let value = operand(self, expr);
                cast(self, value, &TypeInner::Scalar(target))
            }
            Expression::Bitcast { expr, ty } => {
                let value = operand(self, expr);
                cast(self, value, &self.module.types[ty].inner)
            }
            Expression::Select { accept, reject, .. } => {
                let (accept, reject) = (operand(self, accept), operand(self, reject));
                self.math.ids.merge_values((&accept, facts), (&reject, facts))
            }
            Expression::Math {
                fun: fun @ (MathFunction::Min | MathFunction::Max),
                arg,
                arg1: Some(other),
                ..
            } => {
                let (Value::Int(a), Value::Int(b)) = (operand(self, arg), operand(self, other))
                else {
                    return Value::Unknown;
                };
                let pick = if fun == MathFunction::Min { Bound::min } else { Bound::max };
                let (x, y) = (facts.range(&a), facts.range(&b));
                self.math.ids.int(a.signed, Range::new(pick(&x.lo, &y.lo), pick(&x.hi, &y.hi)))
            }
            _ => Value::Unknown,
        }
    }
}
