//! What a schedule means for one table of accesses: its tiles, its staged copies and its vectors.
//!
//! The cost model and the emitter both read it, so they speak of the same code.

mod copy;

use cera_ir::index::gcd;
use cera_ir::{OpId, VariableId};

pub use self::copy::{Copy, Packing};
use crate::footprint::{self, Run, Side, ceil_div};
use crate::schedule::Schedule;
use crate::survey::{Access, Axis, Linear, Part, Space, Survey, Variable};

/// The scalars in a vector.
pub const WIDTH: i128 = 4;

pub struct Plan<'a> {
    /// Whole, also in the plan of the interior.
    pub axes: &'a [Axis],
    pub survey: &'a Survey,
    pub schedule: &'a Schedule,
    /// By axis, the first and the last tile that it is for.
    pub tiles: Vec<[i128; 2]>,
    pub copies: Vec<Copy>,
}

/// A whole kernel.
pub struct Plans<'a> {
    /// For any tile.
    pub whole: Plan<'a>,
    pub interior: Option<Plan<'a>>,
    /// The buffers of scalars that are declared as buffers of vectors.
    pub wide: Vec<VariableId>,
}

impl<'a> Plans<'a> {
    /// `None` if the schedule has code for interior tiles, and there is no such tile.
    pub fn new(space: &'a Space, schedule: &'a Schedule) -> Option<Self> {
        let plan = |part| Plan::new(&space.whole.axes, part, schedule);
        let interior =
            if schedule.has_interior { Some(plan(space.interior.as_ref()?)?) } else { None };
        let whole = plan(&space.whole)?;
        let wide = interior.as_ref().unwrap_or(&whole).wide();
        Some(Plans { whole, interior, wide })
    }

    pub fn iter(&self) -> impl Iterator<Item = &Plan<'a>> {
        [&self.whole].into_iter().chain(&self.interior)
    }

    /// The workgroup memory for staging. The two plans share the copies that they have in common.
    pub fn staged_bytes(&self) -> i128 {
        let inner = self.interior.iter().flat_map(|it| &it.copies);
        let own = inner.filter(|it| self.whole.copies.iter().all(|other| other.key() != it.key()));
        self.whole.copies.iter().chain(own).map(Copy::bytes).sum()
    }
}

impl<'a> Plan<'a> {
    fn new(axes: &'a [Axis], part: &'a Part, schedule: &'a Schedule) -> Option<Self> {
        let tiles = axes.iter().zip(&part.axes).enumerate().map(|(at, (axis, within))| {
            let (size, end) = (schedule.split(at).tile(), within.start + within.extent);
            let has_last = end == axis.extent && size <= within.extent;
            let last = if has_last { ceil_div(end, size) } else { end / size } - 1;
            Some([ceil_div(within.start, size), last]).filter(|[first, last]| first <= last)
        });
        let (tiles, survey) = (tiles.collect::<Option<_>>()?, &part.survey);
        let mut plan = Plan { axes, survey, schedule, tiles, copies: Vec::new() };
        // Outside a loop, staging only serves to load along one axis and store along another.
        let is_worth_it = |access: &Access| {
            let first = schedule.splits.first().map(|it| Variable::Axis(it.axis));
            let apart = first.map_or(0, |axis| access.address().coefficient(axis).abs());
            !access.loops.is_empty() || apart > WIDTH * access.size
        };
        let mut loads: Vec<&Access> = survey.accesses.iter().collect();
        loads.retain(|it| schedule.is_staged() && it.can_stage && is_worth_it(it));
        while let Some(&first) = loads.first() {
            let served: Vec<&Access> =
                loads.extract_if(.., |it| copy::can_share(first, it)).collect();
            plan.copies.push(Copy::new(&plan, &served));
        }
        Some(plan)
    }

    /// The tiles along all of `axis`.
    pub fn tile_count(&self, axis: usize) -> i128 {
        ceil_div(self.axes[axis].extent, self.schedule.split(axis).tile())
    }

    /// The workgroups that it is for.
    pub fn workgroups(&self) -> i128 {
        self.tiles.iter().map(|[first, last]| last - first + 1).fold(1, i128::saturating_mul)
    }

    /// How many iterations of the loop `op` are written out in a row.
    pub fn factor(&self, op: OpId) -> i128 {
        self.survey.loop_of(op).map_or(1, |it| it.factor(self.schedule.unroll))
    }

    /// Whether some loop stays one.
    pub fn has_loop(&self) -> bool {
        self.survey.loops.iter().any(|it| it.trips >= 2 * it.factor(self.schedule.unroll))
    }

