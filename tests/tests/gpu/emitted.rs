//! The schedules of `cargo cera tune --emit`, from a file of their first format.

use cera_runtime::{Bound, Call, Kernel};

use crate::*;

#[kernel("../fixtures/schedules-1/gaps.wgsl")]
struct Gaps;

fn emitting() -> GpuOptions {
    GpuOptions::new().without_cache().sanitize(false).print(false).emitted_schedules(true)
}

/// Launches `kernel` on rows that each hold their number. Returns its schedule, and what it has
/// added to each gap.
fn run(
    gpu: &Gpu,
    kernel: &Kernel,
    [n, depth]: [u32; 2],
    floor_gap: f32,
) -> Result<(Option<&'static str>, f32)> {
    let x = gpu.upload(&Vec::from_iter((0..n * depth).map(|at| (at / depth) as f32)))?;
    let mut y = gpu.zeros::<f32>((n * n) as usize)?;
    let arguments = [n, depth, 2f32.to_bits(), floor_gap.to_bits()].map(u32::to_le_bytes).concat();
    let bindings = [Bound::input(&x), Bound::output(&mut y)];
    let call = Call::new(kernel, &arguments, &bindings);
    gpu.launch(call)?;
    let (schedule, found) = (gpu.route(call)?.schedule, gpu.download(&y)?);
    let gap = |at: u32| (2 * depth * (at / n).abs_diff(at % n)) as f32 + found[0];
    assert_eq!(found, Vec::from_iter((0..n * n).map(gap)));
    Ok((schedule, found[0]))
}

#[test]
fn an_emitted_schedule_runs_at_once_and_at_its_own_shape_only() -> Result<()> {
    let (gpu, kernel) = (sharing(emitting())?, Gaps::kernel());
    assert_eq!(run(&gpu, kernel, [13, 9], 1.0)?, (Some("a1t4x2-a0t4x1-u2-staged"), 1.0));
    assert_eq!(run(&gpu, kernel, [32, 4], 1.0)?, (Some("a1t32x1-u1"), 1.0));
    assert_eq!(run(&gpu, kernel, [13, 8], 1.0)?, (None, 1.0));
    assert_eq!(run(&gpu, kernel, [13, 9], 3.0)?, (None, 3.0));
    Ok(())
}

#[test]
fn the_stored_text_runs_only_if_asked_and_where_it_fits() -> Result<()> {
    let mut program = Gaps::kernel().program().clone();
    program.schedules[0].wgsl = program.plain.replace("+ floor_gap", "+ floor_gap + 4.0");
    program.schedules[0].grid = [16, 1, 1];
    let kernel = Kernel::new(program);
    let added = |gpu: Gpu| run(&gpu, &kernel, [32, 4], 1.0).map(|(_, added)| added);
    assert_eq!(added(sharing(emitting())?)?, 5.0);
    assert_eq!(added(unsanitized())?, 1.0);
    assert_eq!(added(sharing(emitting().print(true))?)?, 1.0);
    let limits = wgpu::Limits { max_compute_invocations_per_workgroup: 128, ..Default::default() };
    assert_eq!(added(emitting().limits(limits).open()?)?, 1.0);
    Ok(())
}
