//! One sanitized launch.

use std::sync::Arc;

use cera_contract::{Contract, Sanitized, Scope};

use super::shadows::{Extent, Shadows};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::launch::{Bound, Call, Instrumented, Request, Target, Validated};
use crate::memory::{Buffer, Gaps};

/// A validated launch, and the layout of the *state*: one more buffer, in which the instrumented
/// kernel keeps its shadows and leaves its findings. It outlives the call, as an encoded launch does.
pub(crate) struct Inspection {
    instrumented: Arc<Instrumented>,
    /// The instrumented kernel's.
    arguments: Vec<u8>,
    pub(super) validated: Validated,
    pub(super) extents: Vec<Extent>,
    pub(super) shadows: Shadows,
}

impl Inspection {
    pub fn new(device: &Device, request: &Request<'_>) -> Result<Self> {
        let Call { kernel, arguments, bindings } = request.call;
        let (instrumented, validated) = (kernel.instrumented()?, request.validate(device)?);
        let scope = Scope::new(kernel.contract(), arguments, &validated.lens);
        let extents = bindings.iter().map(|bound| {
            let Some(region) = bound.region() else { return Extent::default() };
            // Anything may be written before the caller's pass runs.
            let gaps = if request.target == Target::Stream { region.gaps() } else { Gaps::new() };
            let skipped = region.offset % u64::from(crate::launch::alignment(&device.limits));
            Extent { size: region.size, skipped, gaps }
        });
        let extents: Vec<Extent> = extents.collect();
        let allows = device.limits.max_storage_buffer_binding_size;
        let (sanitized, indirect) = (&instrumented.sanitized, request.indirect.is_some());
        let shadows =
            Shadows::new(sanitized, &scope, &validated.plan, &extents, indirect, allows / 4);
        if 4 * shadows.len > allows {
            return Err(Error::Limit {
                subject: kernel.contract().name.clone(),
                what: "the byte size of the sanitizer's shadows".to_owned(),
                needs: 4 * shadows.len,
                allows,
                limit: "max_storage_buffer_binding_size",
            });
        }
        let mut arguments = arguments.to_vec();
        if let Some((_, switch)) = sanitized.program.contract.override_slots().last() {
            let switch = switch as usize;
            arguments.splice(switch..switch, u32::from(shadows.has_unwritten).to_le_bytes());
        }
        let instrumented = Arc::clone(instrumented);
        Ok(Inspection { instrumented, arguments, validated, extents, shadows })
    }

    pub(super) fn sanitized(&self) -> &Sanitized {
        &self.instrumented.sanitized
    }

    /// The instrumented kernel's, which starts with all that the kernel's own has.
    pub(super) fn contract(&self) -> &Contract {
        &self.sanitized().program.contract
    }

    pub(super) fn scope(&self) -> Scope<'_> {
        Scope::new(self.contract(), &self.arguments, &self.validated.lens)
    }

    /// Hands `run` the instrumented form of `request`.
    pub fn launch<T>(
        &self,
        request: &Request<'_>,
        state: &mut Buffer<u32>,
        run: impl FnOnce(&Request<'_>) -> T,
    ) -> T {
        let bindings = [request.call.bindings, &[Bound::output(state)]].concat();
        let call = Call::new(&self.instrumented.kernel, &self.arguments, &bindings);
        run(&Request { call, ..*request })
    }

    /// The words of the state.
    pub fn state_len(&self) -> usize {
        self.shadows.len as usize
    }

    /// What the state starts with. The rest is zeros.
    pub fn header(&self) -> &[u32] {
        &self.shadows.header
    }

    /// How many of its first words the [`Findings`](super::Findings) need.
    pub fn findings_len(&self) -> usize {
        self.shadows.arrivals.end
    }
}
