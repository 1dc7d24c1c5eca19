//! Makes valid launches, and looks among them for one that faults.

use cera_contract::{Argument, Expr, Scalar, Scope, Type};
use cera_interp::{End, Fault, Random, Site, Trial};
use naga::{Expression, Literal, Module};

use crate::subject::Subject;

/// The most steps of one invocation.
const STEPS: usize = 100_000;

pub struct Search<'a> {
    pub subject: &'a Subject<'a>,
    /// The sites whose faults count.
    pub wanted: &'a dyn Fn(Site) -> bool,
    /// What a launch must meet beside its contract.
    pub limits: &'a [Expr],
    /// The steps left for all runs together.
    pub fuel: usize,
}

impl Search<'_> {
    /// The launch with these values of the slots, if it is valid. Without `lens`, each buffer is
    /// as short as the contract allows.
    pub fn launch(&self, values: &[i128], lens: Option<Vec<u64>>) -> Option<Trial> {
        let contract = self.subject.contract;
        let arguments = self.arguments(values);
        let lens = lens.unwrap_or_else(|| self.shortest(&arguments));
        let scope = Scope::new(contract, &arguments, &lens);
        let plan = scope
            .plan()
            .ok()
            .filter(|plan| !plan.dispatch.contains(&0) && scope.holds(self.limits))?;
        Some(Trial { arguments, lens, plan, extents: Vec::new(), id: [0; 3], data: 0 })
    }

    fn arguments(&self, values: &[i128]) -> Vec<u8> {
        let mut arguments = vec![0; self.subject.contract.arguments_size()];
        // A scale or a threshold of 0 would switch code off.
        for Argument { field, .. } in self.subject.contract.arguments() {
            if let (Type::Scalar(Scalar::F32), Some(place)) =
                (field.ty, arguments.get_mut(field.offset as usize..))
            {
                place.iter_mut().zip(1f32.to_le_bytes()).for_each(|(byte, new)| *byte = new);
            }
        }
        for (slot, value) in self.subject.slots.iter().zip(values) {
            let bytes = self.subject.pin(&slot.name).unwrap_or(*value).to_le_bytes();
            let place = arguments.iter_mut().skip(slot.offset as usize);
            place.zip(&bytes[..slot.scalar.size() as usize]).for_each(|(byte, new)| *byte = *new);
        }
        arguments
    }

    /// The values of the slots in `trial`.
    pub fn values(&self, trial: &Trial) -> Vec<i128> {
        let read = |slot: &crate::slots::Slot| {
            let derived = slot.is_derived(self.subject.contract);
            let bytes = if derived { &trial.plan.params } else { &trial.arguments };
            slot.scalar.read_integer(bytes.get(slot.offset as usize..)?)
        };
        self.subject.slots.iter().map(|slot| read(slot).unwrap_or(0)).collect()
    }

    fn shortest(&self, arguments: &[u8]) -> Vec<u64> {
        let contract = self.subject.contract;
        let mut lens = vec![1; contract.bindings.len()];
        // A second round serves lengths that are stated in terms of later ones.
        for index in (0..lens.len()).chain(0..lens.len()) {
            let (scope, name) =
                (Scope::new(contract, arguments, &lens), &contract.bindings[index].name);
            let this = Expr::Len(name.clone());
            let stated = contract.requires.iter().filter_map(|condition| match condition {
                Expr::Binary(op, left, right) if **left == this || **right == this => {
                    let other = if **left == this { right } else { left };
                    let strict = matches!(op, cera_contract::Op::Gt | cera_contract::Op::Lt);
                    u64::try_from(other.eval(&scope).ok()?.saturating_add(strict.into())).ok()
                }
                _ => None,
            });
            let needed = scope.needed_len(name).ok().flatten().map(u64::from);
            let len = stated.chain(needed).max().unwrap_or(1);
            lens[index] = len;
        }
        lens
    }

    pub fn run(&mut self, trial: &Trial) -> Result<(), End> {
        let given = self.fuel.min(STEPS);
        let mut left = given;
        let end = self.subject.interpreter.run(trial, self.wanted, &mut left);
        // Setting a run up is work too.
        self.fuel = self.fuel.saturating_sub(given - left + 20);
        end
    }

    /// The fault of `trial`'s invocation, with any of a few contents of memory.
    pub fn replay(&mut self, mut trial: Trial) -> Option<(Trial, Fault)> {
        let Trial { plan, id, .. } = &trial;
        if (0..3).any(|axis| id[axis] / plan.workgroup_size[axis] >= plan.dispatch[axis]) {
            return None;
        }
        for data in 0..3 {
            trial.data = data;
            match self.run(&trial) {
                Err(End::Fault(fault)) => return Some((trial, fault)),
                Err(End::OutOfFuel) => break,
                _ => {}
            }
        }
        None
    }

    /// The numbers in the header and the code, and their neighbours: where behaviour changes.
    pub fn landmarks(&self) -> Vec<i128> {
        let (contract, module) = (self.subject.contract, self.subject.module);
        let header = contract
            .requires
            .iter()
            .chain(&contract.workgroup_size)
            .chain(contract.dispatch.iter().flatten());
        let header = header.flat_map(Expr::leaves).filter_map(Expr::constant);
        let functions =
            module.functions.iter().map(|pair| pair.1).chain([&module.entry_points[0].function]);
        let code = functions.flat_map(|function| function.expressions.iter());
        let code = code.filter_map(|(_, expression)| integer(module, expression));
        let numbers = header.chain(code).filter(|number| (2..=4096).contains(number));
        let mut numbers: Vec<i128> =
            numbers.flat_map(|n| [n - 1, n, n + 1, 2 * n]).chain(1..=8).collect();
        numbers.sort();
        numbers.dedup();
        numbers
    }

    /// A valid launch with small values, a few of which come from `large`.
    pub fn draw(&mut self, random: &mut Random, large: &[i128]) -> Option<Trial> {
        let (contract, slots) = (self.subject.contract, &self.subject.slots);
        let value = |random: &mut Random, index: usize, odds: u64| {
            let small: &[i128] = &[0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 6, 8, -1];
            let (lo, hi) = slots[index].range();
            let pool = if random.bits().is_multiple_of(odds) { large } else { small };
            random.pick(pool).clamp(lo, hi)
        };
        let mut values: Vec<i128> = (0..slots.len())
            .map(|index| value(random, index, 2 + slots.len() as u64 / 2))
            .collect();
        for _ in 0..40 {
            self.fuel = self.fuel.saturating_sub(40);
            if let Some(trial) = self.launch(&values, None) {
                return Some(trial);
            }
            // Change a symbol of a condition that is not met, or else any.
            let arguments = self.arguments(&values);
            let lens = self.shortest(&arguments);
            let scope = Scope::new(contract, &arguments, &lens);
            let unmet = contract.requires.iter().find(|it| !scope.holds(std::slice::from_ref(it)));
            let named = |index: &usize| {
                unmet.is_some_and(|it| it.symbols().any(|name| name == slots[*index].name))
            };
            let mut suspects: Vec<usize> = (0..slots.len()).filter(named).collect();
            if suspects.is_empty() || random.bits().is_multiple_of(4) {
                suspects = (0..slots.len()).collect();
            }
            let index = Some(&suspects).filter(|it| !it.is_empty()).map(|it| random.pick(it))?;
            values[index] = value(random, index, 3);
        }
        None
    }

    /// Some invocations of `trial`'s launch: at the ends of the grid, of buffers and of axes.
    pub fn invocations(&self, trial: &Trial, random: &mut Random) -> Vec<[u32; 3]> {
        let lens = trial.lens.iter().map(|&len| i128::from(len));
        let edges: Vec<i128> =
            lens.chain(self.values(trial)).flat_map(|n| [n - 1, n]).chain([0, 1]).collect();
        let mut ids: Vec<[u32; 3]> = (0..32)
            .map(|round| {
                [0, 1, 2].map(|axis| {
                    let size = i128::from(trial.plan.workgroup_size[axis]);
                    let count = size * i128::from(trial.plan.dispatch[axis]);
                    let id = match if round < 2 { round } else { random.bits() % 8 } {
                        0 => 0,
                        1 => count - 1,
                        2 => random.bits().into(),
                        3 => count - size + random.pick(&edges).rem_euclid(size),
                        _ => random.pick(&edges),
                    };
                    id.rem_euclid(count) as u32
                })
            })
            .collect();
        ids.sort();
        ids.dedup();
        ids
    }

    /// Tries launches until one faults or the fuel is gone.
    pub fn explore(&mut self, random: &mut Random, large: &[i128]) -> Option<(Trial, Fault)> {
        while self.fuel > 0 {
            let Some(mut trial) = self.draw(random, large) else { continue };
            trial.data = random.bits() % 4;
            for id in self.invocations(&trial, random) {
                trial.id = id;
                match self.run(&trial) {
                    Err(End::Fault(fault)) => return Some((trial, fault)),
                    Err(End::OutOfFuel) => break,
                    _ => {}
                }
            }
        }
        None
    }

    /// A launch that faults at the same site with smaller numbers, none of them needlessly 0.
    pub fn shrink(&mut self, mut best: (Trial, Fault)) -> (Trial, Fault) {
        let count = self.subject.slots.len();
        for index in (0..count).cycle().take(3 * count) {
            let values = self.values(&best.0);
            let now = values[index];
            let smaller = [1, 2, now / 2, now - 1]
                .into_iter()
                .filter(|&value| 0 < value && (value < now || now == 0));
            'values: for value in smaller {
                let mut values = values.clone();
                values[index] = value;
                let Some(trial) = self.launch(&values, None) else { continue };
                for id in
                    [[0; 3], best.0.id].into_iter().chain(self.invocations(&trial, &mut Random(0)))
                {
                    let trial = Trial { id, data: best.0.data, ..trial.clone() };
                    let exists = (0..3)
                        .all(|i| id[i] / trial.plan.workgroup_size[i] < trial.plan.dispatch[i]);
                    if exists
                        && let Err(End::Fault(fault)) = self.run(&trial)
                        && fault.site == best.1.site
                    {
                        best = (trial, fault);
                        break 'values;
                    }
                }
            }
        }
        best
    }
}

/// The value of `expression`, if it is an integer literal or a constant that holds one.
fn integer(module: &Module, expression: &Expression) -> Option<i128> {
    match *expression {
        Expression::Literal(Literal::U32(value)) => Some(value.into()),
        Expression::Literal(Literal::I32(value)) => Some(value.into()),
        Expression::Constant(item) => {
            integer(module, &module.global_expressions[module.constants[item].init])
        }
        _ => None,
    }
}
