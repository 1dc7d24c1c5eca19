//! Validates one launch against the contract, and packs its params.

use crate::{Error, Scope, Violation};

/// A launch that meets its contract, worked out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    /// The params as the shader reads them, computed ones included, in whole words.
    pub params: Vec<u8>,
    /// The workgroup count, before any folding.
    pub dispatch: [u32; 3],
    /// The workgroup size.
    pub workgroup_size: [u32; 3],
}

impl Scope<'_> {
    /// Checks the `Requires:` lines, every buffer's length and the dispatch.
    pub fn plan(&self) -> Result<Plan, Error> {
        let contract = self.contract;
        if self.arguments.len() != contract.arguments_size()
            || self.lens.len() != contract.bindings.len()
        {
            return Err(self.error(Violation::Malformed {
                given: (self.arguments.len(), self.lens.len()),
                needed: (contract.arguments_size(), contract.bindings.len()),
            }));
        }
        for condition in &contract.requires {
            self.within(condition, 1..=1, &|| "a `Requires:` condition".to_owned())?;
        }
        let params = self.pack()?;
        self.check_lens()?;
        Ok(Plan { params, dispatch: self.dispatch()?, workgroup_size: self.workgroup_size()? })
    }

    /// The params as the shader reads them. Nothing but the computed ones is checked.
    pub fn pack(&self) -> Result<Vec<u8>, Error> {
        let contract = self.contract;
        let mut params = self.arguments[..contract.params_size() as usize].to_vec();
        for definition in &contract.definitions {
            let mut fields = contract.param_fields().iter();
            if let Some((ty, offset)) = fields.find_map(|field| field.locate(&definition.name)) {
                let value = self.derived(&definition.name)?.to_le_bytes();
                for (byte, new) in
                    params.iter_mut().skip(offset as usize).zip(&value[..ty.size() as usize])
                {
                    *byte = *new;
                }
            }
        }
        Ok(params)
    }

    fn check_lens(&self) -> Result<(), Error> {
        for (binding, &has) in self.contract.bindings.iter().zip(self.lens) {
            if binding.buffer().is_some() && has > u32::MAX.into() {
                return Err(self.error(Violation::OutOfRange {
                    what: format!("the length of {}", binding.name),
                    working: has.to_string(),
                    value: has.into(),
                    range: 0..=u32::MAX.into(),
                }));
            }
            let (Some(shape), Some(needs)) = (binding.shape(), self.shape_len(binding)?) else {
                continue;
            };
            if has < needs.into() || (has > needs.into() && !shape.at_least) {
                return Err(self.error(Violation::Length {
                    buffer: binding.name.clone(),
                    has,
                    needs,
                    at_least: shape.at_least,
                    working: self.working(&shape.reach()),
                }));
            }
            if shape.strided.is_some() {
                self.places(binding)?;
            }
        }
        Ok(())
    }
}
