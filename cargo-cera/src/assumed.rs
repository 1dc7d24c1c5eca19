//! Integers for a buffer that no file gives, which meet what the header assumes of it.

use std::io::Write;

use anyhow::{Result, ensure};
use cera_contract::{Assumption, Binding, BufferLayout, Contract, Expr, Scope, Type};

/// How many integers in a row are tried from each place.
const RUN: i128 = 256;

/// Some values that each integer of `binding` may have, if the header assumes anything of it.
///
/// They are small if they can be, as a kernel may index or loop by them. Otherwise they lie beside
/// a number that an assumption names.
pub fn values(
    contract: &Contract,
    scope: &Scope<'_>,
    binding: &Binding,
) -> Result<Option<Vec<i128>>> {
    let name = &binding.name;
    let about: Vec<&Assumption> = contract.assumes.iter().filter(|it| it.buffer == *name).collect();
    let range = binding.buffer().and_then(|layout| match layout.element {
        Type::Scalar(scalar) | Type::Vector { scalar, .. } => scalar.integer_range(),
        _ => None,
    });
    let Some(range) = range.filter(|_| !about.is_empty()) else { return Ok(None) };
    let named = about.iter().flat_map(|it| it.condition.parts()).filter(|it| !it.is_condition());
    let named = named.filter_map(|part: &Expr| part.eval(scope).ok());
    let starts = named.flat_map(|value| [value, value.saturating_sub(RUN - 1)]);
    let mut runs = std::iter::once(0).chain(starts).map(|start| {
        let run = (start..start.saturating_add(RUN)).filter(|value| range.contains(value));
        run.filter(|&value| about.iter().all(|it| it.admits(scope, value))).collect::<Vec<_>>()
    });
    let values = runs.find(|values| !values.is_empty());
    ensure!(
        values.is_some(),
        "{} assumes {}, and no value that meets this was found; add --in {name}=FILE",
        contract.name,
        about.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
    );
    Ok(values)
}

/// Writes `len` elements of a buffer that has such [`values`], taking each integer from `next`.
pub fn write(
    layout: &BufferLayout,
    len: u64,
    mut next: impl FnMut() -> i128,
    buffer: &mut dyn Write,
) -> Result<()> {
    let leaves: Vec<_> = layout.element.scalars().collect();
    let mut element = vec![0; layout.stride as usize];
    for _ in 0..len {
        for leaf in &leaves {
            let size = leaf.scalar.size() as usize;
            element[leaf.offset as usize..][..size].copy_from_slice(&next().to_le_bytes()[..size]);
        }
        buffer.write_all(&element)?;
    }
    Ok(())
}
