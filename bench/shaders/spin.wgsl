// Does 16 fused multiply-adds a round and nothing else, to find the device's arithmetic rate.
//
//   binding 0: out     f32, write  [groups][256]
//   binding 1: params  (groups, rounds, factor)
//
// Dispatch: groups workgroups of 256

@group(0) @binding(0) var<storage, read_write> out: array<f32>;
@group(0) @binding(1) var<uniform> params: Params;

struct Params {
    groups: u32,
    rounds: u32,
    factor: f32,
}

@compute @workgroup_size(256)
fn spin(@builtin(global_invocation_id) thread: vec3<u32>) {
    let factor = vec4(params.factor);
    var a = vec4(0.0, 1.0, 2.0, 3.0) + f32(thread.x);
    var b = a + 4.0;
    var c = a + 8.0;
    var d = a + 12.0;
    for (var round = 0u; round < params.rounds; round++) {
        a = fma(a, factor, vec4(1.0));
        b = fma(b, factor, vec4(1.0));
        c = fma(c, factor, vec4(1.0));
        d = fma(d, factor, vec4(1.0));
    }
    out[thread.x] = dot(a + b + c + d, vec4(1.0));
}
