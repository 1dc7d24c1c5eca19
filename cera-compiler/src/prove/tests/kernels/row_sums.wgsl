// The sum of each strided row: a strided loop, then a tree reduction in a callee.
//
//   binding 0: src     f32, read   len >= (rows - 1)*pitch + n
//   binding 1: sums    f32, write  [rows]
//   binding 2: params  (rows, n, pitch)
//
// Dispatch: rows workgroups of 64

struct Params { rows: u32, n: u32, pitch: u32 }

@group(0) @binding(0) var<storage, read> src: array<f32>;
@group(0) @binding(1) var<storage, read_write> sums: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

var<workgroup> partial: array<f32, 64>;

fn reduce(lane: u32) {
    var span = 32u;
    loop {
        workgroupBarrier();
        if lane < span { partial[lane] += partial[lane + span]; }
        if span == 1u { break; }
        span >>= 1u;
    }
}

@compute @workgroup_size(64)
fn row_sums(@builtin(workgroup_id) row: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    var sum = 0.0;
    var at = lane;
    while at < p.n {
        sum += src[row.x * p.pitch + at];
        at += 64u;
    }
    partial[lane] = sum;
    reduce(lane);
    if lane == 0u { sums[row.x] = partial[0]; }
}
