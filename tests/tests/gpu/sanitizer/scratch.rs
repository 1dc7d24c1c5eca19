//! What `scratch` holds, and reads of what nothing has written.

use super::*;
use crate::{Affine, AffineParams, OwnPass};

/// The first element of `x` that a launch finds unwritten, when it reads them all.
fn first_gap(gpu: &Gpu, x: &dyn cera_runtime::Input<f32>) -> Result<Option<i64>> {
    let (mut y, params) = (gpu.scratch(x.len())?, AffineParams { n: x.len() as u32, gain: 1.0 });
    match gpu.launch(Affine { x, y: &mut y, params }) {
        Err(Error::Sanitizer(fault)) if fault.kind == FaultKind::UnwrittenRead => Ok(fault.index),
        outcome => outcome.map(|()| None),
    }
}

#[test]
fn it_is_poisoned_whatever_the_memory_held() -> Result<()> {
    let gpu = gpu();
    drop(gpu.zeros::<f32>(5000)?);
    assert!(gpu.download(&gpu.scratch::<f32>(5000)?)?.iter().all(|value| value.is_nan()));
    assert_eq!(gpu.download(&gpu.scratch::<u8>(3)?)?, [255; 3]);
    assert!(gpu.scratch::<u8>(0)?.is_empty());
    Ok(())
}

#[test]
fn writes_clears_and_copies_are_followed() -> Result<()> {
    let gpu = gpu();
    let (mut x, mut copy) = (gpu.scratch::<f32>(130)?, gpu.zeros(131)?);
    gpu.write(&mut x.slice_mut(..100)?, &[1.0; 100])?;
    gpu.clear(&mut x.slice_mut(101..)?)?;
    assert_eq!(first_gap(&gpu, &x)?, Some(100));
    assert_eq!(first_gap(&gpu, &x.slice(64..)?)?, Some(36));
    assert_eq!(first_gap(&gpu, &x.slice(..100)?)?, None);
    gpu.copy(&x, &mut copy.slice_mut(1..)?)?;
    assert_eq!(first_gap(&gpu, &copy)?, Some(101));
    let mend = gpu.record(|| gpu.copy(&copy.slice(..1)?, &mut x.slice_mut(100..101)?))?;
    assert_eq!(first_gap(&gpu, &x)?, Some(100));
    gpu.replay(&mend)?;
    assert_eq!(first_gap(&gpu, &x)?, None);
    Ok(())
}

#[test]
fn launches_are_followed_element_by_element() -> Result<()> {
    let (gpu, all_but_one) = (gpu(), in_place("if i != 41u { x[i] = 1u; x[i] += 1u; }"));
    let mut counts = gpu.scratch(64)?;
    update(&gpu, &all_but_one, &mut counts)?;
    crate::bump(&gpu, &mut counts.slice_mut(..41)?, 1)?;
    let message = fault(crate::bump(&gpu, &mut counts, 1)).to_string();
    assert!(
        message
            .contains("unwritten input: invocation 41 reads counts[41], which nothing has written"),
        "{message}"
    );
    Ok(())
}

#[test]
fn what_we_do_not_see_counts_as_written() -> Result<()> {
    let gpu = gpu();
    let mut lent = gpu.scratch::<f32>(1)?;
    let raw = lent.raw().clone();
    gpu.copy(&gpu.scratch(1)?, &mut lent)?;
    gpu.queue().write_buffer(&raw, 0, &[0; 4]);
    assert_eq!(first_gap(&gpu, &lent)?, None);

    let (x, mut y, mut own) = (gpu.upload(&[1.0])?, gpu.scratch(1)?, OwnPass::new(&gpu));
    let params = AffineParams { n: 1, gain: 1.0 };
    gpu.encode(&mut own.pass, Affine { x: &x, y: &mut y, params })?;
    gpu.encode(&mut own.pass, Affine { x: &y, y: &mut gpu.scratch(1)?, params })?;
    own.submit(&gpu);
    assert_eq!(first_gap(&gpu, &y)?, None);
    Ok(())
}

#[test]
fn a_poisoned_count_keeps_no_loop_going() -> Result<()> {
    let kernel = in_place("for (var round = 0u; round < x[i]; round++) { x[i] |= round; }");
    let gpu = gpu();
    assert_eq!(fault(update(&gpu, &kernel, &mut gpu.scratch(32)?)).kind, FaultKind::UnwrittenRead);
    Ok(())
}

#[test]
fn padding_need_not_be_written() -> Result<()> {
    let kernel = compiled(
        "//   binding 0: points  Point, read-write  [2]
// Dispatch: 1 workgroup of 1
struct Point { mass: f32, place: vec3f }
@group(0) @binding(0) var<storage, read_write> points: array<Point>;
@compute @workgroup_size(1) fn main() {
    points[0].mass = 1.0;
    points[0].place = vec3f(2.0);
    points[1] = points[0];
}",
    );
    let gpu = gpu();
    gpu.launch(Call::new(&kernel, &[], &[Bound::output(&mut gpu.scratch::<u8>(64)?)]))
}
