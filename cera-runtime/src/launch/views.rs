//! Binds *views*: parts of buffers that a device cannot bind as they are.
//!
//! | a view that | is bound |
//! |---|---|
//! | starts between two multiples of the alignment, or ends inside a word | from further in front, and the shader [finds it there](cera_contract::Views) |
//! | is read, while another part of its buffer is written | as writable, since wgpu gives a buffer one usage in a dispatch |
//! | would so overlap the range of another such binding | through that one's variable, since a browser refuses the overlap, and a driver may assume that there is none |
//!
//! Where a view lies is a value in the launch's uniforms, so only [`Sharing`] needs another pipeline.

use std::ops::Range;

use cera_contract::{BufferSpace, Contract, Elements, Scope, Views};

use super::buffers;
use super::request::Request;
use crate::device::Device;
use crate::error::{Misuse, Result};
use crate::memory::Region;

/// How a binding shares its buffer with one that is written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sharing {
    /// It does not.
    None,
    /// It is declared writable.
    Writable,
    /// It is not declared: the variable of the binding at this place reaches it.
    Through(usize),
}

/// Where a launch finds its buffers. Each list has an item for each binding.
pub(super) struct Placement {
    /// The bytes to bind: none for an empty buffer, a texture or a sampler.
    pub ranges: Vec<Range<u64>>,
    /// `None` if each range is its binding's own, so that the plain text serves.
    pub sharing: Option<Vec<Sharing>>,
    /// The entries of the shader's table of views.
    pub table: Vec<[u32; 4]>,
    /// Whether an input is the memory of an output.
    pub is_in_place: bool,
}

/// A binding that has some bytes.
#[derive(Clone, Copy)]
struct View<'a> {
    place: usize,
    region: Region<'a>,
    elements: Option<Elements>,
}

impl Placement {
    pub fn of(device: &Device, request: &Request<'_>, scope: &Scope<'_>) -> Result<Self> {
        let program = request.call.kernel.program();
        let (bindings, sizes) =
            (&program.contract.bindings, buffers::binding_sizes(device, request, scope)?);
        let views = request.call.bindings.iter().enumerate().filter_map(|(place, bound)| {
            let region = bound.region().filter(|_| sizes[place] > 0)?;
            Some(View { place, region, elements: program.views.elements(place) })
        });
        let mut views: Vec<_> = views.collect();
        let mut ranges = vec![0..0; bindings.len()];
        let (mut is_needed, mut sharing) = (false, vec![Sharing::None; bindings.len()]);
        for &View { place, region, elements } in &views {
            let start = start(device, request, place, region, elements)?;
            ranges[place] = start..(region.offset + sizes[place]).next_multiple_of(4);
            let writes_beside = |other: &View<'_>| {
                let writes = bindings[other.place].access.writes();
                other.region.raw() == region.raw()
                    && (writes || bindings[place].access.writes())
                    && other.place != place
            };
            if views.iter().any(writes_beside) {
                sharing[place] = Sharing::Writable;
            }
            is_needed |= start != region.offset
                || sharing[place] != Sharing::None
                || buffers::is_ragged(request, place, region);
        }
        let is_in_place = request.overlaps().next().is_some();
        if !is_needed {
            return Ok(Placement { ranges, sharing: None, table: Vec::new(), is_in_place });
        }
        views.sort_by_key(|view| ranges[view.place].start);
        join(request, &views, &mut ranges, &mut sharing)?;

        let mut table = vec![[0, u32::MAX, 0, 0]; bindings.len()];
        for View { place, region, elements } in views {
            let range = ranges[place].clone();
            buffers::check_size(device, request, &bindings[place], range.end - range.start)?;
            let Some(stride) = elements.map(|it| u64::from(it.stride)) else { continue };
            let len = if stride.is_multiple_of(4) { sizes[place] } else { region.size } / stride;
            let first = (region.offset - range.start) / stride;
            table[place] = [first, len.saturating_sub(1), len, 0].map(|word| word as u32);
        }
        Ok(Placement { ranges, sharing: Some(sharing), table, is_in_place })
    }
}

/// The last place at which a binding can start that is a whole number of elements before `region`.
fn start(
    device: &Device,
    request: &Request<'_>,
    place: usize,
    region: Region<'_>,
    elements: Option<Elements>,
) -> Result<u64> {
    let (offset, alignment) = (region.offset, u64::from(buffers::alignment(&device.limits)));
    // The distances to the candidates repeat, modulo the stride, after so many.
    let (stride, candidates) = elements.map_or((alignment, 1), |it| (it.stride.into(), it.stride));
    let starts = (0..=offset / alignment).rev().take(candidates as usize).map(|at| at * alignment);
    let found = starts.into_iter().find(|start| (offset - start).is_multiple_of(stride));
    let name = &request.call.kernel.contract().bindings[place].name;
    found.map_or_else(
        || request.place(name).refuse(Misuse::Misaligned { offset, alignment: stride }),
        Ok,
    )
}

