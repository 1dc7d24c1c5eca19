//! A loop with a barrier, and a loop within it, that compare with the same uniform.
//!
//! If the inner loop differs between invocations, FXC takes the uniform to differ too, and refuses the
//! barrier. It does not if the inner loop compares with a result, so that gets `n + 0`:
//!
//! ```text
//! for (var k = 0u; k < p.n; k++) {
//!     for (var j = lane; j < p.n + 0u; j += 64u) { … }
//!     workgroupBarrier();
//! }
//! ```

use std::collections::{HashMap, HashSet};

use naga::BinaryOperator::{Add, Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual};
use naga::{
    AddressSpace, Block, Expression, Function, Handle, Literal, Module, ScalarKind, Statement,
    TypeInner,
};

use crate::Diagnostic;
use crate::ir::{self, Body, Rewrite};

type Value = Handle<Expression>;

/// One side of a comparison, and the comparison.
type Side = (Value, Value);

pub(super) fn separate(module: &mut Module) -> Result<bool, Diagnostic> {
    let mut with_barrier = HashSet::new();
    for (handle, function) in module.functions.iter() {
        with_barrier.extend(has_barrier(&function.body, &with_barrier).then_some(handle));
    }
    let found: Vec<_> = ir::functions(module).map(|it| find(module, it, &with_barrier)).collect();
    if found.iter().all(Vec::is_empty) {
        return Ok(false);
    }
    let info = ir::infer_types(module)?;
    let rewritten =
        ir::typed_functions(module, &info).zip(found).map(|((function, info), found)| {
            let zeros = found.into_iter().filter_map(|side| {
                match *info[side.0].ty.inner_with(&module.types) {
                    TypeInner::Scalar(scalar)
                        if matches!(scalar.kind, ScalarKind::Uint | ScalarKind::Sint) =>
                    {
                        Some((side, Literal::zero(scalar)?))
                    }
                    _ => None,
                }
            });
            let mut pass = AddZero { function, zeros: zeros.collect() };
            (!pass.zeros.is_empty()).then(|| ir::rewrite(function, &mut pass))
        });
    let rewritten = rewritten.collect();
    Ok(super::replace(module, rewritten))
}

/// Whether `block` has a barrier, or calls one of these `functions`, which do.
fn has_barrier(block: &Block, functions: &HashSet<Handle<Function>>) -> bool {
    ir::statements(block).any(|(statement, _)| {
        super::is_barrier(statement)
            || matches!(statement, Statement::Call { function, .. } if functions.contains(function))
    })
}

/// The sides in inner loops that need it.
fn find(
    module: &Module,
    function: &Function,
    with_barrier: &HashSet<Handle<Function>>,
) -> Vec<Side> {
    let place = |value: Value| match function.expressions[value] {
        Expression::Load { pointer } => {
            let (global, offset, _) = ir::fixed_place(module, function, pointer)?;
            let space = module.global_variables[global].space;
            matches!(space, AddressSpace::Uniform | AddressSpace::Immediate)
                .then_some((global, offset))
        }
        _ => None,
    };
    let is_same = |a: Value, b: Value| match function.expressions[a] {
        Expression::FunctionArgument(_) => a == b,
        _ => place(a).is_some() && place(a) == place(b),
    };
    let mut found = Vec::new();
    for outer in loops(&function.body).filter(|it| has_barrier(it, with_barrier)) {
        let within = loops(outer).filter(|it| !has_barrier(it, with_barrier));
        let inner: Vec<Side> = within.flat_map(|it| sides(function, it)).collect();
        let own: Vec<Side> = sides(function, outer).filter(|it| !inner.contains(it)).collect();
        found.extend(inner.into_iter().filter(|side| own.iter().any(|it| is_same(side.0, it.0))));
    }
    found
}

/// The body of each loop in `block`.
fn loops(block: &Block) -> impl Iterator<Item = &Block> {
    ir::statements(block).filter_map(|(statement, _)| match statement {
        Statement::Loop { body, .. } => Some(body),
        _ => None,
    })
}

fn sides(function: &Function, block: &Block) -> impl Iterator<Item = Side> {
    let emitted = ir::statements(block).filter_map(|(statement, _)| match statement {
        Statement::Emit(range) => Some(range.clone()),
        _ => None,
    });
    let compared = emitted.flatten().filter_map(|whole| match function.expressions[whole] {
        Expression::Binary {
            op: Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual,
            left,
            right,
        } => Some([(left, whole), (right, whole)]),
        _ => None,
    });
    compared.flatten()
}

struct AddZero<'a> {
    function: &'a Function,
    zeros: HashMap<Side, Literal>,
}

impl Rewrite for AddZero<'_> {
    fn expression(&mut self, body: &mut Body, old: Value, mut new: Expression) -> Value {
        if let Expression::Binary { left, right, .. } = &mut new {
            for (side, copy) in ir::operands(&self.function.expressions[old]).zip([left, right]) {
                if let Some(&zero) = self.zeros.get(&(side, old)) {
                    let zero = body.add(Expression::Literal(zero));
                    *copy = body.binary(Add, *copy, zero);
                }
            }
        }
        body.add(new)
    }
}
