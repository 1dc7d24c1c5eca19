//! The operations that memory bandwidth limits: layernorm and overlap-add.

use cera_runtime::{Gpu, Result};

use super::launchers::*;
use super::{CORE, Op, Sealed, relaunch};
use crate::kernels::{LayernormBatch, LayernormBatchParams, OverlapAdd, OverlapAddParams};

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
        macro_rules! run {
            ($kernel:ident, $params:ident) => {
                relaunch! {
                    gpu, self, $kernel, $params, [src, weight, bias], dst,
                    [n, eps, src_stride, dst_stride, N]
                }
            };
        }
        Some(match name {
            CORE => run!(LayernormBatch, LayernormBatchParams),
            "held256" => run!(LayernormHeldShort, LayernormHeldShortParams),
            "held1024" => run!(LayernormHeld, LayernormHeldParams),
            "held4096" => run!(LayernormHeldLong, LayernormHeldLongParams),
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
        macro_rules! run {
            ($kernel:ident, $params:ident) => {
                relaunch! {
                    gpu, self, $kernel, $params, [time_domain, hann], out, [n_frames, n_fft, hop]
                }
            };
        }
        Some(match name {
            CORE => run!(OverlapAdd, OverlapAddParams),
            "quads" => run!(OverlapAddQuads, OverlapAddQuadsParams),
            _ => return None,
        })
    }
}
