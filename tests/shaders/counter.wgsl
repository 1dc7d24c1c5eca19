// Steps a row of counters. Only `merge` takes a second row.
//
//   binding 0: counts  u32, read-write  [n]
//   binding 1: more    u32, read        [n]
//   binding 2: params  (n, step)
//
// Dispatch: ceil(n / 4) workgroups of 4

@group(0) @binding(0) var<storage, read_write> counts: array<u32>;
@group(0) @binding(1) var<storage, read> more: array<u32>;
@group(0) @binding(2) var<uniform> params: vec2<u32>;

@compute @workgroup_size(4)
fn bump(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < params.x { counts[id.x] += params.y; }
}

@compute @workgroup_size(4)
fn merge(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x < params.x { counts[id.x] += more[id.x] * params.y; }
}
