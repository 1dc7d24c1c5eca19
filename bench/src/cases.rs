//! The shapes that are timed.

use cera_kernels::kernels::*;
use serde::{Deserialize, Serialize};

use crate::work::Work;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Set {
    /// The layers of speech models, on which the kernels were developed.
    Main,
    /// Awkward sizes, on which they were not.
    Odd,
    /// A large square product.
    Matmul,
}

pub struct Case {
    pub set: Set,
    pub name: &'static str,
    pub work: Work,
}

impl Case {
    /// What a filter is matched against.
    pub fn id(&self) -> String {
        format!("{:?}/{}", self.set, self.name).to_lowercase()
    }
}

/// Every case. `quick` shrinks each long axis, so that a software adapter gets through them.
pub fn all(quick: bool) -> Vec<Case> {
    let size = |full: u32| if quick && full > 24 { 8 + full % 16 } else { full };
    let conv = |[in_ch, out_ch]: [u32; 2], [h, w]: [u32; 2], [kh, kw]: [u32; 2], stride, split| {
        let (h_in, w_in, in_ch) = (size(h), size(w), size(in_ch));
        Work::Conv(Conv2dDirectParams {
            in_ch,
            out_ch: size(out_ch),
            h_in,
            w_in,
            kh,
            kw,
            stride_h: stride,
            stride_w: stride,
            pad_h_lo: kh / 2,
            pad_w_lo: kw / 2,
            h_out: h_in.div_ceil(stride),
            w_out: w_in.div_ceil(stride),
            groups: if split { in_ch } else { 1 },
        })
    };
    let dense = |channels, plane, taps, stride| conv(channels, plane, taps, stride, false);
    let depthwise = |channels, plane, taps, stride| conv([channels; 2], plane, taps, stride, true);
    let mel = |bands, frames, bins| {
        let (n_mel, n_frames, n_bins) = (size(bands), size(frames), size(bins));
        Work::Mel(MelProjectParams { n_mel, n_frames, n_bins, eps: 1e-10 })
    };
    let layernorm = |rows, columns| {
        let (n, eps) = (size(columns), 1e-5);
        Work::Layernorm(LayernormBatchParams {
            n,
            eps,
            src_stride: n,
            dst_stride: n,
            N: size(rows),
        })
    };
    let overlap_add = |frames, n_fft, hop| {
        Work::OverlapAdd(OverlapAddParams { n_frames: size(frames), n_fft, hop })
    };
    let argmax = |n| Work::Argmax(ArgmaxF32Params { n: size(n) });

    let names = [
        "conv",
        "depthwise",
        "pointwise",
        "depthwise-1d",
        "conv-1d",
        "mel",
        "layernorm",
        "overlap-add",
        "argmax",
    ];
    let main = [
        dense([1, 256], [2000, 128], [3, 3], 2),
        depthwise(256, [1000, 64], [3, 3], 2),
        dense([256, 256], [500, 32], [1, 1], 1),
        depthwise(512, [1, 250], [1, 9], 1),
        dense([384, 384], [1, 3000], [1, 3], 2),
        mel(128, 3000, 257),
        layernorm(16_384, 1024),
        overlap_add(20_000, 1280, 320),
        argmax(151_936),
    ];
    let odd = [
        dense([3, 45], [517, 331], [3, 3], 2),
        depthwise(97, [213, 175], [5, 5], 1),
        dense([200, 328], [211, 37], [1, 1], 1),
        depthwise(383, [1, 997], [1, 15], 1),
        dense([250, 310], [1, 1777], [1, 5], 1),
        mel(80, 2113, 201),
        layernorm(9001, 770),
        overlap_add(15_013, 882, 294),
        argmax(50_257),
    ];
    let of = |set, works: [Work; 9]| {
        names.into_iter().zip(works).map(move |(name, work)| Case { set, name, work })
    };
    let square = Case { set: Set::Matmul, name: "f32", work: Work::Linear(square(quick)) };
    of(Set::Main, main).chain(of(Set::Odd, odd)).chain([square]).collect()
}

/// The product that is timed in both precisions.
pub fn square(quick: bool) -> LinearRowsParams {
    let side = if quick { 64 } else { 2048 };
    LinearRowsParams { n_rows: side, n_in: side, n_out: side }
}
