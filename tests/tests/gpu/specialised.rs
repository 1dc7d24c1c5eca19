//! Signatures that repeat get pipelines of their own, which give the same results.

use cera_runtime::{Bound, Call, GpuOptions, Kernel, Output, Route, wgpu};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::*;

#[kernel("stir.wgsl")]
struct Stir;

/// More launches than any adapter asks of a signature.
const MANY: u32 = 70;
const WORDS: u32 = 6;
const BASE: StirParams = StirParams { n: 1, position: 0, rounds: 3, stride: 1, bias: -5 };

fn stir(gpu: &Gpu, cells: &mut dyn Output<u32>, params: StirParams, times: u32) -> Result<()> {
    (0..times).try_for_each(|_| gpu.launch(Stir { cells, params }))
}

fn route(gpu: &Gpu, params: StirParams) -> Result<Route> {
    gpu.settle();
    gpu.route(Stir { cells: &mut gpu.zeros(params.n as usize)?, params })
}

#[test]
fn plain_folded_and_specialised_agree() -> Result<()> {
    let narrow = wgpu::Limits { max_compute_workgroups_per_dimension: 4, ..Default::default() };
    let plain = sharing(GpuOptions::new().sanitize(false).specialise(false))?;
    let (folded, special) =
        (GpuOptions::new().sanitize(false).schedule(false).limits(narrow).open()?, unsanitized());
    let edgy = || prop_oneof![0..3u32, 30..34u32, Just(u32::MAX), Just(1 << 31), any::<u32>()];
    let cases = (prop::collection::vec(edgy(), 5..40), edgy(), 0..9u32, 0..4u32, edgy());
    let rng_seed = RngSeed::Fixed(6);
    let config = Config { cases: 24, rng_seed, failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&cases, |(cells, position, rounds, stride, bias)| {
        let (n, rounds) = (cells.len() as u32, rounds * stride.min(1));
        let params = StirParams { n, position, rounds, stride, bias: bias.cast_signed() };
        let run = |gpu: &Gpu| -> Result<_> {
            gpu.warm(|| stir(gpu, &mut gpu.zeros(cells.len())?, params, 1))?;
            let (mut cells, route) = (gpu.upload(&cells)?, route(gpu, params)?);
            stir(gpu, &mut cells, params, 1)?;
            Ok(((route.folded, route.specialised), gpu.download(&cells)?))
        };
        let (kind, expected) = run(&plain)?;
        prop_assert_eq!(kind, (false, false));
        prop_assert_eq!(run(&folded)?, ((true, false), expected.clone()));
        prop_assert_eq!(run(&special)?, ((false, true), expected));
        Ok(())
    });
    outcome.unwrap();
    Ok(())
}

#[test]
fn a_repeated_launch_changes_pipeline_in_the_middle_of_a_pass() -> Result<()> {
    let gpu = unsanitized();
    let (mut counts, params) = (gpu.zeros(1)?, BumpParams { n: 1, step: 3 });
    let mut specialised = vec![];
    for times in [2, MANY, 2] {
        (0..times).try_for_each(|_| bump(&gpu, &mut counts, 3))?;
        gpu.settle();
        specialised.push(gpu.route(Bump { counts: &mut counts, params })?.specialised);
    }
    bump(&gpu, &mut counts, 1000)?;
    assert_eq!(specialised, [false, true, true]);
    assert_eq!(gpu.download(&counts)?, [3 * (MANY + 4) + 1000]);
    Ok(())
}

