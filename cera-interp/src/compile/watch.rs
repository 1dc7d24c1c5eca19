//! The ops that only watched code has: the steps of a trace, and the checks for NaN and infinity.

use std::cmp::Reverse;

use naga::{Expression, Handle, Scalar, ScalarKind, Span, Statement, TypeInner};

use super::{Compiler, Frame, Result, Value};
use crate::code::{Finite, Op, Origin, Place, Reg, Root, Set, Space};

impl<'a> Compiler<'a> {
    /// A step that sets each place to a value. What has no name is the compiler's own, and left out.
    pub(super) fn step(&mut self, span: Span, sets: Vec<(Place, Reg, TypeInner)>) {
        let is_named = |place: &Place| {
            let root = place.indices.first().map_or(&place.name, |first| &first.name);
            !root.is_empty() && !root.starts_with(['.', '['])
        };
        let sets = sets.into_iter().filter(|set| is_named(&set.0));
        self.push(Op::Step(
            span,
            sets.map(|(place, value, ty)| Set { place, value, ty }).collect(),
        ));
    }

    /// The step that gives `handle` its name, if it has one and is a value.
    fn naming(&self, frame: &Frame<'a>, handle: Handle<Expression>) -> Option<(Span, Op)> {
        let name = frame.function.filter(|_| self.watched)?.1.named_expressions.get(&handle)?;
        let Some(Value::Registers(value)) = frame.values[handle.index()] else { return None };
        let place = Place::new(Root::Registers(0..0), name);
        let span = frame.expressions.get_span(handle);
        Some((span, Op::Step(span, vec![Set { place, value, ty: self.ty(frame, handle).clone() }])))
    }

    pub(super) fn watch_name(&mut self, frame: &Frame<'a>, handle: Handle<Expression>) {
        if let Some((_, step)) = self.naming(frame, handle) {
            self.push(step);
        }
    }

    /// Notes the declarations for which naga keeps no statement: arguments, and names and
    /// variables whose first value is constant.
    pub(super) fn watch_call(&mut self, frame: &mut Frame<'a>) -> Result<()> {
        let Some((_, function, _)) = frame.function.filter(|_| self.watched) else { return Ok(()) };
        for &handle in function.named_expressions.keys() {
            if function.expressions[handle].needs_pre_emit() {
                self.value(frame, handle)?;
                frame.declarations.extend(self.naming(frame, handle));
            }
        }
        for (handle, local) in function.local_variables.iter() {
            let Some(init) = local.init.filter(|_| local.name.is_some()) else { continue };
            let (value, place) =
                (self.registers(frame, init)?, frame.locals[handle.index()].clone());
            let set = Set { place, value, ty: self.module.types[local.ty].inner.clone() };
            let span = function.local_variables.get_span(handle);
            frame.declarations.push((span, Op::Step(span, vec![set])));
        }
        frame.declarations.sort_by_key(|(span, _)| Reverse(start(*span)));
        Ok(())
    }

    /// The steps before `statement` runs: the declarations above it, and its own.
    pub(super) fn watch_statement(&mut self, frame: &mut Frame, statement: &Statement, span: Span) {
        if !self.watched {
            return;
        }
        let here = position(statement, span);
        while let Some((_, step)) = frame.declarations.pop_if(|(span, _)| start(*span) < here) {
            self.push(step);
        }
        use Statement::{Block, Emit, Loop, Store};
        if span.is_defined()
            && !matches!(statement, Emit(_) | Block(_) | Loop { .. } | Store { .. })
        {
            self.step(span, Vec::new());
        }
    }

    fn floats(&self, first: Reg, ty: &TypeInner) -> Result<Vec<(Reg, Scalar)>> {
        let scalars = (first..).zip(self.scalars(ty)?).map(|(reg, (_, ty))| (reg, ty));
        Ok(scalars.filter(|(_, ty)| ty.kind == ScalarKind::Float).collect())
    }

    fn watch(&mut self, values: Vec<(Reg, Scalar)>, origin: Origin, span: Span) {
        if !values.is_empty() {
            self.push(Op::Finite(Box::new(Finite { values, origin, span })));
        }
    }

    /// Watches `result`, which starts at the register `first`, and gives that register back.
    pub(super) fn watch_result(
        &mut self,
        frame: &mut Frame<'a>,
        first: Reg,
        result: Handle<Expression>,
        operands: &[Handle<Expression>],
    ) -> Result<Reg> {
        if self.watched && !self.in_prologue {
            let mut from = Vec::new();
            for &operand in operands {
                let first = self.registers(frame, operand)?;
                from.extend(self.floats(first, self.ty(frame, operand))?);
            }
            let values = self.floats(first, self.ty(frame, result))?;
            self.watch(values, Origin::Operands(from), frame.expressions.get_span(result));
        }
        Ok(first)
    }

    /// Watches a value that comes from a buffer or goes to one.
    pub(super) fn watch_transfer(
        &mut self,
        verb: &'static str,
        place: Place,
        first: Reg,
        ty: &TypeInner,
        span: Span,
    ) -> Result<()> {
        if place.variable().is_some_and(|it| self.code.variables[it].space == Space::Buffer) {
            self.watch(self.floats(first, ty)?, Origin::Memory(verb, place), span);
        }
        Ok(())
    }
}

fn start(span: Span) -> Option<usize> {
    span.to_range().map(|range| range.start)
}

/// Where `statement` first does something. The variable of a `for` is declared before that.
fn position(statement: &Statement, span: Span) -> Option<usize> {
    match statement {
        Statement::Block(body) | Statement::Loop { body, .. } => {
            body.span_iter().find_map(|(first, &span)| position(first, span))
        }
        _ => start(span),
    }
}