/// Gives one variable and one range to the sharing `views` whose ranges overlap. They are in the
/// order of their starts.
fn join(
    request: &Request<'_>,
    views: &[View<'_>],
    ranges: &mut [Range<u64>],
    sharing: &mut [Sharing],
) -> Result<()> {
    let program = request.call.kernel.program();
    let bindings = &program.contract.bindings;
    let mut leaders: Vec<View<'_>> = Vec::new();
    for &view in views {
        let View { place, region, elements } = view;
        if sharing[place] == Sharing::None {
            continue;
        }
        let refuse = |other: &View<'_>, reason| {
            let other = bindings[other.place].name.clone();
            request.place(&bindings[place].name).refuse(Misuse::Sharing { other, reason })
        };
        let is_beside = |it: &&View<'_>| it.place != place && it.region.raw() == region.raw();
        let is_storage =
            bindings[place].buffer().is_some_and(|it| it.space == BufferSpace::Storage);
        if let Some(other) = views.iter().find(is_beside)
            && (!is_storage || program.folded.is_none())
        {
            return refuse(other, "it cannot be bound as writable, as both must be");
        }
        let overlaps = |it: &&View<'_>| ranges[it.place].end > ranges[place].start;
        let mut near = leaders.iter().filter(is_beside).filter(overlaps);
        let serves = |leader: &&View<'_>| {
            let distance = region.offset - ranges[leader.place].start;
            elements.is_some_and(|it| distance.is_multiple_of(it.stride.into()))
                && leader.elements == elements
        };
        match (near.clone().find(serves), near.next()) {
            (Some(leader), _) => {
                sharing[place] = Sharing::Through(leader.place);
                ranges[leader.place].end = ranges[leader.place].end.max(ranges[place].end);
            }
            (None, Some(other)) if cfg!(target_family = "wasm") => {
                return refuse(other, "a browser needs views of two types 256 bytes apart");
            }
            (None, _) => leaders.push(view),
        }
    }
    for (place, sharing) in sharing.iter().enumerate() {
        if let Sharing::Through(leader) = *sharing {
            ranges[place] = ranges[leader].clone();
        }
    }
    Ok(())
}

/// The size of the uniform that a folded text adds: the grid that was asked for, and the table.
pub(super) fn uniform_size(contract: &Contract) -> u32 {
    16 * (Views::FIRST + contract.bindings.len() as u32)
}

/// The folded text `wgsl`, with its bindings declared as `sharing` says.
///
/// The compiler has written it, so a declaration is `@group(0) @binding(1) var<storage> name: type;`.
pub(super) fn declare(wgsl: &str, contract: &Contract, sharing: &[Sharing]) -> Option<String> {
    // The whole declaration, what is between its angle brackets, and its name.
    let find = |wgsl: &str, place: usize| {
        let binding = &contract.bindings[place];
        let start = wgsl.find(&format!("@group({}) @binding({})", binding.group, binding.index))?;
        let after = |from: usize, text: &str| Some(from + wgsl[from..].find(text)? + text.len());
        let start = wgsl[..start].rfind(['\n', ';']).map_or(0, |at| at + 1);
        let open = after(start, "var<")?;
        let name = after(open, "> ")?;
        let end = after(name, ":")? - 1;
        Some((start..after(end, ";")?, open..name - 2, wgsl[name..end].to_owned()))
    };
    let mut wgsl = wgsl.to_owned();
    for (place, sharing) in sharing.iter().enumerate() {
        match *sharing {
            Sharing::None => {}
            Sharing::Writable => wgsl.replace_range(find(&wgsl, place)?.1, "storage, read_write"),
            Sharing::Through(leader) => {
                let ((declaration, _, old), (.., new)) =
                    (find(&wgsl, place)?, find(&wgsl, leader)?);
                wgsl.replace_range(declaration, "");
                let ends_word = |c: char| !c.is_alphanumeric() && c != '_';
                let pieces = wgsl.split_inclusive(ends_word).flat_map(|piece| {
                    let (word, rest) = piece.split_at(piece.trim_end_matches(ends_word).len());
                    [if word == old { &new } else { word }, rest]
                });
                wgsl = pieces.collect();
            }
        }
    }
    Some(wgsl)
}
