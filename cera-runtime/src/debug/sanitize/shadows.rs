//! Lays out the state buffer of one sanitized launch.
//!
//! | part | the host |
//! |---|---|
//! | the words that [`state`] names, and the bits of unwritten cells | writes it, and reads the findings |
//! | each binding's writers, and the arrivals at barriers | reads it |
//! | the shadows of workgroup memory, and each binding's readers | |
//!
//! The slots of workgroups and then the readers get what room is left.

use std::ops::Range;

use cera_contract::{Plan, Sanitized, Scope, Shadow, state};

use crate::memory::Gaps;

/// The most words that the slots of workgroups take. Past it, only the first and the last
/// workgroups are watched for missing and divergent barriers.
const SLOTS_BUDGET: u64 = 8 << 20;
/// The most slots of an indirect launch, of which nobody knows how many workgroups it has.
const INDIRECT_SLOTS: u64 = 1 << 16;

/// What a launch gives to one binding.
#[derive(Default)]
pub(super) struct Extent {
    /// Its bytes.
    pub size: u64,
    /// The bytes before them, from the last place at which a binding can start.
    pub skipped: u64,
    /// Those that nothing has written.
    pub gaps: Gaps,
}

pub(super) struct Shadows {
    /// The start of the buffer, as the host fills it in.
    pub header: Vec<u32>,
    /// The first word of each binding's writers.
    pub writers: Vec<usize>,
    /// The words of the arrivals. The host reads nothing after them.
    pub arrivals: Range<usize>,
    /// Whether any binding has bits of unwritten cells.
    pub has_unwritten: bool,
    /// All its words.
    pub len: u64,
}

impl Shadows {
    /// `extents` has one item for each of the original bindings.
    pub fn new(
        sanitized: &Sanitized,
        scope: &Scope<'_>,
        plan: &Plan,
        extents: &[Extent],
        indirect: bool,
        max_words: u64,
    ) -> Self {
        let word = |place: usize, word: u32| {
            (state::BINDINGS + state::BINDING_WORDS * place as u32 + word) as usize
        };
        let mut header = vec![0; word(extents.len(), 0)];
        for (place, extent) in extents.iter().enumerate() {
            let len = sanitized.program.contract.bindings[place].buffer().and_then(|layout| {
                // Code that sees words is given the whole of the last one.
                let stride = layout.code_stride?;
                let size = extent.size.next_multiple_of(if stride % 4 == 0 { 4 } else { 1 });
                size.saturating_sub(layout.head_size().into()).checked_div(stride.into())
            });
            // A buffer too long for these words is refused by the device's limits before it runs.
            header[word(place, state::LEN)] = len.unwrap_or(0) as u32;
            let shadow = sanitized.shadows[place].filter(|shadow| shadow.reads_contents);
            if let Some(shadow) = shadow.filter(|_| !extent.gaps.is_empty()) {
                header[word(place, state::UNWRITTEN)] = header.len() as u32;
                header.extend(bits(extent, shadow.cell_size.into()));
            }
        }
        let has_unwritten = header.len() > word(extents.len(), 0);

        let mut end = header.len() as u64;
        // The words that name one invocation for each cell of a binding, if it `wants` them.
        let words = |place: usize, wants: fn(&Shadow) -> bool| {
            let shadow = sanitized.shadows[place].filter(wants)?;
            let cells = extents[place].size.div_ceil(shadow.cell_size.into());
            Some(cells * u64::from(sanitized.cell_words))
        };
        let mut writers = Vec::new();
        for place in 0..extents.len() {
            header[word(place, state::WRITERS)] = end as u32;
            writers.push(end as usize);
            end += words(place, |it| it.has_writers).unwrap_or(0);
        }

        let product = |axes: [u32; 3]| axes.into_iter().map(u64::from).product::<u64>();
        let bytes = sanitized.program.workgroup_memory.eval(scope).ok();
        let cells = (bytes.and_then(|bytes| u64::try_from(bytes).ok()))
            .zip(sanitized.shared_cell_size)
            .map_or(0, |(bytes, size)| bytes.div_ceil(size.into()));
        let shadow_words = cells * u64::from(sanitized.shared_cell_words);
        let arrival_words = 2 * sanitized.barriers.len() as u64;
        let room = SLOTS_BUDGET.min(max_words.saturating_sub(end));
        let wanted = if indirect { INDIRECT_SLOTS } else { product(plan.dispatch) };
        let slots = room.checked_div(shadow_words + arrival_words).unwrap_or(0).min(wanted);
        let arrivals = end..end + slots * arrival_words;
        for (word, value) in [
            (state::THREADS, product(plan.workgroup_size)),
            (state::SLOTS, slots),
            (state::ARRIVALS, arrivals.start),
            (state::SHARED_BASE, arrivals.end),
            (state::SHARED_CELLS, cells),
        ] {
            header[word as usize] = value as u32;
        }
        end = arrivals.end + slots * shadow_words;

        for place in 0..extents.len() {
            let Some(words) = words(place, |it| it.has_readers) else { continue };
            if end + 2 * words <= max_words {
                header[word(place, state::READERS)] = end as u32;
                end += 2 * words;
            } else {
                let contract = &sanitized.program.contract;
                let (kernel, buffer) = (&contract.name, &contract.bindings[place].name);
                tracing::warn!(kernel, buffer, "no room to see a read that comes before a write");
            }
        }
        let arrivals = arrivals.start as usize..arrivals.end as usize;
        Shadows { header, writers, arrivals, has_unwritten, len: end }
    }
}

/// A bit for each cell, set if the cell has a part of a gap.
fn bits(extent: &Extent, cell_size: u64) -> Vec<u32> {
    let mut bits = vec![0; extent.size.div_ceil(32 * cell_size) as usize];
    for gap in &extent.gaps {
        for cell in gap.start / cell_size..gap.end.div_ceil(cell_size) {
            bits[(cell / 32) as usize] |= 1 << (cell % 32);
        }
    }
    bits
}
