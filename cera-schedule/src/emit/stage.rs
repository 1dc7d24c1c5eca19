//! Takes the operands of the main loop through workgroup memory.
//!
//! What a load reads in one *chunk* of that loop, for all of a tile, is its [`footprint`]. The
//! workgroup copies it with neighbouring invocations on neighbouring elements, whichever of them
//! will use it. Each fetches its share of the next chunk before it works on this one:
//!
//! ```text
//! share = fetch(0)
//! for each chunk { tile[…] = share;  barrier;  share = fetch(chunk + 1);  work on tile;  barrier }
//! ```

use cera_ir::index::Poly;
use cera_ir::{Kind, OpId, Place, Value, VariableId};
use naga::{
    AddressSpace, ArraySize, Barrier, GlobalVariable, Handle, Scalar, Span, Type, TypeInner,
};

use super::Emitter;
use super::values::Known;
use crate::footprint::{self, Run};
use crate::survey::{Linear, Variable};

#[derive(Default)]
pub struct Stage {
    /// The first coordinates of the workgroup's tile.
    pub corner: Vec<Poly>,
    /// The invocation's index in the workgroup.
    pub thread: Option<Poly>,
    copies: Vec<Copy>,
    /// The main loop, and the iterations in a chunk.
    main: Option<(OpId, i128)>,
    /// The iterations before the chunk that is in workgroup memory, if one is.
    first: Option<Poly>,
}

/// One footprint in workgroup memory.
#[derive(Clone)]
struct Copy {
    /// The loads that it serves.
    loads: Vec<OpId>,
    /// The array in the buffer, with one step more for its element.
    source: Place,
    index: Linear,
    runs: Vec<Run>,
    element: Handle<Type>,
    variable: VariableId,
}

fn index(poly: Poly) -> Known {
    Known::Int(poly, Scalar::U32)
}

