//! Rewrites what naga would write as valid code with another meaning, or could not read again.
//!
//! Each mend leaves alone a module that does not need it.

mod lend;

use std::collections::{BTreeMap, HashSet};

use naga::valid::FunctionInfo;
use naga::{
    BinaryOperator, Block, Expression, Function, Handle, Literal, LocalVariable, Module, Scalar,
    ScalarKind, Span, Statement, Type, TypeInner, UnaryOperator,
};

use crate::Diagnostic;
use crate::ir::{self, Body, Rewrite};

/// The `else if`s after which a chain starts again at its first level.
const CHAIN: usize = 16;
/// A larger constant is a table, and is not copied to make it a run-time value.
const HELD_BYTES: u32 = 256;

/// `module` with its mends, if it needs any.
pub(super) fn mended(module: &Module) -> Result<Option<Module>, Diagnostic> {
    let info = ir::infer_types(module)?;
    let (mut new, mut changed) = (module.clone(), false);
    let rewritten: Vec<Option<Function>> = ir::typed_functions(module, &info)
        .map(|(function, info)| {
            let mends = Expressions::find(&mut new, function, info);
            let has_work = !mends.unequal.is_empty() || !mends.held.is_empty();
            has_work.then(|| ir::rewrite(function, &mut (mends, function)))
        })
        .collect();
    let flag = ir::add_type(&mut new, TypeInner::Scalar(Scalar::BOOL));
    for (function, rewritten) in ir::functions_mut(&mut new).zip(rewritten) {
        changed |= rewritten.map(|rewritten| *function = rewritten).is_some();
        changed |= flatten_chains(function, flag);
    }
    changed |= lend::copy_parts(&mut new);
    Ok(changed.then_some(new))
}

/// Two mends:
///
/// - `a != b` on floats becomes `!(a == b)`. naga's SPIR-V has the ordered comparison, which is false
///   for NaN.
/// - A `let` of constants goes through a variable, which keeps it a run-time value. Otherwise an
///   overflow or a zero divisor in what uses it is an error: the writer inlines a constant vector or
///   struct, and a pipeline that has overrides evaluates all that it can. The latter also fails on
///   any part of a constant.
#[derive(Default)]
struct Expressions {
    unequal: HashSet<Handle<Expression>>,
    /// The expressions that go through a variable, with its type.
    held: BTreeMap<Handle<Expression>, Handle<Type>>,
}

impl Expressions {
    fn find(module: &mut Module, function: &Function, info: &FunctionInfo) -> Self {
        let (mut found, mut constant) = (Expressions::default(), HashSet::new());
        for (handle, expression) in function.expressions.iter() {
            let inner = |of: Handle<Expression>| info[of].ty.inner_with(&module.types);
            if let Expression::Binary { op: BinaryOperator::NotEqual, left, .. } = *expression
                && inner(left).scalar_kind() == Some(ScalarKind::Float)
            {
                found.unequal.insert(handle);
            }
            if !ir::is_constant(expression, &constant) {
                continue;
            }
            let (has_overrides, is_named) =
                (!module.overrides.is_empty(), function.named_expressions.contains_key(&handle));
            let is_inlined = match expression {
                Expression::Constant(_) => !matches!(inner(handle), TypeInner::Scalar(_)),
                other => matches!(other, Expression::ZeroValue(_)),
            };
            let is_small =
                inner(handle).try_size(module.to_ctx()).is_some_and(|size| size <= HELD_BYTES);
            let held = match *expression {
                Expression::Access { index, .. } if has_overrides => index,
                Expression::AccessIndex { base, .. } if has_overrides => base,
                _ if is_named && is_small && (has_overrides || is_inlined) => handle,
                _ => {
                    constant.insert(handle);
                    continue;
                }
            };
            let (ty, inner) = (info[held].ty.handle(), inner(held).clone());
            found.held.insert(held, ty.unwrap_or_else(|| ir::add_type(module, inner)));
        }
        found
    }

    fn hold(
        &self,
        body: &mut Body,
        old: Handle<Expression>,
        value: Handle<Expression>,
    ) -> Handle<Expression> {
        let Some(&ty) = self.held.get(&old) else { return value };
        let local = LocalVariable { name: Some("held".to_owned()), ty, init: None };
        let local = body.function.local_variables.append(local, Span::UNDEFINED);
        let pointer = body.add(Expression::LocalVariable(local));
        body.push(Statement::Store { pointer, value });
        body.add(Expression::Load { pointer })
    }
}

