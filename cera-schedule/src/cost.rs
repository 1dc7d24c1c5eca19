//! Guesses how long a schedule takes, so that only a few need be compiled and timed.
//!
//! The model is a roofline with four roofs: the instructions that are issued, the cache lines that
//! loads and stores touch, the bytes that workgroups pull from the last cache, and the waits of one
//! invocation for its loads. The figures are round ones for a large GPU. Only the order counts.

use crate::footprint::{self, elements};
use crate::schedule::Schedule;
use crate::survey::{Access, Axis, Linear, Survey, Variable};

const CORES: f64 = 128.0;
const WARP: i128 = 32;
/// For each core: the warps that it holds, their registers, and the instructions in a cycle.
const RESIDENT_WARPS: f64 = 64.0;
const REGISTERS: f64 = 65_536.0;
const ISSUE: f64 = 4.0;
/// The bytes in a cycle from the last cache to all cores.
const BANDWIDTH: f64 = 2_500.0;
/// The cycles that a load takes.
const LATENCY: f64 = 500.0;

pub struct Model<'a> {
    axes: &'a [Axis],
    survey: &'a Survey,
    /// Each distinct access, its address, and whether it can be staged.
    accesses: Vec<(&'a Access, Linear, bool)>,
}

/// What one invocation does.
#[derive(Default)]
struct Work {
    instructions: f64,
    lines: f64,
    /// The values that it holds at once.
    registers: f64,
    /// The times that it waits for memory.
    waits: f64,
    /// What its whole workgroup pulls in.
    bytes: f64,
}

impl<'a> Model<'a> {
    pub fn new(axes: &'a [Axis], survey: &'a Survey) -> Self {
        let mut accesses: Vec<(&Access, Linear, bool)> = Vec::new();
        let accumulators = survey.accumulators();
        for access in &survey.accesses {
            let address = access.address();
            let is_held = accumulators.iter().any(|it| it.root == access.root);
            let is_known = accesses.iter().any(|(known, at, _)| {
                known.root == access.root
                    && *at == address
                    && (is_held || !survey.is_written(known.root))
            });
            accesses.extend((!is_known).then(|| (access, address, survey.can_stage(access))));
        }
        Model { axes, survey, accesses }
    }

    pub fn cycles(&self, schedule: &Schedule) -> f64 {
        let (lanes, threads) = (schedule.lanes() as f64, schedule.threads());
        let state = self.survey.loops.iter().map(|it| it.state).max().unwrap_or(1) as f64;
        let mut work = Work {
            instructions: 30.0 + self.survey.arithmetic as f64 * lanes,
            registers: 20.0 + state * lanes,
            waits: 1.0,
            ..Work::default()
        };
        for (access, address, can_stage) in &self.accesses {
            self.add(&mut work, schedule, access, address, *can_stage && schedule.is_staged);
        }

        let tiles = self.axes.iter().enumerate();
        let groups: f64 =
            tiles.map(|(at, it)| (it.extent as f64 / schedule.tile(at) as f64).ceil()).product();
        let per_core = (groups / CORES).ceil() * ((threads + WARP - 1) / WARP) as f64;
        let most_warps = RESIDENT_WARPS.min(32.0 * ((threads + WARP - 1) / WARP) as f64);
        let resident = (REGISTERS / WARP as f64 / work.registers).floor().clamp(1.0, most_warps);
        // What does not fit the registers is spilled.
        let spills = 1.0 + (work.registers - 200.0).max(0.0) / 50.0;
        let roofs = [
            per_core * work.instructions / ISSUE,
            per_core * work.lines,
            groups * work.bytes / BANDWIDTH,
            (per_core / resident).max(1.0) * (work.waits * LATENCY + 2.0 * work.instructions),
        ];
        // Long code misses the instruction cache, and few warps hide little.
        let length = 1.0 + self.survey.length(schedule.unroll) as f64 * lanes / 80_000.0;
        let crowding = 1.0 + 4.0 / resident;
        spills * length * crowding * roofs.iter().map(|roof| roof * roof).sum::<f64>().sqrt()
    }

