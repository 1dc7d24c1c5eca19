//! The table of a kernel's accesses and loops at one shape, with each index as a linear form.

use std::collections::BTreeMap;

use cera_ir::{OpId, VariableId};
use naga::AddressSpace;

use crate::shape::Refusal;

/// The most bytes of an element that is staged.
const LARGEST_STAGED: i128 = 32;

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

/// All the invocations that have work, and those among them that no border affects.
pub struct Space {
    pub whole: Part,
    pub interior: Option<Part>,
}

/// A box of invocations, and what they do.
pub struct Part {
    pub axes: Vec<Axis>,
    pub survey: Survey,
}

/// What an index can depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Variable {
    Axis(usize),
    /// The number of iterations that a loop has made.
    Count(OpId),
    /// In a staged copy that serves several loads: how far one lies from the first.
    Load,
}

/// `offset + Σ coefficient * variable`, modulo 2³².
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Linear {
    /// Each variable is there at most once.
    pub terms: Vec<(Variable, i128)>,
    pub offset: i128,
    /// Whether it is only a guess at how the index moves, which serves the cost model alone.
    pub is_guess: bool,
}

impl Linear {
    pub fn coefficient(&self, variable: Variable) -> i128 {
        self.terms.iter().find(|term| term.0 == variable).map_or(0, |term| term.1)
    }

    /// Adds `other`, so many `times`.
    pub fn add(&mut self, other: &Linear, times: i128) {
        for &(variable, by) in &other.terms {
            match self.terms.binary_search_by_key(&variable, |term| term.0) {
                Ok(at) => self.terms[at].1 += by * times,
                Err(at) => self.terms.insert(at, (variable, by * times)),
            }
        }
        self.offset += other.offset * times;
        self.is_guess |= other.is_guess;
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
    /// Whether it is of one number in an array, of which there are vectors.
    pub is_scalar: bool,
    /// Whether that array is all of a buffer, and a whole number of vectors long.
    pub can_widen: bool,
    /// Whether it is a load that its outermost loop can take from workgroup memory.
    pub can_stage: bool,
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
            address.add(index, *unit);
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
    /// The place of the loop around it.
    pub parent: Option<usize>,
    /// The ops of an iteration, without the loops in it.
    pub size: i128,
    /// The scalars that it carries for each invocation.
    pub state: i128,
}

impl Loop {
    /// The iterations of innermost loops in all of it.
    pub fn steps(&self) -> i128 {
        self.trips.saturating_mul(self.inner_steps)
    }

    /// How many iterations are written out in a row, if `unroll` steps may be.
    pub fn factor(&self, unroll: i128) -> i128 {
        (unroll / self.inner_steps).clamp(1, self.trips)
    }
}

/// For each loop, the most iterations that an invocation begins.
pub type Lengths = BTreeMap<OpId, i128>;

/// What a run is told of the loops, beyond what its own ranges show.
#[derive(Clone, Debug, Default)]
pub struct Given {
    pub lengths: Lengths,
    /// The most iterations to write out beyond those that every invocation makes.
    pub patience: i128,
    /// A grid-stride loop that makes one iteration, at this component of the global id.
    pub striding: Option<(OpId, usize)>,
}

#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// Why it ended before the code did.
    pub refusal: Option<Refusal>,
    pub lengths: Lengths,
    pub given: Given,
    /// Each loop that starts at the coordinate along an axis and steps by its extent, with that axis.
    pub strides: Vec<(OpId, usize)>,
    pub barriers: i128,
    pub accesses: Vec<Access>,
    pub loops: Vec<Loop>,
    /// The arithmetic of one invocation, in simple operations.
    pub arithmetic: i128,
    /// The ops outside its loops.
    pub size: i128,
    /// Each axis that the code divides by a constant, with that constant.
    pub divisions: Vec<(usize, i128)>,
}

impl Survey {
    pub fn loop_of(&self, op: OpId) -> Option<&Loop> {
        self.loops.iter().find(|it| it.op == op)
    }

    pub fn is_written(&self, root: VariableId) -> bool {
        self.accesses.iter().any(|it| it.root == root && it.writes)
    }

    /// How much the ranges of the ids have left undecided.
    pub fn doubts(&self) -> usize {
        let doubts = |it: &Access| usize::from(it.address().is_guess) + usize::from(!it.is_certain);
        if self.refusal.is_some() { usize::MAX } else { self.accesses.iter().map(doubts).sum() }
    }

    /// Works out [`Access::can_stage`].
    pub fn can_stage(&self, access: &Access) -> bool {
        let Some(step) = access.moving_step else { return false };
        let longest = self.loops.iter().filter(|it| it.is_outermost).map(Loop::steps).max();
        let is_worth_it = match access.loops.first().and_then(|it| self.loop_of(it.0)) {
            Some(outer) => {
                let mut terms = access.steps[step].0.terms.iter();
                outer.is_outermost
                    && Some(4 * outer.steps()) >= longest
                    && terms.any(|it| matches!(it.0, Variable::Count(_)) && it.1 != 0)
            }
            None => self.loops.is_empty(),
        };
        let (index, unit) = &access.steps[step];
        matches!(access.space, AddressSpace::Storage { .. })
            && is_worth_it
            && !self.is_written(access.root)
            && !(index.is_guess || access.is_lane && step + 1 == access.steps.len())
            && *unit <= LARGEST_STAGED
            && self
                .accesses
                .iter()
                .filter(|it| it.op == access.op && it.loops.first() == access.loops.first())
                .count()
                == 1
    }

    /// An access to each element that an invocation updates in a loop and can keep in a register:
    /// it is all that the invocation uses of its buffer, and it is sure to store it.
    pub fn accumulators(&self) -> Vec<&Access> {
        let mut found: Vec<&Access> = Vec::new();
        for store in self.accesses.iter().filter(|it| it.writes && !it.loops.is_empty()) {
            let is_fixed = store.steps.iter().all(|(index, _)| {
                !index.is_guess && index.terms.iter().all(|it| matches!(it.0, Variable::Axis(_)))
            });
            let mut uses = self.accesses.iter().filter(|it| it.root == store.root);
            let is_own = uses.clone().any(|it| it.writes && it.is_certain);
            if is_fixed
                && store.space != AddressSpace::WorkGroup
                && is_own
                && uses.all(|it| it.steps == store.steps)
                && found.iter().all(|it| it.root != store.root)
            {
                found.push(store);
            }
        }
        found
    }
}
