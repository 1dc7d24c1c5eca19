//! The code's guards: comparisons of an id with a size.
//!
//! Along one axis, the first invocation of workgroup `g` has an index `step*g + offset`, in which
//! all other ids are 0. Compared with `end`, that asks for `ceil((end - offset) / step)` workgroups.
//!
//! ```text
//! @workgroup_size(64)   if 4u * id.x >= n { return; }   step 256, offset 0: ceil(n / 256)
//! ```
//!
//! Nothing here minds wrapping, or what the comparison guards: it only proposes, and runs decide.

use cera_contract::{Contract, Expr, Op};
use cera_ir::{Def, Kind, Nest, OpId, Operator, Value};
use naga::{BinaryOperator, BuiltIn, MathFunction};

use super::run::binding;

/// The ops that are followed from one side of a comparison.
const MOST_OPS: u32 = 64;
/// The guards of one kernel that are kept.
const MOST_GUARDS: usize = 16;

/// A comparison that stops the ids of one axis.
pub(super) struct Guard {
    pub op: OpId,
    pub axis: usize,
    /// How far the index moves from one workgroup to the next.
    pub step: Expr,
    /// Where it starts.
    pub offset: Expr,
    /// What it stays below.
    pub end: Expr,
    /// Whether the code asks a buffer for its length to get one of these.
    pub asks_length: bool,
}

impl Guard {
    /// The workgroups of which the first invocation passes.
    pub fn count(&self) -> Expr {
        fold(Op::CeilDiv, fold(Op::Sub, self.end.clone(), self.offset.clone()), self.step.clone())
    }
}

/// Whether the code uses its global or workgroup id, along each axis.
pub(super) fn axes_read(nest: &Nest) -> [bool; 3] {
    let mut is_read = [false; 3];
    let mut note = |value: Value| {
        if let Def::BuiltIn(BuiltIn::GlobalInvocationId | BuiltIn::WorkGroupId, axis) =
            nest[value].def
        {
            is_read[axis] = true;
        }
    };
    nest.walk(nest.body, &mut |op| {
        nest[op].kind.uses(&mut note);
        let jumps = nest[op].kind.regions().flat_map(|region| &nest[region].jump.values);
        jumps.for_each(|&value| note(value));
    });
    is_read
}

/// Each different guard, in the order of the code.
pub(super) fn guards(nest: &Nest, contract: &Contract) -> Vec<Guard> {
    use BinaryOperator::{Greater, GreaterEqual, Less, LessEqual};
    let (mut guards, is_read) = (Vec::<Guard>::new(), axes_read(nest));
    nest.walk(nest.body, &mut |op| {
        let Kind::Pure { operator: Operator::Binary(test), ref operands } = nest[op].kind else {
            return;
        };
        let (low, high) = match test {
            _ if nest.integer_type(operands[0]).is_none() => return,
            Less | GreaterEqual => (operands[0], operands[1]),
            Greater | LessEqual => (operands[1], operands[0]),
            _ => return,
        };
        // The comparison is `low < high` or its opposite, and either side may be the index.
        for axis in (0..3).filter(|&axis| is_read[axis]) {
            let reader = || Reader { nest, contract, axis, ops_left: MOST_OPS, asks_length: false };
            let found =
                reader().guard(op, low, high, 0).or_else(|| reader().guard(op, high, low, 1));
            let is_new = |new: &Guard| {
                guards.len() < MOST_GUARDS
                    && guards.iter().all(|it| it.axis != axis || it.count() != new.count())
            };
            let found = found.filter(is_new);
            guards.extend(found);
        }
    });
    guards
}

/// `a op b`, with what is plain worked out.
fn fold(op: Op, a: Expr, b: Expr) -> Expr {
    match (op, a, b) {
        (Op::Add | Op::Sub, it, Expr::Int(0))
        | (Op::Add, Expr::Int(0), it)
        | (Op::Mul | Op::Div | Op::CeilDiv, it, Expr::Int(1))
        | (Op::Mul, Expr::Int(1), it) => it,
        (Op::Mul, Expr::Int(0), _) | (Op::Mul, _, Expr::Int(0)) => ZERO,
        (Op::Add, Expr::Binary(Op::Sub, it, less), more) if *less == more => *it,
        (op, a, b) => {
            let whole = Expr::binary(op, a, b);
            whole.constant().map_or(whole, Expr::Int)
        }
    }
}

const ZERO: Expr = Expr::Int(0);

/// `step*g + offset`, as its step and its offset.
type Line = (Expr, Expr);

struct Reader<'a> {
    nest: &'a Nest,
    contract: &'a Contract,
    axis: usize,
    ops_left: u32,
    asks_length: bool,
}

