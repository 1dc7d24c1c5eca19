// A register-tiled product, result[row][col] = Σ left[row][k] · right[col][k].
//
// A workgroup of 128 makes a tile of 48 rows and 32 columns. Two invocations share each 6 × 4 of
// it, and each sums half of the products: that keeps a large GPU busy on a narrow result.
// Both k and the result's columns go four at a time ("quads"). The including shader defines
// where the numbers come from and go to, and these are called only with indices in range:
//
//   fn left(row: u32, k_quad: u32) -> vec4<f32>
//   fn right(col: u32, k_quad: u32) -> vec4<f32>
//   fn store(row: u32, col_quad: u32, sum: vec4<f32>)
#pragma once
#include "mac.wgsl"
#include "unroll.wgsl"

// A step stages eight quads of k, as [quad][row]. A spare slot a quad keeps the stores of
// neighbouring invocations in different memory banks.
const LEFT_PITCH = 49u;
const RIGHT_PITCH = 33u;
var<workgroup> left_tile: array<vec4<f32>, 8u * LEFT_PITCH>;
var<workgroup> right_tile: array<vec4<f32>, 8u * RIGHT_PITCH>;

// What one invocation carries from storage to the tiles in one step.
struct Staged {
    left: array<vec4<f32>, 3>,
    right: array<vec4<f32>, 2>,
}

fn fetch(tile: vec2<u32>, thread: u32, step: u32, rows: u32, cols: u32, k_quads: u32) -> Staged {
    let k_quad = step * 8u + thread % 8u;
    var staged = Staged();
    UNROLL_3(i,
        let row = tile.y * 48u + i * 16u + thread / 8u;
        if (row < rows) & (k_quad < k_quads) {
            staged.left[i] = left(row, k_quad);
        }
    )
    UNROLL_2(i,
        // The four columns of one invocation lie 8 slots apart, so that neighbours read neighbours.
        let slot = i * 16u + thread / 8u;
        let col = tile.x * 32u + slot % 8u * 4u + slot / 8u;
        if (col < cols) & (k_quad < k_quads) {
            staged.right[i] = right(col, k_quad);
        }
    )
    return staged;
}

// Computes the tile in column `tile.x` and row `tile.y`.
fn matmul(tile: vec2<u32>, invocation: u32, rows: u32, cols: u32, k_quads: u32) {
    // The remainder changes nothing, but tells the driver a range.
    let thread = invocation % 128u;
    let lane = thread % 8u;
    let band = thread / 8u % 8u;
    let side = thread / 64u;
    // A step's 16 products gather in `part`, four steps in `recent`, and the rest in `sums`. One
    // running sum over a long row would have several times the rounding error.
    var sums = array<vec4<f32>, 6>();
    var recent = array<vec4<f32>, 6>();

    var staged = fetch(tile, thread, 0u, rows, cols, k_quads);
    let steps = (k_quads + 7u) / 8u;
    for (var step = 0u; step < steps; step++) {
        UNROLL_3(i, left_tile[lane * LEFT_PITCH + i * 16u + thread / 8u] = staged.left[i];)
        UNROLL_2(i, right_tile[lane * RIGHT_PITCH + i * 16u + thread / 8u] = staged.right[i];)
        workgroupBarrier();

        // The next step's loads are in flight during this step's arithmetic.
        staged = fetch(tile, thread, step + 1u, rows, cols, k_quads);
        var part = array<vec4<f32>, 6>();
        UNROLL_4(turn,
            let quad = side * 4u + turn;
            let at = quad * RIGHT_PITCH + lane;
            let block = transpose(mat4x4(right_tile[at], right_tile[at + 8u], right_tile[at + 16u], right_tile[at + 24u]));
            UNROLL_6(r, part[r] = mac(part[r], block, left_tile[quad * LEFT_PITCH + r * 8u + band]);)
        )
        UNROLL_6(r, recent[r] += part[r];)
        if step % 4u == 3u {
            UNROLL_6(r, sums[r] += recent[r]; recent[r] = vec4(0.0);)
        }
        workgroupBarrier();
    }

    // Each of the two finishes three rows, and hands over its part of the other three.
    UNROLL_6(r, sums[r] += recent[r];)
    UNROLL_3(r, left_tile[r * 128u + thread] = select(sums[r], sums[r + 3u], side == 0u);)
    workgroupBarrier();
    let col_quad = tile.x * 8u + lane;
    UNROLL_3(r,
        let own = select(sums[r + 3u], sums[r], side == 0u);
        let row = tile.y * 48u + (side * 3u + r) * 8u + band;
        if (row < rows) & (col_quad < cols / 4u) {
            store(row, col_quad, own + left_tile[r * 128u + (thread + 64u) % 128u]);
        }
    )
}
