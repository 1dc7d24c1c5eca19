//! Makes up the values of a launch.

use anyhow::{Context, Result};
use cera_contract::{ArgumentKind, Contract, Scalar, Scope};

/// What some integers may be instead, to meet the contract.
const OTHERS: [u32; 5] = [8, 1, 0, 64, 384];

/// An argument block with which the kernel has workgroups to run. Its overrides have their defaults,
/// and most of its integers are `usual`.
pub fn sample(contract: &Contract, usual: u32) -> Result<Vec<u8>> {
    let (mut block, mut integers) = (vec![0; contract.arguments_size()], Vec::new());
    for argument in contract.arguments() {
        for leaf in argument.field.ty.scalars() {
            let offset = (argument.field.offset + leaf.offset) as usize;
            let bits = match (argument.kind, leaf.scalar) {
                (ArgumentKind::Override { default: Some(value) }, Scalar::F32) => {
                    (value as f32).to_bits()
                }
                (ArgumentKind::Override { default: Some(value) }, _) => value as i64 as u32,
                (_, Scalar::F32) => 0.5f32.to_bits(),
                (_, Scalar::U32 | Scalar::I32) => {
                    integers.push(offset);
                    usual
                }
                _ => continue,
            };
            put(&mut block, offset, bits);
        }
    }
    // Each round makes the one change that leaves the fewest conditions unmet.
    let changes = integers.iter().flat_map(|&offset| OTHERS.map(|value| (offset, value)));
    let changes: Vec<_> = changes.collect();
    while unmet(contract, &block) > 0 {
        let changed = changes.iter().map(|&(offset, value)| {
            let mut block = block.clone();
            put(&mut block, offset, value);
            block
        });
        let best = changed.min_by_key(|it| unmet(contract, it));
        let better = best.filter(|it| unmet(contract, it) < unmet(contract, &block));
        block = better.context("its contract accepts none of the values that were tried")?;
    }
    Ok(block)
}

fn put(block: &mut [u8], offset: usize, bits: u32) {
    block[offset..][..4].copy_from_slice(&bits.to_le_bytes());
}

fn unmet(contract: &Contract, block: &[u8]) -> usize {
    let lens = lens(contract, block);
    let scope = Scope::new(contract, block, &lens);
    let required = contract.requires.iter().map(|it| scope.holds(std::slice::from_ref(it)));
    let sized = contract.bindings.iter().map(|it| scope.needed_len(&it.name).is_ok());
    let runs = scope.dispatch().is_ok_and(|groups| !groups.contains(&0)) && scope.pack().is_ok();
    required.chain(sized).chain([runs]).filter(|holds| !holds).count()
}

/// The length of each binding in that launch.
pub fn lens(contract: &Contract, block: &[u8]) -> Vec<u64> {
    let scope = Scope::new(contract, block, &[]);
    let needed = contract.bindings.iter().map(|it| scope.needed_len(&it.name).ok().flatten());
    needed.map(|len| len.unwrap_or(64).into()).collect()
}
