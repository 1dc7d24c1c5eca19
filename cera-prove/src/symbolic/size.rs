//! How much there is to follow, which a few lines of code can double again and again.

use naga::{Block, Expression, Function, Handle, Module, Override, Statement};

use crate::ir;

/// The expressions of the entry point, with each override and each call written out.
pub(super) fn written_out(module: &Module) -> usize {
    // naga puts what is used before its user, so one pass will do.
    let of_override = |globals: &[usize], item: Handle<Override>| {
        let init = module.overrides[item].init;
        init.and_then(|init| globals.get(init.index()).copied()).unwrap_or(1)
    };
    let mut globals: Vec<usize> = Vec::new();
    for (_, expression) in module.global_expressions.iter() {
        globals.push(match *expression {
            Expression::Override(item) => of_override(&globals, item),
            _ => ir::operands(expression)
                .map(|it| globals[it.index()])
                .fold(1, usize::saturating_add),
        });
    }
    let mut functions: Vec<usize> = Vec::new();
    for function in ir::functions(module) {
        let own = function.expressions.iter().map(|(_, expression)| match *expression {
            Expression::Override(item) => of_override(&globals, item),
            _ => 1,
        });
        let mut size = own.fold(0, usize::saturating_add);
        calls(&function.body, &mut |callee| {
            size = size.saturating_add(functions[callee.index()].saturating_add(1))
        });
        functions.push(size);
    }
    functions.pop().unwrap_or(0)
}

fn calls(block: &Block, found: &mut impl FnMut(Handle<Function>)) {
    for statement in block {
        match statement {
            Statement::Call { function, .. } => found(*function),
            other => ir::blocks(other).into_iter().for_each(|inner| calls(inner, found)),
        }
    }
}
