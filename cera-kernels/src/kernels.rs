//! A typed launcher for each file in `shaders/`. Its documentation is the shader's header.

use cera_runtime::kernel;

#[kernel("add_assign.wgsl")]
pub struct AddAssign;

#[kernel("argmax_f32.wgsl")]
pub struct ArgmaxF32;

#[kernel("argmax_rows.wgsl")]
pub struct ArgmaxRows;

#[kernel("attend_chunks.wgsl")]
pub struct AttendChunks;

#[kernel("attend_merge.wgsl")]
pub struct AttendMerge;

#[kernel("attention.wgsl")]
pub struct Attention;

#[kernel("conv1d_gelu.wgsl")]
pub struct Conv1dGelu;

#[kernel("conv2d_direct.slang")]
pub struct Conv2dDirect;

#[kernel("dft_forward.wgsl")]
pub struct DftForward;

#[kernel("dft_inverse.wgsl")]
pub struct DftInverse;

#[kernel("embed_token.wgsl")]
pub struct EmbedToken;

#[kernel("fft_forward.wgsl")]
pub struct FftForward;

#[kernel("fft_inverse.wgsl")]
pub struct FftInverse;

#[kernel("frame_level.wgsl")]
pub struct FrameLevel;

#[kernel("frame_window.wgsl")]
pub struct FrameWindow;

#[kernel("gumbel_noise.wgsl")]
pub struct GumbelNoise;

#[kernel("layernorm_batch.wgsl")]
pub struct LayernormBatch;

#[kernel("linear.wgsl")]
pub struct Linear;

#[kernel("linear_add.wgsl")]
pub struct LinearAdd;

#[kernel("linear.wgsl", variant = "gelu", params = LinearParams)]
pub struct LinearGelu;

#[kernel("linear_rows.wgsl")]
pub struct LinearRows;

#[kernel("matvec.wgsl")]
pub struct Matvec;

#[kernel("matvec_add.wgsl")]
pub struct MatvecAdd;

#[kernel("mel_project.slang")]
pub struct MelProject;

#[kernel("noise_floor.wgsl")]
pub struct NoiseFloor;

#[kernel("norm_matvec.wgsl")]
pub struct NormMatvec;

#[kernel("norm_matvec.wgsl", variant = "gelu", params = NormMatvecParams)]
pub struct NormMatvecGelu;

#[kernel("norm_qkv.wgsl")]
pub struct NormQkv;

#[kernel("normalize_rows.wgsl")]
pub struct NormalizeRows;

#[kernel("overlap_add.slang")]
pub struct OverlapAdd;

#[kernel("power_spectrum.comp")]
pub struct PowerSpectrum;

#[kernel("relu.wgsl")]
pub struct Relu;

#[kernel("row_moments.wgsl")]
pub struct RowMoments;

#[kernel("spectral_gate.wgsl")]
pub struct SpectralGate;

#[kernel("store_token.wgsl")]
pub struct StoreToken;

#[kernel("token_odds.wgsl")]
pub struct TokenOdds;

#[kernel("transpose_matrix.wgsl")]
pub struct TransposeMatrix;

#[kernel("whisper_features.wgsl")]
pub struct WhisperFeatures;
