// Every name is taken in HLSL or in MSL, and the counters are atomics that are only read.
//
//   binding 0: kernel  u32, read   [1]
//   binding 1: float4  u32, write  [1]
//
// Dispatch: 1 workgroup of 1

struct cbuffer { device: u32, @align(16) half: u32 }

@group(0) @binding(0) var<storage, read_write> kernel: array<atomic<u32>>;
@group(0) @binding(1) var<storage, read_write> float4: array<u32>;
var<immediate> constant: cbuffer;

@compute @workgroup_size(1)
fn texture2d(@builtin(num_workgroups) thread: vec3<u32>) {
    float4[0] = atomicLoad(&kernel[0]) + constant.device + constant.half + thread.x;
}
