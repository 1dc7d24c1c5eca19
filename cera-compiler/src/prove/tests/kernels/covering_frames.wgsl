// Sums the frames that cover each sample: a loop between two quotients, with its end included.
//
//   binding 0: frames  f32, read   [count][size]
//   binding 1: out     f32, write  [count][hop]
//   binding 2: params  (count, size, hop)
//
// Dispatch: ceil(count*hop / 64) workgroups of 64

struct Params { count: u32, size: u32, hop: u32 }

@group(0) @binding(0) var<storage, read> frames: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
@group(0) @binding(2) var<uniform> p: Params;

@compute @workgroup_size(64)
fn covering_frames(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= p.count * p.hop { return; }
    var oldest = 0u;
    if id.x >= p.size { oldest = (id.x - p.size) / p.hop + 1u; }
    var sum = 0.0;
    for (var frame = oldest; frame <= min(id.x / p.hop, p.count - 1u); frame++) {
        sum += frames[frame * p.size + id.x - frame * p.hop];
    }
    out[id.x] = sum;
}
