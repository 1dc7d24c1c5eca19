// The embedding of one position: `x = table[tokens[position] - first] + places[position]`.
//
// The token stays on the GPU. A table too large for one binding is passed a part at a time,
// with the id of its first row in `first`. For a token of another part, `x` stays as it is.
//
//   binding 0: tokens  u32, read        [capacity]
//   binding 1: table   f32, read        [rows][width]
//   binding 2: places  f32, read        [capacity][width]
//   binding 3: x       f32, read-write  [width]
//   binding 4: params  (position, capacity, first, rows, width)
//
// Requires: position < capacity
// Dispatch: ceil(width / 256) workgroups of 256

struct Params {
    position: u32,
    capacity: u32,
    first: u32,
    rows: u32,
    width: u32,
}

@group(0) @binding(0) var<storage, read> tokens: array<u32>;
@group(0) @binding(1) var<storage, read> table: array<f32>;
@group(0) @binding(2) var<storage, read> places: array<f32>;
@group(0) @binding(3) var<storage, read_write> x: array<f32>;
@group(0) @binding(4) var<uniform> params: Params;

@compute @workgroup_size(256)
fn embed_token(@builtin(global_invocation_id) id: vec3<u32>) {
    // For a token before this part the difference wraps around, so one comparison finds both ends.
    let row = tokens[params.position] - params.first;
    if id.x < params.width && row < params.rows {
        x[id.x] = table[row * params.width + id.x] + places[params.position * params.width + id.x];
    }
}