impl Rewrite for (Expressions, &Function) {
    fn begin(&mut self, body: &mut Body) {
        let (mends, function) = self;
        for &old in mends.held.keys().filter(|&&old| function.expressions[old].needs_pre_emit()) {
            let value = body.copy_of(function, old);
            let held = mends.hold(body, old, value);
            body.replace(old, held);
        }
    }

    fn expression(
        &mut self,
        body: &mut Body,
        old: Handle<Expression>,
        new: Expression,
    ) -> Handle<Expression> {
        let value = match new {
            Expression::Binary { left, right, .. } if self.0.unequal.contains(&old) => {
                let expr = body.binary(BinaryOperator::Equal, left, right);
                body.add(Expression::Unary { op: UnaryOperator::LogicalNot, expr })
            }
            _ => body.add(new),
        };
        self.0.hold(body, old, value)
    }
}

/// Cuts each long chain of `else if`s, which the writer nests more deeply than naga reads:
///
/// ```text
/// more = false; if a {…} else if b {…} else { more = true; }
/// if more { more = false; if c {…} else if d {…} else { more = true; } }
/// if more { … }
/// ```
fn flatten_chains(function: &mut Function, flag: Handle<Type>) -> bool {
    let (mut block, locals) = (std::mem::take(&mut function.body), function.local_variables.len());
    Flatten { function, flag }.block(&mut block);
    let changed = function.local_variables.len() > locals;
    // It can no longer be seen that each branch returns.
    if changed
        && let Some(result) = &function.result
        && !matches!(block.last(), Some(Statement::Return { .. }))
    {
        let value =
            Some(function.expressions.append(Expression::ZeroValue(result.ty), Span::UNDEFINED));
        block.push(Statement::Return { value }, Span::UNDEFINED);
    }
    function.body = block;
    changed
}

struct Flatten<'a> {
    function: &'a mut Function,
    flag: Handle<Type>,
}

impl Flatten<'_> {
    fn block(&mut self, block: &mut Block) {
        for (mut statement, span) in std::mem::take(block).span_into_iter() {
            if self.rest_of_chain(&mut statement).is_none() {
                ir::blocks_mut(&mut statement).into_iter().for_each(|inner| self.block(inner));
                block.push(statement, span);
                continue;
            }
            let more = LocalVariable { name: Some("more".to_owned()), ty: self.flag, init: None };
            let more = self.function.local_variables.append(more, span);
            let pointer = self.add(Expression::LocalVariable(more));
            let set = [false, true].map(|to| Statement::Store {
                pointer,
                value: self.add(Expression::Literal(Literal::Bool(to))),
            });

            let (mut next, mut is_first) = (Some(Block::from_vec(vec![statement])), true);
            while let Some(mut piece) = next {
                let rest = piece.last_mut().and_then(|last| self.rest_of_chain(last));
                next =
                    rest.map(|rest| std::mem::replace(rest, Block::from_vec(vec![set[1].clone()])));
                self.block(&mut piece);
                piece.splice(0..0, Block::from_vec(vec![set[0].clone()]));
                if std::mem::take(&mut is_first) {
                    block.append(&mut piece);
                    continue;
                }
                let condition = self.add(Expression::Load { pointer });
                block.push(
                    Statement::Emit(naga::Range::new_from_bounds(condition, condition)),
                    span,
                );
                block.push(Statement::If { condition, accept: piece, reject: Block::new() }, span);
            }
        }
    }

    fn add(&mut self, expression: Expression) -> Handle<Expression> {
        self.function.expressions.append(expression, Span::UNDEFINED)
    }

    /// The `else` block that is [`CHAIN`] links into a chain, if the chain goes on there.
    fn rest_of_chain<'s>(&self, mut statement: &'s mut Statement) -> Option<&'s mut Block> {
        for _ in 1..CHAIN {
            statement = self.link(statement)?.last_mut()?;
        }
        self.link(statement)
    }

    /// The `else` block of `statement`, if it is an `else if`. A `let` in it would lose its scope.
    fn link<'s>(&self, statement: &'s mut Statement) -> Option<&'s mut Block> {
        let Statement::If { reject, .. } = statement else { return None };
        let is_named = |handle| self.function.named_expressions.contains_key(&handle);
        let names = |statement: &Statement| match statement {
            Statement::Emit(range) => range.clone().any(is_named),
            other => ir::result(other).is_some_and(is_named),
        };
        let is_link =
            matches!(reject.last(), Some(Statement::If { .. })) && !reject.iter().any(names);
        is_link.then_some(reject)
    }
}