impl Emitter<'_> {
    /// Declares the copies for the loop `op`, and fetches the invocation's share of the first chunk.
    pub(super) fn begin_staging(&mut self, op: OpId) -> Vec<Value> {
        let plan = self.plan.expect("a survey stages nothing");
        let span = |variable| plan.schedule.staged_span(plan.survey, variable);
        self.stage.main = Some((op, span(Variable::Count(op))));
        for access in plan.survey.accesses.iter().filter(|it| plan.survey.can_stage(it)) {
            let (place, step) = self.nest[access.op]
                .kind
                .place()
                .zip(access.moving_step)
                .expect("it can be staged");
            let (index, unit) = &access.steps[step];
            let source = Place { root: place.root, path: place.path[..=step].to_vec() };
            let members = |place: &Place| {
                Vec::from_iter(place.path.iter().map(|it| self.nest.integer(it.index)))
            };
            let is_same = |it: &&mut Copy| {
                it.source.root == source.root
                    && members(&it.source) == members(&source)
                    && it.index == *index
            };
            if let Some(copy) = self.stage.copies.iter_mut().find(is_same) {
                copy.loads.push(access.op);
                continue;
            }
            let (runs, builder) =
                (footprint::runs(index, &|it| [span(it), 1]), &mut self.out.code.builder);
            let element = match self.nest.steps(&source).0[step].1 {
                TypeInner::Array { base, .. } => base,
                _ => builder.ty(self.nest.steps(&source).1),
            };
            let length = u32::try_from(footprint::pitches(&runs)[runs.len()])
                .ok()
                .and_then(|it| it.try_into().ok());
            let size = ArraySize::Constant(length.expect("the copy fits workgroup memory"));
            let mut layouts = naga::proc::Layouter::default();
            layouts.update(builder.nest.module.to_ctx()).expect("the module is valid");
            let stride = layouts[element].to_stride();
            assert!(i128::from(stride) <= *unit, "an element is no larger here than in its buffer");
            let ty = builder.ty(TypeInner::Array { base: element, size, stride });
            let (name, space) =
                (format!("staged_{}", self.stage.copies.len()), AddressSpace::WorkGroup);
            let global = GlobalVariable {
                name: Some(name.clone()),
                space,
                binding: None,
                ty,
                init: None,
                memory_decorations: Default::default(),
            };
            let global = Some(builder.nest.module.global_variables.append(global, Span::UNDEFINED));
            let variable = builder.variable(name, ty);
            (builder.nest[variable].space, builder.nest[variable].global) = (space, global);
            self.stage.copies.push(Copy {
                loads: vec![access.op],
                source,
                index: index.clone(),
                runs,
                element,
                variable,
            });
        }
        self.fetch(&0.into())
    }

    /// The elements of `copy` that this invocation copies: where each is along the runs, and
    /// whether it exists.
    fn share(&mut self, copy: &Copy) -> Vec<(Vec<Poly>, cera_ir::index::Cond)> {
        let thread = self.stage.thread.clone().expect("the lanes are set up");
        let (threads, total) =
            (self.out.terms.range(&thread).hi + 1, footprint::elements(&copy.runs));
        let counts: Vec<i128> = copy.runs.iter().map(|run| run.count).collect();
        let rounds = (0..(total + threads - 1) / threads).map(|round| {
            let number = &thread + round * threads;
            let exists = self.out.terms.lt(&number, total);
            let number = self.out.terms.min(&number, &(total - 1).into());
            (self.digits(number, &counts), exists)
        });
        rounds.collect()
    }

    fn fetch(&mut self, chunk: &Poly) -> Vec<Value> {
        let ((main, steps), mut fetched) =
            (self.stage.main.expect("staging has begun"), Vec::new());
        for copy in self.stage.copies.clone() {
            let corner = copy.index.terms.iter().map(|&(variable, by)| match variable {
                Variable::Axis(axis) => &self.stage.corner[axis] * by,
                Variable::Count(op) => chunk * if op == main { steps * by } else { 0 },
            });
            let corner = corner.fold(Poly::from(copy.index.offset), |sum, term| sum + term);
            let members = &copy.source.path[..copy.source.path.len() - 1];
            let members =
                members.iter().map(|it| index(self.nest.integer(it.index).unwrap_or(0).into()));
            let members: Vec<Known> = members.collect();
            for (places, _) in self.share(&copy) {
                let along =
                    copy.runs.iter().zip(places).map(|(run, at)| (at - run.zero) * run.stride);
                let element = index(along.fold(corner.clone(), |sum, term| sum + term));
                fetched.push(self.input(
                    &copy.source,
                    &[&members[..], &[element]].concat(),
                    copy.element,
                    true,
                ));
            }
        }
        fetched
    }

    fn wait(&mut self) {
        self.out.code.effect(
            Kind::Barrier { memory: Barrier::WORK_GROUP, waits: true },
            None,
            None,
        );
    }

    /// Puts what was `fetched` for `chunk` into workgroup memory, and fetches for the next.
    pub(super) fn stage_chunk(
        &mut self,
        fetched: &[Value],
        chunk: &Poly,
        chunks: i128,
    ) -> Vec<Value> {
        let mut fetched = fetched.iter();
        for copy in self.stage.copies.clone() {
            for ((places, exists), &value) in self.share(&copy).into_iter().zip(&mut fetched) {
                let along =
                    places.iter().zip(footprint::pitches(&copy.runs)).map(|(at, pitch)| at * pitch);
                let place =
                    self.place(copy.variable, &[index(along.fold(0.into(), |sum, it| sum + it))]);
                let guard = self.out.guard(exists);
                self.out.code.effect(Kind::Store { place, value }, None, guard);
            }
        }
        self.wait();
        self.stage.first = self.stage.main.map(|(_, steps)| chunk * steps);
        let next = self.out.terms.min(&(chunk + 1), &(chunks - 1).into());
        self.fetch(&next)
    }

    pub(super) fn end_chunk(&mut self) {
        self.wait();
        self.stage.first = None;
    }

    /// What the load `op` gives `lane`, if that is in workgroup memory.
    pub(super) fn staged(
        &mut self,
        op: OpId,
        lane: usize,
        indices: &[Known],
        ty: Handle<Type>,
    ) -> Option<Value> {
        let (Stage { copies, corner, main, first, .. }, counts) = (&self.stage, &self.counts);
        let (first, main) = (first.as_ref().filter(|_| !self.is_dry)?, main.as_ref()?.0);
        let copy = copies.iter().find(|copy| copy.loads.contains(&op))?;
        let mut at = Poly::from(0);
        for (run, pitch) in copy.runs.iter().zip(footprint::pitches(&copy.runs)) {
            let steps = run.steps.iter().map(|&(variable, step)| match variable {
                Variable::Axis(axis) => {
                    (&self.lanes[lane].coordinates[axis] - &corner[axis]) * step
                }
                Variable::Count(op) if op == main => (&counts[&op] - first) * step,
                Variable::Count(op) => &counts[&op] * step,
            });
            at = at + steps.fold(Poly::from(run.zero), |sum, it| sum + it) * pitch;
        }
        let (variable, rest) = (copy.variable, &indices[copy.source.path.len()..]);
        let place = self.place(variable, &[&[index(at)], rest].concat());
        Some(self.out.code.staged(place, ty))
    }
}
