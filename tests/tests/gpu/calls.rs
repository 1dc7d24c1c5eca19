//! Kernels as functions of tensors.

use std::io::Write;

use cera_runtime::Tensor;

use crate::*;

#[kernel("fir.wgsl")]
struct Fir;

#[kernel("sieve.wgsl", call = Sift)]
struct Sieve;

fn fir(gpu: &Gpu, keep: u32) -> Result<[Vec<u32>; 2]> {
    let (x, taps) = (gpu.tensor(&[1, 2, 3, 4], [4])?, gpu.tensor(&[10, 1], [2])?);
    let FirOutputs { sums, first } = gpu.call(FirCall { x: &x, taps: &taps, keep })?;
    assert_eq!((sums.shape(), first.shape()), (&[3][..], &[3, 1][..]));
    Ok([gpu.download(&sums)?, gpu.download(&first)?])
}

#[test]
fn what_a_call_leaves_unwritten_is_zero() -> Result<()> {
    let gpu = unsanitized();
    assert_eq!(fir(&gpu, 3)?, [[12, 23, 34], [1, 2, 3]]);
    assert_eq!(fir(&gpu, 1)?, [[12, 23, 34], [1, 0, 0]]);
    for checking in [sharing(GpuOptions::new().sanitize(true))?, Gpu::cpu()?] {
        assert_eq!(fir(&checking, 3)?, [[12, 23, 34], [1, 2, 3]]);
        assert!(refusal(fir(&checking, 1)).contains("first[1]"));
    }
    Ok(())
}

#[test]
fn what_no_shape_determines_is_a_field() -> Result<()> {
    let gpu = gpu();
    let (image, bias) = (gpu.tensor(&[1, 2, 3, 4, 5, 6, 7, 8], [2, 4])?, gpu.upload(&[10, 20, 0])?);
    let pooled = gpu.call(PoolCall { image: &image, bias: &bias, k: 2, biased: 1 })?;
    assert_eq!((pooled.shape(), gpu.download(&pooled)?), (&[2, 2][..], vec![13, 17, 31, 35]));

    let (unit, lanes) = (TunedParams::unit, 2);
    let call = TunedCall { n: 3, LANES: lanes, SCRATCH: 1, unit, NEGATE: true };
    assert_eq!(gpu.download(&gpu.call(call)?)?, [0.0, -0.25, 0.0]);

    let mut kept = gpu.upload_headed(&SieveList::new(4, 0), &[0; 2])?;
    gpu.call(Sift { values: &gpu.tensor(&[3, 5], [2])?, kept: &mut kept })?;
    assert_eq!(gpu.download_headed(&kept)?.1, [5, 0]);
    Ok(())
}

#[test]
fn a_wrong_call_is_refused_before_it_allocates() -> Result<()> {
    let gpu = gpu();
    let (mut counts, more) = (gpu.tensor_zeros([4])?, gpu.tensor_zeros([3])?);
    let before = gpu.memory();
    assert_eq!(
        refusal(gpu.call(MergeCall { counts: &mut counts, more: &more, step: 1 })),
        "merge: more is [3], but n is 4, from axis 0 of counts"
    );
    let pool = |image: &Tensor<u32>, k| gpu.call(PoolCall { image, bias: &more, k, biased: 1 });
    assert_eq!(refusal(pool(&counts, 1)), "pool: image is [4], but needs 2 axes: [rows][w]");
    assert_eq!(refusal(pool(&counts.reshape([2, 2])?, 0)), "pool: requires k > 0, but k = 0");
    assert!(refusal(pool(&counts.reshape([4, 1])?, 1)).contains("bias has 3 elements, needs"));
    let too_short = gpu.call(FirCall { x: &more.view(..1)?, taps: &counts, keep: 0 });
    assert!(refusal(too_short).ends_with("n + n_taps - 1 = 1 gives no value for n"));
    assert_eq!(gpu.memory(), before);
    Ok(())
}

#[test]
fn clones_and_views_share_their_memory() -> Result<()> {
    let gpu = gpu();
    let grid = gpu.tensor_zeros::<u32>([2, 64])?;
    let clone = grid.clone();
    gpu.call(BumpCall { counts: &mut grid.at(1)?, step: 5 })?;
    drop(grid);
    assert_eq!(gpu.download(&clone.slice(63..65)?)?, [0, 5]);
    assert_eq!(format!("{:?}", clone.view(1..)?.cast::<u8>()?), "Tensor<u8>[1, 256]");

    let scalar = clone.at(1)?.at(3)?;
    assert_eq!((scalar.shape(), gpu.download(&scalar)?), (&[][..], vec![5]));
    assert_eq!(refusal(scalar.view(..)), "view: the tensor is a scalar, needs an axis");
    assert_eq!(refusal(clone.at(2)), "at: the first axis has 2 elements, so 2..3 is out of range");
    assert_eq!(
        refusal(clone.reshape([3, 5])),
        "reshape: the tensor has 128 elements, but the shape [3, 5] has 15"
    );
    assert!(refusal(gpu.tensor(&[0u8; 0], [1 << 32, 1 << 32])).contains("the data has 0"));
    assert!(refusal(clone.cast::<[u32; 3]>()).starts_with("cast: the last axis has 256 bytes"));
    Ok(())
}

#[test]
fn empty_tensors_give_empty_ones() -> Result<()> {
    let gpu = gpu();
    let (image, bias) = (gpu.tensor(&[], [0, 6])?, gpu.zeros(0)?);
    let pooled = gpu.call(PoolCall { image: &image, bias: &bias, k: 2, biased: 1 })?;
    assert_eq!((pooled.shape(), gpu.download(&pooled)?), (&[0, 3][..], vec![]));
    Ok(())
}

#[test]
fn a_recorded_call_fills_the_same_tensor_in_each_replay() -> Result<()> {
    let gpu = unsanitized();
    let (mut x, mut y) = (gpu.tensor(&[1.0, 2.0], [2])?, None);
    let twice = |x: &Tensor<f32>| gpu.call(AffineCall { x, gain: 2.0 });
    drop([twice(&x)?, twice(&x)?]);
    let step = gpu.record(|| twice(&twice(&x)?).map(|result| y = Some(result)))?;
    let y = y.unwrap();
    assert_eq!(gpu.download(&y)?, [0.0; 2]);
    gpu.write(&mut x, &[0.0, 10.0])?;
    gpu.replay(&step)?;
    assert_eq!(gpu.download(&y)?, [3.0, 43.0]);
    Ok(())
}

#[test]
fn a_repeated_call_creates_no_gpu_object() -> Result<()> {
    if !is_child() {
        let log = child(&[]);
        let (first, later) = log.split_once("now repeated").unwrap();
        assert!(first.contains("creating a buffer") && first.contains("creating a bind group"));
        assert!(!later.contains("creating") && !later.contains("compiled"), "{later}");
        return Ok(());
    }
    let trace = tracing_subscriber::filter::LevelFilter::TRACE;
    tracing_subscriber::fmt().with_max_level(trace).with_writer(std::io::stderr).init();
    let gpu = sharing(GpuOptions::new().without_cache().sanitize(false).specialise(false))?;
    let x = gpu.tensor(&[1.0, 2.0], [2])?;
    let step = |x: &Tensor<f32>| gpu.call(AffineCall { x, gain: 2.0 });
    for round in 0..100 {
        if round == 1 {
            std::io::stderr().write_all(b"now repeated").unwrap();
        }
        step(&step(&step(&x)?)?)?;
    }
    Ok(())
}
