// A register-tiled product, result[row][col] = Σ left[row][k] · right[col][k].
//
// A workgroup of 256 makes a tile of 96 rows and 64 columns, and each invocation 6 × 4 of it.
// Both k and the result's columns go four at a time ("quads"). The including shader defines
// where the numbers come from and go to, and these are called only with indices in range:
//
//   fn left(row: u32, k_quad: u32) -> vec4<f32>
//   fn right(col: u32, k_quad: u32) -> vec4<f32>
//   fn store(row: u32, col_quad: u32, sum: vec4<f32>)
#pragma once
#include "mac.wgsl"
#include "unroll.wgsl"

// A step stages four quads of k, as [quad][row]. Two spare slots a quad keep the stores of
// neighbouring invocations in different memory banks.
const LEFT_PITCH = 98u;
const RIGHT_PITCH = 66u;
var<workgroup> left_tile: array<vec4<f32>, 4u * LEFT_PITCH>;
var<workgroup> right_tile: array<vec4<f32>, 4u * RIGHT_PITCH>;

// What one invocation carries from storage to the tiles in one step.
struct Staged {
    upper: vec4<f32>,
    lower: vec4<f32>,
    right: vec4<f32>,
}

fn fetch(tile: vec2<u32>, thread: u32, step: u32, rows: u32, cols: u32, k_quads: u32) -> Staged {
    let slot = thread / 4u;
    let k_quad = step * 4u + thread % 4u;
    let row = tile.y * 96u + slot;
    // The four columns of one invocation lie 16 slots apart, so that neighbours read neighbours.
    let col = tile.x * 64u + slot % 16u * 4u + slot / 16u;
    var staged = Staged();
    if k_quad < k_quads {
        if row < rows {
            staged.upper = left(row, k_quad);
        }
        if slot < 32u && row + 64u < rows {
            staged.lower = left(row + 64u, k_quad);
        }
        if col < cols {
            staged.right = right(col, k_quad);
        }
    }
    return staged;
}

// Computes the tile in column `tile.x` and row `tile.y`.
fn matmul(tile: vec2<u32>, thread: u32, rows: u32, cols: u32, k_quads: u32) {
    let lane = thread % 16u;
    let band = thread / 16u;
    // Products gather in `recent`, which joins `sums` after every 64 of them. One running sum over
    // a long row would have several times the rounding error.
    var sums = array<vec4<f32>, 6>();
    var recent = array<vec4<f32>, 6>();

    var staged = fetch(tile, thread, 0u, rows, cols, k_quads);
    let steps = (k_quads + 3u) / 4u;
    for (var step = 0u; step < steps; step++) {
        let slot = thread / 4u;
        left_tile[thread % 4u * LEFT_PITCH + slot] = staged.upper;
        if slot < 32u {
            left_tile[thread % 4u * LEFT_PITCH + slot + 64u] = staged.lower;
        }
        right_tile[thread % 4u * RIGHT_PITCH + slot] = staged.right;
        workgroupBarrier();

        // The next step's loads are in flight during this step's arithmetic.
        staged = fetch(tile, thread, step + 1u, rows, cols, k_quads);
        UNROLL_4(quad,
            let at = quad * RIGHT_PITCH + lane;
            let block = transpose(mat4x4(right_tile[at], right_tile[at + 16u], right_tile[at + 32u], right_tile[at + 48u]));
            UNROLL_6(r, recent[r] = mac(recent[r], block, left_tile[quad * LEFT_PITCH + r * 16u + band]);)
        )
        if step % 4u == 3u {
            UNROLL_6(r, sums[r] += recent[r]; recent[r] = vec4(0.0);)
        }
        workgroupBarrier();
    }

    let col_quad = tile.x * 16u + lane;
    if col_quad < cols / 4u {
        UNROLL_6(r,
            let row = tile.y * 96u + r * 16u + band;
            if row < rows {
                store(row, col_quad, sums[r] + recent[r]);
            }
        )
    }
}