impl Reader<'_> {
    /// The guard `op`, which is `index < end + more`.
    fn guard(mut self, op: OpId, mut index: Value, end: Value, more: i128) -> Option<Guard> {
        let mut end = fold(Op::Add, self.fixed(end)?, Expr::Int(more));
        // `id / cols < rows` is `id < rows*cols`.
        if let Some((Operator::Binary(BinaryOperator::Divide), &[dividend, divisor])) =
            self.nest.pure(index)
        {
            (index, end) = (dividend, fold(Op::Mul, end, self.fixed(divisor)?));
        }
        let (step, offset) = self.line(index).filter(|(step, _)| *step != ZERO)?;
        Some(Guard { op, axis: self.axis, step, offset, end, asks_length: self.asks_length })
    }

    fn fixed(&mut self, value: Value) -> Option<Expr> {
        self.line(value).filter(|(step, _)| *step == ZERO).map(|(_, offset)| offset)
    }

    fn line(&mut self, value: Value) -> Option<Line> {
        self.ops_left = self.ops_left.checked_sub(1)?;
        let (nest, contract) = (self.nest, self.contract);
        nest.integer_type(value)?;
        let op = match nest[value].def {
            Def::BuiltIn(BuiltIn::GlobalInvocationId, axis) if axis == self.axis => {
                return Some((contract.workgroup_size[axis].clone(), ZERO));
            }
            Def::BuiltIn(BuiltIn::WorkGroupId, axis) if axis == self.axis => {
                return Some((Expr::Int(1), ZERO));
            }
            Def::BuiltIn(BuiltIn::WorkGroupSize, axis) => {
                return Some((ZERO, contract.workgroup_size[axis].clone()));
            }
            Def::BuiltIn(
                BuiltIn::NumWorkGroups | BuiltIn::NumSubgroups | BuiltIn::SubgroupSize,
                _,
            ) => return None,
            Def::BuiltIn(..) => return Some((ZERO, ZERO)),
            // A counter within an invocation's share. One that starts at an id strides over the grid.
            Def::Carried(op) => {
                let carried = nest.carried(op).iter().find(|it| it.value == value)?;
                return Some((ZERO, self.fixed(carried.start)?));
            }
            Def::Result(op) => op,
            _ => return Some((ZERO, Expr::Int(nest.integer(value)?))),
        };
        if let Some(offset) = nest.origin(value).and_then(|it| nest.param_offset(contract, it)) {
            let field = contract.param_fields().iter().rfind(|field| field.offset <= offset)?;
            let mut leaves = field.ty.scalars().take(MOST_OPS as usize);
            let name = leaves.find(|leaf| field.offset + leaf.offset == offset)?.name(&field.name);
            return contract.locate(&name).map(|_| (ZERO, Expr::Symbol(name)));
        }
        match &nest[op].kind {
            Kind::Length { place } => {
                self.asks_length = true;
                let layout = binding(nest, contract, place.root)?.1.buffer()?;
                let count = layout.shape.as_ref().filter(|shape| !shape.at_least)?.count();
                Some((ZERO, fold(Op::Div, count, (layout.code_stride? / layout.stride).into())))
            }
            Kind::Pure { operator, operands } => self.pure(*operator, operands),
            _ => None,
        }
    }

    fn pure(&mut self, operator: Operator, operands: &[Value]) -> Option<Line> {
        let each = |op, a: Line, b: Line| (fold(op, a.0, b.0), fold(op, a.1, b.1));
        let times = |a: Line, by: Expr| each(Op::Mul, a, (by.clone(), by));
        let power = |count| {
            Some(Expr::Int(1 << self.nest.integer(count).filter(|it| (0..32).contains(it))?))
        };
        let (op, a, b) = match (operator, operands) {
            (Operator::Override(handle), _) => {
                let id = self.nest.module.overrides[handle].id;
                return match self.contract.overrides.iter().find(|item| Some(item.id) == id) {
                    Some(item) => Some((ZERO, Expr::symbol(&item.name))),
                    None => self.line(*operands.first()?),
                };
            }
            (Operator::Convert | Operator::Bitcast, &[a]) => return self.line(a),
            (Operator::Binary(BinaryOperator::Add), &[a, b]) => {
                return Some(each(Op::Add, self.line(a)?, self.line(b)?));
            }
            (Operator::Binary(BinaryOperator::Subtract), &[a, b]) => {
                return Some(each(Op::Sub, self.line(a)?, self.line(b)?));
            }
            (Operator::Binary(BinaryOperator::Multiply), &[a, b]) => {
                return match (self.line(a), self.line(b)) {
                    // The id of another axis is 0, whatever it is multiplied by.
                    (Some((Expr::Int(0), Expr::Int(0))), _)
                    | (_, Some((Expr::Int(0), Expr::Int(0)))) => Some((ZERO, ZERO)),
                    (Some(line), Some((Expr::Int(0), by)))
                    | (Some((Expr::Int(0), by)), Some(line)) => Some(times(line, by)),
                    _ => None,
                };
            }
            (Operator::Binary(BinaryOperator::ShiftLeft), &[a, count]) => {
                let by = power(count)?;
                return Some(times(self.line(a)?, by));
            }
            (Operator::Binary(BinaryOperator::ShiftRight), &[a, count]) => {
                (Op::Div, a, power(count)?)
            }
            (Operator::Binary(BinaryOperator::Divide), &[a, b]) => (Op::Div, a, self.fixed(b)?),
            (Operator::Math(MathFunction::Min), &[a, b]) => (Op::Min, a, self.fixed(b)?),
            (Operator::Math(MathFunction::Max), &[a, b]) => (Op::Max, a, self.fixed(b)?),
            _ => return None,
        };
        Some((ZERO, fold(op, self.fixed(a)?, b)))
    }
}
