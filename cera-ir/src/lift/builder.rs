//! Appends ops to a [`Nest`], in the normal form that [`Operator`] describes.

use std::collections::HashMap;

use naga::front::Typifier;
use naga::proc::{HashableLiteral, TypeResolution};
use naga::{
    AddressSpace, BinaryOperator, BuiltIn, Expression, Handle, Literal, MathFunction, Module,
    Scalar, ScalarKind, Span, Type, TypeInner,
};

use super::{Error, MOST_WORK};
use crate::{
    Def, Jump, Kind, Nest, Op, OpId, Operator, Region, RegionId, Value, ValueData, Variable,
    VariableId, part, part_count,
};

/// Makes a [`Nest`], op by op.
pub struct Builder {
    /// What it has made so far.
    pub nest: Nest,
    /// The ops of the innermost region that is open.
    pub open: Vec<OpId>,
    /// The span that new ops get.
    pub span: Span,
    /// The value of each override that has been defined.
    pub(super) overrides: Vec<Value>,
    pub(super) global_types: Typifier,
    literals: HashMap<HashableLiteral, Value>,
    built_ins: HashMap<(BuiltIn, usize), Value>,
    /// The scalar types in use, which are too few to be worth hashing.
    scalars: Vec<(Scalar, Handle<Type>)>,
    work: usize,
}

impl Builder {
    /// Starts a nest with no code. `module` is what [`Nest::module`] describes.
    pub fn new(module: Module) -> Self {
        let (values, ops, regions, variables) = Default::default();
        Builder {
            nest: Nest { module, body: RegionId(0), values, ops, regions, variables },
            open: Vec::new(),
            span: Span::UNDEFINED,
            overrides: Vec::new(),
            global_types: Typifier::new(),
            literals: HashMap::new(),
            built_ins: HashMap::new(),
            scalars: Vec::new(),
            work: 0,
        }
    }

    /// Counts `work` against the budget, as every op and value is.
    pub(super) fn charge(&mut self, work: usize) {
        self.work += work;
    }

    pub(super) fn check_budget(&self) -> Result<(), Error> {
        let spent = self.work + self.nest.ops.len().max(self.nest.values.len());
        if spent > MOST_WORK { Err(Error::TooLarge) } else { Ok(()) }
    }

    /// The handle of a type.
    pub fn ty(&mut self, inner: TypeInner) -> Handle<Type> {
        let scalar = if let TypeInner::Scalar(scalar) = inner { Some(scalar) } else { None };
        if let Some(&(_, known)) = self.scalars.iter().find(|it| Some(it.0) == scalar) {
            return known;
        }
        let ty = self.nest.module.types.insert(Type { name: None, inner }, Span::UNDEFINED);
        self.scalars.extend(scalar.map(|scalar| (scalar, ty)));
        ty
    }

    pub(super) fn resolved(&mut self, resolution: &TypeResolution) -> Handle<Type> {
        match resolution {
            TypeResolution::Handle(ty) => *ty,
            TypeResolution::Value(inner) => self.ty(inner.clone()),
        }
    }

    /// The type of part `index` of a `whole`, which has that part.
    pub fn part_type(&mut self, whole: Handle<Type>, index: u32) -> Handle<Type> {
        match self.nest.module.types[whole].inner {
            TypeInner::Array { base, .. } | TypeInner::BindingArray { base, .. } => base,
            TypeInner::Struct { ref members, .. } => members[index as usize].ty,
            ref other => {
                let (_, inner) = part(&self.nest.module, other, index).expect("the part exists");
                self.ty(inner)
            }
        }
    }

    /// A new value, which no op is made for.
    pub fn value(&mut self, ty: Handle<Type>, def: Def) -> Value {
        self.nest.values.push(ValueData { ty, def, name: None });
        Value(self.nest.values.len() as u32 - 1)
    }

    /// Gives `value` the user's name for it, unless it has one or is shared by all who use it.
    pub(super) fn name(&mut self, value: Value, name: &str) {
        let data = &mut self.nest[value];
        if data.name.is_none()
            && !name.is_empty()
            && matches!(data.def, Def::Result(_) | Def::Carried(_))
        {
            data.name = Some(name.to_owned());
        }
    }

    /// The one value for `literal`.
    pub fn literal(&mut self, literal: Literal) -> Value {
        if let Some(&known) = self.literals.get(&literal.into()) {
            return known;
        }
        let ty = self.ty(literal.ty_inner());
        let value = self.value(ty, Def::Literal(literal));
        self.literals.insert(literal.into(), value);
        value
    }

    /// The zero of a type.
    pub fn zero(&mut self, ty: Handle<Type>) -> Value {
        match self.nest.module.types[ty].inner {
            TypeInner::Scalar(scalar) if let Some(zero) = Literal::zero(scalar) => {
                self.literal(zero)
            }
            _ => self.value(ty, Def::Zero),
        }
    }

    /// The one value for an axis of a built-in input.
    pub fn built_in(&mut self, which: BuiltIn, axis: usize) -> Value {
        if let Some(&known) = self.built_ins.get(&(which, axis)) {
            return known;
        }
        let ty = self.ty(TypeInner::Scalar(Scalar::U32));
        let value = self.value(ty, Def::BuiltIn(which, axis));
        self.built_ins.insert((which, axis), value);
        value
    }

    /// A variable of the invocation's own.
    pub fn variable(&mut self, name: String, ty: Handle<Type>) -> VariableId {
        self.nest.variables.push(Variable {
            name,
            ty,
            space: AddressSpace::Function,
            global: None,
        });
        VariableId(self.nest.variables.len() as u32 - 1)
    }

