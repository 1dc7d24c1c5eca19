//! Writes one loop for all lanes.
//!
//! 1. A *dry* iteration on unknowns finds the induction variables. In a second they are formulas of
//!    the count, and bisection finds up to which count ranges rule out every way out of the loop.
//! 2. The iterations that every lane is sure to make become a new loop, several in each of its own.
//!    Ranges decide the old loop's test there. If it is staged, a loop over the chunks lies around that.
//! 3. The rest are written out one by one, until no lane goes on or a known bound is reached. So is a
//!    loop with no count.
//!
//! ```text
//! for (i = t; i < 1000; i += 64)          t in 0..64, unrolled 4 times
//!     for (k = 0; k < 3; k++) { i = t + 256*k, and + 64, + 128, + 192 }
//!     i = t + 768,  t + 832,  t + 896,  and t + 960 where t < 40
//! ```

use std::collections::BTreeSet;

use cera_ir::index::{Cond, Poly, Range, Source, Substitution};
use cera_ir::{Kind, OpId, RegionId, Value};
use naga::BuiltIn;

use super::Emitter;
use super::control::Passed;
use super::values::Known;
use crate::shape::{Refusal, refuse};

/// The most iterations that one run looks at.
const MOST_ITERATIONS: usize = 4000;

/// An iteration that has been thrown away.
struct Dry {
    heads: Passed,
    /// It is empty if no lane repeats.
    nexts: Passed,
    count: Poly,
    /// When some lane leaves the loop.
    exits: Cond,
}

/// What dry iterations show.
struct Counting {
    /// The iterations that every lane makes.
    trips: i128,
    /// For each carried value, what an iteration adds to it, if that is one number.
    steps: Vec<Option<i128>>,
}

/// A counted loop that is being written.
struct Rolling<'a> {
    op: OpId,
    body: RegionId,
    /// How many iterations are written out in a row.
    factor: i128,
    counting: &'a Counting,
}

