//! From a kernel and a shape to its schedules.

use cera_ir::Nest;
use naga::Module;

use crate::choices::Choices;
use crate::schedule::Schedule;
use crate::shape::{Limits, Refusal, Shape, refuse};
use crate::survey::{Part, Space};
use crate::{emit, legality, space};

/// A kernel that may be regrouped at one shape.
pub struct Scheduler {
    nest: Nest,
    shape: Shape,
    limits: Limits,
    space: Space,
}

/// A kernel under a schedule.
#[derive(Clone, Debug)]
pub struct Scheduled {
    /// It declares the bindings and the overrides of the kernel as written, though a buffer of scalars
    /// may be one of vectors. Each of its loops has a constant count.
    pub module: Module,
    /// The workgroups to dispatch, within the [`Limits`].
    pub grid: [u32; 3],
    /// Whether it has workgroup memory of the kernel as written, which may rely on zeros.
    pub needs_zeroed_memory: bool,
}

impl Scheduler {
    /// For the first entry point of a valid module. It is refused if two invocations may race, or
    /// if the code is not understood.
    ///
    /// Like [`apply`](Self::apply), it recurses as deeply as the code nests.
    pub fn new(module: &Module, shape: &Shape, limits: Limits) -> Result<Scheduler, Refusal> {
        let _span = tracing::debug_span!("survey").entered();
        let nest = cera_ir::lift(module).or_else(|error| refuse(error.to_string()))?;
        let space = space::explore(&nest, shape)?;
        let Part { axes, survey } = &space.whole;
        let extents: Vec<i128> = axes.iter().map(|axis| axis.extent).collect();
        tracing::debug!(?extents, accesses = survey.accesses.len(), loops = survey.loops.len());
        legality::check(&nest, axes, survey)?;
        Ok(Scheduler { nest, shape: shape.clone(), limits, space })
    }

    fn choices(&self) -> Choices<'_> {
        Choices { space: &self.space, limits: self.limits }
    }

    /// The extent of each axis that the names of schedules count.
    pub fn extents(&self) -> Vec<u32> {
        self.space.whole.axes.iter().map(|axis| axis.extent as u32).collect()
    }

    /// At most twelve schedules, the best guess first.
    pub fn candidates(&self) -> Vec<Schedule> {
        self.choices().best()
    }

    /// The schedule called `name`, if the kernel can have it. It need not be a candidate.
    pub fn named(&self, name: &str) -> Option<Schedule> {
        Schedule::parse(name).filter(|schedule| self.choices().plans(schedule).is_ok())
    }

    /// Writes the kernel under `schedule`.
    pub fn apply(&self, schedule: &Schedule) -> Result<Scheduled, Refusal> {
        let _span = tracing::debug_span!("schedule", name = %schedule).entered();
        let (mut plans, survey) = (self.choices().plans(schedule)?, &self.space.whole.survey);
        let write = |plans: &_| emit::write(&self.nest, &self.shape, plans, self.limits.workgroups);
        // Only writing the code shows whether its stores all make whole vectors.
        let (nest, grid) = write(&plans).or_else(|refusal| {
            let count = plans.wide.len();
            plans.wide.retain(|&root| !survey.is_written(root));
            if plans.wide.len() < count { write(&plans) } else { Err(refusal) }
        })?;
        tracing::trace!("scheduled:\n{nest}");
        cera_ir::verify(&nest).or_else(|error| refuse(error.to_string()))?;
        let mut spaces = survey.accesses.iter().map(|it| it.space);
        let needs_zeroed_memory = spaces.any(|it| it == naga::AddressSpace::WorkGroup);
        Ok(Scheduled { module: cera_ir::lower(&nest), grid, needs_zeroed_memory })
    }
}
