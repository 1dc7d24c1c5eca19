//! Workgroup counts that only the device knows, beyond its limit.

use cera_runtime::{Bound, Call, Error, Kernel};

use crate::*;

/// Its `Dispatch:` is small, and its params are immediates.
const CENSUS: &str = "
//   binding 0: visits  u32, read-write  [n]
// Dispatch: 1 workgroups of 2
struct Params { n: u32 }
@group(0) @binding(0) var<storage, read_write> visits: array<u32>;
var<immediate> params: Params;
@compute @workgroup_size(2)
fn census(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) grid: vec3<u32>) {
    let at = (id.z * grid.y + id.y) * grid.x * 2u + id.x;
    if at < params.n { visits[at] += at + 1u; }
}";

fn narrow(limit: u32) -> Result<Gpu> {
    let limits = wgpu::Limits {
        max_compute_workgroups_per_dimension: limit,
        max_immediate_size: 16,
        ..Default::default()
    };
    GpuOptions::new().without_cache().sanitize(false).limits(limits).open()
}

#[test]
fn each_workgroup_runs_once_in_the_queue_and_in_a_pass() -> Result<()> {
    let (gpu, kernel) = (narrow(7)?, Kernel::new(program(CENSUS)));
    let (mut visits, mut counts) = (gpu.zeros::<u32>(700)?, gpu.zeros::<u32>(70)?);
    let arguments = 700u32.to_le_bytes();
    for count in [[3, 2, 1], [8, 1, 1], [7, 7, 7], [2, 53, 3], [1, 1, 343], [99, 0, 1], [7, 1, 1]] {
        gpu.write(&mut counts.slice_mut(65..68)?, &count)?;
        gpu.clear(&mut visits)?;
        let (bindings, counts) = ([Bound::output(&mut visits)], counts.slice(65..)?);
        let (call, mut own) = (Call::new(&kernel, &arguments, &bindings), OwnPass::new(&gpu));
        (0..2).try_for_each(|_| gpu.launch_indirect(call, &counts))?;
        gpu.flush()?;
        gpu.encode_indirect(&mut own.pass, call, &counts)?;
        own.submit(&gpu);
        let threads = 2 * count.iter().product::<u32>();
        let expected = (0..700).map(|at| if at < threads { 3 * (at + 1) } else { 0 });
        assert!(gpu.download(&visits)?.into_iter().eq(expected), "{count:?}");
    }
    Ok(())
}

#[test]
fn a_count_beyond_the_usual_limit_is_folded() -> Result<()> {
    let (gpu, n) = (GpuOptions::new().limits(wgpu::Limits::default()).open()?, 70_001);
    let (mut marks, count) = (gpu.zeros(n as usize)?, gpu.upload(&[n, 1, 1])?);
    gpu.launch_indirect(Grid { marks: &mut marks, params: GridParams { n } }, &count)?;
    assert!(gpu.download(&marks)?.into_iter().eq(n..2 * n));
    Ok(())
}

#[test]
fn a_count_that_cannot_be_folded_is_reported_once() -> Result<()> {
    let gpu = narrow(7)?;
    let (mut counts, params) = (gpu.zeros(1)?, BumpParams { n: 1, step: 1 });
    for count in [[344u32, 1, 1], [1 << 16, 1 << 16, 1], [1, u32::MAX, 2]] {
        gpu.launch_indirect(Bump { counts: &mut counts, params }, &gpu.upload(&count)?)?;
        let Err(Error::Limit { subject, needs, allows: 7, .. }) = gpu.download(&counts) else {
            panic!("{count:?} was not reported");
        };
        assert_eq!((subject.as_str(), needs), ("bump", count.into_iter().max().unwrap().into()));
    }
    let (mut own, count) = (OwnPass::new(&gpu), gpu.upload(&[999u32, 1, 1])?);
    gpu.encode_indirect(&mut own.pass, Bump { counts: &mut counts, params }, &count)?;
    own.submit(&gpu);
    assert!(refusal(gpu.wait()).starts_with("bump: an earlier indirect launch was too large"));
    bump(&gpu, &mut counts, 5)?;
    assert_eq!(gpu.download(&counts)?, [5]);
    Ok(())
}
