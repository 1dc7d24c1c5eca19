//! Finds the inputs that can be the very memory of an output.
//!
//! That changes no result if no element is read once another invocation, or the reader itself, may
//! have written it. So every read of the input and every write of the output must have one index, a
//! sum of *digits* that tells the invocation and the iteration, and the reads must come first.
//!
//! ```text
//! for (var c = lane; c < n; c += 64) {      the index:  n*row + c      row < rows, c < n
//!     y[row*n + c] = x[row*n + c] * s;      c:          lane + 64*t    lane < 64, t < n/64 + 2
//! }
//! ```
//!
//! Whether a sum tells its digits depends on the launch, which [checks it](InPlace::holds). An id
//! that is in no sum is a digit with the stride 0, and so must take one value only. Indices that
//! differ by a fixed amount, as `2*i` and `2*i + 1` do, have that as one more digit.

use std::collections::BTreeSet;

use cera_contract::{Contract, Digit, Expr, InPlace, Op};
use naga::BuiltIn::{GlobalInvocationId, LocalInvocationId, LocalInvocationIndex, WorkGroupId};
use naga::{BinaryOperator, BuiltIn, Scalar, TypeInner};

use super::accesses::{self, Access, Mode};
use super::fixed;
use super::ranges::launch_value;
use super::symbolic::Symbolic;
use crate::index::{Poly, gcd};
use crate::{Def, Nest, OpId};

/// Those of the `pairs` of an input's and an output's place among the bindings that can run in place.
/// The two of a pair are arrays of one type.
pub fn in_place(nest: &Nest, contract: &Contract, pairs: &[(usize, usize)]) -> Vec<InPlace> {
    let (rows, symbolic) = accesses::table(nest);
    let mut analysis = Analysis { nest, contract, symbolic };
    let shown = pairs.iter().filter_map(|&(input, output)| {
        let is_at = |row: &Access, place: usize| {
            let binding = &contract.bindings[place];
            nest.slot(nest[row.root].global) == Some((binding.group, binding.index))
        };
        let matters = |it: &&Access| is_at(it, input) || is_at(it, output) && it.mode != Mode::Read;
        let uses = rows.iter().filter(matters).map(|row| analysis.parse(row));
        let uses = uses.collect::<Option<Vec<_>>>()?;
        let numbers = analysis.numbers(&uses)?;
        // A program keeps expressions as text, whose size has a limit.
        let is_kept = |it: &Expr| it.to_string().parse::<Expr>().is_ok();
        let are_kept = numbers.iter().flatten().all(|it| is_kept(&it.stride) && is_kept(&it.count));
        are_kept.then_some(InPlace { input, output, numbers })
    });
    shown.collect()
}

/// What a digit counts.
#[derive(Clone, PartialEq)]
enum Counts {
    Id(BuiltIn, usize),
    /// A loop's counter, by its start, step and end. Loops that agree in these have one digit.
    Counter([Poly; 3]),
}

/// `base` and each digit times its stride. Neither `base` nor a stride differs between invocations.
struct Sum {
    digits: Vec<(Counts, Poly)>,
    base: Poly,
    /// The loops whose counters are digits.
    loops: Vec<OpId>,
}

struct Use<'a> {
    row: &'a Access,
    index: Sum,
    /// What its guard says a digit is less than.
    bounds: Vec<(Counts, Expr)>,
}

struct Analysis<'a> {
    nest: &'a Nest,
    contract: &'a Contract,
    symbolic: Symbolic<'a>,
}

