//! Matrix products: linear layers and half precision.

use cera_runtime::{Gpu, Result, kernel};

use super::launchers::*;
use super::{CORE, Op, Sealed, led_by};
use crate::kernels::LinearRows;

/// Below this many multiplications a launch's fixed cost hides any kernel's.
const SMALL_PRODUCT: u64 = 1 << 20;
/// About as many workgroups as the largest GPUs run at once.
const FULL_GRID: u64 = 128;

/// The tiled kernels and the core one, for a product with `depth` terms in each sum.
pub(super) fn tiles(rows: u32, cols: u32, depth: u64) -> Vec<&'static str> {
    let outputs = u64::from(rows) * u64::from(cols);
    let first = if outputs.saturating_mul(depth) < SMALL_PRODUCT {
        CORE
    } else if rows.min(cols) >= 96 && outputs >= FULL_GRID * 128 * 128 {
        "tile128"
    } else if rows >= 72 && depth >= 512 && outputs >= FULL_GRID * 96 * 32 {
        "tile96"
    } else {
        "tile32"
    };
    led_by(first, &["tile32", "tile64", "tile96", "tile128", CORE])
}

impl Op for LinearRows<'_> {
    fn candidates(&self, _: &Gpu) -> Vec<&'static str> {
        tiles(self.params.n_rows, self.params.n_out, self.params.n_in.into())
    }
}

impl Sealed for LinearRows<'_> {
    fn key(&self) -> (&'static str, Vec<u32>) {
        let p = self.params;
        ("linear", vec![p.n_rows, p.n_in, p.n_out])
    }

    fn queue(&mut self, gpu: &Gpu, name: &str) -> Option<Result<()>> {
        let Self { x, weight, bias, params, .. } = *self;
        let out = &mut *self.out;
        Some(match name {
            CORE => gpu.launch(LinearRows { x, weight, bias, out, params }),
            "tile32" => gpu.launch(LinearTiled32 { x, weight, bias, out, params }),
            "tile64" => gpu.launch(LinearTiled64 { x, weight, bias, out, params }),
            "tile96" => gpu.launch(LinearTiled96 { x, weight, bias, out, params }),
            "tile128" => gpu.launch(LinearTiled128 { x, weight, bias, out, params }),
            _ => return None,
        })
    }
}

/// Nothing chooses half precision for you: rounding the inputs to it moves each product by up to
/// 0.1%. Under [`launch`](super::launch) it runs on cooperative matrices where the device has
/// them, `m` and `n` are multiples of 128, and `k` of 32.
#[kernel("tuned/matmul_f16.wgsl")]
pub struct MatmulF16;

impl Op for MatmulF16<'_> {
    fn candidates(&self, gpu: &Gpu) -> Vec<&'static str> {
        let MatmulF16Params { m, k, n } = self.params;
        let large = tiles(m, n, k.into())[0] == "tile128";
        let tiled = if large { ["tile128", CORE] } else { [CORE, "tile128"] };
        cooperative_side(gpu).map(|_| "cooperative").into_iter().chain(tiled).collect()
    }
}

impl Sealed for MatmulF16<'_> {
    fn key(&self) -> (&'static str, Vec<u32>) {
        let p = self.params;
        ("matmul_f16", vec![p.m, p.k, p.n])
    }

    fn queue(&mut self, gpu: &Gpu, name: &str) -> Option<Result<()>> {
        let Self { a, b, params, .. } = *self;
        let out = &mut *self.out;
        Some(match name {
            CORE => gpu.launch(MatmulF16 { a, b, out, params }),
            "tile128" => gpu.launch(MatmulF16Tiled128 { a, b, out, params }),
            "cooperative" => match cooperative_side(gpu)? {
                Side::Sixteen => gpu.launch(MatmulCooperative { a, b, out, params }),
                Side::Eight => gpu.launch(MatmulCooperative8 { a, b, out, params }),
            },
            _ => return None,
        })
    }
}

enum Side {
    Eight,
    Sixteen,
}

/// The size of the device's cooperative matrices, if it has any. wgpu tells only the adapter's
/// owner, so this goes by the two drivers on which the kernel is tested.
fn cooperative_side(gpu: &Gpu) -> Option<Side> {
    const NVIDIA: u32 = 0x10de;
    const MESA_SOFTWARE: u32 = 0x10005;
    let info = gpu.adapter_info();
    match (info.vendor, info.subgroup_min_size, info.subgroup_max_size) {
        (NVIDIA, 32, 32) => Some(Side::Sixteen),
        (MESA_SOFTWARE, 8, 8) => Some(Side::Eight),
        _ => None,
    }
}
