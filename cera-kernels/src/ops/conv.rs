//! Convolution.

use cera_runtime::{Gpu, Result};

use super::launchers::*;
use super::products::tiles;
use super::{CORE, Op, Sealed, led_by};
use crate::kernels::{Conv2dDirect, Conv2dDirectParams};

/// With no more taps than this for an output, staging them costs more than it saves.
const FEW_TAPS: u64 = 32;

impl Op for Conv2dDirect<'_> {
    fn candidates(&self, _: &Gpu) -> Vec<&'static str> {
        let Conv2dDirectParams { in_ch, out_ch, kh, kw, h_out, w_out, groups, .. } = self.params;
        let (inputs, outputs) = (in_ch / groups.max(1), out_ch / groups.max(1));
        let taps = (u64::from(inputs) * u64::from(kh)).saturating_mul(kw.into());
        if outputs < 4 {
            return vec![CORE];
        }
        let mut names = tiles(outputs, h_out.saturating_mul(w_out), taps);
        if is_pointwise(&self.params) {
            let place = if names[0] == "tile128" { 0 } else { names.len() };
            names.insert(place, "pointwise");
        }
        if taps <= FEW_TAPS { led_by(CORE, &names) } else { names }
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
        let Self { input, weight, bias, params, .. } = *self;
        let out = &mut *self.out;
        Some(match name {
            CORE => gpu.launch(Conv2dDirect { input, weight, bias, out, params }),
            "tile32" => gpu.launch(Conv2dTiled32 { input, weight, bias, out, params }),
            "tile64" => gpu.launch(Conv2dTiled64 { input, weight, bias, out, params }),
            "tile96" => gpu.launch(Conv2dTiled96 { input, weight, bias, out, params }),
            "tile128" => gpu.launch(Conv2dTiled128 { input, weight, bias, out, params }),
            "pointwise" if is_pointwise(&self.params) => {
                let Conv2dDirectParams { in_ch, out_ch, h_out, w_out, .. } = self.params;
                let plane = h_out.saturating_mul(w_out);
                let params = PointwiseTiledParams { in_ch, out_ch, plane };
                gpu.launch(PointwiseTiled { input, weight, bias, out, params })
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
