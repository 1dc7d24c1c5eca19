//! Counts what the code of a schedule will do, without writing it.
//!
//! How many instructions an access takes follows from the [`footprint`](crate::footprint) of one
//! invocation. What each of those costs the memory is found by working out the addresses of one warp.

use naga::AddressSpace;

use crate::footprint::{self, Run, Side, ceil_div, elements};
use crate::plan::{Copy, Plan, Plans, WIDTH};
use crate::schedule::Digit;
use crate::survey::{Access, Linear, Space, Survey, Variable};

pub const WARP: i128 = 32;
/// The bytes that the first cache and workgroup memory serve at once, and that the last cache does.
const LINE: i128 = 128;
const SECTOR: i128 = 32;

/// The work of a launch.
#[derive(Debug)]
pub struct Work {
    pub workgroups: f64,
    pub warps: f64,
    /// The workgroup memory.
    pub staged_bytes: f64,
    /// About how many ops the code has.
    pub length: f64,
    /// Those that most workgroups run.
    pub body: f64,
    /// The values that an invocation carries through its loops, and those that it has loaded at once.
    pub state: f64,
    pub fetched: f64,
    pub loaded: f64,
    pub is_fenced: bool,
    pub each: Tally,
}

/// What an average warp does.
#[derive(Debug, Default)]
pub struct Tally {
    pub arithmetic: f64,
    /// Instructions: of buffers, of those whose index is not linear, and of workgroup memory.
    pub loads: f64,
    pub stores: f64,
    pub scattered: f64,
    pub shared: f64,
    /// The cache lines that its loads touch, and the sectors that its stores do.
    pub lines: f64,
    pub sectors: f64,
    /// The sectors of which a store covers only a part.
    pub partial: f64,
    /// The turns that it takes at workgroup memory.
    pub turns: f64,
    pub barriers: f64,
    /// The times that it goes round a loop.
    pub rounds: f64,
    /// The times that it waits for a load at once, and the chunks that it fetches ahead.
    pub waits: f64,
    pub chunks: f64,
    /// What its whole workgroup pulls from the last cache.
    pub bytes: f64,
}

/// An access that is not just another's again, and its address.
type Distinct<'a> = (&'a Access, Linear);

pub struct Model<'a> {
    whole: Vec<Distinct<'a>>,
    interior: Vec<Distinct<'a>>,
    /// The words that an old invocation carries through its loops.
    state: i128,
}

fn distinct(survey: &Survey) -> Vec<Distinct<'_>> {
    let (mut found, accumulators) = (Vec::<Distinct>::new(), survey.accumulators());
    for access in &survey.accesses {
        let address = access.address();
        let is_held = accumulators.iter().any(|it| it.root == access.root);
        let is_known = found.iter().any(|(known, at)| {
            (known.root, known.writes, at) == (access.root, access.writes, &address)
                && (is_held || !survey.is_written(known.root))
        });
        found.extend((!is_known).then_some((access, address)));
    }
    found
}

impl<'a> Model<'a> {
    pub fn new(space: &'a Space) -> Self {
        let whole = distinct(&space.whole.survey);
        let survey = &space.whole.survey;
        let held: i128 = survey.accumulators().iter().map(|it| ceil_div(it.size, 4)).sum();
        let state = held + survey.loops.iter().map(|it| it.state).max().unwrap_or(1);
        let interior = space.interior.iter().flat_map(|it| distinct(&it.survey)).collect();
        Model { whole, interior, state }
    }

    pub fn work(&self, plans: &Plans) -> Work {
        let (schedule, workgroups) = (plans.whole.schedule, plans.whole.workgroups() as f64);
        let lanes = schedule.lanes() as f64;
        let mut work = Work {
            workgroups,
            warps: ceil_div(schedule.threads(), WARP) as f64,
            staged_bytes: plans.staged_bytes() as f64,
            is_fenced: schedule.is_fenced,
            length: plans.iter().map(|it| it.length() as f64).sum(),
            body: plans.iter().last().map_or(0.0, |it| it.length() as f64),
            state: self.state as f64 * lanes,
            fetched: 0.0,
            loaded: 0.0,
            each: Tally::default(),
        };
        let inner = plans.interior.as_ref().map_or(0.0, |it| it.workgroups() as f64 / workgroups);
        let parts = [(&self.whole, 1.0 - inner), (&self.interior, inner)];
        for (plan, (accesses, share)) in plans.iter().zip(parts) {
            let (digits, each) = (schedule.digits(), &mut work.each);
            let mut counter = Counter { plan, digits, share, each, fetched: 0.0, loaded: 0.0 };
            counter.each.arithmetic += share * lanes * plan.survey.arithmetic as f64;
            counter.each.rounds += share * rounds(plan);
            counter.each.barriers += share * plan.survey.barriers as f64;
            for (access, address) in accesses {
                counter.access(access, address, plans.wide.contains(&access.root));
            }
            work.fetched = work.fetched.max(counter.fetched);
            work.loaded = work.loaded.max(counter.loaded);
        }
        work
    }
}

