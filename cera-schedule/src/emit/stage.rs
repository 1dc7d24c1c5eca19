//! Takes the operands of a loop through workgroup memory.
//!
//! The workgroup fills each [`Copy`] with neighbouring invocations on neighbouring cells, whichever of
//! them will use it. Each fetches its share of the next chunk before it works on this one. The last
//! chunk is shifted inwards as a tile is, and only its new iterations are made.
//!
//! ```text
//! copy = fetch(0);  barrier
//! for each chunk { share = fetch(chunk + 1);  work on copy;  barrier;  copy = share;  barrier }
//! ```

use cera_ir::index::{Cond, Poly};
use cera_ir::{OpId, Operator, Place, Value, VariableId};
use naga::{
    AddressSpace, ArraySize, Barrier, GlobalVariable, Handle, Scalar, Span, Type, TypeInner,
};

use super::Emitter;
use super::values::Known;
use super::vectors::quarter;
use crate::footprint::ceil_div;
use crate::plan::{Copy, Packing, WIDTH};
use crate::shape::{Refusal, refuse};
use crate::survey::Variable;

#[derive(Default)]
pub struct Stage {
    /// The first coordinates of the workgroup's tile.
    pub corner: Vec<Poly>,
    /// The invocation's index in the workgroup.
    pub thread: Option<Poly>,
    open: Option<Open>,
}

/// The loop that is being staged.
#[derive(Clone)]
struct Open {
    op: Option<OpId>,
    trips: i128,
    /// The variable of each of its copies.
    variables: Vec<VariableId>,
    /// The iterations before the chunk that is in workgroup memory.
    first: Poly,
}

fn index(poly: Poly) -> Known {
    Known::Int(poly, Scalar::U32)
}

fn sum(terms: impl Iterator<Item = Poly>) -> Poly {
    terms.fold(0.into(), |sum, term| sum + term)
}

impl<'a> Emitter<'a> {
    fn open(&self) -> &Open {
        self.stage.open.as_ref().expect("staging has begun")
    }

    fn copies(&self, op: Option<OpId>) -> impl Iterator<Item = &'a Copy> + use<'a> {
        self.plan().copies.iter().filter(move |it| it.main == op)
    }

    /// The array in the buffer with one step more for its element, and the type of that.
    fn source(&mut self, copy: &Copy) -> (Place, Handle<Type>) {
        let place = self.nest[copy.loads[0].0].kind.place().expect("a load has a place");
        let source = Place { root: place.root, path: place.path[..=copy.step].to_vec() };
        let (steps, element) = self.nest.steps(&source);
        match steps[copy.step].1 {
            TypeInner::Array { base, .. } => (source, base),
            _ => (source, self.out.code.builder.ty(element)),
        }
    }

    /// The workgroup memory of `copy`, which the code for other tiles may have declared.
    fn declare(&mut self, copy: &Copy) -> VariableId {
        let (element, code) = (self.source(copy).1, &mut self.out.code);
        if let Some(&(_, known)) = code.copies.iter().find(|it| it.0 == copy.key()) {
            return known;
        }
        let base = if copy.packing.is_some() { code.vector(element) } else { element };
        let length = u32::try_from(copy.length()).ok().and_then(|it| it.try_into().ok());
        let size = ArraySize::Constant(length.expect("the copy fits workgroup memory"));
        let mut layouts = naga::proc::Layouter::default();
        layouts.update(code.nest().module.to_ctx()).expect("the module is valid");
        let stride = layouts[base].to_stride();
        assert!(i128::from(stride) <= copy.unit * copy.width(), "a cell is no larger than planned");
        let (builder, name) = (&mut code.builder, format!("staged_{}", code.copies.len()));
        let (ty, space) =
            (builder.ty(TypeInner::Array { base, size, stride }), AddressSpace::WorkGroup);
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
        code.copies.push((copy.key(), variable));
        variable
    }

    /// Puts the first chunk of the loop `op` into workgroup memory.
    pub(super) fn begin_staging(&mut self, op: Option<OpId>, trips: i128) {
        let variables = self.copies(op).map(|copy| self.declare(copy)).collect();
        self.stage.open = Some(Open { op, trips, variables, first: 0.into() });
        let fetched = self.fetch(&0.into());
        self.fill(&fetched);
    }

    /// Fetches the invocation's share of the chunk after `chunk`. Each has `size` iterations.
    pub(super) fn begin_chunk(&mut self, chunk: &Poly, size: i128) -> Vec<Value> {
        let next = self.shifted(&(chunk + 1), size, self.open().trips);
        self.stage.open.iter_mut().for_each(|it| it.first = chunk * size);
        self.fetch(&next)
    }

    /// Puts what was `fetched` in the place of the chunk that has been worked on. Behind the loop,
    /// that is the last.
    pub(super) fn end_chunk(&mut self, fetched: &[Value], size: i128) {
        self.out.code.barrier(Barrier::WORK_GROUP, true);
        self.fill(fetched);
        self.stage.open.iter_mut().for_each(|it| it.first = (it.trips - size).into());
    }

    /// From here on, the loop `op` loads from its buffers.
    pub(super) fn end_staging(&mut self, op: OpId) {
        self.stage.open.take_if(|it| it.op == Some(op) && !self.is_dry);
    }

