//! The index of the largest value.

use cera_runtime::{Buffer, Gpu, Input, Output, Result};

use super::launchers::{ArgmaxMerge, ArgmaxMergeParams, ArgmaxParts, ArgmaxPartsParams};
use super::{CORE, Op, Sealed};
use crate::kernels::{ArgmaxF32, ArgmaxF32Params};

/// The values that a workgroup of `argmax_parts` loads at once.
const PART: u32 = 1024;
/// Up to this many values, one workgroup is done before a second launch could start.
const SHORT: u32 = 8192;

/// [`ArgmaxF32`], with room for many workgroups to compare their findings.
pub struct Argmax<'a> {
    /// The values.
    pub x: &'a dyn Input<f32>,
    /// Its first element receives the index.
    pub out: &'a mut dyn Output<u32>,
    /// Overwritten. [`SCRATCH_LEN`](Self::SCRATCH_LEN) elements are enough for any input.
    pub scratch: &'a mut Buffer<u32>,
    /// How many values count.
    pub params: ArgmaxF32Params,
}

impl Argmax<'_> {
    /// The most of `scratch` that is used. A shorter one means fewer workgroups.
    pub const SCRATCH_LEN: usize = 2048;

    fn in_parts(&mut self, gpu: &Gpu) -> Result<()> {
        let n = self.params.n;
        let room = self.scratch.len().min(Self::SCRATCH_LEN) / 2;
        let parts = n.div_ceil(PART).min(room as u32);
        let mut winners = self.scratch.slice_mut(..2 * parts as usize)?;
        let params = ArgmaxPartsParams { n, parts };
        gpu.launch(ArgmaxParts { x: self.x, winners: &mut winners, params })?;
        let params = ArgmaxMergeParams { parts };
        gpu.launch(ArgmaxMerge { winners: &winners, out: &mut *self.out, params })
    }
}

impl Op for Argmax<'_> {
    fn candidates(&self, _: &Gpu) -> Vec<&'static str> {
        if self.params.n <= SHORT { vec![CORE, "parts"] } else { vec!["parts", CORE] }
    }
}

impl Sealed for Argmax<'_> {
    fn key(&self) -> (&'static str, Vec<u32>) {
        ("argmax", vec![self.params.n])
    }

    fn queue(&mut self, gpu: &Gpu, name: &str) -> Option<Result<()>> {
        Some(match name {
            CORE => gpu.launch(ArgmaxF32 { x: self.x, out: &mut *self.out, params: self.params }),
            "parts" => self.in_parts(gpu),
            _ => return None,
        })
    }
}
