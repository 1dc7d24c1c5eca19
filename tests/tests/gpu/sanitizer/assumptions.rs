//! Buffers that are not what `Assumes:` says.

use cera_runtime::wgpu::{BufferUsages, util::BufferInitDescriptor, util::DeviceExt};

use super::*;
use crate::OwnPass;

const LOOKUP: &str = "//   binding 0: keys   i32, read        [n]
//   binding 1: slots  u32, read-write  [size]
// Host: n, size
// Assumes: keys >= -1
// Assumes: keys < size, slots <= len(keys)
// Dispatch: 1 workgroup of 1
@group(0) @binding(0) var<storage, read> keys: array<i32>;
@group(0) @binding(1) var<storage, read_write> slots: array<u32>;
@compute @workgroup_size(1) fn main() { if keys[0] >= 0 { slots[keys[0]] += 1u; } }";

fn arguments(keys: usize, slots: usize) -> Vec<u8> {
    [keys, slots].into_iter().flat_map(|len| (len as u32).to_le_bytes()).collect()
}

#[test]
fn the_first_element_that_breaks_one_is_named_and_nothing_runs() -> Result<()> {
    let (gpu, kernel) = (gpu(), compiled(LOOKUP));
    let mut slots = gpu.zeros::<u32>(4)?;
    let mut run = |keys: &[i32]| {
        // It cannot be copied from.
        let contents: Vec<u8> = keys.iter().flat_map(|key| key.to_le_bytes()).collect();
        let usage = BufferUsages::STORAGE;
        let descriptor = BufferInitDescriptor { label: None, contents: &contents, usage };
        let keys = gpu.wrap::<i32>(gpu.device().create_buffer_init(&descriptor))?;
        let bindings = [Bound::input(&keys), Bound::output(&mut slots)];
        gpu.launch(Call::new(&kernel, &arguments(keys.len(), 4), &bindings))
    };
    run(&[3, -1])?;
    assert_eq!(
        fault(run(&[0, 3, 4, 5])).to_string(),
        "case: case.wgsl:5: broken assumption: keys[2] is 4, but the header assumes keys < size, \
         where size = 4\n    // Assumes: keys < size, slots <= len(keys)"
    );
    let far = fault(run(&[&[0; 70_000][..], &[-2]].concat()));
    assert_eq!((far.index, far.site.unwrap().line), (Some(70_000), 4));
    assert!(matches!(far.kind, FaultKind::BrokenAssumption { value: -2, .. }));
    assert_eq!(gpu.download(&slots)?, [0, 0, 0, 1]);
    Ok(())
}

#[test]
fn a_slice_is_judged_by_its_own_elements() -> Result<()> {
    let (gpu, kernel) = (gpu(), compiled(LOOKUP));
    let (keys, mut slots) = (gpu.upload(&[9, 0, 1, 9])?, gpu.zeros::<u32>(2)?);
    let mut run = |keys: cera_runtime::Slice<'_, i32>| {
        let bindings = [Bound::input(&keys), Bound::output(&mut slots)];
        gpu.launch(Call::new(&kernel, &arguments(2, 2), &bindings))
    };
    run(keys.slice(1..3)?)?;
    assert_eq!(fault(run(keys.slice(2..)?)).index, Some(1));
    Ok(())
}

#[test]
fn an_encoded_launch_is_judged_by_what_it_starts_with() -> Result<()> {
    let (gpu, kernel) = (gpu(), compiled(LOOKUP));
    let (keys, mut slots, mut own) = (gpu.upload(&[0])?, gpu.zeros::<u32>(1)?, OwnPass::new(&gpu));
    for _ in 0..3 {
        let bindings = [Bound::input(&keys), Bound::output(&mut slots)];
        gpu.encode(&mut own.pass, Call::new(&kernel, &arguments(1, 1), &bindings))?;
    }
    own.submit(&gpu);
    let message = fault(gpu.wait()).to_string();
    assert!(
        message.contains(
            "slots[0] is 2, but the header assumes slots <= len(keys), where len(keys) = 1"
        ),
        "{message}"
    );
    assert_eq!(gpu.download(&slots)?, [3]);
    Ok(())
}
