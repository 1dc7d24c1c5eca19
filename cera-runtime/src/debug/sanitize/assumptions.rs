//! Checks `Assumes:` on the host, against a *snapshot* of each buffer that it is about.
//!
//! A shader takes the snapshot. Unlike a copy, that can run within the caller's pass, and needs no
//! usage of a wrapped buffer that the launch does not.

use std::sync::OnceLock;

use cera_contract::Leaf;
use wgpu::BufferUsages;

use super::Inspection;
use crate::device::{Device, Range, aside};
use crate::error::{Error, Fault, FaultKind, Result};
use crate::launch::Request;
use crate::memory::Region;

const WGSL: &str = "
@group(0) @binding(0) var<storage, read> source: array<u32>;
@group(0) @binding(1) var<storage, read_write> copy: array<u32>;
@compute @workgroup_size(64)
fn snapshot(@builtin(global_invocation_id) id: vec3<u32>) {
    let at = id.y * 65536u + id.x;
    if at < arrayLength(&source) { copy[at] = source[at]; }
}";
/// The words in one row of its grid, and in one workgroup.
const ROW: u64 = 65536;
const GROUP: u64 = 64;

/// One snapshot, ready to be recorded.
pub(crate) struct Shot<'a> {
    pipeline: &'a wgpu::ComputePipeline,
    group: wgpu::BindGroup,
    words: u64,
}

impl Shot<'_> {
    pub fn take(&self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(self.pipeline);
        pass.set_bind_group(0, &self.group, &[]);
        let [x, y] = [self.words.min(ROW).div_ceil(GROUP), self.words.div_ceil(ROW)];
        pass.dispatch_workgroups(x as u32, y as u32, 1);
    }
}

/// The pipeline that takes snapshots, compiled on first use.
#[derive(Default)]
pub(crate) struct Camera(OnceLock<wgpu::ComputePipeline>);

impl Camera {
    /// Prepares a copy of `source` to `target`. Both are whole words.
    pub fn aim(
        &self,
        device: &Device,
        subject: &str,
        [source, target]: [Region<'_>; 2],
    ) -> Result<Shot<'_>> {
        let pipeline = match self.0.get() {
            Some(pipeline) => pipeline,
            None => {
                let made = device.compile(subject, |raw| aside::pipeline(raw, WGSL, "snapshot"))?;
                self.0.get_or_init(|| made)
            }
        };
        let [from, to] = [source, target].map(|it| Range {
            buffer: it.raw().clone(),
            offset: it.offset,
            size: it.size,
        });
        let group =
            device.guard(subject, |raw| aside::group(raw, pipeline, &[(0, &from), (1, &to)]))?;
        Ok(Shot { pipeline, group, words: source.size / 4 })
    }
}

impl Inspection {
    /// The place and the words of each binding that needs a snapshot.
    pub fn assumed<'a>(&self, request: &Request<'a>) -> Result<Vec<(usize, Region<'a>)>> {
        let (contract, mut assumed) = (request.call.kernel.contract(), Vec::new());
        for (place, binding) in contract.bindings.iter().enumerate() {
            if contract.assumes.iter().any(|it| it.buffer == binding.name)
                && let Some(region) = request.call.bindings[place].region()
                && region.size > 0
                && region.raw().usage().contains(BufferUsages::STORAGE)
            {
                let (words, skipped) =
                    (region.words(request.place(&binding.name))?, self.extents[place].skipped);
                let offset = region.offset - skipped;
                let size = words.offset + words.size - offset;
                assumed.push((place, Region { offset, size, ..region }));
            }
        }
        Ok(assumed)
    }

    /// Gives the first element in the `snapshot` of the binding at `place` that breaks an assumption.
    pub fn judge_snapshot(&self, place: usize, snapshot: &[u32]) -> Result<()> {
        let (contract, scope) = (self.contract(), self.scope());
        let binding = &contract.bindings[place];
        let Some(layout) = binding.buffer() else { return Ok(()) };
        let about = contract.assumes.iter().enumerate();
        let about: Vec<_> = about.filter(|(_, it)| it.buffer == binding.name).collect();
        let leaves: Vec<Leaf<'_>> = layout.element.scalars().collect();
        let bytes =
            &bytemuck::cast_slice::<_, u8>(snapshot)[self.extents[place].skipped as usize..];
        let mut values = (0..self.validated.lens[place]).flat_map(|index| {
            let element = &bytes[layout.byte_size(index) as usize..];
            let value =
                |leaf: &Leaf<'_>| leaf.scalar.read_integer(&element[leaf.offset as usize..]);
            leaves.iter().filter_map(value).map(move |value| (index, value))
        });
        let broken = values.find_map(|(index, value)| {
            Some((index, value, *about.iter().find(|(_, it)| !it.admits(&scope, value))?))
        });
        let Some((index, value, (number, assumption))) = broken else { return Ok(()) };

        let mut given: Vec<(String, i128)> = Vec::new();
        for leaf in assumption.condition.leaves().filter(|leaf| leaf.constant().is_none()) {
            let name = leaf.to_string();
            if name != binding.name && given.iter().all(|(known, _)| *known != name) {
                given.extend(leaf.eval(&scope).ok().map(|value| (name, value)));
            }
        }
        Err(Error::Sanitizer(Box::new(Fault {
            kernel: contract.name.clone(),
            kind: FaultKind::BrokenAssumption { value, condition: assumption.to_string(), given },
            variable: binding.name.clone(),
            index: Some(index.cast_signed()),
            site: self.sanitized().assumptions.get(number).cloned(),
            invocation: None,
            other_site: None,
        })))
    }
}
