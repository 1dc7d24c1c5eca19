// A binary search for each key, in a grid-stride loop.
//
//   binding 0: sorted  f32, read   [n]
//   binding 1: keys    f32, read   [count]
//   binding 2: places  u32, write  [count]
//   binding 3: params  (n, count)
//
// Dispatch: min(ceil(count / 64), 8) workgroups of 64

struct Params { n: u32, count: u32 }

@group(0) @binding(0) var<storage, read> sorted: array<f32>;
@group(0) @binding(1) var<storage, read> keys: array<f32>;
@group(0) @binding(2) var<storage, read_write> places: array<u32>;
@group(0) @binding(3) var<uniform> p: Params;

@compute @workgroup_size(64)
fn lower_bound(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) grid: vec3<u32>) {
    for (var key = id.x; key < p.count; key += grid.x * 64u) {
        var low = 0u;
        var high = p.n;
        while low < high {
            let middle = low + (high - low) / 2u;
            if sorted[middle] < keys[key] { low = middle + 1u; } else { high = middle; }
        }
        places[key] = low;
    }
}
