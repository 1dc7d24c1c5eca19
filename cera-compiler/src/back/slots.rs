//! Where each binding goes in the targets that have no bind groups.

use cera_contract::{Contract, ParamsLocation, Resource};

/// HLSL's register space for the immediates (`b0`) and naga's special constants (`b1`).
pub(super) const HLSL_EXTRA_SPACE: u8 = 100;

/// Metal's three tables of arguments.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Table {
    Buffer,
    Texture,
    Sampler,
}

/// One binding's place in a Metal argument table.
#[derive(serde::Serialize)]
pub(super) struct MetalSlot {
    pub group: u32,
    pub index: u32,
    pub table: Table,
    pub slot: u8,
    #[serde(skip)]
    #[cfg_attr(not(feature = "targets"), expect(dead_code))]
    pub writes: bool,
}

/// Metal's arguments. Each table is filled in the order of group and index.
#[derive(serde::Serialize)]
pub(super) struct Metal {
    pub bindings: Vec<MetalSlot>,
    /// The buffer that holds the immediates.
    pub immediates_buffer: Option<u8>,
    /// The buffer that holds the byte size of each buffer with a runtime array, as `u32`s.
    pub sizes_buffer: u8,
}

impl Metal {
    pub fn new(contract: &Contract) -> Self {
        let location = contract.params.as_ref().map(|params| params.location);
        let slots = contract.blocks().filter_map(|block| block.location.slot());
        let params = slots.map(|slot| (slot, Table::Buffer, false));
        let bound = contract.bindings.iter().map(|binding| {
            let table = match binding.resource {
                Resource::Buffer(_) => Table::Buffer,
                Resource::Texture(_) => Table::Texture,
                Resource::Sampler { .. } => Table::Sampler,
            };
            ((binding.group, binding.index), table, binding.access.writes())
        });
        let mut bound: Vec<_> = bound.chain(params).collect();
        bound.sort_by_key(|&(slot, ..)| slot);

        let mut counts = [0u8; 3];
        let mut take = |table: Table| {
            let slot = counts[table as usize];
            counts[table as usize] = slot.saturating_add(1);
            slot
        };
        let bindings = bound.into_iter().map(|((group, index), table, writes)| MetalSlot {
            group,
            index,
            table,
            slot: take(table),
            writes,
        });
        Metal {
            bindings: bindings.collect(),
            immediates_buffer: (location == Some(ParamsLocation::Immediate))
                .then(|| take(Table::Buffer)),
            sizes_buffer: take(Table::Buffer),
        }
    }
}
