//! What the lanes of a subgroup do together: collective operations and cooperative matrices.

use naga::{BallotFindBitOrder, CollectiveOperation, Scalar, Span};

use super::access::about;
use super::lanes::Active;
use super::{Machine, Result, Stop};
use crate::code::{Collective, Product, Reg, SUBGROUP, Tile};
use crate::memory::{STRAY, Use};
use crate::outcome::{Finding, Kind};
use crate::scalar;

impl Machine<'_, '_> {
    pub(super) fn collective(
        &mut self,
        op: Collective,
        [to, from]: [Reg; 2],
        len: u32,
        ty: Scalar,
        active: &Active,
    ) {
        for lanes in active.subgroups(self.subgroup_size()) {
            for part in 0..len as Reg {
                match op {
                    // A subgroup's lanes all fit into the first word.
                    Collective::Ballot if part > 0 => {
                        lanes.iter().for_each(|&lane| self.set(to + part, lane, 0))
                    }
                    _ => self.combine(op, to + part, from + part, ty, lanes),
                }
            }
        }
    }

    /// `op` on one scalar, in the active `lanes` of one subgroup.
    fn combine(&mut self, op: Collective, to: Reg, from: Reg, ty: Scalar, lanes: &[usize]) {
        let (mut values, size) = ([0; SUBGROUP], self.subgroup_size());
        lanes.iter().for_each(|&lane| values[lane % size] = self.get(from, lane));
        let active = || lanes.iter().map(|lane| values[lane % size]);
        let shared = match op {
            Collective::Ballot => {
                lanes.iter().map(|lane| values[lane % size] << (lane % size)).sum()
            }
            Collective::Fold(combine, CollectiveOperation::Reduce) => {
                active().reduce(|a, b| combine.apply(ty, a, b)).unwrap_or(0)
            }
            _ => values[lanes[0] % size],
        };
        let mut sum = None;
        for (&lane, own) in lanes.iter().zip(active()) {
            let result = match op {
                Collective::Ballot
                | Collective::First
                | Collective::Fold(_, CollectiveOperation::Reduce) => shared,
                Collective::FindBit(_) if own == 0 => u32::MAX.into(),
                Collective::FindBit(BallotFindBitOrder::Lsb) => own.trailing_zeros().into(),
                Collective::FindBit(BallotFindBitOrder::Msb) => own.ilog2().into(),
                Collective::Fold(combine, scan) => {
                    let after = sum.map_or(own, |before| combine.apply(ty, before, own));
                    let before = sum.replace(after).unwrap_or_else(|| combine.identity(ty));
                    if scan == CollectiveOperation::InclusiveScan { after } else { before }
                }
                // WGSL allows any value from a lane that is not active.
                Collective::Gather(source, operand) => {
                    let other = source((lane % size) as u64, self.get(operand, lane));
                    if other < size as u64 { values[other as usize] } else { 0 }
                }
            };
            self.set(to, lane, result);
        }
    }

    /// The first lane of a subgroup whose active `lanes` share a matrix, and so must be all.
    fn whole(&self, lanes: &[usize], span: Span) -> Result<usize> {
        let first = lanes[0] / SUBGROUP * SUBGROUP;
        match (first..first + SUBGROUP).find(|&lane| lanes.get(lane - first) != Some(&lane)) {
            None => Ok(first),
            Some(absent) if absent < self.lanes => {
                Err(self.divergence("cooperative operation", span, lanes[0], absent))
            }
            Some(_) => Err(Stop::Fault(Finding::unsupported(
                "a cooperative matrix in a subgroup of fewer than 32 invocations",
                span,
            ))),
        }
    }

    pub(super) fn tile(&mut self, tile: &Tile, active: &Active) -> Result {
        let &Tile { ref place, row_major, rows, columns, ty, value, stores, access, .. } = tile;
        let (verb, span) =
            (if stores { "writes" } else { "reads" }, self.job.code.sites[access.site as usize]);
        self.spend_on(rows * columns / 4, active)?;
        self.locate(place, verb, active)?;
        let (Some(variable), Some((index, outer))) = (place.variable(), place.indices.split_last())
        else {
            return Ok(());
        };
        let width = u64::from(ty.width);
        // A line is a row or a column. Its scalars are adjacent, also where elements are vectors.
        let (lines, line) = if row_major { (rows, columns) } else { (columns, rows) };
        self.changes += u64::from(stores);
        for lanes in active.subgroups(self.subgroup_size()) {
            let (start, pitch) =
                (self.integer(index.value, lanes[0]), self.integer(tile.stride, lanes[0]));
            let element = |machine: &Machine, line: usize, along: usize| {
                let at =
                    start + pitch * line as i128 + i128::from(along as u64 * width / index.stride);
                (at, format!("{}{}[{at}]", machine.indexed(outer, lanes[0]), index.name))
            };
            let ((last, name), len) = (element(self, lines - 1, line - 1), self.get(index.len, 0));
            let is_inside = pitch >= 0 && (0..len.into()).contains(&last);
            if !is_inside && self.wants(Kind::OutOfBounds, span) {
                let what = format!("{verb} {name} of {len}");
                return Err(
                    about(self.finding(Kind::OutOfBounds, span, lanes[0], what), name).into()
                );
            }
            if !is_inside || self.lone.is_some() {
                continue;
            }
            let first = self.whole(lanes, span)?;
            for number in 0..rows * columns {
                let (row, column) = (number / columns, number % columns);
                let (line, along) = if row_major { (row, column) } else { (column, row) };
                let (reg, lane) = (value + (number / SUBGROUP) as Reg, first + number % SUBGROUP);
                let at = self.addresses[first]
                    + line as u64 * pitch as u64 * index.stride
                    + along as u64 * width;
                let name = |machine: &Machine, _| element(machine, line, along).1;
                let visit = self.visit(variable, access, &name);
                if !stores {
                    let bits = self.read(&visit, lane, at, ty)?;
                    self.set(reg, lane, bits);
                } else if at & STRAY == 0 {
                    self.write(&visit, lane, at, ty.width, Use::Write, self.get(reg, lane))?;
                }
            }
        }
        Ok(())
    }

    pub(super) fn product(&mut self, product: &Product, active: &Active) -> Result {
        let &Product { to, operands, sizes: [m, n, k], span } = product;
        self.spend_on(m * n * k / 4, active)?;
        for lanes in active.subgroups(self.subgroup_size()) {
            let first = self.whole(lanes, span)?;
            let place = |reg: Reg, number: usize| {
                (reg + (number / SUBGROUP) as Reg, first + number % SUBGROUP)
            };
            let numbers = |(reg, ty): (Reg, Scalar), len: usize| -> Vec<f64> {
                let places = (0..len).map(|number| place(reg, number));
                places.map(|(reg, lane)| scalar::float(ty, self.get(reg, lane))).collect()
            };
            let (a, b) = (numbers(operands[0], m * k), numbers(operands[1], k * n));
            for (number, c) in numbers(operands[2], m * n).into_iter().enumerate() {
                let (row, column) = (&a[number / n * k..][..k], b[number % n..].iter().step_by(n));
                let sum = row.iter().zip(column).fold(c, |sum, (a, b)| sum + a * b);
                let (reg, lane) = place(to, number);
                self.set(reg, lane, scalar::round(operands[2].1, sum));
            }
        }
        Ok(())
    }
}
