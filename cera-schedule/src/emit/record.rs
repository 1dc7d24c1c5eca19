//! Fills in the [`Survey`] during a run with one lane.

use std::collections::{HashMap, HashSet};

use cera_ir::index::{Atom, Cond, Definition, Poly};
use cera_ir::{Kind, OpId, Operator, Place, Value, part};
use naga::{ArraySize, MathFunction, ScalarKind, TypeInner};

use super::Emitter;
use super::values::{Known, Values};
use crate::plan::WIDTH;
use crate::shape::Refusal;
use crate::survey::{Access, Given, Linear, Loop, Survey, Variable};

/// The coefficient that is guessed for an index which jumps about.
const SCATTERED: i128 = 997;

#[derive(Default)]
pub struct Recorder {
    survey: Survey,
    variables: HashMap<Atom, Variable>,
    /// The open loops, as places in the survey's.
    open: Vec<usize>,
    /// The ops whose arithmetic has been counted.
    counted: usize,
    pub phase: usize,
}

impl Recorder {
    pub fn name_axis(&mut self, coordinate: &Poly, axis: usize) {
        self.variables.extend(coordinate.as_atom().map(|atom| (atom, Variable::Axis(axis))));
    }

    /// Counts the arithmetic that has been written since the last call, or passes over it.
    pub fn tally(&mut self, out: &Values, counts: bool) {
        let (nest, survey) = (out.code.nest(), &mut self.survey);
        let times =
            self.open.iter().map(|&at| survey.loops[at].trips).fold(1, i128::saturating_mul);
        for op in nest.ops[self.counted..].iter().filter(|_| counts) {
            let is_float = op
                .results
                .first()
                .is_some_and(|&it| nest.ty(it).scalar_kind() == Some(ScalarKind::Float));
            let lanes = op
                .results
                .first()
                .and_then(|&it| cera_ir::part_count(nest.ty(it)))
                .unwrap_or(1)
                .min(16);
            // In halves: a product and a sum are often one instruction, and lanes share their indices.
            let halves =
                match op.kind {
                    Kind::Pure {
                        operator: Operator::Compose | Operator::Extract(_) | Operator::Bitcast,
                        ..
                    } => 0,
                    Kind::Pure {
                        operator: Operator::Binary(naga::BinaryOperator::Divide), ..
                    } if is_float => 16,
                    Kind::Pure { operator: Operator::Binary(_) | Operator::Unary(_), .. } => {
                        u32::from(is_float)
                    }
                    Kind::Pure {
                        operator:
                            Operator::Math(
                                MathFunction::Abs
                                | MathFunction::Min
                                | MathFunction::Max
                                | MathFunction::Fma,
                            ),
                        ..
                    } => 1,
                    Kind::Pure { operator: Operator::Math(_), .. } => 8,
                    Kind::Pure { .. } => 2,
                    _ => 0,
                };
            survey.arithmetic =
                survey.arithmetic.saturating_add(times.saturating_mul((halves * lanes).into()));
            let is_select = matches!(op.kind, Kind::Pure { operator: Operator::Select, .. });
            let size = self.open.last().map_or(&mut survey.size, |&at| &mut survey.loops[at].size);
            *size += i128::from(is_float && halves > 0 || is_select) * i128::from(lanes)
                + i128::from(op.kind.place().is_some());
        }
        self.counted = nest.ops.len();
    }

    /// Begins a loop that carries `state`, in which `count` is the iteration.
    pub fn enter(&mut self, out: &Values, op: OpId, count: &Poly, trips: i128, state: &[Value]) {
        self.tally(out, true);
        self.variables.extend(count.as_atom().map(|atom| (atom, Variable::Count(op))));
        let nest = out.code.nest();
        let state = state
            .iter()
            .map(|&it| i128::from(nest.ty(it).size(nest.module.to_ctx()).div_ceil(4)))
            .sum();
        // A loop that is met again lies within one that has been written out.
        let mut earlier = self.survey.loops.iter_mut().filter(|it| it.op == op).peekable();
        let is_outermost = self.open.is_empty() && earlier.peek().is_none();
        earlier.for_each(|it| it.is_outermost = false);
        let parent = self.open.last().copied();
        self.open.push(self.survey.loops.len());
        self.survey.loops.push(Loop {
            op,
            trips,
            inner_steps: 0,
            is_outermost,
            parent,
            size: 0,
            state,
        });
    }

    pub fn leave(&mut self, out: &Values) {
        self.tally(out, true);
        let (inner, loops) = (self.open.pop().expect("a loop is open"), &mut self.survey.loops);
        loops[inner].inner_steps = loops[inner].inner_steps.max(1);
        let steps = loops[inner].trips.saturating_mul(loops[inner].inner_steps).min(1 << 40);
        self.open.last().into_iter().for_each(|&outer| loops[outer].inner_steps += steps);
    }

    /// Notes that the loop `op` has ended within so many iterations, of which some were `unsure`.
    pub fn end(&mut self, op: OpId, length: i128, unsure: i128) {
        self.open
            .last()
            .into_iter()
            .for_each(|&outer| self.survey.loops[outer].inner_steps += unsure);
        let most = self.survey.lengths.entry(op).or_default();
        *most = length.max(*most);
    }