    /// The cells of `copy` that this invocation fills: where each is along the runs, and whether it exists.
    fn share(&mut self, copy: &Copy) -> Vec<(Vec<Poly>, Cond)> {
        let thread = self.stage.thread.clone().expect("the lanes are set up");
        let (threads, total) = (self.plan().schedule.threads(), copy.counts.iter().product());
        let rounds = (0..ceil_div(total, threads)).map(|round| {
            let number = &thread + round * threads;
            let exists = self.out.terms.lt(&number, total);
            let number = self.out.terms.min(&number, &(total - 1).into());
            (self.digits(number, &copy.counts), exists)
        });
        rounds.collect()
    }

    /// The invocation's cells of the chunk that starts with iteration `first`.
    fn fetch(&mut self, first: &Poly) -> Vec<Value> {
        let mut fetched = Vec::new();
        for copy in self.copies(self.open().op) {
            let corner = copy.index.terms.iter().map(|&(variable, by)| match variable {
                Variable::Axis(axis) => &self.stage.corner[axis] * by,
                Variable::Count(op) => first * if Some(op) == copy.main { by } else { 0 },
                Variable::Load => 0.into(),
            });
            let (corner, (source, ty)) = (sum(corner) + copy.index.offset, self.source(copy));
            let members = source.path[..copy.step].iter();
            let members: Vec<Known> =
                members.map(|it| index(self.nest.integer(it.index).unwrap_or(0).into())).collect();
            for (mut places, _) in self.share(copy) {
                let mut between = 0;
                if let Some(Packing { run, spread }) = copy.packing {
                    let (group, within) =
                        self.out.divide(&places[run], spread).expect("a digit is natural");
                    places[run] = group * (WIDTH * spread) + within;
                    between = spread * copy.runs[run].stride;
                }
                let along =
                    copy.runs.iter().zip(places).map(|(run, at)| (at - run.zero) * run.stride);
                let element = sum(along) + &corner;
                let lanes = (0..copy.width()).map(|lane| {
                    let indices = [&members[..], &[index(&element + lane * between)]].concat();
                    self.input(&source, &indices, ty, true)
                });
                let lanes: Vec<Value> = lanes.collect();
                fetched.push(match copy.packing {
                    None => lanes[0],
                    Some(_) => {
                        let ty = self.out.code.vector(ty);
                        self.out.code.pure(Operator::Compose, lanes, ty)
                    }
                });
            }
        }
        fetched
    }

    fn fill(&mut self, fetched: &[Value]) {
        let (Open { op, variables, .. }, mut fetched) = (self.open().clone(), fetched.iter());
        for (copy, variable) in self.copies(op).zip(variables) {
            for ((places, exists), &value) in self.share(copy).into_iter().zip(&mut fetched) {
                let cell = sum(places.iter().zip(&copy.pitches).map(|(at, &pitch)| at * pitch));
                let (place, guard) = (self.place(variable, &[index(cell)]), self.out.guard(exists));
                self.out.code.store(place, value, guard);
            }
        }
        self.out.code.barrier(Barrier::WORK_GROUP, true);
    }

    /// What the load `op` gives `lane`, if that is in workgroup memory.
    pub(super) fn staged(
        &mut self,
        op: OpId,
        lane: usize,
        indices: &[Known],
        ty: Handle<Type>,
    ) -> Result<Option<Value>, Refusal> {
        let Some(open) = self.stage.open.as_ref().filter(|_| !self.is_dry) else { return Ok(None) };
        let mut copies = self.copies(open.op).zip(&open.variables);
        let Some((copy, variable, offset)) =
            copies.find_map(|it| Some((it.0, *it.1, it.0.offset_of(op)?)))
        else {
            return Ok(None);
        };
        let places = copy.runs.iter().map(|run| {
            let steps = run.steps.iter().map(|&(variable, step)| match variable {
                Variable::Axis(axis) => {
                    (&self.lanes[lane].coordinates[axis] - &self.stage.corner[axis]) * step
                }
                Variable::Count(op) if Some(op) == open.op => {
                    (&self.counts[&op] - &open.first) * step
                }
                Variable::Count(op) => &self.counts[&op] * step,
                Variable::Load => (offset * step).into(),
            });
            sum(steps) + run.zero
        });
        let (mut places, mut part): (Vec<Poly>, _) = (places.collect(), None);
        if let Some(Packing { run, spread }) = copy.packing {
            let split = if spread == 1 {
                Some((places[run].clone(), 0.into()))
            } else {
                self.out.divide(&places[run], spread)
            };
            let Some(((group, lane), within)) = split.and_then(|it| Some((quarter(&it.0)?, it.1)))
            else {
                return refuse("a staged element has no fixed place in its vector");
            };
            (places[run], part) = (group * spread + within, Some(lane));
        }
        let cell = index(sum(places.iter().zip(&copy.pitches).map(|(at, &pitch)| at * pitch)));
        let place = self.place(variable, &[&[cell], &indices[copy.step + 1..]].concat());
        let code = &mut self.out.code;
        Ok(Some(match part {
            None => code.load(place, ty, None),
            Some(lane) => {
                let ty = code.vector(ty);
                let cell = code.load(place, ty, None);
                code.lane(cell, lane)
            }
        }))
    }
}
