//! Writes a kernel again, with several of its invocations in each new one.
//!
//! This is a partial evaluator that runs the old code for some *lanes* in lockstep, as an SPMD
//! compiler does. A lane is one old invocation, whose ids are sums of the new ids. Every move of a
//! schedule falls out of that:
//!
//! | move | comes from |
//! |---|---|
//! | loops are jammed | the lanes pass through each op together, so a loop is written once ([`loops`]) |
//! | equal loads are shared, and come first | value numbering ([`code`]) on indices in a normal form ([`values`]) |
//! | guards are dropped | each lane's ids lie within the axes ([`tile`]), so ranges decide the tests. Interior tiles get a second run, with narrower ranges |
//! | loads and stores are vectors | four lanes' indices have one quotient by 4 ([`vectors`]) |
//! | other branches become selects | each lane has a *mask*, on which it is at this op ([`control`]) |
//!
//! A lane's float operations are copied one for one, in their order, and [`disguise`] sees to it that
//! the driver rounds them as before.
//!
//! The same run, with one lane whose ids are unknowns, makes the [`Survey`] ([`record`]).

mod arithmetic;
mod code;
mod control;
mod disguise;
mod loops;
mod memory;
mod record;
mod stage;
mod tile;
mod values;
mod vectors;

use std::collections::HashMap;

use cera_ir::index::{Cond, Poly, Range};
use cera_ir::{Def, Nest, OpId, Value, VariableId};
use naga::{BuiltIn, Scalar};

use self::code::Code;
use self::control::Arrival;
use self::record::Recorder;
use self::stage::Stage;
use self::values::{Known, Values};
use self::vectors::Gathered;
use crate::plan::{Plan, Plans};
use crate::shape::{Refusal, Shape, refuse};
use crate::survey::{Axis, Given, Survey};

/// One invocation of the old kernel.
#[derive(Clone)]
struct Lane {
    /// Where it is along each axis.
    coordinates: Vec<Poly>,
    /// Whether it is this lane's to store. Else another workgroup has it too.
    is_own: Cond,
}

struct Emitter<'a> {
    nest: &'a Nest,
    shape: &'a Shape,
    axes: &'a [Axis],
    /// Absent in a survey.
    plan: Option<&'a Plan<'a>>,
    given: &'a Given,
    /// The buffers that are declared as vectors.
    wide: &'a [VariableId],
    /// The stores to those that wait for the rest of their vectors.
    gathered: Vec<Gathered>,
    out: Values,
    lanes: Vec<Lane>,
    /// By lane, whether it is at this op.
    masks: Vec<Cond>,
    /// By value of the old code and by lane.
    values: Vec<Vec<Known>>,
    /// The jumps that wait for their targets.
    arrivals: Vec<Arrival>,
    /// By lane, the element of each buffer that is kept in a register.
    held: Vec<(VariableId, Vec<Known>)>,
    /// By lane, the copies of each variable that is an invocation's own.
    locals: HashMap<VariableId, Vec<VariableId>>,
    /// The iterations that each enclosing loop has made.
    counts: HashMap<OpId, Poly>,
    /// A `u32` that is 0, which the driver cannot know: a fixed param, less its value.
    hidden_zero: Option<Poly>,
    stage: Stage,
    recorder: Recorder,
    /// The iterations that have been run, dry ones too.
    iterations: usize,
    /// Whether this pass only looks at a loop, and will be thrown away.
    is_dry: bool,
}

/// The table of accesses, for any invocation within `axes`.
pub fn survey(nest: &Nest, shape: &Shape, axes: &[Axis], given: Given) -> Survey {
    let mut emitter = Emitter::new(nest, shape, axes, &given, Code::new(nest));
    let coordinates = axes.iter().enumerate().map(|(position, axis)| {
        let word = emitter.out.code.builder.built_in(BuiltIn::GlobalInvocationId, position);
        let coordinate =
            emitter.out.atom(word, Range::new(axis.start, axis.start + axis.extent - 1));
        emitter.recorder.name_axis(&coordinate, position);
        coordinate
    });
    emitter.lanes = vec![Lane { coordinates: coordinates.collect(), is_own: Cond::TRUE }];
    let refusal = emitter.run().err();
    let Emitter { recorder, out, .. } = emitter;
    recorder.finish(out, refusal, given)
}

