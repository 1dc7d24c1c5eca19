//! The integers of a launch's argument block, one by one.

use cera_contract::{ArgumentKind, Contract, Scalar, Step};

/// Elements of an array param beyond this are a table, and count as data.
const MOST_ELEMENTS: u32 = 64;

/// One integer in the argument block.
#[derive(Clone, Debug)]
pub struct Slot {
    /// As `--set` spells it: `n`, `size.x`, `dims[2]`.
    pub name: String,
    pub scalar: Scalar,
    pub offset: u32,
    pub kind: ArgumentKind,
}

impl Slot {
    pub fn range(&self) -> (i128, i128) {
        self.scalar.integer_range().map_or((0, 0), |range| range.into_inner())
    }

    /// Whether the launcher computes it.
    pub fn is_derived(&self, contract: &Contract) -> bool {
        self.kind == ArgumentKind::Param && contract.definition(&self.name).is_some()
    }
}

/// Every integer param, computed ones included, and every other integer argument.
pub fn slots(contract: &Contract) -> Vec<Slot> {
    let params = contract.param_fields().iter().map(|field| (field.clone(), ArgumentKind::Param));
    let others = contract.arguments().into_iter().map(|argument| (argument.field, argument.kind));
    let mut slots = Vec::new();
    for (field, kind) in params.chain(others.filter(|(_, kind)| *kind != ArgumentKind::Param)) {
        let is_table = |step: &Step| matches!(step, Step::Index(MOST_ELEMENTS..));
        let integers = field.ty.scalars().filter(|leaf| leaf.scalar.integer_range().is_some());
        slots.extend(integers.filter(|leaf| !leaf.path.iter().any(is_table)).map(|leaf| Slot {
            name: leaf.name(&field.name),
            scalar: leaf.scalar,
            offset: field.offset + leaf.offset,
            kind,
        }));
    }
    // A name means the first argument that has it, as in `Contract::locate`.
    let mut taken = std::collections::HashSet::new();
    for slot in &mut slots {
        while !taken.insert(slot.name.clone()) {
            slot.name.push('\'');
        }
    }
    slots
}
