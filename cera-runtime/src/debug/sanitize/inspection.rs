//! One sanitized launch.

use cera_contract::{Access, Binding, Plan, Sanitized, Scope, state};

use super::shadows::Shadows;
use crate::device::Device;
use crate::error::{Error, Fault, FaultKind, Result};
use crate::launch::{Call, Instrumented, Kernel, Request, Validated};

/// A validated launch, and the layout of the *state*: one more buffer, in which the instrumented
/// kernel keeps its shadows and leaves its findings.
pub(crate) struct Inspection<'a> {
    call: Call<'a>,
    instrumented: &'a Instrumented,
    validated: Validated,
    shadows: Shadows,
}

impl<'a> Inspection<'a> {
    pub fn new(device: &Device, request: &Request<'a>) -> Result<Self> {
        let call @ Call { kernel, arguments, bindings } = request.call;
        let (instrumented, validated) = (kernel.instrumented()?, request.validate(device)?);
        let scope = Scope::new(kernel.contract(), arguments, &validated.lens);
        let sizes: Vec<u64> =
            bindings.iter().map(|bound| bound.region().map_or(0, |region| region.size)).collect();
        let allows = device.limits.max_storage_buffer_binding_size;
        let (sanitized, indirect) = (&instrumented.sanitized, request.indirect.is_some());
        let shadows =
            Shadows::new(sanitized, &scope, &validated.plan, &sizes, indirect, allows / 4);
        if 4 * shadows.len > allows {
            return Err(Error::Limit {
                subject: kernel.contract().name.clone(),
                what: "the byte size of the sanitizer's shadows".to_owned(),
                needs: 4 * shadows.len,
                allows,
                limit: "max_storage_buffer_binding_size",
            });
        }
        Ok(Inspection { call, instrumented, validated, shadows })
    }

    /// What to launch, with the state as its last binding.
    pub fn kernel(&self) -> &'a Kernel {
        &self.instrumented.kernel
    }

    /// The words of the state.
    pub fn state_len(&self) -> usize {
        self.shadows.len as usize
    }

    /// What the state starts with. The rest is zeros.
    pub fn header(&self) -> &[u32] {
        &self.shadows.header
    }

    /// How many of its first words [`judge`](Self::judge) needs.
    pub fn findings_len(&self) -> usize {
        self.shadows.bindings.last().map_or(self.header().len(), |last| last.end as usize)
    }

    /// Gives the first fault in the `words` that the launch has left.
    pub fn judge(&self, words: &[u32]) -> Result<()> {
        let (Validated { lens, plan }, sanitized) = (&self.validated, &self.instrumented.sanitized);
        let contract = self.call.kernel.contract();
        let scope = Scope::new(contract, self.call.arguments, lens);
        let mut fault = reported(sanitized, plan, words);
        for (place, binding) in contract.bindings.iter().enumerate() {
            if fault.is_none() && binding.access == Access::Write {
                let len = scope.needed_len(&binding.name)?.map_or(lens[place], u64::from);
                let shadow = &words[self.shadows.bindings[place].start as usize..];
                fault = sanitized.cell_sizes[place]
                    .and_then(|cell_size| unwritten(sanitized, binding, len, cell_size, shadow));
            }
        }
        fault.map_or(Ok(()), |fault| Err(Error::Sanitizer(Box::new(fault))))
    }
}

/// The fault that the shader itself found.
fn reported(sanitized: &Sanitized, plan: &Plan, words: &[u32]) -> Option<Fault> {
    let word = |at: u32| words[at as usize];
    let site =
        sanitized.sites.get(word(state::SITE) as usize).filter(|_| word(state::CLAIMED) != 0)?;
    let global_id = |number: u32| {
        let split = |number: u32, x: u32, y: u32| [number % x, number / x % y, number / x / y];
        let size = plan.workgroup_size;
        let group = split(number / word(state::THREADS), word(state::GRID), word(state::GRID + 1));
        let local = split(number % word(state::THREADS), size[0], size[1]);
        [0, 1, 2].map(|axis| group[axis] * size[axis] + local[axis])
    };
    let (index, detail) = (word(state::INDEX), word(state::DETAIL));
    let other = detail.checked_sub(1).map(global_id);
    let (first, stride) = site.elements;
    let element = index.checked_sub(first).and_then(|byte| byte.checked_div(stride)).map(i64::from);
    let (kind, index) = match word(state::KIND) {
        state::OUT_OF_BOUNDS => {
            let index = if site.signed { index.cast_signed().into() } else { index.into() };
            (FaultKind::OutOfBounds { len: detail }, Some(index))
        }
        state::UNWRITTEN_READ => (FaultKind::ReadBeforeWrite, element),
        state::BUFFER_RACE => (FaultKind::Race { other: other? }, element),
        kind => (
            FaultKind::MissingBarrier { other, other_writes: kind == state::AFTER_SHARED_WRITE },
            element,
        ),
    };
    Some(Fault {
        kernel: sanitized.program.contract.name.clone(),
        kind,
        variable: site.variable.clone(),
        index,
        site: Some(site.clone()),
        invocation: Some(global_id(word(state::INVOCATION))),
    })
}

/// The fault of a `write` buffer whose first `len` elements are not all written.
fn unwritten(
    sanitized: &Sanitized,
    binding: &Binding,
    len: u64,
    cell_size: u32,
    shadow: &[u32],
) -> Option<Fault> {
    let layout = binding.buffer()?;
    // Padding need not be written.
    let offsets: Vec<u32> = layout.element.scalars().map(|leaf| leaf.offset).collect();
    let is_written = |byte: u64| {
        shadow[(byte / u64::from(cell_size) * u64::from(sanitized.cell_words)) as usize] != 0
    };
    let mut missed = (0..len).filter(|&index| {
        let start = layout.byte_size(index);
        !offsets.iter().all(|&offset| is_written(start + u64::from(offset)))
    });
    let first = missed.next()?;
    Some(Fault {
        kernel: sanitized.program.contract.name.clone(),
        kind: FaultKind::Unwritten { count: 1 + missed.count() as u64, len },
        variable: binding.name.clone(),
        index: Some(first.cast_signed()),
        site: sanitized
            .sites
            .iter()
            .find(|site| site.writes && site.variable == binding.name)
            .cloned(),
        invocation: None,
    })
}