impl Emitter<'_> {
    pub(super) fn repeat(&mut self, op: OpId, body: RegionId) -> Result<(), Refusal> {
        let undisguised = self.disguise_products(op);
        let outcome = self.write_loop(op, body);
        undisguised.into_iter().for_each(|(value, lanes)| self.values[value.index()] = lanes);
        outcome
    }

    fn write_loop(&mut self, op: OpId, body: RegionId) -> Result<(), Refusal> {
        let starts = self.nest.carried(op).iter().map(|it| self.operand(it.start));
        let mut heads: Passed = starts.collect::<Result<_, _>>()?;
        if let Some((_, component)) = self.given.striding.filter(|it| it.0 == op) {
            for (lane, head) in heads[0].iter_mut().enumerate() {
                let Known::Int(start, _) = head else { unreachable!("it is a counter") };
                *start = self.built_in(BuiltIn::GlobalInvocationId, component, lane)?;
            }
            return self.iterate(op, body, heads, 0.into()).map(drop);
        }
        self.disguise_starts(op, &mut heads);
        let (mut made, mut sure) = (0, 0);
        let counting = self.count(op, body, &heads)?;
        if let (Some(Counting { steps, .. }), [lanes]) = (&counting, &heads[..])
            && let ([Some(step)], [Known::Int(start, _)]) = (&steps[..], &lanes[..])
        {
            self.record_stride(op, start, *step);
        }
        if let Some(counting) = counting.filter(|it| it.trips > 1) {
            let plan = self.plan.filter(|_| !self.is_dry);
            let rolling = Rolling {
                op,
                body,
                factor: plan.map_or(1, |plan| plan.factor(op)),
                counting: &counting,
            };
            sure = counting.trips;
            let staged = plan.filter(|plan| {
                plan.copies.iter().any(|it| it.main == Some(op))
                    && plan.survey.loop_of(op).is_some_and(|it| it.trips == sure)
            });
            if let Some(size) = staged.map(|plan| plan.chunk(op)) {
                (heads, made) = self.stage_loop(&rolling, heads, size)?;
            }
            if sure - made >= 2 * rolling.factor {
                let count = (sure - made) / rolling.factor * rolling.factor;
                heads = self.sure_iterations(&rolling, heads, &made.into(), count)?;
                made += count;
            }
        }
        let bound = self.given.lengths.get(&op).copied();
        for count in made..=sure + self.given.patience {
            if count == sure {
                self.end_staging(op);
            }
            match self.iterate(op, body, heads, count.into())? {
                Some(next) if bound.is_none_or(|bound| count + 1 < bound) => heads = next,
                _ => {
                    self.end_staging(op);
                    if !self.is_dry {
                        self.recorder.end(op, count + 1, (count - sure).max(0));
                    }
                    return Ok(());
                }
            }
        }
        refuse("a loop has no count that the shape fixes")
    }

    fn iterate(
        &mut self,
        op: OpId,
        body: RegionId,
        heads: Passed,
        count: Poly,
    ) -> Result<Option<Passed>, Refusal> {
        for (carried, lanes) in self.nest.carried(op).iter().zip(heads) {
            self.values[carried.value.index()] = lanes;
        }
        self.counts.insert(op, count);
        self.iterations += 1;
        if self.iterations > MOST_ITERATIONS {
            return refuse("its code would be too long");
        }
        self.region(body)
    }

    /// Runs an iteration only to see what comes of it. `head` may tell a carried value, given its
    /// position, the lane and a count below `counts`. The others are unknowns.
    fn dry(
        &mut self,
        (op, body): (OpId, RegionId),
        counts: i128,
        head: &dyn Fn(usize, usize, &Poly) -> Option<Known>,
    ) -> Result<Dry, Refusal> {
        self.recorder.tally(&self.out, !self.is_dry);
        let types = self.nest.carried(op).iter().map(|it| self.nest[it.value].ty);
        let zeros: Vec<Value> = types.map(|ty| self.out.code.builder.zero(ty)).collect();
        let open = self.out.code.begin_loop(counts, &zeros);
        let count = self.out.atom(open.count, Range::new(0, counts - 1));
        let heads = open.heads.iter().enumerate().map(|(position, &unknown)| {
            let unknown = self.out.known(unknown);
            let lanes = 0..self.lanes.len();
            lanes.map(|lane| head(position, lane, &count).unwrap_or(unknown.clone())).collect()
        });
        let heads: Passed = heads.collect();

        let masks = std::mem::replace(&mut self.masks, vec![Cond::TRUE; self.lanes.len()]);
        let (waiting, held) = (self.arrivals.len(), self.held.clone());
        let was_dry = std::mem::replace(&mut self.is_dry, true);
        let nexts = self.iterate(op, body, heads.clone(), count.clone())?;
        self.out.code.discard_loop(open);
        self.recorder.tally(&self.out, false);
        let exits = self.out.terms.any(self.arrivals.drain(waiting..).flat_map(|it| it.masks));
        (self.masks, self.held, self.is_dry) = (masks, held, was_dry);
        Ok(Dry { heads, nexts: nexts.unwrap_or_default(), count, exits })
    }

    fn count(
        &mut self,
        op: OpId,
        body: RegionId,
        starts: &Passed,
    ) -> Result<Option<Counting>, Refusal> {
        let (nest, mut has_barrier) = (self.nest, false);
        nest.walk(body, &mut |inner| {
            has_barrier |= matches!(nest[inner].kind, Kind::Barrier { .. })
        });
        if has_barrier {
            return Ok(None);
        }
        let Dry { heads, nexts, .. } = self.dry((op, body), 1, &|_, _, _| None)?;
        let steps = heads.iter().zip(&nexts).map(|(heads, nexts)| {
            let mut steps = heads.iter().zip(nexts).map(|pair| match pair {
                (Known::Int(head, _), Known::Int(next, _)) => (next - head).constant(),
                _ => None,
            });
            let first = steps.next()??;
            steps.all(|step| step == Some(first)).then_some(first)
        });
        let steps: Vec<Option<i128>> = steps.collect();

        // The count may go only so far that the variable which ends the loop is seen not to wrap.
        let sizes: BTreeSet<i128> = steps.iter().flatten().map(|step| step.abs()).collect();
        for most in sizes.into_iter().filter(|&size| size > 0).map(|size| (1 << 28) / size) {
            let formula = |position: usize, lane: usize, count: &Poly| match &starts[position][lane]
            {
                Known::Int(start, ty) => Some(Known::Int(start + count * steps[position]?, *ty)),
                _ => None,
            };
            let trips = self.sure_trips((op, body), most, &formula)?;
            if trips > 0 {
                return Ok(Some(Counting { trips, steps }));
            }
        }
        Ok(None)
    }

    /// How many iterations, of `most`, no lane can leave the loop in.
    fn sure_trips(
        &mut self,
        code: (OpId, RegionId),
        most: i128,
        head: &dyn Fn(usize, usize, &Poly) -> Option<Known>,
    ) -> Result<i128, Refusal> {
        let Dry { count, exits, .. } = self.dry(code, most.max(2), head)?;
        let (terms, count) = (&mut self.out.terms, count.as_atom().expect("it has several values"));
        let (mut sure, mut unsure) = (0, most);
        while sure + 1 < unsure {
            let trips = (sure + unsure) / 2;
            let early = terms.free(Source::Data, Range::new(0, trips - 1));
            let mut early = Substitution::of([(count, early.into())]);
            *(if early.cond(terms, exits) == Cond::FALSE { &mut sure } else { &mut unsure }) =
                trips;
        }
        Ok(sure)
    }

    /// Writes the whole chunks of `size` iterations, and leaves the last in workgroup memory for the
    /// rest. Gives what they carry on, and how many they are.
    fn stage_loop(
        &mut self,
        rolling: &Rolling,
        heads: Passed,
        size: i128,
    ) -> Result<(Passed, i128), Refusal> {
        let trips = rolling.counting.trips;
        self.begin_staging(Some(rolling.op), trips);
        if size == trips {
            return Ok((heads, 0));
        }
        let heads =
            self.roll(rolling, heads, [trips / size, size], &mut |this, heads, chunk| {
                let fetched = this.begin_chunk(chunk, size);
                let heads = this.sure_iterations(rolling, heads, &(chunk * size), size)?;
                this.end_chunk(&fetched, size);
                Ok(heads)
            })?;
        Ok((heads, trips / size * size))
    }

    /// Writes `count` sure iterations from number `first` on. The factor divides `count`.
    fn sure_iterations(
        &mut self,
        rolling: &Rolling,
        mut heads: Passed,
        first: &Poly,
        count: i128,
    ) -> Result<Passed, Refusal> {
        let &Rolling { op, body, factor, .. } = rolling;
        if count > factor {
            return self.roll(
                rolling,
                heads,
                [count / factor, factor],
                &mut |this, heads, round| {
                    let heads =
                        this.sure_iterations(rolling, heads, &(first + round * factor), factor)?;
                    if this.plan.is_some_and(|it| it.schedule.is_fenced) {
                        this.out.code.fence();
                    }
                    Ok(heads)
                },
            );
        }
        let (masks, waiting) = (self.masks.clone(), self.arrivals.len());
        for position in 0..count {
            match self.iterate(op, body, heads, first + position)? {
                Some(next) if self.arrivals.len() == waiting => heads = next,
                _ => return refuse("a loop's counter may wrap around"),
            }
            self.masks.clone_from(&masks);
        }
        Ok(heads)
    }

    /// Writes a new loop of so many `rounds`, in each of which `round` makes `size` iterations.
    fn roll(
        &mut self,
        Rolling { op, counting: Counting { trips, steps }, .. }: &Rolling,
        starts: Passed,
        [rounds, size]: [i128; 2],
        round: &mut dyn FnMut(&mut Self, Passed, &Poly) -> Result<Passed, Refusal>,
    ) -> Result<Passed, Refusal> {
        self.expect_whole_vectors()?;
        let first = self.pack(&starts, steps);
        let open = self.out.code.begin_loop(rounds, &first);
        let number = self.out.atom(open.count, Range::new(0, rounds - 1));
        let heads = self.unpack(&open.heads, &starts, steps, &(&number * size));
        let is_recorded = !self.is_dry && self.plan.is_none();
        if is_recorded {
            self.recorder.enter(&self.out, *op, &number, *trips, &first);
        }
        let heads = round(self, heads, &number)?;
        self.expect_whole_vectors()?;
        if is_recorded {
            self.recorder.leave(&self.out);
        }
        let nexts = self.pack(&heads, steps);
        let results = self.out.code.end_loop(open, nexts);
        Ok(self.unpack(&results, &starts, steps, &(rounds * size).into()))
    }

    /// What the new loop carries: all but induction variables, and the held elements.
    fn pack(&mut self, heads: &Passed, steps: &[Option<i128>]) -> Vec<Value> {
        let carried = heads.iter().zip(steps).filter(|it| it.1.is_none()).map(|it| it.0);
        let all = carried.chain(self.held.iter().map(|it| &it.1)).flatten();
        all.map(|known| self.out.value(known)).collect()
    }

    /// The reverse of [`pack`](Self::pack), after `count` iterations.
    fn unpack(
        &mut self,
        packed: &[Value],
        starts: &Passed,
        steps: &[Option<i128>],
        count: &Poly,
    ) -> Passed {
        let mut packed = packed.iter().copied();
        let mut next = |out: &mut super::Values| out.known(packed.next().expect("it was packed"));
        let heads = starts.iter().zip(steps).map(|(lanes, step)| {
            let lanes = lanes.iter().map(|start| match (start, step) {
                (Known::Int(start, ty), Some(step)) => Known::Int(start + count * *step, *ty),
                _ => next(&mut self.out),
            });
            lanes.collect()
        });
        let heads = heads.collect();
        for known in self.held.iter_mut().flat_map(|it| &mut it.1) {
            *known = next(&mut self.out);
        }
        heads
    }
}
