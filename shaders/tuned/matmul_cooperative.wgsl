// `matmul_f16` on cooperative matrices. The device must have subgroups of 32, and multiply f16
// matrices of 16 × 16 into f32. In the variant `eight`, all those numbers are 8.
//
//   binding 0: a       f16, read   [m][k]
//   binding 1: b       f16, read   [n][k]
//   binding 2: out     f32, write  [m][n]
//   binding 3: params  (m, k, n)
//
// Requires: m % TILE == 0, n % TILE == 0, k % DEPTH == 0, k > 0
// Variant: eight = EIGHT
// Dispatch: (n / TILE, m / TILE, 1) workgroups of THREADS

enable f16;
enable wgpu_cooperative_matrix;

#include "../include/unroll.wgsl"

#ifdef EIGHT
const SIDE = 8u;
const LANES = 8u;
alias Left = coop_mat8x8<f16, A>;
alias Right = coop_mat8x8<f16, B>;
alias Sum = coop_mat8x8<f32, C>;
#else
const SIDE = 16u;
const LANES = 32u;
alias Left = coop_mat16x16<f16, A>;
alias Right = coop_mat16x16<f16, B>;
alias Sum = coop_mat16x16<f32, C>;
#endif

// Each of 2 × 2 subgroups keeps 4 × 4 matrices of sums.
const SHARE = 4u * SIDE;
const TILE = 2u * SHARE;
const THREADS = 4u * LANES;
// A step stages DEPTH values of k, four at a time, for the rows of `a` and then those of `b`.
const DEPTH = 2u * SIDE;
const QUADS = DEPTH / 4u;
// 16 spare bytes a row keep the rows of a matrix in different memory banks.
const PITCH = QUADS + 2u;
// The rows that the workgroup loads at once.
const SWEEP = THREADS / QUADS;
const_assert TILE == 8u * SWEEP;

struct Params {
    m: u32,
    k: u32,
    n: u32,
}

@group(0) @binding(0) var<storage, read> a: array<vec4<f16>>;
@group(0) @binding(1) var<storage, read> b: array<vec4<f16>>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;
@group(0) @binding(3) var<uniform> params: Params;

var<workgroup> staged: array<vec4<f16>, 2u * TILE * PITCH>;
var<private> next_a: array<vec4<f16>, 8>;
var<private> next_b: array<vec4<f16>, 8>;

fn fetch(tile: vec2<u32>, thread: u32, step: u32) {
    let quad = step * QUADS + thread % QUADS;
    UNROLL_8(i, next_a[i] = a[(tile.y * TILE + i * SWEEP + thread / QUADS) * (params.k / 4u) + quad];)
    UNROLL_8(i, next_b[i] = b[(tile.x * TILE + i * SWEEP + thread / QUADS) * (params.k / 4u) + quad];)
}

fn stage(thread: u32) {
    let at = thread / QUADS * PITCH + thread % QUADS;
    UNROLL_8(i, staged[at + i * SWEEP * PITCH] = next_a[i];)
    UNROLL_8(i, staged[at + (TILE + i * SWEEP) * PITCH] = next_b[i];)
}

@compute @workgroup_size(THREADS)
fn matmul_cooperative(
    @builtin(workgroup_id) tile: vec3<u32>,
    @builtin(local_invocation_index) invocation: u32,
    @builtin(subgroup_id) subgroup: u32,
) {
    let thread = invocation % THREADS;
    let first_row = subgroup / 2u % 2u * SHARE;
    let first_col = subgroup % 2u * SHARE;
    var sums: array<array<Sum, 4>, 4>;
    var rights: array<Right, 4>;

    fetch(tile.xy, thread, 0u);
    let steps = params.k / DEPTH;
    for (var step = 0u; step < steps; step++) {
        stage(thread);
        workgroupBarrier();
        fetch(tile.xy, thread, min(step + 1u, steps - 1u));
        UNROLL_2(part,
            UNROLL_4(j,
                let at = (TILE + first_col + j * SIDE) * PITCH + part * SIDE / 4u;
                rights[j] = coopLoad<Right>(&staged[at], PITCH);
            )
            UNROLL_4(i,
                let at = (first_row + i * SIDE) * PITCH + part * SIDE / 4u;
                let left = coopLoadT<Left>(&staged[at], PITCH);
                UNROLL_4(j, sums[i][j] = coopMultiplyAdd(left, rights[j], sums[i][j]);)
            )
        )
        workgroupBarrier();
    }

    // naga's SPIR-V writer needs each argument of a cooperative store in a `let` of its own.
    let pitch = params.n;
    // cera: allow(races, coverage) it takes subgroups of LANES, which no header can require
    UNROLL_4(i, UNROLL_4(j,
        let at = (tile.y * TILE + first_row + i * SIDE) * pitch + (tile.x * TILE + first_col + j * SIDE);
        let sum = sums[i][j];
        coopStoreT(sum, &out[at], pitch);
    ))
}
