// A grouped convolution along one axis, with signed taps and `continue`.
//
//   binding 0: signal  f32, read   [c_in][t_in]
//   binding 1: taps    f32, read   [c_out][width][k]
//   binding 2: out     f32, write  [c_out][t_out]
//   binding 3: params  (c_in, c_out, t_in, t_out, k, hop, pad, groups)
//
// Where: width = c_in / groups
// Requires: c_out % groups == 0
// Dispatch: ceil(c_out*t_out / 64) workgroups of 64

struct Params { c_in: u32, c_out: u32, t_in: u32, t_out: u32, k: u32, hop: u32, pad: u32, groups: u32 }

@group(0) @binding(0) var<storage, read> signal: array<f32>;
@group(0) @binding(1) var<storage, read> taps: array<f32>;
@group(0) @binding(2) var<storage, read_write> out: array<f32>;
@group(0) @binding(3) var<uniform> p: Params;

@compute @workgroup_size(64)
fn grouped_conv(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= p.c_out * p.t_out { return; }
    let channel = id.x / p.t_out;
    let time = id.x - channel * p.t_out;
    let width = p.c_in / p.groups;
    let first = channel / (p.c_out / p.groups) * width;
    var sum = 0.0;
    for (var c = 0u; c < width; c++) {
        for (var tap = 0u; tap < p.k; tap++) {
            let at = i32(time * p.hop) - i32(p.pad) + i32(tap);
            if at < 0 || at >= i32(p.t_in) { continue; }
            sum += signal[(first + c) * p.t_in + u32(at)] * taps[(channel * width + c) * p.k + tap];
        }
    }
    out[id.x] = sum;
}
