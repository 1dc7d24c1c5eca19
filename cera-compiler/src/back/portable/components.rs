//! Stores to a computed component of a vector, or column of a matrix, in an invocation's own memory.
//!
//! FXC has no address for one. It unrolls every loop around the store, and gives up if that does not make
//! the index a constant. So each part is stored, and a `select` keeps the others as they were:
//!
//! ```text
//! v[i] = x;        v = select(v, vec2(x), vec2(0, 1) == vec2(min(i, 1)));
//! ```
//!
//! The `min` is what wgpu does to an index that is out of range.

use naga::valid::FunctionInfo;
use naga::{
    AddressSpace, BinaryOperator, Expression, Function, Handle, MathFunction, Module, Scalar,
    Statement, TypeInner, VectorSize,
};

use crate::Diagnostic;
use crate::ir::{self, Body, Index, Rewrite, Step};

type Value = Handle<Expression>;

pub(super) fn select(module: &mut Module) -> Result<bool, Diagnostic> {
    if ir::functions(module)
        .all(|function| super::computed_stores(module, function).next().is_none())
    {
        return Ok(false);
    }
    let (old, info) = (module.clone(), ir::infer_types(module)?);
    let rewritten = ir::typed_functions(&old, &info).map(|(function, info)| {
        let mut pass = Select { module, function, info };
        let has_work = super::stored_to(function).any(|pointer| !pass.path(pointer).is_empty());
        has_work.then(|| ir::rewrite(function, &mut pass))
    });
    let rewritten = rewritten.collect();
    Ok(super::replace(module, rewritten))
}

struct Select<'a> {
    module: &'a mut Module,
    function: &'a Function,
    info: &'a FunctionInfo,
}

impl Select<'_> {
    /// How many components or columns `pointer` leads to, if they are an invocation's own, and whether
    /// they are columns.
    fn parts(&self, pointer: Value) -> Option<(VectorSize, bool)> {
        let inner = self.info[pointer].ty.inner_with(&self.module.types);
        if !matches!(inner.pointer_space()?, AddressSpace::Function | AddressSpace::Private) {
            return None;
        }
        match *inner.pointer_base_type()?.inner_with(&self.module.types) {
            TypeInner::Vector { size, .. } => Some((size, false)),
            TypeInner::Matrix { columns, .. } => Some((columns, true)),
            _ => None,
        }
    }

    /// The accesses of `pointer` from the first that FXC refuses on: none, one or two.
    fn path(&self, pointer: Value) -> Vec<Step> {
        let within =
            ir::steps(self.function, pointer).take_while(|it| self.parts(it.whole).is_some());
        let within: Vec<Step> = within.collect();
        within.into_iter().rev().skip_while(|it| matches!(it.index, Index::Fixed(_))).collect()
    }

    /// The index of `step`, as a `u32` below `size`.
    fn index(&self, body: &mut Body, step: Step, size: VectorSize) -> Value {
        let index = match step.index {
            Index::Fixed(index) => return body.u32(index),
            Index::Computed(index) => body.copy_of(self.function, index),
        };
        let (arg, arg1) = (body.convert(index, Scalar::U32), Some(body.u32(size as u32 - 1)));
        body.add(Expression::Math { fun: MathFunction::Min, arg, arg1, arg2: None, arg3: None })
    }

    /// The vector at `pointer`, with `value` as the component that `step` picks.
    fn with_component(
        &mut self,
        body: &mut Body,
        pointer: Value,
        step: Step,
        value: Value,
    ) -> Value {
        let (size, _) = self.parts(step.whole).expect("a path has only such steps");
        let index = self.index(body, step, size);
        let components = (0..size as u32).map(|place| body.u32(place)).collect();
        let places = body.add(Expression::Compose { ty: ir::uvec(self.module, size), components });
        let [index, accept] =
            [index, value].map(|value| body.add(Expression::Splat { size, value }));
        let condition = body.binary(BinaryOperator::Equal, places, index);
        let reject = body.add(Expression::Load { pointer });
        body.add(Expression::Select { condition, accept, reject })
    }
}

impl Rewrite for Select<'_> {
    fn statement(&mut self, body: &mut Body, old: &Statement, new: Statement) {
        let (&Statement::Store { pointer, .. }, &Statement::Store { value, .. }) = (old, &new)
        else {
            return body.push(new);
        };
        let path = self.path(pointer);
        let Some(&first) = path.first() else { return body.push(new) };
        let whole = body.copy_of(self.function, first.whole);
        let Some((columns, true)) = self.parts(first.whole) else {
            let value = self.with_component(body, whole, first, value);
            return body.push(Statement::Store { pointer: whole, value });
        };
        let column = body.copy_of(self.function, first.part);
        let accept =
            path.get(1).map_or(value, |&step| self.with_component(body, column, step, value));
        let index = self.index(body, first, columns);
        for place in 0..columns as u32 {
            let (pointer, place) = (body.part(whole, place), body.u32(place));
            let condition = body.binary(BinaryOperator::Equal, place, index);
            let reject = body.add(Expression::Load { pointer });
            let value = body.add(Expression::Select { condition, accept, reject });
            body.push(Statement::Store { pointer, value });
        }
    }
}
