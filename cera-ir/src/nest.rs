//! The IR's data.
//!
//! A [`Nest`] is one entry point, inlined, in structured SSA form. Control flow is that of
//! WebAssembly, with block arguments for φ-nodes: a [`Region`] is a list of ops and one [`Jump`],
//! which passes values to the end of an enclosing op or to the start of an enclosing loop.
//!
//! ```text
//! %total = loop L1 (%i = 0u, %sum = 0.0) {     for (var i = 0u; i < n; i++) {
//!   %1 = %i < %n                                   sum += x[i];
//!   if %1 {} else { leave L1(%sum) }           }
//!   %2 = load x[%i]
//!   %3 = %sum + %2
//!   %4 = %i + 1u
//!   repeat L1(%4, %3)
//! }
//! ```
//!
//! So `break`, `continue` and `return` are one thing, and no path is merged with another before the
//! source merges them. A value is in scope from its op to the end of that op's region.

use std::ops::{Index, IndexMut};

use naga::{
    AddressSpace, BinaryOperator, BuiltIn, Constant, GlobalVariable, Handle, Literal, MathFunction,
    Module, Override, RelationalFunction, Span, Type, TypeInner, UnaryOperator,
};

macro_rules! ids {
    ($($(#[$doc:meta])* $id:ident: $arena:ident of $data:ty;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(pub(crate) u32);

        impl $id {
            #[doc = concat!("Its position in [`Nest::", stringify!($arena), "`].")]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$id> for Nest {
            type Output = $data;

            fn index(&self, id: $id) -> &$data {
                &self.$arena[id.0 as usize]
            }
        }

        impl IndexMut<$id> for Nest {
            fn index_mut(&mut self, id: $id) -> &mut $data {
                &mut self.$arena[id.0 as usize]
            }
        }
    )*};
}

ids! {
    /// A value, which is defined once and is never a pointer.
    Value: values of ValueData;
    /// An [`Op`].
    OpId: ops of Op;
    /// A [`Region`].
    RegionId: regions of Region;
    /// A [`Variable`].
    VariableId: variables of Variable;
}

/// One entry point, with every call inlined.
///
/// The arenas also hold what passes have unlinked, so reach ops through [`body`](Self::body).
#[derive(Clone, Debug)]
pub struct Nest {
    /// The declarations, under the handles of the module that was lifted, and further types. It has
    /// no functions, and its one entry point has no code.
    pub module: Module,
    /// The entry point's code.
    pub body: RegionId,
    /// The arena of values.
    pub values: Vec<ValueData>,
    /// The arena of ops.
    pub ops: Vec<Op>,
    /// The arena of regions.
    pub regions: Vec<Region>,
    /// The arena of variables.
    pub variables: Vec<Variable>,
}

/// What is known of a [`Value`].
#[derive(Clone, Debug)]
pub struct ValueData {
    /// Its type, in [`Nest::module`]. Integers wrap at the type's width, as in WGSL.
    pub ty: Handle<Type>,
    /// Where it comes from.
    pub def: Def,
    /// The user's name for it, or for the variable that held it.
    pub name: Option<String>,
}

/// Where a [`Value`] comes from. Those that no op defines are in scope everywhere.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Def {
    /// A scalar. Named constants and zeros of a scalar type are literals too.
    Literal(Literal),
    /// The zero of a type that is not a scalar.
    Zero,
    /// A named constant that is not a scalar, such as a table.
    Constant(Handle<Constant>),
    /// A `u32`: this axis of a built-in input, or 0 of a scalar one. Each has one [`Value`].
    BuiltIn(BuiltIn, usize),
    /// A texture or a sampler.
    Resource(Handle<GlobalVariable>),
    /// One of this op's [`results`](Op::results).
    Result(OpId),
    /// One of the values that this loop [carries](Carried).
    Carried(OpId),
}

/// Memory that a [`Place`] can lie in.
#[derive(Clone, Debug)]
pub struct Variable {
    /// The user's name for it.
    pub name: String,
    /// Its type.
    pub ty: Handle<Type>,
    /// Its address space. What is left in `Function` is an invocation's own array, vector or matrix
    /// that is long or has a computed index. The code stores to all of it before any other use.
    pub space: AddressSpace,
    /// Its declaration, unless it is an invocation's own.
    pub global: Option<Handle<GlobalVariable>>,
}

