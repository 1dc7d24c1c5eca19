//! Spares the copies around arithmetic on an invocation's own variables, so that `i = i + 1u` is one
//! op and not three.

use std::collections::HashMap;

use naga::{Expression, Handle, Statement};

use super::{Compiler, Frame};
use crate::code::{Op, Reg};
use crate::steering::operands;

/// Whether `expression` reads its operands at once, and gives its value in new registers.
fn computes(expression: &Expression) -> bool {
    use Expression::{As, Binary, Math, Select, Unary};
    matches!(expression, Unary { .. } | Binary { .. } | Select { .. } | Math { .. } | As { .. })
}

impl Frame<'_> {
    /// Finds the values that are used up by the `Emit`s with which `statements` starts. No store
    /// comes between, so a load among them can stand for the variable's own registers.
    pub(super) fn find_used_up(&mut self, statements: &[Statement]) {
        let Some((_, _, info)) = self.function else { return };
        let emitted = statements.iter().map_while(|statement| match statement {
            Statement::Emit(range) => Some(range.clone()),
            _ => None,
        });
        let users = emitted.flatten().map(|user| &self.expressions[user]).filter(|it| computes(it));
        let mut uses = HashMap::new();
        users.flat_map(operands).for_each(|operand| *uses.entry(operand).or_default() += 1);
        uses.retain(|&value, count: &mut usize| *count == info[value].ref_count);
        self.used_up = uses.into_keys().collect();
    }
}

impl Compiler<'_> {
    /// Lets the last op put the scalar `value` straight into the register `variable`, if it computes
    /// it for this store alone.
    pub(super) fn redirect(
        &mut self,
        frame: &Frame,
        value: Handle<Expression>,
        from: Reg,
        variable: Reg,
    ) -> bool {
        let is_single = frame.function.is_some_and(|(_, _, info)| info[value].ref_count == 1);
        match self.code.body.last_mut() {
            Some(Op::Map { to, .. })
                if *to == from && is_single && computes(&frame.expressions[value]) =>
            {
                *to = variable;
                true
            }
            _ => false,
        }
    }
}
