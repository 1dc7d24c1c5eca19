//! Which schedules a kernel can have, and the few that are worth compiling.
//!
//! 1. A *family* is a choice of axes, of the outputs along each, and of the moves. Each is costed with a
//!    few usual workgroups.
//! 2. In the best families, hill climbing finds the workgroup and the unrolling, which decide how
//!    evenly the tiles fill the GPU.
//! 3. The cost model is rough, so the candidates are picked to differ: each that has been picked
//!    makes those like it dearer.

use std::collections::HashMap;

use crate::cost;
use crate::footprint::ceil_div;
use crate::plan::{Plans, WIDTH};
use crate::schedule::{Schedule, Split};
use crate::shape::{Limits, Refusal, refuse};
use crate::survey::{Linear, Space, Variable};
use crate::work::{Model, WARP, Work};

const MOST_CANDIDATES: usize = 12;
const MOST_LANES: i128 = 128;
/// The most ops that a schedule is expected to write, and the most words that it loads in a row. No
/// longer code has won, and NVIDIA's compiler takes seconds over it or fails, which loses the device.
const LONGEST: i128 = 9_000;
const MOST_LOADED: f64 = 400.0;
/// The families whose members are searched.
const FAMILIES: usize = 16;
/// The schedules that the candidates are picked from.
const POOL: usize = 400;

/// The invocations of a workgroup along two axes.
const BLOCKS: [[i128; 2]; 5] = [[32, 1], [128, 1], [32, 4], [16, 16], [8, 8]];
const THREADS: [i128; 16] = [1, 2, 4, 6, 8, 10, 12, 14, 16, 20, 24, 32, 64, 128, 256, 512];

pub struct Choices<'a> {
    pub space: &'a Space,
    pub limits: Limits,
}

/// What the members of a family agree in.
fn family(schedule: &Schedule) -> ([bool; 3], Vec<(usize, i128, i128)>) {
    let splits = schedule.splits.iter().map(|it| (it.axis, it.outputs, it.run));
    ([schedule.is_staged(), schedule.is_fenced, schedule.has_interior], splits.collect())
}

/// About how many doublings and other moves lie between two schedules.
fn distance(a: &Schedule, b: &Schedule, axes: usize) -> f64 {
    let doublings = |a: i128, b: i128| (a as f64 / b as f64).log2().abs();
    let splits = (0..axes).map(|axis| {
        let (a, b) = (a.split(axis), b.split(axis));
        doublings(a.threads, b.threads)
            + doublings(a.outputs, b.outputs)
            + f64::from(a.run != b.run)
    });
    let moves = family(a).0.into_iter().zip(family(b).0).filter(|it| it.0 != it.1).count();
    let is_turned = a.splits.first().map(|it| it.axis) != b.splits.first().map(|it| it.axis);
    let chunk = |it: &Schedule| it.unroll * it.staged.max(1);
    splits.sum::<f64>()
        + doublings(a.threads(), b.threads())
        + (doublings(a.unroll, b.unroll) + doublings(chunk(a), chunk(b))) / 2.0
        + (moves + usize::from(is_turned)) as f64
}

impl<'a> Choices<'a> {
    fn cooperates(&self) -> bool {
        self.space.whole.axes.iter().any(|it| it.is_local)
    }

