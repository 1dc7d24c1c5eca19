//! From a kernel and a shape to its schedules.

use cera_ir::Nest;
use naga::Module;

use crate::choices::Choices;
use crate::schedule::Schedule;
use crate::shape::{Limits, Refusal, Shape, refuse};
use crate::survey::{Axis, Survey};
use crate::{emit, legality, space};

/// A kernel that may be regrouped at one shape.
pub struct Scheduler {
    nest: Nest,
    shape: Shape,
    limits: Limits,
    axes: Vec<Axis>,
    survey: Survey,
}

/// A kernel under a schedule.
#[derive(Clone, Debug)]
pub struct Scheduled {
    /// It declares the bindings and the overrides of the kernel as written. Each of its loops has a
    /// constant count.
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
        let (axes, survey) = space::explore(&nest, shape)?;
        let extents: Vec<i128> = axes.iter().map(|axis| axis.extent).collect();
        tracing::debug!(?extents, accesses = survey.accesses.len(), loops = survey.loops.len());
        legality::check(&nest, &axes, &survey)?;
        Ok(Scheduler { nest, shape: shape.clone(), limits, axes, survey })
    }

    fn choices(&self) -> Choices<'_> {
        Choices { axes: &self.axes, survey: &self.survey, limits: self.limits }
    }

    /// The extent of each axis that the names of schedules count.
    pub fn extents(&self) -> Vec<u32> {
        self.axes.iter().map(|axis| axis.extent as u32).collect()
    }

    /// At most twelve schedules, the best guess first.
    pub fn candidates(&self) -> Vec<Schedule> {
        self.choices().best()
    }

    /// The schedule called `name`, if the kernel can have it. It need not be a candidate.
    pub fn named(&self, name: &str) -> Option<Schedule> {
        Schedule::parse(name).filter(|schedule| self.choices().check(schedule).is_ok())
    }

    /// Writes the kernel under `schedule`.
    pub fn apply(&self, schedule: &Schedule) -> Result<Scheduled, Refusal> {
        let _span = tracing::debug_span!("schedule", name = %schedule).entered();
        self.choices().check(schedule)?;
        let plan =
            emit::Plan { survey: &self.survey, schedule, workgroups: self.limits.workgroups };
        let (nest, grid) = emit::write(&self.nest, &self.shape, &self.axes, plan)?;
        tracing::trace!("scheduled:\n{nest}");
        cera_ir::verify(&nest).or_else(|error| refuse(error.to_string()))?;
        let mut spaces = self.survey.accesses.iter().map(|it| it.space);
        let needs_zeroed_memory = spaces.any(|it| it == naga::AddressSpace::WorkGroup);
        Ok(Scheduled { module: cera_ir::lower(&nest), grid, needs_zeroed_memory })
    }
}
