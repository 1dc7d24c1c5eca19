// Joins the chunks of `attend_chunks.wgsl`: their mean, each weighted by `exp2(log_mass)`.
//
//   binding 0: partial   f32, read   [chunks][heads][64]
//   binding 1: log_mass  f32, read   [chunks][heads]
//   binding 2: y         f32, write  [heads][64]
//   binding 3: params    (chunks, heads)
//
// Requires: chunks > 0
// Dispatch: (heads, 1, 1) workgroups of 256

struct Params {
    chunks: u32,
    heads: u32,
}

@group(0) @binding(0) var<storage, read> partial: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read> log_mass: array<f32>;
@group(0) @binding(2) var<storage, read_write> y: array<vec4<f32>>;
@group(0) @binding(3) var<uniform> params: Params;

// A weighted sum and its total weight, both divided by `exp2(peak)`.
struct Running {
    sum: vec4<f32>,
    mass: f32,
    peak: f32,
}

var<workgroup> bands: array<Running, 256>;

fn join(a: Running, b: Running) -> Running {
    let peak = max(a.peak, b.peak);
    let of_a = exp2(a.peak - peak);
    let of_b = exp2(b.peak - peak);
    return Running(a.sum * of_a + b.sum * of_b, a.mass * of_a + b.mass * of_b, peak);
}

@compute @workgroup_size(256)
fn attend_merge(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let head = group.x;
    let lane = thread % 16u;
    var running = Running(vec4(0.0), 0.0, -1e30);
    for (var chunk = thread / 16u; chunk < params.chunks; chunk += 16u) {
        let slot = chunk * params.heads + head;
        running = join(running, Running(partial[slot * 16u + lane], 1.0, log_mass[slot]));
    }
    bands[thread] = running;
    workgroupBarrier();

    if thread < 16u {
        for (var band = 1u; band < 16u; band++) {
            running = join(running, bands[band * 16u + thread]);
        }
        y[head * 16u + thread] = running.sum / running.mass;
    }
}
