// What naga once took, and refuses today.
// y: 6 7 1 13 8.0 3.0 2.5 5

let EXTRA = 1u;
let LIMIT: u32 = 5u;

struct Tally { seen: array<atomic<u32>, 2> }
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
var<workgroup> sum: atomic<u32>;
var<workgroup> tally: Tally;

fn twice(v: u32) -> u32 { return 2u * v; }

fn least(min: u32, other: u32) -> u32 { return min(min, other); }

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32, @builtin(workgroup_id) group: vec3u) {
    atomicAdd(&sum, i);
    atomicMax(&tally.seen[i % 2u], i);
    workgroupBarrier();
    if i > 0u || group.x > 0u { return; }
    y[0] = sum;
    y[1] = sum + EXTRA;
    y[2] = tally.seen[tally.seen[0] - 1u] - tally.seen[0];
    var twice = twice(3u);
    twice = twice(twice) + 1u;
    y[3] = twice;
    let both = vec2<f32>(sum) + vec2f(i32(i) + 2);
    y[4] = bitcast<u32>(both.y);
    y[5] = bitcast<u32>(vec3f(tally.seen[1]).z);
    y[6] = bitcast<u32>(f32(f64(LIMIT + i) / 2.0));
    y[7] = least(9u, LIMIT);
}
