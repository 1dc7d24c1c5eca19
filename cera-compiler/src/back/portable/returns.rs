//! Leaves one `return` in each function that has a result, if the kernel has a barrier.
//!
//! With several, FXC takes the result for uninitialised, so for different in each invocation, and refuses
//! a barrier in a loop that it steers. What follows a `return` moves to the other branch, or under a flag:
//!
//! ```text
//! if a { return 1; }              if a { result = 1; returned = true; } else {
//! loop { if b { return 2; } … }       loop { if b { result = 2; returned = true; break; } … }
//! return 3;                           if returned {} else { result = 3; returned = true; } }
//!                                 return result;
//! ```

use naga::{
    Arena, Block, Expression, Function, Handle, Literal, LocalVariable, Module, Scalar, Span,
    Statement, Type, TypeInner,
};

use crate::ir;

/// Each `return` nests the rest one level deeper, and WGSL has only so many.
const MOST_RETURNS: usize = 32;

pub(super) fn merge(module: &mut Module) -> bool {
    let has_barrier = super::has(module, super::is_barrier);
    let (flag, mut changed) = (ir::add_type(module, TypeInner::Scalar(Scalar::BOOL)), false);
    for (_, function) in module.functions.iter_mut().filter(|_| has_barrier) {
        let all = ir::statements(&function.body);
        let returns = all.filter(|(it, _)| matches!(it, Statement::Return { .. })).count();
        if let Some(result) = &function.result
            && (2..=MOST_RETURNS).contains(&returns)
        {
            merge_in(function, result.ty, flag);
            changed = true;
        }
    }
    changed
}

fn merge_in(function: &mut Function, ty: Handle<Type>, flag: Handle<Type>) {
    let [result, returned] = [("result", ty), ("returned", flag)].map(|(name, ty)| {
        let local = LocalVariable { name: Some(name.to_owned()), ty, init: None };
        let local = function.local_variables.append(local, Span::UNDEFINED);
        function.expressions.append(Expression::LocalVariable(local), Span::UNDEFINED)
    });
    let mut merge = Merge { expressions: &mut function.expressions, result, returned };
    let (mut body, _) = merge.block(std::mem::take(&mut function.body), false);
    let value = Some(merge.load(&mut body, result));
    body.push(Statement::Return { value }, Span::UNDEFINED);
    function.body = body;
}

/// Whether a stretch of code returned.
#[derive(Clone, Copy, PartialEq)]
enum Returns {
    Never,
    Maybe,
    Always,
}
use Returns::{Always, Maybe, Never};

struct Merge<'a> {
    expressions: &'a mut Arena<Expression>,
    /// Pointers to the two variables.
    result: Handle<Expression>,
    returned: Handle<Expression>,
}

impl Merge<'_> {
    /// `old` without its `return`s. If it `can_break`, as in a loop or a `switch`, each becomes a `break`.
    fn block(&mut self, old: Block, can_break: bool) -> (Block, Returns) {
        let (mut new, mut so_far) = (Block::new(), Never);
        let mut rest = old.span_into_iter();
        while let Some((mut statement, span)) = rest.next() {
            if let Statement::Return { value } = statement {
                let yes = self.expressions.append(Expression::Literal(Literal::Bool(true)), span);
                for (pointer, value) in [(self.result, value), (self.returned, Some(yes))] {
                    new.extend(value.map(|value| (Statement::Store { pointer, value }, span)));
                }
                new.extend(can_break.then_some((Statement::Break, span)));
                return (new, Always);
            }
            let catches = matches!(statement, Statement::Loop { .. } | Statement::Switch { .. });
            let inner = ir::blocks_mut(&mut statement).into_iter().map(|block| {
                let returns;
                (*block, returns) = self.block(std::mem::take(block), can_break || catches);
                returns
            });
            let inner: Vec<Returns> = inner.collect();
            if inner.iter().all(|&it| it == Never) {
                new.push(statement, span);
            } else if can_break {
                new.push(statement, span);
                if catches {
                    self.branch(&mut new, Block::from_vec(vec![Statement::Break]), Block::new());
                }
                so_far = Maybe;
            } else {
                let mut after = Block::new();
                rest.for_each(|(statement, span)| after.push(statement, span));
                let (mut after, later) = self.block(after, false);
                match (&mut statement, &inner[..]) {
                    (Statement::If { reject: open, .. }, [Always, Never])
                    | (Statement::If { accept: open, .. }, [Never, Always]) => {
                        open.append(&mut after)
                    }
                    _ => {}
                }
                new.push(statement, span);
                if !after.is_empty() {
                    self.branch(&mut new, Block::new(), after);
                }
                return (new, if later == Always { Always } else { Maybe });
            }
        }
        (new, so_far)
    }

    /// Adds `if returned { accept } else { reject }`.
    fn branch(&mut self, block: &mut Block, accept: Block, reject: Block) {
        let condition = self.load(block, self.returned);
        block.push(Statement::If { condition, accept, reject }, Span::UNDEFINED);
    }

    fn load(&mut self, block: &mut Block, pointer: Handle<Expression>) -> Handle<Expression> {
        let value = self.expressions.append(Expression::Load { pointer }, Span::UNDEFINED);
        block.push(Statement::Emit(naga::Range::new_from_bounds(value, value)), Span::UNDEFINED);
        value
    }
}
