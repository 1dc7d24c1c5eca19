//! Cooperative matrices stay inside their arrays, and are known to be there beforehand.

use cera_runtime::contract::Feature;
use cera_runtime::{Bound, Call, Error, Kernel};

use crate::*;

/// Copies a tile of `side` × `side` by way of `code`.
fn copier(side: u32, code: &str) -> Kernel {
    Kernel::new(program(&format!(
        "// Dispatch: 1 workgroups
enable wgpu_cooperative_matrix;
alias Tile = coop_mat{side}x{side}<f32, C>;
const SIDE = {side}u;
struct Params {{ from_at: u32, from_stride: u32, to_at: u32, to_stride: u32 }}
struct Wrapped {{ values: array<f32> }}
@group(0) @binding(0) var<storage, read_write> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: Wrapped;
@group(0) @binding(2) var<uniform> params: Params;
var<workgroup> rows: array<array<f32, SIDE>, SIDE>;
@compute @workgroup_size({}) fn copy() {{
    x[0] = x[0];
    {code}
}}",
        if side == 8 { 8 } else { 32 }
    )))
}

const DIRECT: &str = "let tile = coopLoadT<Tile>(&x[params.from_at], params.from_stride);
    coopStoreT(tile, &y.values[params.to_at], params.to_stride);";
const STAGED: &str = "coopStoreT(coopLoadT<Tile>(&x[0]), &rows[0][0]);
    workgroupBarrier();
    let from_rows = coopLoadT<Tile>(&rows[params.from_at / SIDE][0], i32(params.from_stride));
    coopStoreT(from_rows, &y.values[params.to_at], params.to_stride);";
const PITCHED: &str = "coopStoreT(coopLoadT<Tile>(&x[0]), &rows[0][0]);
    workgroupBarrier();
    let from_rows = coopLoadT<Tile>(&rows[params.from_at / SIDE][0], SIDE);
    coopStoreT(from_rows, &y.values[params.to_at], params.to_stride);";

fn side(gpu: &Gpu) -> u32 {
    let found = [8, 16].into_iter().find(|&side| gpu.supports(&copier(side, DIRECT)));
    found.expect("this test needs cooperative matrices")
}

#[test]
fn a_tile_never_leaves_its_array() -> Result<()> {
    let gpu = unsanitized();
    let side = side(&gpu);
    let len = (side * side) as usize;
    // Each array is the first part of a buffer, and `-1` lies beyond it.
    let values: Vec<f32> = (1..=len).map(|value| value as f32).collect();
    let mut x = gpu.upload(&[values.clone(), vec![-1.0; 3 * len]].concat())?;
    let wraps = (1 << 29) + (1 << 28);
    let outside = [[0, side + 4], [side, side], [side * side, 0], [0, wraps], [!3, side]];
    for kernel in [DIRECT, STAGED, PITCHED].map(|code| copier(side, code)) {
        let mut copy = |from: [u32; 2], to: [u32; 2], x_len| -> Result<Vec<f32>> {
            let mut y = gpu.zeros::<f32>(4 * len)?;
            let (mut from_x, mut to_y) = (x.slice_mut(..x_len)?, y.slice_mut(..len)?);
            let bindings = [Bound::output(&mut from_x), Bound::output(&mut to_y)];
            let arguments = [from, to];
            let arguments = cera_runtime::bytemuck::bytes_of(&arguments);
            gpu.launch(Call::new(&kernel, arguments, &bindings))?;
            gpu.download(&y)
        };
        assert_eq!(copy([0, side], [0, side], len)?[..len], values);
        assert!(!copy([0, 0], [0, side], 4)?.contains(&-1.0));
        for place in outside {
            assert!(copy([0, side], place, len)?.iter().all(|&value| value == 0.0), "{place:?}");
            let loaded = copy(place, [0, side], len)?;
            assert!(
                loaded.iter().all(|value| *value == 0.0 || values.contains(value)),
                "{place:?}"
            );
        }
    }
    Ok(())
}

#[test]
fn a_shape_that_the_adapter_lacks_is_known_beforehand() -> Result<()> {
    for gpu in [Gpu::new()?, gpu()] {
        let other = 24 - side(&gpu);
        let error = gpu.check_support(&copier(other, DIRECT)).unwrap_err();
        assert!(matches!(error, Error::Unsupported { feature: Feature::CooperativeMatrix, .. }));
        let needs =
            format!("copy: needs cooperative matrices with m = {other}, n = {other}, f32 sums");
        assert!(error.to_string().starts_with(&needs), "{error}");
    }
    Ok(())
}