    pub fn finish(mut self, out: Values, refusal: Option<Refusal>, given: Given) -> Survey {
        self.tally(&out, true);
        let mut used = HashSet::new();
        if refusal.is_none() {
            let nest = out.code.finish();
            nest.walk(nest.body, &mut |op| used.extend(nest[op].results.iter().copied()));
        }
        let divisions = out.divisions.iter().filter(|it| refusal.is_some() || used.contains(&it.0));
        let divisions = divisions.filter_map(|(_, dividend, by)| {
            match self.variables.get(&dividend.as_atom()?)? {
                &Variable::Axis(axis) => Some((axis, *by)),
                _ => None,
            }
        });
        let mut survey = Survey {
            divisions: divisions.collect(),
            arithmetic: self.survey.arithmetic.min(1 << 60) / 2,
            barriers: self.phase as i128,
            refusal,
            given,
            ..self.survey
        };
        for at in 0..survey.accesses.len() {
            survey.accesses[at].can_stage = survey.can_stage(&survey.accesses[at]);
        }
        survey
    }

    fn linear(&self, out: &Values, poly: &Poly) -> Linear {
        let mut linear = Linear { offset: poly.offset(), ..Linear::default() };
        for (monomial, by) in poly.variable_terms() {
            let term = |variable, by| Linear { terms: vec![(variable, by)], ..Linear::default() };
            if let Some(&variable) = self.variables.get(&monomial[0]) {
                linear.add(&term(variable, *by), 1);
                continue;
            }
            linear.is_guess = true;
            let guess = match out.terms.definition(monomial[0]) {
                // Mostly a clamp, which seldom bites.
                Definition::Choice(_, a, b) => {
                    self.linear(out, if a.constant().is_some() { b } else { a }).terms
                }
                Definition::Quotient(a, _) | Definition::Remainder(a, _) => {
                    self.linear(out, a).terms
                }
                _ => self.variables.values().map(|&variable| (variable, SCATTERED)).collect(),
            };
            for (variable, times) in guess {
                linear.add(&term(variable, (times * by).clamp(-1 << 32, 1 << 32)), 1);
            }
        }
        linear
    }
}

impl Emitter<'_> {
    /// Notes if the loop `op`, which adds `step` to `start`, strides over an axis.
    pub(super) fn record_stride(&mut self, op: OpId, start: &Poly, step: i128) {
        if let Some(&Variable::Axis(axis)) =
            start.as_atom().and_then(|it| self.recorder.variables.get(&it))
            && self.axes[axis].extent == step
        {
            self.recorder.survey.strides.push((op, axis));
        }
    }

    /// Notes that `op` uses `place`, with these indices.
    pub(super) fn record(&mut self, op: OpId, place: &Place, indices: &[Known]) {
        let (nest, variable) = (self.nest, &self.nest[place.root]);
        if self.plan.is_some() || self.is_dry || variable.global.is_none() {
            return;
        }
        let (steps, ty) = nest.steps(place);
        let is_lane = matches!(steps.last(), Some((_, TypeInner::Vector { .. })));
        let size =
            steps.last().filter(|_| is_lane).map_or(&ty, |it| &it.1).size(nest.module.to_ctx());
        let linear = steps.iter().zip(indices).map(|((_, of), index)| {
            let Known::Int(index, _) = index else {
                return (Linear { is_guess: true, ..Linear::default() }, 0);
            };
            let offset = |index| part(&nest.module, of, index).map_or(0, |part| i128::from(part.0));
            match *of {
                TypeInner::Struct { .. } => {
                    (Linear { offset: offset(index.offset() as u32), ..Linear::default() }, 1)
                }
                TypeInner::Array { stride, .. } => {
                    (self.recorder.linear(&self.out, index), stride.into())
                }
                _ => (self.recorder.linear(&self.out, index), offset(1)),
            }
        });
        let linear = linear.collect();

        let mut ranges: Vec<[i128; 2]> =
            self.axes.iter().map(|it| [it.start, it.start + it.extent - 1]).collect();
        let terms = &self.out.terms;
        for margin in terms.conjuncts(self.masks[0]).into_iter().filter_map(|it| terms.literal(it))
        {
            if let [(monomial, by @ (1 | -1))] = margin.variable_terms()
                && let Some(&Variable::Axis(axis)) = self.recorder.variables.get(&monomial[0])
            {
                let [lo, hi] = ranges[axis];
                ranges[axis] = if *by == 1 {
                    [lo.max(-margin.offset()), hi]
                } else {
                    [lo, hi.min(margin.offset())]
                };
            }
        }
        let is_number =
            matches!(ty, TypeInner::Scalar(it) if it.kind != ScalarKind::Bool && it.width <= 4);
        let is_scalar = is_number
            && matches!(steps.last(), Some((_, TypeInner::Array { stride, .. })) if *stride == size);
        let is_all =
            |of: &TypeInner| matches!(of, TypeInner::Struct { members, .. } if members.len() == 1);
        let can_widen = is_scalar
            && steps[..steps.len() - 1].iter().all(|it| is_all(&it.1))
            && matches!(
                steps[steps.len() - 1].1,
                TypeInner::Array { size: ArraySize::Dynamic, .. }
            )
            && self
                .bytes(place.root)
                .is_some_and(|it| it > 0 && it % (WIDTH * i128::from(size)) == 0);
        let survey = &mut self.recorder.survey;
        let loops = self
            .recorder
            .open
            .iter()
            .map(|&at| (survey.loops[at].op, survey.loops[at].trips))
            .collect();
        survey.accesses.push(Access {
            op,
            root: place.root,
            space: variable.space,
            writes: nest[op].kind.writes(),
            steps: linear,
            moving_step: place.path.iter().position(|step| nest.integer(step.index).is_none()),
            size: size.into(),
            is_lane,
            is_scalar,
            can_widen,
            can_stage: false,
            ranges,
            is_certain: self.masks[0] == Cond::TRUE,
            loops,
            phase: self.recorder.phase,
        });
    }
}