/// A variable or a part of it. [`Nest::steps`] gives the type that each index selects from.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// The variable.
    pub root: VariableId,
    /// The way in, outermost first.
    pub path: Vec<Step>,
}

/// One step of a [`Place`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// A `u32` or an `i32`. For a struct it is a literal, the member's position.
    pub index: Value,
    /// The expression in the source that takes this step.
    pub span: Span,
}

/// Ops that run in order, and where control goes after them.
#[derive(Clone, Debug)]
pub struct Region {
    /// The ops.
    pub ops: Vec<OpId>,
    /// What follows them.
    pub jump: Jump,
}

/// The end of a [`Region`].
#[derive(Clone, Debug)]
pub struct Jump {
    /// Where it goes.
    pub target: Target,
    /// The target's results, or what the loop carries into its next iteration.
    pub values: Vec<Value>,
}

/// Where a [`Jump`] goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// Behind this enclosing `If`, `Block` or `Loop`. Only an `If`'s own two regions leave it so.
    After(OpId),
    /// To the next iteration of this `Loop`. Its body ends so, and no other region: the one back edge.
    Repeat(OpId),
    /// The invocation ends.
    Return,
    /// Nowhere: the region's last op is a loop that no jump goes behind.
    Unreachable,
}

/// An operation.
#[derive(Clone, Debug)]
pub struct Op {
    /// What it does.
    pub kind: Kind,
    /// The values that it defines. Only an op with regions has more than one.
    pub results: Vec<Value>,
    /// The span that naga gave its expression or statement.
    pub span: Span,
}

/// What an [`Op`] does.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Kind {
    /// A function of its operands.
    Pure { operator: Operator, operands: Vec<Value> },
    /// Reads a place.
    Load { place: Place },
    /// Writes a place.
    Store { place: Place, value: Value },
    /// The number of elements of the runtime-sized array at a place.
    Length { place: Place },
    /// Updates a place at once. It has a result if the code takes the old value.
    Atomic { place: Place, update: Update, operands: Vec<Value> },
    /// A load that every invocation of the workgroup makes together, between two barriers.
    UniformLoad { place: Place },
    /// Orders accesses to `memory`. If it `waits`, every invocation of its scope must reach it.
    Barrier { memory: naga::Barrier, waits: bool },
    /// One of naga's operations, of which the IR knows only the [`Effect`]. `place` stands for its
    /// pointer and `operands` for its other operands, in the order of [`operands`](crate::operands).
    Opaque { effect: Effect, template: Box<Template>, place: Option<Place>, operands: Vec<Value> },
    /// Runs one of two regions. If one never goes behind the `If`, the other is empty: the op is a
    /// *guard* of all that follows it.
    If { condition: Value, accept: RegionId, reject: RegionId },
    /// Runs a region that can be left early: an inlined call, a `switch`, a body with `continue`.
    Block { body: RegionId },
    /// Runs a region again and again, until a jump leaves it.
    Loop { carried: Vec<Carried>, body: RegionId },
}

/// A value that may differ from one iteration of a loop to the next.
#[derive(Clone, Copy, Debug)]
pub struct Carried {
    /// What the loop's body calls it.
    pub value: Value,
    /// What it is in the first iteration.
    pub start: Value,
}

/// A function with no effect. Operands are in naga's order.
///
/// An operator that works on each component of integer or `bool` vectors is split into scalar ones,
/// and so is their dot product.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    /// `-a`, `!a` or `~a`.
    Unary(UnaryOperator),
    /// As in WGSL: `a / 0` is `a`, `a % 0` is 0, and a shift takes its count modulo the width.
    Binary(BinaryOperator),
    /// Of a condition, the value if it holds, and the value if not.
    Select,
    /// A built-in function.
    Math(MathFunction),
    /// `all`, `any` or a test of a float.
    Relational(RelationalFunction),
    /// The operand's value in the result's type.
    Convert,
    /// The operand's bits in the result's type.
    Bitcast,
    /// A vector, matrix, array or struct, of exactly one operand for each part.
    Compose,
    /// This part of the operand. It exists.
    Extract(u32),
    /// The part of the first operand that the second selects, which may not exist.
    Index,
    /// What the launch sets this override to. The operand, if there is one, is its default. The
    /// code begins with one such op for each override of the module, used or not.
    Override(Handle<Override>),
    /// `a * b + c` of cooperative matrices.
    MultiplyAdd,
}

