//! Writes a private array that has more elements than a WGSL constructor may, as an array of rows.

use std::collections::HashMap;

use naga::BinaryOperator::{Add, Divide, GreaterEqual, Modulo};
use naga::valid::FunctionInfo;
use naga::{
    ArraySize, Block, Expression, Function, GlobalVariable, Handle, LocalVariable, Module, Scalar,
    Span, Statement, Type, TypeInner,
};

use crate::Diagnostic;
use crate::ir::{self, Body, MAX_ELEMENTS, ROW, Rewrite};

/// The type that a table had, and its length.
type Flat = (Handle<Type>, u32);

pub(super) fn split(module: &mut Module) -> Result<(), Diagnostic> {
    let long = module.global_variables.iter().filter_map(|(handle, global)| {
        let Expression::Compose { ty, components } = &module.global_expressions[global.init?]
        else {
            return None;
        };
        (components.len() > MAX_ELEMENTS).then(|| (handle, *ty, components.clone()))
    });
    let long: Vec<_> = long.collect();
    if long.is_empty() {
        return Ok(());
    }
    let (info, mut tables) = (ir::infer_types(module)?, HashMap::new());
    for (global, flat, mut elements) in long {
        let TypeInner::Array { base, stride, .. } = module.types[flat].inner else { continue };
        tables.insert(global, (flat, elements.len() as u32));
        elements.resize(elements.len().next_multiple_of(ROW), elements[0]);
        let mut array = |base, len: usize, stride| {
            let size = (len as u32).try_into().map_or(ArraySize::Dynamic, ArraySize::Constant);
            ir::add_type(module, TypeInner::Array { base, size, stride })
        };
        let row = array(base, ROW, stride);
        let ty = array(row, elements.len() / ROW, stride * ROW as u32);
        let mut compose = |ty, components| {
            module
                .global_expressions
                .append(Expression::Compose { ty, components }, Span::UNDEFINED)
        };
        let rows = elements.chunks(ROW).map(|elements| compose(row, elements.to_vec())).collect();
        let init = Some(compose(ty, rows));
        (module.global_variables[global].ty, module.global_variables[global].init) = (ty, init);
    }
    let counter = ir::add_type(module, TypeInner::Scalar(Scalar::U32));
    let rewritten = ir::typed_functions(module, &info)
        .map(|(function, info)| {
            ir::rewrite(function, &mut Split { function, info, tables: &tables, counter })
        })
        .collect();
    ir::replace_functions(module, rewritten);
    Ok(())
}

struct Split<'a> {
    function: &'a Function,
    info: &'a FunctionInfo,
    tables: &'a HashMap<Handle<GlobalVariable>, Flat>,
    counter: Handle<Type>,
}

impl Split<'_> {
    /// The table that `old` points to.
    fn table(&self, old: Handle<Expression>) -> Option<Flat> {
        let Expression::GlobalVariable(global) = self.function.expressions[old] else {
            return None;
        };
        self.tables.get(&global).copied()
    }

    /// Whether `old` is a table, or the value of one that is only ever indexed.
    fn is_in_rows(&self, old: Handle<Expression>) -> bool {
        let Expression::Load { pointer } = self.function.expressions[old] else {
            return self.table(old).is_some();
        };
        let indexes = |it: &Expression| matches!(*it, Expression::Access { base, .. } | Expression::AccessIndex { base, .. } if base == old);
        self.table(pointer).is_some()
            && self.function.expressions.iter().filter(|(_, it)| indexes(it)).count()
                == self.info[old].ref_count
    }

    /// The value of the table at `rows`, copied element by element.
    fn flatten(
        &self,
        body: &mut Body,
        rows: Handle<Expression>,
        (ty, len): Flat,
    ) -> Handle<Expression> {
        let [copy, counter] = [ty, self.counter].map(|ty| {
            let local = LocalVariable { name: Some("copy".to_owned()), ty, init: None };
            let local = body.function.local_variables.append(local, Span::UNDEFINED);
            body.add(Expression::LocalVariable(local))
        });
        let [zero, one, len] = [0, 1, len].map(|value| body.u32(value));
        body.push(Statement::Store { pointer: counter, value: zero });
        let each = body.block(|body| {
            let index = body.add(Expression::Load { pointer: counter });
            let condition = body.binary(GreaterEqual, index, len);
            body.push(Statement::If {
                condition,
                accept: Block::from_vec(vec![Statement::Break]),
                reject: Block::new(),
            });
            let pointer = element(body, rows, index);
            let (value, pointer) = (
                body.add(Expression::Load { pointer }),
                body.add(Expression::Access { base: copy, index }),
            );
            body.push(Statement::Store { pointer, value });
            let value = body.binary(Add, index, one);
            body.push(Statement::Store { pointer: counter, value });
        });
        body.push(Statement::Loop { body: each, continuing: Block::new(), break_if: None });
        body.add(Expression::Load { pointer: copy })
    }
}

fn element(
    body: &mut Body,
    rows: Handle<Expression>,
    index: Handle<Expression>,
) -> Handle<Expression> {
    let (index, len) = (body.convert(index, Scalar::U32), body.u32(ROW as u32));
    let (row, column) = (body.binary(Divide, index, len), body.binary(Modulo, index, len));
    let base = body.add(Expression::Access { base: rows, index: row });
    body.add(Expression::Access { base, index: column })
}

impl Rewrite for Split<'_> {
    fn expression(
        &mut self,
        body: &mut Body,
        old: Handle<Expression>,
        new: Expression,
    ) -> Handle<Expression> {
        match (&self.function.expressions[old], new) {
            (&Expression::Access { base: table, .. }, Expression::Access { base, index })
                if self.is_in_rows(table) =>
            {
                element(body, base, index)
            }
            (
                &Expression::AccessIndex { base: table, .. },
                Expression::AccessIndex { base, index },
            ) if self.is_in_rows(table) => {
                let row = body.part(base, index / ROW as u32);
                body.part(row, index % ROW as u32)
            }
            (&Expression::Load { pointer: table }, Expression::Load { pointer })
                if let Some(flat) = self.table(table)
                    && !self.is_in_rows(old) =>
            {
                self.flatten(body, pointer, flat)
            }
            (_, new) => body.add(new),
        }
    }
}
