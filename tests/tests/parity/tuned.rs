//! Every implementation of each operation, plain and under the sanitizer.
//!
//! The shapes overhang each kernel's tiles and steps, and are small, as both forms of every kernel
//! must be compiled.

use std::sync::LazyLock;

use cera_kernels::kernels::*;
use cera_kernels::ops::{self, Argmax, CORE, MatmulF16, MatmulF16Params, Op};
use cera_runtime::{Buffer, Gpu, GpuOptions, f16, wgpu};
use cera_tests::reference::network::{self, Axis};
use cera_tests::support::*;

const TILES: [&str; 4] = ["tile32", "tile64", "tile96", "tile128"];

fn gpus() -> [&'static Gpu; 2] {
    static SANITIZED: LazyLock<Gpu> =
        LazyLock::new(|| GpuOptions::new().sanitize(true).open().unwrap());
    [gpu(), &SANITIZED]
}

/// Runs `launch` on `inputs` for each of `names` on each device, and compares what it writes.
fn check<const N: usize>(
    case: &str,
    names: &[&str],
    inputs: [&[f32]; N],
    expected: &[f64],
    launch: impl Fn(&Gpu, &str, &[Buffer<f32>; N], &mut Buffer<f32>) -> cera_runtime::Result<bool>,
) -> Outcome {
    let scale = expected.iter().fold(1.0, |scale, value| value.abs().max(scale));
    for gpu in gpus() {
        let inputs = inputs.map(|values| gpu.upload(values).unwrap());
        for name in names {
            let mut out = gpu.upload(&vec![f32::NAN; expected.len()])?;
            assert!(launch(gpu, name, &inputs, &mut out)?, "{case}: {name} was refused");
            assert_within(&format!("{name} {case}"), &gpu.download(&out)?, expected, 1e-5 * scale);
        }
    }
    Ok(())
}

fn check_conv(names: &[&str], channels: [u32; 3], h: Axis, w: Axis) -> Outcome {
    let params = crate::conv::params(channels, h, w);
    let x = noise(1, params.input_len()?);
    let (filters, offsets) = (noise(2, params.weight_len()?), noise(3, params.bias_len()?));
    let groups = params.groups as usize;
    let expected = network::conv(&widen(&x), &widen(&filters), &widen(&offsets), h, w, groups);
    let inputs = [&x[..], &filters, &offsets];
    check(&format!("{params:?}"), names, inputs, &expected, |gpu, name, buffers, out| {
        let [input, weight, bias] = buffers;
        Conv2dDirect { input, weight, bias, out, params }.launch_as(gpu, name)
    })
}

#[test]
fn tiled_convolution() -> Outcome {
    let names = &TILES;
    check_conv(names, [1, 1, 1], Axis::FLAT, Axis::FLAT)?;
    check_conv(names, [13, 131, 1], Axis::new(7, 3, 2, (1, 1)), Axis::new(37, 3, 1, (1, 1)))?;
    check_conv(names, [6, 33, 3], Axis::new(3, 2, 1, (5, 0)), Axis::new(11, 4, 3, (1, 2)))?;
    check_conv(names, [5, 5, 5], Axis::FLAT, Axis::new(257, 9, 1, (4, 4)))?;
    check_conv(names, [2, 32, 2], Axis::new(9, 3, 2, (1, 1)), Axis::new(7, 3, 2, (1, 1)))
}

#[test]
fn pointwise_convolution() -> Outcome {
    let axis = |size| Axis::new(size, 1, 1, (0, 0));
    check_conv(&["pointwise"], [19, 131, 1], axis(4), axis(35))?;
    check_conv(&["pointwise"], [1, 1, 1], axis(2), axis(2))
}

fn linear_reference(x: &[f32], weight: &[f32], bias: &[f32]) -> Vec<f64> {
    let (x, weight, bias) = (widen(x), widen(weight), widen(bias));
    let rows = x.chunks(weight.len() / bias.len());
    rows.flat_map(|row| network::linear(row, &weight, &bias)).collect()
}

#[test]
fn linear() -> Outcome {
    for (n_rows, n_in, n_out) in [(1, 1, 1), (3, 96, 257), (131, 101, 49)] {
        let params = LinearRowsParams { n_rows, n_in, n_out };
        let (rows, units) = (noise(1, params.x_len()?), noise(2, params.weight_len()?));
        let offsets = noise(3, params.bias_len()?);
        let expected = linear_reference(&rows, &units, &offsets);
        let (case, inputs) = (format!("{params:?}"), [&rows[..], &units, &offsets]);
        check(&case, &TILES, inputs, &expected, |gpu, name, [x, weight, bias], out| {
            LinearRows { x, weight, bias, out, params }.launch_as(gpu, name)
        })?;
    }
    Ok(())
}

