//! The ops that have no regions.
//!
//! Lifting turns `var d = 0u; x / d` into `x / 0u`, which naga refuses, and `var a = 1.0; sin(a)`
//! into `sin(1.0)`, for which naga has other bits than the device. So a constant that naga would act
//! on goes through a variable again. The driver removes that, as it did the user's.

use naga::{
    AddressSpace, AtomicFunction, BinaryOperator, Expression, GlobalVariable, Handle, MathFunction,
    Statement, TypeInner,
};

use super::Lowering;
use crate::{
    Def, Effect, Kind, OpId, Operator, Place, Template, Update, Value, operands, part_count,
};

/// The most elements that WGSL allows a constructor. The back end can write a longer private table.
const LONGEST_CONSTRUCTOR: usize = 2047;

impl Lowering<'_> {
    pub(super) fn simple(&mut self, op: OpId) {
        let nest = self.nest;
        let (kind, result) = (&nest[op].kind, nest[op].results.first().copied());
        let pointer = kind.place().map(|place| self.pointer(place));
        let statement = match (kind, pointer, result) {
            (Kind::Pure { operator, operands }, _, Some(result)) => {
                return self.pure(*operator, operands, result);
            }
            (Kind::Load { .. }, Some(pointer), Some(result)) => {
                return self.define(result, Expression::Load { pointer });
            }
            (Kind::Length { .. }, Some(array), Some(result)) => {
                return self.define(result, Expression::ArrayLength(array));
            }
            (Kind::Opaque { effect, template, operands, .. }, ..) => {
                return self.opaque(*effect, template, pointer, operands, result);
            }
            (&Kind::Store { value, .. }, Some(pointer), _) => {
                Statement::Store { pointer, value: self.value(value) }
            }
            (Kind::Atomic { update, operands, .. }, Some(pointer), _) => {
                let (value, comparison) =
                    (self.value(operands[0]), *update == Update::CompareExchange);
                let fun = match *update {
                    Update::Apply(function) => function,
                    Update::CompareExchange => {
                        AtomicFunction::Exchange { compare: Some(self.value(operands[1])) }
                    }
                };
                let result = result.map(|it| {
                    self.result(it, Expression::AtomicResult { ty: nest[it].ty, comparison })
                });
                Statement::Atomic { pointer, fun, value, result }
            }
            (Kind::UniformLoad { .. }, Some(pointer), Some(it)) => {
                let result =
                    self.result(it, Expression::WorkGroupUniformLoadResult { ty: nest[it].ty });
                Statement::WorkGroupUniformLoad { pointer, result }
            }
            (&Kind::Barrier { memory, waits: true }, ..) => Statement::ControlBarrier(memory),
            (&Kind::Barrier { memory, waits: false }, ..) => Statement::MemoryBarrier(memory),
            _ => unreachable!("a verified op has its place and its result"),
        };
        self.push(statement);
    }

    fn define(&mut self, value: Value, expression: Expression) {
        self.values[value.index()] = Some(self.add(expression));
    }

    /// As [`define`](Self::define), for an expression that the next statement evaluates.
    fn result(&mut self, value: Value, expression: Expression) -> Handle<Expression> {
        *self.values[value.index()].insert(self.function.expressions.append(expression, self.span))
    }

    fn is_constant(&self, value: Value) -> bool {
        self.is_constant[value.index()]
            || matches!(self.nest[value].def, Def::Literal(_) | Def::Zero | Def::Constant(_))
    }

    /// `value`, as one that naga does not know before the shader runs.
    fn hidden(&mut self, value: Value) -> Handle<Expression> {
        let handle = self.value(value);
        if !self.is_constant(value) {
            return handle;
        }
        let pointer = self.local(self.nest[value].ty);
        self.push(Statement::Store { pointer, value: handle });
        self.add(Expression::Load { pointer })
    }

    fn pointer(&mut self, place: &Place) -> Handle<Expression> {
        let variable = &self.nest[place.root];
        let root = self.variables[place.root.index()].unwrap_or_else(|| match variable.global {
            Some(global) => self.add(Expression::GlobalVariable(global)),
            None => self.local(variable.ty),
        });
        self.variables[place.root.index()] = Some(root);
        self.nest.steps(place).0.into_iter().fold(root, |base, (step, ty)| {
            let exists = |&index: &u32| part_count(&ty).is_none_or(|count| index < count);
            let expression = match self.nest.position(step.index).filter(exists) {
                Some(index) => Expression::AccessIndex { base, index },
                None => Expression::Access { base, index: self.hidden(step.index) },
            };
            self.add(expression)
        })
    }

    /// Whether naga may refuse `operator` for the value of `operand`, which is not its first.
    fn is_checked(&self, operator: Operator, operand: Value) -> bool {
        use BinaryOperator::{Divide, Modulo, ShiftLeft, ShiftRight};
        use MathFunction::{Clamp, ExtractBits, InsertBits, Ldexp, SmoothStep};
        match operator {
            Operator::Binary(Divide | Modulo) => !matches!(self.nest.integer(operand), Some(1..)),
            Operator::Binary(ShiftLeft | ShiftRight) => {
                !matches!(self.nest.integer(operand), Some(0..16))
            }
            Operator::Math(Clamp | ExtractBits | InsertBits | Ldexp | SmoothStep)
            | Operator::Index => true,
            _ => false,
        }
    }

    fn pure(&mut self, operator: Operator, operands: &[Value], result: Value) {
        let ty = self.nest[result].ty;
        if let Operator::Override(item) = operator {
            self.is_constant[result.index()] = true;
            return self.define(result, Expression::Override(item));
        }
        let are_constant = operands.iter().all(|&operand| self.is_constant(operand));
        if are_constant && operands.len() > LONGEST_CONSTRUCTOR {
            let pointer = self.table(result);
            return self.define(result, Expression::Load { pointer });
        }
        let only_moves = matches!(operator, Operator::Compose | Operator::Extract(_));
        let handles = operands.iter().enumerate().map(|(position, &operand)| {
            let is_last = position + 1 == operands.len();
            let would_fold = is_last && are_constant && !only_moves;
            match would_fold || (position > 0 && self.is_checked(operator, operand)) {
                true => self.hidden(operand),
                false => self.value(operand),
            }
        });
        let handles: Vec<_> = handles.collect();
        let (first, at) = (handles[0], |position: usize| handles.get(position).copied());
        let expression = match operator {
            Operator::Unary(op) => Expression::Unary { op, expr: first },
            Operator::Binary(op) => Expression::Binary { op, left: first, right: handles[1] },
            Operator::Select => {
                Expression::Select { condition: first, accept: handles[1], reject: handles[2] }
            }
            Operator::Math(fun) => {
                Expression::Math { fun, arg: first, arg1: at(1), arg2: at(2), arg3: at(3) }
            }
            Operator::Relational(fun) => Expression::Relational { fun, argument: first },
            Operator::Convert => {
                let target =
                    TypeInner::scalar(self.nest.ty(result)).expect("a conversion gives numbers");
                Expression::As { expr: first, target }
            }
            Operator::Bitcast => Expression::Bitcast { expr: first, ty },
            Operator::Extract(index) => Expression::AccessIndex { base: first, index },
            Operator::Index => Expression::Access { base: first, index: handles[1] },
            Operator::MultiplyAdd => {
                Expression::CooperativeMultiplyAdd { a: first, b: handles[1], c: handles[2] }
            }
            Operator::Compose => Expression::Compose { ty, components: handles },
            Operator::Override(_) => unreachable!("it has been defined"),
        };
        self.define(result, expression);
        self.is_constant[result.index()] = are_constant && only_moves;
    }

    /// A pointer to a private variable that starts as the constant `value`.
    fn table(&mut self, value: Value) -> Handle<Expression> {
        let table = GlobalVariable {
            name: Some("table".to_owned()),
            space: AddressSpace::Private,
            binding: None,
            ty: self.nest[value].ty,
            init: Some(self.export(value)),
            memory_decorations: Default::default(),
        };
        let table = self.module.global_variables.append(table, self.span);
        self.add(Expression::GlobalVariable(table))
    }

    /// The constant `value` as one of the module's `global_expressions`.
    fn export(&mut self, value: Value) -> Handle<Expression> {
        let expression = match self.nest.pure(value) {
            Some((Operator::Override(item), _)) => Expression::Override(item),
            Some((Operator::Extract(index), whole)) => {
                Expression::AccessIndex { base: self.export(whole[0]), index }
            }
            Some((_, parts)) => {
                let components = parts.iter().map(|&part| self.export(part)).collect();
                Expression::Compose { ty: self.nest[value].ty, components }
            }
            None => self.leaf(value),
        };
        self.module.global_expressions.append(expression, self.span)
    }

    fn opaque(
        &mut self,
        effect: Effect,
        template: &Template,
        pointer: Option<Handle<Expression>>,
        operands: &[Value],
        result: Option<Value>,
    ) {
        let mut handles: Vec<_> = operands.iter().map(|&operand| self.value(operand)).collect();
        if let Some(pointer) = pointer {
            handles.insert(usize::from(effect == Effect::TileWrite), pointer);
        }
        match template.clone() {
            Template::Expression(mut expression) => {
                operands::of_expression(&mut expression)
                    .into_iter()
                    .zip(handles)
                    .for_each(|(old, new)| *old = new);
                self.define(result.expect("an expression has a result"), expression);
            }
            Template::Statement(mut statement) => {
                let new_result = result.map(|it| match statement {
                    Statement::SubgroupBallot { .. } => {
                        self.result(it, Expression::SubgroupBallotResult)
                    }
                    _ => self
                        .result(it, Expression::SubgroupOperationResult { ty: self.nest[it].ty }),
                });
                let (old_result, mut handles) = (operands::result(&statement), handles.into_iter());
                for old in operands::of_statement(&mut statement) {
                    let new = if Some(*old) == old_result { new_result } else { handles.next() };
                    *old = new.expect("an opaque op has its template's operands");
                }
                self.push(statement);
            }
        }
    }
}
