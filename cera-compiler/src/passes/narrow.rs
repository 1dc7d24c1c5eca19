//! Gives each binding the access that its contract states.
//!
//! wgpu refuses one buffer in two bindings unless both are read-only, so an input that the code
//! merely declares as `read_write` could not be shared.

use cera_contract::{Access, Contract};
use naga::{AddressSpace, ImageClass, Module, StorageAccess, TypeInner};

use crate::ir;

pub(super) fn narrow(module: &mut Module, contract: &Contract) {
    let bindings =
        contract.bindings.iter().map(|binding| ((binding.group, binding.index), binding.access));
    let params =
        contract.params.as_ref().and_then(|params| Some((params.location.slot()?, Access::Read)));
    for (slot, access) in bindings.chain(params) {
        let Some(handle) = ir::global_at(module, Some(slot)) else { continue };
        let ty =
            ir::map_type(module, module.global_variables[handle].ty, &mut |_, inner| match inner {
                // WGSL allows no atomic in a read-only buffer, and there a plain load is as good.
                TypeInner::Atomic(scalar) if !access.writes() => {
                    *inner = TypeInner::Scalar(*scalar)
                }
                TypeInner::Image {
                    class: ImageClass::Storage { access: declared, .. }, ..
                } => match access {
                    Access::Read => *declared = StorageAccess::LOAD,
                    Access::Write if !declared.contains(StorageAccess::ATOMIC) => {
                        *declared = StorageAccess::STORE
                    }
                    _ => {}
                },
                _ => {}
            });
        let global = &mut module.global_variables[handle];
        global.ty = ty;
        if let AddressSpace::Storage { access: declared } = &mut global.space {
            // WGSL has no write-only buffers.
            *declared = StorageAccess::LOAD | (*declared & StorageAccess::ATOMIC);
            declared.set(StorageAccess::STORE, access.writes());
            if !access.writes() {
                declared.remove(StorageAccess::ATOMIC);
            }
        }
    }
}
