// cera: allow(no_header) it tests a shader that has none

@group(0) @binding(0) var canvas: texture_storage_2d<rgba8unorm, write>;
@group(0) @binding(1) var picture: texture_2d<f32>;
@group(1) @binding(0) var blend: sampler;
@group(1) @binding(1) var<storage, read_write> colour: array<vec4<f32>>;

@compute @workgroup_size(1)
fn paint(@builtin(global_invocation_id) id: vec3<u32>) {
    textureStore(canvas, id.xy, vec4(vec2<f32>(id.xy), 0.0, 1.0));
}

@compute @workgroup_size(1)
fn centre() {
    colour[0] = textureSampleLevel(picture, blend, vec2(0.5), 0.0);
}

@compute @workgroup_size(1)
fn shrink(@builtin(global_invocation_id) id: vec3<u32>) {
    textureStore(canvas, id.xy, textureLoad(picture, id.xy * 2u + 1u, 0));
}
