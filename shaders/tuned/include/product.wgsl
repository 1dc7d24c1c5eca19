// A register-tiled product of any size: result[row][col] = Σ left(row, k) · right(k, col).
//
// A workgroup makes a tile of ROWS rows and COLS columns, STEP values of k at a time. An
// invocation keeps BLOCKS_M × BLOCKS_N blocks of 4 × 4 sums in registers. With SLICES above 1, that
// many invocations share each block and take turns at k, which keeps a small grid busy.
//
// The including shader defines these, and they are called only with indices in range:
//
//   fn left(row: u32, k: u32) -> f32
//   fn right(k: u32, col: u32) -> f32
//   fn store(row: u32, col: u32, sum: f32)
//
// `left` should be contiguous in k. `right` should be contiguous in col, or in k if
// RIGHT_ALONG_K is defined. With VECTORS defined, a "column" is four adjacent ones: `right` returns
// and `store` takes a `vec4<f32>`.
#pragma once
#include "../../include/unroll.wgsl"
#include "tiles.wgsl"

// The four rows of a "quad" lie QUADS_M apart, and its columns QUADS_N. So neighbouring
// invocations load and store neighbouring addresses, whatever the alignment.
const QUADS_M = ROWS / 4u;
const QUADS_N = COLS / 4u;
const LANES_M = QUADS_M / BLOCKS_M;
const LANES_N = QUADS_N / BLOCKS_N;
const CELLS = LANES_M * LANES_N;
const THREADS = CELLS * SLICES;

// Both operands are staged as [k][quad]. An odd pitch spreads a column over the memory banks.
const LEFT_PITCH = QUADS_M | 1u;
const RIGHT_PITCH = QUADS_N | 1u;
const RIGHT_START = STEP * LEFT_PITCH;
const STAGE = RIGHT_START + STEP * RIGHT_PITCH;
const LEFT_LOADS = (STEP * QUADS_M + THREADS - 1u) / THREADS;
const RIGHT_LOADS = (STEP * QUADS_N + THREADS - 1u) / THREADS;
const_assert LEFT_LOADS <= 4u && RIGHT_LOADS <= 4u;

// The slices' sums also meet here, at the end.
var<workgroup> staged: array<vec4<f32>, max(STAGE, select(0u, 4u * THREADS, SLICES > 1))>;

var<private> sums: array<array<mat4x4<f32>, BLOCKS_N>, BLOCKS_M>;
// What this invocation carries from storage to the next step.
var<private> next_left: array<vec4<f32>, 4>;
var<private> next_right: array<vec4<f32>, 4>;

struct Extent {
    rows: u32,
    cols: u32,
    depth: u32,
}

// The (k, quad) of the right operand that load number `slot` of a step carries.
fn right_place(slot: u32) -> vec2<u32> {
#ifdef RIGHT_ALONG_K
    return vec2(slot % STEP, slot / STEP);
#else
    return vec2(slot / QUADS_N, slot % QUADS_N);
#endif
}

// The first test lets a pipeline whose depth is whole steps drop the second.
fn is_padding(size: Extent, k: u32) -> bool {
    return size.depth % STEP != 0u && k >= size.depth;
}

// Rows and columns beyond the edge repeat the last one, and their sums are never stored.
fn left_quad(size: Extent, row: u32, k: u32) -> vec4<f32> {
    if is_padding(size, k) {
        return vec4(0.0);
    }
    let last = size.rows - 1u;
    return vec4(
        left(min(row, last), k),
        left(min(row + QUADS_M, last), k),
        left(min(row + 2u * QUADS_M, last), k),
        left(min(row + 3u * QUADS_M, last), k),
    );
}

fn right_quad(size: Extent, k: u32, col: u32) -> vec4<f32> {
    if is_padding(size, k) {
        return vec4(0.0);
    }
    let last = size.cols - 1u;
#ifdef VECTORS
    return right(k, min(col, last));
#else
    return vec4(
        right(k, min(col, last)),
        right(k, min(col + QUADS_N, last)),
        right(k, min(col + 2u * QUADS_N, last)),
        right(k, min(col + 3u * QUADS_N, last)),
    );
#endif
}

fn fetch(size: Extent, corner: vec2<u32>, thread: u32, first_k: u32) {
    UNROLL_4(i,
        let slot = thread + i * THREADS;
        if i < LEFT_LOADS && ((i + 1u) * THREADS <= STEP * QUADS_M || slot < STEP * QUADS_M) {
            next_left[i] = left_quad(size, corner.y + slot / STEP, first_k + slot % STEP);
        }
        if i < RIGHT_LOADS && ((i + 1u) * THREADS <= STEP * QUADS_N || slot < STEP * QUADS_N) {
            let place = right_place(slot);
            next_right[i] = right_quad(size, first_k + place.x, corner.x + place.y);
        }
    )
}

