//! Follows the words of one input through lets, variables and calls, to where they are used.
//!
//! It is a flow-insensitive forward analysis, solved with a worklist. Each [`Cell`] holds the words
//! that may ever be in it. Every statement is visited in source order, and again whenever a cell
//! that it read has changed. Variables only gain words, up to [`MAX_HELD`], and an expression is a
//! function of them, so this ends at a fixed point. In `b = a; a = params.n; x[b] = 0;` the second
//! statement puts `n` in `a`, which brings back the first, which brings back the third.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use cera_contract::Scalar;
use naga::{
    Binding, BuiltIn, Expression, GlobalVariable, Handle, LocalVariable, Statement, TypeInner,
};

use super::code::{Body, Code};
use super::layout;

/// The most words that one value is known to hold. It keeps the time linear.
const MAX_HELD: usize = 1024;

/// How the code uses one word.
#[derive(Clone, Debug, Default)]
pub(super) struct Use {
    /// Its first use. There is none if only a computed index may reach it.
    pub first: Option<naga::Span>,
    /// Its first use as the type that it is declared with.
    pub plain: Option<naga::Span>,
    /// The types that it is bit-cast to.
    pub casts: Vec<Scalar>,
}

/// The uses of each word that has any, by its offset.
pub(super) type Uses = BTreeMap<u32, Use>;

/// What a value, or the target of a pointer, holds: pairs of an offset in it and a word's offset.
type Held = BTreeSet<(u32, u32)>;

/// A statement: the place of its function among the bodies, and its own place there.
type At = (usize, usize);

/// Something that holds words. Each `usize` is the place of a function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cell {
    Global(Handle<GlobalVariable>),
    Local(usize, Handle<LocalVariable>),
    Argument(usize, u32),
    Result(usize),
    Value(usize, Handle<Expression>),
}

/// The uses of the words of `global` that are at `offsets`.
pub(super) fn of_global(
    code: &Code<'_>,
    global: Handle<GlobalVariable>,
    offsets: impl Iterator<Item = u32>,
) -> Uses {
    follow(
        code,
        BTreeMap::from([(Cell::Global(global), offsets.map(|offset| (offset, offset)).collect())]),
    )
}

/// The uses of the ids that tell workgroups apart, by axis.
pub(super) fn of_grid(code: &Code<'_>) -> Uses {
    let axes = |offset: u32| (0..3).map(move |axis| (offset + 4 * axis, axis));
    let is_id = |binding: &Option<Binding>| {
        matches!(
            binding,
            Some(Binding::BuiltIn(BuiltIn::GlobalInvocationId | BuiltIn::WorkGroupId))
        )
    };
    let cells = (0..).zip(&code.bodies[0].function.arguments).map(|(index, argument)| {
        let held = match &code.module.types[argument.ty].inner {
            TypeInner::Struct { members, .. } => members
                .iter()
                .filter(|member| is_id(&member.binding))
                .flat_map(|member| axes(member.offset))
                .collect(),
            _ => axes(0).filter(|_| is_id(&argument.binding)).collect(),
        };
        (Cell::Argument(0, index), held)
    });
    follow(code, cells.collect())
}

fn follow(code: &Code<'_>, cells: BTreeMap<Cell, Held>) -> Uses {
    let bodies = code.bodies.iter().enumerate();
    let waiting =
        bodies.flat_map(|(index, body)| (0..body.statements.len()).map(move |at| (index, at)));
    let mut flow = Flow {
        code,
        cells,
        uses: Uses::new(),
        readers: RefCell::default(),
        waiting: waiting.collect(),
        at: (0, 0),
    };
    // Sweeping on from the last statement finds each word's first use first.
    while let Some(&at) = flow.waiting.range(flow.at..).next().or(flow.waiting.first()) {
        flow.waiting.remove(&at);
        flow.at = at;
        let body = &code.bodies[at.0];
        let (statement, span) = body.statements[at.1];
        flow.statement(body, statement, span);
    }
    flow.uses
}

