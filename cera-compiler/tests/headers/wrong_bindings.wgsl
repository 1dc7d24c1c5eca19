//   binding 0: input    u32, read        [n]
//   binding 1: output   f32, read        [n]
//   binding 2: scratch  f32, write       [n]
//   binding 3: sums     f32, write       [n]
//   binding 4: points   f32, read-write  [n]
//   binding 5: table    f32, read        [3]
//   binding 9: lost     f32, read        [n]
//
// Host: n
// Dispatch: one thread per element, ceil(n / 128) workgroups of 256

@group(0) @binding(0) var<storage, read> input: array<f32>;
@group(0) @binding(1) var<storage, read_write> output: array<f32>;
@group(0) @binding(2) var<storage, read_write> scratch: array<f32>;
@group(0) @binding(3) var<storage, read_write> sums: array<f32>;
@group(0) @binding(4) var<storage, read> points: array<vec3<f32>>;
@group(0) @binding(5) var<storage, read> table: array<f32, 4>;
@group(0) @binding(6) var<storage, read> lost: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    output[id.x] = input[id.x] + scratch[id.x] + lost[id.x];
    sums[id.x] += points[id.x].x * table[id.x % 4];
}