    /// An op that is in no region yet, so that its own regions can jump to it.
    pub fn reserve(&mut self) -> OpId {
        let kind = Kind::Block { body: RegionId(u32::MAX) };
        self.nest.ops.push(Op { kind, results: Vec::new(), span: self.span });
        OpId(self.nest.ops.len() as u32 - 1)
    }

    /// Runs the reserved `op` here.
    pub fn fill(&mut self, op: OpId, kind: Kind) {
        self.nest[op].kind = kind;
        self.open.push(op);
    }

    /// Runs an op that has no result.
    pub fn run(&mut self, kind: Kind) -> OpId {
        let op = self.reserve();
        self.fill(op, kind);
        op
    }

    /// Runs an op that has one result.
    pub fn define(&mut self, kind: Kind, ty: Handle<Type>) -> Value {
        let op = self.run(kind);
        let result = self.value(ty, Def::Result(op));
        self.nest[op].results.push(result);
        result
    }

    /// A region that is in no op yet.
    pub fn region(&mut self, ops: Vec<OpId>, jump: Jump) -> RegionId {
        self.nest.regions.push(Region { ops, jump });
        RegionId(self.nest.regions.len() as u32 - 1)
    }

    /// `operator` of `operands`, for each component if they are integers or `bool`s in vectors.
    pub fn pure(&mut self, operator: Operator, operands: Vec<Value>, ty: Handle<Type>) -> Value {
        if let (Operator::Math(MathFunction::Dot), &[a, b]) = (operator, &operands[..])
            && self.nest.ty(a).scalar_kind() != Some(ScalarKind::Float)
        {
            return self.integer_dot([a, b], ty);
        }
        let Some(count) = self.lanes(operator, &operands, ty) else {
            return self.define(Kind::Pure { operator, operands }, ty);
        };
        let scalar = self.part_type(ty, 0);
        let lanes = (0..count).map(|lane| {
            let operands = operands.iter().map(|&operand| match self.nest.ty(operand) {
                TypeInner::Vector { .. } => self.extract(operand, lane),
                _ => operand,
            });
            let operands = operands.collect();
            self.define(Kind::Pure { operator, operands }, scalar)
        });
        let lanes = lanes.collect();
        self.compose(lanes, ty)
    }

    /// An index is often the dot product of coordinates and strides.
    fn integer_dot(&mut self, vectors: [Value; 2], ty: Handle<Type>) -> Value {
        let [times, plus] = [BinaryOperator::Multiply, BinaryOperator::Add].map(Operator::Binary);
        let product = |this: &mut Self, lane| {
            let factors = vectors.map(|vector| this.extract(vector, lane));
            this.pure(times, factors.into(), ty)
        };
        let (first, count) = (product(self, 0), part_count(self.nest.ty(vectors[0])));
        (1..count.expect("they are vectors")).fold(first, |sum, lane| {
            let next = product(self, lane);
            self.pure(plus, vec![sum, next], ty)
        })
    }

    /// The number of scalar ops that `operator` is split into, if it is.
    fn lanes(&self, operator: Operator, operands: &[Value], ty: Handle<Type>) -> Option<u32> {
        use MathFunction::{Abs, Clamp, Max, Min};
        let TypeInner::Vector { size, scalar } = self.nest.module.types[ty].inner else {
            return None;
        };
        let by_lane = match operator {
            Operator::Unary(_) | Operator::Binary(_) | Operator::Select | Operator::Convert => true,
            Operator::Math(function) => matches!(function, Abs | Clamp | Max | Min),
            Operator::Bitcast => part_count(self.nest.ty(operands[0])) == Some(size.into()),
            _ => false,
        };
        (by_lane && scalar.kind != ScalarKind::Float).then_some(size.into())
    }

    /// The value that has `parts`, one for each of its own.
    pub fn compose(&mut self, parts: Vec<Value>, ty: Handle<Type>) -> Value {
        let nest = &self.nest;
        let whole_of = |(position, &part): (u32, &Value)| match nest.pure(part) {
            Some((Operator::Extract(index), &[whole])) if index == position => Some(whole),
            _ => None,
        };
        let mut wholes = (0..).zip(&parts).map(whole_of);
        match wholes.next().flatten() {
            Some(whole) if nest[whole].ty == ty && wholes.all(|it| it == Some(whole)) => whole,
            _ => self.define(Kind::Pure { operator: Operator::Compose, operands: parts }, ty),
        }
    }

    /// Part `index` of `whole`, which has that part.
    pub fn extract(&mut self, whole: Value, index: u32) -> Value {
        self.known_part(whole, index).unwrap_or_else(|| {
            let ty = self.part_type(self.nest[whole].ty, index);
            self.define(
                Kind::Pure { operator: Operator::Extract(index), operands: vec![whole] },
                ty,
            )
        })
    }

    /// As [`extract`](Self::extract), if the making of `whole` shows the part.
    pub fn known_part(&mut self, whole: Value, index: u32) -> Option<Value> {
        match (self.nest[whole].def, self.nest.pure(whole)) {
            (_, Some((Operator::Compose, parts))) => Some(parts[index as usize]),
            (Def::Zero, _) => {
                let ty = self.part_type(self.nest[whole].ty, index);
                Some(self.zero(ty))
            }
            (Def::Constant(constant), _) => {
                let module = &self.nest.module;
                let init = &module.global_expressions[module.constants[constant].init];
                let Expression::Compose { components, .. } = init else { return None };
                self.import(*components.get(index as usize)?).ok()
            }
            _ => None,
        }
    }
}