struct Flow<'a> {
    code: &'a Code<'a>,
    /// All that each cell may hold at any time.
    cells: BTreeMap<Cell, Held>,
    uses: Uses,
    /// The statements that have read each cell since it last changed.
    readers: RefCell<BTreeMap<Cell, Vec<At>>>,
    waiting: BTreeSet<At>,
    /// The statement being visited.
    at: At,
}

impl<'a> Flow<'a> {
    fn cell(&self, expression: Handle<Expression>) -> Option<Cell> {
        Some(match self.code.bodies[self.at.0].function.expressions[expression] {
            Expression::GlobalVariable(global) => Cell::Global(global),
            Expression::LocalVariable(local) => Cell::Local(self.at.0, local),
            Expression::FunctionArgument(index) => Cell::Argument(self.at.0, index),
            Expression::CallResult(function) => Cell::Result(*self.code.called.get(&function)?),
            _ => return None,
        })
    }

    fn held(&self, expression: Handle<Expression>) -> &Held {
        static NOTHING: Held = Held::new();
        let cell = self.cell(expression).unwrap_or(Cell::Value(self.at.0, expression));
        self.readers.borrow_mut().entry(cell).or_default().push(self.at);
        self.cells.get(&cell).unwrap_or(&NOTHING)
    }

    fn changed(&mut self, cell: Cell) {
        self.waiting.extend(self.readers.get_mut().remove(&cell).into_iter().flatten());
    }

    /// What `size` bytes of a value hold, moved from the offset `from` to `to`.
    fn part(&self, expression: Handle<Expression>, from: u32, size: u32, to: u32) -> Held {
        let range = self.held(expression).range((from, 0)..(from.saturating_add(size), 0));
        range.map(|&(at, word)| ((at - from).saturating_add(to), word)).collect()
    }

    fn store(&mut self, cell: Cell, held: Held) {
        let known = self.cells.entry(cell).or_default();
        let before = known.len();
        for pair in held {
            if known.len() < MAX_HELD {
                known.insert(pair);
            }
        }
        if known.len() > before {
            self.changed(cell);
        }
    }

    fn mark(&mut self, expression: Handle<Expression>, change: impl Fn(&mut Use)) {
        for (_, word) in self.held(expression).clone() {
            change(self.uses.entry(word).or_default());
        }
    }

    /// Notes a use of a value as its declared type.
    fn consume(
        &mut self,
        operands: impl IntoIterator<Item = Handle<Expression>>,
        span: naga::Span,
    ) {
        for operand in operands {
            self.mark(operand, |word| {
                word.first.get_or_insert(span);
                word.plain.get_or_insert(span);
            });
        }
    }

    fn statement(&mut self, body: &Body<'a>, statement: &Statement, span: naga::Span) {
        match *statement {
            Statement::Emit(ref range) => {
                for handle in range.clone() {
                    let held = self.expression(body, handle);
                    let cell = Cell::Value(self.at.0, handle);
                    if !held.is_empty() && self.cells.get(&cell) != Some(&held) {
                        self.cells.insert(cell, held);
                        self.changed(cell);
                    }
                }
            }
            Statement::Store { pointer, value } => {
                let (module, place) = (self.code.module, body.place(self.code.module, pointer));
                let cell = self.cell(place.root).filter(|cell| match *cell {
                    Cell::Global(global) => {
                        module.global_variables[global].space == naga::AddressSpace::Private
                    }
                    cell => matches!(cell, Cell::Local(..)),
                });
                match cell.zip(place.offset) {
                    Some((cell, offset)) => self.store(cell, self.part(value, 0, u32::MAX, offset)),
                    // Copying a word out says nothing of its type.
                    None => self.mark(value, |word| word.first = word.first.or(Some(span))),
                }
            }
            Statement::Call { function, ref arguments, .. } => {
                for (index, &argument) in (0..).zip(arguments) {
                    self.store(
                        Cell::Argument(self.code.called[&function], index),
                        self.held(argument).clone(),
                    );
                }
            }
            Statement::Return { value: Some(value) } => {
                self.store(Cell::Result(self.at.0), self.held(value).clone())
            }
            Statement::Switch { selector: value, .. }
            | Statement::Atomic { value, .. }
            | Statement::SubgroupGather { argument: value, .. }
            | Statement::SubgroupCollectiveOperation { argument: value, .. } => {
                self.consume([value], span)
            }
            Statement::ImageStore { coordinate, array_index, value, .. }
            | Statement::ImageAtomic { coordinate, array_index, value, .. } => {
                self.consume([coordinate, value].into_iter().chain(array_index), span);
            }
            Statement::CooperativeStore { ref data, .. } => self.consume([data.stride], span),
            _ => {}
        }
    }