    /// How many iterations of the outermost loop `op` are staged at a time.
    pub fn chunk(&self, op: OpId) -> i128 {
        let (factor, trips) = (self.factor(op), self.survey.loop_of(op).map_or(1, |it| it.trips));
        factor * self.schedule.staged.clamp(1, trips / factor)
    }

    /// About how many ops it takes to write.
    pub fn length(&self) -> i128 {
        let mut copies: Vec<i128> = Vec::new();
        let loops = self.survey.loops.iter().map(|it| {
            let factor = it.factor(self.schedule.unroll);
            copies.push((factor + it.trips % factor) * it.parent.map_or(1, |at| copies[at]));
            copies[copies.len() - 1].saturating_mul(it.size)
        });
        loops.fold(self.survey.size, i128::saturating_add).saturating_mul(self.schedule.lanes())
    }

    pub fn copy_for(&self, access: &Access) -> Option<&Copy> {
        self.copies.iter().find(|it| access.can_stage && it.offset_of(access.op).is_some())
    }

    /// What divides `variable` at the start of every tile and of every staged chunk.
    pub fn outer_grain(&self, variable: Variable) -> i128 {
        let (size, extent) = match variable {
            Variable::Axis(axis) => {
                let size = self.schedule.split(axis).tile();
                (size, self.axes[axis].extent.min((self.tiles[axis][1] + 1) * size))
            }
            Variable::Count(op) => match self.survey.loop_of(op).filter(|it| it.is_outermost) {
                Some(it) => (self.chunk(op), it.trips),
                None => return 0,
            },
            Variable::Load => return 0,
        };
        if size == extent { 0 } else { gcd(size, extent) }
    }

    /// What divides the part of `variable` that differs among the invocations of a workgroup, or
    /// from one round of a loop that stays rolled to the next.
    pub fn inner_grain(&self, variable: Variable) -> i128 {
        match variable {
            Variable::Axis(axis) => {
                let split = self.schedule.split(axis);
                if split.threads > 1 { split.run } else { 0 }
            }
            Variable::Count(op) => {
                let trips = self.survey.loop_of(op).map_or(0, |it| it.trips);
                if trips >= 2 * self.factor(op) { self.factor(op) } else { 0 }
            }
            Variable::Load => 0,
        }
    }

    /// Whether it is known, at each use of `index`, which lane of a vector it selects.
    fn is_aligned(&self, index: &Linear) -> bool {
        let grain = |variable| match variable {
            Variable::Axis(_) => gcd(self.outer_grain(variable), self.inner_grain(variable)),
            _ => self.inner_grain(variable),
        };
        !index.is_guess && index.terms.iter().all(|&(it, by)| by * grain(it) % WIDTH == 0)
    }

    /// What one invocation reaches with `index` in one round of the loops around `access`.
    pub fn own_runs(&self, access: &Access, index: &Linear) -> Vec<Run> {
        let lanes =
            self.schedule.splits.iter().flat_map(|split| {
                let (variable, run) = (Variable::Axis(split.axis), split.run);
                [(run, 1), (split.outputs / run, run * split.threads)]
                    .map(|(count, spacing)| Side { variable, count, spacing })
            });
        let steps = access.loops.iter().map(|&(op, _)| Side {
            variable: Variable::Count(op),
            count: self.factor(op),
            spacing: 1,
        });
        footprint::runs(index, lanes.chain(steps))
    }

    /// Whether `access` takes fewer loads or stores if its buffer holds vectors.
    pub fn gains_by_vectors(&self, access: &Access) -> bool {
        let Some((index, _)) = access.steps.last().filter(|_| access.can_widen) else {
            return false;
        };
        if let Some(copy) = self.copy_for(access) {
            return copy.is_fetched_wide;
        }
        let runs = if self.is_aligned(index) { self.own_runs(access, index) } else { Vec::new() };
        let Some(first) = runs.first().filter(|it| it.stride == 1) else { return false };
        // A store to one lane may rewrite the others, so only whole vectors are stored.
        !access.writes
            || [first.count, index.offset - first.zero].iter().all(|it| it % WIDTH == 0)
                && runs[1..].iter().all(|it| it.stride % WIDTH == 0)
    }

    fn wide(&self) -> Vec<VariableId> {
        let accesses = &self.survey.accesses;
        let mut roots: Vec<VariableId> = accesses.iter().map(|it| it.root).collect();
        roots.sort();
        roots.dedup();
        roots.retain(|&root| {
            let mut uses = accesses.iter().filter(|it| it.root == root);
            match self.survey.is_written(root) {
                true => uses.all(|it| self.gains_by_vectors(it)),
                false => uses.any(|it| self.gains_by_vectors(it)),
            }
        });
        roots
    }
}
