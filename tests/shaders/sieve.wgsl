// Keeps the values that are above the list's own threshold, in order.
//
//   binding 0: values  u32, read         [n]
//   binding 1: kept    List, read-write  [n]
//   binding 2: params  (n, _)
//
// Dispatch: 1 workgroup of 1

struct List { threshold: u32, count: u32, items: array<u32> }

@group(0) @binding(0) var<storage, read> values: array<u32>;
@group(0) @binding(1) var<storage, read_write> kept: List;
@group(0) @binding(2) var<uniform> params: vec2<u32>;

@compute @workgroup_size(1)
fn main() {
    for (var i = 0u; i < params.x; i++) {
        if values[i] > kept.threshold {
            kept.items[kept.count] = values[i];
            kept.count += 1u;
        }
    }
}