/// How an atomic op changes its place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Update {
    /// By this function of the old value and the one operand. It holds no `compare`.
    Apply(naga::AtomicFunction),
    /// To the first operand, if it equals the second.
    CompareExchange,
}

/// What an opaque op does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Exchanges values within a subgroup.
    Subgroup,
    /// Gives the size of the texture that is its first operand.
    TextureQuery,
    /// Loads from or samples the texture that is its first operand.
    TextureRead,
    /// Writes the texture that is its first operand.
    TextureWrite,
    /// Loads a cooperative matrix from its place on. Its operand is the stride.
    TileRead,
    /// Stores a cooperative matrix from its place on. Its operands are the matrix and the stride.
    TileWrite,
    /// Prints its operands.
    Print,
}

/// An opaque op as naga had it. The expression handles inside are those of a function that is gone.
#[derive(Clone, Debug)]
pub enum Template {
    /// An expression.
    Expression(naga::Expression),
    /// A statement.
    Statement(naga::Statement),
}

impl Template {
    /// The `operands` of a load or a store of a texel that say where: the coordinates, the layer,
    /// the sample and the mip level.
    pub fn texel_address(&self, operands: &[Value]) -> Option<(Value, [Option<Value>; 3])> {
        use naga::Statement::{ImageAtomic, ImageStore};
        let (present, rest) = match *self {
            Self::Expression(naga::Expression::ImageLoad {
                array_index, sample, level, ..
            }) => ([array_index, sample, level], &operands[2..]),
            Self::Statement(ImageStore { array_index, .. } | ImageAtomic { array_index, .. }) => {
                ([array_index, None, None], &operands[3..])
            }
            _ => return None,
        };
        let mut rest = rest.iter().copied();
        Some((operands[1], present.map(|it| it.and_then(|_| rest.next()))))
    }
}

impl Kind {
    /// The place that it works on.
    pub fn place(&self) -> Option<&Place> {
        match self {
            Kind::Load { place }
            | Kind::Store { place, .. }
            | Kind::Length { place }
            | Kind::Atomic { place, .. }
            | Kind::UniformLoad { place } => Some(place),
            Kind::Opaque { place, .. } => place.as_ref(),
            _ => None,
        }
    }

    /// As [`place`](Self::place).
    pub fn place_mut(&mut self) -> Option<&mut Place> {
        match self {
            Kind::Load { place }
            | Kind::Store { place, .. }
            | Kind::Length { place }
            | Kind::Atomic { place, .. }
            | Kind::UniformLoad { place } => Some(place),
            Kind::Opaque { place, .. } => place.as_mut(),
            _ => None,
        }
    }

    /// Whether it may change its place.
    pub fn writes(&self) -> bool {
        matches!(
            self,
            Kind::Store { .. }
                | Kind::Atomic { .. }
                | Kind::Opaque { effect: Effect::TileWrite, .. }
        )
    }

    /// Whether it is an `If`, a `Block` or a `Loop`.
    pub fn has_regions(&self) -> bool {
        matches!(self, Kind::If { .. } | Kind::Block { .. } | Kind::Loop { .. })
    }

    /// The regions directly inside it.
    pub fn regions(&self) -> impl Iterator<Item = RegionId> + use<> {
        let regions = match *self {
            Kind::If { accept, reject, .. } => [Some(accept), Some(reject)],
            Kind::Block { body } | Kind::Loop { body, .. } => [Some(body), None],
            _ => [None, None],
        };
        regions.into_iter().flatten()
    }