#[test]
fn half_precision_is_within_its_tolerance_of_single() -> Outcome {
    for (m, k, n) in [(131, 37, 3), (128, 96, 256)] {
        let params = MatmulF16Params { m, k, n };
        let (left, right) = (noise(1, params.a_len()?), noise(2, params.b_len()?));
        let expected = linear_reference(&left, &right, &vec![0.0; n as usize]);
        let tolerance = 1e-3 * expected.iter().fold(0.0, |most, value| value.abs().max(most));
        let halve = |values: &[f32]| values.iter().map(|&x| f16::from_f32(x)).collect::<Vec<_>>();
        for gpu in gpus() {
            let (a, b) = (gpu.upload(&halve(&left))?, gpu.upload(&halve(&right))?);
            for name in ["cooperative", "tile128", CORE] {
                let mut out = gpu.upload(&vec![f32::NAN; expected.len()])?;
                let mut op = MatmulF16 { a: &a, b: &b, out: &mut out, params };
                if op.launch_as(gpu, name)? {
                    let case = format!("{name} {params:?}");
                    assert_within(&case, &gpu.download(&out)?, &expected, tolerance);
                } else {
                    assert_eq!(name, "cooperative", "only that one needs more than f16");
                }
            }
        }
    }
    Ok(())
}

#[test]
fn argmax() -> Outcome {
    let among = |rest: f32, value: f32, places: &[usize]| {
        let pick = |index| if places.contains(&index) { value } else { rest };
        (0..5003).map(pick).collect::<Vec<_>>()
    };
    let cases = [
        noise(1, 1),
        noise(2, 5003),
        among(0.0, 1.0, &[5002]),
        among(0.0, 1.0, &[1500, 1537, 2049, 4000]),
        among(f32::NAN, f32::NEG_INFINITY, &[3000]),
        among(f32::NAN, 0.0, &[]),
        among(f32::NEG_INFINITY, 0.0, &[]),
    ];
    for (gpu, room) in gpus().into_iter().flat_map(|gpu| [(gpu, 4), (gpu, Argmax::SCRATCH_LEN)]) {
        for values in &cases {
            let (x, scratch) = (&gpu.upload(values)?, &mut gpu.zeros(room)?);
            let mut out = gpu.upload(&[7, 7])?;
            let params = ArgmaxF32Params { n: values.len() as u32 };
            assert!(Argmax { x, out: &mut out, scratch, params }.launch_as(gpu, "parts")?);
            assert_eq!(gpu.download(&out)?, [network::argmax(&widen(values)), 7]);
        }
    }
    Ok(())
}

#[test]
fn a_device_with_no_optional_feature_falls_back() -> Outcome {
    let options = GpuOptions::new().limits(wgpu::Limits::default());
    let gpu = options.without_features(wgpu::Features::all()).open()?;
    let values = noise(1, 20_011);
    let (x, mut out) = (&gpu.upload(&values)?, gpu.zeros(1)?);
    let (scratch, params) = (&mut gpu.zeros(Argmax::SCRATCH_LEN)?, ArgmaxF32Params { n: 20_011 });
    let mut op = Argmax { x, out: &mut out, scratch, params };
    assert!(!op.launch_as(&gpu, "parts")?);
    ops::launch(&gpu, op)?;
    assert_eq!(gpu.download(&out)?, [network::argmax(&widen(&values))]);
    Ok(())
}

#[test]
fn a_broken_contract_is_reported_as_the_core_kernels() -> Outcome {
    let params = OverlapAddParams { n_frames: 2, n_fft: 8, hop: 4 };
    let (short, out) = (&gpu().zeros(8)?, &mut gpu().zeros(8)?);
    let op = OverlapAdd { time_domain: short, hann: short, out, params };
    let refusal = ops::launch(gpu(), op).unwrap_err().to_string();
    assert!(refusal.starts_with("overlap_add: time_domain has 8 elements"), "{refusal}");
    Ok(())
}

#[test]
fn tuning_gives_the_result_of_one_of_the_candidates() -> Outcome {
    let gpu = GpuOptions::new().without_cache().open()?;
    let params = LinearRowsParams { n_rows: 3, n_in: 16, n_out: 8 };
    let (rows, units, offsets) = (noise(1, 3 * 16), noise(2, 8 * 16), noise(3, 8));
    let (x, weight, bias) = (&gpu.upload(&rows)?, &gpu.upload(&units)?, &gpu.upload(&offsets)?);
    let mut out = gpu.zeros(params.out_len()?)?;
    let name = ops::tune(&gpu, LinearRows { x, weight, bias, out: &mut out, params })?;
    assert!(name == CORE || TILES.contains(&name), "{name}");
    assert_within(name, &gpu.download(&out)?, &linear_reference(&rows, &units, &offsets), 1e-5);
    Ok(())
}
