/* Copyright 2026 The cera authors. */

/**
 * Two kernels under one header.
 *
 *   binding 0: total   u32, read-write  [n]
 *   binding 1: more    u32, read        [n]
 *   binding 2: params  (n, _)
 *
 * Requires: len(more) > 0
 * Dispatch: ceil(n / 64) workgroups of 64
 */

@group(0) @binding(0) var<storage, read_write> total: array<u32>;
@group(0) @binding(1) var<storage, read> more: array<u32>;
@group(0) @binding(2) var<uniform> params: vec2<u32>;

@compute @workgroup_size(64)
fn add(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < params.x { total[id.x] += more[id.x]; }
}

/// Fills the totals, a row to each workgroup.
///   binding 0: total   u32, write  [rows][n]
///   binding 2: params  (n, value)
/// Host: rows
/// Dispatch: rows workgroups of 1
@compute @workgroup_size(1)
fn fill(@builtin(workgroup_id) id: vec3<u32>) {
    for (var i = 0u; i < params.x; i++) { total[id.x * params.x + i] = params.y; }
}
