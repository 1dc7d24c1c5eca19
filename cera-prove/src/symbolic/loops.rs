//! Runs a loop: unrolled if its shape needs that, and otherwise once for any iteration.
//!
//! A first pass, the probe, starts from arbitrary values and proves nothing. It shows how one
//! iteration changes each variable. The second starts from the invariants found in the first.

use naga::{Block, Expression, Handle, Span, Statement};

use super::invariants::Variable;
use super::statement::Exits;
use super::value::{State, Value};
use super::writes::Writes;
use super::{Executor, Frame, MOST_STEPS};
use crate::logic::Source;

/// The most iterations that are unrolled: enough to halve any `u32` down to 0.
const MOST_UNROLLED: usize = 34;

pub(super) struct Loop<'a> {
    pub body: &'a Block,
    pub continuing: &'a Block,
    pub break_if: Option<Handle<Expression>>,
    pub span: Span,
}

impl<'a> Executor<'a, '_> {
    pub(super) fn repeat(&mut self, frame: &mut Frame<'a>, code: &Loop<'a>, exits: &mut Exits) {
        let fork = self.fork(exits);
        let mut ends = Vec::new();
        if leaves(code.body) && !continues(code.body) {
            // Compilers wrap code in such a loop only to jump out of it.
            self.iterate(frame, code, &mut ends, exits);
            return self.join(ends, fork, exits);
        }

        let (writes, entry) = (self.writes(frame, code), self.state.clone());
        let terms = &mut self.logic.terms;
        for &cell in &writes.cells {
            self.state.cells[cell] = entry.cells[cell].scrambled(terms, Source::Control);
        }
        let head = self.state.clone();
        if self.probing {
            self.iterate(frame, code, &mut ends, exits);
            self.note_loop(&writes, &entry, &head);
            return self.join(ends, fork, exits);
        }

        self.probing = true;
        self.iterate(frame, code, &mut Vec::new(), &mut Exits::default());
        self.probing = false;
        let back = std::mem::replace(&mut self.state, entry);
        if self.has_stopped() {
            return;
        }
        let mut variables = self.variables(&writes, fork, &head, &back);
        let count = if back.is_dead() {
            Some(1)
        } else {
            self.trip_count(frame, code, &writes, &variables)
        };
        let mut unrolled = 0;
        while count.is_some_and(|count| unrolled < count) && !self.state.is_dead() {
            self.iterate(frame, code, &mut ends, exits);
            unrolled += 1;
        }
        if count.is_none() {
            self.generalise(&writes, &mut variables, fork, &back);
            let (head, inner) = (self.state.clone(), self.state.context.path.len());
            self.iterate(frame, code, &mut ends, exits);
            self.show_progress(&writes, &variables, &head, inner, code.span);
        } else if !self.state.is_dead() && !self.has_stopped() {
            self.give_up("this loop is not modelled", code.span);
        }
        self.join(ends, fork, exits);
    }

    /// Runs one iteration. What leaves the loop goes to `ends`, and what goes on is the new state.
    fn iterate(
        &mut self,
        frame: &mut Frame<'a>,
        code: &Loop<'a>,
        ends: &mut Vec<State>,
        outer: &mut Exits,
    ) {
        let mut exits = Exits::default();
        self.block(frame, code.body, &mut exits);
        let mut onward = std::mem::take(&mut exits.continues);
        onward.push(self.take_state());
        self.state = State::merge_all(onward, &mut self.logic.terms);
        self.block(frame, code.continuing, &mut exits);
        if let Some(done) = code.break_if.filter(|_| !self.state.is_dead() && !self.has_stopped()) {
            let done = self.condition(frame, done);
            exits.breaks.push(self.state.branch(done));
            self.state = self.state.branch(!done);
        }
        ends.append(&mut exits.breaks);
        outer.returns.append(&mut exits.returns);
    }

    /// The loop's iterations, if they are few and no invariant would describe them well: a stride
    /// that halves or doubles, or an array of integers that is filled in.
    fn trip_count(
        &mut self,
        frame: &mut Frame<'a>,
        code: &Loop<'a>,
        writes: &Writes,
        variables: &[Variable],
    ) -> Option<usize> {
        let fills = writes.indexed.iter().any(|&cell| !self.state.cells[cell].leaves().is_empty());
        let watched = variables
            .iter()
            .enumerate()
            .filter(|(_, it)| it.matters && (fills || it.step.is_none()));
        let mut histories: Vec<(usize, Vec<i128>)> =
            watched.map(|(index, _)| (index, Vec::new())).collect();
        let (entry, before) = (self.state.clone(), self.steps);
        self.probing = true;
        let count = (1..=MOST_UNROLLED).map_while(|count| {
            let values = leaves_of(&self.state, writes);
            histories.retain_mut(|(index, history)| match values.get(*index) {
                Some(Value::Int(int)) => {
                    let value = int.poly.constant().filter(|value| !history.contains(value));
                    history.extend(value);
                    value.is_some()
                }
                _ => false,
            });
            let affordable = self.steps - before < MOST_STEPS / 20 && self.steps < MOST_STEPS / 2;
            (affordable && !histories.is_empty()).then(|| {
                self.iterate(frame, code, &mut Vec::new(), &mut Exits::default());
                self.state.is_dead().then_some(count)
            })
        });
        let count = count.flatten().next();
        (self.probing, self.state) = (false, entry);
        count
    }
}

/// The integers and `bool`s of the cells that a loop changes, in order. A dead state has none.
pub(super) fn leaves_of(state: &State, writes: &Writes) -> Vec<Value> {
    let cells = writes.cells.iter().filter_map(|&cell| state.cells.get(cell));
    cells.flat_map(Value::leaves).cloned().collect()
}

/// Whether control never reaches the end of `block`.
fn leaves(block: &Block) -> bool {
    block.iter().any(|statement| match statement {
        Statement::Break | Statement::Return { .. } => true,
        Statement::Block(block) => leaves(block),
        Statement::If { accept, reject, .. } => leaves(accept) && leaves(reject),
        _ => false,
    })
}

/// Whether `block` holds a `continue` of the loop around it.
fn continues(block: &Block) -> bool {
    block.iter().any(|statement| match statement {
        Statement::Continue => true,
        Statement::Block(block) => continues(block),
        Statement::If { accept, reject, .. } => continues(accept) || continues(reject),
        Statement::Switch { cases, .. } => cases.iter().any(|case| continues(&case.body)),
        _ => false,
    })
}
