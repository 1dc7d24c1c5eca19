//! Turns `--set name=value` into a launch's argument block.

use anyhow::{Context, Result, bail, ensure};
use cera_compiler::Diagnostic;
use cera_contract::{ArgumentKind, Contract, Scalar};

/// An argument block, and what `--set` left out of it.
pub struct Arguments {
    pub bytes: Vec<u8>,
    /// Each argument that lacks a value, with the names by which to set what it lacks.
    open: Vec<(String, Vec<String>)>,
    /// A warning for each `--set` that the kernel has no use for.
    pub unused: Vec<Diagnostic>,
    /// Each integer that `--set` gave, by its full name.
    pub integers: Vec<(String, i128)>,
}

/// One scalar of an argument.
struct Slot {
    argument: usize,
    path: String,
    scalar: Scalar,
    offset: u32,
    given: bool,
}

impl Arguments {
    pub fn new(contract: &Contract, settings: &[(String, String)]) -> Result<Self> {
        let arguments = contract.arguments();
        let mut bytes = vec![0; contract.arguments_size()];
        let mut slots = Vec::new();
        for (index, argument) in arguments.iter().enumerate() {
            let field = &argument.field;
            slots.extend(field.ty.scalars().map(|leaf| Slot {
                argument: index,
                path: leaf.name(&field.name),
                scalar: leaf.scalar,
                offset: field.offset + leaf.offset,
                given: false,
            }));
            if let (ArgumentKind::Override { default: Some(value) }, Some(slot)) =
                (argument.kind, slots.last_mut())
            {
                slot.set(&value.to_string(), &mut bytes)?;
            }
        }

        let (mut unused, mut integers) = (Vec::new(), Vec::new());
        for (name, text) in settings {
            let mut named: Vec<&mut Slot> =
                slots.iter_mut().filter(|slot| slot.is_in(name)).collect();
            let mut values: Vec<&str> = text.split(',').map(str::trim).collect();
            let Some(first) = named.first() else {
                unused.push(not_needed(contract, name));
                continue;
            };
            if arguments[first.argument].kind == ArgumentKind::Workgroups
                && values.len() < named.len()
            {
                values.resize(named.len(), "1");
            }
            let (needed, given) = (named.len(), values.len());
            ensure!(
                needed == given,
                "--set {name}={text}: `{name}` takes {}, not {given}",
                crate::report::count(needed, "value")
            );
            for (slot, value) in named.iter_mut().zip(values) {
                slot.set(value, &mut bytes).with_context(|| format!("--set {name}={text}"))?;
                let integer = slot.scalar.read_integer(&bytes[slot.offset as usize..]);
                integers.extend(integer.map(|value| (slot.path.clone(), value)));
            }
        }

        let mut open = Vec::new();
        for own in slots.chunk_by(|a, b| a.argument == b.argument) {
            let name = &arguments[own[0].argument].field.name;
            let parts: Vec<_> =
                own.iter().filter(|it| !it.given).map(|it| it.path.clone()).collect();
            match parts.len() {
                0 => {}
                all if all == own.len() => open.push((name.clone(), vec![name.clone()])),
                _ => open.push((name.clone(), parts)),
            }
        }
        Ok(Arguments { bytes, open, unused, integers })
    }

    /// The arguments that have no value, or only a part of one.
    pub fn unset(&self) -> Vec<&str> {
        self.open.iter().map(|it| it.0.as_str()).collect()
    }

    /// The same, but of an argument that is set in part, each scalar that is not: `goal.first`.
    #[cfg(feature = "gpu")]
    pub fn missing(&self) -> Vec<&str> {
        self.open.iter().flat_map(|it| &it.1).map(String::as_str).collect()
    }
}

impl Slot {
    /// Whether `name` names this scalar or something that holds it.
    fn is_in(&self, name: &str) -> bool {
        self.path
            .strip_prefix(name)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    }

    fn set(&mut self, text: &str, block: &mut [u8]) -> Result<()> {
        let value = encode(self.scalar, text)?.to_le_bytes();
        let size = self.scalar.size() as usize;
        block[self.offset as usize..][..size].copy_from_slice(&value[..size]);
        self.given = true;
        Ok(())
    }
}

/// The bits of `text` as a `scalar`.
fn encode(scalar: Scalar, text: &str) -> Result<u64> {
    let Some(range) = scalar.integer_range() else {
        let value: f64 = text.parse().ok().with_context(|| format!("`{text}` is not a number"))?;
        let (bits, stored) = match scalar {
            Scalar::F16 => {
                let half = half::f16::from_f64(value);
                (half.to_bits().into(), half.to_f64())
            }
            Scalar::F32 => ((value as f32).to_bits().into(), (value as f32).into()),
            _ => (value.to_bits(), value),
        };
        ensure!(stored.is_finite() || !value.is_finite(), "{text} does not fit an {scalar}");
        return Ok(bits);
    };
    let value = match (text, text.strip_prefix("0x")) {
        ("true", _) if scalar == Scalar::Bool => Ok(1),
        ("false", _) if scalar == Scalar::Bool => Ok(0),
        (_, Some(hex)) => i128::from_str_radix(hex, 16),
        _ => text.replace('_', "").parse(),
    };
    match value {
        Ok(value) if range.contains(&value) => Ok(value as u64),
        _ => bail!(
            "`{text}` is not a {scalar}: a whole number from {} to {}",
            range.start(),
            range.end()
        ),
    }
}

fn not_needed(contract: &Contract, name: &str) -> Diagnostic {
    let warning = Diagnostic::warning(format!("--set {name} is not needed by {}", contract.name));
    if let Some(value) = contract.definition(name) {
        return warning.help(format!("it is computed: {name} = {value}"));
    }
    let names: Vec<String> =
        contract.arguments().into_iter().map(|argument| argument.field.name).collect();
    warning.help(match names.as_slice() {
        [] => "it has nothing to set".to_owned(),
        _ => format!("it takes {}", names.join(", ")),
    })
}
