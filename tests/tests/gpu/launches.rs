//! Each thing that a launcher can express gives the right result.

use cera_runtime::{Bound, Call, Kernel};

use crate::*;

#[kernel("constant.wgsl")]
struct Quiet;

#[kernel("constant.wgsl", variant = "loud")]
struct Loud;

#[kernel("awkward.wgsl")]
struct Awkward;

#[test]
fn an_entry_point_whose_name_ends_in_a_digit_runs() -> Result<()> {
    let (gpu, params) = (gpu(), AffineParams { n: 3, gain: 2.0 });
    let x = gpu.upload(&[1.0, 2.0, 3.0])?;
    let mut y = gpu.zeros(params.y_len()?)?;
    gpu.launch(Affine { x: &x, y: &mut y, params })?;
    assert_eq!(gpu.download(&y)?, [3.0, 5.0, 7.0]);
    Ok(())
}

#[test]
fn params_need_no_gpu() -> Result<()> {
    let params = PoolParams { rows: 5, w: 12, k: 3, biased: 1 };
    assert_eq!((params.w_out()?, params.dispatch()?), (4, [3, 1, 1]));
    assert_eq!((params.image_len()?, params.bias_len()?, params.pooled_len()?), (60, 5, 20));
    Ok(())
}

#[test]
fn a_buffer_may_exceed_its_minimum_or_be_empty() -> Result<()> {
    let gpu = gpu();
    let (image, mut pooled) = (gpu.upload(&[1, 2, 3, 4])?, gpu.zeros(2)?);
    for (biased, bias, expected) in [(1, &[10, 20, 30][..], [13, 27]), (0, &[], [3, 7])] {
        let params = PoolParams { rows: 2, w: 2, k: 2, biased };
        gpu.launch(Pool { image: &image, bias: &gpu.upload(bias)?, pooled: &mut pooled, params })?;
        assert_eq!(gpu.download(&pooled)?, expected);
    }
    Ok(())
}

#[test]
fn zero_workgroups_do_nothing() -> Result<()> {
    let gpu = gpu();
    let mut counts = gpu.zeros(0)?;
    bump(&gpu, &mut counts, 1)?;
    assert_eq!(gpu.download(&counts)?, [0u32; 0]);
    Ok(())
}

#[test]
fn each_entry_point_takes_only_its_own_bindings() -> Result<()> {
    let gpu = gpu();
    let (mut counts, more) = (gpu.upload(&[1, 2])?, gpu.upload(&[10, 20])?);
    gpu.launch(Bump { counts: &mut counts, params: BumpParams { n: 2, step: 1 } })?;
    gpu.launch(Merge { counts: &mut counts, more: &more, params: MergeParams { n: 2, step: 2 } })?;
    assert_eq!(gpu.download(&counts)?, [22, 43]);
    Ok(())
}

#[test]
fn variants_and_nested_includes() -> Result<()> {
    let gpu = gpu();
    let mut cell = gpu.zeros(Quiet::cell_len()?)?;
    gpu.launch(Quiet { cell: &mut cell })?;
    assert_eq!(gpu.download(&cell)?, [7]);
    gpu.launch(Loud { cell: &mut cell })?;
    assert_eq!(gpu.download(&cell)?, [700]);
    Ok(())
}

