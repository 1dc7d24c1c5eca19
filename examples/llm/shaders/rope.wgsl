// Turns a token's queries and keys by its position's angles, and stores its keys and values.
//
//   binding 0: qkv     f32, read        [(heads + 2*groups) * 64]
//   binding 1: turns   f32, read        [context][64], the cosines and then the sines
//   binding 2: keys    f32, read-write  [context][groups][64]
//   binding 3: values  f32, read-write  [context][groups][64]
//   binding 4: q       f32, write       [heads][64]
//   binding 5: params  Params
//
// Host: context
// Requires: position < context, groups <= heads
// Dispatch: heads workgroups of 64

struct Params { heads: u32, groups: u32, position: u32 }
@group(0) @binding(0) var<storage, read> qkv: array<f32>;
@group(0) @binding(1) var<storage, read> turns: array<f32>;
@group(0) @binding(2) var<storage, read_write> keys: array<f32>;
@group(0) @binding(3) var<storage, read_write> values: array<f32>;
@group(0) @binding(4) var<storage, read_write> q: array<f32>;
@group(0) @binding(5) var<uniform> params: Params;

fn turned(head: u32, lane: u32) -> f32 {
    let pair = lane % 32u;
    let cosine = turns[params.position * 64u + pair];
    let sine = turns[params.position * 64u + pair + 32u];
    let a = qkv[head * 64u + pair];
    let b = qkv[head * 64u + pair + 32u];
    return select(b * cosine + a * sine, a * cosine - b * sine, lane < 32u);
}

@compute @workgroup_size(64)
fn rope(@builtin(workgroup_id) head: vec3u, @builtin(local_invocation_index) lane: u32) {
    q[head.x * 64u + lane] = turned(head.x, lane);
    if head.x < params.groups {
        let slot = (params.position * params.groups + head.x) * 64u + lane;
        keys[slot] = turned(params.heads + head.x, lane);
        values[slot] = qkv[(params.heads + params.groups + head.x) * 64u + lane];
    }
}
