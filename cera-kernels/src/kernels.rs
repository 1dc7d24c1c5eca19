//! A typed launcher for each file in `shaders/`. Its documentation is the shader's header.

use cera_runtime::kernel;

#[kernel("argmax_f32.wgsl")]
pub struct ArgmaxF32;

#[kernel("argmax_rows.wgsl")]
pub struct ArgmaxRows;

#[kernel("conv2d_direct.slang")]
pub struct Conv2dDirect;

#[kernel("dft_forward.wgsl")]
pub struct DftForward;

#[kernel("dft_inverse.wgsl")]
pub struct DftInverse;

#[kernel("fft_forward.wgsl")]
pub struct FftForward;

#[kernel("fft_inverse.wgsl")]
pub struct FftInverse;

#[kernel("frame_window.wgsl")]
pub struct FrameWindow;

#[kernel("layernorm_batch.wgsl")]
pub struct LayernormBatch;

#[kernel("linear_rows.wgsl")]
pub struct LinearRows;

#[kernel("mel_project.slang")]
pub struct MelProject;

#[kernel("normalize_rows.wgsl")]
pub struct NormalizeRows;

#[kernel("overlap_add.slang")]
pub struct OverlapAdd;

#[kernel("power_spectrum.wgsl")]
pub struct PowerSpectrum;

#[kernel("relu.wgsl")]
pub struct Relu;

#[kernel("row_moments.wgsl")]
pub struct RowMoments;

#[kernel("transpose_matrix.wgsl")]
pub struct TransposeMatrix;