    /// Notes what an expression uses, and returns what it passes on.
    fn expression(&mut self, body: &Body<'a>, handle: Handle<Expression>) -> Held {
        let module = self.code.module;
        let span = body.function.expressions.get_span(handle);
        let offset = |whole, index| body.part_offset(module, whole, index).unwrap_or(0);
        if let Expression::Access { index, .. } = body.function.expressions[handle] {
            self.consume([index], span);
        }
        match body.access(module, handle) {
            Some((base, Some(index))) => {
                return self.part(base, offset(base, index), body.size(module, handle), 0);
            }
            Some((base, None)) => self.mark(base, |_| {}),
            None => {}
        }
        match body.function.expressions[handle] {
            Expression::Load { pointer } => return self.held(pointer).clone(),
            Expression::Splat { size, value } => {
                return (0..size.into())
                    .flat_map(|index| self.part(value, 0, u32::MAX, offset(handle, index)))
                    .collect();
            }
            Expression::Swizzle { size, vector, pattern } => {
                let parts = (0..size.into()).zip(pattern);
                return parts
                    .flat_map(|(to, from)| {
                        self.part(vector, offset(vector, from as u32), 1, offset(handle, to))
                    })
                    .collect();
            }
            Expression::Compose { ref components, .. } => {
                let is_vector = matches!(body.ty(module, handle), TypeInner::Vector { .. });
                let (mut held, mut end) = (Held::new(), 0);
                for (index, &component) in (0..).zip(components) {
                    let at = if is_vector { end } else { offset(handle, index) };
                    held.extend(self.part(component, 0, u32::MAX, at));
                    end = at.saturating_add(body.size(module, component));
                }
                return held.into_iter().take(MAX_HELD).collect();
            }
            Expression::Select { accept, reject, .. } => {
                return self
                    .held(accept)
                    .union(self.held(reject))
                    .copied()
                    .take(MAX_HELD)
                    .collect();
            }
            Expression::Bitcast { expr, ty } => {
                let target = module.types[ty].inner.scalar().and_then(layout::scalar);
                self.mark(expr, |word| {
                    word.first.get_or_insert(span);
                    word.casts.extend(target.filter(|target| !word.casts.contains(target)));
                });
            }
            // Slang wraps values in conversions to the type that they have.
            Expression::As { expr, target } if body.ty(module, expr).scalar() == Some(target) => {
                return self.held(expr).clone();
            }
            Expression::As { expr, .. } | Expression::Unary { expr, .. } => {
                self.consume([expr], span)
            }
            Expression::Binary { left, right, .. } => self.consume([left, right], span),
            Expression::Math { arg, arg1, arg2, arg3, .. } => {
                self.consume([Some(arg), arg1, arg2, arg3].into_iter().flatten(), span)
            }
            Expression::ImageLoad { coordinate, array_index, sample, level, .. } => {
                self.consume(
                    [Some(coordinate), array_index, sample, level].into_iter().flatten(),
                    span,
                );
            }
            Expression::ImageSample { coordinate, array_index, depth_ref, level, .. } => {
                let level =
                    if let naga::SampleLevel::Exact(level) = level { Some(level) } else { None };
                self.consume(
                    [Some(coordinate), array_index, depth_ref, level].into_iter().flatten(),
                    span,
                );
            }
            Expression::CooperativeLoad { ref data, .. } => self.consume([data.stride], span),
            _ => {}
        }
        Held::new()
    }
}
