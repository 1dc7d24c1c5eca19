//! A few small launches that meet a contract, the same ones every time.
//!
//! One size is made a little larger than a workgroup while the others stay small, as that is where
//! a guard begins to matter. Then each value that breaks a `Requires:` line moves until it holds.

use std::cell::Cell;
use std::collections::BTreeSet;

use cera_contract::{ArgumentKind, Contract, Expr, Plan, Scalar, Scope};

/// The length of a buffer for which the header gives none, or only a minimum.
const AMPLE: u64 = 1 << 24;
/// The integer arguments that are given values. The rest stay 0.
const MOST_INPUTS: usize = 64;
/// The values that are tried in all, to meet `Requires:` lines.
const MOST_TRIES: u32 = 400;

/// One integer that the caller sets.
struct Input {
    name: String,
    scalar: Scalar,
    offset: u32,
    /// An override's default, which is the one value of it that is surely meant, or a workgroup count.
    fixed: Option<i128>,
}

/// A launch that passes validation.
pub(super) struct Launch<'a> {
    pub contract: &'a Contract,
    arguments: Vec<u8>,
    pub lens: Vec<u64>,
    pub plan: Plan,
}

impl Launch<'_> {
    pub fn scope(&self) -> Scope<'_> {
        Scope::new(self.contract, &self.arguments, &self.lens)
    }
}

pub(super) struct Launches<'a> {
    contract: &'a Contract,
    inputs: Vec<Input>,
    tries: Cell<u32>,
}

impl<'a> Launches<'a> {
    pub fn new(contract: &'a Contract) -> Self {
        let mut inputs = Vec::new();
        for argument in contract.arguments() {
            let fixed = match argument.kind {
                ArgumentKind::Override { default } => default.map(|value| value as i128),
                ArgumentKind::Workgroups => Some(2),
                _ => None,
            };
            let (field, room) = (&argument.field, if fixed.is_some() { 3 } else { MOST_INPUTS });
            let leaves =
                field.ty.scalars().take(room).filter(|it| it.scalar.integer_range().is_some());
            inputs.extend(leaves.map(|leaf| Input {
                name: leaf.name(&field.name),
                scalar: leaf.scalar,
                offset: field.offset + leaf.offset,
                fixed,
            }));
        }
        let mut free = 0;
        inputs.retain(|input| {
            free += usize::from(input.fixed.is_none());
            input.fixed.is_some() || free <= MOST_INPUTS
        });
        Launches { contract, inputs, tries: Cell::new(MOST_TRIES) }
    }

    /// The names of the sizes: the integers that have no default.
    pub fn sizes(&self) -> impl Iterator<Item = &str> {
        self.inputs.iter().filter(|input| input.fixed.is_none()).map(|input| input.name.as_str())
    }

    /// The sizes that `expr` is made of, through all definitions.
    pub fn sizes_in(&self, expr: &Expr) -> BTreeSet<&str> {
        let mut names: BTreeSet<&str> = expr.symbols().collect();
        // A definition uses only those before it.
        for definition in self.contract.definitions.iter().rev() {
            if names.contains(definition.name.as_str()) {
                names.extend(definition.value.symbols());
            }
        }
        self.sizes().filter(|size| names.contains(size)).collect()
    }

    /// The arguments in which each size that `is_large` is `large`, and each other is `small`.
    pub fn arguments(&self, small: i128, large: i128, is_large: impl Fn(&str) -> bool) -> Vec<u8> {
        let mut arguments = vec![0; self.contract.arguments_size()];
        for input in &self.inputs {
            let size = if is_large(&input.name) { large } else { small };
            input.set(input.fixed.unwrap_or(size), &mut arguments);
        }
        self.contract.suit_floats(&mut arguments);
        arguments
    }

