//! Convolution.

use cera_runtime::{Gpu, Result};

use super::launchers::*;
use super::products::tiles;
use super::{CORE, Op, Sealed, led_by, relaunch};
use crate::kernels::{Conv2dDirect, Conv2dDirectParams};

/// With no more taps than this for an output, staging them costs more than it saves.
const FEW_TAPS: u64 = 32;

impl Op for Conv2dDirect<'_> {
    fn candidates(&self, _: &Gpu) -> Vec<&'static str> {
        let Conv2dDirectParams { in_ch, out_ch, kh, kw, h_out, w_out, groups, .. } = self.params;
        let (inputs, outputs) = (in_ch / groups.max(1), out_ch / groups.max(1));
        let taps = (u64::from(inputs) * u64::from(kh)).saturating_mul(kw.into());
        if outputs < 4 {
            return vec!["blocked", CORE];
        }
        let mut names = tiles(outputs, h_out.saturating_mul(w_out), taps);
        names.extend(["blocked8", "blocked"]);
        if is_pointwise(&self.params) {
            let place = if names[0] == "tile128" { 0 } else { names.len() };
            names.insert(place, "pointwise");
        }
        if taps <= FEW_TAPS && names[0] != CORE { led_by("blocked8", &names) } else { names }
    }
}

impl Sealed for Conv2dDirect<'_> {
    fn key(&self) -> (&'static str, Vec<u32>) {
        let p = self.params;
        (
            "conv2d",
            vec![p.in_ch, p.out_ch, p.groups, p.kh, p.kw, p.stride_h, p.stride_w, p.h_out, p.w_out],
        )
    }

    fn queue(&mut self, gpu: &Gpu, name: &str) -> Option<Result<()>> {
        macro_rules! run {
            ($kernel:ident, $params:ident) => {
                relaunch! {
                    gpu, self, $kernel, $params, [input, weight, bias], out,
                    [in_ch, out_ch, h_in, w_in, kh, kw, stride_h, stride_w,
                     pad_h_lo, pad_w_lo, h_out, w_out, groups]
                }
            };
        }
        Some(match name {
            CORE => run!(Conv2dDirect, Conv2dDirectParams),
            "blocked" => run!(Conv2dBlocked, Conv2dBlockedParams),
            "blocked8" => run!(Conv2dBlocked8, Conv2dBlocked8Params),
            "tile32" => run!(Conv2dTiled32, Conv2dTiled32Params),
            "tile64" => run!(Conv2dTiled64, Conv2dTiled64Params),
            "tile96" => run!(Conv2dTiled96, Conv2dTiled96Params),
            "tile128" => run!(Conv2dTiled128, Conv2dTiled128Params),
            "pointwise" if is_pointwise(&self.params) => {
                let Conv2dDirectParams { in_ch, out_ch, h_out, w_out, .. } = self.params;
                let plane = h_out.saturating_mul(w_out);
                gpu.launch(PointwiseTiled {
                    input: self.input,
                    weight: self.weight,
                    bias: self.bias,
                    out: &mut *self.out,
                    params: PointwiseTiledParams { in_ch, out_ch, plane },
                })
            }
            _ => return None,
        })
    }
}

/// Whether each output position sees just the same position of every input channel.
fn is_pointwise(params: &Conv2dDirectParams) -> bool {
    [params.kh, params.kw, params.stride_h, params.stride_w, params.groups] == [1; 5]
        && [params.pad_h_lo, params.pad_w_lo] == [0; 2]
        && [params.h_in, params.w_in] == [params.h_out, params.w_out]
}
