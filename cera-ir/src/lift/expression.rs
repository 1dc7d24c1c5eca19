//! naga's expressions that are functions of values.

use naga::proc::ResolveContext;
use naga::{Arena, Expression, Handle, Type, TypeInner};

use super::{Builder, Error};
use crate::{Def, Effect, Kind, Operator, Template, Value, operands, part_count};

impl Builder {
    /// Evaluates here a tree of the module's `global_expressions`.
    pub(super) fn import(&mut self, root: Handle<Expression>) -> Result<Value, Error> {
        self.charge(1);
        self.check_budget()?;
        let (module, locals) = (&self.nest.module, Arena::new());
        let context = ResolveContext::with_locals(module, &locals, &[]);
        self.global_types
            .grow(root, &module.global_expressions, &context)
            .map_err(|_| Error::Unsupported("a constant of this type", self.span))?;
        let (expression, ty) =
            (module.global_expressions[root].clone(), self.global_types[root].clone());
        let ty = self.resolved(&ty);
        let operands = operands::of(&expression).into_iter().map(|operand| self.import(operand));
        let operands = operands.collect::<Result<_, _>>()?;
        self.expression(&expression, operands, ty)
    }

    /// Evaluates `expression`, of type `ty`, given the values of its operands.
    pub(super) fn expression(
        &mut self,
        expression: &Expression,
        operands: Vec<Value>,
        ty: Handle<Type>,
    ) -> Result<Value, Error> {
        let operator = match *expression {
            Expression::Literal(literal) => return Ok(self.literal(literal)),
            Expression::ZeroValue(ty) => return Ok(self.zero(ty)),
            Expression::Override(handle) => return Ok(self.overrides[handle.index()]),
            Expression::Constant(handle) => {
                return match self.nest.module.types[ty].inner {
                    TypeInner::Scalar(_) | TypeInner::Vector { .. } => {
                        self.import(self.nest.module.constants[handle].init)
                    }
                    _ => Ok(self.value(ty, Def::Constant(handle))),
                };
            }
            Expression::Compose { .. } => return Ok(self.construct(operands, ty)),
            Expression::Splat { size, .. } => {
                return Ok(self.compose(vec![operands[0]; size as usize], ty));
            }
            Expression::Swizzle { size, pattern, .. } => {
                let lanes = pattern[..size as usize].iter();
                let lanes = lanes.map(|&lane| self.extract(operands[0], lane as u32)).collect();
                return Ok(self.compose(lanes, ty));
            }
            Expression::AccessIndex { index, .. } => return Ok(self.extract(operands[0], index)),
            Expression::Access { .. } => {
                let count = part_count(self.nest.ty(operands[0])).unwrap_or(0);
                match self.nest.position(operands[1]).filter(|&index| index < count) {
                    Some(index) => return Ok(self.extract(operands[0], index)),
                    None => Operator::Index,
                }
            }
            Expression::Unary { op, .. } => Operator::Unary(op),
            Expression::Binary { op, .. } => Operator::Binary(op),
            Expression::Select { .. } => Operator::Select,
            Expression::Math { fun, .. } => Operator::Math(fun),
            Expression::Relational { fun, .. } => Operator::Relational(fun),
            Expression::As { .. } => Operator::Convert,
            Expression::Bitcast { .. } => Operator::Bitcast,
            Expression::CooperativeMultiplyAdd { .. } => Operator::MultiplyAdd,
            Expression::ImageQuery { .. }
            | Expression::ImageLoad { .. }
            | Expression::ImageSample { .. } => {
                let is_query = matches!(expression, Expression::ImageQuery { .. });
                let effect = if is_query { Effect::TextureQuery } else { Effect::TextureRead };
                let template = Box::new(Template::Expression(expression.clone()));
                return Ok(
                    self.define(Kind::Opaque { effect, template, place: None, operands }, ty)
                );
            }
            _ => return Err(Error::Unsupported("this expression", self.span)),
        };
        Ok(self.pure(operator, operands, ty))
    }

    /// naga also makes a vector of shorter vectors.
    fn construct(&mut self, operands: Vec<Value>, ty: Handle<Type>) -> Value {
        if !matches!(self.nest.module.types[ty].inner, TypeInner::Vector { .. }) {
            return self.compose(operands, ty);
        }
        let mut lanes = Vec::new();
        for operand in operands {
            match part_count(self.nest.ty(operand)) {
                Some(count) => lanes.extend((0..count).map(|lane| self.extract(operand, lane))),
                None => lanes.push(operand),
            }
        }
        self.compose(lanes, ty)
    }
}