impl Analysis<'_> {
    fn parse<'r>(&mut self, row: &'r Access) -> Option<Use<'r>> {
        let (steps, _) = self.nest.steps(self.nest[row.op].kind.place()?);
        let array = steps.iter().position(|(_, ty)| !matches!(ty, TypeInner::Struct { .. }))?;
        let is_wrapper = |ty: &TypeInner| crate::part_count(ty) == Some(1);
        let is_element = matches!(steps[array].1, TypeInner::Array { .. })
            && steps[..array].iter().all(|(_, ty)| is_wrapper(ty));
        let index = self.sum(&row.indices[array].poly).filter(|_| is_element)?;

        let terms = &self.symbolic.terms;
        let conjuncts = row.guard.iter().flat_map(|&cond| terms.conjuncts(cond));
        let margins: Vec<Poly> = conjuncts.filter_map(|cond| terms.literal(cond)).collect();
        let bounds = margins.iter().filter_map(|margin| {
            let Sum { digits, base, loops } = self.sum(margin)?;
            let [(counts, stride)] = &digits[..] else { return None };
            // Another loop's counter may count alike, and has another value.
            let is_own = loops.iter().all(|it| index.loops.contains(it));
            let end = self.expr(&(base + 1))?;
            (is_own && stride.constant() == Some(-1)).then(|| (counts.clone(), end))
        });
        Some(Use { row, bounds: bounds.collect(), index })
    }

    fn sum(&mut self, poly: &Poly) -> Option<Sum> {
        let mut sum = Sum { digits: Vec::new(), base: poly.clone(), loops: Vec::new() };
        for atom in poly.atoms().collect::<BTreeSet<_>>() {
            if self.expr(&atom.into()).is_some() {
                continue;
            }
            let value = *self.symbolic.atoms.get(&atom)?;
            let counts = match self.nest[value].def {
                Def::BuiltIn(which, axis) => Counts::Id(which, axis),
                Def::Carried(op) => {
                    let counted = self.nest.counted(op)?;
                    let counter = self.nest.carried(op)[counted.counter];
                    let rises = (counted.test, counted.advance)
                        == (BinaryOperator::Less, BinaryOperator::Add);
                    let is_unsigned = self.nest.integer_type(value) == Some(Scalar::U32);
                    (counter.value == value && rises && is_unsigned).then_some(())?;
                    sum.loops.push(op);
                    let parts = [counter.start, counted.step, counted.end];
                    Counts::Counter(parts.map(|it| self.symbolic.poly(it)))
                }
                _ => return None,
            };
            let (stride, rest) = sum.base.split(&[atom], 1);
            self.expr(&stride).filter(|_| sum.digits.iter().all(|it| it.0 != counts))?;
            sum.digits.push((counts, stride));
            sum.base = rest;
        }
        Some(sum)
    }

    /// The sums that must be unique, if the `uses`, in the order of the code, are of the right form.
    fn numbers(&mut self, uses: &[Use<'_>]) -> Option<Vec<Vec<Digit>>> {
        let digits = &uses.first()?.index.digits;
        let is_alike = uses.iter().all(|it| it.index.digits.len() == digits.len());
        (is_alike && reads_come_first(uses)).then_some(())?;

        let (mut index, mut numbers) = (vec![self.offsets(uses)?], Vec::new());
        let mut differences = BTreeSet::new();
        for (counts, stride) in uses.iter().flat_map(|it| &it.index.digits) {
            differences.insert(stride - &digits.iter().find(|it| it.0 == *counts)?.1);
        }
        // Strides such as `x_pitch` and `y_pitch` must be equal, or this digit has several values.
        for by in differences.iter().filter(|it| it.constant() != Some(0)) {
            let count = Expr::binary(Op::Max, self.expr(&(by + 1))?, self.expr(&(-by + 1))?);
            index.push(Digit { stride: Expr::Int(0), count });
        }
        let mut told: Vec<Counts> = digits.iter().map(|it| it.0.clone()).collect();
        for (counts, stride) in digits {
            index.push(Digit { stride: self.expr(stride)?, count: self.count(counts, uses)? });
            let Counts::Counter([start, step, end]) = counts else { continue };
            let unsigned = |it| Expr::Wrap(cera_contract::Scalar::U32, Box::new(it));
            let (step, end) = (unsigned(self.expr(step)?), unsigned(self.expr(end)?));
            // With two rounds to spare the sum reaches `end + step`, so the counter does not wrap.
            let rounds = Expr::binary(Op::CeilDiv, end, step.clone());
            let count = Expr::binary(Op::Add, rounds, Expr::Int(2));
            let mut counter = vec![Digit { stride: step, count }];
            for (counts, stride) in self.sum(start).filter(|it| it.loops.is_empty())?.digits {
                counter
                    .push(Digit { stride: self.expr(&stride)?, count: self.count(&counts, uses)? });
                told.push(counts);
            }
            numbers.push(counter);
        }
        for counts in untold(&told) {
            index.push(Digit { stride: Expr::Int(0), count: self.count(&counts, uses)? });
        }
        numbers.push(index);
        numbers.iter_mut().for_each(|it| it.retain(|digit| digit.count.constant() != Some(1)));
        // What no launch can meet is not worth keeping.
        let repeats = |it: &Digit| it.stride == Expr::Int(0) && it.count.constant() > Some(1);
        (!numbers.iter().flatten().any(repeats)).then_some(numbers)
    }

    /// The digit that tells apart the bases of the `uses`.
    fn offsets(&self, uses: &[Use<'_>]) -> Option<Digit> {
        let offsets: BTreeSet<Poly> =
            uses.iter().map(|it| &it.index.base - &uses[0].index.base).collect();
        let Some(numbers) = offsets.iter().map(Poly::constant).collect::<Option<Vec<_>>>() else {
            let other = offsets.iter().find(|it| it.constant().is_none());
            let stride = self.expr(other.filter(|_| offsets.len() == 2)?)?;
            return Some(Digit { stride, count: Expr::Int(2) });
        };
        let stride = numbers.iter().fold(0, |so_far, &it| gcd(so_far, it)).max(1);
        let count = (numbers.iter().max()? - numbers.iter().min()?) / stride + 1;
        Some(Digit { stride: Expr::Int(stride), count: Expr::Int(count) })
    }

    /// What the digit is less than, in all the `uses`.
    fn count(&self, counts: &Counts, uses: &[Use<'_>]) -> Option<Expr> {
        let size = &self.contract.workgroup_size;
        let groups = |axis: usize| Some(self.contract.dispatch.as_ref()?[axis].clone());
        let launched = match *counts {
            Counts::Id(GlobalInvocationId, axis) => {
                Some(Expr::product([groups(axis)?, size[axis].clone()]))
            }
            Counts::Id(WorkGroupId, axis) => Some(groups(axis)?),
            Counts::Id(LocalInvocationId, axis) => Some(size[axis].clone()),
            Counts::Id(LocalInvocationIndex, _) => Some(Expr::product(size.clone())),
            Counts::Id(..) => return None,
            Counts::Counter(_) => None,
        };
        let is_common = |bound: &&(Counts, Expr)| {
            bound.0 == *counts && uses.iter().all(|it| it.bounds.contains(bound))
        };
        let guarded = uses[0].bounds.iter().filter(is_common).map(|it| it.1.clone());
        let count = guarded.chain(launched).reduce(|a, b| Expr::binary(Op::Min, a, b))?;
        Some(count.constant().map_or(count, Expr::Int))
    }

    /// `poly` as a launch evaluates it, if it is the same for all invocations.
    fn expr(&self, poly: &Poly) -> Option<Expr> {
        let free = |atom| launch_value(self.nest, self.contract, *self.symbolic.atoms.get(&atom)?);
        fixed::expr(&self.symbolic.terms, poly, &free)
    }
}

/// Whether no invocation reads an element after it has written that, given that an element tells the
/// base and the counters of the `uses` that reach it.
fn reads_come_first(uses: &[Use<'_>]) -> bool {
    let of = |is_read| {
        uses.iter().enumerate().filter(move |(_, it)| (it.row.mode == Mode::Read) == is_read)
    };
    of(true).all(|(first, read)| {
        of(false).filter(|(_, write)| write.index.base == read.index.base).all(|(second, write)| {
            let is_common = |it: &&OpId| read.row.loops.contains(it);
            let is_told = |it| read.index.loops.contains(it) && write.index.loops.contains(it);
            // Past a loop, a guard is about its last iteration, and no longer about the write's.
            let excludes = write.row.loops.iter().all(|it| is_common(&it))
                && write.row.guard.iter().any(|&cond| read.row.guard.contains(&!cond));
            write.row.loops.iter().filter(is_common).all(is_told) && (first < second || excludes)
        })
    })
}

/// The ids that, with those which are `told`, tell an invocation from all others.
fn untold(told: &[Counts]) -> Vec<Counts> {
    let has = |which, axis| told.contains(&Counts::Id(which, axis));
    let missing = (0..3).filter(|&axis| !has(GlobalInvocationId, axis)).filter_map(|axis| {
        let has_lane = has(LocalInvocationId, axis) || has(LocalInvocationIndex, 0);
        match (has(WorkGroupId, axis), has_lane) {
            (true, true) => None,
            (true, false) => Some(Counts::Id(LocalInvocationId, axis)),
            (false, true) => Some(Counts::Id(WorkGroupId, axis)),
            (false, false) => Some(Counts::Id(GlobalInvocationId, axis)),
        }
    });
    missing.collect()
}
