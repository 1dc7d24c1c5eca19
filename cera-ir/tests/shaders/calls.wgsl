// Calls, pointers and private variables leave no trace.

@group(0) @binding(0) var<storage, read> x: array<u32>;
@group(0) @binding(1) var<storage, read_write> y: array<u32>;
var<private> total: u32 = 5u;

fn add(to: ptr<function, u32>, amount: u32) { *to += amount; }
fn twice(value: u32) -> u32 { total += value; return 2u * value; }

@compute @workgroup_size(1)
fn main() {
    var sum = x[0];  // has: %sum: u32 = load x[0u]
    add(&sum, twice(3u));
    // next: %total: u32 = 5u + 3u
    // next: %1: u32 = 2u * 3u
    // next: %sum'2: u32 = %sum + %1
    y[total] = sum;  // next: store y[%total], %sum'2
}
// lacks: block