    /// What `schedule` comes to, if it fits the axes and the device.
    pub fn plans(&self, schedule: &'a Schedule) -> Result<Plans<'a>, Refusal> {
        self.weigh(schedule, &Model::new(self.space)).map(|(plans, _)| plans)
    }

    /// The same, and the work that it does.
    fn weigh(&self, schedule: &'a Schedule, model: &Model) -> Result<(Plans<'a>, Work), Refusal> {
        let (axes, cooperates) = (&self.space.whole.axes, self.cooperates());
        let fits = schedule.splits.iter().enumerate().all(|(position, split)| {
            let is_first = schedule.splits[..position].iter().all(|it| it.axis != split.axis);
            is_first
                && axes
                    .get(split.axis)
                    .is_some_and(|it| split.tile() <= it.extent && it.is_local == cooperates)
        });
        let mut local = axes.iter().enumerate().filter(|it| it.1.is_local);
        if !fits || !local.all(|(at, axis)| schedule.split(at).tile() == axis.extent) {
            return refuse("its tile does not fit the kernel's axes");
        } else if schedule.threads() > self.limits.invocations.into() {
            return refuse("it has more invocations than the device allows");
        }
        let Some(plans) = Plans::new(self.space, schedule) else {
            return refuse("no tile lies in the interior");
        };
        if plans.whole.workgroups() > i128::from(self.limits.workgroups).pow(2).min(1 << 29) {
            return refuse("it has more workgroups than the device allows");
        }
        if schedule.lanes() > MOST_LANES
            || plans.iter().map(|it| it.length().min(1 << 40)).sum::<i128>() > LONGEST
        {
            return refuse("its code would be too long");
        }
        if schedule.is_fenced && (schedule.is_staged() || plans.iter().all(|it| !it.has_loop())) {
            return refuse("it has no loop to fence");
        }
        let has_room = (1..=self.limits.workgroup_bytes.into()).contains(&plans.staged_bytes());
        if schedule.is_staged() && (cooperates || !has_room) {
            return refuse("it has nothing to stage, or too much");
        }
        let work = model.work(&plans);
        if work.loaded > MOST_LOADED {
            return refuse("it loads too many words in a row");
        }
        Ok((plans, work))
    }

    /// The best guess first.
    pub fn best(&self) -> Vec<Schedule> {
        let (mut pool, mut picked) = (self.ranked(), Vec::new());
        let least = pool.first().map_or(0.0, |it| it.0);
        pool.retain(|it| it.0 < 3.0 * least);
        while picked.len() < MOST_CANDIDATES
            && let Some(at) = (0..pool.len()).min_by(|&a, &b| pool[a].0.total_cmp(&pool[b].0))
        {
            let (_, best) = pool.remove(at);
            for (cost, other) in &mut pool {
                *cost *=
                    1.0 + 0.6 * (-distance(&best, other, self.space.whole.axes.len()) / 1.5).exp2();
            }
            picked.push(best);
        }
        picked
    }

    /// The best that the search has met, with their costs.
    fn ranked(&self) -> Vec<(f64, Schedule)> {
        let (model, mut known) = (Model::new(self.space), HashMap::new());
        let mut cycles = |schedule: &Schedule| {
            *known.entry(schedule.clone()).or_insert_with(|| {
                let weighed = Choices { ..*self }.weigh(schedule, &model);
                weighed.map_or(f64::INFINITY, |(_, work)| cost::cycles(&work))
            })
        };
        let mut ranked: Vec<_> = self.starts().into_iter().map(|it| (cycles(&it), it)).collect();
        ranked.retain(|it| it.0.is_finite());
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut families = std::collections::HashSet::new();
        ranked.retain(|it| families.len() < FAMILIES && families.insert(family(&it.1)));
        for best in &mut ranked {
            loop {
                let near = self.neighbours(&best.1).into_iter().map(|it| (cycles(&it), it));
                match near.min_by(|a, b| a.0.total_cmp(&b.0)) {
                    Some(better) if better.0 < best.0 => *best = better,
                    _ => break,
                }
            }
        }
        let met = known.into_iter().map(|(schedule, cost)| (cost, schedule));
        let mut met: Vec<_> = met.filter(|it| it.0.is_finite()).collect();
        met.sort_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.cmp(&b.1)));
        met.truncate(POOL);
        met
    }

    /// The numbers of steps to write out that give different code.
    fn unrolls(&self) -> Vec<i128> {
        let parts = [&self.space.whole].into_iter().chain(&self.space.interior);
        let loops: Vec<_> = parts.flat_map(|it| &it.survey.loops).collect();
        // Whole iterations of the longest loop, too.
        let inner = loops.iter().max_by_key(|it| it.steps()).map_or(1, |it| it.inner_steps);
        let mut unrolls: Vec<i128> =
            (0..8).flat_map(|power| [4 << power, inner << power]).collect();
        unrolls.extend([12, 24].map(|it| it * inner));
        unrolls.retain(|&it| (2..=256).contains(&it) && (it < inner || it % inner == 0));
        unrolls.extend(loops.iter().map(|it| it.steps()).filter(|it| (2..=256).contains(it)));
        unrolls.sort();
        unrolls
            .dedup_by_key(|&mut unroll| Vec::from_iter(loops.iter().map(|it| it.factor(unroll))));
        unrolls
    }

    /// The members of its family that differ from `schedule` by a step or two.
    fn neighbours(&self, schedule: &Schedule) -> Vec<Schedule> {
        let mut unrolls = self.unrolls();
        unrolls.retain(|it| (schedule.unroll / 3..=schedule.unroll * 3).contains(it));
        let mut near: Vec<Schedule> =
            unrolls.into_iter().map(|unroll| Schedule { unroll, ..schedule.clone() }).collect();
        let Schedule { staged, unroll, .. } = *schedule;
        let is_looped =
            self.space.whole.survey.loops.iter().any(|it| it.trips > staged * it.factor(unroll));
        let deeper = [(2 * staged, unroll), (2 * staged, unroll / 2)]
            .into_iter()
            .filter(|it| staged > 0 && is_looped && it.1 > 1);
        let shallower =
            [(staged / 2, unroll), (staged / 2, 2 * unroll)].into_iter().filter(|it| it.0 > 0);
        near.extend(deeper.chain(shallower).map(|(staged, unroll)| Schedule {
            staged,
            unroll,
            ..schedule.clone()
        }));
        if self.cooperates() {
            return near;
        }
        let with = |position: usize, threads: i128, schedule: &Schedule| {
            let mut other = schedule.clone();
            other.splits[position] = self.fitted(Split { threads, ..other.splits[position] });
            other
        };
        for (position, split) in schedule.splits.iter().enumerate() {
            let within = split.threads / 2..=split.threads * 2;
            for threads in THREADS.into_iter().filter(|it| within.contains(it)) {
                let other = with(position, threads, schedule);
                // Also with about as many invocations as before.
                if let Some(second) = schedule.splits.get(usize::from(position == 0)) {
                    let even = THREADS
                        .into_iter()
                        .rfind(|it| it * threads <= split.threads * second.threads);
                    near.extend(even.map(|it| with(usize::from(position == 0), it, &other)));
                }
                near.push(other);
            }
        }
        near
    }

    /// Some members of each family.
    fn starts(&self) -> Vec<Schedule> {
        let (mut starts, unrolls) = (Vec::new(), self.unrolls());
        let parts = || [&self.space.whole].into_iter().chain(&self.space.interior);
        let can_stage = parts().flat_map(|it| &it.survey.accesses).any(|it| it.can_stage);
        let both = |has_choice: bool| [false, true].into_iter().take(1 + usize::from(has_choice));
        for splits in if self.cooperates() { self.merged() } else { self.tiled() } {
            let lanes: i128 = splits.iter().map(|it| it.outputs).product();
            // The more lanes, the fewer steps give the loads time to arrive.
            let steps = (768 / lanes).clamp(9, 64);
            let at_most = |steps| {
                unrolls.iter().rfind(|&&it| it <= steps).or(unrolls.first()).map_or(1, |it| *it)
            };
            for has_interior in both(self.space.interior.is_some()) {
                let (splits, unroll) = (splits.clone(), at_most(steps));
                let direct = Schedule { splits, unroll, staged: 0, is_fenced: false, has_interior };
                starts.extend(can_stage.then(|| Schedule {
                    staged: 1,
                    unroll: at_most(steps.min(16)),
                    ..direct.clone()
                }));
                starts
                    .extend((lanes <= 16).then(|| Schedule { is_fenced: true, ..direct.clone() }));
                starts.extend(
                    (lanes == 1).then(|| Schedule { unroll: at_most(4), ..direct.clone() }),
                );
                starts.push(direct);
            }
        }
        starts
    }

    /// The old workgroup, with fewer invocations that each do several's share.
    fn merged(&self) -> Vec<Vec<Split>> {
        let mut tilings = vec![Vec::new()];
        for (axis, it) in self.space.whole.axes.iter().enumerate().filter(|it| it.1.is_local) {
            let shares =
                [(1, 1), (2, 1), (4, 1), (4, WIDTH), (8, 1), (8, WIDTH), (16, 1)].into_iter();
            let shares = shares.filter(|(outputs, _)| it.extent % outputs == 0);
            let splits = shares.map(|(outputs, run)| Split {
                axis,
                threads: it.extent / outputs,
                outputs,
                run,
            });
            let longer =
                |split| tilings.iter().map(move |it: &Vec<Split>| [&it[..], &[split]].concat());
            tilings = splits.flat_map(longer).collect();
        }
        tilings
    }

    fn tiled(&self) -> Vec<Vec<Split>> {
        let all = &self.space.whole.axes;
        let survey = &self.space.interior.as_ref().unwrap_or(&self.space.whole).survey;
        let mut axes: Vec<usize> = (0..all.len()).collect();
        axes.sort_by_key(|&axis| -all[axis].extent);
        axes.truncate(4);
        let addresses: Vec<Linear> = survey.accesses.iter().map(|it| it.address()).collect();
        // Neighbours should lie along an axis on which some access is dense, if there is one.
        let is_dense = |&axis: &usize| {
            addresses
                .iter()
                .any(|it| (1..=16).contains(&it.coefficient(Variable::Axis(axis)).abs()))
        };
        // Along an axis on which a loop slides, outputs that lie side by side share their loads.
        let slides = |axis: usize| {
            addresses.iter().any(|it| {
                let step = it.coefficient(Variable::Axis(axis)).abs();
                let mut counts = it.terms.iter().filter(|it| matches!(it.0, Variable::Count(_)));
                step > 0
                    && (it.is_guess || counts.any(|it| (step / 4..=step).contains(&it.1.abs())))
            })
        };
        let mut firsts: Vec<usize> = axes.iter().copied().filter(is_dense).collect();
        firsts.extend(axes.first().filter(|_| firsts.is_empty()));

        let mut tilings = Vec::new();
        for &x in &firsts {
            let widths = [(1, 1), (2, 1), (2, 2), (4, 1), (4, WIDTH), (8, 1), (8, WIDTH)];
            for ((wide, run), [across, down]) in
                widths.into_iter().flat_map(|it| BLOCKS.map(|block| (it, block)))
            {
                let first = self.fitted(Split { axis: x, threads: across, outputs: wide, run });
                tilings.extend((down == 1).then(|| vec![first]));
                for (&y, high) in axes
                    .iter()
                    .filter(|&&y| y != x)
                    .flat_map(|y| [1, 2, 4, 6, 8, 12, 16].map(|it| (y, it)))
                {
                    let run = if high % WIDTH == 0 && !slides(y) { WIDTH } else { high };
                    let second = self.fitted(Split { axis: y, threads: down, outputs: high, run });
                    tilings.extend((second.tile() > 1).then(|| vec![first, second]));
                    // A short first axis leaves room for a third.
                    if first.threads < across && first.threads < WARP / 2 {
                        let third = |&axis: &usize| {
                            self.fitted(Split {
                                axis,
                                threads: ceil_div(across, first.threads),
                                outputs: 1,
                                run: 1,
                            })
                        };
                        let thirds = axes.iter().filter(|&&z| z != x && z != y).map(third);
                        tilings.extend(thirds.map(|third| vec![first, third, second]));
                    }
                }
            }
        }
        tilings
    }

    /// As near to `split` as fits its axis.
    fn fitted(&self, Split { axis, threads, outputs, run }: Split) -> Split {
        let extent = self.space.whole.axes[axis].extent;
        let (outputs, run) = if outputs > extent { (extent, extent) } else { (outputs, run) };
        let tiles = ceil_div(extent, threads * outputs);
        // A short axis is shared evenly, as the last tile would else repeat most of another.
        let threads = if tiles <= 3 { ceil_div(extent, tiles * outputs) } else { threads };
        let threads =
            if threads * outputs > extent { ceil_div(extent, 2 * outputs) } else { threads };
        Split { axis, threads, outputs, run }
    }
}