fn rounds(plan: &Plan) -> f64 {
    let mut trips: Vec<f64> = Vec::new();
    let loops = plan.survey.loops.iter().map(|it| {
        let (factor, outer) =
            (it.factor(plan.schedule.unroll), it.parent.map_or(1.0, |at| trips[at]));
        trips.push(outer * it.trips as f64);
        if it.trips < 2 * factor { 0.0 } else { outer * (it.trips / factor) as f64 }
    });
    loops.sum()
}

/// What `address` reaches in all iterations, over one tile.
fn reach(plan: &Plan, access: &Access, address: &Linear) -> Vec<Run> {
    let sides = address.terms.iter().map(|&(variable, _)| match variable {
        Variable::Axis(axis) => {
            Side { variable, count: plan.schedule.split(axis).tile(), spacing: 1 }
        }
        Variable::Count(op) => Side { variable, count: access.trips(op), spacing: 1 },
        Variable::Load => Side { variable, count: 1, spacing: 1 },
    });
    footprint::runs(address, sides)
}

/// The bytes of the sectors that hold `runs` of accesses of `size` bytes.
fn sector_bytes(runs: &[Run], size: i128) -> f64 {
    let (bytes, rest) = match runs.split_first() {
        Some((first, rest)) if first.stride < SECTOR => {
            ((first.count - 1) * first.stride + size, rest)
        }
        _ => (size, runs),
    };
    rest.iter().fold((ceil_div(bytes, SECTOR) * SECTOR) as f64, |all, run| all * run.count as f64)
}

/// The pieces of `width` bytes in which `addresses` lie.
fn pieces(addresses: &[i64], width: i128) -> Vec<i64> {
    let mut pieces: Vec<i64> = addresses.iter().map(|it| it.div_euclid(width as i64)).collect();
    pieces.sort_unstable();
    pieces.dedup();
    pieces
}

/// The turns in which workgroup memory serves a warp `size` bytes each, from these `addresses`.
fn turns(addresses: &[i64], size: i128) -> f64 {
    let size = size.clamp(4, 16);
    let is_paired = |bit: usize| {
        addresses
            .iter()
            .enumerate()
            .all(|(at, it)| addresses.get(at ^ bit).is_none_or(|other| other == it))
    };
    let at_once = (LINE / size) as usize * if is_paired(1) || is_paired(2) { 2 } else { 1 };
    let conflicts = addresses.chunks(at_once).map(|addresses| {
        let mut banks = [0u8; WARP as usize];
        pieces(addresses, size)
            .iter()
            .for_each(|it| banks[it.rem_euclid((LINE / size) as i64) as usize] += 1);
        f64::from(banks.into_iter().max().unwrap_or(0))
    });
    conflicts.sum()
}

/// Adds up the work of one plan.
struct Counter<'a> {
    plan: &'a Plan<'a>,
    digits: Vec<Digit>,
    /// The share of the workgroups that the plan is for.
    share: f64,
    each: &'a mut Tally,
    fetched: f64,
    loaded: f64,
}

