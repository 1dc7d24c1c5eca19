//! One sanitized launch.

use cera_contract::{Access, Binding, Plan, Sanitized, Scope, state};

use super::shadows::Shadows;
use super::{Fault, FaultKind};
use crate::launch::{Request, Validated};
use crate::{Bound, Call, Error, Gpu, Kernel, Result};

/// A kernel's instrumented twin.
#[derive(Clone, Debug)]
pub(crate) struct Sanitizer {
    kernel: Kernel,
    sanitized: Sanitized,
}

impl Sanitizer {
    pub fn new(sanitized: Sanitized, sees_lengths: bool) -> Self {
        let mut kernel = Kernel::new(sanitized.program.clone());
        // The checks ask for lengths too, and are not misled by padding.
        kernel.sees_lengths = sees_lengths;
        Sanitizer { kernel, sanitized }
    }
}

pub(crate) fn launch(gpu: &Gpu, request: &Request<'_>) -> Result<()> {
    // What the device would refuse of the kernel itself is reported in the kernel's own numbers.
    instrumented(gpu, request).map_err(|error| match error {
        Error::Sanitizer(_) => error,
        _ => gpu.route(request.call).err().unwrap_or(error),
    })
}

fn instrumented(gpu: &Gpu, request: &Request<'_>) -> Result<()> {
    let Call { kernel, arguments, bindings } = request.call;
    let Sanitizer { kernel: twin, sanitized } = kernel.sanitizer()?;
    let Validated { lens, plan } = request.validate(gpu)?;
    let scope = Scope::new(kernel.contract(), arguments, &lens);
    let sizes: Vec<u64> =
        bindings.iter().map(|bound| bound.region().map_or(0, |region| region.size)).collect();
    let allows = gpu.shared.limits.max_storage_buffer_binding_size;
    let shadows =
        Shadows::new(sanitized, &scope, &plan, &sizes, request.indirect.is_some(), allows / 4);

    let needs = 4 * shadows.len;
    if needs > allows {
        let subject = kernel.contract().name.clone();
        let what = "the byte size of the sanitizer's shadows".to_owned();
        return Err(Error::Limit {
            subject,
            what,
            needs,
            allows,
            limit: "max_storage_buffer_binding_size",
        });
    }
    let mut words = gpu.zeros::<u32>(shadows.len as usize)?;
    gpu.write(&mut words.slice_mut(..shadows.header.len())?, &shadows.header)?;
    let bindings: Vec<Bound> =
        bindings.iter().copied().chain([Bound::output(&mut words)]).collect();
    gpu.queue_launch(&Request { call: Call::new(twin, arguments, &bindings), ..*request })?;
    let watched = shadows.bindings.last().map_or(shadows.header.len(), |last| last.end as usize);
    let words = gpu.download(&words.slice(..watched)?)?;

    let mut fault = reported(sanitized, &plan, &words);
    for (place, binding) in kernel.contract().bindings.iter().enumerate() {
        if fault.is_none() && binding.access == Access::Write {
            let len = scope.needed_len(&binding.name)?.map_or(lens[place], u64::from);
            let shadow = &words[shadows.bindings[place].start as usize..];
            fault = sanitized.cell_sizes[place]
                .and_then(|cell_size| unwritten(sanitized, binding, len, cell_size, shadow));
        }
    }
    fault.map_or(Ok(()), |fault| Err(Error::Sanitizer(Box::new(fault))))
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