#[test]
fn a_launch_that_goes_on_repeating_is_pinned_and_keeps_its_own_params() -> Result<()> {
    let gpu = unsanitized();
    let (x, mut y) = (gpu.upload(&[1.0, 2.0])?, gpu.zeros(2)?);
    // One signature, so both share a specialised pipeline.
    let [hot, cold] = [2.0, 3.0].map(|gain| AffineParams { n: 2, gain });
    let mut pinned = vec![];
    for times in [MANY, 200, 100, 2] {
        (0..times).try_for_each(|_| gpu.launch(Affine { x: &x, y: &mut y, params: hot }))?;
        gpu.settle();
        pinned.push(gpu.route(Affine { x: &x, y: &mut y, params: hot })?.pinned);
    }
    assert_eq!(pinned, [false, false, true, true]);
    assert_eq!(gpu.download(&y)?, [3.0, 5.0]);
    for (order, expected) in [([hot, cold], [4.0, 7.0]), ([cold, hot], [3.0, 5.0])] {
        order.into_iter().try_for_each(|params| gpu.launch(Affine { x: &x, y: &mut y, params }))?;
        assert_eq!(gpu.download(&y)?, expected);
    }
    let route = gpu.route(Affine { x: &x, y: &mut y, params: cold })?;
    assert_eq!((route.specialised, route.pinned), (true, false));

    gpu.warm(|| gpu.launch(Affine { x: &x, y: &mut y, params: cold }))?;
    assert!(gpu.route(Affine { x: &x, y: &mut y, params: cold })?.pinned);
    Ok(())
}

#[test]
fn a_dozen_steady_signatures_and_a_sweep_are_fixed_in_full() -> Result<()> {
    let gpu = unsanitized();
    let (mut cells, signature) = (gpu.zeros(1)?, |rounds| StirParams { rounds, ..BASE });
    for rounds in (0..12).cycle().take(12 * MANY as usize) {
        stir(&gpu, &mut cells, signature(rounds), 1)?;
    }
    for rounds in 12..40 {
        stir(&gpu, &mut cells, signature(rounds), MANY)?;
    }
    for rounds in 0..40 {
        assert_eq!(route(&gpu, signature(rounds))?.fixed_words, WORDS, "{rounds} rounds");
    }
    Ok(())
}

#[test]
fn a_position_and_what_follows_from_it_stay_dynamic() -> Result<()> {
    let (special, plain) =
        (unsanitized(), sharing(GpuOptions::new().sanitize(false).specialise(false))?);
    let decode = |gpu: &Gpu| {
        let mut cells = gpu.zeros(1)?;
        for position in (0..100).chain(1000..1010) {
            for rounds in [2, 5] {
                stir(gpu, &mut cells, StirParams { position, rounds, ..BASE }, 3)?;
            }
            gpu.settle();
        }
        gpu.download(&cells)
    };
    assert_eq!(decode(&special)?, decode(&plain)?);
    for (position, rounds, fixed) in [(99, 2, WORDS - 2), (70_000, 5, WORDS - 2), (99, 3, 0)] {
        assert_eq!(route(&special, StirParams { position, rounds, ..BASE })?.fixed_words, fixed);
    }
    Ok(())
}

#[test]
fn the_fast_path_is_kept_only_where_its_conditions_hold() -> Result<()> {
    let gpu = unsanitized();
    let (mut cells, groups) = (gpu.zeros(1)?, gpu.upload(&[1u32; 3])?);
    // A restless stride must not carry a pipeline without loop counters over to a stride of zero.
    let signature = |stride| StirParams { rounds: 0, stride, ..BASE };
    (1..200).try_for_each(|stride| stir(&gpu, &mut cells, signature(stride), 1))?;
    let kind = |stride| route(&gpu, signature(stride)).map(|it| (it.specialised, it.fast_path));
    assert_eq!((kind(500)?, kind(0)?), ((true, true), (false, false)));
    // An indirect launch never has the fast path either.
    gpu.warm(|| gpu.launch_indirect(Stir { cells: &mut cells, params: signature(0) }, &groups))?;
    assert_eq!(kind(0)?, (true, false));
    Ok(())
}

#[test]
fn the_general_pipeline_runs_if_the_special_one_cannot_be_made() -> Result<()> {
    let mut program = Bump::kernel().program().clone();
    program.specialisable.as_mut().unwrap().wgsl = "not WGSL".into();
    let (gpu, kernel) = (unsanitized(), Kernel::new(program));
    let mut counts = gpu.zeros::<u32>(1)?;
    let bindings = [Bound::output(&mut counts)];
    let call = Call::new(&kernel, &[1, 0, 0, 0, 2, 0, 0, 0], &bindings);
    gpu.warm(|| gpu.launch(call))?;
    (0..MANY).try_for_each(|_| gpu.launch(call))?;
    assert!(!gpu.route(call)?.specialised);
    assert_eq!(gpu.download(&counts)?, [2 * (MANY + 1)]);
    Ok(())
}

