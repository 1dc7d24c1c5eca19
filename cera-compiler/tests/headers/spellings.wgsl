// Every binding here is described in another hand.
//
// Binding 3 is bound even when it is empty, and the host does one
// dispatch: nothing else would be fast. Where possible it reuses buffers.
// Requires a device that is awake.
//
// Bind group 0:
//   @binding(0) left: array<f32>    (read-only, rows × inner floats)
//   @binding(1) right: array<vec4<f32>>  inner x cols floats
//   binding/buffer 2: shift  f32, read, one for each column (cols elements)
//   t3: mask   u32, `[rows]` words, packed bits
//   binding 4: halves  f32, read, packed [lo | hi], cols floats each
//   binding 5: table   u32, read, the weights, [rows][cols] Q4_0
//   binding 6: extra   f32, read (cols/2 values, or a dummy when off)
//   u7: product  f32, [rows][cols] (stride = params.y), stores to product[0] first
//   t8: params  v[0] = (rows, cols, inner, <unused>)
//               v[1] = (all = rows*cols, gain, 0, _pad1) - gain is a float
//
// Metal:
//   buffer 0: everything f32, read
//
// Dispatch: one thread per cell, (ceil(cols / TILE), ceil(rows / TILE))
// threadgroups of 8x8 threads.

const TILE = 8u;

@group(0) @binding(0) var<storage, read> b0: array<f32>;
@group(0) @binding(1) var<storage, read> b1: array<vec4<f32>>;
@group(0) @binding(2) var<storage, read> b2: array<f32>;
@group(0) @binding(3) var<storage, read> b3: array<u32>;
@group(0) @binding(4) var<storage, read> b4: array<f32>;
@group(0) @binding(5) var<storage, read> b5: array<u32>;
@group(0) @binding(6) var<storage, read> b6: array<f32>;
@group(0) @binding(7) var<storage, read_write> b7: array<f32>;
@group(0) @binding(8) var<uniform> params: array<vec4<u32>, 2>;

fn gain(row: vec4<u32>) -> f32 { return bitcast<f32>(row.y); }

@compute @workgroup_size(TILE, TILE)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    var second = params[1];
    let i = id.y * params[0].y + id.x;
    if i >= second.x { return; }
    b7[i] = (b0[i] + b1[i].x + b2[i] + f32(b3[i] + b5[i]) + b4[i] + b6[i]) * gain(second);
}