    fn add(
        &self,
        work: &mut Work,
        schedule: &Schedule,
        access: &Access,
        address: &Linear,
        is_staged: bool,
    ) {
        let factor = |op| self.survey.loop_of(op).map_or(1, |it| it.factor(schedule.unroll));
        let moves = |op| address.coefficient(Variable::Count(op)) != 0;
        let depth = access.loops.iter().rposition(|it| moves(it.0)).map_or(0, |last| last + 1);
        let rounds: f64 = access.loops[..depth]
            .iter()
            .map(|&(op, trips)| trips as f64 / factor(op) as f64)
            .product();
        let own = footprint::runs(address, &|variable| match variable {
            Variable::Count(op) => [factor(op), 1],
            Variable::Axis(axis) => match schedule.splits.iter().position(|it| it.axis == axis) {
                Some(position) => {
                    [schedule.splits[position].outputs, schedule.spacing(position)[1]]
                }
                None => [1, 1],
            },
        });
        let (at_once, words) = (elements(&own) as f64, (access.size as f64 / 4.0).max(1.0));
        work.instructions += rounds * (2.0 * at_once + 2.0);
        if access.space == naga::AddressSpace::WorkGroup {
            work.lines += rounds * at_once * words;
            return;
        }

        let whole = footprint::runs(address, &|variable| match variable {
            Variable::Axis(axis) => [schedule.tile(axis), 1],
            Variable::Count(op) => [access.trips(op), 1],
        });
        work.bytes +=
            32.0 * pieces(&whole, access.size, 32) * if access.writes { 2.0 } else { 1.0 };
        if is_staged {
            let tile = footprint::runs(address, &|it| [schedule.staged_span(self.survey, it), 1]);
            let threads = schedule.threads() as f64;
            let fetches = (elements(&tile) as f64 / threads).ceil();
            let chunks =
                access.loops.first().map_or(1.0, |&(op, trips)| trips as f64 / factor(op) as f64);
            let lines = pieces(&tile, access.size, 128) * WARP as f64 / threads;
            work.instructions += chunks * (6.0 * fetches + 8.0);
            work.lines += rounds * at_once * words + chunks * (lines + fetches * words);
            work.registers += 2.0 * fetches * words + (at_once * words).min(8.0);
            work.waits = work.waits.max(chunks * 0.7);
        } else {
            work.lines +=
                rounds * at_once * self.lines(schedule, address, access).max(words / 2.0) * 1.3;
            if !access.writes {
                work.registers += (at_once * words).min(64.0) * 0.75;
                work.waits = work.waits.max(rounds * (at_once * words / 64.0).ceil());
            }
        }
    }

    /// The cache lines that one warp touches in one access. A store goes through in small pieces.
    fn lines(&self, schedule: &Schedule, address: &Linear, access: &Access) -> f64 {
        let warp = footprint::runs(address, &|variable| {
            let splits = schedule.splits.iter();
            let Some(position) = splits.clone().position(|it| Variable::Axis(it.axis) == variable)
            else {
                return [1, 1];
            };
            let faster: i128 = splits.take(position).map(|it| it.threads).product();
            let count = schedule.splits[position].threads.min((WARP + faster - 1) / faster);
            [count, schedule.spacing(position)[0]]
        });
        pieces(&warp, access.size, if access.writes { 32 } else { 128 })
    }
}

/// The aligned pieces of `width` bytes that hold `runs` of accesses of `size` bytes.
fn pieces(runs: &[footprint::Run], size: i128, width: i128) -> f64 {
    match runs.split_first() {
        Some((first, rest)) if first.stride < width => {
            let bytes = (first.count - 1) * first.stride + size;
            ((bytes + width - 1) / width * elements(rest)) as f64
        }
        _ => (elements(runs) * ((size + width - 1) / width)) as f64,
    }
}
