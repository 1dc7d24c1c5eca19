//! Which schedules a kernel can have, and the few that are worth compiling.

use crate::cost::Model;
use crate::footprint;
use crate::schedule::{Schedule, Split};
use crate::shape::{Limits, Refusal, refuse};
use crate::survey::{Axis, Survey, Variable};

const MOST_CANDIDATES: usize = 12;
const MOST_LANES: i128 = 128;
/// The most ops that a schedule is expected to write.
const MOST_SIZE: i128 = 60_000;

/// The invocations of a workgroup along two axes.
const BLOCKS: [[i128; 2]; 9] =
    [[32, 1], [64, 1], [128, 1], [256, 1], [32, 4], [32, 8], [16, 8], [16, 16], [8, 8]];

pub struct Choices<'a> {
    pub axes: &'a [Axis],
    pub survey: &'a Survey,
    pub limits: Limits,
}

impl Choices<'_> {
    /// Whether `schedule` fits the axes and the device.
    pub fn check(&self, schedule: &Schedule) -> Result<(), Refusal> {
        let (axes, survey) = (self.axes, self.survey);
        let cooperates = axes.iter().any(|it| it.is_local);
        let fits = schedule.splits.iter().enumerate().all(|(position, split)| {
            let is_first = schedule.splits[..position].iter().all(|it| it.axis != split.axis);
            is_first
                && axes
                    .get(split.axis)
                    .is_some_and(|it| split.tile() <= it.extent && it.is_local == cooperates)
        });
        let mut local = axes.iter().enumerate().filter(|it| it.1.is_local);
        if !fits || !local.all(|(position, axis)| schedule.tile(position) == axis.extent) {
            return refuse("its tile does not fit the kernel's axes");
        }
        let tiles = axes
            .iter()
            .enumerate()
            .map(|(at, it)| (it.extent + schedule.tile(at) - 1) / schedule.tile(at));
        let most = i128::from(self.limits.workgroups).pow(2).min(1 << 29);
        if schedule.threads() > self.limits.invocations.into()
            || tiles.fold(1, i128::saturating_mul) > most
        {
            return refuse("it has more invocations than the device allows");
        }
        let size = survey.length(schedule.unroll) * schedule.lanes();
        if schedule.lanes() > MOST_LANES || size > MOST_SIZE {
            return refuse("its code would be too long");
        }
        if schedule.is_staged {
            let staged = survey.accesses.iter().filter(|it| survey.can_stage(it));
            let bytes = staged.map(|access| {
                let (index, unit) = &access.steps[access.moving_step.unwrap_or(0)];
                let runs = footprint::runs(index, &|it| [schedule.staged_span(survey, it), 1]);
                (footprint::pitches(&runs)[runs.len()] * unit + 15) / 16 * 16
            });
            if cooperates
                || !(1..=self.limits.workgroup_bytes.into()).contains(&bytes.sum::<i128>())
            {
                return refuse("it has nothing to stage, or too much");
            }
        }
        Ok(())
    }

    /// The best by the cost model. The model is rough, so they differ in more than details.
    pub fn best(&self) -> Vec<Schedule> {
        let model = Model::new(self.axes, self.survey);
        let mut all = self.all();
        all.retain(|it| self.check(it).is_ok());
        let mut ranked: Vec<(f64, Schedule)> =
            all.into_iter().map(|it| (model.cycles(&it), it)).collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));

        let family = |it: &Schedule| {
            let splits = it.splits.iter().map(|split| (split.axis, split.outputs));
            let is_wide = it.splits.first().is_some_and(|first| first.threads >= 32);
            (it.is_staged, is_wide, splits.collect::<Vec<_>>())
        };
        let mut chosen: Vec<usize> = Vec::new();
        // The best of each kind and size first, and with whole warps along each axis. Then other tiles,
        // and then the best of the rest.
        let kinds =
            [MOST_LANES, 32, 16, 4].into_iter().flat_map(|most| [(true, most), (false, most)]);
        for kind in kinds {
            let is_of = |it: &(f64, Schedule)| it.1.is_staged == kind.0 && it.1.lanes() <= kind.1;
            let best =
                ranked.iter().position(is_of).filter(|&rank| ranked[rank].0 < 4.0 * ranked[0].0);
            chosen.extend(best.filter(|rank| !chosen.contains(rank)));
        }
        for axis in 0..self.axes.len() {
            let is_wide = |split: &Split| split.axis == axis && split.threads >= 32;
            let best = ranked.iter().position(|it| it.1.splits.first().is_some_and(is_wide));
            let is_near = |rank: &usize| ranked[*rank].0 < 6.0 * ranked[0].0;
            let has_room = chosen.len() < MOST_CANDIDATES;
            chosen.extend(best.filter(|rank| has_room && is_near(rank) && !chosen.contains(rank)));
        }
        for differs_in_family in [true, false] {
            for (rank, (cycles, schedule)) in ranked.iter().enumerate() {
                let is_like = |&other: &usize| {
                    other == rank
                        || differs_in_family && family(&ranked[other].1) == family(schedule)
                };
                if chosen.len() < MOST_CANDIDATES
                    && *cycles < 4.0 * ranked[0].0
                    && !chosen.iter().any(is_like)
                {
                    chosen.push(rank);
                }
            }
        }
        chosen.sort();
        chosen.into_iter().map(|rank| ranked[rank].1.clone()).collect()
    }

    fn all(&self) -> Vec<Schedule> {
        let mut unrolls: Vec<i128> = Vec::new();
        let factors =
            |unroll| self.survey.loops.iter().map(|it| it.factor(unroll)).collect::<Vec<_>>();
        // Whole iterations of the main loop, too, where those are long.
        let inner = self.survey.main_loop().map_or(1, |it| it.inner_steps);
        for unroll in [4, 8, 16, 32, 64, inner, 4 * inner, 8 * inner] {
            if unroll > 1
                && unroll <= 256
                && unrolls.iter().all(|&it| factors(it) != factors(unroll))
            {
                unrolls.push(unroll);
            }
        }
        let tilings =
            if self.axes.iter().any(|it| it.is_local) { self.merged() } else { self.tiled() };
        let mut all = Vec::new();
        for splits in tilings {
            for (&unroll, is_staged) in unrolls.iter().flat_map(|it| [(it, false), (it, true)]) {
                all.push(Schedule { splits: splits.clone(), unroll, is_staged });
            }
        }
        all
    }

    /// The old workgroup, with fewer invocations that each do several's share.
    fn merged(&self) -> Vec<Vec<Split>> {
        let local = self.axes.iter().enumerate().filter(|it| it.1.is_local);
        let whole = local.map(|(axis, it)| Split { axis, threads: it.extent, outputs: 1 });
        let whole: Vec<Split> = whole.collect();
        let last = whole.len() - 1;
        let shares = [1, 2, 4, 8].into_iter().filter(|share| whole[last].threads % share == 0);
        let merged = shares.map(|outputs| {
            let mut splits = whole.clone();
            splits[last] = Split { threads: whole[last].threads / outputs, outputs, ..whole[last] };
            splits
        });
        merged.collect()
    }

    fn tiled(&self) -> Vec<Vec<Split>> {
        let mut axes: Vec<usize> = (0..self.axes.len()).collect();
        axes.sort_by_key(|&axis| -self.axes[axis].extent);
        axes.truncate(4);
        // Neighbours should lie along an axis on which some access is dense, if there is one.
        let is_dense = |&axis: &usize| {
            let mut accesses = self.survey.accesses.iter();
            accesses
                .any(|it| (1..=16).contains(&it.address().coefficient(Variable::Axis(axis)).abs()))
        };
        let mut firsts: Vec<usize> = axes.iter().copied().filter(is_dense).collect();
        firsts.extend(axes.first().filter(|it| !firsts.contains(it)));

        let mut tilings = Vec::new();
        for &x in &firsts {
            let others = axes.iter().filter(|&&y| y != x).map(Some);
            for y in others.chain([None]) {
                for [across, down] in BLOCKS.into_iter().filter(|it| y.is_some() || it[1] == 1) {
                    let heights: &[i128] = if y.is_some() { &[1, 2, 4, 8, 16] } else { &[1] };
                    for (wide, &high) in [1, 2, 4, 8]
                        .into_iter()
                        .flat_map(|it| heights.iter().map(move |high| (it, high)))
                    {
                        let second =
                            y.map(|&y| self.split(y, down, high)).filter(|it| it.tile() > 1);
                        tilings.push(
                            [self.split(x, across, wide)].into_iter().chain(second).collect(),
                        );
                    }
                }
            }
        }
        tilings.sort_by_key(|splits: &Vec<Split>| {
            splits.iter().map(|it| (it.axis, it.threads, it.outputs)).collect::<Vec<_>>()
        });
        tilings.dedup();
        tilings
    }

    /// As near to these as fits the axis.
    fn split(&self, axis: usize, threads: i128, outputs: i128) -> Split {
        let extent = self.axes[axis].extent;
        let outputs = outputs.min(extent);
        let tiles = (extent + threads * outputs - 1) / (threads * outputs);
        // A short axis is shared evenly, as the last tile would else repeat most of another.
        let even = (extent + tiles * outputs - 1) / (tiles * outputs);
        let threads = if tiles <= 3 { even } else { threads };
        Split { axis, threads: threads.min(extent / outputs), outputs }
    }
}
