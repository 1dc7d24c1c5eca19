//! The operations that memory bandwidth limits: layernorm and overlap-add.

use cera_runtime::{Gpu, Result};

use super::launchers::*;
use super::{CORE, Op, Sealed};
use crate::kernels::{LayernormBatch, OverlapAdd};

impl Op for LayernormBatch<'_> {
    fn candidates(&self, _: &Gpu) -> Vec<&'static str> {
        let holding = [("held256", 256), ("held1024", 1024), ("held4096", 4096), (CORE, u32::MAX)];
        let fitting = holding.into_iter().filter(|(_, longest)| self.params.n <= *longest);
        fitting.map(|(name, _)| name).collect()
    }
}

impl Sealed for LayernormBatch<'_> {
    fn key(&self) -> (&'static str, Vec<u32>) {
        let p = self.params;
        ("layernorm", vec![p.N, p.n])
    }

    fn queue(&mut self, gpu: &Gpu, name: &str) -> Option<Result<()>> {
        let Self { src, weight, bias, params, .. } = *self;
        let dst = &mut *self.dst;
        Some(match name {
            CORE => gpu.launch(LayernormBatch { src, weight, bias, dst, params }),
            "held256" => gpu.launch(LayernormHeldShort { src, weight, bias, dst, params }),
            "held1024" => gpu.launch(LayernormHeld { src, weight, bias, dst, params }),
            "held4096" => gpu.launch(LayernormHeldLong { src, weight, bias, dst, params }),
            _ => return None,
        })
    }
}

impl Op for OverlapAdd<'_> {
    fn candidates(&self, _: &Gpu) -> Vec<&'static str> {
        vec!["quads", CORE]
    }
}

impl Sealed for OverlapAdd<'_> {
    fn key(&self) -> (&'static str, Vec<u32>) {
        let p = self.params;
        ("overlap_add", vec![p.n_frames, p.n_fft, p.hop])
    }

    fn queue(&mut self, gpu: &Gpu, name: &str) -> Option<Result<()>> {
        let Self { time_domain, hann, params, .. } = *self;
        let out = &mut *self.out;
        Some(match name {
            CORE => gpu.launch(OverlapAdd { time_domain, hann, out, params }),
            "quads" => gpu.launch(OverlapAddQuads { time_domain, hann, out, params }),
            _ => return None,
        })
    }
}
