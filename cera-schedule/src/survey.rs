//! The table of a kernel's accesses and loops at one shape, with each index as a linear form.

use cera_ir::{OpId, VariableId};
use naga::AddressSpace;

/// One direction in which the invocations of the kernel as written differ.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    /// The component of the global id that it is a digit of.
    pub component: usize,
    /// What one step adds to that.
    pub stride: i128,
    /// Its first value.
    pub start: i128,
    pub extent: i128,
    /// Whether it lies within a workgroup whose invocations work together.
    pub is_local: bool,
}

/// What an index can depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variable {
    Axis(usize),
    /// The number of iterations that a loop has made.
    Count(OpId),
}

/// `offset + Σ coefficient * variable`, modulo 2³².
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Linear {
    pub terms: Vec<(Variable, i128)>,
    pub offset: i128,
    /// Whether it is only a guess at how the index moves, which serves the cost model alone.
    pub is_guess: bool,
}

impl Linear {
    pub fn coefficient(&self, variable: Variable) -> i128 {
        self.terms.iter().filter(|term| term.0 == variable).map(|term| term.1).sum()
    }
}

/// One load or store that is not of the params or of an invocation's own memory.
#[derive(Clone, Debug)]
pub struct Access {
    pub op: OpId,
    pub root: VariableId,
    pub space: AddressSpace,
    pub writes: bool,
    /// For each step of its place: the index, and the bytes that a unit of it moves. A member of a
    /// struct is its offset, with a unit of one byte.
    pub steps: Vec<(Linear, i128)>,
    /// The first step whose index is not a literal in the code.
    pub moving_step: Option<usize>,
    /// The bytes that it touches. For a lane of a vector, those of the vector.
    pub size: i128,
    /// Whether the last step selects such a lane.
    pub is_lane: bool,
    /// By axis, the least and the greatest value for which it may run.
    pub ranges: Vec<[i128; 2]>,
    /// Whether every invocation makes it.
    pub is_certain: bool,
    /// The rolled loops around it, outermost first, and the iterations of each.
    pub loops: Vec<(OpId, i128)>,
    /// The number of barriers for workgroup memory before it.
    pub phase: usize,
}

impl Access {
    /// Its first byte.
    pub fn address(&self) -> Linear {
        let mut address = Linear::default();
        for (index, unit) in &self.steps[..self.steps.len() - usize::from(self.is_lane)] {
            address.terms.extend(index.terms.iter().map(|&(variable, by)| (variable, by * unit)));
            address.offset += index.offset * unit;
            address.is_guess |= index.is_guess;
        }
        address
    }

    /// The iterations of the loop `op`, which is around it.
    pub fn trips(&self, op: OpId) -> i128 {
        self.loops.iter().find(|it| it.0 == op).map_or(1, |it| it.1)
    }
}

/// A loop with a count.
#[derive(Clone, Debug)]
pub struct Loop {
    pub op: OpId,
    /// The iterations that every invocation makes.
    pub trips: i128,
    /// The iterations of innermost loops within one of its own, or 1.
    pub inner_steps: i128,
    pub is_outermost: bool,
    /// The scalars that it carries for each invocation.
    pub state: i128,
}

impl Loop {
    /// How many iterations are written out in a row, if `unroll` steps may be.
    pub fn factor(&self, unroll: i128) -> i128 {
        (unroll / self.inner_steps).clamp(1, self.trips)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Survey {
    pub accesses: Vec<Access>,
    pub loops: Vec<Loop>,
    /// The arithmetic of one invocation, in simple operations.
    pub arithmetic: i128,
    /// The ops of the code, with its counted loops rolled.
    pub size: i128,
    /// Each axis that the code divides by a constant, with that constant.
    pub divisions: Vec<(usize, i128)>,
}

impl Survey {
    pub fn loop_of(&self, op: OpId) -> Option<&Loop> {
        self.loops.iter().find(|it| it.op == op)
    }

    /// The outermost loop with the most steps.
    pub fn main_loop(&self) -> Option<&Loop> {
        let outermost = self.loops.iter().filter(|it| it.is_outermost);
        outermost.max_by_key(|it| it.trips.saturating_mul(it.inner_steps))
    }

    /// About how many ops a lane takes, with `unroll` steps written out.
    pub fn length(&self, unroll: i128) -> i128 {
        let steps = self.loops.iter().map(|it| it.factor(unroll) * it.inner_steps.min(unroll));
        self.size * steps.max().unwrap_or(1)
    }

    pub fn is_written(&self, root: VariableId) -> bool {
        self.accesses.iter().any(|it| it.root == root && it.writes)
    }

    /// Whether `access` is a load that the main loop can take from workgroup memory.
    pub fn can_stage(&self, access: &Access) -> bool {
        let (Some(main), Some(step)) = (self.main_loop(), access.moving_step) else { return false };
        let (index, unit) = &access.steps[step];
        matches!(access.space, AddressSpace::Storage { .. })
            && !self.is_written(access.root)
            && !(index.is_guess || access.is_lane && step + 1 == access.steps.len())
            && *unit <= 16
            && index.coefficient(Variable::Count(main.op)) != 0
            && self.accesses.iter().filter(|it| it.op == access.op).count() == 1
    }

    /// An access to each element that an invocation updates in a loop and can keep in a register:
    /// it is all that the invocation uses of its buffer, and it always does.
    pub fn accumulators(&self) -> Vec<&Access> {
        let mut found: Vec<&Access> = Vec::new();
        for store in self.accesses.iter().filter(|it| it.writes && !it.loops.is_empty()) {
            let is_fixed = store.steps.iter().all(|(index, _)| {
                !index.is_guess && index.terms.iter().all(|it| matches!(it.0, Variable::Axis(_)))
            });
            let mut uses = self.accesses.iter().filter(|it| it.root == store.root);
            if is_fixed
                && store.space != AddressSpace::WorkGroup
                && uses.all(|it| it.is_certain && it.steps == store.steps)
                && found.iter().all(|it| it.root != store.root)
            {
                found.push(store);
            }
        }
        found
    }
}
