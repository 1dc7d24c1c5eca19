//! The sixteen cases, each at two shapes.

use serde::{Deserialize, Serialize};

use crate::work::{Operation, Work};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Set {
    /// The shapes on which the schedules and the tuned kernels were developed.
    Main,
    /// Awkward sizes, on which they were not.
    Odd,
}

pub struct Case {
    pub set: Set,
    pub name: &'static str,
    pub work: Work,
}

impl Case {
    /// What a filter is matched against.
    pub fn id(&self) -> String {
        format!("sixteen/{:?}/{}", self.set, self.name).to_lowercase()
    }
}

/// Every case. `quick` shrinks each long axis, so that a software adapter gets through them.
pub fn all(quick: bool) -> Vec<Case> {
    let size = |full: u32| if quick && full > 24 { 8 + full % 16 } else { full };
    let sized = |operation, sizes: &[(&'static str, u32)]| {
        let sizes: Vec<_> = sizes.iter().map(|&(name, full)| (name, size(full))).collect();
        Work::new(operation, &sizes)
    };
    let dense = |channels: [u32; 2], plane: [u32; 2], taps, stride| {
        convolution(channels.map(size), plane.map(size), taps, stride, 1)
    };
    let depthwise = |channels, plane: [u32; 2], taps, stride| {
        convolution([size(channels); 2], plane.map(size), taps, stride, size(channels))
    };
    let mel = |bands, frames, bins| {
        let sizes = [("n_mel", bands), ("n_bins", bins), ("n_frames", frames)];
        sized(Operation::Mel, &sizes).with_float("eps", 1e-10)
    };
    let layernorm = |rows, n| {
        let sizes = [("N", rows), ("n", n), ("src_stride", n), ("dst_stride", n)];
        let shape = format!("{}×{}", size(rows), size(n));
        sized(Operation::Layernorm, &sizes).with_float("eps", 1e-5).described(shape)
    };
    let overlap_add = |frames, n_fft, hop| {
        let sizes = [("n_frames", size(frames)), ("n_fft", n_fft), ("hop", hop)];
        let shape = format!("{}×{n_fft}, hop {hop}", size(frames));
        Work::new(Operation::OverlapAdd, &sizes).described(shape)
    };
    let argmax = |n| sized(Operation::Argmax, &[("n", n)]);
    let matmul = |m, k, n| sized(Operation::Matmul, &[("m", m), ("k", k), ("n", n)]);
    let matrix =
        |operation, height, width| sized(operation, &[("height", height), ("width", width)]);
    let blur = |height, width, reach| {
        let side = 2 * reach + 1;
        let shape = format!("{}×{}, {side}×{side}", size(height), size(width));
        let sizes = [("height", height), ("width", width), ("reach", reach)];
        sized(Operation::Blur, &sizes).described(shape)
    };
    let nbody = |count| sized(Operation::Nbody, &[("count", count)]).with_float("cushion", 0.01);
    let distances = |queries, sites, axes| {
        sized(Operation::Distances, &[("n_queries", queries), ("n_sites", sites), ("n_axes", axes)])
    };

    #[rustfmt::skip]
    let table = [
        ("conv", dense([1, 256], [2000, 128], [3, 3], 2), dense([3, 45], [517, 331], [3, 3], 2)),
        ("depthwise", depthwise(256, [1000, 64], [3, 3], 2), depthwise(97, [213, 175], [5, 5], 1)),
        ("pointwise", dense([256, 256], [500, 32], [1, 1], 1), dense([200, 328], [211, 37], [1, 1], 1)),
        ("depthwise-1d", depthwise(512, [1, 250], [1, 9], 1), depthwise(383, [1, 997], [1, 15], 1)),
        ("conv-1d", dense([384, 384], [1, 3000], [1, 3], 2), dense([250, 310], [1, 1777], [1, 5], 1)),
        ("mel", mel(128, 3000, 257), mel(80, 2113, 201)),
        ("layernorm", layernorm(16_384, 1024), layernorm(9001, 770)),
        ("overlap-add", overlap_add(20_000, 1280, 320), overlap_add(15_013, 882, 294)),
        ("argmax", argmax(151_936), argmax(50_257)),
        ("matmul", matmul(1000, 900, 1200), matmul(773, 1031, 1409)),
        ("matvec", matrix(Operation::Matvec, 8192, 2048), matrix(Operation::Matvec, 10_007, 1531)),
        ("transpose", matrix(Operation::Transpose, 4000, 3000), matrix(Operation::Transpose, 2731, 4099)),
        ("blur", blur(2160, 3840, 3), blur(1777, 3001, 4)),
        ("nbody", nbody(16_384), nbody(12_007)),
        ("softmax", matrix(Operation::Softmax, 16_000, 1000), matrix(Operation::Softmax, 9973, 1283)),
        ("distances", distances(2000, 1500, 96), distances(1613, 2203, 75)),
    ];
    let both = |(name, main, odd)| {
        (Case { set: Set::Main, name, work: main }, Case { set: Set::Odd, name, work: odd })
    };
    let (main, odd): (Vec<_>, Vec<_>) = table.into_iter().map(both).unzip();
    main.into_iter().chain(odd).collect()
}

/// One that is padded to keep its plane's size, but for the stride.
fn convolution(
    [in_ch, out_ch]: [u32; 2],
    [h, w]: [u32; 2],
    [kh, kw]: [u32; 2],
    stride: u32,
    groups: u32,
) -> Work {
    let sizes = [
        [("in_ch", in_ch), ("out_ch", out_ch)],
        [("h_in", h), ("w_in", w)],
        [("kh", kh), ("kw", kw)],
        [("stride_h", stride), ("stride_w", stride)],
        [("pad_h_lo", kh / 2), ("pad_w_lo", kw / 2)],
        [("h_out", h.div_ceil(stride)), ("w_out", w.div_ceil(stride))],
    ];
    let strided = if stride > 1 { format!(", stride {stride}") } else { String::new() };
    Work::new(Operation::Conv, &[sizes.as_flattened(), &[("groups", groups)]].concat())
        .described(format!("{in_ch}→{out_ch}, {h}×{w}, {kh}×{kw}{strided}"))
}

/// The product that is timed in both precisions.
pub fn square(quick: bool) -> Work {
    let side = if quick { 64 } else { 2048 };
    Work::new(Operation::Linear, &[("n_rows", side), ("n_in", side), ("n_out", side)])
}
