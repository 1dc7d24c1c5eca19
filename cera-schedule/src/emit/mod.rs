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
//! | guards are dropped | each lane's ids lie within the axes ([`tile`]), so ranges decide the tests |
//! | other branches become selects | each lane has a *mask*, on which it is at this op ([`control`]) |
//!
//! A lane's float operations are copied one for one, in their order.
//!
//! The same run, with one lane whose ids are unknowns, makes the [`Survey`] ([`record`]).

mod arithmetic;
mod code;
mod control;
mod loops;
mod memory;
mod record;
mod stage;
mod tile;
mod values;

use std::collections::HashMap;

use cera_ir::index::{Cond, Poly, Range};
use cera_ir::{Def, Nest, OpId, Value, VariableId};
use naga::{BuiltIn, Scalar};

use self::control::Arrival;
use self::record::Recorder;
use self::stage::Stage;
use self::values::{Known, Values};
use crate::schedule::Schedule;
use crate::shape::{Refusal, Shape, refuse};
use crate::survey::{Axis, Survey};

/// What to write.
#[derive(Clone, Copy)]
pub struct Plan<'a> {
    pub survey: &'a Survey,
    pub schedule: &'a Schedule,
    /// The most along one axis of the grid.
    pub workgroups: u32,
}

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
    plan: Option<Plan<'a>>,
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
    /// Whether this pass only looks at a loop, and will be thrown away.
    is_dry: bool,
}

/// The table of accesses, for any invocation within `axes`.
pub fn survey(nest: &Nest, shape: &Shape, axes: &[Axis]) -> Result<Survey, Refusal> {
    let mut emitter = Emitter::new(nest, shape, axes, None);
    let coordinates = axes.iter().enumerate().map(|(position, axis)| {
        let word = emitter.out.code.builder.built_in(BuiltIn::GlobalInvocationId, position);
        let coordinate =
            emitter.out.atom(word, Range::new(axis.start, axis.start + axis.extent - 1));
        emitter.recorder.name_axis(&coordinate, position);
        coordinate
    });
    emitter.lanes = vec![Lane { coordinates: coordinates.collect(), is_own: Cond::TRUE }];
    emitter.run()?;
    Ok(emitter.recorder.finish(emitter.out))
}

/// The kernel under `plan`, and its grid.
pub fn write(
    nest: &Nest,
    shape: &Shape,
    axes: &[Axis],
    plan: Plan,
) -> Result<(Nest, [u32; 3]), Refusal> {
    let mut emitter = Emitter::new(nest, shape, axes, Some(plan));
    let grid = emitter.tile(plan);
    let accumulators = plan.survey.accumulators();
    accumulators.iter().for_each(|access| emitter.hold(access));
    emitter.run()?;
    accumulators.iter().for_each(|access| emitter.release(access));

    let mut nest = emitter.out.code.finish();
    let entry = &mut nest.module.entry_points[0];
    (entry.workgroup_size, entry.workgroup_size_overrides) =
        ([plan.schedule.threads() as u32, 1, 1], None);
    Ok((nest, grid))
}

impl<'a> Emitter<'a> {
    fn new(nest: &'a Nest, shape: &'a Shape, axes: &'a [Axis], plan: Option<Plan<'a>>) -> Self {
        let (lanes, masks, arrivals, held, locals, counts, stage, recorder) = Default::default();
        let (out, values) = (Values::new(nest), vec![Vec::new(); nest.values.len()]);
        Emitter {
            nest,
            shape,
            axes,
            plan,
            out,
            lanes,
            masks,
            values,
            arrivals,
            held,
            locals,
            counts,
            stage,
            recorder,
            hidden_zero: None,
            is_dry: false,
        }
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