#[test]
fn overrides_and_immediates_survive() -> Result<()> {
    let gpu = unsanitized();
    let (mut lanes, source, mut shifted) = (gpu.zeros(3)?, gpu.upload(&[4])?, gpu.zeros(1)?);
    let tuned = TunedParams { n: 3, LANES: 2, NEGATE: true, ..Default::default() };
    let spread = SpreadParams { n: 1, by: -9 };
    for _ in 0..2 {
        gpu.clear(&mut lanes)?;
        gpu.clear(&mut shifted)?;
        gpu.warm(|| {
            gpu.launch(Tuned { lanes: &mut lanes, params: tuned })?;
            gpu.launch(Spread { source: &source, shifted: &mut shifted, params: spread })
        })?;
    }
    assert!(gpu.route(Tuned { lanes: &mut lanes, params: tuned })?.specialised);
    assert!(
        gpu.route(Spread { source: &source, shifted: &mut shifted, params: spread })?.specialised
    );
    assert_eq!((gpu.download(&lanes)?, gpu.download(&shifted)?), (vec![0.0, -0.25, 0.0], vec![-5]));
    Ok(())
}

/// NVIDIA's driver 580 stores this matrix as `f32`s once its index is a constant.
#[test]
fn a_half_matrix_is_stored_rightly_whichever_pipeline_runs() -> Result<()> {
    #[kernel("half_matrix.wgsl")]
    struct Mark;

    let (gpu, params) = (unsanitized(), MarkParams { n: 2 });
    let (mut first, mut later) = (gpu.zeros(2)?, gpu.zeros(2)?);
    gpu.warm(|| gpu.launch(Mark { poses: &mut first, params }))?;
    gpu.launch(Mark { poses: &mut later, params })?;
    assert_eq!(gpu.download(&first)?[1].turns[0][1][2].to_f32(), 6.0);
    assert_eq!(gpu.download(&first.cast::<u32>()?)?, gpu.download(&later.cast::<u32>()?)?);
    Ok(())
}

#[test]
fn the_oldest_pipelines_make_room() -> Result<()> {
    // Encoded, this kernel can have no trial. So its signatures take room, and cost no compile.
    let filler = Kernel::new(program(
        "// Dispatch: 1 workgroups
        struct Params { end: u32 }
        @group(0) @binding(0) var<storage, read_write> cells: array<u32>;
        @group(0) @binding(1) var<uniform> params: Params;
        @compute @workgroup_size(1) fn main() { while cells[0] < params.end { cells[0]++; } }",
    ));
    let gpu = unsanitized();
    let (mut counts, mut cells, mut own) =
        (gpu.zeros(1)?, gpu.zeros::<u32>(1)?, OwnPass::new(&gpu));
    gpu.warm(|| (0..10).try_for_each(|step| bump(&gpu, &mut counts, step)))?;
    let bindings = [Bound::output(&mut cells)];
    for end in 0..510u32 {
        let arguments = end.to_le_bytes();
        gpu.warm(|| gpu.encode(&mut own.pass, Call::new(&filler, &arguments, &bindings)))?;
    }
    gpu.flush()?;
    let kept = (0..10).map(|step| {
        let route = gpu.route(Bump { counts: &mut counts, params: BumpParams { n: 1, step } })?;
        Ok(route.specialised)
    });
    assert_eq!(kept.collect::<Result<Vec<_>>>()?, [vec![false; 8], vec![true; 2]].concat());
    Ok(())
}

#[test]
fn compiles_that_are_under_way_end_with_the_gpu_or_the_process() -> Result<()> {
    let busy = || -> Result<Gpu> {
        let gpu = Gpu::new()?;
        let mut cells = gpu.zeros(1)?;
        for rounds in 0..12 {
            stir(&gpu, &mut cells, StirParams { rounds, ..BASE }, MANY)?;
        }
        Ok(gpu)
    };
    if is_child() {
        drop(busy()?);
        let _never_dropped = busy()?;
        std::process::exit(0);
    }
    child(&[]);
    Ok(())
}
