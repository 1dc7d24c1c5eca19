//! Moves bytes as wgpu cannot: from or to the middle of a word, or within one buffer.
//!
//! The words of both sides are copied into a buffer of our own. A shader moves the bytes there, and
//! the target's words are copied back. So neither side needs a usage beyond those of a copy.

use wgpu::BufferUsages;

use super::{Device, Range, aside};
use crate::error::Result;

const SUBJECT: &str = "moving a part of a word";
const WGSL: &str = "
struct Work { source: u32, aim: u32, size: u32, words: array<u32> }
@group(0) @binding(0) var<storage, read_write> work: Work;
@compute @workgroup_size(64)
fn splice(@builtin(global_invocation_id) id: vec3<u32>) {
    let at = work.aim / 4u + id.x;
    if at >= arrayLength(&work.words) { return; }
    work.words[at] = moved(moved(moved(moved(work.words[at], at, 0u), at, 1u), at, 2u), at, 3u);
}
fn moved(word: u32, at: u32, byte: u32) -> u32 {
    let index = 4u * at + byte - work.aim;
    if index >= work.size { return word; }
    let place = work.source + index;
    let value = (work.words[place / 4u] >> (place % 4u * 8u)) & 255u;
    return (word & ~(255u << (8u * byte))) | (value << (8u * byte));
}";
/// The bytes of `Work` before its words, and those that one workgroup moves.
const HEAD: u64 = 12;
const GROUP: u64 = 256;

/// What is moved.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    /// The bytes of a buffer from this offset on.
    Buffer(&'a wgpu::Buffer, u64),
    Host(&'a [u8]),
}

impl Device {
    /// Records a move into the `bytes` of `target`.
    pub fn splice(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        source: Source<'_>,
        target: &wgpu::Buffer,
        bytes: std::ops::Range<u64>,
    ) -> Result<()> {
        let pipeline = match self.splicer.get() {
            Some(pipeline) => pipeline,
            None => {
                let made = self.compile(SUBJECT, |raw| aside::pipeline(raw, WGSL, "splice"))?;
                self.splicer.get_or_init(|| made)
            }
        };
        let groups = u64::from(self.limits.max_compute_workgroups_per_dimension).clamp(1, 1 << 14);
        let most = groups * GROUP - 4;
        for start in bytes.clone().step_by(most as usize) {
            let (done, size) = (start - bytes.start, most.min(bytes.end - start));
            let (from, given) = match source {
                Source::Buffer(_, offset) => (offset + done, &[][..]),
                Source::Host(given) => (0, &given[done as usize..][..size as usize]),
            };
            let [theirs, ours] = [from, start].map(|at| (at % 4 + size).next_multiple_of(4));
            let head = [from % 4, theirs + start % 4, size].map(|it| it as u32);
            let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
            let parts = [bytemuck::bytes_of(&head), given];
            let work = self.create_buffer(SUBJECT, usage, HEAD + theirs + ours, &parts)?;
            let whole = Range::whole(work.clone());
            let group = self.guard(SUBJECT, |raw| aside::group(raw, pipeline, &[(0, &whole)]))?;

            if let Source::Buffer(buffer, _) = source {
                encoder.copy_buffer_to_buffer(buffer, from - from % 4, &work, HEAD, theirs);
            }
            encoder.copy_buffer_to_buffer(target, start - start % 4, &work, HEAD + theirs, ours);
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.dispatch_workgroups(ours.div_ceil(GROUP) as u32, 1, 1);
            drop(pass);
            encoder.copy_buffer_to_buffer(&work, HEAD + theirs, target, start - start % 4, ours);
        }
        Ok(())
    }
}