    /// A valid launch with `arguments`, or with some near them.
    pub fn near(&self, mut arguments: Vec<u8>) -> Option<Launch<'a>> {
        let (contract, requires) = (self.contract, &self.contract.requires);
        let mut met = self.met(&arguments)?;
        while let Some(unmet) = requires.get(met) {
            let scope = Scope::new(contract, &arguments, &[]);
            let named: Vec<i128> = unmet
                .parts()
                .filter(|it| !it.is_condition())
                .flat_map(|it| it.eval(&scope))
                .collect();
            let sizes = self.sizes_in(unmet);
            let movable = self.inputs.iter().filter(|input| sizes.contains(input.name.as_str()));
            let mut moves: Vec<(bool, i128, i128, &Input)> = Vec::new();
            for input in movable {
                let now = input.scalar.read_integer(&arguments[input.offset as usize..])?;
                let values = neighbours(now, &named).into_iter();
                moves.extend(values.map(|value| (value < now, (value - now).abs(), value, input)));
            }
            // Upwards and not far, so that a size which was meant to be large stays so.
            moves.sort_by_key(|&(is_down, distance, ..)| (is_down, distance));
            (arguments, met) = moves.into_iter().find_map(|(.., value, input)| {
                let mut moved = arguments.clone();
                input.set(value, &mut moved);
                self.met(&moved).filter(|&now| now > met).map(|now| (moved, now))
            })?;
        }
        let lens = self.lens(&arguments);
        let plan = Scope::new(contract, &arguments, &lens).plan().ok()?;
        Some(Launch { contract, arguments, lens, plan })
    }

    /// How many of the first `Requires:` conditions hold, unless the tries are spent.
    fn met(&self, arguments: &[u8]) -> Option<usize> {
        let requires = &self.contract.requires;
        if requires.is_empty() {
            return Some(0);
        }
        self.tries.set(self.tries.get().checked_sub(1)?);
        let has_lens = requires.iter().any(|it| self.contract.needs_lens(it));
        let lens = if has_lens { self.lens(arguments) } else { Vec::new() };
        let scope = Scope::new(self.contract, arguments, &lens);
        Some(requires.iter().take_while(|it| it.eval(&scope) == Ok(1)).count())
    }

    fn lens(&self, arguments: &[u8]) -> Vec<u64> {
        let ample = vec![AMPLE; self.contract.bindings.len()];
        let scope = Scope::new(self.contract, arguments, &ample);
        let lens = self.contract.bindings.iter().map(|binding| {
            let needed = scope.needed_len(&binding.name).ok().flatten().map_or(0, u64::from);
            let is_exact = binding.shape().is_some_and(|shape| !shape.at_least);
            if is_exact { needed } else { needed.max(AMPLE) }
        });
        lens.collect()
    }

    /// `with n=65, k=1, `, for a message. It is empty if there are no sizes.
    pub fn describe(&self, launch: &Launch<'_>) -> String {
        let values = self.inputs.iter().filter(|input| input.fixed.is_none()).filter_map(|input| {
            let value = input.scalar.read_integer(&launch.arguments[input.offset as usize..])?;
            Some(format!("{}={value}, ", input.name))
        });
        let values: String = values.collect();
        if values.is_empty() { values } else { format!("with {values}") }
    }
}

impl Input {
    fn set(&self, value: i128, arguments: &mut [u8]) {
        let size = self.scalar.size() as usize;
        arguments[self.offset as usize..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
    }
}

/// The values to try in place of `now`, for a condition whose parts have the values `named`.
fn neighbours(now: i128, named: &[i128]) -> BTreeSet<i128> {
    let sensible = |value: &i128| (0..1 << 20).contains(value);
    let near = named.iter().copied().filter(sensible).flat_map(|value| {
        let multiple = if value > 0 { (now / value + 1) * value } else { 0 };
        [value - 1, value, value + 1, multiple]
    });
    let power = now.unsigned_abs().next_power_of_two() as i128;
    near.chain([now + 1, power]).filter(|value| sensible(value) && *value != now).collect()
}
