//! Writes one loop for all lanes.
//!
//! 1. A *dry* iteration on unknowns finds the induction variables, and the end of the count.
//! 2. The iterations that every lane is sure to make become a new loop, several in each of its own.
//!    Ranges decide the old loop's test there.
//! 3. The rest are written out one by one, until no lane goes on. So is a loop with no count.
//!
//! ```text
//! for (i = t; i < 1000; i += 64)          t in 0..64, unrolled 4 times
//!     for (k = 0; k < 3; k++) { i = t + 256*k, and + 64, + 128, + 192 }
//!     i = t + 768,  t + 832,  t + 896,  and t + 960 where t < 40
//! ```

use cera_ir::index::{Poly, Range};
use cera_ir::{Kind, OpId, RegionId, Value};
use naga::BinaryOperator;

use super::Emitter;
use super::control::Passed;
use super::values::Known;
use crate::shape::{Refusal, refuse};

/// The most iterations that are written out beyond those that are sure.
const MOST_UNSURE: i128 = 64;

/// What a dry iteration shows.
struct Counting {
    /// The iterations that every lane makes.
    trips: i128,
    /// For each carried value, what an iteration adds to it, if that is one number.
    steps: Vec<Option<i128>>,
}

impl Emitter<'_> {
    pub(super) fn repeat(&mut self, op: OpId, body: RegionId) -> Result<(), Refusal> {
        let starts = self.nest.carried(op).iter().map(|it| self.operand(it.start));
        let mut heads: Passed = starts.collect::<Result<_, _>>()?;
        let (mut made, mut sure) = (0, 0);
        if let Some(counting) = self.count(op, body, &heads)?.filter(|it| it.trips > 1) {
            let known = self.plan.and_then(|plan| Some((plan, plan.survey.loop_of(op)?)));
            let factor = known
                .filter(|_| !self.is_dry)
                .map_or(1, |(plan, it)| it.factor(plan.schedule.unroll));
            let is_staged = known.is_some_and(|(plan, it)| {
                let is_main = plan.survey.main_loop().is_some_and(|main| main.op == op);
                plan.schedule.is_staged && is_main && counting.trips == it.trips && !self.is_dry
            });
            sure = counting.trips;
            if is_staged || sure >= 2 * factor {
                heads = self.roll(op, body, heads, &counting, factor, is_staged)?;
                made = sure / factor * factor;
            }
        }
        for count in made..=sure + MOST_UNSURE {
            match self.iterate(op, body, heads, count.into())? {
                Some(next) => heads = next,
                None => return Ok(()),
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
        self.region(body)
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
        let Some(counted) = nest.counted(op).filter(|_| !has_barrier) else { return Ok(None) };

        self.recorder.tally(&self.out, !self.is_dry);
        let types = nest.carried(op).iter().map(|it| nest[it.value].ty);
        let zeros: Vec<Value> = types.map(|ty| self.out.code.builder.zero(ty)).collect();
        let open = self.out.code.begin_loop(1, &zeros);
        let heads: Passed =
            open.heads.iter().map(|&it| vec![self.out.known(it); self.lanes.len()]).collect();
        let saved = (self.masks.clone(), self.arrivals.len(), self.held.clone());
        let was_dry = std::mem::replace(&mut self.is_dry, true);
        let nexts = self.iterate(op, body, heads.clone(), 0.into())?;
        self.out.code.discard_loop(open);
        self.recorder.tally(&self.out, false);
        self.arrivals.truncate(saved.1);
        (self.masks, self.held, self.is_dry) = (saved.0, saved.2, was_dry);
        let Some(nexts) = nexts else { return Ok(None) };

        let steps = heads.iter().zip(&nexts).map(|(heads, nexts)| {
            let mut steps = heads.iter().zip(nexts).map(|pair| match pair {
                (Known::Int(head, _), Known::Int(next, _)) => (next - head).constant(),
                _ => None,
            });
            let first = steps.next()??;
            steps.all(|step| step == Some(first)).then_some(first)
        });
        let steps: Vec<Option<i128>> = steps.collect();
        let (rises, includes_end) = match counted.test {
            BinaryOperator::Less => (true, false),
            BinaryOperator::LessEqual => (true, true),
            BinaryOperator::Greater => (false, false),
            BinaryOperator::GreaterEqual => (false, true),
            _ => return Ok(None),
        };
        let Some(step) = steps[counted.counter].filter(|&step| step != 0 && (step > 0) == rises)
        else {
            return Ok(None);
        };
        let ends = self.operand(counted.end)?;
        let trips = starts[counted.counter].iter().zip(&ends).map(|(start, end)| {
            let distance = (self.out.exact(end)? - self.out.exact(start)?) * step.signum();
            let least = self.out.terms.range(&distance).lo + i128::from(includes_end);
            Some((least.max(0) + step.abs() - 1) / step.abs())
        });
        Ok(trips.min().flatten().map(|trips| Counting { trips, steps }))
    }

    /// Writes as many of the sure iterations as `factor` divides, and gives what they carry on.
    fn roll(
        &mut self,
        op: OpId,
        body: RegionId,
        starts: Passed,
        Counting { trips, steps }: &Counting,
        factor: i128,
        is_staged: bool,
    ) -> Result<Passed, Refusal> {
        let chunks = trips / factor;
        let mut fetched = if is_staged { self.begin_staging(op) } else { Vec::new() };
        let first = self.pack(&starts, steps, &fetched);
        let open = self.out.code.begin_loop(chunks, &first);
        let chunk = self.out.atom(open.count, Range::new(0, chunks - 1));
        let mut heads = self.unpack(&open.heads, &starts, steps, &(&chunk * factor), &mut fetched);
        if !self.is_dry && self.plan.is_none() {
            self.recorder.enter(&self.out, op, &chunk, *trips, &first);
        }
        if is_staged {
            fetched = self.stage_chunk(&fetched, &chunk, chunks);
        }

        let (masks, waiting) = (self.masks.clone(), self.arrivals.len());
        for position in 0..factor {
            match self.iterate(op, body, heads, &chunk * factor + position)? {
                Some(next) if self.arrivals.len() == waiting => heads = next,
                _ => return refuse("a loop's counter may wrap around"),
            }
            self.masks.clone_from(&masks);
        }

        if is_staged {
            self.end_chunk();
        }
        if !self.is_dry && self.plan.is_none() {
            self.recorder.leave(&self.out);
        }
        let nexts = self.pack(&heads, steps, &fetched);
        let results = self.out.code.end_loop(open, nexts);
        Ok(self.unpack(&results, &starts, steps, &(chunks * factor).into(), &mut fetched))
    }

    /// What the new loop carries: all but induction variables, the held elements, and `more`.
    fn pack(&mut self, heads: &Passed, steps: &[Option<i128>], more: &[Value]) -> Vec<Value> {
        let carried = heads.iter().zip(steps).filter(|it| it.1.is_none()).map(|it| it.0);
        let all = carried.chain(self.held.iter().map(|it| &it.1)).flatten();
        all.map(|known| self.out.value(known)).chain(more.iter().copied()).collect()
    }

    /// The reverse of [`pack`](Self::pack), after `count` iterations.
    fn unpack(
        &mut self,
        packed: &[Value],
        starts: &Passed,
        steps: &[Option<i128>],
        count: &Poly,
        more: &mut Vec<Value>,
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
        *more = packed.collect();
        heads
    }
}
