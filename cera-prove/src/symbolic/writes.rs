//! Finds the variables that a loop may change.

use std::collections::{BTreeSet, HashSet};

use naga::{AddressSpace, Block, Expression, Handle, Statement};

use super::loops::Loop;
use super::value::{Root, Value};
use super::{Executor, Frame};

#[derive(Default)]
pub(super) struct Writes {
    /// The cells that may change.
    pub cells: BTreeSet<usize>,
    /// The locals that are loaded only within the loop.
    pub confined: BTreeSet<usize>,
    /// The cells that are stored to at a computed index.
    pub indexed: BTreeSet<usize>,
    emitted: HashSet<Handle<Expression>>,
}

impl<'a> Executor<'a, '_> {
    pub(super) fn writes(&self, frame: &Frame<'a>, code: &Loop) -> Writes {
        let mut writes = Writes::default();
        self.scan(frame, code.body, &mut writes);
        self.scan(frame, code.continuing, &mut writes);
        writes.confined = writes.cells.range(frame.cells..).copied().collect();
        for (handle, expression) in frame.expressions.iter() {
            if let Expression::Load { pointer } = *expression
                && !writes.emitted.contains(&handle)
                && let Some(cell) = self.cell(frame, pointer)
            {
                writes.confined.remove(&cell);
            }
        }
        writes
    }

    fn scan(&self, frame: &Frame<'a>, block: &Block, writes: &mut Writes) {
        for statement in block {
            match statement {
                Statement::Emit(range) => writes.emitted.extend(range.clone()),
                Statement::Block(block) => self.scan(frame, block, writes),
                Statement::If { accept: first, reject: second, .. }
                | Statement::Loop { body: first, continuing: second, .. } => {
                    self.scan(frame, first, writes);
                    self.scan(frame, second, writes);
                }
                Statement::Switch { cases, .. } => {
                    cases.iter().for_each(|case| self.scan(frame, &case.body, writes));
                }
                Statement::Store { pointer, .. } | Statement::Atomic { pointer, .. } => {
                    let cell = self.cell(frame, *pointer);
                    writes.cells.extend(cell);
                    let computed = matches!(frame.expressions[*pointer], Expression::Access { .. });
                    writes.indexed.extend(cell.filter(|_| computed));
                }
                Statement::Call { arguments, .. } => {
                    let pointers = arguments.iter().filter(|&&argument| {
                        frame.ty(self.subject, argument).pointer_space().is_some()
                    });
                    writes
                        .cells
                        .extend(pointers.filter_map(|&argument| self.cell(frame, argument)));
                    // Those that the callee leaves alone are found unchanged, and keep their values.
                    let globals = self.subject.module.global_variables.iter();
                    let private =
                        globals.filter(|(_, global)| global.space == AddressSpace::Private);
                    writes.cells.extend(private.map(|(handle, _)| handle.index()));
                }
                _ => {}
            }
        }
    }

    /// The cell that `pointer` points into. Any other kind of pointer ends the analysis when used.
    fn cell(&self, frame: &Frame<'a>, pointer: Handle<Expression>) -> Option<usize> {
        let root = match frame.expressions[pointer] {
            Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => {
                return self.cell(frame, base);
            }
            Expression::LocalVariable(local) => Root::Cell(frame.cells + local.index()),
            Expression::GlobalVariable(global) => self.root(global),
            Expression::FunctionArgument(index) => match &frame.arguments[index as usize] {
                Value::Pointer(place) => place.root,
                _ => return None,
            },
            _ => return None,
        };
        match root {
            Root::Cell(cell) => Some(cell),
            Root::Global(_) => None,
        }
    }
}
