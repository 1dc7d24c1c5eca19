//! Runs regions and ops. Both arms of an `if` are taken, and states are merged where jumps meet.

use cera_ir::index::{Atom, Cond};
use cera_ir::{Effect, Kind, OpId, RegionId, Target, Template};
use naga::{Barrier, Expression};

use super::Executor;
use super::slice::phis;
use super::trace::Mode;
use super::value::{State, Sym};

/// Where an op with regions began.
#[derive(Clone, Copy)]
pub(super) struct Fork {
    /// The length of the path.
    pub depth: usize,
    /// Every atom made within the op is at least this.
    pub horizon: Atom,
    /// The number of jumps that were on their way.
    jumps: usize,
}

impl Executor<'_, '_> {
    pub(super) fn take_state(&mut self) -> State {
        std::mem::replace(&mut self.state, State::dead())
    }

    /// Runs `ops`. Once the run has stopped, the state is dead.
    pub(super) fn ops(&mut self, ops: &[OpId]) {
        for &op in ops {
            self.steps += 1;
            self.check_budget(self.nest[op].span);
            if self.has_stopped() {
                self.state = State::dead();
            }
            if self.state.is_dead() {
                return;
            }
            self.op(op);
        }
    }

    /// Runs `region` from `state`. It gives the state on the back edge if it is the body of a
    /// loop, and otherwise a dead one: any other jump waits in `self.jumps` for its target.
    pub(super) fn region(&mut self, region: RegionId, state: State) -> State {
        let (nest, jump) = (self.nest, &self.nest[region].jump);
        self.state = state;
        self.ops(&nest[region].ops);
        if self.state.is_dead() {
            return self.take_state();
        }
        assert_ne!(jump.target, Target::Unreachable, "a loop with no exit was left");
        let passed = phis(nest, jump.target).into_iter().zip(&jump.values);
        self.state.passed = passed.map(|(phi, &value)| self.pass(value, phi)).collect();
        if !matches!(jump.target, Target::Repeat(_)) {
            let state = self.take_state();
            self.jumps.push((jump.target, state));
        }
        self.take_state()
    }

    /// What `phi` gets when it is given `value`.
    pub(super) fn pass(&mut self, value: cera_ir::Value, phi: cera_ir::Value) -> Sym {
        if self.slice.has(phi) { self.value(value) } else { Sym::Other }
    }

    /// Gives the φs of `target` what the jump that led to `state` has passed.
    pub(super) fn arrive(&mut self, target: Target, state: &mut State) {
        let (phis, passed) = (phis(self.nest, target), std::mem::take(&mut state.passed));
        assert!(state.is_dead() || phis.len() == passed.len(), "a jump passes each φ a value");
        phis.into_iter().zip(passed).for_each(|(phi, value)| self.values[phi.index()] = value);
    }

    fn op(&mut self, op: OpId) {
        let nest = self.nest;
        let (kind, span) = (&nest[op].kind, nest[op].span);
        let wanted = nest[op].results.first().copied().filter(|&result| self.slice.has(result));
        let horizon = self.logic.terms.horizon();
        let fork = Fork { depth: self.state.context.path.len(), horizon, jumps: self.jumps.len() };
        let value = match kind {
            Kind::If { condition, .. } if !self.slice.has(*condition) => return,
            &Kind::If { condition, accept, reject } => {
                let (cond, entry) = (self.condition(condition), self.take_state());
                self.region(accept, entry.branch(cond));
                self.region(reject, entry.branch(!cond));
                return self.join(op, fork);
            }
            &Kind::Block { body } => {
                let entry = self.take_state();
                self.region(body, entry);
                return self.join(op, fork);
            }
            &Kind::Loop { body, .. } => {
                self.repeat(op, body, fork);
                return self.join(op, fork);
            }
            Kind::Pure { operator, operands } => self.pure(op, *operator, operands),
            Kind::Load { place } => self.load(place, wanted, span),
            Kind::Length { place } => wanted.map_or(Sym::Other, |_| self.array_length(place)),
            Kind::Store { place, value } => {
                self.store(place, Some(*value), span);
                Sym::Other
            }
            Kind::Atomic { place, .. } => {
                self.store(place, None, span);
                Sym::Other
            }
            Kind::UniformLoad { place } => {
                self.barrier(Barrier::WORK_GROUP, span);
                self.load(place, None, span);
                self.barrier(Barrier::WORK_GROUP, span);
                Sym::Other
            }
            Kind::Opaque { effect: Effect::TextureQuery, template, operands, .. } => {
                wanted.map_or(Sym::Other, |_| self.texture_query(template, operands))
            }
            Kind::Opaque { effect, template, place, operands } => {
                match (effect, &**template, place) {
                    // A sampler keeps its coordinates in range.
                    (_, Template::Expression(Expression::ImageSample { .. }), _) => {}
                    (Effect::TextureRead | Effect::TextureWrite, ..) => {
                        self.texel(template, operands, span);
                    }
                    (Effect::TileRead, _, Some(place)) => {
                        self.tile(place, [nest[op].results[0], operands[0]], Mode::Read, span);
                    }
                    (Effect::TileWrite, _, Some(place)) => {
                        self.tile(place, [operands[0], operands[1]], Mode::Write, span);
                    }
                    (Effect::Subgroup | Effect::Print, _, None) => {}
                    _ => self.give_up("this statement is not modelled", span),
                }
                Sym::Other
            }
            &Kind::Barrier { memory, waits } => {
                if waits {
                    self.barrier(memory, span);
                }
                Sym::Other
            }
        };
        if let Some(result) = wanted {
            self.values[result.index()] = self.typed(result, value);
            self.note_result(horizon, result, kind);
            if self.is_beyond && !self.probing {
                self.note_unknowns(horizon, result);
            }
        }
    }

    /// Goes on from the jumps that go behind `op`. If no other has left it, the branches taken
    /// since `fork` tell no states apart any more. What they say of a loop's last values stays as
    /// a fact.
    fn join(&mut self, op: OpId, fork: Fork) {
        let arrived = self.jumps.extract_if(fork.jumps.., |jump| jump.0 == Target::After(op));
        let terms = &mut self.logic.terms;
        let mut state = State::merge_all(arrived.map(|jump| jump.1).collect(), terms);
        if self.jumps.len() == fork.jumps && !state.is_dead() {
            let context = &mut state.context;
            for cond in context.path.split_off(fork.depth.min(context.path.len())) {
                if terms.support(cond).range(fork.horizon..).any(|&atom| terms.is_local(atom)) {
                    context.facts.push(cond);
                }
            }
        }
        self.arrive(Target::After(op), &mut state);
        self.state = state;
    }

    fn condition(&mut self, value: cera_ir::Value) -> Cond {
        match self.value(value) {
            Sym::Bool(cond) => cond,
            other => unreachable!("a condition is a `bool`, and this is {other:?}"),
        }
    }
}