#[test]
fn keywords_and_generated_names_are_escaped() -> Result<()> {
    let (gpu, params) = (gpu(), AwkwardParams { r#fn: 2, Self_: 3, dispatch: 100 });
    assert_eq!((params.match_len()?, params.match_len_()?, params.dispatch()?), (2, 20, [1; 3]));
    let (source, mut sink) = (gpu.upload(&[1, 2])?, gpu.zeros(params.crate_len()?)?);
    gpu.launch(Awkward { r#match: &source, crate_: &mut sink, params })?;
    assert_eq!(gpu.download(&sink)?, [123, 126]);
    Ok(())
}

#[test]
fn overrides_set_the_workgroup_size_and_constants() -> Result<()> {
    assert_eq!((TunedParams::LANES, TunedParams::unit, TunedParams::NEGATE), (4, 0.25, false));
    let gpu = gpu();
    let mut lanes = gpu.zeros(5)?;
    let params = TunedParams { n: 5, ..Default::default() };
    gpu.launch(Tuned { lanes: &mut lanes, params })?;
    assert_eq!(gpu.download(&lanes)?, [0.0, 0.25, 0.5, 0.75, 0.0]);
    let params = TunedParams { LANES: 2, unit: 3.0, NEGATE: true, ..params };
    gpu.launch(Tuned { lanes: &mut lanes, params })?;
    assert_eq!(gpu.download(&lanes)?, [0.0, -3.0, 0.0, -3.0, 0.0]);
    Ok(())
}

#[test]
fn without_a_header_the_caller_gives_the_workgroups() -> Result<()> {
    let gpu = gpu();
    let (mut lengths, probe) = (gpu.zeros(3)?, gpu.zeros(100)?);
    let params = BareParams { workgroups: [2, 1, 1] };
    gpu.launch(Bare { lengths: &mut lengths, probe: &probe.slice(64..71)?, params })?;
    assert_eq!(gpu.download(&lengths)?, [7, 7, 0]);
    Ok(())
}

#[test]
fn immediates_and_several_groups() -> Result<()> {
    let gpu = gpu();
    let (source, mut a, mut b) = (gpu.upload(&[1, 2, 3])?, gpu.zeros(3)?, gpu.zeros(3)?);
    gpu.launch(Spread { source: &source, shifted: &mut a, params: SpreadParams { n: 3, by: -5 } })?;
    gpu.launch(Spread { source: &a, shifted: &mut b, params: SpreadParams { n: 2, by: 10 } })?;
    assert_eq!((gpu.download(&a)?, gpu.download(&b)?), (vec![-4, -3, -2], vec![6, 7, 0]));
    Ok(())
}

#[test]
fn subgroups_run() -> Result<()> {
    let gpu = gpu();
    let mut votes = gpu.zeros(1)?;
    gpu.launch(Vote { votes: &mut votes })?;
    assert_eq!(gpu.download(&votes)?, [48]);
    Ok(())
}

#[test]
fn slices_bind_only_their_range() -> Result<()> {
    let gpu = gpu();
    let mut counts = gpu.zeros::<u32>(200)?;
    bump(&gpu, &mut counts.slice_mut(64..)?.slice_mut(64..67)?, 9)?;
    assert_eq!(gpu.download(&counts.slice(127..=131)?)?, [0, 9, 9, 9, 0]);
    Ok(())
}

#[test]
fn an_indirect_launch_reads_a_count_that_a_kernel_wrote() -> Result<()> {
    let gpu = gpu();
    let (mut groups, mut counts) = (gpu.upload(&[1, 0, 0])?, gpu.zeros(12)?);
    bump(&gpu, &mut groups, 1)?;
    let params = BumpParams { n: 12, step: 5 };
    gpu.launch_indirect(Bump { counts: &mut counts, params }, &groups)?;
    assert_eq!(gpu.download(&counts)?, [5, 5, 5, 5, 5, 5, 5, 5, 0, 0, 0, 0]);
    Ok(())
}

#[test]
fn a_kernel_made_at_run_time_takes_bytes() -> Result<()> {
    let (gpu, kernel) = (unsanitized(), Kernel::new(Bump::kernel().program().clone()));
    let mut counts = gpu.upload::<u8>(&[1, 0, 0, 0, 2, 0, 0, 0])?;
    let arguments = [2, 0, 0, 0, 7, 0, 0, 0];
    gpu.launch(Call::new(&kernel, &arguments, &[Bound::output(&mut counts)]))?;
    assert_eq!(gpu.download(&counts.cast::<u32>()?)?, [8, 9]);
    Ok(())
}
