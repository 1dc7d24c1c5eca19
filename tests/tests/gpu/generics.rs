//! Variants that share a launcher or their params, and the shader's constants.

use cera_runtime::{Float, Tensor, f16};

use crate::*;

#[kernel("widen.wgsl")]
struct Widen<T>;

#[kernel("widen.wgsl", variant = "wide", params = WidenParams)]
struct WidenWide;

#[kernel("convert.wgsl")]
struct Convert<From, To>;

#[kernel("convert.wgsl", variants("signed"))]
struct ToFloat<T>;

fn halved<T: Float>(gpu: &Gpu) -> Result<Vec<f32>> {
    let (counts, params) = (gpu.tensor(&[1, 6], [2])?, WidenParams { n: 2 });
    let called: Tensor<T> = gpu.call(WidenCall { counts: &counts })?;
    let mut launched = gpu.zeros::<T>(params.values_len()?)?;
    gpu.launch(Widen { counts: &counts, values: &mut launched, params })?;
    assert_eq!(gpu.download(&called)?, gpu.download(&launched)?);
    Ok(gpu.download(&called)?.into_iter().map(T::to_f32).collect())
}

#[test]
fn one_function_serves_both_floats() -> Result<()> {
    let gpu = gpu();
    assert_eq!([halved::<f32>(&gpu)?, halved::<f16>(&gpu)?], [[0.5, 3.0]; 2]);
    Ok(())
}

#[test]
fn other_types_have_a_trait_of_the_kernels_own() -> Result<()> {
    fn floats<T: ToFloatElement>(gpu: &Gpu, pair: [T; 2]) -> Result<Vec<[f32; 2]>> {
        gpu.download(&gpu.call(ToFloatCall { source: &gpu.tensor(&[pair], [1])? })?)
    }
    let gpu = gpu();
    assert_eq!([floats(&gpu, [-1, 2])?, floats(&gpu, [1u32, 2])?], [[[-1.0, 2.0]], [[1.0, 2.0]]]);
    let source = gpu.tensor(&[[3u32, 4]], [1])?;
    let whole: Tensor<[u32; 2]> = gpu.call(ConvertCall { source: &source })?;
    assert_eq!(gpu.download(&whole)?, [[3, 4]]);
    Ok(())
}

#[test]
fn variants_share_their_params() -> Result<()> {
    let gpu = gpu();
    let (counts, mut values) = (gpu.upload(&[4])?, gpu.zeros(1)?);
    let params: WidenWideParams = WidenParams { n: 1 };
    gpu.launch(WidenWide { counts: &counts, values: &mut values, params })?;
    assert_eq!(gpu.download(&values)?, [2.0]);
    Ok(())
}

#[test]
fn the_shaders_constants_are_associated_ones() {
    assert_eq!([0u8; WidenWide::AREA as usize].len(), 12);
    assert_eq!((WidenWide::GAIN, WidenWide::shift, WidenWide::THIRD), (0.5f32, -3i32, 1.0 / 3.0));
    assert_eq!([Widen::<f32>::WIDTH, Widen::<f16>::WIDTH, WidenWide::WIDTH], [4u32, 8, 64]);
}