fn stage(thread: u32) {
    UNROLL_4(i,
        let slot = thread + i * THREADS;
        if i < LEFT_LOADS && ((i + 1u) * THREADS <= STEP * QUADS_M || slot < STEP * QUADS_M) {
            staged[slot % STEP * LEFT_PITCH + slot / STEP] = next_left[i];
        }
        if i < RIGHT_LOADS && ((i + 1u) * THREADS <= STEP * QUADS_N || slot < STEP * QUADS_N) {
            let place = right_place(slot);
            staged[RIGHT_START + place.x * RIGHT_PITCH + place.y] = next_right[i];
        }
    )
}

// Adds the outer product of `a` and `b` to a block, whose vectors are its rows.
fn add_outer(sum: mat4x4<f32>, a: vec4<f32>, b: vec4<f32>) -> mat4x4<f32> {
    return mat4x4(fma(a.xxxx, b, sum[0]), fma(a.yyyy, b, sum[1]), fma(a.zzzz, b, sum[2]), fma(a.wwww, b, sum[3]));
}

fn accumulate(left_at: u32, right_at: u32) {
    var b: array<vec4<f32>, BLOCKS_N>;
    UNROLL(BLOCKS_N, j, b[j] = staged[right_at + j * LANES_N];)
    UNROLL(BLOCKS_M, i,
        let a = staged[left_at + i * LANES_M];
        UNROLL(BLOCKS_N, j, sums[i][j] = add_outer(sums[i][j], a, b[j]);)
    )
}

fn store_quad(size: Extent, row: u32, col: u32, sum: vec4<f32>) {
#ifdef VECTORS
    if (row < size.rows) & (col < size.cols) {
        store(row, col, sum);
    }
#else
    if row < size.rows {
        UNROLL_4(c,
            if col + c * QUADS_N < size.cols {
                store(row, col + c * QUADS_N, sum[c]);
            }
        )
    }
#endif
}

fn store_block(size: Extent, thread: u32, row: u32, col: u32, block: mat4x4<f32>) {
#if SLICES == 1
    UNROLL_4(r, store_quad(size, row + r * QUADS_M, col, block[r]);)
#else
    workgroupBarrier();
    UNROLL_4(r, staged[r * THREADS + thread] = block[r];)
    workgroupBarrier();
    for (var r = thread / CELLS; r < 4u; r += SLICES) {
        var sum = vec4(0.0);
        for (var slice = 0u; slice < SLICES; slice++) {
            sum += staged[r * THREADS + slice * CELLS + thread % CELLS];
        }
        store_quad(size, row + r * QUADS_M, col, sum);
    }
#endif
}

// The (column, row) of this invocation's first block.
fn lane_of(thread: u32) -> vec2<u32> {
    return vec2(thread % LANES_N, thread / LANES_N % LANES_M);
}

// Adds what has been fetched to `sums`, and fetches the step `next`.
fn take_step(size: Extent, corner: vec2<u32>, thread: u32, next: u32) {
    let lane = lane_of(thread);
    stage(thread);
    workgroupBarrier();
    // These loads are in flight during the arithmetic.
    fetch(size, corner, thread, next * STEP);
    UNROLL(TURNS, turn, UNROLL_4(i,
        let k = (turn * 4u + i) * SLICES + thread / CELLS;
        accumulate(k * LEFT_PITCH + lane.y, RIGHT_START + k * RIGHT_PITCH + lane.x);
    ))
    workgroupBarrier();
}

// Computes the tile in column `tile.x` and row `tile.y`.
fn product(size: Extent, tile: vec2<u32>, invocation: u32) {
    // The remainder changes nothing, but tells the driver a range, and it then drops index checks.
    let thread = invocation % THREADS;
#ifdef VECTORS
    let corner = tile * vec2(QUADS_N, ROWS);
#else
    let corner = tile * vec2(COLS, ROWS);
#endif
    let steps = size.depth / STEP + min(size.depth % STEP, 1u);
    if steps > 0u {
        fetch(size, corner, thread, 0u);
    }
    for (var step = 0u; step < steps; step++) {
        take_step(size, corner, thread, min(step + 1u, steps - 1u));
    }

    let lane = lane_of(thread);
    UNROLL(BLOCKS_M, i, UNROLL(BLOCKS_N, j,
        store_block(size, thread, corner.y + lane.y + i * LANES_M, corner.x + lane.x + j * LANES_N, sums[i][j]);
    ))
}
