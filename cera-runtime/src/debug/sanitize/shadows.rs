//! Lays out the state buffer of one sanitized launch.

use std::ops::Range;

use cera_contract::{Plan, Sanitized, Scope, state};

/// The most words that shadows of workgroup memory take. Past it, only the first and the last
/// workgroups are watched for missing barriers.
const SHARED_BUDGET: u64 = 8 << 20;

pub(super) struct Shadows {
    /// The start of the buffer, as the host fills it in.
    pub header: Vec<u32>,
    /// The words of each binding's shadow.
    pub bindings: Vec<Range<u64>>,
    /// All its words.
    pub len: u64,
}

impl Shadows {
    /// `sizes` has the bytes of each of the original bindings.
    pub fn new(
        sanitized: &Sanitized,
        scope: &Scope<'_>,
        plan: &Plan,
        sizes: &[u64],
        indirect: bool,
        max_words: u64,
    ) -> Self {
        let mut header = vec![0; state::BINDINGS as usize];
        let mut end = u64::from(state::BINDINGS) + 2 * sizes.len() as u64;
        let mut bindings = Vec::new();
        for ((binding, &size), cell_size) in
            sanitized.program.contract.bindings.iter().zip(sizes).zip(&sanitized.cell_sizes)
        {
            let len = binding.buffer().and_then(|layout| {
                size.saturating_sub(layout.head_size().into())
                    .checked_div(layout.code_stride?.into())
            });
            // A buffer too long for these words is refused by the device's limits before it runs.
            header.extend([len.unwrap_or(0) as u32, end as u32]);
            let cells = cell_size.map_or(0, |cell_size| size.div_ceil(cell_size.into()));
            let start = end;
            end += cells * u64::from(sanitized.cell_words);
            bindings.push(start..end);
        }

        let product = |axes: [u32; 3]| axes.into_iter().map(u64::from).product::<u64>();
        let bytes = sanitized
            .program
            .workgroup_memory
            .eval(scope)
            .ok()
            .and_then(|bytes| u64::try_from(bytes).ok());
        let cells = bytes
            .zip(sanitized.shared_cell_size)
            .map_or(0, |(bytes, size)| bytes.div_ceil(size.into()));
        let affordable =
            SHARED_BUDGET.min(max_words.saturating_sub(end)).checked_div(2 * cells).unwrap_or(0);
        let slots = if indirect { affordable } else { affordable.min(product(plan.dispatch)) };
        for (word, value) in [
            (state::THREADS, product(plan.workgroup_size)),
            (state::SHARED_BASE, end),
            (state::SHARED_CELLS, cells),
            (state::SHARED_SLOTS, slots),
        ] {
            header[word as usize] = value as u32;
        }
        Shadows { header, bindings, len: end + 2 * cells * slots }
    }
}
