//! The argument block: every value of one launch, as little-endian bytes.
//!
//! The typed facade and the CLI both fill one, so a single untyped launch serves them, and equal
//! launches have equal bytes. The params come first, laid out as the shader reads them. A 4-byte
//! slot follows for each host field, then for each override, then three for the workgroup count
//! if the header gives none.

use crate::{Contract, Field, Override, Scalar, Type};

/// A value that the caller sets, and its place in the argument block.
#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    /// Its name, its type and its offset in the block.
    pub field: Field,
    /// What it is for.
    pub kind: ArgumentKind,
}

/// What an [`Argument`] is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ArgumentKind {
    /// The shader reads it.
    Param,
    /// Only the contract's expressions use it.
    Host,
    /// It is a pipeline constant.
    Override {
        /// The value that the code gives it, if any.
        default: Option<f64>,
    },
    /// It is the workgroup count of a kernel whose header has no `Dispatch:`.
    Workgroups,
}

impl Contract {
    /// The values that a caller sets. Params that the launcher computes are not among them.
    pub fn arguments(&self) -> Vec<Argument> {
        let argument = |name: &str, ty, offset, kind| Argument {
            field: Field { name: name.to_owned(), ty, offset },
            kind,
        };
        let params = self
            .param_fields()
            .iter()
            .filter(|field| self.definition(&field.name).is_none())
            .map(|field| Argument { field: field.clone(), kind: ArgumentKind::Param });
        let host = self.host_slots().map(|(name, offset)| {
            argument(name, Type::Scalar(Scalar::U32), offset, ArgumentKind::Host)
        });
        let overrides = self.override_slots().map(|(item, offset)| {
            let kind = ArgumentKind::Override { default: item.default };
            argument(&item.name, Type::Scalar(item.ty), offset, kind)
        });
        let workgroups = self.dispatch.is_none().then(|| {
            let ty = Type::Vector { scalar: Scalar::U32, len: 3 };
            argument("workgroups", ty, self.workgroups_offset(), ArgumentKind::Workgroups)
        });
        params.chain(host).chain(overrides).chain(workgroups).collect()
    }

    /// The size of the argument block in bytes.
    pub fn arguments_size(&self) -> usize {
        self.workgroups_offset() as usize + if self.dispatch.is_none() { 12 } else { 0 }
    }

    /// Each override and its offset in the argument block.
    pub fn override_slots(&self) -> impl Iterator<Item = (&Override, u32)> {
        self.overrides.iter().zip((self.overrides_offset()..).step_by(4))
    }

    /// The type and offset in the argument block of the param, host field or override `symbol`.
    pub fn locate(&self, symbol: &str) -> Option<(Scalar, u32)> {
        let param = self.param_fields().iter().find_map(|field| field.locate(symbol));
        let host = || self.host_slots().find(|(name, _)| *name == symbol);
        let constant = || self.override_slots().find(|(item, _)| item.name == symbol);
        param
            .or_else(|| host().map(|(_, offset)| (Scalar::U32, offset)))
            .or_else(|| constant().map(|(item, offset)| (item.ty, offset)))
    }

    fn host_slots(&self) -> impl Iterator<Item = (&str, u32)> {
        self.host.iter().map(String::as_str).zip((self.params_size()..).step_by(4))
    }

    /// The bytes that the params take, in whole words.
    pub(crate) fn params_size(&self) -> u32 {
        self.params.as_ref().map_or(0, |params| params.end().next_multiple_of(4))
    }

    fn overrides_offset(&self) -> u32 {
        self.params_size() + 4 * self.host.len() as u32
    }

    pub(crate) fn workgroups_offset(&self) -> u32 {
        self.overrides_offset() + 4 * self.overrides.len() as u32
    }
}
