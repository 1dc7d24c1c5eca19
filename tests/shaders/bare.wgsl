// cera: allow(no_header) it tests a shader that has none

@group(0) @binding(0) var<storage, read_write> lengths: array<u32>;
@group(0) @binding(1) var<storage, read> probe: array<f32>;

@compute @workgroup_size(1)
fn main(@builtin(workgroup_id) id: vec3<u32>) {
    lengths[id.x] = arrayLength(&probe);
}