/// The kernel under `plans`, and its grid, which has at most so many `workgroups` along an axis.
pub fn write<'a>(
    nest: &'a Nest,
    shape: &'a Shape,
    plans: &'a Plans<'a>,
    workgroups: u32,
) -> Result<(Nest, [u32; 3]), Refusal> {
    let (total, wide) = (plans.whole.workgroups(), &plans.wide[..]);
    let rows = crate::footprint::ceil_div(total, workgroups.into());
    let grid = [crate::footprint::ceil_div(total, rows), rows];
    let emitter = |plan: &'a Plan<'a>, code| {
        let Plan { axes, survey, .. } = *plan;
        Emitter { plan: Some(plan), wide, ..Emitter::new(nest, shape, axes, &survey.given, code) }
    };
    let mut code = Code::new(nest);
    wide.iter().for_each(|&root| code.widen(root));
    let mut code = emitter(&plans.whole, code).tiles(grid)?;
    if let Some(interior) = &plans.interior {
        let border = code.take();
        code = emitter(interior, code).tiles(grid)?;
        let inner = code.take();
        let mut head = emitter(interior, code);
        let is_inner = head.has_own_tile(grid);
        code = head.out.code;
        let head = code.take();
        code.fork(head, is_inner, [inner, border]);
    }

    let mut nest = code.finish();
    let entry = &mut nest.module.entry_points[0];
    (entry.workgroup_size, entry.workgroup_size_overrides) =
        ([plans.whole.schedule.threads() as u32, 1, 1], None);
    Ok((nest, [grid[0] as u32, grid[1] as u32, 1]))
}

impl<'a> Emitter<'a> {
    /// One for a survey.
    fn new(
        nest: &'a Nest,
        shape: &'a Shape,
        axes: &'a [Axis],
        given: &'a Given,
        code: Code,
    ) -> Self {
        let (gathered, lanes, masks, arrivals, held, locals, counts, stage, recorder) =
            Default::default();
        Emitter {
            nest,
            shape,
            axes,
            plan: None,
            given,
            wide: &[],
            gathered,
            out: Values::new(code),
            lanes,
            masks,
            values: vec![Vec::new(); nest.values.len()],
            arrivals,
            held,
            locals,
            counts,
            stage,
            recorder,
            hidden_zero: None,
            iterations: 0,
            is_dry: false,
        }
    }

    fn plan(&self) -> &'a Plan<'a> {
        self.plan.expect("a survey has no tiles and stages nothing")
    }

    /// Writes the code for the tiles of its plan.
    fn tiles(mut self, grid: [i128; 2]) -> Result<Code, Refusal> {
        self.place_lanes(grid);
        if self.plan().copies.iter().any(|it| it.main.is_none()) {
            self.begin_staging(None, 1);
        }
        let accumulators = self.plan().survey.accumulators();
        accumulators.iter().try_for_each(|access| self.hold(access))?;
        self.run()?;
        accumulators.iter().try_for_each(|access| self.release(access))?;
        self.expect_whole_vectors()?;
        Ok(self.out.code)
    }

    fn run(&mut self) -> Result<(), Refusal> {
        self.masks = vec![Cond::TRUE; self.lanes.len()];
        self.region(self.nest.body).map(drop)
    }

    /// What each lane has for a value of the old code.
    fn operand(&mut self, value: Value) -> Result<Vec<Known>, Refusal> {
        if self.values[value.index()].is_empty() {
            let (ty, count) = (self.nest[value].ty, self.lanes.len());
            self.values[value.index()] = match self.nest[value].def {
                Def::Literal(literal) => vec![self.out.literal(literal); count],
                def @ (Def::Zero | Def::Constant(_)) => {
                    vec![Known::Opaque(self.out.code.builder.value(ty, def)); count]
                }
                Def::BuiltIn(which, component) => {
                    let ids = (0..count).map(|lane| self.built_in(which, component, lane));
                    ids.map(|id| Ok(Known::Int(id?, Scalar::U32))).collect::<Result<_, _>>()?
                }
                _ => return refuse("it uses a texture"),
            };
        }
        Ok(self.values[value.index()].clone())
    }

    fn built_in(&mut self, which: BuiltIn, component: usize, lane: usize) -> Result<Poly, Refusal> {
        let size = self.shape.workgroup_size.map(i128::from);
        let mut ids = |component: usize| {
            let digits = self.axes.iter().zip(&self.lanes[lane].coordinates);
            let digits = digits.filter(|(axis, _)| axis.component == component);
            let global = digits.fold(Poly::from(0), |sum, (axis, at)| sum + at * axis.stride);
            let (group, local) =
                self.out.divide(&global, size[component]).expect("no term of an id is negative");
            [global, group, local]
        };
        Ok(match which {
            BuiltIn::GlobalInvocationId => ids(component)[0].clone(),
            BuiltIn::WorkGroupId => ids(component)[1].clone(),
            BuiltIn::LocalInvocationId => ids(component)[2].clone(),
            BuiltIn::LocalInvocationIndex => {
                (&ids(2)[2] * size[1] + &ids(1)[2]) * size[0] + &ids(0)[2]
            }
            BuiltIn::WorkGroupSize => size[component].into(),
            BuiltIn::NumWorkGroups => i128::from(self.shape.dispatch[component]).into(),
            _ => return refuse("it uses subgroups"),
        })
    }
}