impl Counter<'_> {
    /// For each invocation of the first warp: its `digits`, of a radix and a weight each, summed.
    fn warp(&self, digits: impl Iterator<Item = (i128, i128)>) -> Vec<i64> {
        let (mut sums, size) = (vec![0i64], self.plan.schedule.threads().min(WARP) as usize);
        for (radix, weight) in digits {
            let lower = sums.len();
            for at in lower..(lower * radix.min(WARP) as usize).min(size) {
                sums.push(sums[at - lower].wrapping_add(weight as i64));
            }
        }
        sums
    }

    fn access(&mut self, access: &Access, address: &Linear, is_wide: bool) {
        let plan = self.plan;
        let moves = |op| address.coefficient(Variable::Count(op)) != 0;
        let depth = access.loops.iter().rposition(|it| moves(it.0)).map_or(0, |last| last + 1);
        let rounds =
            access.loops[..depth].iter().map(|&(op, trips)| trips as f64 / plan.factor(op) as f64);
        let rounds = self.share * rounds.product::<f64>();
        let own = plan.own_runs(access, address);
        let is_first = plan.copy_for(access).is_none_or(|it| it.loads[0].0 == access.op);
        if access.space != AddressSpace::WorkGroup && is_first {
            let tile = reach(plan, access, address);
            self.each.bytes += self.share * sector_bytes(&tile, access.size);
        }
        if let Some(copy) = plan.copy_for(access) {
            return self.staged(access, copy, rounds * elements(&own) as f64);
        }

        let (count, size) = match own.split_first() {
            Some((first, rest)) if is_wide && plan.gains_by_vectors(access) => {
                let before = (address.offset / access.size - first.zero).rem_euclid(WIDTH);
                (ceil_div(before + first.count, WIDTH) * elements(rest), WIDTH * access.size)
            }
            _ => (elements(&own), access.size),
        };
        let weights = self
            .digits
            .iter()
            .map(|it| (it.radix, it.step * address.coefficient(Variable::Axis(it.axis))));
        let (warp, times, each) = (self.warp(weights), rounds * count as f64, &mut *self.each);
        if address.is_guess || is_wide && size == access.size {
            each.scattered += times;
        }
        if access.space == AddressSpace::WorkGroup {
            each.shared += times;
            each.turns += times * turns(&warp, size);
        } else if access.writes {
            each.stores += times;
            let sectors = pieces(&warp, SECTOR).len() as f64;
            each.sectors += times * sectors;
            // Unless its rows start at sectors, each stretch that a warp stores ends in two that it shares.
            let stretches =
                1 + pieces(&warp, size).windows(2).filter(|it| it[1] > it[0] + 1).count();
            let is_aligned =
                address.terms.iter().all(|it| it.1.abs() <= size || it.1 % SECTOR == 0);
            let is_full = (warp.len() as i128 * size) as f64 >= sectors * SECTOR as f64;
            each.partial += times
                * if !is_full {
                    sectors
                } else if is_aligned {
                    0.0
                } else {
                    2.0 * stretches as f64
                };
        } else {
            let words = (count * ceil_div(size, 4)) as f64;
            each.loads += times;
            each.lines += times * pieces(&warp, LINE).len().max(size as usize / 8) as f64;
            each.waits = each.waits.max(rounds * (words / 128.0).ceil());
            self.loaded += words;
        }
    }

    /// An access to so many `elements` in all, through `copy`.
    fn staged(&mut self, access: &Access, copy: &Copy, elements: f64) {
        let (plan, size) = (self.plan, copy.width() * copy.unit);
        let weight = |digit: &Digit| {
            let steps = copy
                .runs
                .iter()
                .enumerate()
                .flat_map(|(at, run)| run.steps.iter().map(move |it| (at, it)));
            let own = steps.filter(|(_, it)| it.0 == Variable::Axis(digit.axis));
            let bytes = own.map(|(at, &(_, step))| {
                let is_dense = copy.packing.is_some_and(|it| it.run == at && it.spread == 1);
                digit.step * step * copy.pitches[at] * if is_dense { copy.unit } else { size }
            });
            (digit.radix, bytes.sum())
        };
        let (reads, warp) =
            (elements / copy.width() as f64, self.warp(self.digits.iter().map(weight)));
        self.each.shared += reads;
        self.each.turns += reads * turns(&warp, copy.width() * access.size);
        if copy.loads[0].0 != access.op {
            return;
        }

        let cells = ceil_div(copy.counts.iter().product(), plan.schedule.threads()) as f64;
        let chunks = self.share
            * copy.main.map_or(1, |op| ceil_div(access.trips(op), plan.chunk(op))) as f64;
        let weights = copy.runs.iter().zip(&copy.counts).enumerate().map(|(at, (run, &count))| {
            let is_dense = copy.packing.is_some_and(|it| it.run == at && it.spread == 1);
            (count, run.stride * if is_dense { size } else { copy.unit })
        });
        let loads = chunks * cells * if copy.is_fetched_wide { 1.0 } else { copy.width() as f64 };
        let (warp, each) = (self.warp(weights), &mut *self.each);
        each.loads += loads;
        each.lines += loads * pieces(&warp, LINE).len() as f64;
        each.shared += chunks * cells;
        each.turns += chunks * cells * ceil_div(size, 4) as f64;
        each.chunks = each.chunks.max(chunks);
        self.fetched += cells * ceil_div(size, 4) as f64;
    }
}
