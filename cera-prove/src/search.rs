//! Makes valid launches, and looks among them for one that faults.

use std::collections::HashSet;

use cera_contract::{Binding, Expr, Resource, Scope};
use cera_interp::{End, Fault, Random, Site, Trial};
use naga::{Expression, Literal, Module};

use crate::replay::Replay;
use crate::subject::Subject;

pub struct Search<'a> {
    pub subject: &'a Subject<'a>,
    /// The sites whose faults count.
    pub wanted: &'a dyn Fn(Site) -> bool,
    pub replay: &'a Replay,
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
        let arguments = self.subject.arguments(values);
        let lens = lens.unwrap_or_else(|| self.shortest(&arguments));
        let scope = Scope::new(contract, &arguments, &lens);
        let may_idle = matches!(self.replay, Replay::Launch(_));
        let plan = scope.plan().ok().filter(|plan| may_idle || !plan.dispatch.contains(&0));
        let plan = plan.filter(|_| scope.holds(self.limits))?;
        let extents =
            contract.bindings.iter().map(|it| extents(&scope, it)).collect::<Option<_>>()?;
        Some(Trial { arguments, lens, plan, extents, id: [0; 3], data: 0 })
    }

    fn shortest(&self, arguments: &[u8]) -> Vec<u64> {
        let contract = self.subject.contract;
        // A param that is computed from a length lends that its own value, so that lengths vary.
        let drawn = |binding: &Binding| {
            let len = Expr::Len(binding.name.clone());
            let mut users =
                contract.definitions.iter().filter(|it| it.value.leaves().any(|it| *it == len));
            let (ty, offset) = users.find_map(|it| contract.locate(&it.name))?;
            u64::try_from(ty.read_integer(&arguments[offset as usize..])?).ok()
        };
        let drawn: Vec<u64> = contract.bindings.iter().map(|it| drawn(it).unwrap_or(1)).collect();
        let mut lens = drawn.clone();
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
            let len = stated.chain(needed).max().unwrap_or(drawn[index]);
            lens[index] = len;
        }
        lens
    }

    pub fn run(&mut self, trial: &Trial) -> Result<(), End> {
        let given = self.fuel.min(self.replay.fuel() / 3);
        let mut left = given;
        let end = self.replay.run(self.subject, trial, self.wanted, &mut left);
        // Setting a run up is work too.
        self.fuel = self.fuel.saturating_sub(given - left + self.replay.fuel() / 15_000);
        end
    }

    /// The fault of `trial`'s invocation, with any of a few contents of memory.
    pub fn replay(&mut self, mut trial: Trial) -> Option<(Trial, Fault)> {
        has_invocation(&trial).then_some(())?;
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
            self.fuel = self.fuel.saturating_sub(self.replay.fuel() / 7_500);
            if let Some(trial) = self.launch(&values, None) {
                return Some(trial);
            }
            // Change a symbol of a condition that is not met, or else any.
            let arguments = self.subject.arguments(&values);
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
        let rounds = match self.replay {
            Replay::Invocation => 32,
            Replay::Workgroups(_) => 2,
            Replay::Launch(_) => return vec![[0; 3]],
        };
        let lens = trial.lens.iter().map(|&len| i128::from(len));
        let edges: Vec<i128> =
            lens.chain(self.subject.values(trial)).flat_map(|n| [n - 1, n]).chain([0, 1]).collect();
        let mut ids: Vec<[u32; 3]> = (0..rounds)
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
        let mut seen = HashSet::new();
        while self.fuel > 0 {
            let Some(mut trial) = self.draw(random, large) else { continue };
            trial.data = random.bits() % 4;
            // Only single invocations are picked at random.
            if *self.replay != Replay::Invocation
                && !seen.insert((trial.arguments.clone(), trial.data))
            {
                continue;
            }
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
            while let Some(smaller) = self.smaller(&best, index) {
                best = smaller;
            }
        }
        best
    }

    /// The same fault with less in the slot `index`: the largest step down that keeps it.
    fn smaller(&mut self, (known, fault): &(Trial, Fault), index: usize) -> Option<(Trial, Fault)> {
        let mut values = self.subject.values(known);
        let now = values[index];
        let steps =
            std::iter::successors(Some(now / 2), |step| Some(step / 2).filter(|&it| it > 0));
        let smaller = [1, 2].into_iter().chain(steps.map(|step| now - step));
        smaller.filter(|&value| 0 < value && (value < now || now == 0)).find_map(|value| {
            values[index] = value;
            let trial =
                self.launch(&values, None).filter(|it| self.subject.values(it)[index] != now)?;
            let mut ids = self.invocations(&trial, &mut Random(0));
            ids.extend((!ids.contains(&known.id)).then_some(known.id));
            let trials = ids.into_iter().map(|id| Trial { id, data: known.data, ..trial.clone() });
            trials.filter(has_invocation).find_map(|trial| match self.run(&trial) {
                Err(End::Fault(again)) if again.site == fault.site => Some((trial, again)),
                _ => None,
            })
        })
    }
}

/// Whether the trial's id is in its launch, or is the one that stands for all of it.
fn has_invocation(Trial { plan, id, .. }: &Trial) -> bool {
    *id == [0; 3] || (0..3).all(|axis| id[axis] / plan.workgroup_size[axis] < plan.dispatch[axis])
}

/// The width, height and depth of `binding` if it is a texture, unless no texture has its shape.
fn extents(scope: &Scope, binding: &Binding) -> Option<[u32; 3]> {
    let Resource::Texture(texture) = &binding.resource else { return Some([0; 3]) };
    let mut extents = [5, 3, 2];
    let rank = texture.dimension.axes().len();
    if let Some(shape) = &texture.shape {
        extents = [1; 3];
        let stated = scope.extents(&binding.name, shape).ok()?;
        for (extent, stated) in extents.iter_mut().zip(stated.into_iter().rev()) {
            *extent = u32::try_from(stated).ok().filter(|it| (1..=1 << 14).contains(it))?;
        }
    }
    extents[rank..].fill(1);
    Some(extents)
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
