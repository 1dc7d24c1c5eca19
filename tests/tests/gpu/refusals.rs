//! Each wrong launch is an `Err` with names and numbers, and queues nothing.

use cera_runtime::{Bound, Call};

use crate::*;

#[kernel("quads.wgsl")]
struct Quads;

fn pool(params: PoolParams, [image, bias, pooled]: [usize; 3]) -> Result<()> {
    let gpu = gpu();
    let (image, bias, mut pooled) = (gpu.zeros(image)?, gpu.zeros(bias)?, gpu.zeros(pooled)?);
    gpu.launch(Pool { image: &image, bias: &bias, pooled: &mut pooled, params })
}

const POOL: PoolParams = PoolParams { rows: 3, w: 4, k: 2, biased: 1 };

#[test]
fn wrong_lengths() {
    assert_eq!(pool(POOL, [12, 3, 6]), Ok(()));
    for (lens, message) in [
        ([11, 3, 6], "pool: image has 11 elements, needs rows*w = 3*4 = 12"),
        ([13, 3, 6], "pool: image has 13 elements, needs rows*w = 3*4 = 12"),
        ([3, 12, 6], "pool: image has 3 elements, needs rows*w = 3*4 = 12"),
        ([12, 2, 6], "pool: bias has 2 elements, needs at least rows*biased = 3*1 = 3"),
        ([12, 3, 5], "pool: pooled has 5 elements, needs rows*w_out = 3*2 = 6"),
    ] {
        assert_eq!(refusal(pool(POOL, lens)), message);
    }
}

#[test]
fn broken_preconditions() {
    let zero = PoolParams { k: 0, ..POOL };
    assert_eq!(refusal(pool(zero, [12, 3, 6])), "pool: requires k > 0, but k = 0");
    assert_eq!(refusal(zero.pooled_len()), "pool: requires k > 0, but k = 0");
    let uneven = refusal(pool(PoolParams { k: 3, ..POOL }, [12, 3, 3]));
    assert!(uneven.ends_with("== 0, but w = 4, k = 3"), "{uneven}");
}

#[test]
fn a_length_beyond_u32() {
    let message = refusal(pool(PoolParams { rows: 1 << 16, w: 1 << 16, ..POOL }, [1, 1, 1]));
    assert!(message.contains("65536*65536 = 4294967296, which overflows u32"), "{message}");
}

#[test]
fn a_refusal_leaves_the_queue_as_it_was() -> Result<()> {
    let gpu = gpu();
    let mut counts = gpu.zeros(2)?;
    bump(&gpu, &mut counts, 1)?;
    refusal(gpu.launch(Bump { counts: &mut counts, params: BumpParams { n: 1, step: 10 } }));
    bump(&gpu, &mut counts, 100)?;
    assert_eq!(gpu.download(&counts)?, [101, 101]);
    Ok(())
}

#[test]
fn bad_slices() -> Result<()> {
    let gpu = gpu();
    let mut counts = gpu.zeros::<u32>(100)?;
    let message = "slice: the buffer has 100 elements, so 64..101 is out of range";
    assert_eq!(refusal(counts.slice(64..101)), message);
    assert!(counts.slice(101..).is_err() && counts.slice(..=usize::MAX).is_err());
    assert!(counts.split_at_mut(101).is_err());
    Ok(())
}

#[test]
fn ranges_that_cannot_be_bound() -> Result<()> {
    let gpu = gpu();
    let launch = Quads { values: &mut gpu.zeros(5)?, params: QuadsParams { n: 5 } };
    assert_eq!(
        refusal(gpu.launch(launch)),
        "quads: values has 20 bytes, but the shader reaches only whole elements of 16 bytes"
    );

    let params = BareParams { workgroups: [1; 3] };
    let launch = Bare { lengths: &mut gpu.zeros(1)?, probe: &gpu.zeros(0)?, params };
    assert!(refusal(gpu.launch(launch)).starts_with("bare: probe has 0 bytes, but an empty range"));
    Ok(())
}

#[test]
fn a_buffer_of_another_gpu() -> Result<()> {
    let (gpu, other) = (gpu(), gpu());
    let mut counts = other.zeros(1)?;
    bump(&other, &mut counts, 1)?;
    assert_eq!(refusal(bump(&gpu, &mut counts, 1)), "bump: counts belongs to another Gpu");
    assert_eq!(refusal(gpu.download(&counts)), "download: the source belongs to another Gpu");
    assert_eq!(refusal(gpu.write(&mut counts, &[1])), "write: the target belongs to another Gpu");
    Ok(())
}

#[test]
fn transfers_of_the_wrong_length() -> Result<()> {
    let gpu = gpu();
    let (two, mut three) = (gpu.zeros::<u32>(2)?, gpu.zeros(3)?);
    assert_eq!(refusal(gpu.write(&mut three, &[1])), "write: the target has 3 elements, needs 1");
    assert_eq!(refusal(gpu.copy(&two, &mut three)), "copy: the target has 3 elements, needs 2");
    assert_eq!(
        refusal(three.cast::<u64>()),
        "cast: the buffer has 12 bytes, but it must hold whole elements of 8 bytes"
    );
    assert!(refusal(gpu.zeros::<f32>(usize::MAX)).ends_with("(max_buffer_size)"));
    Ok(())
}

#[test]
fn an_override_that_is_not_finite() -> Result<()> {
    let (gpu, params) = (gpu(), TunedParams { n: 1, unit: f32::NAN, ..Default::default() });
    let refused = gpu.launch(Tuned { lanes: &mut gpu.zeros(1)?, params });
    assert_eq!(refusal(refused), "tuned: the override unit is NaN, but must be finite");
    Ok(())
}

#[test]
fn a_short_indirect_count() -> Result<()> {
    let gpu = gpu();
    let launch = Bump { counts: &mut gpu.zeros(1)?, params: BumpParams { n: 1, step: 1 } };
    assert_eq!(
        refusal(gpu.launch_indirect(launch, &gpu.upload(&[1u32, 1])?)),
        "bump: the workgroup count has 8 bytes, but it must hold three u32s"
    );
    Ok(())
}

#[test]
fn malformed_untyped_calls() -> Result<()> {
    let gpu = gpu();
    let call = |arguments: &[u8], bindings: &[Bound<'_>]| {
        gpu.launch(Call::new(Bump::kernel(), arguments, bindings))
    };
    let (mut word, mut odd, arguments) =
        (gpu.zeros::<u8>(4)?, gpu.zeros::<u8>(5)?, [1, 0, 0, 0, 1, 0, 0, 0]);
    call(&arguments, &[Bound::output(&mut word)])?;
    let message = "bump: counts is bound as an input, needs an output";
    assert_eq!(refusal(call(&arguments, &[Bound::input(&word)])), message);
    let message = "bump: counts has 5 bytes, but it must hold whole elements of 4 bytes";
    assert_eq!(refusal(call(&arguments, &[Bound::output(&mut odd)])), message);
    let message = "bump: got 1 bytes of arguments and 0 bindings, needs 8 and 1";
    assert_eq!(refusal(call(&[0], &[])), message);
    Ok(())
}
