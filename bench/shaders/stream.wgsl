// Copies a buffer, to find the device's memory bandwidth.
//
//   binding 0: source  f32, read   [quads][4]
//   binding 1: copy    f32, write  [quads][4]
//   binding 2: params  (quads)
//
// Dispatch: ceil(quads / 512) workgroups of 256

@group(0) @binding(0) var<storage, read> source: array<vec4<f32>>;
@group(0) @binding(1) var<storage, read_write> copy: array<vec4<f32>>;
@group(0) @binding(2) var<uniform> params: Params;

struct Params {
    quads: u32,
}

@compute @workgroup_size(256)
fn stream(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let first = group.x * 512u + lane;
    if first + 256u < params.quads {
        let pair = array(source[first], source[first + 256u]);
        copy[first] = pair[0];
        copy[first + 256u] = pair[1];
    } else if first < params.quads {
        copy[first] = source[first];
    }
}