    /// Calls `visit` with each value that it uses itself: indices, operands and starting values.
    pub fn uses(&self, mut visit: impl FnMut(Value)) {
        if let Some(place) = self.place() {
            place.path.iter().for_each(|step| visit(step.index));
        }
        match self {
            Kind::Pure { operands, .. }
            | Kind::Atomic { operands, .. }
            | Kind::Opaque { operands, .. } => operands.iter().for_each(|&value| visit(value)),
            Kind::Store { value, .. } | Kind::If { condition: value, .. } => visit(*value),
            Kind::Loop { carried, .. } => carried.iter().for_each(|it| visit(it.start)),
            _ => {}
        }
    }

    /// Replaces each value that it [`uses`](Self::uses).
    pub fn map_uses(&mut self, mut change: impl FnMut(Value) -> Value) {
        if let Some(place) = self.place_mut() {
            place.path.iter_mut().for_each(|step| step.index = change(step.index));
        }
        match self {
            Kind::Pure { operands, .. }
            | Kind::Atomic { operands, .. }
            | Kind::Opaque { operands, .. } => operands.iter_mut().for_each(|it| *it = change(*it)),
            Kind::Store { value, .. } | Kind::If { condition: value, .. } => {
                *value = change(*value)
            }
            Kind::Loop { carried, .. } => {
                carried.iter_mut().for_each(|it| it.start = change(it.start))
            }
            _ => {}
        }
    }
}

impl Nest {
    /// The type of `value`.
    pub fn ty(&self, value: Value) -> &TypeInner {
        &self.module.types[self[value].ty].inner
    }

    /// The number that `value` is, if it is an integer literal.
    pub fn integer(&self, value: Value) -> Option<i128> {
        match self[value].def {
            Def::Literal(Literal::U16(it)) => Some(it.into()),
            Def::Literal(Literal::I16(it)) => Some(it.into()),
            Def::Literal(Literal::U32(it)) => Some(it.into()),
            Def::Literal(Literal::I32(it)) => Some(it.into()),
            Def::Literal(Literal::U64(it)) => Some(it.into()),
            Def::Literal(Literal::I64(it)) => Some(it.into()),
            _ => None,
        }
    }

    /// The operator and the operands of `value`, if a pure op defines it.
    pub fn pure(&self, value: Value) -> Option<(Operator, &[Value])> {
        let Def::Result(op) = self[value].def else { return None };
        match &self[op].kind {
            Kind::Pure { operator, operands } => Some((*operator, operands)),
            _ => None,
        }
    }

    /// Calls `visit` with each op in `region`, at any depth, in the order of the code.
    pub fn walk(&self, region: RegionId, visit: &mut impl FnMut(OpId)) {
        for &op in &self[region].ops {
            visit(op);
            self[op].kind.regions().for_each(|inner| self.walk(inner, visit));
        }
    }

    /// The number of ops in the code.
    pub fn op_count(&self) -> usize {
        let mut count = 0;
        self.walk(self.body, &mut |_| count += 1);
        count
    }

    /// The regions whose jump goes to `target`, in the order of the code.
    pub fn jumps_to(&self, target: Target) -> Vec<RegionId> {
        fn search(nest: &Nest, region: RegionId, target: Target, found: &mut Vec<RegionId>) {
            for &op in &nest[region].ops {
                nest[op].kind.regions().for_each(|inner| search(nest, inner, target, found));
            }
            found.extend((nest[region].jump.target == target).then_some(region));
        }
        let mut found = Vec::new();
        match target {
            Target::After(op) | Target::Repeat(op) => {
                self[op].kind.regions().for_each(|inner| search(self, inner, target, &mut found));
            }
            Target::Return | Target::Unreachable => search(self, self.body, target, &mut found),
        }
        found
    }

    /// The values that the loop `op` carries. Another op has none.
    pub fn carried(&self, op: OpId) -> &[Carried] {
        match &self[op].kind {
            Kind::Loop { carried, .. } => carried,
            _ => &[],
        }
    }

    /// If `op` is a guard, its condition and the outcome with which control goes on behind it.
    pub fn guard(&self, op: OpId) -> Option<(Value, bool)> {
        let Kind::If { condition, accept, reject } = self[op].kind else { return None };
        match [accept, reject].map(|arm| self[arm].jump.target == Target::After(op)) {
            [accepts, rejects] if accepts != rejects => Some((condition, accepts)),
            _ => None,
        }
    }
}
