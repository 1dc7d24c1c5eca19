//! The operations that no hand-written kernel does faster than the scheduled core one.

use cera_runtime::{Gpu, Result};

use super::{CORE, Op, Sealed};
use crate::kernels::{LayernormBatch, MelProject, OverlapAdd};

macro_rules! only_core {
    ($($kernel:ident($name:literal) { $($input:ident),* => $output:ident })*) => {$(
        impl Op for $kernel<'_> {
            fn candidates(&self, _: &Gpu) -> Vec<&'static str> {
                vec![CORE]
            }
        }

        impl Sealed for $kernel<'_> {
            fn key(&self) -> (&'static str, Vec<u32>) {
                ($name, Vec::new())
            }

            fn queue(&mut self, gpu: &Gpu, name: &str) -> Option<Result<()>> {
                let Self { $($input,)* params, .. } = *self;
                let $output = &mut *self.$output;
                (name == CORE).then(|| gpu.launch($kernel { $($input,)* $output, params }))
            }
        }
    )*};
}

only_core! {
    LayernormBatch("layernorm") { src, weight, bias => dst }
    MelProject("mel") { power, filters => mel }
    OverlapAdd("overlap_add") { time_domain, hann => out }
}
