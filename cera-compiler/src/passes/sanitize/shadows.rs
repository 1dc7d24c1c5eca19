//! Puts in front of an access the calls that use the shadow of its memory.

use std::ops::Range;

use cera_contract::{Access, Shadow};
use naga::BinaryOperator::{Add, And, Divide, LogicalOr, Multiply};
use naga::{Expression, GlobalVariable, Handle, Literal, Module, TypeInner};

use super::instrument::{Instrument, Sharing, Use, Value, length};
use crate::ir::{self, Body};

/// The most runs of bytes that a read of a type with padding is split into.
const MOST_RUNS: usize = 8;

impl Instrument<'_, '_, '_> {
    /// Notes a use of a `ty` at `offset` of the variable that `pointer` leads into. Returns whether
    /// that reads something unwritten, if it can.
    pub(super) fn shadow(
        &mut self,
        body: &mut Body,
        pointer: Value,
        offset: Value,
        ty: &TypeInner,
        how: Use,
    ) -> Option<Value> {
        let module = self.shared.module;
        let size = ty.size(module.to_ctx());
        // Nothing need write padding, so a read must leave it out.
        let runs = match self.binding(pointer) {
            Some(_) if how.reads => filled(module, ty),
            _ => return self.run(body, pointer, offset, size, how),
        };
        let Some(runs) = runs else {
            return self.run(body, pointer, offset, size, Use { reads: false, ..how });
        };
        let mut any = None;
        for run in runs {
            let start = body.u32(run.start);
            let start = body.binary(Add, offset, start);
            if let Some(found) = self.run(body, pointer, start, run.end - run.start, how) {
                any = Some(any.map_or(found, |any| body.binary(LogicalOr, any, found)));
            }
        }
        any
    }

    /// As [`shadow`](Self::shadow), for `size` bytes with no padding among them.
    pub(super) fn run(
        &mut self,
        body: &mut Body,
        pointer: Value,
        offset: Value,
        size: u32,
        how: Use,
    ) -> Option<Value> {
        let watched = self.shared.watched;
        if let Some(place) = self.binding(pointer) {
            let shadow = watched.shadows[place]?;
            let cell = self.cell(body, pointer, offset, shadow.cell_size, how);
            return self.buffer(body, cell, (place, shadow), size.div_ceil(shadow.cell_size), how);
        }
        let global = self.global(pointer)?;
        let position = watched.shared.iter().position(|it| it.0 == global)?;
        let (check, last) = match how.sharing {
            Sharing::Alone => ("cera_shared", flag(body, how.writes)),
            Sharing::Among(crowd) => ("cera_atomic", body.u32(crowd as u32)),
            Sharing::Free => return None,
        };
        let start = self.shared_size(body, &watched.shared[..position]);
        let finest = body.u32(watched.shared_cell_size.unwrap_or(1));
        let first = body.binary(Divide, start, finest);
        let cell_size = watched.shared[position].1;
        let arguments = [&self.cell(body, pointer, offset, cell_size, how)[..], &[first, last]];
        // An atomic is one place, however many cells it takes.
        let cells = if how.sharing == Sharing::Alone { size.div_ceil(cell_size) } else { 1 };
        self.call_for_cells(body, check, arguments.concat(), cells);
        None
    }

    /// The arguments that each check starts with.
    fn cell(
        &mut self,
        body: &mut Body,
        pointer: Value,
        offset: Value,
        cell_size: u32,
        how: Use,
    ) -> [Value; 3] {
        [self.site(body, pointer, how, false), offset, body.u32(cell_size)]
    }

    fn buffer(
        &self,
        body: &mut Body,
        cell: [Value; 3],
        (place, shadow): (usize, Shadow),
        cells: u32,
        how: Use,
    ) -> Option<Value> {
        let arguments = [&cell[..], &[body.u32(place as u32)]].concat();
        // This comes first, as an atomic update goes on to count as a write.
        let unwritten = (how.reads && shadow.reads_contents).then(|| {
            let arguments = [&arguments[..], &[body.u32(cells)]].concat();
            self.ask(body, "cera_unwritten", &arguments)
        });
        if shadow.has_writers {
            let is_output = self.shared.contract.bindings[place].access == Access::Write;
            let flags = [how.writes, how.sharing == Sharing::Alone, how.reads && is_output];
            let arguments = [&arguments[..], &flags.map(|value| flag(body, value))].concat();
            self.call_for_cells(body, "cera_buffer", arguments, cells);
        }
        unwritten
    }

    fn call_for_cells(&self, body: &mut Body, check: &str, mut arguments: Vec<Value>, cells: u32) {
        if cells <= 1 {
            return self.call(body, check, &arguments);
        }
        arguments.push(body.u32(cells));
        self.call(body, &format!("{check}_run"), &arguments);
    }

    /// The bytes that `variables` take, each rounded up to 16.
    fn shared_size(&self, body: &mut Body, variables: &[(Handle<GlobalVariable>, u32)]) -> Value {
        let module = self.shared.module;
        let start = body.u32(0);
        variables.iter().fold(start, |sum, &(global, _)| {
            let ty = &module.types[module.global_variables[global].ty].inner;
            let size = match (ty, length(body, ty)) {
                (&TypeInner::Array { stride, .. }, Some(len)) => {
                    let stride = body.u32(stride);
                    body.binary(Multiply, len, stride)
                }
                _ => body.u32(ty.size(module.to_ctx())),
            };
            let [round, mask] = [15, !15].map(|value| body.u32(value));
            let size = body.binary(Add, size, round);
            let size = body.binary(And, size, mask);
            body.binary(Add, sum, size)
        })
    }
}

fn flag(body: &mut Body, value: bool) -> Value {
    body.add(Expression::Literal(Literal::Bool(value)))
}

/// The bytes of a `ty` that are no padding, unless that takes more than [`MOST_RUNS`].
fn filled(module: &Module, ty: &TypeInner) -> Option<Vec<Range<u32>>> {
    let whole = 0..ty.size(module.to_ctx());
    let is_dense = match *ty {
        TypeInner::Array { base, stride, .. } => {
            filled(module, &module.types[base].inner)?.first() == Some(&(0..stride))
        }
        TypeInner::Matrix { .. } | TypeInner::Struct { .. } => false,
        _ => true,
    };
    if is_dense {
        return Some(vec![whole]);
    }
    let mut runs: Vec<Range<u32>> = Vec::new();
    for index in 0..ty.components()? {
        let (offset, part) = ir::part(module, ty, index)?;
        for run in filled(module, &part)? {
            match runs.last_mut() {
                Some(last) if last.end == offset + run.start => last.end = offset + run.end,
                _ => runs.push(offset + run.start..offset + run.end),
            }
        }
        if runs.len() > MOST_RUNS {
            return None;
        }
    }
    Some(runs)
}
